"""Nearest neighbours, by the search that suits the dimension."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from ..kernels.threads import map_tasks
from ..progress import Progress
from . import approximate, brute_force

SEARCHES = ("auto", "exact", "approximate")
TREE_DIMENSIONS = 10  # beyond this a k-d tree visits most leaves
# "auto" is exact below either of these: points, and multiply-adds for all pairs.
APPROXIMATE_POINTS, APPROXIMATE_WORK = 20_000, 1e11
_QUERIES = 8192


class Neighbors:
    """Searches the rows of X, which is a float array or a CSR matrix."""

    def __init__(self, X: Any) -> None:
        self.X = X
        self.by_tree = not sp.issparse(X) and X.shape[1] <= TREE_DIMENSIONS

    def __getstate__(self) -> dict[str, Any]:
        return {"X": self.X, "by_tree": self.by_tree}

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.X, leafsize=16, balanced_tree=False)

    def query(
        self, Q: Any, count: int, threads: int, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers, each (len(Q), count), nearest first. Always exact."""
        if not self.by_tree:
            return brute_force.search(Q, self.X, count, threads, progress)
        distances, rows = np.empty((len(Q), count)), np.empty((len(Q), count), np.int32)
        tree, size = self.tree, min(_QUERIES, max(512, len(Q) // threads + 1))

        def query_block(first: int) -> None:
            part = slice(first, first + size)
            distances[part], rows[part] = tree.query(Q[part], range(1, count + 1))
            progress.advance(size)

        progress.stage("finding neighbours", len(Q))
        map_tasks(query_block, range(0, len(Q), size), threads)
        return distances, rows

    def of_each(
        self,
        count: int,
        search: str,
        threads: int,
        seed: Any,
        progress: Progress,
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `query`, for each row of X among the other rows."""
        X, found = self.X, None
        size, features = X.shape
        large = size >= APPROXIMATE_POINTS and size * size * features >= APPROXIMATE_WORK
        wanted = search == "approximate" or (search == "auto" and large)
        if wanted and not self.by_tree and not sp.issparse(X):
            found = approximate.search(X, count + 1, threads, np.random.default_rng(seed), progress)
        return without_self(*(found or self.query(X, count + 1, threads, progress)))


def without_self(distances: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each point from its own list."""
    # Among equal points, a point need not come first in its own list, or be in it at all.
    for point in np.flatnonzero(rows[:, 0] != np.arange(len(rows))):
        rows[point, 1:] = rows[point][rows[point] != point][: rows.shape[1] - 1]
    return distances[:, 1:], rows[:, 1:]
