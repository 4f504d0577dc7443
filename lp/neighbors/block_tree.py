"""Exact nearest neighbours by a k-d tree that is walked by a block of near queries together.

Above a few dimensions, a query visits hundreds of leaves, and a plain tree spends its time on
mispredicted branches. Here a box is tested against a whole block of queries, and a query against a
whole leaf, in vector instructions. Distances come from subtraction, so they do not cancel.
"""

from typing import NamedTuple, Self

import numpy as np

from lp.runtime.compiler import inlined, jit
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from .brute_force import Nearest, Shortlists
from .insertion import insert
from .lanes import BLOCK, lowest_bit, near_box, near_point
from .spatial import bisect

_BLOCKS_PER_TASK = 32
_DEEPEST = 64


class BlockTree(NamedTuple):
    """Node 1 is the root, node i has the children 2i and 2i + 1, and the later half are leaves."""

    boxes: np.ndarray  # (nodes, 2, features): the least and the greatest coordinates
    leaf_blocks: np.ndarray  # (leaves,): each leaf's block, unless its box is empty
    blocks: np.ndarray  # (blocks, features, BLOCK): the points, padded with infinity
    order: np.ndarray  # the points' rows in X

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        order, edges = bisect(X, BLOCK)
        points = np.full((-(-len(X) // BLOCK) * BLOCK, X.shape[1]), np.inf)
        points[: len(X)] = X.take(order, axis=0)
        leaves = len(edges) - 1
        low = np.full((2 * leaves, X.shape[1]), np.inf)
        high = -low
        filled = np.flatnonzero(np.diff(edges))
        for corners, extreme in ((low, np.minimum), (high, np.maximum)):
            corners[leaves + filled] = extreme.reduceat(points[: len(X)], edges[filled])
            for level in reversed(range(leaves.bit_length() - 1)):
                children = corners[2 << level : 4 << level]
                corners[1 << level : 2 << level] = extreme(children[::2], children[1::2])
        blocks = points.reshape(-1, BLOCK, X.shape[1]).transpose(0, 2, 1).copy()
        return cls(np.stack([low, high], axis=1), edges[:-1] // BLOCK, blocks, order)

    def search(self, queries: BlockTree, count: int, threads: int, progress: Progress) -> Nearest:
        """The `count` points that are nearest to each point of `queries`."""
        nearest = Nearest.empty(len(queries.order), count)

        def search_some(first: int) -> None:
            rows = queries.order[first * BLOCK : (first + _BLOCKS_PER_TASK) * BLOCK]
            blocks = queries.blocks[first : first + _BLOCKS_PER_TASK]
            Q = blocks.transpose(0, 2, 1).copy().reshape(-1, blocks.shape[1])[: len(rows)]
            lists = Shortlists(len(rows), count, float)
            _walk(self, blocks, Q, lists.padded_scores, lists.padded_points, count - 1)
            nearest.fill(rows, Nearest(np.sqrt(lists.scores), self.order[lists.points]))
            progress.advance(len(rows))

        map_tasks(search_some, range(0, len(queries.blocks), _BLOCKS_PER_TASK), threads)
        return nearest


@inlined
def _distance_to_box(boxes: np.ndarray, node: int, point: np.ndarray) -> float:
    total = 0.0
    for f in range(len(point)):
        total += (min(max(point[f], boxes[node, 0, f]), boxes[node, 1, f]) - point[f]) ** 2
    return total


@jit
def _walk(
    tree: BlockTree,
    blocks: np.ndarray,
    Q: np.ndarray,
    scores: np.ndarray,
    best: np.ndarray,
    last: int,
) -> None:
    """Fill each query's shortlist. `blocks` and Q hold the same queries, in two layouts."""
    boxes = tree.boxes
    points = tree.blocks
    leaves = len(tree.leaf_blocks)
    waiting = np.empty(_DEEPEST, np.int64)
    bars = np.empty(BLOCK)  # each query's squared distance to the last of its list
    squared = np.empty(BLOCK)
    centre = np.empty(Q.shape[1])
    for block in range(len(blocks)):
        first = block * BLOCK
        size = min(BLOCK, len(Q) - first)
        for lane in range(BLOCK):
            bars[lane] = np.inf if lane < size else 0.0
        for f in range(len(centre)):
            centre[f] = 0
            for lane in range(size):
                centre[f] += Q[first + lane, f] / size
        waiting[0] = 1
        depth = 1
        while depth:
            depth -= 1
            node = waiting[depth]
            visitors = near_box(blocks, block, boxes, node, bars, squared)
            if visitors and node < leaves:
                left = _distance_to_box(boxes, 2 * node, centre)
                right = _distance_to_box(boxes, 2 * node + 1, centre)
                nearer_child = 2 * node + (right < left)
                waiting[depth] = nearer_child ^ 1
                waiting[depth + 1] = nearer_child
                depth += 2
                continue
            while visitors:
                lane = lowest_bit(visitors)
                visitors &= visitors - 1
                q = first + lane
                leaf = tree.leaf_blocks[node - leaves]
                hits = near_point(points, leaf, Q, q, bars[lane], squared)
                while hits:
                    slot = lowest_bit(hits)
                    hits &= hits - 1
                    insert(scores, best, q, squared[slot], leaf * BLOCK + slot)
                    bars[lane] = scores[q, last]
