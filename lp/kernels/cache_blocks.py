"""Rung 5a: the compiled loops in cache blocks, so that a block of F is reused before it leaves."""

import numpy as np

from . import tuning
from .compiler import jit
from .operator import Stored


@jit
def multiply_blocks(M: np.ndarray, F: np.ndarray, out: np.ndarray, depth: int, rows: int) -> None:
    for first in range(0, len(M), rows):
        for start in range(0, len(F), depth):
            block = F[start : start + depth]
            for i in range(first, min(first + rows, len(M))):
                row = M[i, start : start + depth]
                for c in range(F.shape[1]):
                    total = 0.0
                    for k in range(len(block)):
                        total += row[k] * block[k, c]
                    out[i, c] += total


class CacheBlocks(Stored):
    block_size: int
    rows_per_task: int

    def store(self, M: np.ndarray) -> None:
        self.block_size = self.block_size or tuning.block_size(M.dtype)
        self.rows_per_task = self.rows_per_task or tuning.rows_per_task(
            len(M), self.threads, M.dtype
        )
        self.M = self.arrange(M)

    def arrange(self, M: np.ndarray) -> np.ndarray:
        return M

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_blocks(self.M, F, out, self.block_size, self.rows_per_task)
        return out
