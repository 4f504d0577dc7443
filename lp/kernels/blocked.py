"""Rungs 5c and 5d: packed panels through the vector micro-kernel, on one thread and on many.

The loops follow Goto and van de Geijn 2008. A tile of the result stays in registers, a
micro-panel of M in L1, and a block of F in L2, while M streams from memory exactly once.
"""

import numpy as np

from . import tuning
from .compiler import inlined, jit
from .floats import FLUSH, swap_mode
from .microkernel import PANEL_BYTES, STREAMS, TILE_WIDTH, column_edges, outer_tile
from .packed import Packed
from .threads import claim, run_tasks


@jit
def _pack_columns(F: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """F as one contiguous (rows, width) strip for each column tile."""
    strips = np.empty(F.size, F.dtype)
    for start in range(0, len(F), 32):
        for tile in range(len(edges) - 1):
            first, width = edges[tile], edges[tile + 1] - edges[tile]
            for k in range(start, min(start + 32, len(F))):
                for j in range(width):
                    strips[np.uintp(first * len(F) + k * width + j)] = F[k, np.uintp(first + j)]
    return strips


@inlined
def multiply_task(
    packed: np.ndarray,
    at: int,
    strips: np.ndarray,
    edges: np.ndarray,
    sums: np.ndarray,
    depth: int,
    tiles_per_block: int,
) -> None:
    panels, columns, height = sums.shape
    tiles, inner = len(edges) - 1, len(strips) // columns
    for start in range(0, inner, depth):  # k_c: a micro-panel of M fits L1
        deep = min(depth, inner - start)
        length = -(-deep // STREAMS) * height
        for block in range(0, tiles, tiles_per_block):  # n_c: a block of F fits L2
            passes = min(tiles_per_block, tiles - block)
            for p in range(panels):
                for turn in range(passes):  # each pass prefetches its share of the next panel
                    first = edges[block + turn]
                    width = edges[block + turn + 1] - first
                    outer_tile(
                        (packed, at + p * length, height, packed.shape[1]),
                        (strips, first * inner + start * width, width),
                        (sums, (p * columns + first) * height, height),
                        deep,
                        width,
                        (length + turn * length // passes, -(-height // passes)),
                    )
        at += panels * length


@jit
def _multiply_tasks(
    queue: np.ndarray,
    packed: np.ndarray,
    strips: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
    depth: int,
    tiles_per_block: int,
    rows: int,
) -> None:
    mode = swap_mode(*FLUSH)
    height, columns = PANEL_BYTES // out.itemsize, out.shape[1]
    per_row = -(-(len(strips) // columns) // STREAMS)
    sums = np.empty((rows // height, columns, height), out.dtype)
    task = claim(queue)
    while task >= 0:
        mine = out[task * rows : (task + 1) * rows]
        sums.fill(0)
        used = sums[: -(-len(mine) // height)]
        multiply_task(packed, task * rows * per_row, strips, edges, used, depth, tiles_per_block)
        for i in range(len(mine)):
            for c in range(columns):
                mine[i, c] = sums[i // height, c, i % height]
        task = claim(queue)
    swap_mode(mode, 0)


class Blocked(Packed):
    """The top rung."""

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = np.empty((self.shape[0], F.shape[1]), self.dtype)
        edges = column_edges(F.shape[1], TILE_WIDTH)
        work = self.M.size * max(F.shape[1], tuning.FETCH_COST)
        strips = F.reshape(-1) if len(edges) == 2 and F.flags.writeable else _pack_columns(F, edges)
        run_tasks(
            _multiply_tasks,
            self.tasks,
            tuning.useful_threads(work, self.threads),
            *(self.M, strips, edges, out),
            *(self.depth, tuning.tiles_per_block(self.depth, self.dtype), self.rows),
            long=work > tuning.LONG_WORK,
        )
        return out


class MicroKernel(Blocked):
    def store(self, M: np.ndarray) -> None:
        self.threads = 1
        super().store(M)
