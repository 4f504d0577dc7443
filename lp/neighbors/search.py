"""Nearest neighbours, by the search that suits the dimension."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from lp.runtime.arrays import Matrix, Seed
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from . import approximate, brute_force, screening
from .block_tree import BlockTree
from .brute_force import Nearest

SEARCHES = ("auto", "exact", "approximate")
TREE_DIMENSIONS = 10  # beyond this a k-d tree visits most leaves
# "auto" is exact below either of these: points, and multiply-adds for all pairs.
APPROXIMATE_POINTS = 20_000
APPROXIMATE_WORK = 1e11
_QUERIES = 8192
# Fewer points, or fewer queries, do not repay setting up the block tree or the screening.
_MANY_POINTS = 10_000
_MANY_QUERIES = 2000
_BLOCK_TREE_DIMENSIONS = 12


class Neighbors:
    """Searches the rows of X."""

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self.by_tree = not sp.issparse(X) and X.shape[1] <= TREE_DIMENSIONS

    def __getstate__(self) -> dict[str, object]:
        return {"X": self.X, "by_tree": self.by_tree}

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.X, leafsize=16, balanced_tree=False)

    @cached_property
    def _block_tree(self) -> BlockTree:
        return BlockTree.of(self.X)

    def query(self, Q: Matrix, count: int, threads: int, progress: Progress) -> Nearest:
        """The `count` rows that are nearest to each row of Q. Always exact."""
        size, features = self.X.shape
        if size >= _MANY_POINTS and Q.shape[0] >= _MANY_QUERIES and not sp.issparse(self.X):
            if features > _BLOCK_TREE_DIMENSIONS:
                return screening.search(Q, self.X, count, threads, progress)
            progress.stage("finding neighbours", len(Q))
            queries = self._block_tree if Q is self.X else BlockTree.of(Q)
            return self._block_tree.search(queries, count, threads, progress)
        if not self.by_tree:
            return brute_force.search(Q, self.X, count, threads, progress)
        nearest = Nearest.empty(len(Q), count)
        tree = self.tree
        size = min(_QUERIES, max(512, len(Q) // threads + 1))

        def query_block(first: int) -> None:
            part = slice(first, first + size)
            nearest.fill(part, Nearest(*tree.query(Q[part], range(1, count + 1))))
            progress.advance(size)

        progress.stage("finding neighbours", len(Q))
        map_tasks(query_block, range(0, len(Q), size), threads)
        return nearest

    def of_each(
        self, count: int, search: str, threads: int, seed: Seed, progress: Progress
    ) -> Nearest:
        """Each row's nearest `count` among the other rows."""
        if self._is_approximate(search):
            generator = np.random.default_rng(seed)
            return without_self(approximate.search(self.X, count + 1, threads, generator, progress))
        return without_self(self.query(self.X, count + 1, threads, progress))

    def _is_approximate(self, search: str) -> bool:
        if search == "exact" or self.by_tree or sp.issparse(self.X):
            return False
        size, features = self.X.shape
        large = size >= APPROXIMATE_POINTS and size * size * features >= APPROXIMATE_WORK
        return search == "approximate" or large


def without_self(nearest: Nearest) -> Nearest:
    """Drop each point from its own list."""
    distances, rows = nearest
    # Among equal points, a point need not come first in its own list, or be in it at all.
    for point in np.flatnonzero(rows[:, 0] != np.arange(len(rows))):
        others = rows[point][rows[point] != point]
        rows[point, 1:] = others[: rows.shape[1] - 1]
    return Nearest(distances[:, 1:], rows[:, 1:])
