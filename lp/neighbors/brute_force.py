"""Nearest neighbours by comparing everything with everything: GEMM, then a running shortlist."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from sklearn.utils.extmath import row_norms

from lp.gemm.centring import robust_centre
from lp.gemm.microkernel import round_up
from lp.runtime.arrays import Matrix
from lp.runtime.blas_limits import blas_threads
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered

from .insertion import LANES, insert
from .lanes import BLOCK, below, lowest_bit

# A block of this many queries by this many points stays in the last-level cache.
_QUERIES = 256
_POINTS = 2048
_RANKED_AT_ONCE = 1 << 15  # candidates, in one task
# float64 products can rank a query's neighbours up to this many of their distances from the origin.
_FLOAT64_REACH = 1e5


class Nearest(NamedTuple):
    """Each query's neighbours, nearest first. Both arrays are (queries, count)."""

    distances: np.ndarray
    rows: np.ndarray

    @classmethod
    def empty(cls, queries: int, count: int) -> Nearest:
        return cls(np.empty((queries, count)), np.empty((queries, count), np.int32))

    def part(self, queries: np.ndarray | slice) -> Nearest:
        return Nearest(self.distances[queries], self.rows[queries])

    def fill(self, queries: np.ndarray | slice, found: Nearest) -> None:
        self.distances[queries] = found.distances
        self.rows[queries] = found.rows


class Shortlists:
    """For each query q, the `count` points x with the least |x|^2 / 2 - q . x so far, in order."""

    def __init__(self, queries: int, count: int, dtype: DTypeLike) -> None:
        shape = (queries, round_up(count, LANES))
        self.padded_scores = np.full(shape, np.inf, dtype)
        self.padded_points = np.full(shape, -1, np.int32)
        self.scores = self.padded_scores[:, :count]
        self.points = self.padded_points[:, :count]

    def offer(
        self, queries: np.ndarray, points: np.ndarray, products: np.ndarray, halves: np.ndarray
    ) -> None:
        """`products` holds each q . x, and `halves` each |x|^2 / 2."""
        last = self.points.shape[1] - 1
        _offer(self.padded_scores, self.padded_points, last, queries, points, products, halves)

    def start(
        self, queries: np.ndarray, points: np.ndarray, products: np.ndarray, halves: np.ndarray
    ) -> None:
        """`offer` to empty lists. A bar that only the best pass saves most insertions."""
        last = self.points.shape[1] - 1
        if len(points) > last:
            bars = np.partition(halves - products, last, axis=1)[:, last, None]
            self.padded_scores[queries] = np.nextafter(bars, np.inf)
        self.offer(queries, points, products, halves)


@tiered(NUMPY_CELLS)
def _offer(
    scores: np.ndarray,
    best: np.ndarray,
    last: int,
    queries: np.ndarray,
    points: np.ndarray,
    products: np.ndarray,
    halves: np.ndarray,
) -> None:
    for row, q in enumerate(queries):
        worst = scores[q, last]
        mine = products[row]
        whole = len(points) - len(points) % BLOCK
        for first in range(0, whole, BLOCK):
            hits = below(halves, mine, first, worst)
            while hits:
                j = first + lowest_bit(hits)
                hits &= hits - 1
                insert(scores, best, q, halves[j] - mine[j], points[j])
                worst = scores[q, last]
        for j in range(whole, len(points)):
            score = halves[j] - products[row, j]
            if score < worst:
                insert(scores, best, q, score, points[j])
                worst = scores[q, last]


@stand_in(_offer)
def _numpy_offer(
    scores: np.ndarray,
    best: np.ndarray,
    last: int,
    queries: np.ndarray,
    points: np.ndarray,
    products: np.ndarray,
    halves: np.ndarray,
) -> None:
    all_scores = np.hstack([scores[queries], halves - products])
    all_points = np.hstack([best[queries], np.broadcast_to(points, products.shape)])
    least = np.argsort(all_scores, axis=1, kind="stable")[:, : scores.shape[1]]
    scores[queries] = np.take_along_axis(all_scores, least, axis=1)
    best[queries] = np.take_along_axis(all_points, least, axis=1)


@tiered(NUMPY_CELLS)
def _measure(
    Q: np.ndarray, X: np.ndarray, queries: np.ndarray, found: np.ndarray, squared: np.ndarray
) -> None:
    """Two candidates at a time, so that one is fetched while the other waits for memory."""
    real = squared.dtype.type
    for q in queries:
        for slot in range(0, found.shape[1], 2):
            next_slot = min(slot + 1, found.shape[1] - 1)
            point = X[found[q, slot]]
            next_point = X[found[q, next_slot]]
            total = next_total = real(0)
            for f in range(len(point)):
                gap = real(Q[q, f]) - point[f]
                next_gap = real(Q[q, f]) - next_point[f]
                total += gap * gap
                next_total += next_gap * next_gap
            squared[q, slot] = total if found[q, slot] >= 0 else np.inf
            squared[q, next_slot] = next_total if found[q, next_slot] >= 0 else np.inf


