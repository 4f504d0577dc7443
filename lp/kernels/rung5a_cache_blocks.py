"""Rung 5a: the loops of 3b in cache blocks, so that a block of F is reused before it leaves."""

import numpy as np
from numpy.typing import DTypeLike

from lp.gemm import tuning
from lp.runtime.compiler import jit
from lp.runtime.machine import caches

from .rung import Rung
from .rung3b_loop_order import dot, transposed


@jit
def multiply_blocks(M: np.ndarray, F_T: np.ndarray, out: np.ndarray, depth: int, rows: int) -> None:
    for first in range(0, len(M), rows):
        for start in range(0, M.shape[1], depth):
            for i in range(first, min(first + rows, len(M))):
                row = M[i, start : start + depth]
                for c in range(len(F_T)):
                    out[i, c] += dot(row, F_T[c, start : start + depth])


class CacheBlocks(Rung):
    block_size: int
    rows_per_task: int

    def store(self, M: np.ndarray) -> None:
        self.choose_sizes()
        self.M = M

    def choose_sizes(self) -> None:
        usual_rows = tuning.rows_per_task(self.shape[0], self.threads, self.dtype)
        self.rows_per_task = self.rows_per_task or usual_rows
        self.block_size = self.block_size or self.usual_block_size(self.dtype)

    @staticmethod
    def usual_block_size(dtype: DTypeLike) -> int:
        """A row of the block and a column of F fill half of L1, so that the row stays there."""
        return caches().l1 // (4 * np.dtype(dtype).itemsize)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_blocks(self.M, transposed(F), out, self.block_size, self.rows_per_task)
        return out
