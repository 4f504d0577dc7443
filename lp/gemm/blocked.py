"""The blocked product of a packed matrix, on the micro-kernel.

The loops follow Goto and van de Geijn 2008. A tile of the result stays in registers, a
micro-panel of M in L1, and a block of F in L2, while M streams from memory exactly once.
"""

import numpy as np

from lp.runtime.compiler import inlined, jit
from lp.runtime.floats import FLUSH, swap_mode
from lp.runtime.threads import claim

from . import tuning
from .microkernel import PANEL_BYTES, STREAMS, TILE_WIDTH, column_edges, outer_tile
from .packing import PackedMatrix


@jit
def _pack_columns(F: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """F as one contiguous (rows, width) strip for each column tile."""
    strips = np.empty(F.size, F.dtype)
    for start in range(0, len(F), 32):
        for tile in range(len(edges) - 1):
            first = edges[tile]
            width = edges[tile + 1] - first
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
    """Add to `sums` the product of one task's rows, which start at `at` in `packed`."""
    panels, columns, height = sums.shape
    tiles = len(edges) - 1
    inner = len(strips) // columns
    for start in range(0, inner, depth):  # each block of k_c columns
        deep = min(depth, inner - start)
        length = -(-deep // STREAMS) * height
        for block in range(0, tiles, tiles_per_block):  # each group of strips that fits L2
            passes = min(tiles_per_block, tiles - block)
            for p in range(panels):  # each panel of m_r rows
                for strip in range(passes):  # each strip of n_r columns
                    first = edges[block + strip]
                    width = edges[block + strip + 1] - first
                    # The last argument prefetches this pass's share of the next panel.
                    outer_tile(
                        (packed, at + p * length, height, packed.shape[1]),
                        (strips, first * inner + start * width, width),
                        (sums, (p * columns + first) * height, height),
                        deep,
                        width,
                        (length + strip * length // passes, -(-height // passes)),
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
    height = PANEL_BYTES // out.itemsize
    columns = out.shape[1]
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


def multiply(M: PackedMatrix, F: np.ndarray, threads: int) -> np.ndarray:
    """M @ F for a C-contiguous, non-empty matrix F in M's precision."""
    out = np.empty((M.shape[0], F.shape[1]), F.dtype)
    edges = column_edges(F.shape[1], TILE_WIDTH)
    # One tile's strip is F itself. Numba would compile all over again for a read-only array.
    is_one_strip = len(edges) == 2 and F.flags.writeable
    strips = F.reshape(-1) if is_one_strip else _pack_columns(F, edges)
    # Blocks deeper than the rule's keep its width. Narrower ones would leave too little arithmetic
    # on each panel to hide its fetch from memory.
    tiles_per_block = tuning.tiles_per_block(min(M.depth, tuning.block_size(F.dtype)), F.dtype)
    arguments = (M.streams, strips, edges, out, M.depth, tiles_per_block, M.rows)
    work = M.streams.size * max(F.shape[1], tuning.FETCH_COST)
    tuning.run_work(_multiply_tasks, M.tasks, work, threads, *arguments)
    return out
