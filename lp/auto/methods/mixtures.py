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

_PRIOR_ROWS = 2.0  # each class starts with this many rows that are like the whole table's
_SOFTENING = 0.5  # these models are too sure of themselves
_BINS = 6


def _expectation_maximization[Model](
    lesson: Lesson,
    maximize: Callable[[np.ndarray], tuple[Model, np.ndarray]],
    rounds: int = 7,
    weight: float = 1.0,
) -> Model:
    """`maximize` maps memberships (labelled rows first) to a model and its scores for the rows.

    `weight` is that of an unlabelled row.
    """
    labels, classes = lesson.Y.shape
    memberships = np.vstack([lesson.Y, np.zeros((len(lesson.unlabelled), classes), np.float32)])
    for _ in range(rounds):
        model, scores = maximize(memberships)
        memberships[labels:] = weight * softmax(scores[labels:].clip(min=-1e30))
        memberships[memberships < 1e-12] = 0  # products of tiny floats are very slow
    return model


def _log_prior(lesson: Lesson) -> np.ndarray:
    return np.log(lesson.Y.sum(axis=0) + _PRIOR_ROWS)


def shared_covariance(lesson: Lesson) -> Formula:
    """Linear discriminants: normal classes with one covariance, shrunk halfway to a sphere."""
    features = lesson.best_features()
    stretch = lesson.stretch[features]
    X = lesson.all_rows(features) * stretch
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
        model = Formula(features, unstretched, _SOFTENING * offsets)
        return model, X @ slopes + offsets

    return _expectation_maximization(lesson, maximize)


def own_variances(lesson: Lesson) -> Formula:
    """Gaussian naive Bayes: normal classes, each with its own variance in each feature."""
    features = lesson.best_features()
    X = lesson.all_rows(features)
    squares = X**2
    overall = lesson.variances[features, None]

    def maximize(memberships: np.ndarray) -> tuple[Formula, np.ndarray]:
        sizes = memberships.sum(axis=0)
        means = X.T @ memberships / sizes
        scatter = np.maximum(squares.T @ memberships - sizes * means**2, 0)
        own = (scatter + _PRIOR_ROWS * overall) / (sizes + _PRIOR_ROWS)
        variances = 0.85 * own + 0.15 * overall
        slopes = means / variances
        curvatures = -0.5 / variances
        offsets = _log_prior(lesson) - (means * slopes + np.log(variances)).sum(axis=0) / 2
        softened = (_SOFTENING * part for part in (slopes, offsets, curvatures))
        return Formula(features, *softened), X @ slopes + squares @ curvatures + offsets

    return _expectation_maximization(lesson, maximize)


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    features: np.ndarray  # those that it uses
    means: np.ndarray  # (classes, features)
    axes: np.ndarray  # (classes, features, features): each makes its class a unit sphere
    offsets: np.ndarray  # (classes,)

    def scores(self, X: np.ndarray) -> np.ndarray:
        squares = np.empty((len(self.means), len(X)), np.float32)
        for mean, axes, own in zip(self.means, self.axes, squares, strict=True):
            standard = (X - mean) @ axes
            np.einsum("ij,ij->i", standard, standard, out=own)
        return self.offsets - squares.T / 2

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        return softmax(_SOFTENING * self.scores(points.take(self.features, axis=1)))


def own_covariances(lesson: Lesson) -> Ellipsoids:
    """Quadratic discriminants: each class's covariance is shrunk towards that of all classes."""
    features = lesson.best_features(48)
    X = lesson.all_rows(features)
    width = len(features)
    overall = np.cov(X.T, bias=True)
    floor = np.diag(0.03 / lesson.stretch[features] ** 2)

    def maximize(memberships: np.ndarray) -> tuple[Ellipsoids, np.ndarray]:
        sizes = memberships.sum(axis=0)
        means = memberships.T @ X / sizes[:, None]
        scatters = np.array([_scatter(X, own, means[c]) for c, own in enumerate(memberships.T)])
        pooled = (scatters.sum(axis=0) + overall * width / 2) / (sizes.sum() + width / 2)
        covariances = (scatters + width * pooled) / (sizes[:, None, None] + width) + floor
        axes = np.linalg.inv(np.linalg.cholesky(covariances)).mT
        offsets = _log_prior(lesson) + np.log(np.linalg.diagonal(axes)).sum(axis=1)
        model = Ellipsoids(features, means, axes.astype(np.float32, order="C"), offsets)
        return model, model.scores(X)

    # With so many parameters it would soon forget the labels, so the other rows count for little.
    weight = min(1, 2 * len(lesson.Y) / (1 + len(lesson.unlabelled)))
    return _expectation_maximization(lesson, maximize, rounds=4, weight=weight)


def _scatter(X: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> np.ndarray:
    members = weights > 1e-4
    weighted = (X[members] - mean) * np.sqrt(weights[members, None], dtype=float)
    return weighted.T @ weighted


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
    features = lesson.best_features()
    X = lesson.all_rows(features)
    edges = np.sort(X, axis=0)[np.arange(1, _BINS) * len(X) // _BINS]
    tops = X.max(axis=0)
    below_top = np.max(X, axis=0, where=tops > X, initial=-np.inf)
    edges = np.minimum(edges, below_top)  # or a flag that is nearly always set would have one bin
    bins = _binned(X, edges)
    prior = _PRIOR_ROWS * np.float32(bins.sum(axis=0)[:, None] + 1) / len(X)
    offsets = _log_prior(lesson)

    def maximize(memberships: np.ndarray) -> tuple[Histograms, np.ndarray]:
        scores = np.log((bins.T @ memberships + prior) / (memberships.sum(axis=0) + _PRIOR_ROWS))
        model = Histograms(features, edges, _SOFTENING * scores, _SOFTENING * offsets)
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
