"""The routes."""

import threading
from importlib.metadata import version

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from lp.apps.intents import Answer, Labeller
from lp.tables import spellings

from .analysis import Analysis, analyse
from .guard import MOST_BYTES, Guard
from .schemas import MOST_CLASSES, Model, Name, Question, Training, Utterance, errors
from .store import Missing, Store

_ASSETS = "/assets"  # the OpenAPI page loads nothing from elsewhere
_LIKELY_MARKERS = ("-1", "nan", "<na>")  # what NumPy and pandas print for no label
# The errors that any request can get, and those that one about a stored model can.
_GUARDED = (401, 403, 411, 413, 500)
_NAMED = (404, 422)


def _labels(training: Training) -> list[str]:
    """Each example's label, or "". As in a table, "Card" is "card", and "1.0" is "1"."""
    markers = ["", *(training.unlabeled or [])]
    given = [(example.label or "").strip() for example in training.examples]
    key_of = spellings.keys(given, markers).of
    names = {key_of[marker]: "" for marker in markers}
    labels = []
    for typed in given:
        key = key_of[typed]
        if key in _LIKELY_MARKERS and training.unlabeled is None:
            raise HTTPException(
                422,
                f'is "{typed}" a label? If it means no label, add "unlabeled": ["{typed}"] to '
                'the request. If it is a label, add "unlabeled": [].',
            )
        labels.append(names.setdefault(key, typed))
    count = len(set(labels) - {""})
    if not 2 <= count <= MOST_CLASSES:
        raise HTTPException(422, f"a model needs 2 to {MOST_CLASSES} labels, and there are {count}")
    return labels


def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # FastAPI would send the whole input back
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        return JSONResponse({"detail": "; ".join(problems).encode(errors="replace").decode()}, 422)
    return JSONResponse({"detail": str(error)}, 404 if isinstance(error, Missing) else 500)


def create(store: Store, encoder: str, token: str | None) -> FastAPI:
    app = FastAPIOffline(
        title="lp",
        version=version("label-propagation"),
        description=f"Label utterances. A request holds at most {MOST_BYTES:,} bytes.",
        static_url=_ASSETS,
        redoc_url=None,
        responses=errors(*_GUARDED),
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],  # for the page
    )
    app.add_middleware(Guard, token=token, assets=_ASSETS)
    for kind in (RequestValidationError, Missing, ValueError, OSError, ImportError, MemoryError):
        app.add_exception_handler(kind, _explain)

    @app.get("/", include_in_schema=False)
    def home() -> RedirectResponse:
        return RedirectResponse("/docs")

    _add_model_routes(app, store, encoder)

    @app.post("/analyse", responses=errors(400, 422))
    def analyse_utterance(body: Utterance) -> Analysis:
        """Sentiment from -1 to 1, toxicity from 0 to 1, and key terms. For English."""
        return analyse(body.text)

    return app


def _add_model_routes(app: FastAPI, store: Store, encoder: str) -> None:
    training = threading.Lock()

    @app.put("/models/{name}", responses=errors(400, 409, *_NAMED))
    def train(name: Name, body: Training) -> Model:
        """Answers once the model is stored. Until then, any older one of that name still serves."""
        labels = _labels(body)
        if not training.acquire(blocking=False):
            raise HTTPException(409, "another model is being trained: try again when it is done")
        try:
            texts = [example.text for example in body.examples]
            model = Labeller(encoder, refusal_rate=body.refusal_rate, unlabeled=None, n_jobs=-2)
            store.put(name, model.fit(texts, labels))
        except ValueError as error:
            raise HTTPException(422, str(error)) from None
        finally:
            training.release()
        return describe(name)

    @app.get("/models")
    def list_models() -> list[str]:
        return store.names()

    @app.get("/models/{name}", responses=errors(*_NAMED))
    def describe(name: Name) -> Model:
        model = store.get(name)
        return Model(
            name=name,
            labels=model.classes_.tolist(),
            new_topics=model.topics_,
            refusal_rate=model.refusal_rate,
        )

    @app.post("/models/{name}/classify", responses=errors(400, *_NAMED))
    def classify(name: Name, body: Question) -> list[Answer]:
        """A label of null means none of these."""
        return store.get(name).classify(body.texts, body.n, body.refusal_rate)

    # The tag puts it last on the page, whose examples then work from top to bottom.
    @app.delete("/models/{name}", status_code=204, tags=["delete"], responses=errors(*_NAMED))
    def delete(name: Name) -> None:
        store.delete(name)
