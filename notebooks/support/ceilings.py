"""The machine's measured limits: how fast it can multiply, and how fast it can read."""

from collections.abc import Callable, Iterable

import numpy as np

from lp.gemm.microkernel import STREAMS, TILE_WIDTH, aligned_zeros, outer_tile, panel_height
from lp.runtime import machine, timing
from lp.runtime.compiler import jit
from lp.runtime.threads import map_tasks

HEIGHT = panel_height(float)
NUMBERS_IN_LINE = machine.CACHE_LINE // 8


def aligned_ones(size: int) -> np.ndarray:
    ones = aligned_zeros(size, float)
    ones[:] = 1
    return ones


@jit
def repeat_tile(numbers: np.ndarray, tile: np.ndarray, depth: int, repeats: int) -> float:
    """Run the micro-kernel again and again on the two panels with which `numbers` starts."""
    stream = depth // STREAMS * HEIGHT
    panel = (numbers, 0, HEIGHT, stream)
    strip = (numbers, depth * HEIGHT, TILE_WIDTH)
    tile.fill(0)
    for _ in range(repeats):
        outer_tile(panel, strip, (tile, 0, HEIGHT), depth, TILE_WIDTH, (0, 0))
    return tile[0]


@jit
def fetch_lines(lines: np.ndarray, repeats: int) -> int:
    """Read one number of each cache line, and return how many lines were read.

    `lines` is (4, rows, 8) and all ones: four streams, like the packed P.
    """
    total = 0
    for _ in range(repeats):
        for i in range(lines.shape[1]):
            total += lines[0, i, 0] & lines[1, i, 0] & lines[2, i, 0] & lines[3, i, 0]
    return 4 * total


def lines_of_ones(size: int) -> np.ndarray:
    """About `size` bytes for `fetch_lines`. Streams of even length would share cache sets."""
    rows = size // (4 * machine.CACHE_LINE) | 1
    lines = aligned_zeros(4 * rows * NUMBERS_IN_LINE, np.int64)
    lines[:] = 1
    return lines.reshape(4, rows, NUMBERS_IN_LINE)


def _least_time(
    task: Callable[[np.ndarray], float], inputs: Iterable[np.ndarray], total: int, rounds: int
) -> float:
    """The least time of one task a thread. Their results must add up to `total`."""
    work = list(inputs)
    run = {"limit": lambda: sum(map_tasks(task, work, len(work)))}
    turns = timing.take_turns(run, lambda got: got == total, rounds, 0.2, timing.BLAS_SETTLES)
    return min(map(min, turns["limit"]))


def gflops(threads: int, rounds: int) -> float:
    """The micro-kernel's speed on each thread at once, with every operand in L1."""
    depth = 96
    repeats = 10_000
    ones = aligned_ones(depth * (HEIGHT + TILE_WIDTH))
    tiles = [aligned_ones(HEIGHT * TILE_WIDTH) for _ in range(threads)]
    terms = threads * repeats * depth
    seconds = _least_time(
        lambda tile: repeat_tile(ones, tile, depth, repeats), tiles, terms, rounds
    )
    return 2e-9 * terms * HEIGHT * TILE_WIDTH / seconds


def bandwidth(threads: int, rounds: int) -> float:
    """GB/s from memory: all threads read at once, from far more than the caches hold."""
    size = min(max(256 << 20, 8 * machine.caches().l3), machine.available_memory() // 3)
    parts = [lines_of_ones(size // threads) for _ in range(threads)]
    lines = threads * parts[0].size // NUMBERS_IN_LINE
    seconds = _least_time(lambda part: fetch_lines(part, 1), parts, lines, rounds)
    return 1e-9 * lines * machine.CACHE_LINE / seconds
