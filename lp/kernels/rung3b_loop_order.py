"""Rung 3b: F transposed, so that the inner loop reads both operands in the order of memory.

This is the best loop with no blocking, and so the baseline for threads and for GEMM.
"""

import numpy as np

from lp.gemm.microkernel import aligned_zeros
from lp.runtime.compiler import inlined, jit

from .rung import Rung


@inlined
def dot(row: np.ndarray, column: np.ndarray) -> float:
    """Both are contiguous, so the compiler uses vectors and keeps several sums going."""
    total = row.dtype.type(0)
    for k in range(len(row)):
        total += row[k] * column[k]
    return total


@jit
def multiply_rows(M: np.ndarray, F_T: np.ndarray, out: np.ndarray, first: int, last: int) -> None:
    for i in range(first, last):
        for c in range(len(F_T)):
            out[i, c] = dot(M[i], F_T[c])


def aligned_copy(M: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line. A vector load that straddles two lines is slower."""
    copy = aligned_zeros(M.size, M.dtype).reshape(M.shape)
    copy[:] = M
    return copy


def transposed(F: np.ndarray) -> np.ndarray:
    return aligned_copy(F.T)


class LoopOrder(Rung):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_rows(self.M, transposed(F), out, 0, len(out))
        return out