@stand_in(_measure)
def _numpy_measure(
    Q: np.ndarray, X: np.ndarray, queries: np.ndarray, found: np.ndarray, squared: np.ndarray
) -> None:
    for slot, points in enumerate(found[queries].T):
        gaps = Q[queries].astype(squared.dtype) - X[points]
        squared[queries, slot] = np.where(points >= 0, row_norms(gaps, squared=True), np.inf)


def rank(
    Q: Matrix,
    X: Matrix,
    found: np.ndarray,
    count: int,
    order: np.ndarray,
    threads: int,
    dtype: DTypeLike = float,
) -> Nearest:
    """The nearest `count` of each query's candidates, by subtraction, which cannot cancel.

    The queries are visited in `order`.
    """
    found = np.ascontiguousarray(found)
    squared = np.empty(found.shape, dtype)
    size = max(1, min(4 * _QUERIES, _RANKED_AT_ONCE // found.shape[1]))
    nearest = Nearest.empty(len(found), count)

    def rank_block(first: int) -> None:
        queries = order[first : first + size]
        if sp.issparse(X):
            for slot, points in enumerate(found[queries].T):
                squared[queries, slot] = row_norms(Q[queries] - X[points], squared=True)
        else:
            _measure(Q, X, queries, found, squared)
        slots = np.argsort(squared.take(queries, axis=0), axis=1, kind="stable")[:, :count]
        places = slots + found.shape[1] * queries[:, None]
        distances = np.sqrt(squared.take(places), dtype=float)
        nearest.fill(queries, Nearest(distances, found.take(places)))

    map_tasks(rank_block, range(0, len(order), size), threads)
    return nearest


def distances_from(point: Matrix, X: Matrix, threads: int) -> np.ndarray:
    """How far each row of X is from the one row of `point`."""
    only_candidate = np.zeros((X.shape[0], 1), np.int32)
    return rank(X, point, only_candidate, 1, np.arange(X.shape[0]), threads).distances[:, 0]


def shortlist(
    Q: Matrix, X: Matrix, count: int, threads: int, progress: Progress | None = None
) -> Shortlists:
    """Each query's best `count` points. The queries should lie near the origin."""
    lists = Shortlists(Q.shape[0], count, X.dtype)
    halves = row_norms(X, squared=True) / 2
    numbers = np.arange(max(X.shape[0], Q.shape[0]))
    starts = range(0, X.shape[0], _POINTS)
    parts = [slice(first, min(first + _POINTS, X.shape[0])) for first in starts]
    blocks = [sp.csr_array(X[part].T) if sp.issparse(X) else X[part].T for part in parts]

    def search_block(first: int) -> None:
        rows = slice(first, min(first + _QUERIES, Q.shape[0]))
        for part, block in zip(parts, blocks, strict=True):
            products = Q[rows] @ block
            if not isinstance(products, np.ndarray):
                products = products.toarray()
            lists.offer(numbers[rows], numbers[part], products, halves[part])
        if progress:
            progress.advance(_QUERIES)

    with blas_threads(1):
        map_tasks(search_block, range(0, Q.shape[0], _QUERIES), threads)
    return lists


def without_cancellation(
    search_around: Callable[[Matrix, np.ndarray], Nearest], Q: Matrix, origin: Matrix, threads: int
) -> Nearest:
    """Search for all of Q around `origin`, and again around any group that lies too far from it.

    `search_around(origin, queries)` searches by products for those rows of Q, with the origin
    moved to the one row of `origin`.
    """
    queries = np.arange(Q.shape[0])
    nearest = search_around(origin, queries)
    offsets = distances_from(origin, Q, threads)
    while True:
        radii = nearest.distances[queries, -1]
        queries = queries[(offsets > _FLOAT64_REACH * radii) & (radii > 0)]
        if len(queries) == 0:
            return nearest
        origin = Q[queries[:1]].astype(float)
        nearest.fill(queries, search_around(origin, queries))
        offsets = distances_from(origin, Q[queries], threads)


def _moved(X: Matrix, origin: Matrix) -> Matrix:
    return X - (origin[np.zeros(X.shape[0], int)] if sp.issparse(X) else origin)


def search(Q: Matrix, X: Matrix, count: int, threads: int, progress: Progress) -> Nearest:
    """The `count` rows of X that are nearest to each row of Q."""

    def search_around(origin: Matrix, queries: np.ndarray) -> Nearest:
        some = Q if len(queries) == Q.shape[0] else Q[queries]
        points = _moved(X, origin)
        moved_queries = points if some is X else _moved(some, origin)
        found = shortlist(moved_queries, points, count, threads, progress).points
        return rank(some, X, found, count, np.arange(len(queries)), threads)

    progress.stage("finding neighbours", Q.shape[0])
    origin = sp.csr_array((1, X.shape[1])) if sp.issparse(X) else robust_centre(X)[None]
    return without_cancellation(search_around, Q, origin, threads)
