"""From the fitted points to new ones: a new point takes the weighted mean of their rows of F.

That is the equation which each unlabelled point satisfies, so predictions continue the fit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import euclidean_distances

from ..kernels.matrix_free import weighted_sums
from ..kernels.rbf import TILE
from ..progress import Progress
from .given import call_kernel
from .knn import PLAIN_NEIGHBORS, AutomaticRule, own_scales, symmetric_graph
from .neighbors import Neighbors
from .space import Space
from .spatial import bisect

_QUERIES, _WEIGHTS = 1 << 16, 1 << 23  # at a time, which bounds the memory
_SAME_DIRECTION = 1e-6  # scaling to unit length rounds


@dataclass
class PointExtension:
    """For graphs on points. `count` neighbours matter, or all of them if it is None."""

    space: Space
    neighbors: Neighbors
    count: int | None
    rule: float | AutomaticRule  # gamma, or the automatic rule

    def __call__(self, X: Any, F: np.ndarray, threads: int, progress: Progress) -> np.ndarray:
        Q = self.space.place(X)
        by_tiles = self.count is None and self.space.dense
        size = _QUERIES if by_tiles else max(1, _WEIGHTS // (self.count or len(F)))
        order = bisect(Q, TILE)[0] if self.neighbors.by_tree else np.arange(Q.shape[0])
        out = np.empty((len(order), F.shape[1]))
        for first in range(0, len(order), size):
            rows = order[first : first + size]
            distances, near = self.neighbors.query(Q[rows], self.count or 1, threads, progress)
            sums = self._sums(Q[rows], distances, near, F, threads)
            # A fitted point keeps its row, and so does one too far off for its weights to differ.
            copied = (distances[:, 0] <= _SAME_DIRECTION * self.space.cosine) | ~(
                sums.sum(axis=1) > 0.5
            )
            sums[copied] = F[near[copied, 0]]
            out[rows] = sums
        return out

    def links(self, threads: int, progress: Progress) -> sp.csr_array:
        """A sparse matrix that joins each fitted point to its nearest few."""
        count = min(PLAIN_NEIGHBORS, self.neighbors.X.shape[0] - 1)
        near = self.neighbors.of_each(count, "auto", threads, 0, progress)[1]
        return symmetric_graph(np.ones(near.shape), near)

    def _sums(
        self, Q: Any, distances: np.ndarray, near: np.ndarray, F: np.ndarray, threads: int
    ) -> np.ndarray:
        """Weighted sums, with each point's largest weight scaled to 1 so that none underflows."""
        X = self.neighbors.X
        if isinstance(self.rule, AutomaticRule):
            scales = np.maximum(own_scales(distances), self.rule.scales.min())
            exponents = self.rule.exponents(distances, near, scales)
        elif self.count is not None:
            exponents = self.rule * distances**2
        elif self.space.dense:
            order = bisect(X, TILE)[0]
            return weighted_sums(Q, distances[:, 0] ** 2, X[order], F[order], self.rule, threads)
        else:
            exponents = self.rule * euclidean_distances(Q, X, squared=True)
        weights = np.exp(exponents.min(axis=1, keepdims=True) - exponents)
        if self.count is not None:
            starts = np.arange(len(near) + 1) * self.count
            weights = sp.csr_array((weights.ravel(), near.ravel(), starts), (len(near), len(F)))
        return weights @ F


@dataclass
class KernelExtension:
    """For a callable kernel on the fitted `points`. With no kernel, X holds the weights."""

    kernel: Callable[[Any, Any], Any] | None = None
    points: Any = None

    def __call__(self, X: Any, F: np.ndarray, threads: int, progress: Progress) -> np.ndarray:
        if self.kernel is None:
            return X @ F
        size = max(1, _WEIGHTS // len(F))
        parts = (X[first : first + size] for first in range(0, X.shape[0], size))
        return np.vstack([call_kernel(self.kernel, part, self.points) @ F for part in parts])
