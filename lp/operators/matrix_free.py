"""RBF weights that are used as they are made, without the tiles that provably cannot matter."""

import numpy as np
from numpy.typing import DTypeLike
from scipy.spatial.distance import cdist

from lp.gemm import tuning
from lp.gemm.microkernel import STREAMS, TILE_WIDTH, column_edges, round_up
from lp.gemm.rbf_tiles import (
    TILE,
    PointBlocks,
    box_gaps,
    boxes,
    fill_tile,
    from_blocks,
    point_blocks,
)
from lp.runtime.compiler import jit
from lp.runtime.floats import FLUSH, largest_exponent, numpy_decay, swap_mode
from lp.runtime.threads import claim
from lp.runtime.tiers import can_wait

from .symmetric import QUARTER, Symmetric, apply_mirror


def reach(least_degree: np.ndarray, size: int, skipped: float, dtype: DTypeLike) -> np.ndarray:
    """For each block, the exponent past which all weights together are at most the fraction
    `skipped` of any of its rows' sums."""
    with np.errstate(divide="ignore"):
        return np.minimum(-np.log(skipped * least_degree / size), largest_exponent(dtype))


class RbfTiles:
    """The full RBF graph on X, tiled in `order`, which should keep near points together.

    With `share` = (i, n), it is the ith of n parts that add up to the graph: some rows of tiles,
    from the diagonal on, and their mirror images.
    """

    def __init__(
        self,
        X: np.ndarray,
        gamma: float,
        order: np.ndarray,
        threads: int,
        share: tuple[int, int] = (0, 1),
    ) -> None:
        self.X = X[order]
        self.gamma = gamma
        self.order = order
        self.threads = threads
        self.points = point_blocks(self.X, self.X, gamma)
        low, high = boxes(self.X)
        blocks = np.arange(len(low))
        index, parts = share
        # Rows shorten down the triangle, so they are dealt out back and forth.
        self.rows = blocks[np.minimum(blocks % (2 * parts), ~blocks % (2 * parts)) == index]
        self.exponents = gamma * box_gaps(low[self.rows], high[self.rows], low, high)
        self.exponents[self.rows[:, None] > blocks] = np.inf
        # The diagonal tiles alone give a floor under each block's degrees.
        diagonal = np.column_stack([blocks, blocks])
        degrees = Symmetric(len(X), diagonal, threads, points=self.points) @ np.ones(len(X))
        self.least_degree = np.minimum.reduceat(degrees, np.arange(0, len(X), TILE))

    def operator(self, dtype: DTypeLike, skipped: float) -> Symmetric:
        """W, matrix-free, less at most the fraction `skipped` of any row's sum."""
        limits = reach(self.least_degree, len(self.X), skipped, dtype)
        pairs = np.argwhere(self.exponents <= np.maximum.outer(limits[self.rows], limits))
        pairs[:, 0] = self.rows[pairs[:, 0]]
        points = (
            self.points if dtype == np.float64 else point_blocks(self.X, self.X, self.gamma, dtype)
        )
        return Symmetric(
            len(self.X), np.ascontiguousarray(pairs), self.threads, points=points, order=self.order
        )


@jit
def _weighted_sums(
    queue: np.ndarray,
    points: PointBlocks,
    wanted: np.ndarray,
    F: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
) -> None:
    mode = swap_mode(*FLUSH)
    tile = np.empty((STREAMS, QUARTER))
    zero = np.int64(0)
    task = claim(queue)
    while task >= 0:
        for row in range(wanted.shape[1]):
            if wanted[task, row]:
                fill_tile(points, row, task, tile.reshape(-1), zero, np.int64(TILE), tile.shape[1])
                apply_mirror(tile, zero, F[row * TILE :], out[task], edges, zero)
        task = claim(queue)
    swap_mode(mode, 0)


def weighted_sums(
    queries: np.ndarray,
    nearest: np.ndarray,
    X: np.ndarray,
    F: np.ndarray,
    gamma: float,
    threads: int,
) -> np.ndarray:
    """sum_i exp(-gamma (|q - x_i|^2 - nearest_q)) F_i for each query q, to 1e-9 of the weight.

    `nearest` is the least squared distance, so the largest weight is 1 however far q lies.
    """
    if can_wait(_weighted_sums, len(queries) * len(X) // 8):  # it would take long to compile
        beyond_nearest = cdist(queries, X, "sqeuclidean") - nearest[:, None]
        return numpy_decay(gamma * beyond_nearest.clip(min=0)) @ F
    farthest = np.maximum.reduceat(nearest, np.arange(0, len(queries), TILE))
    exponents = gamma * (box_gaps(*boxes(queries), *boxes(X)) - farthest[:, None])
    wanted = exponents < np.log(1e9 * len(X))
    padded = np.zeros((round_up(len(X), TILE), F.shape[1]))
    padded[: len(X)] = F
    out = np.zeros((len(wanted), F.shape[1], TILE))
    points = point_blocks(X, queries, gamma, shift=nearest)
    edges = column_edges(F.shape[1], TILE_WIDTH)
    work = len(queries) * len(X) * (20 + X.shape[1] + F.shape[1])
    tuning.run_work(_weighted_sums, len(wanted), work, threads, points, wanted, padded, edges, out)
    return from_blocks(out, len(queries))
