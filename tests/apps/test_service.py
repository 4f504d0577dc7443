"""A real client against a real `labelprop serve`."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from utterances import LABELS, NEW, TEXTS

from notebooks.support.service import serving

TRAINING = {"examples": [{"text": t, "label": c} for t, c in zip(TEXTS, LABELS, strict=True)]}


def check_every_response(client):
    """From now on, a response fails the test unless the OpenAPI description allows it."""
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())

    def check(response):
        request = response.request
        if operation := schema.find_operation_by_path(request.method, request.url.path):
            request.read()
            response.read()
            assert str(response.status_code) in operation.definition.raw["responses"]
            operation.validate_response(response)

    client.event_hooks["response"] = [check]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("around") / "store"


@pytest.fixture(scope="module")
def client(store, best_encoder):
    with serving("--store", store, "--encoder", best_encoder) as running:
        check_every_response(running)
        assert running.get("/models").json() == []
        trained = running.put("/models/help", json=TRAINING).json()
        assert trained["labels"] == ["=fee", "card", "login"] and len(trained["new_topics"]) == 1
        yield running


def labels(client, name="help"):
    answers = client.post(f"/models/{name}/classify", json={"texts": [*NEW, "Jupiter's moons"]})
    return [answer["label"] for answer in answers.raise_for_status().json()]


EXPECTED = [*NEW.values(), None]


def test_classifying_goes_on_during_training_and_then_the_model_is_deleted(client, store):
    more = [{"text": f"{text} (ticket {n})"} for n in range(30) for text in TEXTS[:90]]
    body = {"examples": [*TRAINING["examples"], *more, {"text": "lost card", "label": " CARD"}]}
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(client.put, "/models/big", json=body) for _ in range(2)]
        refused, training = map(set.pop, wait(both, return_when=FIRST_COMPLETED))
        assert refused.result().status_code == 409  # so the other has begun
        assert labels(client) == EXPECTED and not training.done()
        assert training.result().json()["labels"] == ["=fee", "card", "login"]
    assert client.get("/models").json() == ["big", "help"]
    assert labels(client, "big")[0] == "card"
    assert [client.delete("/models/big").status_code for _ in range(2)] == [204, 404]
    assert client.get("/models/big").status_code == 404 and not (store / "big").exists()


def test_models_survive_a_restart_behind_a_token(client, store):
    with serving("--store", store, "--encoder", "lsa", token="a long enough secret") as other:
        check_every_response(other)
        for header in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
            assert other.delete("/models/help", headers=header).status_code == 401
        assert "HTTPBearer" in other.get("/openapi.json").text
        other.headers["Authorization"] = "Bearer a long enough secret"
        assert labels(other) == EXPECTED


def test_another_address_needs_a_token(labelprop, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    for token, host in ("", "0.0.0.0"), ("", ""), ("", "::"), ("short", "0.0.0.0"):
        monkeypatch.setenv("LP_TOKEN", token)
        done = labelprop("serve", None, "--host", host)
        assert done.status == 1 and "LP_TOKEN" in done.err


def test_other_web_pages_cannot_call_it(client):
    for header in ({"Host": "example.org"}, {"Origin": "https://example.org"}):
        assert client.delete("/models/help", headers=header).status_code == 403


@pytest.mark.parametrize("name", ["%2e%2e", "..%2fx", "a%5Cb", "a%00", "help%0a", "Help", "x" * 65])
def test_names_cannot_leave_the_store(client, store, name):
    assert client.put(f"/models/{name}", json=TRAINING).status_code in (404, 422)
    assert [path.name for path in store.parent.rglob("*")] == ["store", "help", "model.npz"]


def test_limits_and_bad_requests(client):
    path = "/models/help/classify"
    for body in ({"texts": ["x"] * 257}, {"texts": ["x" * 2001]}, {"text": "x"}, {"texts": [1]}):
        answer = client.post(path, json=body)
        assert answer.status_code == 422 and len(answer.text) < 300
    as_json = {"Content-Type": "application/json"}
    for content in (b"{", b'{"texts": ["\\ud800"]}', b'{"texts": [NaN]}'):
        assert client.post(path, content=content, headers=as_json).status_code == 422
    assert client.post(path, content=b" " * 16_000_001).status_code == 413
    assert client.post(path, content=iter([b"{}"])).status_code == 411
    answer = client.put("/models/help", json={"examples": TRAINING["examples"][:9]})
    assert "2 to 500 labels" in answer.json()["detail"] and labels(client) == EXPECTED


def test_a_damaged_model_is_named(client, store):
    (folder := store / "broken").mkdir()
    (folder / "model.npz").write_text("no")
    assert "is damaged" in client.get("/models/broken").json()["detail"]
    assert client.delete("/models/broken").status_code == 204


def test_analysis(client):
    texts = "I love the new savings account, thanks!", "You stupid idiots lost my damn card", ""
    kind, rude, blank = (client.post("/analyse", json={"text": text}).json() for text in texts)
    assert kind["sentiment"] > 0.3 and rude["sentiment"] < -0.3
    assert kind["toxicity"] < 0.2 and rude["toxicity"] > 0.8
    assert "savings account" in kind["key_terms"] and blank["key_terms"] == []


def test_the_openapi_page_works_offline(client, browser):
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(str(client.base_url))
    page.get_by_text("Analyse Utterance").wait_for()
    assert all(url.startswith((str(client.base_url), "data:", "blob:")) for url in asked)


def test_markers_and_equal_numbers(client):
    def train(*labels, **more):
        examples = [{"text": t, "label": c} for t, c in zip(TEXTS, labels, strict=False)]
        return client.put("/models/marks", json={"examples": examples, **more}).json()

    assert train("1", "1.0", "2", None)["labels"] == ["1", "2"]
    assert train("1.1", "1.10")["labels"] == ["1.1", "1.10"]
    for marker in ("-1", "-1.0", "NaN"):
        assert f'"unlabeled": ["{marker}"]' in train("a", "b", marker)["detail"]
        assert train("a", "b", marker, unlabeled=[marker])["labels"] == ["a", "b"]
    assert train("-1", "1", None, unlabeled=[])["labels"] == ["-1", "1"]
    assert client.delete("/models/marks").status_code == 204


def test_the_examples_work_as_the_page_sends_them(client, browser):
    page = browser.new_page()
    page.goto(str(client.base_url))
    page.get_by_text("Analyse Utterance").wait_for()
    statuses = []
    for route in page.locator(".opblock").all():
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response(lambda response: "/assets/" not in response.url) as sent:
            route.get_by_role("button", name="Execute").click()
        statuses.append(sent.value.status)
    assert sorted(statuses) == [200] * 5 + [204]


def test_generated_requests_get_the_responses_that_are_described(client):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())

    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(
        st.one_of(
            [schema.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        )
    )
    def send(case):
        name = "help" if case.method == "POST" else "generated"
        body = {"json": case.body} if isinstance(case.body, dict | list) else {}
        response = client.request(case.method, case.path.format(name=name), **body)
        assert response.status_code < 500

    send()
    client.delete("/models/generated")


def test_the_refusal_rate(client):
    trained = client.put("/models/bold", json=TRAINING | {"refusal_rate": 0})
    assert trained.json()["refusal_rate"] == 0
    for rate, label in (None, "card"), (0.5, None):
        body = {"texts": ["my card came from the moons of Jupiter"], "refusal_rate": rate}
        assert client.post("/models/bold/classify", json=body).json()[0]["label"] == label
    assert client.put("/models/bold", json=TRAINING | {"refusal_rate": 5}).status_code == 422
    assert client.delete("/models/bold").status_code == 204
