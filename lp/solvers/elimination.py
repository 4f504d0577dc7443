"""Blocked Gaussian elimination without subtraction (Grassmann, Taksar and Heyman 1985).

Removing point k from the graph ties its neighbours together:

    w_ij += w_ik w_kj / d_k,    d_k = (the weights left in row k) + (k's weight to the labels).

LU would reach the same d_k by subtracting, and lose every tie weaker than 1e-16 of the degree.
Here all terms are non-negative, so each entry of F has a small relative error however badly
conditioned the system is.

A *front* is the rows [ W | weight to labels | right-hand sides ], of which only the part right
of the diagonal is used. A directed graph also carries its transpose, as `mirror`. Where a block's
rows have no weight from some `end` on, the panels between that and the labels are a *gap*, which
stays zero and is skipped.
"""

import numpy as np

from lp.gemm import tuning
from lp.gemm.microkernel import STREAMS, TILE_WIDTH, outer_tile, panel_height
from lp.runtime.compiler import inlined, jit
from lp.runtime.floats import FLUSH, swap_mode
from lp.runtime.progress import Progress
from lp.runtime.threads import claim
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered

HEIGHT = panel_height(float)
BLOCK = 96  # pivots eliminated together: the depth of each GEMM update
_ROWS_PER_TASK = 4 * TILE_WIDTH
_PANELS_IN_L2 = max(1, tuning.tiles_per_block(BLOCK, float) * TILE_WIDTH // HEIGHT)
_NO_WEIGHT = 1e-300


@jit
def _update(
    front: np.ndarray,
    mirror: np.ndarray,
    panels: np.ndarray,
    start: int,
    depth: int,
    first: int,
    last: int,
    gap: tuple[int, int],
) -> None:
    """Add to rows `first` to `last` what the `depth` pivots from `start` pass on: a GEMM."""
    stride = front.shape[1]
    for block in range(first // HEIGHT, len(panels), _PANELS_IN_L2):
        for row in range(first, last, TILE_WIDTH):
            for p in range(max(block, row // HEIGHT), min(block + _PANELS_IN_L2, len(panels))):
                if gap[0] <= p < gap[1]:
                    continue
                outer_tile(
                    (
                        panels,
                        (p * panels.shape[1] + start % BLOCK) * HEIGHT,
                        STREAMS * HEIGHT,
                        HEIGHT,
                    ),
                    (mirror, start * stride + row, stride),
                    (front, row * stride + p * HEIGHT, stride),
                    depth,
                    min(TILE_WIDTH, last - row),
                    (0, 0),
                )


@stand_in(_update)
def _numpy_update(
    front: np.ndarray,
    mirror: np.ndarray,
    panels: np.ndarray,
    start: int,
    depth: int,
    first: int,
    last: int,
    gap: tuple[int, int],
) -> None:
    panels[gap[0] : gap[1]] = 0
    packed = panels[first // HEIGHT :, start % BLOCK : start % BLOCK + depth]
    passed = mirror[start : start + depth, first:last].T @ packed.swapaxes(0, 1).reshape(depth, -1)
    front[first:last, first // HEIGHT * HEIGHT : len(panels) * HEIGHT] += passed


@jit
def _pack_row(
    row: np.ndarray, pivot: float, panels: np.ndarray, k: int, slot: int, gap: tuple[int, int]
) -> None:
    scale = 1 / pivot
    for p in range(k // HEIGHT, len(panels)):
        if not gap[0] <= p < gap[1]:
            for i in range(HEIGHT):
                panels[np.uintp(p), np.uintp(slot), i] = row[np.uintp(p * HEIGHT + i)] * scale


@stand_in(_pack_row)
def _numpy_pack_row(
    row: np.ndarray, pivot: float, panels: np.ndarray, k: int, slot: int, gap: tuple[int, int]
) -> None:
    panels[:, slot] = row[: len(panels) * HEIGHT].reshape(-1, HEIGHT) / pivot


@inlined
def _sum(row: np.ndarray) -> float:
    total = 0.0
    for j in range(len(row)):
        total += row[j]
    return total


@inlined
def _dot(row: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for j in range(len(row)):
        total += row[j] * other[j]
    return total


stand_in(_sum)(np.add.reduce)
stand_in(_dot)(np.dot)


@tiered(NUMPY_CELLS)
def _eliminate_block(
    fronts: np.ndarray,
    panels: np.ndarray,
    pivots: np.ndarray,
    size: int,
    start: int,
    stop: int,
    end: int,
) -> None:
    """Finish the pivot rows `start` to `stop`, and pack them as transition probabilities."""
    mode = swap_mode(*FLUSH)
    sides = len(fronts)
    gap = (-(-end // HEIGHT), size // HEIGHT)
    for first in range(start, stop, TILE_WIDTH):
        last = min(first + TILE_WIDTH, stop)
        for s in range(sides if first > start else 0):
            mirror = fronts[sides - 1 - s]
            _update(fronts[s], mirror, panels[s], start, first - start, first, last, gap)
        for k in range(first, last):
            for s in range(sides if k > first else 0):
                _update(
                    fronts[s], fronts[sides - 1 - s], panels[s], first, k - first, k, k + 1, gap
                )
            total = _sum(fronts[0, k, k + 1 : end]) + fronts[0, k, size]
            if total < _NO_WEIGHT:  # no way out: a walk that gets here ends with no label
                fronts[0, k, size] = total = 1.0
            pivots[k] = total
            for s in range(sides):
                _pack_row(fronts[s, k], total, panels[s], k, k - start, gap)
    swap_mode(mode, 0)


@tiered(NUMPY_CELLS)
def _update_rest(
    queue: np.ndarray,
    fronts: np.ndarray,
    panels: np.ndarray,
    size: int,
    start: int,
    stop: int,
    end: int,
) -> None:
    mode = swap_mode(*FLUSH)
    sides = len(fronts)
    gap = (-(-end // HEIGHT), size // HEIGHT)
    task = claim(queue)
    while task >= 0:
        first = stop + task * _ROWS_PER_TASK
        last = min(first + _ROWS_PER_TASK, end)
        for s in range(sides):
            mirror = fronts[sides - 1 - s]
            _update(fronts[s], mirror, panels[s], start, stop - start, first, last, gap)
        task = claim(queue)
    swap_mode(mode, 0)


@tiered(NUMPY_CELLS)
def _new_panels(fronts: np.ndarray, count: int, columns: int) -> np.ndarray:
    return np.empty((len(fronts), -(-columns // HEIGHT), min(BLOCK, count), HEIGHT))


@inlined
def eliminate_alone(fronts: np.ndarray, pivots: np.ndarray, size: int, columns: int) -> None:
    """`eliminate` on the calling thread, for compiled callers with many small fronts."""
    panels = _new_panels(fronts, len(pivots), columns)
    queue = np.empty(2, np.int64)
    for start in range(0, len(pivots), BLOCK):
        stop = min(start + BLOCK, len(pivots))
        _eliminate_block(fronts, panels, pivots, size, start, stop, size)
        queue[0] = 0
        queue[1] = -(-(size - stop) // _ROWS_PER_TASK)
        _update_rest(queue, fronts, panels, size, start, stop, size)


def eliminate(
    fronts: np.ndarray,
    pivots: np.ndarray,
    size: int,
    columns: int,
    threads: int,
    progress: Progress,
    ends: np.ndarray | None = None,
) -> None:
    """Eliminate, in place, the first len(pivots) of `size` points.

    `fronts` is (1, rows, stride), or (2, rows, stride) with the mirror. `columns` of them are
    in use, and the stride must reach the next whole panel. `ends` are those of a `Band`.
    """
    panels = _new_panels(fronts, len(pivots), columns)
    for start in range(0, len(pivots), BLOCK):
        stop = min(start + BLOCK, len(pivots))
        end = size if ends is None else int(ends[stop - 1])
        _eliminate_block(fronts, panels, pivots, size, start, stop, end)
        if stop == size:
            break
        work = (end - stop) ** 2 * (stop - start) / 2
        tasks = -(-(end - stop) // _ROWS_PER_TASK)
        tuning.run_work(_update_rest, tasks, work, threads, fronts, panels, size, start, stop, end)
        progress.advance(work)


@tiered(NUMPY_CELLS)
def substitute(rows: np.ndarray, pivots: np.ndarray, ends: np.ndarray, values: np.ndarray) -> None:
    """Fill in values[c, k] for the eliminated points, last first, from the later ones."""
    mode = swap_mode(*FLUSH)
    size = values.shape[1]
    for k in range(len(pivots) - 1, -1, -1):
        ties = rows[k, k + 1 : ends[k]]
        for c in range(len(values)):
            total = rows[k, size + 1 + c] + _dot(ties, values[c, k + 1 : ends[k]])
            values[c, k] = total / pivots[k]
    swap_mode(mode, 0)
