"""Labelling texts from their vectors, as `labelprop label --text-column` does."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lp.runtime.options import threads_for

from .intents.learning import learn
from .intents.pool import Pool
from .intents.review import Lesson, Reviewing


class TextLabeller(Reviewing):
    """Propagation combined with logistic regression: propagation alone does poorly on texts.

    `accuracy_`, `label_doubt_`, `suspects` and `suggest` are as in `lp.AutoLabeller`.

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
        codes = np.where(given, self.classes_.searchsorted(y), -1)
        rows = np.arange(len(X))
        threads = threads_for(self.n_jobs)
        pool = Pool(X, threads, self.random_state)
        classifier, found = learn(pool, codes)
        chosen = np.isin(rows, suggested)
        self._lesson = Lesson(
            X, pool.outline, codes, None, classifier, rows, chosen, threads, self.random_state
        )
        self.transduction_ = self.classes_[found]
        self.confidence_ = np.where(given, 1, self.predict_proba(X)[rows, found])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities (m, n_classes) for new vectors."""
        return self._fitted_lesson().classifier(X).probabilities
