"""Kernel ridge regression on the labels, with the Laplace kernel exp(-distance)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lp.gemm.centring import spread_rows
from lp.model.softmax import softmax

from .lesson import Lesson

_MOST_CENTRES = 1500
_BANDWIDTH = 2.0  # in typical distances between two points
_PENALTY = 0.04
_SHARPNESS = 5.0  # turns fitted values, of about 0 to 1, into log-odds


@dataclass(frozen=True, eq=False)
class Ridge:
    stretch: np.ndarray  # (features,)
    centres: np.ndarray  # (centres, features), stretched
    weights: np.ndarray  # (centres, classes)
    offsets: np.ndarray  # (classes,)

    @classmethod
    def fit(cls, lesson: Lesson, stretch: np.ndarray) -> Self:
        stretch = stretch / (_BANDWIDTH * np.sqrt(2 * lesson.variances.sum()))
        rows = spread_rows(len(lesson.Y), _MOST_CENTRES)
        centres = lesson.labelled[rows] * stretch
        kernel = _kernel(centres, centres)
        np.fill_diagonal(kernel, 1 + _PENALTY)
        offsets = lesson.Y.mean(axis=0)
        return cls(stretch, centres, np.linalg.solve(kernel, lesson.Y[rows] - offsets), offsets)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        fitted = _kernel(points * self.stretch, self.centres) @ self.weights + self.offsets
        return softmax(_SHARPNESS * fitted)


def _kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    values = points @ (-2 * centres.T)
    values += np.einsum("ij,ij->i", points, points)[:, None]
    values += np.einsum("ij,ij->i", centres, centres)
    # The root would magnify rounding errors near 0, which differ with the number of points.
    np.maximum(values, 1e-4, out=values)
    np.sqrt(values, out=values)
    return np.exp(np.negative(values, out=values), out=values)
