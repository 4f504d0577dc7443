"""Models of each class's rows, fitted to the unlabelled rows too, by expectation-maximization.

Where a model suits the data, a few labels only have to name its components. Where it does not,
it drifts away from the labels, and validation gives it no share.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from lp.model.softmax import softmax

from .formula import Formula
from .lesson import Lesson

_ROUNDS = 7
_PRIOR_ROWS = 2.0  # each class starts with this many rows that are like the whole table's
_SOFTENING = 0.5  # these models are too sure of themselves
_BINS = 6


def _expectation_maximization[Model](
    lesson: Lesson, maximize: Callable[[np.ndarray], tuple[Model, np.ndarray]]
) -> Model:
    """`maximize` maps memberships (labelled rows first) to a model and its scores for the rows."""
    labels, classes = lesson.Y.shape
    memberships = np.vstack([lesson.Y, np.zeros((len(lesson.unlabelled), classes), np.float32)])
    for _ in range(_ROUNDS):
        model, scores = maximize(memberships)
        memberships[labels:] = softmax(scores[labels:].clip(min=-1e30))
        memberships[memberships < 1e-12] = 0  # products of tiny floats are very slow
    return model


def _rows(lesson: Lesson) -> np.ndarray:
    return np.vstack([lesson.labelled, lesson.unlabelled]).take(lesson.best_features, axis=1)


def _log_prior(lesson: Lesson) -> np.ndarray:
    return np.log(lesson.Y.sum(axis=0) + _PRIOR_ROWS)


def shared_covariance(lesson: Lesson) -> Formula:
    """Linear discriminants: normal classes with one covariance, shrunk halfway to a sphere."""
    stretch = lesson.stretch[lesson.best_features]
    X = _rows(lesson) * stretch
    labels, classes = lesson.Y.shape
    of_labelled = X[:labels].T @ X[:labels]
    of_all = X.T @ X

    def maximize(memberships: np.ndarray) -> tuple[Formula, np.ndarray]:
        sizes = memberships.sum(axis=0)
        means = X.T @ memberships / sizes
        scatter = of_all if memberships[labels:].any() else of_labelled
        covariance = (scatter - (means * sizes) @ means.T) / max(1, sizes.sum() - classes) / 2
        covariance[np.diag_indices_from(covariance)] += covariance.diagonal().mean() + 1e-3
        slopes = np.linalg.solve(covariance, means)
        offsets = _log_prior(lesson) - (means * slopes).sum(axis=0) / 2
        unstretched = _SOFTENING * slopes * stretch[:, None]
        model = Formula(lesson.best_features, unstretched, _SOFTENING * offsets)
        return model, X @ slopes + offsets

    return _expectation_maximization(lesson, maximize)


def own_variances(lesson: Lesson) -> Formula:
    """Gaussian naive Bayes: normal classes, each with its own variance in each feature."""
    X = _rows(lesson)
    squares = X**2
    overall = lesson.variances[lesson.best_features, None]

    def maximize(memberships: np.ndarray) -> tuple[Formula, np.ndarray]:
        sizes = memberships.sum(axis=0)
        means = X.T @ memberships / sizes
        scatter = np.maximum(squares.T @ memberships - sizes * means**2, 0)
        variances = (
            0.85 * (scatter + _PRIOR_ROWS * overall) / (sizes + _PRIOR_ROWS) + 0.15 * overall
        )
        slopes = means / variances
        curvatures = -0.5 / variances
        offsets = _log_prior(lesson) - (means * slopes + np.log(variances)).sum(axis=0) / 2
        softened = (_SOFTENING * part for part in (slopes, offsets, curvatures))
        return Formula(lesson.best_features, *softened), X @ slopes + squares @ curvatures + offsets

    return _expectation_maximization(lesson, maximize)


@dataclass(frozen=True, eq=False)
class Histograms:
    features: np.ndarray  # those that it uses
    edges: np.ndarray  # (bins - 1, features)
    scores: np.ndarray  # (features * bins, classes)
    offsets: np.ndarray  # (classes,)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        bins = _binned(points.take(self.features, axis=1), self.edges)
        return softmax(bins @ self.scores + self.offsets)


def histograms(lesson: Lesson) -> Histograms:
    """Naive Bayes on each feature's quantiles, which suits categories and odd distributions."""
    X = _rows(lesson)
    edges = np.sort(X, axis=0)[np.arange(1, _BINS) * len(X) // _BINS]
    tops = X.max(axis=0)
    below_top = np.max(X, axis=0, where=tops > X, initial=-np.inf)
    edges = np.minimum(edges, below_top)  # or a flag that is nearly always set would have one bin
    bins = _binned(X, edges)
    prior = _PRIOR_ROWS * np.float32(bins.sum(axis=0)[:, None] + 1) / len(X)
    offsets = _log_prior(lesson)

    def maximize(memberships: np.ndarray) -> tuple[Histograms, np.ndarray]:
        scores = np.log((bins.T @ memberships + prior) / (memberships.sum(axis=0) + _PRIOR_ROWS))
        model = Histograms(lesson.best_features, edges, _SOFTENING * scores, _SOFTENING * offsets)
        return model, bins @ scores + offsets

    return _expectation_maximization(lesson, maximize)


def _binned(X: np.ndarray, edges: np.ndarray) -> sp.csr_array:
    """(rows, features * bins), with a 1 for each feature's bin."""
    rows, features = X.shape
    bins = np.zeros(X.shape, np.uint8)
    for edge in edges:
        bins += edge < X
    places = bins + np.arange(features, dtype=np.int32) * (len(edges) + 1)
    starts = np.arange(rows + 1, dtype=np.int32) * features
    shape = (rows, features * (len(edges) + 1))
    return sp.csr_array((np.ones(X.size, np.float32), places.ravel(), starts), shape)
