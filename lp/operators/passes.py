"""What conjugate gradients do to their (points, columns) arrays between two products.

A back end that keeps those arrays elsewhere has a module with the methods of `Passes`. Values for
each column, such as step lengths, are NumPy arrays of shape (1, columns) on every back end.

P is the direction, and A P = diagonal P - W P. `scale` is 1 / diagonal, or 0 in a row that is held.
"""

import numpy as np
import scipy.sparse as sp

from lp.gemm.operator import Operator
from lp.runtime.floats import FLUSH, swap_mode
from lp.runtime.threads import claim, run_tasks
from lp.runtime.tiers import NUMPY_CELLS, Tiered, stand_in, tiered

from .dense import dense_operator
from .rows import Lanes, on_rows
from .sparse import Sparse

_CELLS_PER_TASK = 1 << 15  # fixed, so that sums do not depend on the number of threads
_SPARE_CELLS = 64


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

    def group_sums(self, groups: np.ndarray, count: int) -> Operator:
        """The operator that adds up each group's rows."""
        points = np.arange(len(groups) + 1)
        membership = sp.csc_array((np.ones(len(groups)), groups, points), (count, len(groups)))
        return Sparse(membership.tocsr(), float, self.threads)

    def no_direction(self, R: np.ndarray, *, rounded: bool) -> np.ndarray:
        """A P of zeros. If it is `rounded` to float32, a sparse product fetches half the bytes.

        X and R move by the rounded P and its float64 product, so R stays X's residual.
        """
        return np.zeros(R.shape, np.float32 if rounded else float)

    def dots(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return self._by_rows(_dots, A, B)[:, :1].sum(axis=0)

    def curvature(self, P: np.ndarray, WP: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        """Each column's P . A P."""
        return self._by_rows(_curvature, P, WP, diagonal)[:, :1].sum(axis=0)

    def advance(
        self,
        X: np.ndarray,
        R: np.ndarray,
        P: np.ndarray,
        WP: np.ndarray,
        step: np.ndarray,
        diagonal: np.ndarray,
        scale: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """X += step P and R -= step A P. Returns each column's R . scale R and max |scale R|."""
        totals = self._by_rows(_advance, X, R, P, WP, step, diagonal, scale)
        return totals[:, :1].sum(axis=0), totals[:, 1:2].max(axis=0)

    def prolong(
        self, R: np.ndarray, scale: np.ndarray, groups: np.ndarray, coarse: np.ndarray
    ) -> np.ndarray:
        """Each row of R times its `scale`, plus its group's row of `coarse`."""
        Z = np.empty_like(R)
        self._by_rows(_prolong, Z, R, scale, groups, coarse)
        return Z

    def redirect(
        self,
        P: np.ndarray,
        R: np.ndarray,
        scale: np.ndarray,
        groups: np.ndarray,
        coarse: np.ndarray,
        keep: np.ndarray,
        unit: np.ndarray,
    ) -> None:
        """P = keep P + unit prolong(R, scale, groups, coarse), in the rows that are not held."""
        self._by_rows(_redirect, P, R, scale, groups, coarse, keep, unit)

    def _by_rows(self, kernel: Tiered, A: np.ndarray, *others: np.ndarray) -> np.ndarray:
        """Share out the rows. Each task may leave totals in the first two rows of its matrix."""
        length = 1 + _CELLS_PER_TASK // A.shape[1]
        # Spare rows keep the tasks' totals in different cache lines.
        totals = np.zeros((-(-len(A) // length), 2 + _SPARE_CELLS // A.shape[1], A.shape[1]))
        run_tasks(kernel, len(totals), self.threads, length, totals, A, *others)
        return totals


@on_rows
def _add_product(total: Lanes, a: Lanes, b: Lanes) -> None:
    total += a * b


@tiered(NUMPY_CELLS)
def _dots(queue: np.ndarray, length: int, totals: np.ndarray, A: np.ndarray, B: np.ndarray) -> None:
    task = claim(queue)
    while task >= 0:
        mine = totals[task]
        for i in range(task * length, min((task + 1) * length, len(A))):
            _add_product(((mine, 0), (A, i), (B, i)))
        task = claim(queue)


@stand_in(_dots)
def _numpy_dots(
    queue: np.ndarray, length: int, totals: np.ndarray, A: np.ndarray, B: np.ndarray
) -> None:
    totals[0, 0] = np.einsum("ij,ij->j", A, B)


@on_rows
def _add_curvature(total: Lanes, p: Lanes, wp: Lanes, diagonal: Lanes) -> None:
    total += p * (diagonal * p - wp)


@tiered(NUMPY_CELLS)
def _curvature(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    P: np.ndarray,
    WP: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    task = claim(queue)
    while task >= 0:
        mine = totals[task]
        for i in range(task * length, min((task + 1) * length, len(P))):
            _add_curvature(((mine, 0), (P, i), (WP, i), diagonal[i]))
        task = claim(queue)


@stand_in(_curvature)
def _numpy_curvature(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    P: np.ndarray,
    WP: np.ndarray,
    diagonal: np.ndarray,
) -> None:
    totals[0, 0] = np.einsum("ij,ij->j", P, diagonal[:, None] * P - WP)


@on_rows
def _advance_row(
    x: Lanes,
    r: Lanes,
    p: Lanes,
    wp: Lanes,
    step: Lanes,
    diagonal: Lanes,
    scale: Lanes,
    energy: Lanes,
    worst: Lanes,
) -> None:
    x += step * p
    r += step * (wp - diagonal * p)
    energy += scale * r * r
    worst.raise_to_size_of(scale * r)


@tiered(NUMPY_CELLS)
def _advance(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    X: np.ndarray,
    R: np.ndarray,
    P: np.ndarray,
    WP: np.ndarray,
    step: np.ndarray,
    diagonal: np.ndarray,
    scale: np.ndarray,
) -> None:
    task = claim(queue)
    while task >= 0:
        mine = totals[task]
        for i in range(task * length, min((task + 1) * length, len(X))):
            if scale[i] > 0:
                rows = ((X, i), (R, i), (P, i), (WP, i))
                _advance_row((*rows, (step, 0), diagonal[i], scale[i], (mine, 0), (mine, 1)))
        task = claim(queue)


@stand_in(_advance)
def _numpy_advance(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    X: np.ndarray,
    R: np.ndarray,
    P: np.ndarray,
    WP: np.ndarray,
    step: np.ndarray,
    diagonal: np.ndarray,
    scale: np.ndarray,
) -> None:
    X += step * P
    np.add(R, step * (WP - diagonal[:, None] * P), out=R, where=scale[:, None] > 0)
    scaled = scale[:, None] * R
    totals[0, :2] = np.einsum("ij,ij->j", scaled, R), np.abs(scaled).max(axis=0)


@on_rows
def _prolong_row(z: Lanes, r: Lanes, scale: Lanes, coarse: Lanes) -> None:
    z.set(scale * r + coarse)


@tiered(NUMPY_CELLS)
def _prolong(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    Z: np.ndarray,
    R: np.ndarray,
    scale: np.ndarray,
    groups: np.ndarray,
    coarse: np.ndarray,
) -> None:
    task = claim(queue)
    while task >= 0:
        for i in range(task * length, min((task + 1) * length, len(R))):
            _prolong_row(((Z, i), (R, i), scale[i], (coarse, groups[i])))
        task = claim(queue)


@stand_in(_prolong)
def _numpy_prolong(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    Z: np.ndarray,
    R: np.ndarray,
    scale: np.ndarray,
    groups: np.ndarray,
    coarse: np.ndarray,
) -> None:
    Z[:] = scale[:, None] * R + coarse[groups]


@on_rows
def _redirect_row(
    p: Lanes, r: Lanes, scale: Lanes, coarse: Lanes, keep: Lanes, unit: Lanes
) -> None:
    p.set(keep * p + unit * (scale * r + coarse))


@tiered(NUMPY_CELLS)
def _redirect(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    P: np.ndarray,
    R: np.ndarray,
    scale: np.ndarray,
    groups: np.ndarray,
    coarse: np.ndarray,
    keep: np.ndarray,
    unit: np.ndarray,
) -> None:
    mode = swap_mode(*FLUSH)
    task = claim(queue)
    while task >= 0:
        for i in range(task * length, min((task + 1) * length, len(P))):
            if scale[i] > 0:
                _redirect_row(((P, i), (R, i), scale[i], (coarse, groups[i]), (keep, 0), (unit, 0)))
        task = claim(queue)
    swap_mode(mode, 0)


@stand_in(_redirect)
def _numpy_redirect(
    queue: np.ndarray,
    length: int,
    totals: np.ndarray,
    P: np.ndarray,
    R: np.ndarray,
    scale: np.ndarray,
    groups: np.ndarray,
    coarse: np.ndarray,
    keep: np.ndarray,
    unit: np.ndarray,
) -> None:
    P[:] = (keep * P + unit * (scale[:, None] * R + coarse[groups])) * (scale[:, None] > 0)
