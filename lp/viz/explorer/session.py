"""One data set in the explorer: its labels, the user's edits to them, and the latest fit."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lp import datasets, tables
from lp.datasets import hide_labels
from lp.graphs.space import largest_value
from lp.model import labels
from lp.model.estimator import LabelPropagation
from lp.model.names import check_same_order
from lp.runtime.files import replacing
from lp.tables import spellings
from lp.viz import regions
from lp.viz.demonstrations import fit_quietly

MOST_POINTS = 20_000


class Session:
    """`codes` number each point's class in `classes`, or are -1. Complete codes are the truth.

    `table` is the header and the rows, as the user typed them. `given` are the codes on show.
    """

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
        self.X = X
        self.codes = codes
        self.classes = classes
        self.table = table
        self.label_column = label_column
        self.scored = bool((codes >= 0).all())
        self.is_sample = False
        self.points, self.far = regions.project(X)
        self.edits: list[tuple[int, int]] = []
        self.given = codes.copy()
        self.model: LabelPropagation | None = None
        self.saved: set[Path] = set()

    @classmethod
    def from_sample(cls, name: str) -> Session:
        session = cls.from_arrays(*datasets.load(name))
        session.is_sample = True
        return session

    @classmethod
    def from_arrays(
        cls, X: ArrayLike, y: ArrayLike | None, unlabeled: labels.Unlabeled = "auto"
    ) -> Session:
        check_same_order(X, y)
        names = [str(name) for name in getattr(X, "columns", ())]
        points = check_array(X, ensure_all_finite=False, dtype=float, copy=True)
        largest_value(points)
        size, features = points.shape
        given = labels.read_labels(np.full(size, np.nan) if y is None else y, unlabeled)
        if len(given.values) != size:
            raise ValueError(f"X has {size} rows, but y has {len(given.values)}")
        codes = np.full(size, -1)
        classes = []
        if given.known.any():
            values, codes[given.known] = np.unique(labels.known_labels(given), return_inverse=True)
            classes = [str(value) for value in values.tolist()]
        table = [[*(names or (f"x{i + 1}" for i in range(features))), "label"]]
        for point, code in zip(points[:MOST_POINTS].tolist(), codes, strict=False):
            table.append([*map(repr, point), classes[code] if code >= 0 else ""])
        return cls(points, codes, classes, table, features)

    @classmethod
    def from_file(cls, content: bytes) -> tuple[Session, list[str]]:
        table = tables.read(content)
        given = tables.labels(table)
        found = tables.interpret(table, given)
        rows = [table.header, *table.rows]
        session = cls(found.X, given.codes, given.classes, rows, given.column)
        return session, [*table.notes, given.note, *found.notes]

    def fit(self, fraction: float, draw: int, options: dict[str, Any]) -> None:
        """Edits outlive a change of draw. With under two classes labelled there is no model."""
        if self.scored:
            self.given = hide_labels(self.codes, fraction, seed=draw)
        else:
            self.given = self.codes.copy()
        for point, code in self.edits:
            self.given[point] = code
        if len(set(self.given[self.given >= 0])) > 1:
            self.model = fit_quietly(LabelPropagation(**options), self.X, self.given)
        else:
            self.model = None

    def toggle(self, point: int, name: str) -> None:
        """Unlabel the point, or label it as `name`; no name means its true class."""
        if self.given[point] >= 0:
            self.edits.append((point, -1))
        elif name.strip():
            self.edits.append((point, self._code_of(name)))
        elif self.scored:
            self.edits.append((point, int(self.codes[point])))
        else:
            raise ValueError("type or choose a class under “Label as” first")

    def _code_of(self, name: str) -> int:
        """A new name becomes a class. As in a table, "Oak" is "oak", and "1.0" is "1"."""
        key_of = spellings.keys([*self.classes, name]).of
        for code, known in enumerate(self.classes):
            if key_of[known] == key_of[name]:
                return code
        self.classes.append(name.strip())
        return len(self.classes) - 1

    def widened(self, F: np.ndarray) -> np.ndarray:
        """F with a column for every class, so that each keeps its colour when one has no label."""
        wide = np.zeros((len(F), len(self.classes)))
        wide[:, np.unique(self.given[self.given >= 0])] = F
        return wide

    def _codes_to_save(self) -> np.ndarray:
        """A user's hidden labels are saved too. A Shape set saves only the labels on show."""
        if self.is_sample:
            return self.given
        codes = self.codes.copy()
        for point, code in self.edits:
            is_hiding = self.scored and code < 0
            codes[point] = self.codes[point] if is_hiding else code
        return codes

    def _rows(self) -> Iterator[list[str]]:
        yield self.table[0]
        for row, old, new in zip(self.table[1:], self.codes, self._codes_to_save(), strict=True):
            cells = list(row)
            if new != old:
                cells[self.label_column] = self.classes[new] if new >= 0 else ""
            yield cells

    def save(self, name: str) -> Path:
        """Write the table with its labels and the edits. Only a file saved here is replaced."""
        path = Path(name).expanduser().resolve()
        if path.exists() and path not in self.saved:
            raise ValueError(f"{name} exists already: choose another name")
        with replacing(path) as draft:
            draft.write_bytes(tables.to_csv(self._rows()))
        self.saved.add(path)
        return path
