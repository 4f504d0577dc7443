"""What requests and responses hold, with the examples that the OpenAPI page offers."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field

from lp.apps.intents import Topic
from lp.apps.intents.scope import DEFAULT_RATE, MOST_RATE

from .guard import MOST_BYTES
from .store import NAME

MOST_EXAMPLES = 50_000
MOST_CLASSES = 500
MOST_TEXTS = 256
MOST_CHARACTERS = 2000
_RATE = (
    "At most about this share of in-scope texts get no label. A higher one catches more that are "
    "out of scope, and 0 refuses no text."
)
_ERRORS = {
    400: "The body cannot be read",
    401: "The service has a token, and it was not sent",
    403: "The service has no token, and the request comes from another web page",
    404: "There is no such model",
    409: "Another model is being trained",
    411: "The request has no Content-Length",
    413: f"The request holds more than {MOST_BYTES:,} bytes",
    422: "The request is not valid",
    500: "The store or the encoder failed, or the model is damaged",
}

# The page fills in a parameter from `openapi_examples`, and a body from its schema's `examples`.
Name = Annotated[str, Path(pattern=f"^{NAME}$", openapi_examples={"shop": {"value": "shop"}})]
Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]
Label = Annotated[str, Field(max_length=200)]
Rate = Annotated[float, Field(ge=0, le=MOST_RATE, strict=True)]


class Example(BaseModel, extra="forbid"):
    text: Text
    label: Label | None = None


class Training(BaseModel, extra="forbid"):
    examples: list[Example] = Field(min_length=2, max_length=MOST_EXAMPLES)
    unlabeled: list[Label] | None = Field(
        None, description='Labels that mean no label, besides null and ""'
    )
    refusal_rate: Rate = Field(DEFAULT_RATE, description=_RATE)

    model_config = {
        "json_schema_extra": {
            "examples": [
                {
                    "examples": [
                        {"text": "where is my parcel", "label": "delivery"},
                        {"text": "my parcel has not arrived", "label": "delivery"},
                        {"text": "I want a refund", "label": "refund"},
                        {"text": "please refund me", "label": "refund"},
                        {"text": "when will my parcel come"},
                    ]
                }
            ]
        }
    }


class Question(BaseModel, extra="forbid"):
    texts: list[Text] = Field(min_length=1, max_length=MOST_TEXTS)
    n: int = Field(3, ge=1, le=MOST_CLASSES, description="How many labels to rank")
    refusal_rate: Rate | None = Field(None, description=f"{_RATE} By default, the model's own.")

    model_config = {
        "json_schema_extra": {"examples": [{"texts": ["my parcel is late", "who wrote Hamlet"]}]}
    }


class Utterance(BaseModel, extra="forbid"):
    text: Text = Field(examples=["Thanks, the new savings account is great"])


class Model(BaseModel):
    name: str
    labels: list[str | bool | int | float]
    new_topics: list[Topic]
    refusal_rate: float


class Error(BaseModel):
    detail: str


def errors(*statuses: int) -> dict[int | str, dict[str, object]]:
    return {status: {"model": Error, "description": _ERRORS[status]} for status in statuses}
