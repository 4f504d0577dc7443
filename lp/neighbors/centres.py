"""Each point's nearest centre: a float32 product on the core's micro-kernel, then a proof.

The product scores |c|^2 / 2 - x . c. Where the two best scores are closer than their rounding
error, the point is measured again by subtraction in float64, so the answer is always exact.
"""

from functools import cached_property

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from lp.gemm.centring import robust_centre, spread_rows
from lp.gemm.microkernel import STREAMS, TILE_VECTORS, TILE_WIDTH, outer_tile, panel_height
from lp.runtime.compiler import jit
from lp.runtime.intrinsics import Context, Lowering, Signature, Typing, Values, data_of, intrinsic
from lp.runtime.threads import claim, run_tasks
from lp.runtime.vectors import Vectors

LARGEST = 1e140  # of a coordinate, so that sums of squares stay finite
_HEIGHT = panel_height(np.float32)
_ROWS_PER_TASK = 256
_WORK_PER_THREAD = 1 << 20  # multiplications that are worth waking a thread for
_ORIGIN_ROWS = 9  # whose median is the origin: few, because each batch needs its own
_EPSILON = float(np.finfo(np.float32).eps)


@intrinsic
def _keep_least(
    typing: Typing,
    scores: types.Array,
    kept: types.Array,
    first: types.Integer,
    width: types.Integer,
) -> Lowering:
    """Fold `width` rows of scores into kept = (least, second least, where), and zero them."""

    def emit(context: Context, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        tile = data_of(context, builder, scores, args[0])
        best = data_of(context, builder, kept, args[1])
        v = Vectors(builder, tile.type.pointee, 4)
        for part in range(TILE_VECTORS):
            places = [v.at(best, row * _HEIGHT + part * v.lanes) for row in range(3)]
            state = [cgutils.alloca_once_value(builder, v.load(place)) for place in places]
            with cgutils.for_range(builder, args[3]) as loop:
                at = v.at(v.at(tile, part * v.lanes), loop.index, loop.index.type(_HEIGHT))
                score = v.load(at)
                least, second, where = map(builder.load, state)
                v.store(at, v.type(None))
                number = builder.sitofp(builder.add(args[2], loop.index), tile.type.pointee)
                wins = builder.fcmp_ordered("<", score, least)
                loser = builder.select(wins, least, score)
                closer = builder.fcmp_ordered("<", loser, second)
                builder.store(builder.select(wins, score, least), state[0])
                builder.store(builder.select(closer, loser, second), state[1])
                builder.store(builder.select(wins, v.spread(number, v.lanes), where), state[2])
            for place, value in zip(places, state, strict=True):
                v.store(place, builder.load(value))

    return types.void(scores, kept, types.int64, types.int64), emit


@jit
def squared_distance(A: np.ndarray, a: int, B: np.ndarray, b: int) -> float:
    total = 0.0
    for f in range(A.shape[1]):
        gap = A[a, f] - B[b, f]
        total += gap * gap
    return total


@jit
def _pack(centres: np.ndarray, origin: np.ndarray, table: np.ndarray) -> None:
    """A very far centre overflows here. It then scores infinity or NaN, and neither can win."""
    count, features = centres.shape
    for j in range(count):
        tile, column = divmod(j, TILE_WIDTH)
        half = 0.0
        for f in range(features):
            gap = origin[f] - centres[j, f]
            table[tile, f, column] = gap
            half += gap * gap / 2
        table[tile, features, column] = half


@jit
def _measure_all(X: np.ndarray, row: int, centres: np.ndarray) -> tuple[int, float]:
    """The nearest centre in float64, and of equally near ones the first."""
    best = 0
    least = np.inf
    for j in range(len(centres)):
        squared = squared_distance(X, row, centres, j)
        if squared < least:
            best = j
            least = squared
    return best, least


@jit
def _assign(
    queue: np.ndarray,
    X: np.ndarray,
    centres: np.ndarray,
    origin: np.ndarray,
    table: np.ndarray,
    labels: np.ndarray,
    squared: np.ndarray,
) -> None:
    count, features = centres.shape
    depth = features + 1
    rounding = (features + 4) * _EPSILON
    panel = np.ones((depth, _HEIGHT), np.float32)
    scores = np.zeros((TILE_WIDTH, _HEIGHT), np.float32)
    kept = np.empty((3, _HEIGHT), np.float32)
    task = claim(queue)
    while task >= 0:
        for top in range(task * _ROWS_PER_TASK, min((task + 1) * _ROWS_PER_TASK, len(X)), _HEIGHT):
            rows = min(_HEIGHT, len(X) - top)
            for i in range(rows):
                for f in range(features):
                    panel[f, i] = X[top + i, f] - origin[0, f]
                kept[0, i] = np.inf
                kept[1, i] = np.inf
                kept[2, i] = 0
            for tile in range(len(table)):
                width = min(TILE_WIDTH, count - tile * TILE_WIDTH)
                points = (panel, 0, STREAMS * _HEIGHT, _HEIGHT)
                some = (table, tile * depth * TILE_WIDTH, TILE_WIDTH)
                outer_tile(points, some, (scores, 0, _HEIGHT), depth, width, (0, 0))
                _keep_least(scores, kept, tile * TILE_WIDTH, width)
            for i in range(rows):
                row = top + i
                best = int(kept[2, i])
                least = squared_distance(X, row, centres, best)
                # A rival lies within the sum of these two lengths of the origin.
                reach = 4 * (squared_distance(X, row, origin, 0) + least)
                if not (kept[1, i] - kept[0, i] > rounding * reach + 1e-36 and reach < 1e36):
                    best, least = _measure_all(X, row, centres)
                labels[row] = best
                squared[row] = least
        task = claim(queue)


class Points:
    """Rows of a C-contiguous float32 or float64 matrix, ready to meet centres."""

    def __init__(self, X: np.ndarray, threads: int) -> None:
        self.X = X
        self.threads = threads

    @cached_property
    def origin(self) -> np.ndarray:
        """A point amid the rows, (1, features). Far from it, the product would cancel."""
        return robust_centre(self.X[spread_rows(len(self.X), _ORIGIN_ROWS)])[None]

    def nearest(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest of the float64 `centres`, and its squared distance."""
        X = self.X
        count, features = centres.shape
        table = np.empty((-(-count // TILE_WIDTH), features + 1, TILE_WIDTH), np.float32)
        _pack(centres, self.origin[0], table)
        labels = np.empty(len(X), np.int32)
        squared = np.empty(len(X))
        threads = min(self.threads, 1 + X.size * (count + 32) // _WORK_PER_THREAD)
        tasks = -(-len(X) // _ROWS_PER_TASK)
        run_tasks(_assign, tasks, threads, X, centres, self.origin, table, labels, squared)
        return labels, squared
