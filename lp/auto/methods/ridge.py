"""Kernel ridge regression on the labels, with the Laplace kernel exp(-distance)."""

from dataclasses import dataclass

import numpy as np

from lp.gemm.centring import spread_rows
from lp.model.softmax import softmax

from .lesson import Lesson

_MOST_CENTRES = 1500
_BANDWIDTH = 2.0  # in typical distances between two points
_PENALTY = 0.04
_LEAST_VARIANCE = 0.02  # directions with less are mostly noise
_SHARPNESS = 5.0  # turns fitted values, of about 0 to 1, into log-odds


@dataclass(frozen=True, eq=False)
class Metric:
    """A linear map to the space in which distances are taken."""

    features: np.ndarray  # those that it uses
    stretch: np.ndarray  # (features,)
    axes: np.ndarray | None = None  # (features, features)

    def apply(self, points: np.ndarray) -> np.ndarray:
        stretched = points.take(self.features, axis=1) * self.stretch
        return stretched if self.axes is None else stretched @ self.axes


@dataclass(frozen=True, eq=False)
class Ridge:
    metric: Metric
    centres: np.ndarray  # (centres, features), in the metric's space
    weights: np.ndarray  # (centres, classes)
    offsets: np.ndarray  # (classes,)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        fitted = _kernel(self.metric.apply(points), self.centres) @ self.weights + self.offsets
        return softmax(_SHARPNESS * fitted)


def plain_ridge(lesson: Lesson) -> Ridge:
    stretch = lesson.stretch / _bandwidth(lesson.variances)
    return _fit(lesson, Metric(np.arange(len(stretch)), stretch))


def whitened_ridge(lesson: Lesson) -> Ridge:
    """Classes may differ in a direction in which the rows vary little, such as a ratio of sizes.

    The unlabelled rows show those directions, and here each counts as much as any other.
    """
    features = lesson.best_features()
    stretch = lesson.stretch[features]
    covariance = np.atleast_2d(np.cov((lesson.all_rows(features) * stretch).T))
    variances, axes = np.linalg.eigh(covariance)
    squared_units = variances.clip(min=0) + _LEAST_VARIANCE
    axes /= np.sqrt(squared_units) * _bandwidth(variances / squared_units + 1e-6)
    return _fit(lesson, Metric(features, stretch, axes.astype(np.float32)))


def _bandwidth(variances: np.ndarray) -> float:
    return _BANDWIDTH * float(np.sqrt(2 * variances.sum()))


def _fit(lesson: Lesson, metric: Metric) -> Ridge:
    rows = spread_rows(len(lesson.Y), _MOST_CENTRES)
    centres = metric.apply(lesson.labelled[rows])
    kernel = _kernel(centres, centres)
    np.fill_diagonal(kernel, 1 + _PENALTY)
    offsets = lesson.Y.mean(axis=0)
    return Ridge(metric, centres, np.linalg.solve(kernel, lesson.Y[rows] - offsets), offsets)


def _kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    values = points @ (-2 * centres.T)
    values += np.einsum("ij,ij->i", points, points)[:, None]
    values += np.einsum("ij,ij->i", centres, centres)
    # The root would magnify rounding errors near 0, which differ with the number of points.
    np.maximum(values, 1e-4, out=values)
    np.sqrt(values, out=values)
    return np.exp(np.negative(values, out=values), out=values)
