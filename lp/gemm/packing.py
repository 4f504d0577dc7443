"""A matrix copied once into exactly the order in which a blocked product reads it.

That order is task, block of columns, panel of m_r rows, column, row. Columns are dealt in turn to
four streams, each of them one long run of memory.
"""

import numpy as np

from lp.runtime.compiler import jit
from lp.runtime.threads import claim, run_tasks

from .microkernel import PANEL_BYTES, STREAMS, aligned_zeros, panel_height, round_up
from .tuning import FETCH_COST, useful_threads

_PAGE = 4096


@jit
def _pack(queue: np.ndarray, M: np.ndarray, packed: np.ndarray, depth: int, rows: int) -> None:
    height = PANEL_BYTES // M.itemsize
    columns_per_stream = -(-M.shape[1] // STREAMS)
    task = claim(queue)
    while task >= 0:
        at = task * rows * columns_per_stream
        for start in range(0, M.shape[1], depth):
            deep = min(depth, M.shape[1] - start)
            for first in range(task * rows, min((task + 1) * rows, len(M)), height):
                for k in range(deep):
                    # Unsigned indices spare Numba its test for a negative one.
                    stream = np.uintp(k % STREAMS)
                    column = np.uintp(start + k)
                    to = at + k // STREAMS * height
                    for i in range(min(height, len(M) - first)):
                        packed[stream, np.uintp(to + i)] = M[np.uintp(first + i), column]
                at += -(-deep // STREAMS) * height
        task = claim(queue)


def empty_streams(length: int, dtype: np.dtype) -> np.ndarray:
    """Four zeroed streams, staggered so that they do not compete for the same cache sets."""
    page = _PAGE // dtype.itemsize
    length = round_up(length, page) + page // STREAMS
    return aligned_zeros(STREAMS * length, dtype).reshape(STREAMS, length)


class PackedMatrix:
    """Blocks are whole streams deep and tasks whole panels high, so both sizes are rounded up."""

    def __init__(self, M: np.ndarray, block_size: int, rows_per_task: int, threads: int) -> None:
        self.shape = M.shape
        self.height = panel_height(M.dtype)
        self.depth = round_up(max(1, min(block_size, M.shape[1])), STREAMS)
        self.rows = round_up(max(1, min(rows_per_task, len(M))), self.height)
        self.tasks = -(-len(M) // self.rows)
        columns_per_stream = -(-M.shape[1] // STREAMS)
        self.streams = empty_streams(round_up(len(M), self.height) * columns_per_stream, M.dtype)
        threads = useful_threads(M.size * FETCH_COST, threads)
        run_tasks(_pack, self.tasks, threads, M, self.streams, self.depth, self.rows)
