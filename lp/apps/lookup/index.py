"""Adding and searching vectors, and keeping the pivots in step with them."""

import math
import sqlite3
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer

from .database import Database
from .pivots import AXES, BANDS, MOST_CENTRES, Pivots, band
from .scanning import Scanner
from .search import Layout, Search

_LEAST_INDEXED = 2000  # fewer vectors are always scanned
_SAMPLE_ROWS = 16  # for each centre
_BLOCK = 8192  # vectors that are placed at a time


def _checked(vectors: ArrayLike, dimensions: int, dtype: DTypeLike) -> np.ndarray:
    """Rows scaled by a power of two: their directions stay exact, and their squares finite.

    `dimensions` is 0 while the index is empty.
    """
    X = np.asarray(vectors)
    if X.dtype.kind not in "biuf" or X.ndim not in (1, 2) or X.shape[-1] == 0:
        raise ValueError(
            f"expected a vector of numbers, or rows of them, not {X.dtype} of shape {X.shape}"
        )
    X = np.atleast_2d(X).astype(np.result_type(X.dtype, np.float32), copy=False)
    if dimensions not in (0, X.shape[1]):
        raise ValueError(f"the index holds vectors of {dimensions} numbers, not of {X.shape[1]}")
    largest = np.maximum(X.max(axis=1), -X.min(axis=1))
    bad = ~np.isfinite(largest) | (largest == 0)
    if bad.any():
        raise ValueError(
            f"vector {bad.argmax()} has no direction: it is zero, or holds NaN or infinity"
        )
    exponents = np.frexp(largest)[1]
    return np.ldexp(X, -exponents[:, None]).astype(dtype, "C", copy=False)


