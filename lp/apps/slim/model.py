"""The estimator, and its recommendations."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from lp.neighbors.brute_force import Shortlists
from lp.neighbors.insertion import insert
from lp.runtime.compiler import announce_compiling, jit
from lp.runtime.machine import available_memory, require_memory
from lp.runtime.options import positive_integer, threads_for
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks, run_tasks

from . import descent, matrix

_MOST_STORED = 1 << 30  # bytes of the Gram matrix: the rows that cost most to make again
_ITEMS_PER_TASK, _USERS_PER_TASK = 32, 256


def _parts(M: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return M.indptr.astype(np.int64), M.indices.astype(np.int32, copy=False), M.data


def _gram(A: Any, threads: int) -> Any:
    columns, rows, size = _parts(A.tocsc()), _parts(A), A.shape[1]
    work = np.bincount(A.indices, np.repeat(lengths := np.diff(A.indptr), lengths), size)
    room = min(_MOST_STORED, available_memory() // 4) // (4 * size)
    items = np.argsort(-work, kind="stable")[: min(room, int((work > size / 16).sum()))]
    stored, table = np.full(size, -1), np.empty((len(items), size), np.float32)
    stored[items] = range(len(items))
    run_tasks(descent.store_rows, len(items), threads, columns, rows, items, table)
    return columns, rows, stored, table, np.bincount(A.indices, A.data**2, size)


@jit
def _choose(
    seen: Any, scores: Any, popular: np.ndarray, least: np.ndarray, best: np.ndarray, count: int
) -> None:
    """Each user's best unseen items into `best`, with minus their scores in `least`."""
    taken = np.full(len(popular), -1)
    for user in range(len(best)):
        for entry in range(seen[0][user], seen[0][user + 1]):
            taken[seen[1][entry]] = user
        for entry in range(scores[0][user], scores[0][user + 1]):
            item, score = scores[1][entry], np.float32(-scores[2][entry])
            if taken[item] != user and score < min(0, least[user, count - 1]):
                taken[item] = user
                insert(least, best, user, score, item)  # type: ignore[call-arg]
        for item in popular:
            if best[user, count - 1] >= 0:
                break
            if taken[item] != user:
                insert(least, best, user, np.float32(0), item)  # type: ignore[call-arg]


class SLIM(BaseEstimator):
    """For each item j, minimises |a_j - A w|^2 / 2 + l2 |w|^2 / 2 + l1 |w|_1, w >= 0, w_j = 0.

    A is users by items, and `weights_[:, j]` is that w. With `n_neighbors`, only so many items,
    the most similar by cosine, may get weight. It ends once no weight moves by `tol` in a sweep.
    """

    def __init__(
        self,
        l1: float = 2,
        l2: float = 2,
        *,
        n_neighbors: int | None = None,
        tol: float = 1e-5,
        max_iter: int = 20_000,
        n_jobs: int | None = -1,
    ) -> None:
        self.l1, self.l2, self.n_neighbors = l1, l2, n_neighbors
        self.tol, self.max_iter, self.n_jobs = tol, max_iter, n_jobs

    def fit(self, A: Any, y: None = None) -> Self:
        for name in ("l1", "l2", "tol"):
            if not (isinstance(value := getattr(self, name), Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a number from 0 up, not {value!r}")
        limit = 0 if self.n_neighbors is None else positive_integer("n_neighbors", self.n_neighbors)
        most, threads = positive_integer("max_iter", self.max_iter), threads_for(self.n_jobs)
        options = float(self.l1), float(self.l2), limit, float(self.tol), most
        self._item_names = matrix.item_names(A)
        A = matrix.as_csr(A)
        self._ceiling = matrix.ceiling(A.data)
        matrix.drop_ratings_above(A, self._ceiling)
        A.eliminate_zeros()
        size = A.shape[1]
        with announce_compiling(), Progress() as progress:
            progress.stage("linking items", size)
            gram = _gram(A, threads)

            def solve(first: int) -> Any:
                progress.advance(_ITEMS_PER_TASK)
                return descent.solve_items(
                    gram, first, min(first + _ITEMS_PER_TASK, size), *options
                )

            parts = map_tasks(solve, range(0, size, _ITEMS_PER_TASK), threads)
        counts, rows, values, unsettled = map(np.hstack, zip(*parts, strict=True))
        self.weights_ = sp.csc_array(
            (values, rows, np.r_[0, counts.cumsum()]), (size, size)
        ).tocsr()
        self.popular_ = np.argsort(-np.bincount(A.indices, None, size), kind="stable").astype(
            np.int32
        )
        if unsettled.any():
            message = f"{unsettled.sum()} items had not settled after {most} sweeps: raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def recommend(self, A: Any, n: int = 10, return_scores: bool = False) -> Any:
        """Each row's best unseen items by A W, (users, n); -1 where it has seen all the rest.

        Where the history scores too few items, the most rated ones follow, with a score of 0.
        """
        check_is_fitted(self)
        names = matrix.item_names(A)
        A = matrix.as_csr(A)
        n = positive_integer("n", n)
        size = len(self.popular_)
        if A.shape[1] != size:
            raise ValueError(f"A has {A.shape[1]} items, but the model was fitted on {size}")
        matrix.check_same_items(names, self._item_names)
        matrix.drop_ratings_above(A, self._ceiling)
        require_memory(16.0 * A.shape[0] * n, "Recommending", "Use fewer users at a time.")
        lists = Shortlists(A.shape[0], n, np.float32)

        def choose(first: int) -> None:
            some = A[rows := slice(first, first + _USERS_PER_TASK)]
            tables = (table[rows] for table in (lists.padded_scores, lists.padded_points))
            _choose(_parts(some), _parts(some @ self.weights_), self.popular_, *tables, n)

        with announce_compiling():
            map_tasks(choose, range(0, A.shape[0], _USERS_PER_TASK), threads_for(self.n_jobs))
        items = lists.points.astype(int)
        return (items, np.where(items >= 0, 0 - lists.scores, 0)) if return_scores else items
