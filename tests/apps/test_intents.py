"""The labeller, with the real encoder, and its files on disk and on a local S3 server."""

import csv
import io
import json
import pickle
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import fsspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from moto.server import ThreadedMotoServer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from utterances import LABELS, NEW, TEXTS, TRUTH

import lp
from lp import sentences
from lp.apps.intents import DamagedModel, Labeller, storage
from lp.apps.intents.learning import learn
from lp.apps.intents.pool import Pool
from lp.apps.intents.topics import find_topics
from lp.sentences import light
from lp.sentences.hub import Files


@pytest.fixture(scope="module")
def pretrained(best_encoder):
    if best_encoder == "lsa":
        pytest.skip("the sentence encoder needs onnxruntime, which has no build for this Python")
    return Labeller().fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def by_words():
    return Labeller("lsa").fit(TEXTS, LABELS)


@pytest.fixture(params=["pretrained", "by_words"])
def model(request):
    return request.getfixturevalue(request.param)


def test_labels_new_topics_and_none_of_these(model):
    assert model.transduction_[:90].tolist() == list(TRUTH[:90])
    assert model.predict([*NEW, " "]).tolist() == [*NEW.values(), None]
    (topic,) = model.topics_
    assert "pizza" in topic.name and model.topic_numbers_.tolist() == [-1] * 90 + [0] * topic.size
    *known, pizza, foreign, blank = model.classify([*NEW, TEXTS[-1], "Jupiter's moons", ""], 2)
    assert [answer.label for answer in known] == list(NEW.values())
    assert known[0].ranking[0][1] > 0.5 > known[0].ranking[1][1]
    assert (pizza.label, pizza.topic) == (None, topic.name)
    assert foreign.label is foreign.topic is blank.label is None
    assert_allclose(model.predict_proba(NEW).sum(axis=1), 1)
    assert model.classify([]) == [] and model.predict_proba([]).shape == (0, 3)


def test_the_encoder_knows_meanings(pretrained):
    assert pretrained.predict(["somebody took my Visa", "forgot my password"]).tolist() == [
        "card",
        "login",
    ]


INBOX = {
    "where is my parcel": "delivery",
    "my parcel has not arrived": "delivery",
    "I want a refund": "refund",
    "please refund me": "refund",
}
ASKED = {
    "the package is late": "delivery",
    "track my order": "delivery",
    "can I get my money back": "refund",
    "who wrote Hamlet": None,
}


def answered(model, texts, **options):
    return [answer.label for answer in model.classify(texts, **options)]


def test_four_texts_and_the_refusal_rate(pretrained, tmp_path):
    model = Labeller().fit(INBOX, list(INBOX.values()))
    assert answered(model, ASKED) == list(ASKED.values()) and model.topics_ == []
    refused = [answered(model, ASKED, refusal_rate=r).count(None) for r in (0, 0.05, 0.2, 0.5)]
    assert refused == sorted(refused) and refused[0] == 0 and refused[-1] > 1
    model.set_params(refusal_rate=0).save(tmp_path)
    assert answered(Labeller.load(tmp_path), ["who wrote Hamlet", ""]).count(None) == 1
    for bad in (-0.1, 5, float("nan"), "0.1"):
        with pytest.raises(ValueError, match="share from 0 to 0.5"):
            model.classify(ASKED, refusal_rate=bad)


def test_telling_names_count_as_examples_and_codes_do_not(pretrained):
    texts = TEXTS[:90]
    numbers = np.unique(TRUTH[:90], return_inverse=True)[1]

    def chances(*names):
        labels = np.where(np.array(LABELS[:90], bool), np.array(names, object)[numbers], None)
        return Labeller().fit(texts, labels).predict_proba(NEW)

    plain = chances("1", "2", "3")
    assert_array_equal(chances("A7", "B7", "C7"), plain)
    assert not np.allclose(chances("extra_fee", "LostCard", "sign-in"), plain)


def clusters(seed, classes=12, size=60):
    generator = np.random.default_rng(seed)
    y = np.repeat(range(classes), size)
    X = generator.normal(size=(classes, 40))[y] + generator.normal(size=(len(y), 40))
    return normalize(X).astype(np.float32), y, lp.datasets.hide_labels(y, per_class=5, seed=seed)


@pytest.mark.parametrize("seed", range(3))
def test_topics_are_the_classes_with_no_label(seed):
    X, y, codes = clusters(seed)
    pool = Pool(X, 1, 0)
    assert (find_topics(pool, codes).numbers < 0).all()
    topics = find_topics(pool, np.where(y < 10, codes, -1))
    assert len(topics.chances) == 2 and np.mean((topics.numbers >= 0) == (y >= 10)) > 0.98


