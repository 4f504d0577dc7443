"""RBF weights that are used as they are made, without the tiles that provably cannot matter."""

from typing import Any

import numpy as np

from . import tuning
from .compiler import jit
from .floats import FLUSH, largest_exponent, swap_mode
from .microkernel import STREAMS, TILE_WIDTH, column_edges, round_up
from .rbf import TILE, PointBlocks, box_gaps, boxes, fill_tile, from_blocks, point_blocks
from .symmetric import QUARTER, Symmetric, apply_mirror
from .threads import claim, run_tasks


class RbfTiles:
    """The full RBF graph on X, tiled in `order`, which should keep near points together."""

    def __init__(self, X: np.ndarray, gamma: float, order: np.ndarray, threads: int) -> None:
        self.X, self.gamma, self.order, self.threads = X[order], gamma, order, threads
        self.points = point_blocks(self.X, self.X, gamma)
        self.exponents = gamma * box_gaps(*boxes(self.X), *boxes(self.X))
        # The diagonal tiles alone give a floor under each block's degrees.
        diagonal = np.repeat(np.arange(len(self.exponents)), 2).reshape(-1, 2)
        degrees = Symmetric(len(X), diagonal, threads, points=self.points) @ np.ones(len(X))
        self.least_degree = np.minimum.reduceat(degrees, np.arange(0, len(X), TILE))

    def operator(self, dtype: Any, skipped: float) -> Symmetric:
        """W, matrix-free, less at most the fraction `skipped` of any row's sum."""
        with np.errstate(divide="ignore"):
            reach = -np.log(skipped * self.least_degree / len(self.X))
        reach = np.minimum(reach, largest_exponent(dtype))
        pairs = np.argwhere(np.triu(self.exponents <= np.maximum.outer(reach, reach)))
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
    farthest = np.maximum.reduceat(nearest, np.arange(0, len(queries), TILE))
    exponents = gamma * (box_gaps(*boxes(queries), *boxes(X)) - farthest[:, None])
    wanted = exponents < np.log(1e9 * len(X))
    padded = np.zeros((round_up(len(X), TILE), F.shape[1]))
    padded[: len(X)] = F
    out = np.zeros((len(wanted), F.shape[1], TILE))
    points, edges = (
        point_blocks(X, queries, gamma, shift=nearest),
        column_edges(F.shape[1], TILE_WIDTH),
    )
    work = len(queries) * len(X) * (20 + X.shape[1] + F.shape[1])
    threads = tuning.useful_threads(work, threads)
    run_tasks(
        _weighted_sums,
        len(wanted),
        threads,
        points,
        wanted,
        padded,
        edges,
        out,
        long=work > tuning.LONG_WORK,
    )
    return from_blocks(out, len(queries))
