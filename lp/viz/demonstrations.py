"""What both the explorer and the report run, to show the method at work."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from lp.model.estimator import LabelPropagation
from lp.runtime.arrays import MatrixLike


def fit_quietly[Model: BaseEstimator](model: Model, X: MatrixLike, partial: np.ndarray) -> Model:
    """Fit with no warnings: sweeps and sliders try poor settings on purpose."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(X, partial)


def hidden_accuracy(predicted: np.ndarray, y: np.ndarray, partial: np.ndarray) -> float:
    """Percent right among the points whose labels were hidden."""
    return 100 * float((predicted == y)[partial == -1].mean())


def transitions(size: int, rows: int | None = None) -> np.ndarray:
    """A real P, or its first rows. It has no zeros or subnormals, which would favour a kernel."""
    X = np.random.default_rng(0).random((size, 2))
    P = cdist(X[:rows], X, "sqeuclidean")
    np.exp(np.negative(P, out=P), out=P)  # in place: this matrix sets the report's need of memory
    np.fill_diagonal(P, 0)
    P /= P.sum(axis=1, keepdims=True)
    return P


def random_labels(size: int, classes: int) -> np.ndarray:
    return np.random.default_rng(1).random((size, classes))


class Snapshot(NamedTuple):
    step: int
    F: np.ndarray
    change: float  # the largest change of any entry in this step


def snapshots(
    model: LabelPropagation, X: np.ndarray, partial: np.ndarray, count: int
) -> Iterator[Snapshot]:
    """The loop at up to `count` steps, evenly spaced on a logarithmic scale, and at its end."""
    wanted = set(np.geomspace(1, model.max_iter or 1, count).round().astype(int).tolist())
    before = latest = np.array(np.nan)
    for step, F in enumerate(model.steps(X, partial), 1):
        before = latest
        latest = F
        if step in wanted:
            yield Snapshot(step, F, float(np.abs(F - before).max()))
    if step not in wanted:
        yield Snapshot(step, latest, float(np.abs(latest - before).max()))
