"""The labeller: texts in, labels out."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lp import sentences
from lp.apps.text import checked_texts, top_words
from lp.model.labels import Labels, Unlabeled, accuracy, encode, read_labels
from lp.model.names import check_same_order
from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer, threads_for

from . import storage
from .encoders import Encoder
from .folders import Place
from .learning import Classifier, Scores, learn
from .pool import Pool, require_room
from .review import Lesson, Reviewing
from .scope import DEFAULT_RATE, UNRELATED, Scope, checked_rate
from .topics import find_topics

_AT_ONCE = 8192  # texts, which bounds the memory of classifying


@dataclass
class Topic:
    """Unlabelled utterances that are like each other, and like no labelled one."""

    name: str
    size: int
    confidence: float  # the probability that it is a class of its own


@dataclass
class Answer:
    label: Any  # None means none of these
    ranking: list[tuple[Any, float]]  # labels and their probabilities, if it is one of them
    similarity: float  # the cosine to the nearest representative
    topic: str | None  # the new topic that it belongs to


class Labeller(Reviewing, ClassifierMixin, BaseEstimator):
    """Learns from a few labelled utterances among many.

    encoder: a name on the model hub, a folder, or "lsa", which needs no download.
    refusal_rate: at most about this share of in-scope texts get "none of these" from `classify`.
        A higher one catches more that are out of scope, and 0 refuses no text.
    unlabeled: what means no label, as in `LabelPropagation`.
    """

    def __init__(
        self,
        encoder: str | Path = sentences.DEFAULT,
        *,
        refusal_rate: float = DEFAULT_RATE,
        unlabeled: Unlabeled = "auto",
        random_state: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.encoder = encoder
        self.refusal_rate = refusal_rate
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, texts: Iterable[str], labels: ArrayLike, suggested: ArrayLike = ()) -> Self:
        """Sets `classes_`, `topics_`, and for each text `transduction_` (its label) and
        `topic_numbers_` (its place in `topics_`, or -1).

        `suggested` are the numbers of the rows that were not labelled at random.
        """
        checked_rate(self.refusal_rate)
        texts, given = self._paired(texts, labels)
        threads = threads_for(self.n_jobs)
        classes, codes = encode(given)
        require_room(len(texts))
        with announce_compiling():
            encoder = Encoder.new(self.encoder)
            X = encoder.fit_transform(texts, threads)
            # Copies of one text would be each other's only neighbours, so just the first is used.
            firsts = _first_copies(texts, codes)
            used = np.flatnonzero((firsts == np.arange(len(texts))) & X.any(axis=1))
            _require_examples(classes, codes[used])
            names = encoder.of_names(classes, threads)
            pool = Pool(X[used], threads, self.random_state)
            classifier, found = learn(pool, codes[used], names)
            topics = find_topics(pool, codes[used])
        unrelated = _scores(encoder, classifier, UNRELATED, threads).cosines
        own = pool.cosines_if_new * encoder.coverage(texts)[used]
        places = np.full(len(texts), -1)
        places[used] = np.arange(len(used))
        places = places[firsts]  # of each text in the pool, or -1

        self._encoder = encoder
        self._classifier = classifier
        self._scope = Scope.learn(own, unrelated)
        self._owners = topics.owners(pool)
        chosen = self._chosen_rows(texts, suggested)
        self._lesson = Lesson(
            pool.X,
            pool.outline,
            codes[used],
            names,
            classifier,
            used,
            chosen,
            threads,
            self.random_state,
        )
        self.classes_ = classes
        self.transduction_ = self._labels(np.where(places >= 0, found[places], codes))
        self.topic_numbers_ = np.where(places >= 0, topics.numbers[places], -1)
        self.topics_ = _named_topics(texts, self.topic_numbers_, topics.chances)
        self._texts = texts
        self._places = places
        self._found = found
        return self

    @property
    def confidence_(self) -> np.ndarray:
        """The calibrated probability of each text's label: 1 if it was given, and 0 for a blank."""
        chances = self._fitted_lesson().evidence.distributions
        own = chances[np.arange(len(chances)), self._found]
        return np.where(self._places >= 0, own[self._places], pd.notna(self.transduction_))

    def _chosen_rows(self, texts: list[str], suggested: ArrayLike) -> np.ndarray:
        """A mask. Suggestions are remembered if the same texts are fitted again."""
        chosen = np.isin(np.arange(len(texts)), suggested)
        if self._lesson and self._texts == texts:
            chosen |= self._lesson.suggested
        return chosen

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
            yield _scores(self._encoder, self._classifier, some, threads_for(self.n_jobs))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        return np.vstack([scores.probabilities for scores in self._scored(texts)])

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label, or None for one with no word in use. See `classify` too."""
        codes = [
            np.where(scores.cosines != 0, scores.probabilities.argmax(axis=1), -1)
            for scores in self._scored(texts)
        ]
        return self._labels(np.concatenate(codes))

    def classify(
        self, texts: Iterable[str], n: int = 3, refusal_rate: float | None = None
    ) -> list[Answer]:
        """Each text's best `n` labels, and whether it is none of them.

        `refusal_rate` overrules the model's own.
        """
        n = positive_integer("n", n)
        rate = checked_rate(self.refusal_rate if refusal_rate is None else refusal_rate)
        answers = []
        for scores in self._scored(texts):
            for chances, nearest, cosine in zip(*scores, strict=True):
                answers.append(self._answer(chances, self._owners[nearest], cosine, n, rate))
        return answers

    def _answer(
        self, chances: np.ndarray, owner: int, cosine: float, n: int, rate: float
    ) -> Answer:
        best = np.argsort(-chances, kind="stable")[:n]
        ranking = list(zip(self.classes_[best].tolist(), chances[best].tolist(), strict=True))
        near = cosine >= self._scope.least_cosine(rate) and cosine > 0
        topic = self.topics_[-1 - owner].name if near and owner < 0 else None
        # A cosine of exactly 0 means that the text has no word in use.
        answered = cosine != 0 if rate == 0 else near and topic is None
        return Answer(ranking[0][0] if answered else None, ranking, float(cosine), topic)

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
        about["refusal_rate"] = checked_rate(self.refusal_rate)
        arrays |= vars(self._classifier) | vars(self._scope) | {"owners": self._owners}
        storage.write(folder, about, arrays)

    @classmethod
    def load(cls, folder: Place, encoder: str | Path | None = None) -> Self:
        """`encoder` says where the model's encoder is, if it has moved."""
        about, arrays = storage.read(folder)
        try:
            model = cls(encoder or about["encoder"]["name"], refusal_rate=about["refusal_rate"])
            model._classifier = Classifier(*(arrays[part.name] for part in fields(Classifier)))
            model._scope = Scope(arrays["least_cosines"])
            model._owners = arrays["owners"]
            model.classes_ = np.array(about["classes"])
            model.topics_ = [Topic(**topic) for topic in about["topics"]]
            model._encoder = Encoder.restore(about["encoder"], arrays, encoder)
        except (KeyError, TypeError) as error:
            raise storage.damaged(folder, error) from None
        return model


def _scores(encoder: Encoder, classifier: Classifier, texts: list[str], threads: int) -> Scores:
    scores = classifier(encoder.transform(texts, threads))
    return scores._replace(cosines=scores.cosines * encoder.coverage(texts))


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


def _named_topics(texts: list[str], numbers: np.ndarray, chances: np.ndarray) -> list[Topic]:
    sizes = np.bincount(numbers[numbers >= 0]).tolist()
    words = top_words(texts, numbers, 3) if sizes else {}
    return [
        Topic(", ".join(words[number]), size, float(chances[number]))
        for number, size in enumerate(sizes)
    ]
