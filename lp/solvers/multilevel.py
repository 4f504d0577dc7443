"""An additive multilevel preconditioner for A = D - W.

Dividing by the degree removes rough errors but hardly touches smooth ones, which are nearly
constant over a group of closely tied points. With Z the groups' indicator matrix,

    M^-1 = D^-1 + Z (A_c^-1 - D_c^-1) Z^T,    A_c = Z^T A Z,    D_c = Z^T D Z,

solves for those exactly. A large A_c is treated the same way in turn.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from lp.gemm.operator import Operator
from lp.graphs.base import Graph
from lp.graphs.sparse import SparseGraph
from lp.runtime.blas_limits import blas_threads

_LARGEST_SPARSE_INVERSE = 800
_SAFETY = 1e-11  # of the degree, added so that groups with no way out stay invertible


class Multilevel:
    """`M @ R` approximates A^-1 R on the `free` points, and is zero on the others.

    `diagonal` is A's: the degree plus `ground`.
    """

    def __init__(
        self, graph: Graph, free: np.ndarray, diagonal: np.ndarray, ground: np.ndarray | float
    ) -> None:
        self.shape, self.passes = (graph.size, graph.size), graph.passes
        put = graph.passes.put
        self.levels: list[tuple[np.ndarray, np.ndarray, int]] = []
        self.inverse: Operator | None = None
        ground = np.broadcast_to(ground, graph.size)
        safety, scale = _SAFETY * diagonal, np.divide(1, diagonal, np.zeros(graph.size), where=free)
        while (coarse := graph.coarsen(free)) is not None:
            groups, W = coarse
            count = W.shape[0]
            self.levels.append((put(scale), put(groups), count))
            volume, ground, safety = (
                np.bincount(groups, v, count) for v in (diagonal, ground, safety)
            )
            if sp.issparse(W) and count <= _LARGEST_SPARSE_INVERSE:
                W = W.toarray()
            # A group's diagonal is the weight that leaves it: a sum, where D - W would cancel.
            if not sp.issparse(W):
                np.fill_diagonal(W, 0)
                inverse = _invert(W, W.sum(axis=1) + ground + safety, volume + safety)
                self.inverse = self.passes.dense(inverse, graph.threads)
                return
            W = W - sp.diags_array(W.diagonal())
            diagonal, free = W.sum(axis=1) + ground + safety, np.arange(count) < count - 1
            scale = np.zeros(count)
            scale[:-1] = np.maximum(1 / diagonal[:-1] - 1 / volume[:-1], 0)
            stalled = count > 0.8 * graph.size
            graph = SparseGraph(W, graph.threads, symmetric=True)
            if stalled:
                break
        self.levels.append((put(scale), put(np.zeros(graph.size, np.int64)), 1))

    def __matmul__(self, R: np.ndarray) -> np.ndarray:
        residuals = [R]
        for _, groups, count in self.levels:
            residuals.append(self.passes.restrict(residuals[-1], groups, count))
        top = residuals.pop()
        correction = 0 * top if self.inverse is None else self.inverse @ top
        for scale, groups, _ in reversed(self.levels):
            correction = self.passes.prolong(residuals.pop(), scale, groups, correction)
        return correction


def _invert(W: np.ndarray, diagonal: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """A_c^-1 - D_c^-1, with a zero row and column for the last group, which is fixed."""
    inverse = np.zeros_like(W)
    if len(W) > 1:
        A = -W[:-1, :-1]
        np.fill_diagonal(A, diagonal[:-1])
        with blas_threads(1):
            factor, failed = lapack.dpotrf(A.T, overwrite_a=True)
            half = (
                np.diag(1 / diagonal[:-1]) if failed else lapack.dpotri(factor, overwrite_c=True)[0]
            )
        np.add(half, half.T, inverse[:-1, :-1])
        np.fill_diagonal(inverse[:-1, :-1], half.diagonal() - 1 / volume[:-1])
    return inverse
