"""Nodes that are given by their distances: all of them, or those of a sparse neighbour graph."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from lp.neighbors.brute_force import Nearest
from lp.runtime.arrays import Matrix
from lp.runtime.machine import require_memory

from .backend import Demands, Run
from .base import Graph
from .geometry import Geometry, in_batches, relative_weights, split
from .given import checked_matrix, given_graph
from .space import row_maxima

_SOURCE = "the precomputed distance matrix"
_ROUNDING = 1e-5  # of a row's largest distance: what a point's distance to itself may be
_FARTHEST = 1e100  # times the usual distance; its square is still finite


class Distances(Geometry):
    """In a sparse matrix, a stored 0 joins equal points, and what is not stored is far away."""

    def check(self, X: Matrix) -> Demands:
        self.D = checked_matrix(X, (X.shape[0], X.shape[0]), _SOURCE)
        too_large = self.D.diagonal() > _ROUNDING * row_maxima(self.D)
        if too_large.any():
            raise ValueError(
                f"row {too_large.argmax()} of {_SOURCE} is not at distance 0 from itself. If these "
                'are similarities, pass kernel="precomputed" in place of metric="precomputed".'
            )
        return Demands(given=True)

    def fit(self, X: Matrix, run: Run, *, merge_equal: bool, reorder: bool) -> None:
        D = self.D
        stored = D[:: 1 + len(D) // 100] if isinstance(D, np.ndarray) else D.data
        if stored.any():
            usual = np.quantile(stored[stored > 0], 0.1)
            self.scale = 2.0 ** min(1000, -int(np.frexp(usual)[1]))
        self.size = D.shape[0]
        if merge_equal:
            self._merge_equal_points()
        D = self._between_nodes(D)
        self.D = D if self.nodes is None else _least_by_group(D.T, self.nodes).T

    def _merge_equal_points(self) -> None:
        if isinstance(self.D, np.ndarray):
            equal = sp.csr_array(self.D == 0)
        else:
            equal = self.D.copy()
            equal.data = equal.data == 0
            equal.eliminate_zeros()
        count, groups = csgraph.connected_components(equal, directed=False)
        if count < self.size:
            self.size = count
            self.nodes = groups

    def _between_nodes(self, D: Matrix) -> Matrix:
        """D, which is changed, in this geometry's unit and with a column for each node."""
        values = D if isinstance(D, np.ndarray) else D.data
        values *= self.scale
        np.minimum(values, _FARTHEST, out=values)
        return D if self.nodes is None else _least_by_group(D, self.nodes)

    def place(self, X: Matrix) -> Matrix:
        return self._between_nodes(checked_matrix(X, X.shape, _SOURCE))

    def neighbours(self, count: int, run: Run) -> Nearest:
        nearest = _smallest(self.D, count, skip_diagonal=True)
        lengths = np.isfinite(nearest.distances).sum(axis=1)
        if not lengths.any():
            raise ValueError(f"{_SOURCE} holds no distance between two different points")
        padding = np.isinf(nearest.distances)
        nearest.rows[padding] = np.nonzero(padding)[
            0
        ]  # its own node, so that it seems near no other
        usual = int(np.median(lengths[lengths > 0]))  # a sparse graph may list fewer than `count`
        return Nearest(nearest.distances[:, :usual], nearest.rows[:, :usual])

    def query(self, Q: Matrix, count: int, run: Run) -> Nearest:
        return _smallest(Q, count)

    def nearest_among(self, chosen: np.ndarray, run: Run) -> np.ndarray:
        nearest = _smallest(self.D[~chosen][:, chosen], 1)
        found = np.flatnonzero(chosen)[nearest.rows[:, 0]]
        return np.where(np.isfinite(nearest.distances[:, 0]), found, -1)

    def full_graph(self, gamma: float, run: Run) -> Graph:
        require_memory(16.0 * self.size**2, "The full graph", 'Use kernel="knn" or "auto".')
        return given_graph(np.exp(-gamma * _all_pairs(self.D) ** 2), run.threads)

    def full_sums(
        self, Q: Matrix, nearest: np.ndarray, F: np.ndarray, gamma: float, run: Run
    ) -> np.ndarray:
        return in_batches(lambda D: relative_weights(gamma * D**2) @ F, _all_pairs(Q), self.size)


def _all_pairs(D: Matrix) -> np.ndarray:
    if not isinstance(D, np.ndarray):
        raise ValueError(
            'kernel="rbf" needs the distance between every pair, and this matrix is sparse: '
            'give a dense one, or use kernel="knn" or "auto"'
        )
    return D


def _least_by_group(D: Matrix, groups: np.ndarray) -> Matrix:
    """One column for each group of D's columns, with their least distance."""
    count = groups.max() + 1
    if isinstance(D, np.ndarray):
        order = np.argsort(groups, kind="stable")
        starts = np.searchsorted(groups[order], np.arange(count))
        return np.minimum.reduceat(D[:, order], starts, axis=1)
    entries = D.tocoo()
    order = np.argsort(entries.data, kind="stable")
    places = entries.row[order].astype(np.int64) * count + groups[entries.col[order]]
    places, first = np.unique(places, return_index=True)
    return sp.csr_array((entries.data[order[first]], divmod(places, count)), (D.shape[0], count))


def _smallest(D: Matrix, count: int, *, skip_diagonal: bool = False) -> Nearest:
    """The `count` least entries of each row. Of equal ones, the first columns are taken."""
    nearest = Nearest(np.full((D.shape[0], count), np.inf), np.zeros((D.shape[0], count), np.int32))
    if isinstance(D, np.ndarray):
        blocks = split(np.arange(len(D)), D.shape[1])
        parts = [_candidates(D, block, count + skip_diagonal) for block in blocks]
        rows, columns = np.concatenate(parts, axis=1)
        values = D[rows, columns]
    else:
        entries = D.tocoo()
        rows, columns, values = entries.row, entries.col, entries.data
    order = np.lexsort((columns, values, rows))
    if skip_diagonal:
        order = order[rows[order] != columns[order]]
    rows = rows[order]
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    kept = slots < count
    nearest.distances[rows[kept], slots[kept]] = values[order[kept]]
    nearest.rows[rows[kept], slots[kept]] = columns[order[kept]]
    return nearest


def _candidates(D: np.ndarray, block: np.ndarray, count: int) -> np.ndarray:
    """The rows and columns of the entries that are among the `count` least of their row."""
    some = D[block]
    last = min(count, D.shape[1]) - 1
    rows, columns = np.nonzero(some <= np.partition(some, last, axis=1)[:, last, None])
    return np.stack([block[rows], columns])
