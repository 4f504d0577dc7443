"""The blocked GEMM against BLAS on one product: for against_blas.ipynb and the benchmark."""

from collections.abc import Callable

import numpy as np

from lp.gemm.operator import Operator
from lp.runtime import timing
from lp.runtime.blas_limits import blas_threads

OURS = "Blocked GEMM"
PLAIN = "P @ F"
TRANSPOSED = "F.T @ P.T"


def products(
    packed: Operator, P: np.ndarray, P_T: np.ndarray, F: np.ndarray
) -> dict[str, Callable[[], np.ndarray]]:
    """Three ways to P F. `P_T` is `P.T`, or P itself if that is symmetric."""
    return {OURS: lambda: packed @ F, PLAIN: lambda: P @ F, TRANSPOSED: lambda: (F.T @ P_T).T}


def race(
    packed: Operator, P: np.ndarray, P_T: np.ndarray, F: np.ndarray, threads: int, rounds: int
) -> dict[str, dict[str, float]]:
    ways = products(packed, P, P_T, F)
    with blas_threads(threads):
        return timing.race(ways, timing.close_to(P @ F), rounds, 0.05, timing.BLAS_SETTLES)
