"""A symmetric product that touches half of W, whether W is stored or made on the fly.

W is cut into square tiles, and only those on and above the diagonal exist. While a tile is in
cache it is used twice: as itself, and as its mirror image.
"""

import numpy as np
from numpy.typing import DTypeLike

from lp.gemm import tuning
from lp.gemm.microkernel import (
    DOT_WIDTH,
    PANEL_BYTES,
    STREAMS,
    TILE_WIDTH,
    aligned_zeros,
    column_edges,
    dot_tile,
    outer_tile,
)
from lp.gemm.operator import Kernel
from lp.gemm.packing import empty_streams
from lp.gemm.rbf_tiles import TILE, PointBlocks, fill_graph_tile, from_blocks, to_blocks
from lp.runtime.compiler import inlined, jit
from lp.runtime.floats import FLUSH, swap_mode
from lp.runtime.intrinsics import Compiled
from lp.runtime.threads import claim, map_tasks, run_tasks
from lp.runtime.tiers import can_wait
from lp.runtime.vectors import VECTOR_BYTES

QUARTER = TILE * TILE // STREAMS  # a tile's length in each of the four streams


@inlined
def _make_tile(points: PointBlocks, row: int, column: int, tiles: np.ndarray, at: int) -> None:
    fill_graph_tile(points, row, column, tiles.reshape(-1), at, np.int64(TILE), tiles.shape[1])


