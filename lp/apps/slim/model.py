"""The estimator, and its recommendations."""

import warnings
from numbers import Real
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from lp.neighbors.brute_force import Shortlists
from lp.neighbors.insertion import insert
from lp.runtime.arrays import MatrixLike
from lp.runtime.compiler import announce_compiling, jit
from lp.runtime.machine import available_memory, require_memory
from lp.runtime.options import positive_integer, threads_for
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks, run_tasks

from . import descent, matrix
from .descent import Compressed, Gram

_MOST_STORED = 1 << 30  # bytes of the Gram matrix: the rows that cost most to make again
_ITEMS_PER_TASK = 32
_USERS_PER_TASK = 256


def _compressed(M: sp.csr_array | sp.csc_array) -> Compressed:
    return Compressed(M.indptr.astype(np.int64), M.indices.astype(np.int32, copy=False), M.data)


def _gram(A: sp.csr_array, threads: int) -> Gram:
    """Stores the rows of A^T A that take most work to compute, as far as memory allows."""
    columns = _compressed(A.tocsc())
    rows = _compressed(A)
    size = A.shape[1]
    lengths = np.diff(A.indptr)
    work = np.bincount(A.indices, np.repeat(lengths, lengths), size)
    room = min(_MOST_STORED, available_memory() // 4) // (4 * size)
    worth_storing = int((work > size / 16).sum())
    items = np.argsort(-work, kind="stable")[: min(room, worth_storing)]
    stored = np.full(size, -1)
    stored[items] = range(len(items))
    table = np.empty((len(items), size), np.float32)
    run_tasks(descent.store_rows, len(items), threads, columns, rows, items, table)
    diagonal = np.bincount(A.indices, A.data**2, size)
    return Gram(columns, rows, stored, table, diagonal)


@jit
def _choose(
    seen: Compressed,
    scores: Compressed,
    popular: np.ndarray,
    least: np.ndarray,
    best: np.ndarray,
    count: int,
) -> None:
    """Each user's best unseen items into `best`, with minus their scores in `least`."""
    taken = np.full(len(popular), -1)
    for user in range(len(best)):
        for entry in range(seen.indptr[user], seen.indptr[user + 1]):
            taken[seen.indices[entry]] = user
        for entry in range(scores.indptr[user], scores.indptr[user + 1]):
            item = scores.indices[entry]
            score = np.float32(-scores.data[entry])
            if taken[item] != user and score < min(0, least[user, count - 1]):
                taken[item] = user
                insert(least, best, user, score, item)
        for item in popular:
            if best[user, count - 1] >= 0:
                break
            if taken[item] != user:
                insert(least, best, user, np.float32(0), item)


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
        self.l1 = l1
        self.l2 = l2
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, A: MatrixLike, y: None = None) -> Self:
        for name in ("l1", "l2", "tol"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a number from 0 up, not {value!r}")
        limit = 0 if self.n_neighbors is None else positive_integer("n_neighbors", self.n_neighbors)
        most = positive_integer("max_iter", self.max_iter)
        threads = threads_for(self.n_jobs)
        options = float(self.l1), float(self.l2), limit, float(self.tol), most
        self._item_names = matrix.item_names(A)
        ratings = matrix.as_csr(A)
        self._ceiling = matrix.ceiling(ratings.data)
        matrix.drop_ratings_above(ratings, self._ceiling)
        ratings.eliminate_zeros()
        size = ratings.shape[1]
        with announce_compiling(), Progress() as progress:
            progress.stage("linking items", size)
            gram = _gram(ratings, threads)

            def solve(first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
                progress.advance(_ITEMS_PER_TASK)
                last = min(first + _ITEMS_PER_TASK, size)
                return descent.solve_items(gram, first, last, *options)

            parts = map_tasks(solve, range(0, size, _ITEMS_PER_TASK), threads)
        counts, rows, values, unsettled = map(np.hstack, zip(*parts, strict=True))
        indptr = np.r_[0, counts.cumsum()]
        self.weights_ = sp.csc_array((values, rows, indptr), (size, size)).tocsr()
        raters = np.bincount(ratings.indices, minlength=size)
        self.popular_ = np.argsort(-raters, kind="stable").astype(np.int32)
        if unsettled.any():
            message = f"{unsettled.sum()} items had not settled after {most} sweeps: raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def recommend(
        self,
        A: MatrixLike,
        n: int = 10,
        return_scores: bool = False,  # noqa: FBT001, FBT002  (public, so it may come by position)
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Each row's best unseen items by A W, (users, n); -1 where it has seen all the rest.

        Where the history scores too few items, the most rated ones follow, with a score of 0.
        """
        check_is_fitted(self)
        names = matrix.item_names(A)
        ratings = matrix.as_csr(A)
        n = positive_integer("n", n)
        size = len(self.popular_)
        if ratings.shape[1] != size:
            raise ValueError(f"A has {ratings.shape[1]} items, but the model was fitted on {size}")
        matrix.check_same_items(names, self._item_names)
        matrix.drop_ratings_above(ratings, self._ceiling)
        require_memory(16.0 * ratings.shape[0] * n, "Recommending", "Use fewer users at a time.")
        lists = Shortlists(ratings.shape[0], n, np.float32)

        def choose(first: int) -> None:
            rows = slice(first, first + _USERS_PER_TASK)
            history = ratings[rows]
            seen = _compressed(history)
            scores = _compressed(history @ self.weights_)
            least = lists.padded_scores[rows]
            _choose(seen, scores, self.popular_, least, lists.padded_points[rows], n)

        with announce_compiling():
            map_tasks(choose, range(0, ratings.shape[0], _USERS_PER_TASK), threads_for(self.n_jobs))
        items = lists.points.astype(int)
        if not return_scores:
            return items
        return items, np.where(items >= 0, 0 - lists.scores, 0)  # a plain minus would give -0.0
