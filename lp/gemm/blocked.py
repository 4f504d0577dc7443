"""The blocked product of a packed matrix, on the micro-kernel.

The loops follow Goto and van de Geijn 2008. A tile of the result stays in registers, a
micro-panel of M in L1, and a block of F in L2, while M streams from memory exactly once.
"""

import numpy as np

from lp.runtime.compiler import inlined, jit
from lp.runtime.floats import FLUSH, swap_mode
from lp.runtime.machine import CACHE_LINE, caches
from lp.runtime.threads import claim
from lp.runtime.tiers import can_wait

from . import tuning
from .microkernel import PANEL_BYTES, STREAMS, TILE_WIDTH, column_edges, outer_tile, prefetch
from .packing import PackedMatrix

# How far prefetching runs ahead in each stream of M, at the least. Less would leave memory's
# latency bare, and more was measured to lower the bandwidth.
LEAD_BYTES = 768
_COPY_COST = 16  # packing a number of F takes as long as this many multiply-adds


@jit
def _pack_strips(
    queue: np.ndarray, F: np.ndarray, edges: np.ndarray, depth: int, strips: np.ndarray
) -> None:
    """Copy F in the order of reading: block of rows, strip of columns, row, column."""
    task = claim(queue)
    while task >= 0:
        block = F[task * depth : (task + 1) * depth]
        packed = strips[task * depth * F.shape[1] :]
        for tile in range(len(edges) - 1):
            first = edges[tile]
            width = edges[tile + 1] - first
            for k in range(len(block)):
                at = first * len(block) + k * width
                for j in range(TILE_WIDTH):  # a fixed length, so that the loop is unrolled
                    if j < width:
                        packed[np.uintp(at + j)] = block[k, np.uintp(first + j)]
        task = claim(queue)


def _strips(F: np.ndarray, edges: np.ndarray, depth: int, threads: int) -> np.ndarray:
    # One tile's strip is F itself. Numba would compile all over again for a read-only array.
    if len(edges) == 2 and F.flags.writeable:
        return F.reshape(-1)
    strips = np.empty(F.size, F.dtype)
    blocks = -(-len(F) // depth)
    tuning.run_work(_pack_strips, blocks, F.size * _COPY_COST, threads, F, edges, depth, strips)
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
    fetch_strips: int,
) -> None:
    """Add to `sums` the product of one task's rows, which start at `at` in `packed`.

    Each call prefetches an even share of what comes next, so that memory never rests: of M, and
    with `fetch_strips` = 1 of the next group of strips.
    """
    panels, columns, height = sums.shape
    line = CACHE_LINE // sums.itemsize
    tiles = len(edges) - 1
    inner = len(strips) // columns
    for start in range(0, inner, depth):  # each block of k_c columns
        deep = min(depth, inner - start)
        length = -(-deep // STREAMS) * height
        for block in range(0, tiles, tiles_per_block):  # each group of strips that fits L2
            passes = min(tiles_per_block, tiles - block)
            share = length // passes
            # A panel's first pass reads all of it, so the other passes' shares must come before.
            ahead = length - share + LEAD_BYTES // sums.itemsize
            advance = -(-height // passes)
            next_group = start * columns + edges[block + passes] * deep
            strip_lines = -(-deep * TILE_WIDTH // (panels * line)) * fetch_strips
            for p in range(panels):  # each panel of m_r rows
                for strip in range(passes):  # each strip of n_r columns
                    first = edges[block + strip]
                    width = edges[block + strip + 1] - first
                    prefetch(strips, next_group, strip_lines)
                    next_group += strip_lines * line
                    outer_tile(
                        (packed, at + p * length, height, packed.shape[1]),
                        (strips, start * columns + first * deep, width),
                        (sums, (p * columns + first) * height, height),
                        deep,
                        width,
                        (ahead + strip * share, advance),
                    )
        at += panels * length


@inlined
def _unpack(sums: np.ndarray, out: np.ndarray) -> None:
    """out[i, c] = sums[i // m_r, c, i % m_r]"""
    height = sums.shape[2]
    for p in range(len(sums)):
        panel = sums[p]
        for i in range(min(height, len(out) - p * height)):
            row = out[p * height + i]
            for c in range(len(row)):
                row[c] = panel[c, i]


@jit
def _multiply_tasks(
    queue: np.ndarray,
    packed: np.ndarray,
    strips: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
    depth: int,
    tiles_per_block: int,
    fetch_strips: int,
    rows: int,
) -> None:
    mode = swap_mode(*FLUSH)
    height = PANEL_BYTES // out.itemsize
    columns = out.shape[1]
    per_row = -(-(len(strips) // columns) // STREAMS)
    # Numba aligns to 32 bytes only, and a vector that straddles two lines is slow to add to.
    spare = np.empty(rows * columns + height, out.dtype)
    aligned = spare[np.int64(-spare.ctypes.data % CACHE_LINE) // out.itemsize :]
    sums = aligned[: rows * columns].reshape(rows // height, columns, height)
    task = claim(queue)
    while task >= 0:
        mine = out[task * rows : (task + 1) * rows]
        used = sums[: -(-len(mine) // height)]
        used.fill(0)
        at = task * rows * per_row
        multiply_task(packed, at, strips, edges, used, depth, tiles_per_block, fetch_strips)
        _unpack(used, mine)
        task = claim(queue)
    swap_mode(mode, 0)


def multiply(M: PackedMatrix, F: np.ndarray, threads: int) -> np.ndarray:
    """M @ F for a C-contiguous, non-empty matrix F in M's precision."""
    out = np.empty((M.shape[0], F.shape[1]), F.dtype)
    edges = column_edges(F.shape[1], TILE_WIDTH)
    strips = _strips(F, edges, M.depth, threads)
    # A group of strips and the next one share half of L2. Blocks deeper than the rule's keep its
    # width, since narrower ones would leave too little arithmetic on each panel to hide its fetch
    # from memory. So they have no room for the next group.
    usual_depth = tuning.block_size(F.dtype)
    tiles_per_block = tuning.tiles_per_block(2 * min(M.depth, usual_depth), F.dtype)
    # Prefetching F does not pay if it stays in L2, or is so narrow that M keeps memory busy.
    is_large = F.nbytes > caches().l2 and len(edges) > 3
    fetch_strips = int(is_large and M.depth <= usual_depth)
    arguments = (M.streams, strips, edges, out, M.depth, tiles_per_block, fetch_strips, M.rows)
    work = M.streams.size * max(F.shape[1], tuning.FETCH_COST)
    tuning.run_work(_multiply_tasks, M.tasks, work, threads, *arguments)
    return out


def can_wait_for(cells: int) -> bool:
    """Whether a matrix of this size is better left to NumPy, for now."""
    return can_wait(_multiply_tasks, cells)
