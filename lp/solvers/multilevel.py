"""An additive multilevel preconditioner for A = D - W.

Dividing by the degree removes rough errors but hardly touches smooth ones, which are nearly
constant over a group of closely tied points. With Z the groups' indicator matrix,

    M^-1 = D^-1 + Z (A_c^-1 - D_c^-1) Z^T,    A_c = Z^T A Z,    D_c = Z^T D Z,

solves for those exactly. A large A_c is treated the same way in turn.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from lp.gemm.operator import Operator
from lp.graphs.base import Graph
from lp.graphs.sparse import SparseGraph
from lp.runtime.arrays import Matrix
from lp.runtime.blas_limits import blas_threads

_LARGEST_SPARSE_INVERSE = 800
_SAFETY = 1e-11  # of the degree, added so that groups with no way out stay invertible


class _Level(NamedTuple):
    """Its arrays are where the graph's `passes` work."""

    scale: np.ndarray  # what this level multiplies its own residual by
    groups: np.ndarray  # each point's group on the next level
    sums: Operator  # of each group's rows


class Multilevel:
    """`M @ R` approximates A^-1 R on the `free` points, and is zero on the others.

    `diagonal` is A's: the degree plus `ground`.
    """

    def __init__(
        self, graph: Graph, free: np.ndarray, diagonal: np.ndarray, ground: np.ndarray | float
    ) -> None:
        self.shape = (graph.size, graph.size)
        self.passes = graph.passes
        self.levels: list[_Level] = []
        self.inverse: Operator | None = None
        ground = np.broadcast_to(ground, graph.size)
        safety = _SAFETY * diagonal
        scale = np.divide(1, diagonal, np.zeros(graph.size), where=free)
        while (coarse := graph.coarsen(free)) is not None:
            groups, W = coarse
            count = W.shape[0]
            self._add_level(scale, groups, count)
            volume = np.bincount(groups, diagonal, count)
            ground = np.bincount(groups, ground, count)
            safety = np.bincount(groups, safety, count)
            W = _between_groups(W)
            # A group's diagonal is the weight that leaves it: a sum, where D - W would cancel.
            diagonal = W.sum(axis=1) + ground + safety
            if isinstance(W, np.ndarray):
                inverse = _invert(W, diagonal, volume + safety)
                self.inverse = self.passes.dense(inverse, graph.threads)
                return
            free = np.arange(count) < count - 1
            scale = np.zeros(count)
            scale[:-1] = np.maximum(1 / diagonal[:-1] - 1 / volume[:-1], 0)
            hardly_smaller = count > 0.8 * graph.size
            graph = SparseGraph(W, graph.threads, symmetric=True)
            if hardly_smaller:
                break
        self._add_level(scale, np.zeros(graph.size, np.int64), 1)

    def _add_level(self, scale: np.ndarray, groups: np.ndarray, count: int) -> None:
        sums = self.passes.group_sums(groups, count)
        self.levels.append(_Level(self.passes.put(scale), self.passes.put(groups), sums))

    @property
    def groups(self) -> np.ndarray:
        """Each point's group."""
        return self.levels[0].groups

    def on_groups(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Z^T R, and the part of `M @ R` that each group's points share."""
        sums = [self.levels[0].sums @ R]
        for level in self.levels[1:]:
            sums.append(level.sums @ sums[-1])
        correction = 0 * sums[-1] if self.inverse is None else self.inverse @ sums[-1]
        for level, residual in reversed(list(zip(self.levels[1:], sums, strict=False))):
            correction = self.passes.prolong(residual, level.scale, level.groups, correction)
        return sums[0], correction

    def __matmul__(self, R: np.ndarray) -> np.ndarray:
        return self.passes.prolong(R, self.levels[0].scale, self.groups, self.on_groups(R)[1])


def _between_groups(W: Matrix) -> Matrix:
    """W without its diagonal, and dense if it is small enough to invert."""
    if not isinstance(W, np.ndarray):
        if W.shape[0] > _LARGEST_SPARSE_INVERSE:
            return W - sp.diags_array(W.diagonal())
        W = W.toarray()
    np.fill_diagonal(W, 0)
    return W


def _invert(W: np.ndarray, diagonal: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """A_c^-1 - D_c^-1, with a zero row and column for the last group, which is fixed."""
    inverse = np.zeros_like(W)
    if len(W) > 1:
        A = -W[:-1, :-1]
        np.fill_diagonal(A, diagonal[:-1])
        with blas_threads(1):
            factor, failed = lapack.dpotrf(A.T, overwrite_a=True)
            if failed:  # singular to rounding; a weaker preconditioner costs only steps
                half = np.diag(1 / diagonal[:-1])
            else:
                half = lapack.dpotri(factor, overwrite_c=True)[0]
        np.add(half, half.T, inverse[:-1, :-1])
        np.fill_diagonal(inverse[:-1, :-1], half.diagonal() - 1 / volume[:-1])
    return inverse
