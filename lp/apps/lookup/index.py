"""The file: its tables, its transactions, and keeping the pivots in step with the vectors."""

import math
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...kernels.compiler import announce_compiling
from ...kernels.operator import positive_integer
from .pivots import AXES, BANDS, MOST_CENTRES, Pivots, band
from .search import Layout, Search

FORMAT, _APPLICATION = 1, int.from_bytes(b"lpix")
_LEAST_INDEXED = 2000  # fewer vectors are always scanned
_SAMPLE_ROWS, _BLOCK = 16, 8192  # for each centre; and placed at a time
_TABLES = (
    "vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "pivots (chosen_at INTEGER, centres BLOB, axes BLOB)",
    # With no rowid, the table is its own index. A code is hexadecimal text, which SQLite can join
    # into one value: handing a range to Python row by row would cost more than its vectors.
    "places (cell INTEGER, angle REAL, code TEXT, PRIMARY KEY (cell, angle, code)) WITHOUT ROWID",
    "bands (cell INTEGER PRIMARY KEY, counts BLOB)",
)


def _checked(vectors: Any, dimensions: int | None, dtype: Any) -> np.ndarray:
    """Rows scaled by a power of two: their directions stay exact, and their squares finite."""
    X = np.asarray(vectors)
    if X.dtype.kind not in "biuf" or X.ndim not in (1, 2) or X.shape[-1] == 0:
        raise ValueError(
            f"expected a vector of numbers, or rows of them, not {X.dtype} of shape {X.shape}"
        )
    X = np.atleast_2d(X).astype(np.result_type(X.dtype, np.float32), copy=False)
    if dimensions not in (None, X.shape[1]):
        raise ValueError(f"the index holds vectors of {dimensions} numbers, not of {X.shape[1]}")
    largest = np.maximum(X.max(axis=1), -X.min(axis=1))
    if (bad := ~np.isfinite(largest) | (largest == 0)).any():
        raise ValueError(
            f"vector {bad.argmax()} has no direction: it is zero, or holds NaN or infinity"
        )
    return np.ldexp(X, -np.frexp(largest)[1][:, None]).astype(dtype, "C", copy=False)


class Index:
    """Vectors in a SQLite file, which is made if it is missing. Their ids count from 0.

    After a search, `rows_read` is how many stored vectors it read.
    """

    def __init__(self, path: str | Path) -> None:
        self.path, self.rows_read = path, 0
        self._lock, self._cached = threading.Lock(), dict[int, Layout | None]()
        try:
            self._db = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise OSError(f"cannot open {path}: {error}") from None
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _one(self, query: str) -> Any:
        return (self._db.execute(query).fetchone() or [None])[0]

    def _prepare(self) -> None:
        with self._errors():
            if not self._one("SELECT count(*) FROM sqlite_master"):
                self._db.execute("PRAGMA page_size = 16384")
                self._db.execute("PRAGMA journal_mode = WAL")  # searches go on during an add
                with self._transaction("IMMEDIATE"):
                    for table in _TABLES:
                        self._db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
                    self._db.execute(f"PRAGMA application_id = {_APPLICATION}")
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
            if self._one("PRAGMA application_id") != _APPLICATION:
                raise ValueError(f"{self.path} is some other database, and no index")
            if (version := self._one("PRAGMA user_version")) > FORMAT:
                raise ValueError(f"{self.path} has format {version}: upgrade lp to read it")
            self._db.execute("PRAGMA synchronous = FULL")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # locked, full or read-only
            raise OSError(f"{self.path}: {error}") from None
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self.path} is damaged, or no index: {error}") from None

    @contextmanager
    def _transaction(self, kind: str = "") -> Iterator[None]:
        with self._lock, self._errors(), self._db:
            self._db.execute(f"BEGIN {kind}")
            yield

    def _size(self) -> int:
        return self._one("SELECT coalesce(max(id) + 1, 0) FROM vectors")

    def _dimensions(self) -> int | None:
        return self._one("SELECT length(vector) / 4 FROM vectors LIMIT 1")

    def __len__(self) -> int:
        with self._transaction():
            return self._size()

    def add(self, vectors: Any) -> np.ndarray:
        """Store them all as float32, or none. Returns their ids."""
        with self._transaction("IMMEDIATE"), announce_compiling():
            self._db.execute("PRAGMA cache_size = -65536")  # KiB, for scattered inserts
            X, first = _checked(vectors, self._dimensions(), "<f4"), self._size()
            self._db.executemany(
                "INSERT INTO vectors VALUES (?, ?)", enumerate((row.data for row in X), first)
            )
            size, chosen_at = first + len(X), self._one("SELECT chosen_at FROM pivots") or 0
            if size >= max(_LEAST_INDEXED, 2 * chosen_at):
                self._choose_pivots(size)
            elif chosen_at:
                self._place(self._pivots(), first, size)
        return np.arange(first, size)

    def _vectors(self, where: str, *values: int) -> np.ndarray:
        blobs = [
            row[0] for row in self._db.execute(f"SELECT vector FROM vectors WHERE {where}", values)
        ]
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)

    def _choose_pivots(self, size: int) -> None:
        """Whenever the index has doubled, so that this costs a constant for each vector."""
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
            cells, angles, codes = pivots.place(
                self._vectors("id >= ? LIMIT ?", start, _BLOCK), start
            )
            texts = codes.tobytes().hex(" ", codes.itemsize).split()
            rows = sorted(zip(cells.tolist(), angles.tolist(), texts, strict=True))
            self._db.executemany("INSERT INTO places VALUES (?, ?, ?)", rows)
            np.add.at(counts, (cells, band(angles)), 1)
        changed = np.flatnonzero(counts.sum(axis=1) > before).tolist()
        self._db.executemany(
            "REPLACE INTO bands VALUES (?, ?)", ((c, counts[c].data) for c in changed)
        )

    def _counts(self, cells: int) -> np.ndarray:
        counts = np.zeros((cells, BANDS), "<u4")
        for cell, blob in self._db.execute("SELECT * FROM bands"):
            counts[cell] = np.frombuffer(blob, "<u4")
        return counts

    def _pivots(self) -> Pivots:
        centres, axes = map(
            partial(np.frombuffer, dtype="<f8"),
            self._db.execute("SELECT centres, axes FROM pivots").fetchone(),
        )
        return Pivots(centres.reshape(-1, len(axes) // AXES), axes.reshape(AXES, -1))

    def _layout(self) -> Layout | None:
        if (size := self._size()) not in self._cached:  # every change adds to the size
            self._cached = {size: None}
            if self._one("SELECT chosen_at FROM pivots"):
                counts = self._counts(len((pivots := self._pivots()).centres))
                self._cached[size] = Layout(pivots, np.pad(counts, ((0, 0), (1, 0))).cumsum(1, int))
        return self._cached[size]

    def search(self, vector: Any, n: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """The ids and cosines of the `n` most similar, best first, and of equals the older."""
        with self._transaction():
            self._db.execute("PRAGMA cache_size = -512")  # a scan's pages then stay in the L2 cache
            query = _checked(vector, self._dimensions(), float)
            if len(query) != 1:
                raise ValueError(f"search takes one vector, not {len(query)}")
            search = Search(self._db, query[0], positive_integer("n", n))
            if (layout := self._layout()) is None or not search.prune(layout):
                search.scan()
            self.rows_read = search.rows_read
        return search.ids, np.clip(search.cosines, -1, 1)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