@inlined
def _apply_tile(
    tiles: np.ndarray, at: int, F: np.ndarray, out: np.ndarray, edges: np.ndarray, fetch: int
) -> None:
    """out[c, i] += sum_k tile[i, k] F[c, k]; with fetch = 1, prefetch half of the next tile."""
    passes = len(edges) - 1
    advance = -(-VECTOR_BYTES // F.itemsize // passes)
    for i in range(TILE // STREAMS):
        for turn in range(passes):
            first = edges[turn] * TILE
            width = edges[turn + 1] - edges[turn]
            ahead = QUARTER + (i * passes + turn) * TILE // (2 * passes) - i * TILE
            dot_tile(
                (tiles, at + i * TILE, TILE, tiles.shape[1]),
                (F, first, TILE),
                (out, first + i * STREAMS, TILE),
                TILE,
                width,
                (fetch * ahead, fetch * advance),
            )


@inlined
def apply_mirror(
    tiles: np.ndarray, at: int, F: np.ndarray, out: np.ndarray, edges: np.ndarray, fetch: int
) -> None:
    """out[c, k] += sum_i tile[i, k] F[i, c]; with fetch = 1, prefetch the other half."""
    passes = len(edges) - 1
    height = PANEL_BYTES // F.itemsize
    advance = -(-height // (2 * passes))
    for k in range(0, TILE, height):
        for turn in range(passes):
            first = edges[turn]
            width = edges[turn + 1] - edges[turn]
            done = (k * passes + turn * height) * TILE // (2 * STREAMS * passes)
            outer_tile(
                (tiles, at + k, TILE, tiles.shape[1]),
                (F, first, F.shape[1]),
                (out, first * TILE + k, TILE),
                TILE,
                width,
                (fetch * (QUARTER * 3 // 2 + done - k), fetch * advance),
            )


@jit
def _multiply(
    queue: np.ndarray,
    tiles: np.ndarray,
    points: PointBlocks | None,
    pairs: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
    F: np.ndarray,
    blocks: np.ndarray,
    dot_edges: np.ndarray,
    edges: np.ndarray,
) -> None:
    mode = swap_mode(*FLUSH)
    fetch = np.int64(points is None)
    task = claim(queue)
    while task >= 0:
        for t in range(bounds[task], bounds[task + 1]):
            row = pairs[t, 0]
            column = pairs[t, 1]
            at = t * QUARTER
            if points is not None:
                at = task * QUARTER
                _make_tile(points, row, column, tiles, at)
            _apply_tile(tiles, at, blocks[column], sums[task, row], dot_edges, fetch)
            if row != column:
                apply_mirror(tiles, at, F[row * TILE :], sums[task, column], edges, fetch)
        task = claim(queue)
    swap_mode(mode, 0)


@jit
def _sum_by_group(
    queue: np.ndarray,
    tiles: np.ndarray,
    points: PointBlocks | None,
    pairs: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
    groups: np.ndarray,
) -> None:
    run = np.zeros(TILE)
    task = claim(queue)
    while task >= 0:
        for t in range(bounds[task], bounds[task + 1]):
            row = pairs[t, 0]
            column = pairs[t, 1]
            at = t * QUARTER
            if points is not None:
                at = task * QUARTER
                _make_tile(points, row, column, tiles, at)
            share = 0.5 if row == column else 1.0  # the caller adds the transpose
            for i in range(TILE):
                weights = tiles[i % STREAMS, at + i // STREAMS * TILE :]
                for k in range(TILE):
                    run[k] += weights[k]
                if i + 1 == TILE or groups[row, i + 1] != groups[row, i]:
                    totals = sums[task, groups[row, i]]
                    for k in range(TILE):
                        totals[groups[column, k]] += share * run[k]
                    run.fill(0)
        task = claim(queue)


@jit
def _store(
    queue: np.ndarray, tiles: np.ndarray, points: PointBlocks, pairs: np.ndarray, batch: int
) -> None:
    task = claim(queue)
    while task >= 0:
        for t in range(task * batch, min((task + 1) * batch, len(pairs))):
            _make_tile(points, pairs[t, 0], pairs[t, 1], tiles, t * QUARTER)
        task = claim(queue)


class Symmetric(Kernel):
    """W @ F, where W is zero outside the tiles at `pairs` and their mirror images.

    With `points` and no `tiles` it is matrix-free: distance, exp and product are fused, and a
    tile never leaves the cache. `order[i]` is the caller's number for row i of the tiles.
    """

    block_size = TILE

    def __init__(
        self,
        rows: int,
        pairs: np.ndarray,
        threads: int,
        tiles: np.ndarray | None = None,
        points: PointBlocks | None = None,
        order: np.ndarray | None = None,
    ) -> None:
        source = tiles if points is None else points.left
        super().__init__((rows, rows), np.result_type(source), threads)
        self.pairs = pairs
        self.tiles = tiles
        self.points = points
        self.order = order
        self.rows_per_task = -(-rows // threads)
        self.tile_work = 0 if points is None else TILE * TILE * (20 + points.left.shape[1])

    def stored(self) -> Symmetric:
        """This matrix-free operator with its tiles made once and kept."""
        tiles = empty_streams(len(self.pairs) * QUARTER, self.dtype)
        work = self.tile_work * len(self.pairs)
        batch = min(256, 1 + len(self.pairs) // (tuning.TASKS_PER_THREAD * self.threads))
        tasks = -(-len(self.pairs) // batch)
        tuning.run_work(_store, tasks, work, self.threads, tiles, self.points, self.pairs, batch)
        return Symmetric(self.shape[0], self.pairs, self.threads, tiles, order=self.order)

    def _walk(
        self,
        kernel: Compiled,
        columns: int,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        *args: object,
    ) -> np.ndarray:
        """Run `kernel` over all tiles. Each thread has a fixed share and its own sums."""
        work = len(self.pairs) * (self.tile_work + 2 * TILE * TILE * max(columns, 2))
        threads = tuning.useful_threads(work, self.threads)
        sums = aligned_zeros(threads * int(np.prod(shape)), dtype).reshape(threads, *shape)
        tiles = empty_streams(threads * QUARTER, self.dtype) if self.tiles is None else self.tiles
        rounds = 1 + int(work // (threads * tuning.LONG_WORK))  # Ctrl-C is heard between rounds
        cuts = np.arange(rounds * threads + 1) * len(self.pairs) // (rounds * threads)
        for first in range(0, rounds * threads, threads):
            run_tasks(
                kernel, threads, threads, tiles, self.points, self.pairs, cuts[first:], sums, *args
            )
        return sums.sum(axis=0)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        if self.order is not None:
            F = F.take(self.order, axis=0)
        blocks = to_blocks(F, self.dtype)
        columns = F.shape[1]
        edges = column_edges(columns, DOT_WIDTH), column_edges(columns, TILE_WIDTH)
        sums = self._walk(_multiply, columns, blocks.shape, self.dtype, F, blocks, *edges)
        product = from_blocks(sums, len(F))
        if self.order is None:
            return product
        F[self.order] = product  # F is a copy by now, and its memory is warm
        return F

    def sum_by_group(self, groups: np.ndarray, count: int) -> np.ndarray:
        """Z^T W Z, where Z[i, groups[i]] = 1. Quickest where a group's rows are adjacent."""
        padded = np.full((-(-len(groups) // TILE), TILE), count, np.uint32)
        padded.flat[: len(groups)] = groups if self.order is None else groups[self.order]
        half = self._walk(_sum_by_group, 1, (count + 1, count + 1), float, padded)[:count, :count]
        return half + half.T


def from_matrix(W: np.ndarray, threads: int) -> Symmetric:
    """Pack the upper half of symmetric W."""
    count = -(-len(W) // TILE)
    pairs = np.column_stack(np.triu_indices(count))
    tiles = empty_streams(len(pairs) * QUARTER, W.dtype)
    grid = tiles[:, : len(pairs) * QUARTER].reshape(STREAMS, len(pairs), TILE // STREAMS, TILE)

    def pack_row(row: int) -> None:
        strip = np.zeros((TILE, (count - row) * TILE), W.dtype)
        part = W[row * TILE : (row + 1) * TILE, row * TILE :]
        strip[: len(part), : part.shape[1]] = part
        first = row * count - row * (row - 1) // 2
        dealt = strip.reshape(TILE // STREAMS, STREAMS, count - row, TILE).transpose(1, 2, 0, 3)
        grid[:, first : first + count - row] = dealt

    map_tasks(pack_row, range(count), threads)
    return Symmetric(len(W), pairs, threads, tiles)


def can_wait_for(cells: int) -> bool:
    """Whether a matrix of this size is better left to NumPy, for now."""
    return can_wait(_multiply, cells)
