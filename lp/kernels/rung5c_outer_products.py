"""Rung 5c: a tile of sums at a time, as a sum of outer products. The tile is still in memory.

`add_tile` is the micro-kernel in plain loops, and reads the very layout that the real one does.
"""

import numpy as np

from lp.gemm import tuning
from lp.gemm.microkernel import PANEL_BYTES, STREAMS
from lp.gemm.packing import PackedMatrix
from lp.runtime.compiler import inlined, jit

from .rung5b_packed import Packed


@inlined
def column_of(packed: np.ndarray, panel: int, k: int) -> np.ndarray:
    """Column k of the panel that starts at `panel`. Columns are dealt in turn to the streams."""
    height = PANEL_BYTES // packed.itemsize
    start = panel + k // STREAMS * height
    return packed[k % STREAMS][start : start + height]


@inlined
def add_tile(packed: np.ndarray, panel: int, strip: np.ndarray, tile: np.ndarray) -> None:
    for k in range(len(strip)):  # k_c terms
        column = column_of(packed, panel, k)  # load m_r numbers of P
        for j in range(len(tile)):  # n_r columns
            factor = strip[k, j]  # load one number of F
            for i in range(len(column)):  # m_r multiply-adds, side by side in vectors
                tile[j, i] += column[i] * factor


@jit
def multiply_panels(
    packed: np.ndarray, F: np.ndarray, out: np.ndarray, depth: int, rows: int
) -> None:
    height = PANEL_BYTES // F.itemsize
    at = 0
    for first in range(0, len(out), rows // height):
        for start in range(0, len(F), depth):
            block = F[start : start + depth]
            for tile in out[first : first + rows // height]:
                add_tile(packed, at, block, tile)
                at += -(-len(block) // STREAMS) * height


class OuterProducts(Packed):
    usual_block_size = staticmethod(tuning.block_size)

    def pack(self, M: np.ndarray) -> None:
        self.packed = PackedMatrix(M, self.block_size, self.rows_per_task, self.threads)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        packed = self.packed
        panels = -(-self.shape[0] // packed.height)
        out = np.zeros((panels, F.shape[1], packed.height), self.dtype)
        multiply_panels(packed.streams, F, out, packed.depth, packed.rows)
        return out.transpose(0, 2, 1).reshape(-1, F.shape[1])[: self.shape[0]]
