"""One query: look near it, widen the range until the answer is proven, or else scan."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np

from .pivots import CODE, Pivots, angle, band, unit

_MARGIN = 1e-6  # radians, for rounding
_CHUNK = 100_000  # numbers, which stay in the cache
_LOOKS = 0.005, 0.02, 0.05  # shares of the index that are tried before a scan
_TRIED = 48  # vectors that are read in a look, beyond the number asked for
_RANGE = "SELECT group_concat(code, '') FROM places WHERE cell = ? AND angle BETWEEN ? AND ?"


@dataclass
class Layout:
    pivots: Pivots
    below: np.ndarray  # (cells, bands + 1): how many of a cell's rows lie in lower bands


class Search:
    """The best `count` so far, and how many vectors were read to find them."""

    def __init__(self, db: sqlite3.Connection, query: np.ndarray, count: int) -> None:
        self.db, self.query, self.count = db, unit(query), count
        self.ids, self.cosines, self.rows_read = np.empty(0, np.int64), np.empty(0), 0
        self.seen = self.ids

    def _offer(self, cursor: sqlite3.Cursor, ids: np.ndarray | None = None) -> None:
        """Screen in float32, and score in float64 whatever its rounding could have misplaced."""
        rough, doubt, done = self.query.astype(np.float32), 2e-7 * (len(self.query) + 4), 0
        blobs, rows = map(itemgetter(0), cursor), 1 + _CHUNK // (len(rough) + 32)
        while chunk := b"".join(islice(blobs, rows)):
            X = np.frombuffer(chunk, "<f4").reshape(-1, len(rough))
            scores = X @ rough / np.sqrt(np.vecdot(X, X))
            if len(near := np.flatnonzero(scores >= self._worst() - doubt)):
                if len(near) > self.count:
                    near = near[scores[near] >= np.sort(scores)[-self.count] - 2 * doubt]
                found = np.concatenate([self.ids, done + near if ids is None else ids[done + near]])
                cosines = np.concatenate([self.cosines, (unit(X[near]) * self.query).sum(axis=1)])
                best = np.lexsort((found, -cosines))[: self.count]
                self.ids, self.cosines = found[best], cosines[best]
            done += len(X)
        self.rows_read += done

    def _worst(self) -> float:
        return float(self.cosines[-1]) if len(self.ids) == self.count else -2.0

    def _read(self, ids: np.ndarray) -> None:
        ids = np.setdiff1d(ids, self.seen)
        self.seen = np.concatenate([self.seen, ids])
        listed = ",".join(map(str, ids.tolist()))
        query = f"SELECT vector FROM vectors WHERE id IN ({listed}) ORDER BY id"
        self._offer(self.db.execute(query), ids)

    def _codes(self, ranges: Iterable[tuple[int, float, float]]) -> np.ndarray:
        texts = [self.db.execute(_RANGE, span).fetchone()[0] or "" for span in ranges]
        return np.frombuffer(bytes.fromhex("".join(texts)), CODE)

    def scan(self) -> None:
        self.ids, self.cosines = self.ids[:0], self.cosines[:0]
        self._offer(self.db.execute("SELECT vector FROM vectors ORDER BY id"))

    def prune(self, layout: Layout) -> bool:
        """Whether the answer was proven, for less than a scan would cost."""
        pivots, below, cells = layout.pivots, layout.below, np.arange(len(layout.below))
        order = np.argsort(angles := angle(pivots.centres @ self.query))
        reached = below[order, -1].cumsum()
        # Costs, in rows of a scan. Much of a scanned row's cost does not depend on its length.
        total, entry, fetch = reached[-1], 250 / (300 + len(self.query)), 5
        if self.count * fetch > 0.05 * total:
            return False
        done = 0
        for share in _LOOKS:
            end = max(1, int(reached.searchsorted(share * total)))
            if end <= done or reached[end - 1] > 2 * _LOOKS[-1] * total:
                continue
            codes = self._codes((cell, 0, 4) for cell in order[done:end].tolist())
            least, done = pivots.least_angles(self.query, codes), end
            self._read(codes["id"][np.argsort(least)[: self.count + _TRIED]])

            radius = float(angle(self._worst())) + _MARGIN
            low, high = angles - radius, angles + radius
            sizes = below[cells, band(high) + 1] - below[cells, band(low)]
            passing = (least <= radius).mean() if len(least) else 1  # farther cells pass fewer
            cost = sizes.sum() * (entry + fetch * passing)
            if cost < total * (0.8 if share == _LOOKS[-1] else 0.15):
                some = np.flatnonzero(sizes)
                codes = self._codes(
                    zip(*(a[some].tolist() for a in (cells, low, high)), strict=True)
                )
                ids = codes["id"][pivots.least_angles(self.query, codes) <= radius]
                if len(ids) * fetch < total:
                    self._read(ids)
                return bool(len(ids) * fetch < total)
        return False
