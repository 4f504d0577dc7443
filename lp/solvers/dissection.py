"""Nested dissection (George 1973): an elimination order that keeps a sparse graph sparse.

Points are halved by position, and the points that tie two halves together form a separator,
which is eliminated after both. Leaves and separators are the nodes of a complete binary tree.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lp.neighbors.spatial import bisect
from lp.runtime.compiler import inlined
from lp.runtime.tiers import LOOP_CELLS, by_element, tiered

_LEAF_SIZE = 32


class Dissection(NamedTuple):
    """The tree's nodes in postorder. Points are numbered by their place in `order`."""

    order: np.ndarray
    place: np.ndarray  # the inverse of order, or -1 for a point that is not solved for
    heights: np.ndarray  # a node of height h > 0 has the children node - 2^h and node - 1
    starts: np.ndarray  # a node eliminates the points starts[node] to starts[node + 1]
    border_starts: np.ndarray
    borders: np.ndarray  # the later points that a node's are tied to by then, in order

    def front_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """For each node, the points that it eliminates and the points in its front."""
        own = np.diff(self.starts)
        return own, own + np.diff(self.border_starts)


@inlined
def _is_across(leaf: int, other: int, height: int) -> bool:
    """Whether the leaf `other` lies across the cut at `height`. -1 is on neither side."""
    return other >= 0 and (leaf ^ other) >> (height - 1) != 0


@tiered(LOOP_CELLS)
def _crossed_cuts(starts: np.ndarray, ends: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """For each point, a bit for each cut that one of its edges crosses."""
    crossed = np.zeros(len(leaves), np.int64)
    for i in range(len(leaves)):
        if leaves[i] >= 0:
            for e in range(starts[i], starts[i + 1]):
                if leaves[ends[e]] >= 0:
                    crossed[i] |= leaves[i] ^ leaves[ends[e]]
    return crossed


@tiered(LOOP_CELLS)
def _cut(
    starts: np.ndarray,
    ends: np.ndarray,
    leaves: np.ndarray,
    points: np.ndarray,
    height: int,
    counts: np.ndarray,
) -> None:
    """Put an end of each edge across the cut into the separator, by setting its leaf to -1.

    `points` may have such edges, and `counts` is filled with how many. The end with more is
    preferred, which keeps the separator small.
    """
    starts = by_element(starts)
    ends = by_element(ends)
    leaves = by_element(leaves)
    counts = by_element(counts)
    for choosing in range(2):  # the first pass only counts
        for i in points:
            if leaves[i] < 0:
                continue
            count = 0
            most = 0
            for e in range(starts[i], starts[i + 1]):
                if _is_across(leaves[i], leaves[ends[e]], height):
                    count += 1
                    most = max(most, counts[ends[e]])
            counts[i] = count
            if choosing and count >= max(most, 1):
                leaves[i] = -1
            elif choosing:
                for e in range(starts[i], starts[i + 1]):
                    if _is_across(leaves[i], leaves[ends[e]], height):
                        leaves[ends[e]] = -1


def _separate(pattern: sp.csr_array, leaves: np.ndarray, depth: int) -> np.ndarray:
    """Each point's height in the tree. `leaves` holds its leaf, or -1 if it is not solved for."""
    leaves = leaves.copy()
    heights = np.zeros(len(leaves), np.int64)
    counts = np.zeros(len(leaves), np.int64)
    crossed = _crossed_cuts(pattern.indptr, pattern.indices, leaves)
    for height in range(depth, 0, -1):
        points = np.flatnonzero(crossed & 1 << (height - 1))
        points = points[leaves[points] >= 0]
        _cut(pattern.indptr, pattern.indices, leaves, points, height, counts)
        heights[points[leaves[points] < 0]] = height
    return heights


@tiered(LOOP_CELLS)
def _find_borders(starts: np.ndarray, ends: np.ndarray, tree: Dissection, seen: np.ndarray) -> int:
    """Fill in the borders, unsorted. Returns how much room they need, at least."""
    used = 0
    for node in range(len(tree.heights)):
        last = tree.starts[node + 1]
        if used + len(tree.order) - last > len(tree.borders):
            return used + len(tree.order)
        for k in range(tree.starts[node], last):
            for e in range(starts[tree.order[k]], starts[tree.order[k] + 1]):
                j = tree.place[ends[e]]
                if j >= last and seen[j] != node:
                    seen[j] = node
                    tree.borders[used] = j
                    used = used + 1
        for side in range(2 if tree.heights[node] else 0):
            child = node - (1 << tree.heights[node] * side)
            for j in tree.borders[tree.border_starts[child] : tree.border_starts[child + 1]]:
                if j >= last and seen[j] != node:
                    seen[j] = node
                    tree.borders[used] = j
                    used = used + 1
        tree.border_starts[node + 1] = used
    return used


def dissect(pattern: sp.csr_array, positions: np.ndarray, free: np.ndarray) -> Dissection:
    """Order the points numbered in `free`. `pattern` has an entry both ways for each edge."""
    by_position, edges = bisect(positions[free], _LEAF_SIZE)
    depth = (len(edges) - 2).bit_length()
    points = free[by_position]
    leaves = np.full(pattern.shape[0], -1)
    leaves[points] = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    height = _separate(pattern, leaves, depth)[points]

    heights = np.zeros(1, np.int64)
    for level in range(1, depth + 1):
        heights = np.concatenate([heights, heights, [level]])
    # In postorder, a node comes `height` places after the last leaf below it.
    nodes = np.flatnonzero(heights == 0)[leaves[points] | (1 << height) - 1] + height
    order = points[np.argsort(nodes, kind="stable")]
    place = np.full(pattern.shape[0], -1)
    place[order] = np.arange(len(order))
    starts = np.concatenate([[0], np.cumsum(np.bincount(nodes, minlength=len(heights)))])

    room = 8 * len(order)
    while True:
        border_starts = np.zeros(len(heights) + 1, np.int64)
        tree = Dissection(order, place, heights, starts, border_starts, np.empty(room, np.int64))
        used = _find_borders(pattern.indptr, pattern.indices, tree, np.full(len(order), -1))
        if used <= room:
            break
        room = 2 * used
    # With a different offset for each node, one sort puts all the borders in order.
    base = np.repeat(np.arange(len(heights)) * len(order), np.diff(tree.border_starts))
    return tree._replace(borders=np.sort(tree.borders[:used] + base) - base)
