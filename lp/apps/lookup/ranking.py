"""The best answers so far to some queries, exactly, from float32 products."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .pivots import unit

_GROUPS = 256  # of scores, whose maxima bound the n-th best
_RESCORED = 50_000  # numbers at a time, which stay in the cache


@dataclass
class Block:
    """Stored vectors."""

    ids: np.ndarray
    vectors: np.ndarray  # float32 rows
    scales: np.ndarray  # one over each row's length

    @classmethod
    def of(cls, ids: np.ndarray, vectors: np.ndarray) -> Self:
        return cls(ids, vectors, 1 / np.sqrt(np.vecdot(vectors, vectors)))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice) -> Block:
        return Block(self.ids[rows], self.vectors[rows], self.scales[rows])

    def put(self, first: int, other: Block) -> None:
        rows = slice(first, first + len(other))
        self.ids[rows] = other.ids
        self.vectors[rows] = other.vectors
        self.scales[rows] = other.scales


class Ranking:
    """`ids` and `cosines` are (queries, count), best first. An empty place has the cosine -2."""

    def __init__(self, queries: np.ndarray, count: int) -> None:
        self.queries = unit(queries)
        self.ids = np.zeros((len(queries), count), np.int64)
        self.cosines = np.full((len(queries), count), -2.0)
        self._rough_queries = self.queries.astype(np.float32)
        self._rounding = 2e-7 * (queries.shape[1] + 4)  # of a cosine in float32
        self._offered = 0

    def offer(self, block: Block) -> None:
        """All are scored in float32. Those that could be among the best are scored again."""
        scores = self._rough_queries @ block.vectors.T
        scores *= block.scales
        least = (self.cosines[:, -1:] - self._rounding).astype(np.float32)
        count = self.ids.shape[1]
        if len(block) > count and 2 * len(block) > self._offered:  # or else few could be better
            least = np.maximum(least, _nth_or_less(scores, count) - 2 * self._rounding)
        self._offered += len(block)
        askers, rows = np.divmod(np.flatnonzero(scores >= least), len(block))
        if len(rows):
            self._keep_best(askers, block.ids[rows], self._exact(askers, block.vectors, rows))

    def _exact(self, askers: np.ndarray, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        cosines = np.empty(len(rows))
        step = 1 + _RESCORED // vectors.shape[1]
        for first in range(0, len(rows), step):
            some = slice(first, first + step)
            cosines[some] = (unit(vectors[rows[some]]) * self.queries[askers[some]]).sum(axis=1)
        return cosines

    def _keep_best(self, askers: np.ndarray, ids: np.ndarray, cosines: np.ndarray) -> None:
        queries, count = self.ids.shape
        askers = np.concatenate([np.arange(queries).repeat(count), askers])
        ids = np.concatenate([self.ids.ravel(), ids])
        cosines = np.concatenate([self.cosines.ravel(), cosines])
        order = np.lexsort((ids, -cosines, askers))
        starts = askers[order].searchsorted(np.arange(queries))
        best = order[starts[:, None] + np.arange(count)]
        self.ids = ids[best]
        self.cosines = cosines[best]


def _nth_or_less(scores: np.ndarray, n: int) -> np.ndarray:
    """For each row, a score that at least n of its scores reach, (rows, 1).

    It is the n-th best of some groups' maxima, which takes one pass and no sort of the whole row.
    """
    groups = min(max(_GROUPS, 16 * n), scores.shape[1])
    whole = scores.shape[1] // groups * groups
    maxima = scores[:, :whole].reshape(len(scores), -1, groups).max(axis=1)
    return np.partition(maxima, -n, axis=1)[:, [-n]]
