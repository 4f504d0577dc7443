"""What the iterative solvers do to their (points, columns) arrays between two products.

A back end that keeps those arrays elsewhere has a module with these same functions. Values for
each column, such as step lengths, are NumPy arrays of shape (1, columns) on every back end.
"""

import numpy as np

from lp.gemm.operator import Operator
from lp.runtime.compiler import jit

from .dense import Dense
from .rows import multiply_add, multiply_max


def put(array: np.ndarray) -> np.ndarray:
    """A NumPy array, moved to where the passes work."""
    return array


def get(array: np.ndarray) -> np.ndarray:
    """The reverse of `put`."""
    return array


def widen(product: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(product, float)


def dense(M: np.ndarray, threads: int) -> Operator:
    return Dense(M, threads)


@jit
def dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    sums = np.zeros((1, A.shape[1]))
    for i in range(len(A)):
        multiply_add((sums, 0), (A, i), (B, i), (sums, 0))
    return sums


@jit
def laplacian(WP: np.ndarray, P: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Turn W P into -A P in place, and return each column's P . A P."""
    sums = np.zeros((1, P.shape[1]))
    for i in range(len(P)):
        if diagonal[i] > 0:
            multiply_add((WP, i), -diagonal[i], (P, i), (WP, i))
            multiply_add((sums, 0), (WP, i), (P, i), (sums, 0))
    return -sums


@jit
def advance(
    X: np.ndarray,
    R: np.ndarray,
    P: np.ndarray,
    change: np.ndarray,
    step: np.ndarray,
    scale: np.ndarray,
) -> np.ndarray:
    """Take the step, where `change` is -A P, and return each column's max(|r| / d)."""
    worst = np.zeros_like(step)
    for i in range(len(X)):
        if scale[i] > 0:
            multiply_add((X, i), (step, 0), (P, i), (X, i))
            multiply_add((R, i), (step, 0), (change, i), (R, i))
            multiply_max((worst, 0), scale[i], (R, i), (worst, 0))
    return worst[0]


@jit
def redirect(P: np.ndarray, Z: np.ndarray, keep: np.ndarray) -> None:
    for i in range(len(P)):
        multiply_add((P, i), (keep, 0), (P, i), (Z, i))


@jit
def restrict(R: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, R.shape[1]))
    for i in range(len(R)):
        multiply_add((sums, groups[i]), 1.0, (R, i), (sums, groups[i]))
    return sums


@jit
def prolong(R: np.ndarray, scale: np.ndarray, groups: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    out = np.empty_like(R)
    for i in range(len(R)):
        multiply_add((out, i), scale[i], (R, i), (coarse, groups[i]))
    return out
