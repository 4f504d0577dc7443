"""One data set in the explorer: its labels, the user's edits to them, and the latest fit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_array

from ... import labels, tables
from ...datasets import hide_labels
from ...files import replacing
from ...graphs.space import largest_value
from .. import regions, samples

MOST_POINTS = 20_000


class Session:
    """`codes` number each point's class in `classes`, or are -1. Complete codes are the truth."""

    def __init__(
        self,
        X: np.ndarray,
        codes: np.ndarray,
        classes: list[str],
        table: list[list[str]],
        label_column: int,
    ) -> None:
        if len(X) > MOST_POINTS:
            raise ValueError(
                f"the explorer draws at most {MOST_POINTS:,} points, not {len(X):,}: use a "
                "sample, or labelprop label"
            )
        self.X, self.codes, self.classes = X, codes, classes
        self.table, self.label_column = table, label_column
        self.scored = bool((codes >= 0).all())
        self.points = regions.project(X)
        self.edits: list[tuple[int, int]] = []
        self.given, self.model = codes.copy(), None
        self.saved: set[Path] = set()

    @classmethod
    def from_arrays(cls, X: Any, y: Any) -> Session:
        names = [str(name) for name in getattr(X, "columns", ())]
        X = check_array(X, ensure_all_finite=False, dtype=float, copy=True)
        largest_value(X)
        given = labels.read_labels(np.full(len(X), -1) if y is None else y)
        if len(given.values) != len(X):
            raise ValueError(f"X has {len(X)} rows, but y has {len(given.values)}")
        codes, classes = np.full(len(X), -1), np.empty(0)
        if given.known.any():
            classes, codes[given.known] = np.unique(labels.known_labels(given), return_inverse=True)
        header = [*(names or (f"x{i + 1}" for i in range(X.shape[1]))), "label"]
        rows = [[*map(repr, row), ""] for row in X[: MOST_POINTS + 1].tolist()]
        return cls(X, codes, [str(name) for name in classes.tolist()], [header, *rows], X.shape[1])

    @classmethod
    def from_file(cls, content: bytes) -> tuple[Session, list[str]]:
        table = tables.read(content)
        found = tables.interpret(table, labels := tables.labels(table))
        return cls(
            found.X, labels.codes, labels.classes, [table.header, *table.rows], labels.column
        ), [*table.notes, labels.note, *found.notes]

    def fit(self, fraction: float, draw: int, options: dict[str, Any]) -> None:
        """Edits outlive a change of draw. With under two classes labelled there is no model."""
        self.given = (
            hide_labels(self.codes, fraction, seed=draw) if self.scored else self.codes.copy()
        )
        for point, code in self.edits:
            self.given[point] = code
        enough = len(set(self.given[self.given >= 0])) > 1
        self.model = samples.fit(self.X, self.given, **options) if enough else None

    def toggle(self, point: int, name: str) -> None:
        """Unlabel the point, or label it as `name`; no name means its true class."""
        if self.given[point] >= 0:
            self.edits.append((point, -1))
        elif name.strip():
            folded = [tables.fold(known) for known in self.classes]
            if tables.fold(name) not in folded:
                self.classes.append(name.strip())
            self.edits.append((point, [*folded, tables.fold(name)].index(tables.fold(name))))
        elif self.scored:
            self.edits.append((point, int(self.codes[point])))
        else:
            raise ValueError("type or choose a class under “Label as” first")

    def widened(self, F: np.ndarray) -> np.ndarray:
        """F with a column for every class, so that each keeps its colour when one has no label."""
        wide = np.zeros((len(F), len(self.classes)))
        wide[:, np.unique(self.given[self.given >= 0])] = F
        return wide

    def _rows(self) -> Iterator[list[str]]:
        yield self.table[0]
        for row, code in zip(self.table[1:], self.given, strict=True):
            yield [
                *row[: self.label_column],
                self.classes[code] if code >= 0 else "",
                *row[self.label_column + 1 :],
            ]

    def save(self, name: str) -> Path:
        """Write the table with its current labels. Only a file saved here is replaced."""
        path = Path(name).expanduser().resolve()
        if path.exists() and path not in self.saved:
            raise ValueError(f"{name} exists already: choose another name")
        with replacing(path) as draft:
            draft.write_bytes(tables.to_csv(self._rows()))
        self.saved.add(path)
        return path
