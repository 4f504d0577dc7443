"""Nodes that are given by their features."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel

from lp.gemm.rbf_tiles import TILE
from lp.neighbors.brute_force import Nearest
from lp.neighbors.search import Neighbors
from lp.neighbors.spatial import bisect, near_together
from lp.operators.matrix_free import weighted_sums
from lp.runtime import tiers
from lp.runtime.arrays import Matrix
from lp.runtime.machine import require_memory
from lp.runtime.threads import map_tasks

from .backend import Demands, Run
from .base import Graph
from .geometry import Geometry, in_batches, relative_weights, split
from .given import given_graph
from .rbf import RbfGraph
from .space import Space, distinct_rows

_SORTED_ABOVE = 2000  # points; from here on it pays to keep neighbours close in memory
_WIDE_SORTED_ABOVE = 20_000  # the same, with too many features for a tree
_COPY_BYTES = 1 << 24
_SAME_DIRECTION = 1e-6  # scaling to unit length rounds


class Points(Geometry):
    def __init__(self, metric: str, search: str) -> None:
        self.metric = metric
        self.search = search
        self.same_point = _SAME_DIRECTION if metric == "cosine" else 0.0

    def check(self, X: Matrix) -> Demands:
        tiers.expect(X.shape[0])
        self.space = Space.fit(X, self.metric)
        self.scale = self.space.scale
        if self.space.dense:
            size = 8.0 * X.shape[0] * X.shape[1]
            require_memory(size, "A copy of the points", "Use fewer points or features.")
        return Demands(sparse_features=not self.space.dense)

    def fit(self, X: Matrix, run: Run, *, merge_equal: bool, reorder: bool) -> None:
        points = self.space.place(X)
        if merge_equal and (distinct := distinct_rows(points)):
            kept, self.nodes = distinct
            points = points[kept]
        self.size = points.shape[0]
        sorted_above = _SORTED_ABOVE if Neighbors(points).by_tree else _WIDE_SORTED_ABOVE
        if reorder and self.space.dense and self.size > sorted_above:
            order = near_together(points, run.threads)
            points = _take(points, order, run.threads)
            place = np.empty_like(order)
            place[order] = np.arange(self.size)
            self.nodes = place if self.nodes is None else place[self.nodes]
        if self.space.dense and np.may_share_memory(points, X):
            points = _take(points, np.arange(self.size), run.threads)
        self.index = Neighbors(points)

    def place(self, X: Matrix) -> Matrix:
        return self.space.place(X)

    def coordinates(self) -> Matrix:
        return self.index.X

    def neighbours(self, count: int, run: Run) -> Nearest:
        return run.backend.nearest(self.index, count, self.search, run)

    def query(self, Q: Matrix, count: int, run: Run) -> Nearest:
        return self.index.query(Q, count, run.threads, run.progress)

    def nearest_among(self, chosen: np.ndarray, run: Run) -> np.ndarray:
        X = self.index.X
        nearest = Neighbors(X[chosen]).query(X[~chosen], 1, run.threads, run.progress)
        return np.flatnonzero(chosen)[nearest.rows[:, 0]]

    def full_graph(self, gamma: float, run: Run) -> Graph:
        if self.space.dense:
            return RbfGraph(self.index.X, gamma, run.threads)
        advice = 'Use kernel="knn" or "auto".'
        require_memory(24.0 * self.size**2, "The full graph on sparse features", advice)
        return given_graph(rbf_kernel(self.index.X, gamma=gamma), run.threads)

    def full_sums(
        self, Q: Matrix, nearest: np.ndarray, F: np.ndarray, gamma: float, run: Run
    ) -> np.ndarray:
        X = self.index.X
        if self.space.dense:
            order = bisect(X, TILE)[0]
            return weighted_sums(Q, nearest**2, X[order], F[order], gamma, run.threads)

        def sums(some: Matrix) -> np.ndarray:
            return relative_weights(gamma * euclidean_distances(some, X, squared=True)) @ F

        return in_batches(sums, Q, self.size)

    def batches(self, Q: Matrix, weights_per_row: int) -> list[np.ndarray]:
        """Near points go together, so that whole tiles of weights can be skipped."""
        if self.index.by_tree:
            return split(bisect(Q, TILE)[0], weights_per_row)
        return super().batches(Q, weights_per_row)


def _take(X: np.ndarray, order: np.ndarray, threads: int) -> np.ndarray:
    """X[order]. Fresh memory is slow to touch, and threads can fault it in side by side."""
    copy = np.empty_like(X)
    rows = 1 + _COPY_BYTES // X[0].nbytes
    parts = (slice(first, first + rows) for first in range(0, len(X), rows))
    map_tasks(lambda part: X.take(order[part], 0, copy[part], mode="clip"), parts, threads)
    return copy
