"""Rung 5b: M packed once, in exactly the order in which the loops will read it.

That order is task, block of `block_size` columns, panel of m_r rows, column, row. Columns are
dealt in turn to four streams, each of them one long run of memory.
"""

import numpy as np

from .cache_blocks import CacheBlocks
from .compiler import jit
from .microkernel import PANEL_BYTES, STREAMS, aligned_zeros, panel_height, round_up
from .threads import claim, run_tasks
from .tuning import FETCH_COST, useful_threads

_PAGE = 4096


@jit
def _pack(queue: np.ndarray, M: np.ndarray, packed: np.ndarray, depth: int, rows: int) -> None:
    height, inner = PANEL_BYTES // M.itemsize, -(-M.shape[1] // STREAMS)
    task = claim(queue)
    while task >= 0:
        at = task * rows * inner
        for start in range(0, M.shape[1], depth):
            deep = min(depth, M.shape[1] - start)
            for first in range(task * rows, min((task + 1) * rows, len(M)), height):
                for k in range(deep):
                    stream, to = np.uintp(k % STREAMS), at + k // STREAMS * height
                    for i in range(min(height, len(M) - first)):
                        packed[stream, np.uintp(to + i)] = M[
                            np.uintp(first + i), np.uintp(start + k)
                        ]
                at += -(-deep // STREAMS) * height
        task = claim(queue)


@jit
def multiply_panels(
    packed: np.ndarray, F: np.ndarray, out: np.ndarray, depth: int, rows: int
) -> None:
    height, at = PANEL_BYTES // F.itemsize, 0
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


def empty_streams(length: int, dtype: np.dtype) -> np.ndarray:
    """Four zeroed streams, staggered so that they do not compete for the same cache sets."""
    page = _PAGE // dtype.itemsize
    length = round_up(length, page) + page // STREAMS
    return aligned_zeros(STREAMS * length, dtype).reshape(STREAMS, length)


class Packed(CacheBlocks):
    """Blocks are whole streams deep and tasks whole panels high: both options are rounded up."""

    def arrange(self, M: np.ndarray) -> np.ndarray:
        self.height = panel_height(M.dtype)
        self.depth = round_up(max(1, min(self.block_size, M.shape[1])), STREAMS)
        self.rows = round_up(max(1, min(self.rows_per_task, len(M))), self.height)
        self.tasks = -(-len(M) // self.rows)
        packed = empty_streams(round_up(len(M), self.height) * -(-M.shape[1] // STREAMS), M.dtype)
        threads = useful_threads(M.size * FETCH_COST, self.threads)
        run_tasks(_pack, self.tasks, threads, M, packed, self.depth, self.rows)
        return packed

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = np.zeros((-(-self.shape[0] // self.height), F.shape[1], self.height), self.dtype)
        multiply_panels(self.M, F, out, self.depth, self.rows)
        return out.transpose(0, 2, 1).reshape(-1, F.shape[1])[: self.shape[0]]
