"""The product with a dense matrix that is stored whole."""

import numpy as np

from lp.gemm import blocked, tuning
from lp.gemm.operator import Kernel
from lp.gemm.packing import PackedMatrix
from lp.runtime.blas_limits import blas_threads

_BLOCK = 192  # a block and its mirror image stay in the cache


class Dense(Kernel):
    def __init__(self, M: np.ndarray, threads: int) -> None:
        super().__init__(M.shape, M.dtype, threads)
        rows_per_task = tuning.rows_per_task(len(M), threads, M.dtype)
        self.packed = PackedMatrix(M, tuning.block_size(M.dtype), rows_per_task, threads)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        return blocked.multiply(self.packed, F, self.threads)


class Plain(Kernel):
    """By NumPy, for a matrix that is too small to compile for."""

    def __init__(self, M: np.ndarray) -> None:
        super().__init__(M.shape, M.dtype, 1)
        self.M = M

    def multiply(self, F: np.ndarray) -> np.ndarray:
        with blas_threads(1):
            return self.M @ F


def dense_operator(M: np.ndarray, threads: int) -> Kernel:
    return Plain(M) if blocked.can_wait_for(M.size) else Dense(M, threads)


def is_symmetric(M: np.ndarray, rtol: float = 0.0) -> bool:
    if M.shape[0] != M.shape[1]:
        return False
    for i in range(0, len(M), _BLOCK):
        for j in range(i, len(M), _BLOCK):
            upper = M[i : i + _BLOCK, j : j + _BLOCK]
            lower = M[j : j + _BLOCK, i : i + _BLOCK].T
            if not (np.array_equal(upper, lower) or np.allclose(upper, lower, rtol, atol=0)):
                return False
    return True
