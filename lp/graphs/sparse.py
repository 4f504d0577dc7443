"""A graph with few edges a point: k-NN, automatic, or given as a sparse matrix."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from lp.gemm.centring import spread_rows
from lp.gemm.operator import Operator
from lp.operators.sparse import Sparse
from lp.runtime.arrays import Matrix
from lp.runtime.tiers import LOOP_CELLS, expect, tiered

from .base import Graph, with_fixed_last
from .paths import hops_from

_FEWEST_IN_SMALL_WORLD = 2000  # nodes; a smaller graph is quickly solved in any way
_WIDEST_WEIGHTS = 1e4


@tiered(LOOP_CELLS)
def _join_heaviest(
    starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """Put each free point that has no group yet together with its heaviest free neighbour."""
    groups = np.full(len(free), -1)
    for i in range(len(free)):
        if groups[i] < 0:
            best = i
            heaviest = 0.0
            for e in range(starts[i], starts[i + 1] if free[i] else 0):
                if free[ends[e]] and ends[e] != i and weights[e] > heaviest:
                    best = ends[e]
                    heaviest = weights[e]
            if groups[best] < 0:
                groups[best] = best
            groups[i] = groups[best]
    return groups


class SparseGraph(Graph):
    noise = 2e-15

    def __init__(
        self,
        W: sp.csr_array,
        threads: int,
        *,
        symmetric: bool,
        points: Matrix | None = None,
        dimension: float = 0.0,
    ) -> None:
        super().__init__(W.shape[0], threads)
        expect(self.size)
        # One index type, so that the kernels are compiled once.
        W.indptr, W.indices = sp.safely_cast_index_arrays(W, np.int32)[::-1]
        self.W = W
        self.symmetric = symmetric
        self.points = points
        self.dimension = dimension  # of the data around a point, where that is known

    @cached_property
    def _operator(self) -> Sparse:
        return Sparse(self.W, np.float64, self.threads)

    def operator(self, *, complete: bool = False) -> Operator:
        return self._operator

    def product_work(self, columns: int) -> float:
        return (4 * self.W.nnz + 70 * self.size) * max(columns, 4)

    @cached_property
    def pattern(self) -> sp.csr_array:
        return self.W if self.symmetric else self.W + self.W.T

    def positions(self) -> np.ndarray:
        """Coordinates to cut the graph along: the points', or hop counts from far-apart nodes."""
        if isinstance(self.points, np.ndarray) and self.points.shape[1] <= 3:
            return self.points
        count, component = csgraph.connected_components(self.pattern, connection="strong")
        nearest = np.full(self.size, np.inf)
        columns = []
        last_of_each = np.cumsum(np.bincount(component, minlength=count)) - 1
        for _ in range(5):
            farthest = np.lexsort((nearest, component))[last_of_each]
            columns.append(
                csgraph.dijkstra(self.pattern, indices=farthest, unweighted=True, min_only=True)
            )
            nearest = np.minimum(nearest, columns[-1])
        return np.column_stack([component * float(self.size), *columns])

    def coarsen(self, free: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
        W = self.W
        if self.is_small_world():  # smaller groups would be tied to nearly all the others
            tied = W[np.flatnonzero(~free)].sum(axis=0) @ free
            return (~free).astype(np.int64), sp.csr_array([[0, tied], [tied, 0]])
        groups, count = with_fixed_last(_join_heaviest(W.indptr, W.indices, W.data, free), free)
        columns = groups.astype(np.int32)
        starts = np.arange(self.size + 1, dtype=np.int32)
        Z = sp.csr_array((np.ones(self.size), columns, starts), (self.size, count))
        WZ = sp.csr_array((W.data, columns[W.indices], W.indptr), Z.shape)  # duplicates add up
        return groups, Z.T.tocsr() @ WZ

    def links(self) -> sp.csr_array:
        W = self.pattern
        return sp.csr_array(((W.data > 0).astype(np.float32), W.indices, W.indptr), W.shape)

    def one_way_share(self) -> float:
        edges = self.W > 0
        return float((edges > edges.T).sum() / edges.sum())

    def reaches(self, targets: np.ndarray) -> np.ndarray:
        hops = self._hops_to_hub
        if self.symmetric and (hops[targets] >= 0).all() and targets.any():
            return hops >= 0
        return self.hops_to(targets) >= 0

    def hops_to(self, targets: np.ndarray) -> np.ndarray:
        """The fewest edges from each point to one in the mask `targets`, or -1."""
        return hops_from(self._backwards, targets)

    @cached_property
    def _backwards(self) -> sp.csr_array:
        return self.W if self.symmetric else self.W.T.tocsr()

    @cached_property
    def _hops_to_hub(self) -> np.ndarray:
        """From each point to the one with the most edges, in any direction."""
        hub = np.diff(self.pattern.indptr).argmax()
        return hops_from(self.pattern, np.arange(self.size) == hub)

    def is_small_world(self) -> bool:
        if self.dimension or self.size < _FEWEST_IN_SMALL_WORLD:
            return False
        weights = self.W.data[spread_rows(self.W.nnz, 1000)]
        if not len(weights) or weights.max() > _WIDEST_WEIGHTS * weights.min():
            return False  # a walk would keep to the heavy edges
        hops = self._hops_to_hub
        near = (hops >= 0) & (hops <= np.log(self.size) / 1.5)
        return bool(near.mean() > 0.5)
