"""How a table's columns become features: learned once, and applied to any later rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lp import sentences
from lp.runtime.machine import require_memory
from lp.tables.cells import listed

from . import matrices
from .cells import Column, without_infinities
from .guessing import KINDS, choose_reader, named_reader
from .inputs import Name, TableLike, checked, places_by_name, plain_names
from .matrices import Projection
from .readers import LeftOut, Meaning, Number, Reader, Text, ZeroOrOne


class NoUsableColumn(ValueError):
    """Each column is blank, constant or an ID."""


@dataclass(frozen=True, eq=False)
class Encoding:
    """A reader for each column. A wide sparse matrix counts as one column, "all columns"."""

    names: tuple[Name, ...]  # an array's columns are named by their positions
    readers: tuple[Reader, ...] | Projection
    n_columns: int  # of the table that was fitted
    by_name: bool  # whether that was a DataFrame

    @cached_property
    def source(self) -> np.ndarray:
        """Each feature's column, as a position in `names`."""
        return np.repeat(np.arange(len(self.names)), [part.width for part in self._parts])

    @cached_property
    def roles(self) -> np.ndarray:
        """Each feature's `Role`."""
        return np.array([part.role for part in self._parts], np.int8)[self.source]

    def describe(self) -> pd.DataFrame:
        """For each column, `read_as` and a `note`."""
        rows = [(part.read_as, part.note) for part in self._parts]
        return pd.DataFrame(rows, pd.Index(self.names, name="column"), ["read_as", "note"])

    def transform(self, table: TableLike) -> np.ndarray:
        """The matrix, (rows, features). An array that needs no change is returned itself."""
        data = checked(table)
        by_name = self.by_name and isinstance(table, pd.DataFrame)
        if not by_name and data.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {data.shape[1]} features, but AutoLabeller is expecting "
                f"{self.n_columns} features as input."
            )
        if isinstance(self.readers, Projection):
            return self.readers.read(data if sp.issparse(data) else sp.csr_array(data, dtype=float))
        if sp.issparse(data):
            data = matrices.densified(data)
        if isinstance(data, np.ndarray) and self._is_plain:
            return matrices.read_array(data, self.source, self.roles)

        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, copy=False)
        used = np.unique(self.source).tolist()
        places = places_by_name(self.names, used, frame.columns) if by_name else used
        readers = [self.readers[column] for column in used]
        columns = (
            Column(self.names[column], frame.iloc[:, place])
            for column, place in zip(used, places, strict=True)
        )
        return _read(readers, columns, len(frame))

    @property
    def _parts(self) -> tuple[Reader | Projection, ...]:
        return (self.readers,) if isinstance(self.readers, Projection) else self.readers

    @cached_property
    def _is_plain(self) -> bool:
        return all(isinstance(part, Number | ZeroOrOne | LeftOut) for part in self._parts)


def learn_encoding(
    table: TableLike,
    random_state: int,
    read_as: Mapping[Name, str] | None = None,
    encoder: str | Path = "lsa",
) -> tuple[Encoding, np.ndarray]:
    """The table's encoding, and the matrix that its `transform` gives for the table."""
    data = checked(table)
    rows, width = data.shape
    if sp.issparse(data):
        if matrices.is_wide(data):
            if read_as:
                raise ValueError(
                    "read_as cannot apply to a wide sparse matrix, which is read whole"
                )
            projection = Projection.learn(data, random_state)
            encoding = Encoding(("all columns",), projection, width, by_name=False)
            return encoding, projection.read(data)
        data = matrices.densified(data)

    if isinstance(data, np.ndarray) and read_as:
        data = pd.DataFrame(data, copy=False)
    if isinstance(data, np.ndarray):
        data = without_infinities(data)
        encoding = Encoding(tuple(range(width)), matrices.array_readers(data), width, by_name=False)
        _require_features(encoding, rows)
        return encoding, encoding.transform(data)

    names = plain_names(data.columns)
    columns = [Column(name, data.iloc[:, place]) for place, name in enumerate(names)]
    kinds = _checked_kinds(read_as or {}, names)
    readers = tuple(
        named_reader(column, kinds[column.name], random_state)
        if column.name in kinds
        else choose_reader(column, random_state)
        for column in columns
    )
    if encoder != "lsa":
        readers = tuple(_by_meaning(one, encoder) for one in readers)
    encoding = Encoding(names, readers, width, by_name=isinstance(table, pd.DataFrame))
    _require_features(encoding, rows)
    return encoding, _read(list(readers), columns, rows)


def _by_meaning(reader: Reader, encoder: str | Path) -> Reader:
    if not isinstance(reader, Text):
        return reader
    loaded = sentences.load(encoder)
    return Meaning(loaded.source, loaded.probe)


def _checked_kinds(read_as: Mapping[Name, str], names: tuple[Name, ...]) -> dict[Name, str]:
    kinds = dict(zip(plain_names(read_as), read_as.values(), strict=True))
    for name, kind in kinds.items():
        if name not in names:
            raise ValueError(f"read_as names the column {name!r}, which the table does not have")
        if kind not in KINDS:
            raise ValueError(f"read_as[{name!r}] must be one of {KINDS}, not {kind!r}")
    return kinds


def _require_features(encoding: Encoding, rows: int) -> None:
    if len(encoding.source):
        return
    if rows == 1:
        raise NoUsableColumn("no column is usable: the table has only 1 sample (row)")
    reasons = [f"{name!r} ({note})" for name, note in encoding.describe()["note"].items()]
    raise NoUsableColumn(f"no column is usable: {listed(reasons)}. read_as can overrule a guess.")


def _read(readers: list[Reader], columns: Iterable[Column], rows: int) -> np.ndarray:
    width = sum(reader.width for reader in readers)
    require_memory(8 * rows * width, "The encoded table", "Pass fewer rows or columns.")
    X = np.empty((rows, width))
    start = 0
    for reader, column in zip(readers, columns, strict=True):
        X[:, start : start + reader.width] = reader.read(column)
        start += reader.width
    return X