def test_a_small_topic_is_found_if_it_is_far_from_every_label(pretrained):
    model = Labeller().fit(TEXTS[:96], LABELS[:96])
    assert model.topic_numbers_.tolist() == [-1] * 90 + [0] * 6


def test_examples_in_another_style_make_no_topics():
    X, _, codes = clusters(0)
    styled = normalize(np.column_stack([X, 0.6 * (codes >= 0)])).astype(np.float32)
    assert (find_topics(Pool(styled, 1, 0), codes).numbers < 0).all()


def test_the_review_counts_the_users_rows(by_words, tmp_path):
    texts = ["", TEXTS[1], TEXTS[1], *TEXTS[:90]]
    labels = [None, None, None, *LABELS[:90]]
    labels[3 + 40] = "login"
    model = Labeller("lsa").fit(texts, labels)
    assert model.suspects(1).tolist() == [43] == [np.nanargmax(model.label_doubt_)]
    assert model.confidence_[[0, 43]].tolist() == [0, 1] and 0.5 < model.confidence_[2] < 1
    right = np.mean(model.transduction_[3:] == np.array(TRUTH[:90]))
    assert model.accuracy_.low < right < model.accuracy_.high + 0.05
    picks = model.suggest(100)
    assert not any(labels[row] for row in picks) and len({texts[row] for row in picks}) == len(
        picks
    )
    assert 0 not in picks
    by_words.save(tmp_path)
    with pytest.raises(ValueError, match="saved model does not hold"):
        Labeller.load(tmp_path).suggest()


@pytest.mark.parametrize("sizes", [[150] * 6, [600, 200, 60, 20, 12, 8]])
def test_unlabelled_points_lift_it_above_regression(sizes):
    gains = []
    for seed in range(4):
        generator, y = np.random.default_rng(seed), np.tile(np.repeat(range(6), sizes), 2)
        X = generator.normal(size=(6, 60))[y] + 2 * generator.normal(size=(len(y), 60))
        pool, test = np.split(normalize(X).astype(np.float32), 2)
        codes = lp.datasets.hide_labels(y := y[: len(pool)], per_class=3, seed=seed)
        ours = learn(Pool(pool, 2, 0), codes)[0](test)[0].argmax(axis=1)
        theirs = LogisticRegression(C=100).fit(pool[codes >= 0], codes[codes >= 0])
        gains.append((ours == y).mean() - theirs.score(test, y))
    assert np.mean(gains) > 0.02


def test_two_examples_numbers_copies_and_blanks():
    assert Labeller("lsa").fit(["up", "down"], [7, 9]).predict(["down"]).tolist() == [9]
    model = Labeller("lsa").fit(["up", "down", "", *["down low"] * 50], [7, 9] + [-1] * 51)
    assert model.transduction_.tolist() == [7, 9, None] + [9] * 50


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (["a", "b"], ["x"], "2 texts, but 1 labels"),
        (["a", "b"], ["x", None], "only one class"),
        (["a", ""], ["x", "y"], "no example of 'y'"),
        (["a", None], ["x", "y"], "text 1"),
    ],
)
def test_bad_input(texts, labels, cause):
    with pytest.raises(ValueError, match=cause):
        Labeller("lsa").fit(texts, labels)


def test_series_in_another_order_are_refused(by_words):
    texts = pd.Series(TEXTS)
    labels = pd.Series(LABELS)[::-1]
    for call in (Labeller("lsa").fit, by_words.score, lp.apps.text.top_words):
        with pytest.raises(ValueError, match="another order.*loc.*to_numpy"):
            call(texts, labels)
    assert by_words.score(texts, labels.loc[texts.index]) == 1


def test_markers_and_equal_numbers():
    texts = ["up", "up high", "down", "down low"]
    model = Labeller("lsa").fit(texts, ["1", "1.0", "2", "-1.0"])
    assert model.transduction_.tolist() == ["1", "1", "2", "2"]
    assert model.score(texts, ["1.0", "1.0", "2.0", "-1"]) == 1
    with pytest.raises(ValueError, match="unlabeled='nan'"):
        Labeller("lsa").fit(texts, np.array(["a", np.nan, "b", np.nan]))


