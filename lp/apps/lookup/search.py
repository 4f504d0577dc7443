"""One query: read a little, widen the range until the answer is proven, or else scan."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from .pivots import AXES, Pivots, angle, unit

BAND = 0.01  # radians: rows are counted in bands of this width, to plan with
_MARGIN = 1e-6  # radians, for rounding
_CHUNK = 512  # rows, which stay in the cache
_FIRST_LOOK, _FIRST_RADIUS = 0.01, 0.05  # a share of the rows, and radians
_GAMBLE = 0.1  # of a scan's cost may be spent on looks that prove nothing
_NEAR = " + ".join(f"(s{i} - :s{i}) * (s{i} - :s{i})" for i in range(AXES))
_RANGE = (
    "SELECT id FROM places "
    f"WHERE cell = :cell AND angle BETWEEN :low AND :high AND {_NEAR} <= :chord"
)


@dataclass
class Layout:
    """The pivots, and for each band of each cell: (cell, band, rows)."""

    pivots: Pivots
    bands: np.ndarray


class Search:
    """The best `count` so far, and how many vectors were read to find them."""

    def __init__(self, db: sqlite3.Connection, query: np.ndarray, count: int) -> None:
        self.db, self.query, self.count = db, unit(query), count
        self.ids, self.cosines, self.rows_read = np.empty(0, np.int64), np.empty(0), 0
        self.seen: set[int] = set()

    def _offer(self, cursor: sqlite3.Cursor) -> None:
        """Screen in float32, and score in float64 whatever its rounding could have misplaced."""
        rough, doubt = self.query.astype(np.float32), 2e-7 * (len(self.query) + 4)
        while rows := cursor.fetchmany(_CHUNK):
            ids, blobs = zip(*rows, strict=True)
            X = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
            self.rows_read += len(rows)
            if (
                near := np.flatnonzero(
                    np.vecdot(X, rough) >= (self._worst() - doubt) * np.sqrt(np.vecdot(X, X))
                )
            ).size:
                found = np.concatenate([self.ids, np.array(ids)[near]])
                cosines = np.concatenate([self.cosines, (unit(X[near]) * self.query).sum(axis=1)])
                best = np.lexsort((found, -cosines))[: self.count]
                self.ids, self.cosines = found[best], cosines[best]

    def _worst(self) -> float:
        return float(self.cosines[-1]) if len(self.ids) == self.count else -2.0

    def _read(self, ids: list[int]) -> None:
        self.seen.update(ids)
        ids.sort()
        for first in range(0, len(ids), _CHUNK):
            some = ids[first : first + _CHUNK]
            self._offer(
                self.db.execute(
                    f"SELECT * FROM vectors WHERE id IN ({','.join('?' * len(some))})", some
                )
            )

    def scan(self) -> None:
        self.ids, self.cosines = self.ids[:0], self.cosines[:0]
        self._offer(self.db.execute("SELECT * FROM vectors"))

    def prune(self, layout: Layout) -> bool:
        """Whether the answer was proven for less than a scan would cost."""
        cells, bands, sizes = layout.bands.T
        angles = angle(layout.pivots.centres @ self.query)
        gaps = np.abs(angles[cells] - (bands + 0.5) * BAND) - BAND / 2
        # Costs, in rows of a scan. Most of a scanned row's cost does not depend on its length.
        total, entry, fetch = int(sizes.sum()), 300 / (700 + 2 * len(self.query)), 2
        spent, radius = 0.0, _FIRST_RADIUS
        if self.count > _GAMBLE * total / (2 * fetch):
            return False

        first, wanted = list[int](), max(2 * self.count, int(_FIRST_LOOK * total))
        for cell in np.argsort(angles)[: max(3, self.count)].tolist():
            rows = self.db.execute(
                "SELECT id FROM places WHERE cell = ? LIMIT ?", (cell, wanted - len(first))
            )
            first += [row[0] for row in rows]
            if len(first) >= wanted:
                break
        self._read(first)
        spent = fetch * len(first)

        coordinates = {f"s{i}": s for i, s in enumerate((layout.pivots.axes @ self.query).tolist())}
        while True:
            enough = float(angle(self._worst())) + _MARGIN
            entries = int(sizes[gaps <= enough].sum())
            sure = entries * (entry + fetch) < total  # even if the axes rule nothing out
            if sure or spent + entries * entry < _GAMBLE * total:
                radius = enough
            radius = min(radius, enough)
            spent += entry * sizes[gaps <= radius].sum()
            room = total if sure else (_GAMBLE * total - spent) / fetch
            if room <= 0:
                return False
            room = total / (2 * fetch) if radius == enough and not sure else room
            ids, given = (
                list[int](),
                coordinates | {"chord": (2 * np.sin(min(radius, np.pi) / 2)) ** 2},
            )
            for cell in np.unique(cells[gaps <= radius]).tolist():
                span = {"cell": cell, "low": angles[cell] - radius, "high": angles[cell] + radius}
                ids += [i for (i,) in self.db.execute(_RANGE, given | span) if i not in self.seen]
                if len(ids) > room:
                    return False
            self._read(ids)
            if angle(self._worst()) + _MARGIN <= radius or radius == enough:
                return True
            spent, radius = spent + fetch * len(ids), 2 * radius
