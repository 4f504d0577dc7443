"""The ladder again, for the weights w_ij = exp(-|x_i - x_j|^2 / alpha^2) with w_ii = 0."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import tuning
from .compiler import jit
from .microkernel import STREAMS, aligned_zeros, round_up
from .rbf import TILE, PointBlocks, fill_graph_tile, point_blocks
from .threads import claim, run_tasks


def weight_rows(X: Any, gamma: float, W: Any, first: int, last: int) -> None:
    for i in range(first, last):
        for j in range(len(X)):
            squared = 0.0
            for f in range(len(X[0])):
                squared += (X[i][f] - X[j][f]) ** 2
            W[i][j] = 0.0 if i == j else math.exp(-gamma * squared)


_compiled_rows = jit(weight_rows)


@jit
def _row_tasks(queue: np.ndarray, X: np.ndarray, gamma: float, W: np.ndarray, rows: int) -> None:
    task = claim(queue)
    while task >= 0:
        _compiled_rows(X, gamma, W, task * rows, min((task + 1) * rows, len(X)))
        task = claim(queue)


@jit
def _tile_tasks(queue: np.ndarray, points: PointBlocks, W: np.ndarray, upper: bool) -> None:
    stride = W.shape[1]
    row = claim(queue)
    while row >= 0:
        for column in range(row if upper else 0, len(points.right)):
            at = (row * stride + column) * TILE
            fill_graph_tile(points, row, column, W.reshape(-1), at, STREAMS * stride, stride)
        row = claim(queue)


def python_loops(X: np.ndarray, gamma: float, threads: int) -> np.ndarray:
    W = [[0.0] * len(X) for _ in X]
    weight_rows(X.tolist(), gamma, W, 0, len(X))
    return np.array(W)


def numpy_rows(X: np.ndarray, gamma: float, threads: int) -> np.ndarray:
    W = np.empty((len(X), len(X)))
    for i, x in enumerate(X):
        W[i] = np.exp(-gamma * ((X - x) ** 2).sum(axis=1))
        W[i, i] = 0
    return W


def parallel_loops(X: np.ndarray, gamma: float, threads: int) -> np.ndarray:
    W = np.empty((len(X), len(X)))
    rows = tuning.rows_per_task(len(X), threads, float)
    run_tasks(_row_tasks, -(-len(X) // rows), threads, X, float(gamma), W, rows)
    return W


def padded_weights(
    points: PointBlocks, rows: int, columns: int, upper: bool, threads: int
) -> np.ndarray:
    """The first `rows` rows of W, or their upper tiles, in an array at least `columns` wide."""
    # An odd number of cache lines in a row spreads a column over all cache sets.
    shape = round_up(rows, TILE), round_up(max(columns, len(points.right) * TILE), 16) + 8
    W = aligned_zeros(shape[0] * shape[1], float).reshape(shape)
    work = W.size * (20 + points.left.shape[1]) / (1 + upper)
    threads = tuning.useful_threads(work, threads)
    run_tasks(_tile_tasks, len(W) // TILE, threads, points, W, upper, long=work > tuning.LONG_WORK)
    return W


def blocked_gemm(X: np.ndarray, gamma: float, threads: int) -> np.ndarray:
    """Distances as |x|^2 - 2 x.y + |y|^2 on the micro-kernel, then a vectorized exp."""
    points = point_blocks(X, X, gamma, by_gemm=True)
    return padded_weights(points, len(X), len(X), False, threads)[: len(X), : len(X)]


RUNGS: dict[str, Callable[[np.ndarray, float, int], np.ndarray]] = {
    "python": python_loops,
    "numpy_rows": numpy_rows,
    "compiled": lambda X, gamma, threads: parallel_loops(X, gamma, 1),
    "threads": parallel_loops,
    "microkernel": lambda X, gamma, threads: blocked_gemm(X, gamma, 1),
    "blocked": blocked_gemm,
}
