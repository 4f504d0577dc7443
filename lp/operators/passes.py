"""What the iterative solvers do to their (points, columns) arrays between two products.

A back end that keeps those arrays elsewhere has a module with the methods of `Passes`. Values for
each column, such as step lengths, are NumPy arrays of shape (1, columns) on every back end.
"""

from collections.abc import Callable

import numpy as np

from lp.gemm.operator import Operator
from lp.runtime.threads import map_tasks
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered

from .dense import dense_operator
from .rows import multiply_add, multiply_max

_CELLS_PER_TASK = 1 << 17  # fixed, so that sums do not depend on the number of threads


class Passes:
    """On this process's cores. One core cannot use all of the memory's speed."""

    def __init__(self, threads: int) -> None:
        self.threads = threads

    def put(self, array: np.ndarray) -> np.ndarray:
        """A NumPy array, moved to where the passes work."""
        return array

    def get(self, array: np.ndarray) -> np.ndarray:
        """The reverse of `put`."""
        return array

    def widen(self, product: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(product, float)

    def dense(self, M: np.ndarray, threads: int) -> Operator:
        return dense_operator(M, threads)

    def dots(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return np.sum(self._by_rows(A, lambda rows: _dots(A[rows], B[rows])), axis=0)

    def laplacian(self, WP: np.ndarray, P: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        """Turn W P into -A P in place, and return each column's P . A P."""
        sums = self._by_rows(P, lambda rows: _laplacian(WP[rows], P[rows], diagonal[rows]))
        return -np.sum(sums, axis=0)

    def advance(
        self,
        X: np.ndarray,
        R: np.ndarray,
        P: np.ndarray,
        change: np.ndarray,
        step: np.ndarray,
        scale: np.ndarray,
    ) -> np.ndarray:
        """Take the step, where `change` is -A P, and return each column's max(|r| / d)."""

        def part(rows: slice) -> np.ndarray:
            return _advance(X[rows], R[rows], P[rows], change[rows], step, scale[rows])

        return np.max(self._by_rows(X, part), axis=0)

    def redirect(self, P: np.ndarray, Z: np.ndarray, keep: np.ndarray) -> None:
        self._by_rows(P, lambda rows: _redirect(P[rows], Z[rows], keep))

    def restrict(self, R: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """The sum of each group's rows."""
        if 100 * count * R.shape[1] > _CELLS_PER_TASK:  # each task would have its own sums
            return _restrict(R, groups, count)
        return np.sum(self._by_rows(R, lambda rows: _restrict(R[rows], groups[rows], count)), 0)

    def prolong(
        self, R: np.ndarray, scale: np.ndarray, groups: np.ndarray, coarse: np.ndarray
    ) -> np.ndarray:
        """Each row of R times its `scale`, plus its group's row of `coarse`."""
        out = np.empty_like(R)
        self._by_rows(
            R, lambda rows: _prolong(out[rows], R[rows], scale[rows], groups[rows], coarse)
        )
        return out

    def _by_rows[Result](self, A: np.ndarray, part: Callable[[slice], Result]) -> list[Result]:
        size = 1 + _CELLS_PER_TASK // A.shape[1]
        parts = (slice(first, first + size) for first in range(0, len(A), size))
        return map_tasks(part, parts, self.threads)


@tiered(NUMPY_CELLS)
def _dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    sums = np.zeros((1, A.shape[1]))
    for i in range(len(A)):
        multiply_add((sums, 0), (A, i), (B, i), (sums, 0))
    return sums


@stand_in(_dots)
def _numpy_dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", A, B)[None]


@tiered(NUMPY_CELLS)
def _laplacian(WP: np.ndarray, P: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    sums = np.zeros((1, P.shape[1]))
    for i in range(len(P)):
        if diagonal[i] > 0:
            multiply_add((WP, i), -diagonal[i], (P, i), (WP, i))
            multiply_add((sums, 0), (WP, i), (P, i), (sums, 0))
    return sums


@stand_in(_laplacian)
def _numpy_laplacian(WP: np.ndarray, P: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    WP -= diagonal[:, None] * P
    return np.einsum("ij,ij,i->j", WP, P, diagonal > 0)[None]


@tiered(NUMPY_CELLS)
def _advance(
    X: np.ndarray,
    R: np.ndarray,
    P: np.ndarray,
    change: np.ndarray,
    step: np.ndarray,
    scale: np.ndarray,
) -> np.ndarray:
    worst = np.zeros_like(step)
    for i in range(len(X)):
        if scale[i] > 0:
            multiply_add((X, i), (step, 0), (P, i), (X, i))
            multiply_add((R, i), (step, 0), (change, i), (R, i))
            multiply_max((worst, 0), scale[i], (R, i), (worst, 0))
    return worst[0]


@stand_in(_advance)
def _numpy_advance(
    X: np.ndarray,
    R: np.ndarray,
    P: np.ndarray,
    change: np.ndarray,
    step: np.ndarray,
    scale: np.ndarray,
) -> np.ndarray:
    free = scale[:, None] > 0
    np.add(X, step * P, out=X, where=free)
    np.add(R, step * change, out=R, where=free)
    return np.abs(scale[:, None] * R).max(axis=0)


@tiered(NUMPY_CELLS)
def _redirect(P: np.ndarray, Z: np.ndarray, keep: np.ndarray) -> None:
    for i in range(len(P)):
        multiply_add((P, i), (keep, 0), (P, i), (Z, i))


@stand_in(_redirect)
def _numpy_redirect(P: np.ndarray, Z: np.ndarray, keep: np.ndarray) -> None:
    P[:] = keep * P + Z


@tiered(NUMPY_CELLS)
def _restrict(R: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, R.shape[1]))
    for i in range(len(R)):
        multiply_add((sums, groups[i]), 1.0, (R, i), (sums, groups[i]))
    return sums


@stand_in(_restrict)
def _numpy_restrict(R: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(groups, column, count) for column in R.T])


@tiered(NUMPY_CELLS)
def _prolong(
    out: np.ndarray, R: np.ndarray, scale: np.ndarray, groups: np.ndarray, coarse: np.ndarray
) -> None:
    for i in range(len(R)):
        multiply_add((out, i), scale[i], (R, i), (coarse, groups[i]))


@stand_in(_prolong)
def _numpy_prolong(
    out: np.ndarray, R: np.ndarray, scale: np.ndarray, groups: np.ndarray, coarse: np.ndarray
) -> None:
    out[:] = scale[:, None] * R + coarse[groups]
