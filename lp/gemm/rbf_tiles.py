"""Tiles of RBF weights, exp(-gamma |x - y|^2), made while they are in cache."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.spatial.distance import cdist

from lp.runtime.compiler import inlined, jit
from lp.runtime.floats import decay, numpy_decay
from lp.runtime.threads import claim
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered

from . import tuning
from .centring import robust_centre
from .microkernel import PANEL_BYTES, STREAMS, TILE_WIDTH, aligned_zeros, outer_tile, round_up

# A multiple of every register tile; a tile and its prefetched successor fit a 256 KiB L2.
TILE = 96
# Up to here, subtracting coordinates is as quick as a GEMM, and it cannot cancel.
_FEW_FEATURES = 6
_WEIGHT_ERROR = 1e-12
WHOLE = (TILE, TILE, False)
_RUN = 16  # columns: whole vectors on every processor
_NO_ENDS = np.empty(0, np.int64)
_FARTHEST = 1e15  # in bandwidths; float32 can still sum such squares


def to_blocks(A: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """blocks[b, c, i] = A[b * TILE + i, c], padded by zeros."""
    whole, rest = divmod(len(A), TILE)
    count = whole + (rest > 0)
    columns = A.shape[1]
    blocks = aligned_zeros(count * columns * TILE, dtype).reshape(count, columns, TILE)
    blocks[:whole] = A[: whole * TILE].reshape(whole, TILE, columns).transpose(0, 2, 1)
    blocks[whole:, :, :rest] = A[whole * TILE :].T
    return blocks


def from_blocks(blocks: np.ndarray, rows: int) -> np.ndarray:
    return np.ascontiguousarray(blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:rows])


class PointBlocks(NamedTuple):
    """Two sets of points in blocks. A last feature is added to each squared distance."""

    left: np.ndarray
    right: np.ndarray
    gamma: float
    by_gemm: bool


def point_blocks(
    left: np.ndarray,
    right: np.ndarray,
    gamma: float,
    dtype: DTypeLike = np.float64,
    *,
    shift: np.ndarray | None = None,
    by_gemm: bool | None = None,
) -> PointBlocks:
    """Prepare the weights exp(-gamma (|left_i - right_k|^2 - shift_k)).

    Distances come from a GEMM where that is quicker and accurate, unless `by_gemm` decides.
    """
    one_set = left is right and shift is None
    added = 0.0 if shift is None else -shift
    many_features = left.shape[1] > _FEW_FEATURES
    if dtype == np.float32 or by_gemm or many_features:
        centre = robust_centre(left)
        centred = [_in_bandwidths(side - centre, gamma) for side in (left, right)]
        if by_gemm is None:  # |x|^2 - 2xy + |y|^2 cancels far from the origin
            error = np.finfo(float).eps * max(_squares(side).max() for side in centred)
            by_gemm = many_features and error < _WEIGHT_ERROR
        if by_gemm or dtype == np.float32:
            left, right = centred
            added = added * gamma
            gamma = 1.0

    def blocks(side: np.ndarray, added: np.ndarray | float) -> np.ndarray:
        features = np.empty((len(side), side.shape[1] + 1))
        features[:, :-1] = side
        features[:, -1] = _squares(side) + added if by_gemm else added
        return to_blocks(features, dtype)

    left_blocks = blocks(left, 0.0)
    right_blocks = left_blocks if one_set else blocks(right, added)
    return PointBlocks(left_blocks, right_blocks, float(gamma), bool(by_gemm))


def _in_bandwidths(X: np.ndarray, gamma: float) -> np.ndarray:
    """X is overwritten."""
    X *= np.sqrt(gamma)
    return np.clip(X, -_FARTHEST, _FARTHEST, out=X)


def _squares(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


@inlined
def fill_tile(
    points: PointBlocks,
    row: int,
    column: int,
    out: np.ndarray,
    at: int,
    step: int,
    gap: int,
    part: tuple[int, int, bool] = WHOLE,
) -> None:
    """Write one tile of weights into flat `out`, row i at `at + i // 4 * step + i % 4 * gap`.

    `part` may spare work: how many rows and columns are needed, and whether only the upper half.
    """
    left = points.left[row]
    right = points.right[column]
    features = len(left) - 1
    height = PANEL_BYTES // out.itemsize
    real = out.dtype.type
    gamma = real(points.gamma)
    factor = real(-2 if points.by_gemm else 1)
    sums = np.empty((TILE_WIDTH, TILE), out.dtype)
    rows, columns, upper = part
    for first in range(0, rows, TILE_WIDTH):
        low = np.uintp(first // _RUN * _RUN if upper else 0)
        high = np.uintp(columns)
        sums.fill(0)
        if points.by_gemm:
            for k in range(0, TILE, height):
                outer_tile(
                    (right, k, STREAMS * TILE, TILE),
                    (left, first, TILE),
                    (sums, k, TILE),
                    features,
                    TILE_WIDTH,
                    (0, 0),
                )
        else:
            for f in range(features):
                for j in range(TILE_WIDTH):
                    x = left[f, first + j]
                    for k in range(low, high):
                        sums[j, k] += (right[f, k] - x) * (right[f, k] - x)
        for j in range(TILE_WIDTH):
            i = first + j
            added = left[features, i]
            start = at + i // STREAMS * step + i % STREAMS * gap
            weights = out[start : start + TILE]
            for k in range(low, high):
                squared = factor * sums[j, k] + added + right[features, k]
                weights[k] = decay(max(gamma * squared, real(0)))


@inlined
def fill_graph_tile(
    points: PointBlocks,
    row: int,
    column: int,
    out: np.ndarray,
    at: int,
    step: int,
    gap: int,
    part: tuple[int, int, bool] = WHOLE,
) -> None:
    """As `fill_tile`, for one set of points, of which none is its own neighbour."""
    fill_tile(points, row, column, out, at, step, gap, part)
    if row == column:
        for i in range(TILE):
            out[at + i // STREAMS * step + i % STREAMS * gap + i] = 0


@tiered(NUMPY_CELLS)
def _tile_tasks(
    queue: np.ndarray, points: PointBlocks, W: np.ndarray, rows: int, columns: int, ends: np.ndarray
) -> None:
    stride = W.shape[1]
    flat = W.reshape(-1)
    upper = len(ends) > 0
    row = claim(queue)
    while row >= 0:
        for column in range(row if upper else 0, len(points.right)):
            first = column * TILE
            last = ends[row * TILE] if upper and first + TILE <= rows else columns
            if first < last:
                width = min(-(-(last - first) // _RUN) * _RUN, TILE)
                part = (min(rows - row * TILE, TILE), width, upper and row == column)
                at = row * TILE * stride + first
                fill_graph_tile(points, row, column, flat, at, STREAMS * stride, stride, part)
        row = claim(queue)


@stand_in(_tile_tasks)
def _numpy_tiles(
    queue: np.ndarray, points: PointBlocks, W: np.ndarray, rows: int, columns: int, ends: np.ndarray
) -> None:
    X = from_blocks(points.left[:, :-1], len(points.left) * TILE)
    W[:, : len(X)] = numpy_decay(points.gamma * cdist(X[: len(W)], X, "sqeuclidean"))
    np.fill_diagonal(W, 0)


def padded_weights(
    points: PointBlocks, rows: int, columns: int, threads: int, ends: np.ndarray = _NO_ENDS
) -> np.ndarray:
    """The first `rows` rows of W, in an array that is padded beyond `columns` >= its points.

    With `ends`, which are equal within a tile, only the upper part is made, and W[i, ends[i]:rows]
    is zero.
    """
    # An odd number of cache lines in a row spreads a column over all cache sets.
    shape = round_up(rows, TILE), round_up(max(columns, len(points.right) * TILE), 16) + 8
    W = aligned_zeros(shape[0] * shape[1], float).reshape(shape)
    work = W.size * (20 + points.left.shape[1]) / (2 if len(ends) else 1)
    tuning.run_work(_tile_tasks, len(W) // TILE, work, threads, points, W, rows, columns, ends)
    for first in range(0, len(ends), TILE):
        W[first : first + TILE, ends[first] : rows] = 0
    return W


def boxes(X: np.ndarray, block: int = TILE) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper corner of each block's bounding box."""
    starts = np.arange(0, len(X), block)
    return np.minimum.reduceat(X, starts), np.maximum.reduceat(X, starts)


@jit
def box_gaps(
    low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray
) -> np.ndarray:
    """A lower bound on the squared distance between any points of two blocks."""
    gaps = np.zeros((len(low), len(other_low)))
    for a in range(len(low)):
        for b in range(len(other_low)):
            for f in range(low.shape[1]):
                gaps[a, b] += (
                    max(0.0, low[a, f] - other_high[b, f], other_low[b, f] - high[a, f]) ** 2
                )
    return gaps