def test_saving_and_loading(model, tmp_path):
    model.save(tmp_path / "a" / "b")
    asked = [*NEW, TEXTS[-1], "Jupiter"]
    assert Labeller.load(tmp_path / "a" / "b").classify(asked) == model.classify(asked)
    assert pickle.loads(pickle.dumps(model)).classify(asked) == model.classify(asked)
    with np.load(tmp_path / "a/b/model.npz", allow_pickle=False) as stored:
        about = json.loads(dict(stored)["about"].tobytes())
    assert (about["format"], about["encoder"]["name"]) == (2, model.encoder)


def test_format_1_still_opens():
    assert Labeller.load(Path(__file__).parents[1] / "stored").predict(NEW).tolist() == [
        *NEW.values()
    ]


@pytest.mark.parametrize("name", ["labeller1", "labeller2"])
def test_each_format_gives_the_answers_that_it_gave(pretrained, tmp_path, name):
    folder = Path(__file__).parents[1] / "stored" / name
    gave = json.loads((folder / "answers.json").read_bytes())
    Labeller.load(folder).save(tmp_path)
    for model in map(Labeller.load, (folder, tmp_path)):
        found = [[a.label, a.ranking[0][1], a.similarity] for a in model.classify(gave)]
        assert found == [pytest.approx(answer, abs=1e-4) for answer in gave.values()]


def test_an_encoder_in_a_folder(pretrained, tmp_path):
    shutil.copytree(Files.find(sentences.DEFAULT, None).folder, tmp_path / "encoder")
    pretrained.save(tmp_path)
    moved = Labeller.load(tmp_path, tmp_path / "encoder")
    assert_array_equal(moved.predict_proba(NEW), pretrained.predict_proba(NEW))
    about, arrays = storage.read(tmp_path)
    storage.write(tmp_path, about, arrays | {"probe": -arrays["probe"]})
    with pytest.raises(ValueError, match="not the encoder"):
        Labeller.load(tmp_path)
    with pytest.raises(ValueError, match="lacks tokenizer.json"):
        Labeller(tmp_path).fit(TEXTS, LABELS)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_damage_is_named_or_harmless(by_words, tmp_path_factory, where, cut):
    by_words.save(folder := tmp_path_factory.mktemp("model"))
    content = bytearray((file := folder / "model.npz").read_bytes())
    content[at := int(where * len(content))] ^= 0x41
    file.write_bytes(content[:at] if cut else content)
    try:
        assert Labeller.load(folder).classify(NEW) == by_words.classify(NEW) and not cut
    except DamagedModel as error:
        assert "is damaged" in str(error)


def test_a_newer_a_missing_and_a_failed_save(by_words, tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="no model in"):
        Labeller.load(tmp_path)
    storage.write(tmp_path, {"format": 3}, {})
    monkeypatch.setattr(Path, "write_bytes", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        by_words.save(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["model.npz"]
    with pytest.raises(DamagedModel, match="format 3: upgrade"):
        Labeller.load(tmp_path)


def test_s3(by_words, monkeypatch):
    from lp.apps.service.store import Missing, Store

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    monkeypatch.setitem(
        fsspec.config.conf, "s3", {"endpoint_url": address, "key": "k", "secret": "s"}
    )
    try:
        (s3 := fsspec.filesystem("s3")).mkdir("bucket")
        for _ in range(2):
            by_words.save("s3://bucket/store/help")
        assert s3.find("bucket") == ["bucket/store/help/model.npz"]
        store = Store("s3://bucket/store")
        assert store.names() == ["help"] and store.get("help") is store.get("help")
        assert store.get("help").classify(NEW) == by_words.classify(NEW)
        store.delete("help")
        assert store.names() == []
        with pytest.raises(Missing):
            store.get("help")
    finally:
        server.stop()


def test_a_python_with_no_onnxruntime_is_told_the_cause(labelprop, monkeypatch):
    monkeypatch.setattr(light, "sys", SimpleNamespace(version_info=(3, 15, 1)))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    sentences.encoder._recent.clear()
    done = labelprop("train", "text,label\nup,a\ndown,b\n", "-m", "help")
    assert done.status == 1 and "no build for Python 3.15" in done.err and '"lsa"' in done.err


def test_the_commands(labelprop, best_encoder):
    csv.writer(file := io.StringIO(), delimiter=";").writerows(
        [("Text", "Intent"), *zip(TEXTS, LABELS, strict=True)]
    )
    done = labelprop(
        "train", file.getvalue(), "-m", "help", "-o", "out.csv", "--encoder", best_encoder
    )
    assert done.status == 0 and "New topic, 30 rows: " in done.err
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))
    assert "of the filled rows are right" in done.err
    assert float(rows[0]["confidence"]) == 1 > float(rows[1]["confidence"]) > 0.5
    assert rows[35]["predicted_label"] == "'=fee" and "pizza" in rows[-1]["new_topic"]
    done = labelprop("classify", "\n".join([*NEW, "Jupiter's moons"]), "-m", "help", file="new.txt")
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert [row["predicted_label"] for row in rows] == ["card", "'=fee", "login", "none of these"]
    assert sum(float(rows[0][f"probability_{n}"]) for n in (1, 2, 3)) == pytest.approx(1, abs=1e-3)
    assert "no model in nowhere" in labelprop("classify", "x", "-m", "nowhere").err
    never = labelprop(
        "classify", "the moons", "-m", "help/model.npz", "--refusal-rate", 0, file="a.txt"
    )
    assert never.status == 0 and "none of these" not in never.out
    again = labelprop("label", Path("out.csv").read_text(), "--text-column", "Text")
    assert again.status == 0 and "'Intent'" in again.err


