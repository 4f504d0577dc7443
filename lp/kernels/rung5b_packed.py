"""Rung 5b: the loops of 5a, on a copy of M that is packed in the order in which they read it."""

import numpy as np

from lp.gemm.microkernel import aligned_zeros
from lp.runtime.compiler import jit
from lp.runtime.machine import require_memory

from .rung3b_loop_order import dot, transposed
from .rung5a_cache_blocks import CacheBlocks


def pack_blocks(M: np.ndarray, depth: int, rows: int) -> np.ndarray:
    packed = aligned_zeros(M.size, M.dtype)
    at = 0
    for first in range(0, len(M), rows):
        for start in range(0, M.shape[1], depth):
            block = M[first : first + rows, start : start + depth]
            packed[at : at + block.size] = block.ravel()
            at += block.size
    return packed


@jit
def multiply_packed(
    packed: np.ndarray, F_T: np.ndarray, out: np.ndarray, depth: int, rows: int
) -> None:
    inner = F_T.shape[1]
    at = 0
    for first in range(0, len(out), rows):
        for start in range(0, inner, depth):
            for i in range(first, min(first + rows, len(out))):
                row = packed[at : at + min(depth, inner - start)]
                at += len(row)
                for c in range(len(F_T)):
                    out[i, c] += dot(row, F_T[c, start : start + depth])


class Packed(CacheBlocks):
    def store(self, M: np.ndarray) -> None:
        require_memory(M.nbytes, "Packing M", 'backend="blas" makes no copy.')
        self.choose_sizes()
        self.pack(M)

    def pack(self, M: np.ndarray) -> None:
        self.blocks = pack_blocks(M, self.block_size, self.rows_per_task)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_packed(self.blocks, transposed(F), out, self.block_size, self.rows_per_task)
        return out
