"""The SQLite file: its tables, opening it, and its transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

FORMAT = 1
_APPLICATION = int.from_bytes(b"lpix")
_PATIENCE = 60  # seconds to wait for another process
_TABLES = (
    "vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "pivots (chosen_at INTEGER, centres BLOB, axes BLOB)",
    # With no rowid, the table is its own index. A code is hexadecimal text, which SQLite can join
    # into one value: handing a range to Python row by row would cost more than its vectors.
    "places (cell INTEGER, angle REAL, code TEXT, PRIMARY KEY (cell, angle, code)) WITHOUT ROWID",
    "bands (cell INTEGER PRIMARY KEY, counts BLOB)",
)
type _Stamp = list[tuple[int, int, int] | None]


class Database:
    """One connection, which threads take in turn.

    SQLite keeps readers and writers apart through a file beside the database. In a read-only folder
    it cannot make that file, so the database is read with no locks. The folder's owner may still
    write, so such a read is repeated if the files changed under it.
    """

    connection: sqlite3.Connection

    def __init__(self, path: str | Path) -> None:
        self.path = path
        self._file = Path(os.path.realpath(path))
        self._turn = threading.Lock()
        self._unlocked_at: _Stamp | None = None  # the files' state, if they are read with no locks
        with self._errors():
            self._open(path)

    def number(self, query: str) -> int:
        """The query's one value, or 0 if it finds no row."""
        row = self.connection.execute(query).fetchone()
        return row[0] if row else 0

    def read[Result](self, task: Callable[[], Result]) -> Result:
        """Run `task` on one consistent state of the file."""
        with self._turn, self._errors():
            while True:
                self._reopen_if_outdated()
                try:
                    with self._transaction("DEFERRED"):
                        result = task()
                except Exception:
                    if not self._is_outdated():  # pages of two states can cause any error
                        raise
                else:
                    if not self._is_outdated():
                        return result

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turn, self._errors():
            self._reopen_if_outdated()
            with self._transaction("IMMEDIATE"):
                yield

    def close(self) -> None:
        with self._turn:
            self.connection.close()
            self._unlocked_at = None

    def _open(self, path: str | Path) -> None:
        self.connection = self._connect(path)
        self._unlocked_at = None
        try:
            if not self._can_lock():
                self.connection.close()
                self._open_unlocked()
            if not self.number("SELECT count(*) FROM sqlite_master"):
                self._create()
            self._check_format()
            self.connection.execute("PRAGMA synchronous = FULL")
        except BaseException:
            self.connection.close()
            raise

    def _connect(self, name: str | Path, *, uri: bool = False) -> sqlite3.Connection:
        try:
            return sqlite3.connect(
                name, timeout=_PATIENCE, isolation_level=None, check_same_thread=False, uri=uri
            )
        except sqlite3.Error as error:
            raise OSError(f"cannot open {self.path}: {error}") from None

    def _can_lock(self) -> bool:
        try:
            self.number("PRAGMA schema_version")  # the first read makes SQLite's other files
        except sqlite3.OperationalError as error:
            if _kind(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                return False
            raise
        return True

    def _open_unlocked(self) -> None:
        self._unlocked_at = self._stamp()
        if os.path.exists(f"{self._file}-wal"):  # "immutable" would ignore the adds in this log
            options = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
        else:
            options = "immutable=1"
        self.connection = self._connect(f"{self._file.as_uri()}?mode=ro&{options}", uri=True)
        # In this mode, SQLite keeps the log's index in memory and not in a file.
        self.connection.execute("PRAGMA locking_mode = EXCLUSIVE")

    def _stamp(self) -> _Stamp:
        return [_file_stamp(f"{self._file}{ending}") for ending in ("", "-wal", "-shm")]

    def _is_outdated(self) -> bool:
        return self._unlocked_at is not None and self._unlocked_at != self._stamp()

    def _reopen_if_outdated(self) -> None:
        if self._is_outdated():
            self.connection.close()
            self._open(self._file)

    def _create(self) -> None:
        self.connection.execute("PRAGMA page_size = 16384")
        self._start_log()
        with self._transaction("IMMEDIATE"):
            for table in _TABLES:
                self.connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            self.connection.execute(f"PRAGMA application_id = {_APPLICATION}")
            self.connection.execute(f"PRAGMA user_version = {FORMAT}")

    def _start_log(self) -> None:
        """A write-ahead log lets searches go on during an add.

        Unlike other statements, this one does not wait for another process, so we do.
        """
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                self.connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if _kind(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.01)

    def _check_format(self) -> None:
        if self.number("PRAGMA application_id") != _APPLICATION:
            raise ValueError(f"{self.path} is some other database, and no index")
        version = self.number("PRAGMA user_version")
        if version > FORMAT:
            raise ValueError(f"{self.path} has format {version}: upgrade lp to read it")

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        with self.connection:
            self.connection.execute(f"BEGIN {kind}")
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if _kind(error) == sqlite3.SQLITE_READONLY:
                raise PermissionError(
                    f"cannot add to {self.path}: the file or its folder is read-only. Copy it to "
                    "a folder that you can write, with its -wal file if it has one."
                ) from None
            raise OSError(f"{self.path}: {error}") from None  # locked, or the disk is full
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self.path} is damaged, or no index: {error}") from None


def _kind(error: sqlite3.Error) -> int:
    """SQLite's primary result code, without the detail in its upper bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _file_stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