class Index:
    """Vectors in a SQLite file, which is made if it is missing. Their ids count from 0.

    A search that has to scan keeps the vectors in memory for the next, up to `memory` bytes.
    After a search, `rows_read` is how many stored vectors it read, from the file or from memory.
    """

    def __init__(self, path: str | Path, *, memory: int = 1_000_000_000) -> None:
        if not 0 <= memory < math.inf:
            raise ValueError(f"memory must be a number of bytes, not {memory!r}")
        self.path = path
        self.memory = int(memory)
        self.rows_read = 0
        self._database = Database(path)
        self._layouts: dict[tuple[sqlite3.Connection, int], Layout | None] = {}
        self._scanners: dict[sqlite3.Connection, Scanner] = {}

    def __len__(self) -> int:
        return self._database.read(self._size)

    def add(self, vectors: ArrayLike) -> np.ndarray:
        """Store them all as float32, or none. Returns their ids."""
        with self._database.writing(), announce_compiling():
            self._db.execute("PRAGMA cache_size = -65536")  # KiB, for scattered inserts
            X = _checked(vectors, self._dimensions(), "<f4")
            first = self._size()
            size = first + len(X)
            rows = enumerate((row.data for row in X), first)
            self._db.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
            chosen_at = self._chosen_at()
            if size >= max(_LEAST_INDEXED, 2 * chosen_at):
                self._choose_pivots(size)
            elif chosen_at:
                self._place(self._pivots(), first, size)
        return np.arange(first, size)

    def search(self, vector: ArrayLike, n: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """The ids and cosines of the `n` most similar, best first, and of equals the older."""
        if np.ndim(vector) == 2 and len(np.asarray(vector)) != 1:
            raise ValueError("search takes one vector: give rows of them to search_many")
        ids, cosines = self.search_many(vector, n)
        return ids[0], cosines[0]

    def search_many(self, vectors: ArrayLike, n: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """`search` for each row, by matrix products. The ids and cosines are (rows, n)."""
        count = positive_integer("n", n)
        ids, cosines = self._database.read(lambda: self._search(vectors, count))
        return ids, np.clip(cosines, -1, 1)

    def close(self) -> None:
        self._database.close()
        self._scanners = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def _db(self) -> sqlite3.Connection:
        return self._database.connection

    def _size(self) -> int:
        return self._database.number("SELECT coalesce(max(id) + 1, 0) FROM vectors")

    def _dimensions(self) -> int:
        return self._database.number("SELECT length(vector) / 4 FROM vectors LIMIT 1")

    def _chosen_at(self) -> int:
        """The index's size when its pivots were chosen, or 0 if it has none."""
        return self._database.number("SELECT chosen_at FROM pivots")

    def _search(self, vectors: ArrayLike, count: int) -> tuple[np.ndarray, np.ndarray]:
        self._db.execute("PRAGMA cache_size = -512")  # a scan's pages then stay in the L2 cache
        queries = _checked(vectors, self._dimensions(), float)
        size = self._size()
        count = min(count, size)
        self.rows_read = 0
        if not (count and len(queries)):
            return np.empty((len(queries), count), np.int64), np.empty((len(queries), count))

        scanner = self._scanner()
        layout = self._layout() if len(queries) == 1 else None
        # Where pruning mostly fails, trying it would cost as much as the scan in memory.
        if layout and not (layout.lead < 0 and scanner.holds(size)):
            search = Search(self._db, queries[0], count)
            pruned = search.prune(layout)
            layout.lead += 1 if pruned else -1
            self.rows_read = len(search.seen)
            if pruned:
                return search.ranking.ids, search.ranking.cosines
        self.rows_read += size
        return scanner.scan(queries, count, size)

    def _scanner(self) -> Scanner:
        if self._db not in self._scanners:  # a file that was opened again may hold anything
            self._scanners = {self._db: Scanner(self._db, self._dimensions(), self.memory)}
        return self._scanners[self._db]

    def _vectors(self, where: str, *values: int) -> np.ndarray:
        rows = self._db.execute(f"SELECT vector FROM vectors WHERE {where}", values)
        blobs = [row[0] for row in rows]
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)

    def _choose_pivots(self, size: int) -> None:
        """Called whenever the index has doubled, so its mean cost for a vector is constant."""
        count = min(2 * math.isqrt(size), MOST_CENTRES)
        ids = np.random.default_rng(0).choice(size, min(size, _SAMPLE_ROWS * count), replace=False)
        pivots = Pivots.choose(self._vectors(f"id IN ({','.join(map(str, ids))})"), count)
        for table in ("pivots", "places", "bands"):
            self._db.execute(f"DELETE FROM {table}")
        blobs = (part.astype("<f8").tobytes() for part in (pivots.centres, pivots.axes))
        self._db.execute("INSERT INTO pivots VALUES (?, ?, ?)", (size, *blobs))
        self._place(pivots, 0, size)

    def _place(self, pivots: Pivots, first: int, size: int) -> None:
        counts = self._counts(len(pivots.centres))
        before = counts.sum(axis=1)
        for start in range(first, size, _BLOCK):
            vectors = self._vectors("id >= ? LIMIT ?", start, _BLOCK)
            cells, angles, codes = pivots.place(vectors, start)
            texts = codes.tobytes().hex(" ", codes.itemsize).split()
            rows = sorted(zip(cells.tolist(), angles.tolist(), texts, strict=True))
            self._db.executemany("INSERT INTO places VALUES (?, ?, ?)", rows)
            np.add.at(counts, (cells, band(angles)), 1)
        changed = np.flatnonzero(counts.sum(axis=1) > before).tolist()
        self._db.executemany(
            "REPLACE INTO bands VALUES (?, ?)", ((cell, counts[cell].data) for cell in changed)
        )

    def _counts(self, cells: int) -> np.ndarray:
        counts = np.zeros((cells, BANDS), "<u4")
        for cell, blob in self._db.execute("SELECT * FROM bands"):
            counts[cell] = np.frombuffer(blob, "<u4")
        return counts

    def _pivots(self) -> Pivots:
        blobs = self._db.execute("SELECT centres, axes FROM pivots").fetchone()
        centres, axes = (np.frombuffer(blob, "<f8") for blob in blobs)
        return Pivots(centres.reshape(-1, len(axes) // AXES), axes.reshape(AXES, -1))

    def _layout(self) -> Layout | None:
        state = self._db, self._size()  # every change to an open file adds to its size
        if state not in self._layouts:
            self._layouts = {state: self._read_layout()}
        return self._layouts[state]

    def _read_layout(self) -> Layout | None:
        if not self._chosen_at():
            return None
        pivots = self._pivots()
        counts = self._counts(len(pivots.centres))
        return Layout(pivots, np.pad(counts, ((0, 0), (1, 0))).cumsum(1, int))
