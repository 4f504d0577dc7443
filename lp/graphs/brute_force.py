"""Nearest neighbours by comparing everything with everything: GEMM, then a running shortlist."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import row_norms

from ..kernels.blas_limits import blas_threads
from ..kernels.compiler import jit
from ..kernels.insertion import LANES, insert
from ..kernels.microkernel import round_up
from ..kernels.threads import map_tasks
from ..progress import Progress

_QUERIES, _POINTS = 256, 2048  # a block of products stays in the last-level cache


class Shortlists:
    """For each query, the `count` points with the least |x|^2 / 2 - q . x so far, in order."""

    def __init__(self, queries: int, count: int, dtype: Any) -> None:
        shape = queries, round_up(count, LANES)
        self.padded = np.full(shape, np.inf, dtype), np.full(shape, -1, np.int32)
        self.scores, self.points = (table[:, :count] for table in self.padded)

    def offer(
        self, queries: np.ndarray, points: np.ndarray, products: np.ndarray, halves: np.ndarray
    ) -> None:
        _offer(*self.padded, self.points.shape[1] - 1, queries, points, products, halves)


@jit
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
        for j in range(len(points)):
            score = halves[j] - products[row, j]
            if score < worst:
                insert(scores, best, q, score, points[j])  # type: ignore[call-arg]
                worst = scores[q, last]


@jit
def _measure(
    Q: np.ndarray, X: np.ndarray, queries: np.ndarray, found: np.ndarray, squared: np.ndarray
) -> None:
    real = squared.dtype.type
    for q in queries:
        for slot in range(found.shape[1]):
            point, total = X[found[q, slot]], real(0)
            for f in range(len(point)):
                gap = real(Q[q, f]) - point[f]
                total += gap * gap
            squared[q, slot] = total if found[q, slot] >= 0 else np.inf


def rank(
    Q: np.ndarray,
    X: np.ndarray,
    found: np.ndarray,
    count: int,
    order: np.ndarray,
    threads: int,
    dtype: Any = float,
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest `count` of each query's candidates, by subtraction, which cannot cancel."""
    found, squared = np.ascontiguousarray(found), np.empty(found.shape, dtype)

    def rank_block(first: int) -> None:
        queries = order[first : first + 4 * _QUERIES]
        _measure(Q, X, queries, found, squared)
        by_distance = np.argsort(squared[queries], axis=1, kind="stable")
        for table in (squared, found):
            table[queries] = np.take_along_axis(table[queries], by_distance, axis=1)

    map_tasks(rank_block, range(0, len(Q), 4 * _QUERIES), threads)
    return np.sqrt(squared[:, :count], dtype=float), np.ascontiguousarray(found[:, :count])


def shortlist(
    Q: Any, X: Any, count: int, threads: int, progress: Progress | None = None
) -> Shortlists:
    """Each query's best `count` points. Dense data should be centred."""
    lists = Shortlists(Q.shape[0], count, X.dtype)
    halves = row_norms(X, squared=True) / 2
    numbers = np.arange(max(X.shape[0], Q.shape[0]))
    parts = [
        slice(first, min(first + _POINTS, X.shape[0])) for first in range(0, X.shape[0], _POINTS)
    ]
    blocks = [X[part].T.tocsr() if sp.issparse(X) else X[part].T for part in parts]

    def search_block(first: int) -> None:
        rows = slice(first, min(first + _QUERIES, Q.shape[0]))
        for part, block in zip(parts, blocks, strict=True):
            products = Q[rows] @ block
            products = products.toarray() if sp.issparse(products) else products
            lists.offer(numbers[rows], numbers[part], products, halves[part])
        if progress:
            progress.advance(_QUERIES)

    with blas_threads(1):
        map_tasks(search_block, range(0, Q.shape[0], _QUERIES), threads)
    return lists


def search(
    Q: Any, X: Any, count: int, threads: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and numbers of, the `count` rows of X nearest to each row of Q."""
    progress.stage("finding neighbours", Q.shape[0])
    if sp.issparse(X):
        lists = shortlist(Q, X, count, threads, progress)
        lengths = row_norms(Q, squared=True)[:, None]
        squared = lengths + 2 * lists.scores
        return np.sqrt(np.where(squared > 1e-14 * lengths, squared, 0)), lists.points
    centre = X.mean(axis=0, dtype=float)
    centred = X - centre
    found = shortlist(centred if Q is X else Q - centre, centred, count, threads, progress).points
    return rank(Q, X, found, count, np.arange(len(Q)), threads)
