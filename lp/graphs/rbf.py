"""The full RBF graph, w_ij = exp(-gamma |x_i - x_j|^2). Its matrix need never exist."""

import math
from functools import cached_property

import numpy as np

from lp.gemm.centring import spread_rows
from lp.gemm.operator import Operator
from lp.gemm.rbf_tiles import TILE, padded_weights, point_blocks
from lp.neighbors.spatial import bisect, cover
from lp.operators.dense import Plain
from lp.operators.matrix_free import RbfTiles
from lp.operators.symmetric import Symmetric, can_wait_for

from . import narrow
from .base import Band, Graph, with_fixed_last
from .sparse import SparseGraph

_LOW_DIMENSION = 8
_GROUP_RADIUS = 0.5  # in bandwidths: F is nearly constant over such a group
# Beyond this size, faulting in fresh memory costs more than making the weights ten times.
_MOST_STORED = 1 << 29
# A sparse graph is quicker from this many points on, if they keep at most this many edges each.
_FEWEST_THINNED = 4000
_MOST_EDGES = 800
_FEWEST_IN_BAND = 256  # points
_BYTES_PER_EDGE = 64  # while they are found


class RbfGraph(Graph):
    share = (0, 1)
    rough_skipped = 1e-6  # the fraction of a row's sum that float32 steps may leave out

    def __init__(self, X: np.ndarray, gamma: float, threads: int) -> None:
        super().__init__(len(X), threads)
        self.X = X.astype(float, copy=False)
        self.gamma = gamma
        self.cheap_weights = X.shape[1] <= _LOW_DIMENSION

    @cached_property
    def _groups(self) -> np.ndarray:
        # Inverting the groups' matrix is cubic in their number. In many dimensions no
        # affordable number covers the data, and a few suffice to tell clusters apart.
        most = min(self.size // 4, 10 * self.size**0.5, 2000 if self.cheap_weights else 64)
        return cover(self.X, max(1, int(most)), _GROUP_RADIUS / np.sqrt(self.gamma))

    @cached_property
    def _order(self) -> np.ndarray:
        order = bisect(self.X, TILE)[0]
        return order[np.lexsort((self._groups[order], np.arange(self.size) // TILE))]

    @cached_property
    def _tiles(self) -> RbfTiles:
        return RbfTiles(self.X, self.gamma, self._order, self.threads, self.share)

    def _stored_if_better(self, W: Symmetric) -> Symmetric:
        size = len(W.pairs) * TILE * TILE * W.dtype.itemsize
        worth_it = size <= _MOST_STORED or not self.cheap_weights
        return W.stored() if worth_it and self.has_room(1.2 * size) else W

    @cached_property
    def _complete(self) -> Symmetric:
        return self._stored_if_better(self._tiles.operator(np.float64, 0.0))

    @cached_property
    def _exact(self) -> Symmetric:
        W = self._tiles.operator(np.float64, self.noise / 2)
        # Next to a rough operator, this one is used only two or three times.
        return W if self.cheap_weights else self._stored_if_better(W)

    @cached_property
    def _rough(self) -> Symmetric | None:
        if self._exact.points is None:
            return None
        return self._stored_if_better(self._tiles.operator(np.float32, self.rough_skipped))

    @cached_property
    def _plain(self) -> Plain | None:
        if self.share != (0, 1) or not can_wait_for(2 * self.size**2):
            return None
        points = point_blocks(self.X, self.X, self.gamma)
        W = padded_weights(points, self.size, self.size, self.threads)
        return Plain(W[: self.size, : self.size])

    def operator(self, *, complete: bool = False) -> Operator:
        if self._plain is not None:
            return self._plain
        return self._complete if complete else self._exact

    def rough_operator(self) -> Operator | None:
        return self._rough

    def thinned(self, labelled: np.ndarray) -> Graph:
        if self.size < _FEWEST_THINNED or not self.cheap_weights:
            return self
        most_edges = min(_MOST_EDGES, self.size / 20) * self.size
        while not self.has_room(_BYTES_PER_EDGE * most_edges) and most_edges > self.size:
            most_edges /= 2
        W = narrow.weights(self.X, self.gamma, labelled, most_edges)
        if W is None:
            return self
        return SparseGraph(W, self.threads, symmetric=True, points=self.X)

    def coarsen(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups, count = with_fixed_last(self._groups, free)
        return groups, (self._rough or self._exact).sum_by_group(groups, count)

    def band(self, points: np.ndarray, least: float) -> Band:
        """Sorted along one feature: points that are far apart in it are no nearer in all."""
        if len(points) < _FEWEST_IN_BAND:
            return super().band(points, least)
        sample = np.sort(self.X.take(spread_rows(self.size, 32), axis=0), axis=0)
        feature = self.X[:, (sample[-4] - sample[3]).argmax()]
        points = points[feature[points].argsort()]
        places = feature[points]
        last_of_tiles = places.take(np.arange(0, len(points), TILE) + (TILE - 1), mode="clip")
        reach = math.sqrt(-math.log(least) / self.gamma)
        ends = places.searchsorted(last_of_tiles + reach, side="right")
        return Band(points, ends.repeat(TILE)[: len(points)])

    def rows(self, band: Band, others: np.ndarray, width: int) -> np.ndarray:
        X = self.X.take(np.concatenate([band.points, others]), axis=0)
        points = point_blocks(X, X, self.gamma)
        columns = max(width, len(X))
        return padded_weights(points, len(band.points), columns, self.threads, band.ends)
