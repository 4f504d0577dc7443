"""Cache misses by simulation, for machines whose hardware counters cannot be read.

A trace is the numbers of the cache lines that a kernel touches, in order. Each cache is
set-associative, evicts its least recently used line, and sees only the misses of the one before.
There is no prefetcher: a miss is a line that has to move, whether or not the kernel waits for it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lp.gemm.blocked import LEAD_BYTES
from lp.runtime.compiler import jit
from lp.runtime.machine import CACHE_LINE

_NUMBERS_IN_LINE = CACHE_LINE // 8
_LEAD = LEAD_BYTES // 8


class Cache(NamedTuple):
    size: int  # bytes
    ways: int


@jit
def _access(trace: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Which accesses miss. Each row of `sets` holds its lines, the most recently used first."""
    missed = np.empty(len(trace), np.bool_)
    for at, line in enumerate(trace):
        row = line % len(sets)
        moving = line
        for way in range(sets.shape[1]):
            sets[row, way], moving = moving, sets[row, way]
            if moving == line:
                break
        missed[at] = moving != line
    return missed


def steady_misses(trace: np.ndarray, caches: Sequence[Cache]) -> list[int]:
    """The misses of each cache in a pass over `trace` that follows an earlier pass."""
    contents = [np.full((size // CACHE_LINE // ways, ways), -1, np.int32) for size, ways in caches]
    for _ in range(2):
        reaching = trace.astype(np.int32)
        misses = []
        for sets in contents:
            reaching = reaching[_access(reaching, sets)]
            misses.append(len(reaching))
    return misses


def loops_trace(depth: int, rows: int, classes: int) -> np.ndarray:
    """Dot products of `rows` rows with `classes` columns. The columns come first in memory.

    `depth` is a whole number of lines. The sums, one for each `depth` terms, are left out.
    """
    length = depth // _NUMBERS_IN_LINE
    lines = np.arange((classes + rows) * length, dtype=np.int32).reshape(-1, length)
    trace = np.empty((rows, classes, length, 2), np.int32)
    trace[..., 0] = lines[classes:, None]
    trace[..., 1] = lines[None, :classes]
    return trace.ravel()


def tile_trace(depth: int, height: int, width: int, streams: int) -> np.ndarray:
    """One call of the micro-kernel: a panel of P, in streams, and after it in memory one of F."""
    k = np.arange(depth, dtype=np.int32)[:, None]
    column = (k % streams * (depth // streams) + k // streams) * height
    row = depth * height + k * width
    numbers = np.hstack([column + _one_in_each_line(height), row + _one_in_each_line(width)])
    return numbers.ravel() // _NUMBERS_IN_LINE


def task_trace(
    rows: int, inner: int, depth: int, height: int, edges: np.ndarray, streams: int
) -> np.ndarray:
    """A whole task of blocked GEMM: for each block and each panel, a call for each strip of F.

    The strips start at the columns `edges`. Each call also prefetches its share of what comes next.
    `inner` and `depth` are multiples of `streams`. The tile of sums is left out, and so is the
    prefetching of F, which moves the same lines a little sooner.
    """
    stream = (rows + height) * inner // streams + _LEAD  # with room for the last prefetch
    strips = len(edges) - 1
    pieces = []
    at = 0
    for start in range(0, inner, depth):
        k = np.arange(min(depth, inner - start), dtype=np.int32)[:, None]
        length = len(k) // streams * height
        calls = []
        of_panel = []
        for turn, (first, last) in enumerate(pairwise(edges)):
            column = k % streams * stream + k // streams * height
            done = (turn - 1) * length + k // streams * height
            ahead = k % streams * stream + length + done // strips + _LEAD
            row = streams * stream + start * edges[-1] + first * len(k) + k * (last - first)
            reads = [
                column + _one_in_each_line(height),
                ahead,
                row + _one_in_each_line(last - first),
            ]
            calls.append(np.hstack(reads).ravel())
            of_panel.append(calls[-1] < streams * stream)
        panels = at + length * np.arange(rows // height)[:, None]
        pieces.append((np.concatenate(calls) + panels * np.concatenate(of_panel)).ravel())
        at += length * len(panels)
    return np.concatenate(pieces) // _NUMBERS_IN_LINE


def _one_in_each_line(count: int) -> np.ndarray:
    """Offsets that touch every line of a run of `count` numbers, wherever it starts."""
    return np.array([*range(0, count - 1, _NUMBERS_IN_LINE), count - 1], np.int32)
