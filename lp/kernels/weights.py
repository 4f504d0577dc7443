"""The ladder again, for the weights w_ij = exp(-|x_i - x_j|^2 / alpha^2) with w_ii = 0."""

import math
from collections.abc import Callable

import numpy as np

from lp.gemm import tuning
from lp.gemm.rbf_tiles import padded_weights, point_blocks
from lp.runtime.compiler import jit
from lp.runtime.threads import claim, run_tasks

from .rung1_python_loops import Rows


def weight_rows(X: Rows, gamma: float, W: Rows, first: int, last: int) -> None:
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


def blocked_gemm(X: np.ndarray, gamma: float, threads: int) -> np.ndarray:
    """Distances as |x|^2 - 2 x.y + |y|^2 on the micro-kernel, then a vectorized exp."""
    points = point_blocks(X, X, gamma, by_gemm=True)
    return padded_weights(points, len(X), len(X), threads)[: len(X), : len(X)]


RUNGS: dict[str, Callable[[np.ndarray, float, int], np.ndarray]] = {
    "python": python_loops,
    "numpy_rows": numpy_rows,
    "compiled": lambda X, gamma, threads: parallel_loops(X, gamma, 1),
    "threads": parallel_loops,
    "microkernel": lambda X, gamma, threads: blocked_gemm(X, gamma, 1),
    "blocked": blocked_gemm,
}
