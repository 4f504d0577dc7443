"""The labeller: texts in, labels out."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lp.apps.text import checked_texts, top_words
from lp.model.labels import Labels, Unlabeled, accuracy, encode, read_labels
from lp.model.names import check_same_order
from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer, threads_for

from . import encoders, storage
from .folders import Place
from .learning import Classifier, Scores, learn, require_room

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
        unlabeled: Unlabeled = "auto",
        random_state: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.encoder = encoder
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, texts: Iterable[str], labels: ArrayLike) -> Self:
        """Sets `classes_`, `transduction_` (each text's label), `topics_`, and `topic_numbers_`
        (each text's place in `topics_`, or -1)."""
        texts, given = self._paired(texts, labels)
        threads = threads_for(self.n_jobs)
        classes, Y = encode(given)
        codes = np.where(given.known, Y.argmax(axis=1), -1)
        require_room(len(texts))
        with announce_compiling():
            encoder = encoders.Encoder.new(str(self.encoder))
            X = encoder.fit_transform(texts, threads)
            # Copies of one text would be each other's only neighbours, so just the first is used.
            firsts = _first_copies(texts, codes)
            used = (firsts == np.arange(len(texts))) & X.any(axis=1)
            _require_examples(classes, codes[used])
            learnt = learn(X[used], codes[used], threads, self.random_state)
        codes[used] = learnt.codes
        topics = np.full(len(texts), -1)
        topics[used] = learnt.topics

        self._encoder = encoder
        self._classifier = learnt.classifier
        self.classes_ = classes
        self.transduction_ = self._labels(codes[firsts])
        self.topic_numbers_ = topics[firsts]
        self.topics_ = _named_topics(texts, self.topic_numbers_)
        return self

    def _paired(
        self, texts: Iterable[str], labels: ArrayLike, classes: np.ndarray | None = None
    ) -> tuple[list[str], Labels]:
        check_same_order(texts, labels)
        listed = checked_texts(texts)
        given = read_labels(labels, self.unlabeled, classes)
        if len(listed) != len(given.values):
            raise ValueError(f"there are {len(listed)} texts, but {len(given.values)} labels")
        return listed, given

    def _labels(self, codes: np.ndarray) -> np.ndarray:
        """The classes of these codes, and None for -1."""
        labels = self.classes_[codes]
        if (codes < 0).any():
            labels = labels.astype(object)
            labels[codes < 0] = None
        return labels

    def _scored(self, texts: Iterable[str]) -> Iterator[Scores]:
        check_is_fitted(self)
        texts = checked_texts(texts)
        for first in range(0, len(texts) or 1, _AT_ONCE):
            some = texts[first : first + _AT_ONCE]
            yield self._classifier(self._encoder.transform(some, threads_for(self.n_jobs)))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        return np.vstack([scores.probabilities for scores in self._scored(texts)])

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label, or None for one with no word in use. See `classify` too."""
        codes = [
            np.where(scores.cosines != 0, scores.probabilities.argmax(axis=1), -1)
            for scores in self._scored(texts)
        ]
        return self._labels(np.concatenate(codes))

    def classify(self, texts: Iterable[str], n: int = 3) -> list[Answer]:
        """Each text's best `n` labels, and whether it is none of them."""
        n = positive_integer("n", n)
        answers = []
        for scores in self._scored(texts):
            for chances, owner, cosine in zip(*scores, strict=True):
                answers.append(self._answer(chances, owner, cosine, n))
        return answers

    def _answer(self, chances: np.ndarray, owner: int, cosine: float, n: int) -> Answer:
        best = np.argsort(-chances, kind="stable")[:n]
        ranking = list(zip(self.classes_[best].tolist(), chances[best].tolist(), strict=True))
        near = cosine >= self._classifier.least_cosine and cosine > 0
        # An owner is a class's code, or -1 - n for topic n.
        topic = self.topics_[-1 - owner].name if near and owner < 0 else None
        label = ranking[0][0] if near and owner >= 0 else None
        return Answer(label, ranking, float(cosine), topic)

    def score(
        self, texts: Iterable[str], labels: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The accuracy of `predict` on the texts that have a label."""
        check_is_fitted(self)
        check_same_order(texts, sample_weight)
        texts, given = self._paired(texts, labels, self.classes_)
        return accuracy(self.predict(texts), given, sample_weight)

    def save(self, folder: Place) -> None:
        """Write model.npz in a folder or at an fsspec URL. The training texts are left out."""
        check_is_fitted(self)
        about, arrays = self._encoder.state()
        topics = list(map(asdict, self.topics_))
        about = {"encoder": about, "classes": self.classes_.tolist(), "topics": topics}
        storage.write(folder, about, arrays | vars(self._classifier))

    @classmethod
    def load(cls, folder: Place, encoder: str | Path | None = None) -> Self:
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


def _first_copies(texts: list[str], codes: np.ndarray) -> np.ndarray:
    """For each row, the first row that has the same text and the same label."""
    firsts: dict[tuple[str, int], int] = {}
    pairs = zip(texts, codes.tolist(), strict=True)
    return np.array([firsts.setdefault(pair, row) for row, pair in enumerate(pairs)])


def _require_examples(classes: np.ndarray, codes: np.ndarray) -> None:
    lost = classes[~np.isin(np.arange(len(classes)), codes)].tolist()
    if lost:
        raise ValueError(
            f"no example of {lost[0]!r} has a word in use: label one that is not blank, and that "
            "shares a word with another text"
        )


def _named_topics(texts: list[str], numbers: np.ndarray) -> list[Topic]:
    sizes = np.bincount(numbers[numbers >= 0]).tolist()
    words = top_words(texts, numbers, 3) if sizes else {}
    return [Topic(", ".join(words[number]), size) for number, size in enumerate(sizes)]
