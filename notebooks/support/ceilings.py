"""The machine's measured limits, for the roofline."""

import numpy as np

from lp.gemm.microkernel import STREAMS, TILE_WIDTH, aligned_zeros, outer_tile, panel_height
from lp.runtime import timing
from lp.runtime.compiler import jit
from lp.runtime.threads import map_tasks

_HEIGHT, _DEPTH, _REPEATS = panel_height(float), 128, 40_000


@jit
def _multiply_in_l1(a: np.ndarray, c: np.ndarray) -> float:
    c.fill(0)
    for _ in range(_REPEATS):
        outer_tile(
            (a, 0, STREAMS * _HEIGHT, _HEIGHT),
            (a, 0, TILE_WIDTH),
            (c, 0, _HEIGHT),
            _DEPTH,
            TILE_WIDTH,
            (0, 0),
        )
    return c[0]


@jit
def _read(streams: np.ndarray) -> float:
    total = 0.0
    for i in range(streams.shape[1]):
        total += streams[0, i] + streams[1, i] + streams[2, i] + streams[3, i]
    return total


def gflops(threads: int, rounds: int) -> float:
    """The micro-kernel's rate with every operand in L1: the upper quartile."""
    a = aligned_zeros(_DEPTH * _HEIGHT, float)
    a[:] = 1
    outs = [aligned_zeros(_HEIGHT * TILE_WIDTH, float) for _ in range(threads)]
    run = {"": lambda: map_tasks(lambda c: _multiply_in_l1(a, c), outs, threads)}
    times = timing.race(
        run, lambda sums: sums == [_DEPTH * _REPEATS] * threads, rounds, 0.1, timing.BLAS_SETTLES
    )
    return 2e-9 * threads * _REPEATS * _DEPTH * _HEIGHT * TILE_WIDTH / times[""]["low"]


def bandwidth(size: int, threads: int, rounds: int) -> float:
    """GB/s of summing `size` bytes, four streams a thread: the upper quartile."""
    data = np.ones((threads, 4, size // (32 * threads) + 100))
    times = timing.race(
        {"": lambda: map_tasks(_read, data, threads)},
        lambda sums: sum(sums) == data.size,
        rounds,
        0.1,
    )
    return 1e-9 * data.nbytes / times[""]["low"]
