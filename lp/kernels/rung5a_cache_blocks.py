"""Rung 5a: the compiled loops in cache blocks, so that a block of F is reused before it leaves."""

import numpy as np

from lp.gemm import tuning
from lp.runtime.compiler import jit

from .rung import Rung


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


class CacheBlocks(Rung):
    block_size: int
    rows_per_task: int

    def store(self, M: np.ndarray) -> None:
        self.choose_sizes()
        self.M = M

    def choose_sizes(self) -> None:
        usual_rows = tuning.rows_per_task(self.shape[0], self.threads, self.dtype)
        self.rows_per_task = self.rows_per_task or usual_rows
        self.block_size = self.block_size or tuning.block_size(self.dtype)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_blocks(self.M, F, out, self.block_size, self.rows_per_task)
        return out
