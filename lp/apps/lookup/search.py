"""One query: look near it, widen the range until the answer is proven, or else give up."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .pivots import CODE, Pivots, angle, band
from .ranking import Ranking
from .scanning import fetched

_MARGIN = 1e-6  # radians, for rounding
_LOOKS = 0.005, 0.02, 0.05  # shares of the index that are tried before a scan
_TRIED = 48  # vectors that are read in a look, beyond the number asked for
_FETCH_COST = 5  # of reading one vector by its id, in rows of a scan
_RANGE = "SELECT group_concat(code, '') FROM places WHERE cell = ? AND angle BETWEEN ? AND ?"


@dataclass
class Layout:
    pivots: Pivots
    below: np.ndarray  # (cells, bands + 1): how many of a cell's rows lie in lower bands
    lead: int = 0  # the searches that it has pruned, less those that it could not

    def rows_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """For each cell, how many rows lie in the bands of its angles from `low` to `high`."""
        cells = np.arange(len(self.below))
        return self.below[cells, band(high) + 1] - self.below[cells, band(low)]


class Search:
    """The best `count` so far, and the vectors that were read to find them."""

    def __init__(self, db: sqlite3.Connection, query: np.ndarray, count: int) -> None:
        self.db = db
        self.ranking = Ranking(query[None], count)
        self.query = self.ranking.queries[0]
        self.count = count
        self.seen = np.empty(0, np.int64)  # the ids that were read

    def _read(self, ids: np.ndarray) -> None:
        ids = np.setdiff1d(ids, self.seen)
        self.seen = np.concatenate([self.seen, ids])
        listed = ",".join(map(str, ids.tolist()))
        query = f"SELECT vector FROM vectors WHERE id IN ({listed}) ORDER BY id"
        for block in fetched(self.db.execute(query), ids, len(self.query)):
            self.ranking.offer(block)

    def _codes(self, ranges: Iterable[tuple[int, float, float]]) -> np.ndarray:
        texts = [self.db.execute(_RANGE, span).fetchone()[0] or "" for span in ranges]
        return np.frombuffer(bytes.fromhex("".join(texts)), CODE)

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
            radius = float(angle(self.ranking.cosines[0, -1])) + _MARGIN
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