def test_a_tables_model_is_known_under_the_labellers_name(labelprop):
    table = pd.DataFrame({"size": [1.5, 2.5, 8.5, 9.5]})
    Path("saved").mkdir()
    lp.AutoLabeller().fit(table, ["small", "small", "big", "big"]).save("saved/model.npz")
    for place in ("saved", "saved/model.npz"):
        assert "9.1,big," in labelprop("classify", "size\n9.1\n", "-m", place).out
    done = labelprop("train", "text,label\nup,a\ndown,b\n", "-m", "saved", "--encoder", "lsa")
    assert "holds a table's model, in model.npz" in done.err


def test_embedding_with_an_encoder(pretrained, labelprop):
    done = labelprop("embed", "\n".join(NEW), "--encoder", sentences.DEFAULT, file="new.txt")
    expected = sentences.load(sentences.DEFAULT).transform(list(NEW), 1)
    assert_allclose(np.loadtxt(io.StringIO(done.out), delimiter=","), expected, atol=1e-5)
    for options in (["--method", "word2vec"], ["--dimensions", 5], ["--epochs", 2]):
        done = labelprop("embed", "a", "--encoder", sentences.DEFAULT, *options, file="new.txt")
        assert done.status == 1 and options[0] in done.err


PARAPHRASES = {"misplaced my Mastercard": "card", "forgot my password": "login"}


@pytest.fixture
def tickets():
    """The last three have no label. Two share no telling word with the others, and one is blank."""
    texts = [*TEXTS[:90], *PARAPHRASES, ""]
    ages = np.random.default_rng(0).normal(40, 5, 93).round(1)
    return pd.DataFrame({"body": texts, "age": ages, "label": [*LABELS[:90], None, None, None]})


def test_a_tables_texts_by_their_meaning(pretrained, tickets, tmp_path):
    table = tickets[["body", "age"]]
    model = lp.AutoLabeller(encoder=sentences.DEFAULT).fit(table, tickets.label)
    assert model.transduction_[90:92].tolist() == list(PARAPHRASES.values())
    assert sentences.DEFAULT in model.columns_.note["body"]
    model.save(tmp_path)
    loaded = lp.load(tmp_path)
    assert loaded.encoder == sentences.DEFAULT
    assert_allclose(loaded.predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize(
    "options",
    [
        ["--model", "saved"],
        ["--text-column", "body", "--model", "saved", "--review", 2, "--plot", "plot.png"],
        ["--text-column", "body", "--kernel", "auto"],
    ],
)
def test_label_with_an_encoder(pretrained, labelprop, tickets, options):
    done = labelprop("label", tickets.to_csv(index=False), "--encoder", sentences.DEFAULT, *options)
    found = pd.read_csv(io.StringIO(done.out)).predicted_label
    assert found[90:92].tolist() == list(PARAPHRASES.values())
    assert pd.isna(found[92]) == ("--text-column" in options)
    if "--model" in options:
        by_text = options[:2] if "--text-column" in options else []
        done = labelprop("classify", "body,age\nI lost my card,40\n", "-m", "saved", *by_text)
        assert pd.read_csv(io.StringIO(done.out)).predicted_label.tolist() == ["card"]


def test_label_says_when_the_encoder_has_no_texts(labelprop):
    table = "x,label\n1.5,a\n2.5,\n8.5,b\n"
    assert "--encoder is not used" in labelprop("label", table, "--encoder", "some").err
    assert "--text-column" in labelprop("label", table, "--encoder", "some", "--kernel", "auto").err
