"""Comparing queries with every stored vector: from the file, or from a copy in memory."""

import sqlite3
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter, methodcaller

import numpy as np

from lp.runtime.blas_limits import blas_threads
from lp.runtime.machine import cores
from lp.runtime.threads import map_tasks

from .ranking import Block, Ranking

_CHUNK = 100_000  # numbers that are read at a time, which stay in the cache
_QUERIES = 256  # the most in one product
_SCORES = 4_000_000  # the most from one product
_KEPT_AT_ONCE = 100_000_000  # bytes. More would slow a lone search, and wait for a second scan
_SPARE = 1.5  # room for later adds, which takes no memory until it is written


def fetched(cursor: sqlite3.Cursor, ids: np.ndarray, dimensions: int) -> Iterator[Block]:
    """The cursor's vectors, whose ids are `ids`."""
    rows = 1 + _CHUNK // (dimensions + 32)
    blobs = map(itemgetter(0), cursor)
    for first in range(0, len(ids), rows):
        vectors = np.frombuffer(b"".join(islice(blobs, rows)), "<f4").reshape(-1, dimensions)
        yield Block.of(ids[first : first + rows], vectors)


class Scanner:
    """It keeps the oldest vectors, up to `memory` bytes, for later scans.

    Stored vectors never change, so the copy only has to grow.
    """

    def __init__(self, db: sqlite3.Connection, dimensions: int, memory: int) -> None:
        self.db = db
        self._dimensions = dimensions
        self._most = memory // (4 * dimensions + 12)
        self._room = self._empty(0)
        self._kept = 0
        self._has_scanned = False

    def holds(self, size: int) -> bool:
        """Whether a scan of `size` vectors would come from memory, but for the latest adds."""
        return self._kept > 0 and size <= self._most

    def scan(self, queries: np.ndarray, count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's best ids and cosines among the `size` vectors, both (queries, count)."""
        if self._has_scanned or len(queries) > 1 or 4 * size * self._dimensions <= _KEPT_AT_ONCE:
            self._keep(min(size, self._most))
        self._has_scanned = True
        if len(queries) == 1:  # BLAS shares out this product, and rows are scored as they are read
            rankings = [Ranking(queries, count)]
            for block in self._blocks(size, _SCORES):
                rankings[0].offer(block)
        else:
            threads = cores()
            tasks = threads * -(-len(queries) // (threads * _QUERIES))
            parts = np.array_split(queries, min(tasks, len(queries)))
            rankings = [Ranking(part, count) for part in parts]
            with blas_threads(1):
                for block in self._blocks(size, _SCORES // len(parts[0])):
                    map_tasks(methodcaller("offer", block), rankings, threads)
        return np.vstack([r.ids for r in rankings]), np.vstack([r.cosines for r in rankings])

    def _blocks(self, size: int, most_rows: int) -> Iterator[Block]:
        kept = self._room[: self._kept]
        for first in range(0, len(kept), most_rows):
            yield kept[first : first + most_rows]
        yield from self._read(len(kept), size)

    def _read(self, first: int, end: int) -> Iterator[Block]:
        query = "SELECT vector FROM vectors WHERE id >= ? AND id < ? ORDER BY id"
        cursor = self.db.execute(query, (first, end))
        return fetched(cursor, np.arange(first, end), self._dimensions)

    def _keep(self, size: int) -> None:
        if size > len(self._room):
            larger = self._empty(min(int(_SPARE * size), self._most))
            larger.put(0, self._room[: self._kept])
            self._room = larger
        for block in self._read(self._kept, size):
            self._room.put(self._kept, block)
            self._kept += len(block)

    def _empty(self, rows: int) -> Block:
        vectors = np.empty((rows, self._dimensions), np.float32)
        return Block(np.empty(rows, np.int64), vectors, np.empty(rows, np.float32))
