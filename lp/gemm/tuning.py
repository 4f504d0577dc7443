"""Block size and granularity, from the machine's caches and cores."""

import numpy as np
from numpy.typing import DTypeLike

from lp.runtime.intrinsics import Compiled
from lp.runtime.machine import caches
from lp.runtime.threads import run_tasks

from .microkernel import PANEL_BYTES, TILE_WIDTH, panel_height

TASKS_PER_THREAD = 8
_LEAST_TASK = 20_000  # elements of a square M; a shorter task does not repay claiming it
# Waking a thread takes tens of microseconds: about this many multiply-adds on the top rung.
WORK_PER_THREAD = 1_000_000
# Fetching an element of M from beyond L2 takes as long as this many multiply-adds.
FETCH_COST = 3
# Past this many multiply-adds a call takes long enough for Ctrl-C to feel ignored.
LONG_WORK = 4e9


def block_size(dtype: DTypeLike) -> int:
    """The depth k_c at which a micro-panel of M and one of F share L1, with a way left over.

    After Low, Igual, Smith and Quintana-Ortí 2016: the spare way is for the output tile.
    """
    cache = caches()
    room = cache.l1 - cache.l1 // max(2, cache.l1_ways)
    depth = room // (PANEL_BYTES + TILE_WIDTH * np.dtype(dtype).itemsize)
    return max(16, depth // 16 * 16)


def filling_sizes(columns: int) -> dict[str, float]:
    """The block sizes at which float64 operands fill a cache, for an F of this many columns."""
    return {
        "Micro-panels fill L1": caches().l1 / (PANEL_BYTES + 8 * TILE_WIDTH),
        "F's block fills L2": caches().l2 / (8 * columns),
    }


def tiles_per_block(depth: int, dtype: DTypeLike) -> int:
    """Column tiles of F, each `depth` deep, that fill half of L2: n_c / n_r."""
    return max(1, caches().l2 // 2 // (depth * TILE_WIDTH * np.dtype(dtype).itemsize))


def rows_per_task(rows: int, threads: int, dtype: DTypeLike) -> int:
    """Several tasks a thread, to even out the finish, but no more rows than half of L2 holds.

    A task's block of M is read again for each column block of a wide F, so it should stay in L2.
    """
    height = panel_height(dtype)
    in_l2 = caches().l2 // 2 // (block_size(dtype) * np.dtype(dtype).itemsize)
    share = max(rows // (TASKS_PER_THREAD * threads), _LEAST_TASK // max(rows, 1))
    return max(height, min(share, in_l2) // height * height)


def run_work(kernel: Compiled, tasks: int, work: float, threads: int, *args: object) -> None:
    """`run_tasks`, for tasks that take `work` multiply-adds in all."""
    run_tasks(kernel, tasks, useful_threads(work, threads), *args, long=work > LONG_WORK)


def useful_threads(work: float, threads: int) -> int:
    """Fewer threads than offered where `work` multiply-adds would not repay waking them."""
    return max(1, min(threads, int(work // WORK_PER_THREAD)))
