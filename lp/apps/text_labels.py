"""Labelling texts from their vectors, as `labelprop label --text-column` does."""

from typing import Self

import numpy as np

from lp.runtime.options import threads_for

from .intents.learning import learn


class TextLabeller:
    """Propagation combined with logistic regression: propagation alone does poorly on texts.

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

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """X (n, dimensions) holds unit vectors, as `lsa` gives. y (n,) is whole numbers or -1."""
        y = np.asarray(y)
        if y.shape != (len(X),) or y.dtype.kind != "i":
            raise ValueError(f"y must be {len(X)} whole numbers, with -1 for no label")
        given = y != -1
        self.classes_ = np.unique(y[given])
        if len(self.classes_) < 2:
            raise ValueError("y needs labels of at least two classes")
        codes = np.where(given, self.classes_.searchsorted(y), -1)
        self._classifier, found, _ = learn(X, codes, threads_for(self.n_jobs), self.random_state)
        self.transduction_ = self.classes_[found]
        self.confidence_ = np.where(given, 1, self.predict_proba(X)[np.arange(len(X)), found])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities (m, n_classes) for new vectors."""
        return self._classifier(X)[0]
