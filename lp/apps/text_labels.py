"""Labelling texts from their vectors, as `labelprop label --text-column` does."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lp.runtime.options import positive_integer, threads_for
from lp.trust.accuracy import Accuracy, estimate_accuracy
from lp.trust.evidence import FOLDS, Evidence, rows_to_hold_out
from lp.trust.next_rows import next_rows

from .intents.learning import Classifier, learn


class TextLabeller:
    """Propagation combined with logistic regression: propagation alone does poorly on texts.

    `accuracy_`, `label_doubt_`, `suspects` and `suggest` are as in `lp.AutoLabeller`. The first use
    of one of them takes five more fits, with labels held out.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n,)
        Each text's class.
    confidence_ : array of shape (n,)
        That class's probability, or 1 where it was given.
    """

    def __init__(self, *, random_state: int = 0, n_jobs: int | None = -1) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: np.ndarray, y: np.ndarray, suggested: ArrayLike = ()) -> Self:
        """X (n, dimensions) holds unit vectors, as `lsa` gives. y (n,) is whole numbers or -1.

        `suggested` are the numbers of the rows that were not labelled at random.
        """
        y = np.asarray(y)
        if y.shape != (len(X),) or y.dtype.kind != "i":
            raise ValueError(f"y must be {len(X)} whole numbers, with -1 for no label")
        given = y != -1
        self.classes_ = np.unique(y[given])
        if len(self.classes_) < 2:
            raise ValueError("y needs labels of at least two classes")
        self._X = X
        self._codes = np.where(given, self.classes_.searchsorted(y), -1)
        self._suggested = np.isin(np.arange(len(X)), suggested)
        vars(self).pop("_evidence", None)
        self._classifier, found, _ = learn(X, self._codes, self._threads, self.random_state)
        self.transduction_ = self.classes_[found]
        self.confidence_ = np.where(given, 1, self.predict_proba(X)[np.arange(len(X)), found])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities (m, n_classes) for new vectors."""
        return self._classifier(X).probabilities

    @property
    def accuracy_(self) -> Accuracy:
        return estimate_accuracy(self._evidence, self._suggested)

    @property
    def label_doubt_(self) -> np.ndarray:
        return self._evidence.doubts

    def suspects(self, n: int = 10) -> np.ndarray:
        return self._evidence.suspects(positive_integer("n", n))

    def suggest(self, n: int = 1) -> np.ndarray:
        picks = next_rows(self._evidence, self._X, positive_integer("n", n))
        self._suggested[picks] = True
        return picks

    @property
    def _threads(self) -> int:
        return threads_for(self.n_jobs)

    @cached_property
    def _evidence(self) -> Evidence:
        codes = self._codes
        rows = rows_to_hold_out(codes, self.random_state)
        held_out_scores = np.empty((len(rows), len(self.classes_)))
        for fold in range(min(FOLDS, len(rows))):
            held = rows[fold::FOLDS]
            others = codes.copy()
            others[held] = -1
            classifier = learn(self._X, others, self._threads, self.random_state).classifier
            held_out_scores[fold::FOLDS] = _scores(classifier, self._X[held])
        return Evidence(codes, _scores(self._classifier, self._X), rows, held_out_scores)


def _scores(classifier: Classifier, X: np.ndarray) -> np.ndarray:
    return np.log(classifier(X).probabilities + 1e-12)
