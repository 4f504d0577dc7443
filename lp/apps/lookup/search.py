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
_FETCH_COST = 5  # of reading one vector by its id, in rows of a scan
_RANGE = "SELECT group_concat(code, '') FROM places WHERE cell = ? AND angle BETWEEN ? AND ?"


@dataclass
class Layout:
    pivots: Pivots
    below: np.ndarray  # (cells, bands + 1): how many of a cell's rows lie in lower bands

    def rows_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """For each cell, how many rows lie in the bands of its angles from `low` to `high`."""
        cells = np.arange(len(self.below))
        return self.below[cells, band(high) + 1] - self.below[cells, band(low)]


class Search:
    """The best `count` so far, and how many vectors were read to find them."""

    def __init__(self, db: sqlite3.Connection, query: np.ndarray, count: int) -> None:
        self.db = db
        self.query = unit(query)
        self.count = count
        self.ids = np.empty(0, np.int64)
        self.cosines = np.empty(0)
        self.rows_read = 0
        self.seen = self.ids  # those that were read by id

    def _offer(self, cursor: sqlite3.Cursor, ids: np.ndarray | None = None) -> None:
        """Compare the cursor's vectors with the best so far. Their ids are `ids`, or 0, 1, 2...

        All are scored in float32. Those that rounding could have misplaced are scored again.
        """
        rough_query = self.query.astype(np.float32)
        dimensions = len(self.query)
        rounding = 2e-7 * (dimensions + 4)
        rows_per_chunk = 1 + _CHUNK // (dimensions + 32)
        blobs = map(itemgetter(0), cursor)
        done = 0
        while chunk := b"".join(islice(blobs, rows_per_chunk)):
            X = np.frombuffer(chunk, "<f4").reshape(-1, dimensions)
            scores = X @ rough_query / np.sqrt(np.vecdot(X, X))
            near = np.flatnonzero(scores >= self._worst() - rounding)
            if len(near) > self.count:
                near = near[scores[near] >= np.sort(scores)[-self.count] - 2 * rounding]
            if len(near):
                self._keep_best(done + near if ids is None else ids[done + near], X[near])
            done += len(X)
        self.rows_read += done

    def _keep_best(self, ids: np.ndarray, vectors: np.ndarray) -> None:
        ids = np.concatenate([self.ids, ids])
        cosines = np.concatenate([self.cosines, (unit(vectors) * self.query).sum(axis=1)])
        best = np.lexsort((ids, -cosines))[: self.count]
        self.ids = ids[best]
        self.cosines = cosines[best]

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
        self.ids = self.ids[:0]
        self.cosines = self.cosines[:0]
        self._offer(self.db.execute("SELECT vector FROM vectors ORDER BY id"))

    def prune(self, layout: Layout) -> bool:
        """Search by the pivots. Returns False if a scan would be cheaper, and is still needed."""
        pivots = layout.pivots
        angles = angle(pivots.centres @ self.query)
        order = np.argsort(angles)
        reached = layout.below[order, -1].cumsum()  # rows in the nearest 1, 2, 3... cells
        total = reached[-1]
        if self.count * _FETCH_COST > 0.05 * total:
            return False
        # In rows of a scan. Much of a scanned row's cost does not depend on its length.
        code_cost = 250 / (300 + len(self.query))
        done = 0
        for share in _LOOKS:
            end = max(1, int(reached.searchsorted(share * total)))
            if end <= done or reached[end - 1] > 2 * _LOOKS[-1] * total:
                continue
            least = self._look_in(order[done:end], pivots)
            done = end

            # A better vector must lie within `radius` of the query, and so in these ranges.
            radius = float(angle(self._worst())) + _MARGIN
            low = angles - radius
            high = angles + radius
            sizes = layout.rows_between(low, high)
            passing = (least <= radius).mean() if len(least) else 1  # farther cells pass fewer
            cost = sizes.sum() * (code_cost + _FETCH_COST * passing)
            if cost < total * (0.8 if share == _LOOKS[-1] else 0.15):
                cells = np.flatnonzero(sizes)
                ranges = zip(cells.tolist(), low[cells].tolist(), high[cells].tolist(), strict=True)
                codes = self._codes(ranges)
                ids = codes["id"][pivots.least_angles(self.query, codes) <= radius]
                if len(ids) * _FETCH_COST >= total:
                    return False
                self._read(ids)
                return True
        return False

    def _look_in(self, cells: np.ndarray, pivots: Pivots) -> np.ndarray:
        """Read the cells' likeliest vectors. Returns the least possible angles of all of them."""
        codes = self._codes((cell, 0, 4) for cell in cells.tolist())  # no angle exceeds 4
        least = pivots.least_angles(self.query, codes)
        self._read(codes["id"][np.argsort(least)[: self.count + _TRIED]])
        return least
