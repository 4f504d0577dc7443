"""Rung 5b: M packed once, so that the blocked loops read it straight through."""

import numpy as np

from lp.gemm.microkernel import PANEL_BYTES, STREAMS
from lp.gemm.packing import PackedMatrix
from lp.runtime.compiler import jit
from lp.runtime.machine import require_memory

from .rung5a_cache_blocks import CacheBlocks


@jit
def multiply_panels(
    packed: np.ndarray, F: np.ndarray, out: np.ndarray, depth: int, rows: int
) -> None:
    height = PANEL_BYTES // F.itemsize
    at = 0
    for first in range(0, len(out), rows // height):
        for start in range(0, len(F), depth):
            block = F[start : start + depth]
            for sums in out[first : first + rows // height]:
                for k in range(len(block)):
                    column = packed[k % STREAMS, at + k // STREAMS * height :]
                    for c in range(F.shape[1]):
                        factor = block[k, c]
                        for i in range(height):
                            sums[c, i] += column[i] * factor
                at += -(-len(block) // STREAMS) * height


class Packed(CacheBlocks):
    def store(self, M: np.ndarray) -> None:
        require_memory(M.nbytes, "Packing M", 'backend="blas" makes no copy.')
        self.choose_sizes()
        self.packed = PackedMatrix(M, self.block_size, self.rows_per_task, self.threads)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        packed = self.packed
        panels = -(-self.shape[0] // packed.height)
        out = np.zeros((panels, F.shape[1], packed.height), self.dtype)
        multiply_panels(packed.streams, F, out, packed.depth, packed.rows)
        return out.transpose(0, 2, 1).reshape(-1, F.shape[1])[: self.shape[0]]
