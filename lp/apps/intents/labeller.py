"""The labeller: texts in, labels out."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ...kernels.compiler import announce_compiling
from ...kernels.operator import positive_integer, threads_for
from ...labels import encode, known_labels, read_labels
from ..text import checked_texts, top_words
from . import encoders, storage
from .learning import Classifier, learn, require_room

_AT_ONCE = 8192  # texts, which bounds the memory of classifying


@dataclass
class Topic:
    """Unlabelled utterances that are like each other, and like no labelled one."""

    name: str
    size: int


@dataclass
class Answer:
    label: Any  # None means none of these
    ranking: list[tuple[Any, float]]  # labels and their probabilities, if it is one of them
    similarity: float  # the cosine to the nearest representative
    topic: str | None  # the new topic that it belongs to


class Labeller(ClassifierMixin, BaseEstimator):
    """Learns from a few labelled utterances among many.

    encoder: a name on the model hub, a folder, or "lsa", which needs no download.
    unlabeled: what means no label, as in `LabelPropagation`.
    """

    def __init__(
        self,
        encoder: str | Path = encoders.DEFAULT,
        *,
        unlabeled: Any = "auto",
        random_state: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.encoder, self.unlabeled = encoder, unlabeled
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, texts: Iterable[str], labels: Any) -> Self:
        """Sets `classes_`, `transduction_` (each text's label), `topics_`, and `topic_numbers_`
        (each text's place in `topics_`, or -1)."""
        texts, given, threads = (
            checked_texts(texts),
            read_labels(labels, self.unlabeled),
            threads_for(self.n_jobs),
        )
        if len(texts) != len(given.values):
            raise ValueError(f"there are {len(texts)} texts, but {len(given.values)} labels")
        classes, Y = encode(given)
        codes = np.where(given.known, Y.argmax(axis=1), -1)
        require_room(len(texts))
        with announce_compiling():
            encoder = encoders.Encoder.new(str(self.encoder))
            X = encoder.fit_transform(texts, threads)
            # Copies of one text would fill each other's neighbourhoods, so only one takes part.
            place: dict[tuple[str, int], int] = {}
            firsts = np.array(
                [
                    place.setdefault(pair, row)
                    for row, pair in enumerate(zip(texts, codes.tolist(), strict=True))
                ]
            )
            used = np.flatnonzero((firsts == np.arange(len(texts))) & X.any(axis=1))
            if lost := set(range(len(classes))) - set(codes[used].tolist()):
                raise ValueError(
                    f"no example of {classes.tolist()[min(lost)]!r} has a word in use: label one "
                    "that is not blank, and that shares a word with another text"
                )
            classifier, found, topics = learn(X[used], codes[used], threads, self.random_state)
        numbers, sure = np.full(len(texts), -1), given.known.copy()
        codes[used], numbers[used], sure[used] = found, topics, True
        self._encoder, self._classifier, self.classes_ = encoder, classifier, classes
        self.transduction_ = self._labels(codes[firsts], sure[firsts])
        self.topic_numbers_ = numbers = numbers[firsts]
        words = top_words(texts, numbers, 3) if numbers.max() >= 0 else {}
        sizes = np.bincount(numbers + 1)[1:].tolist()
        self.topics_ = [Topic(", ".join(words[t]), size) for t, size in enumerate(sizes)]
        return self

    def _labels(self, codes: np.ndarray, sure: np.ndarray) -> np.ndarray:
        labels = self.classes_[codes]
        return labels if sure.all() else np.where(sure, labels.astype(object), np.array(None))

    def _scored(self, texts: Iterable[str]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        check_is_fitted(self)
        texts = checked_texts(texts)
        for first in range(0, len(texts) or 1, _AT_ONCE):
            some = texts[first : first + _AT_ONCE]
            yield self._classifier(self._encoder.transform(some, threads_for(self.n_jobs)))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        return np.vstack([probabilities for probabilities, _, _ in self._scored(texts)])

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label, or None for one with no word in use. See `classify` too."""
        parts = [(P.argmax(axis=1), cosines != 0) for P, _, cosines in self._scored(texts)]
        return self._labels(*map(np.concatenate, zip(*parts, strict=True)))

    def classify(self, texts: Iterable[str], n: int = 3) -> list[Answer]:
        """Each text's best `n` labels, and whether it is none of them."""
        answers, n = [], positive_integer("n", n)
        for scored in self._scored(texts):
            classes, least = self.classes_.tolist(), self._classifier.least_cosine
            for chances, owner, cosine in zip(*scored, strict=True):
                ranking = [
                    (classes[c], float(chances[c])) for c in np.argsort(-chances, kind="stable")[:n]
                ]
                near = cosine >= least and cosine > 0
                topic = self.topics_[-1 - owner].name if near and owner < 0 else None
                label = ranking[0][0] if near and owner >= 0 else None
                answers.append(Answer(label, ranking, float(cosine), topic))
        return answers

    def score(self, texts: Iterable[str], labels: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on the texts that have a label."""
        given = read_labels(labels, self.unlabeled)
        right = self.predict(texts)[given.known] == known_labels(given)
        weights = None if sample_weight is None else np.asarray(sample_weight)[given.known]
        return float(np.average(right, weights=weights))

    def save(self, folder: str | Path) -> None:
        """Write model.npz in a folder or at an fsspec URL. The training texts are left out."""
        check_is_fitted(self)
        about, arrays = self._encoder.state()
        topics = list(map(asdict, self.topics_))
        about = {"encoder": about, "classes": self.classes_.tolist(), "topics": topics}
        storage.write(folder, about, arrays | vars(self._classifier))

    @classmethod
    def load(cls, folder: str | Path, encoder: str | Path | None = None) -> Self:
        """`encoder` says where the model's encoder is, if it has moved."""
        about, arrays = storage.read(folder)
        try:
            model = cls(encoder or about["encoder"]["name"])
            model._classifier = Classifier(*(arrays[part.name] for part in fields(Classifier)))
            model.classes_ = np.array(about["classes"])
            model.topics_ = [Topic(**topic) for topic in about["topics"]]
            model._encoder = encoders.Encoder.restore(
                about["encoder"], arrays, str(encoder) if encoder else None
            )
        except (KeyError, TypeError) as error:
            raise storage.damaged(folder, error) from None
        return model
