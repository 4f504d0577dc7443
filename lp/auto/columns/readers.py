"""The ways to read a column. Each is plain data, and turns cells into (rows, features).

The names of these classes and of their fields are part of the saved format.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from lp import sentences
from lp.lsa import LSA
from lp.runtime.machine import cores
from lp.tables.cells import listed
from lp.tables.spellings import label_key

from . import dates
from .cells import Column, is_blank, without_infinities


class Role(IntEnum):
    """What a feature holds."""

    NUMBER = 0  # in the column's own units, with NaN for a blank
    FLAG = 1  # 0 or 1
    VECTOR = 2  # a coordinate of a vector of unit length, or of zeros


@dataclass(frozen=True)
class LeftOut:
    note: str

    read_as: ClassVar = "left out"
    role: ClassVar = Role.NUMBER
    width: ClassVar = 0

    def read(self, column: Column) -> np.ndarray:
        return np.empty((len(column.cells), 0))


@dataclass(frozen=True)
class Number:
    decimal: str = "."
    excused: tuple[str, ...] = ()  # the words that the fit met among the numbers

    read_as: ClassVar = "number"
    role: ClassVar = Role.NUMBER
    width: ClassVar = 1

    @property
    def note(self) -> str:
        return _excused_note(self.excused)

    def read(self, column: Column) -> np.ndarray:
        if column.is_numeric:
            return column.plain_numbers()[:, None]
        values = column.parsed_numbers(self.decimal)
        column.require_read(values, set(self.excused), "a number")
        return column.spread(without_infinities(values), np.nan)[:, None]


@dataclass(frozen=True)
class ZeroOrOne:
    """Numbers that were all 0 or 1. Another number counts as the nearer."""

    read_as: ClassVar = "boolean"
    role: ClassVar = Role.FLAG
    width: ClassVar = 1
    note: ClassVar = ""

    def read(self, column: Column) -> np.ndarray:
        return nearer_flag(Number().read(column))


@dataclass(frozen=True)
class Category:
    """A flag for each level, and one for all rare ones. Two levels need only the second's flag."""

    levels: tuple[str, ...]  # as `category_key` spells them
    rare: tuple[str, ...] = ()

    role: ClassVar = Role.FLAG

    @property
    def read_as(self) -> str:
        return "boolean" if set(self.levels) - {""} == {"0", "1"} and not self.rare else "category"

    @property
    def width(self) -> int:
        return 1 if self._is_pair else len(self.levels) + bool(self.rare)

    @property
    def note(self) -> str:
        count = f"{len(self.levels) + len(self.rare):,} values"
        return f"{count}, of which {len(self.rare):,} rare ones are pooled" if self.rare else count

    @property
    def _is_pair(self) -> bool:
        return len(self.levels) == 2 and not self.rare

    @cached_property
    def _places(self) -> dict[str, int]:
        return _places(self.levels, self.rare)

    def read(self, column: Column) -> np.ndarray:
        places = _look_up(column, self._places)[:, None]
        if self._is_pair:  # an unseen value is neither of the two
            return np.where(places < 0, np.nan, places)
        return places == np.arange(self.width)


@dataclass(frozen=True)
class Rank:
    """An ordered category, as its place in the order. A blank or an unseen one is NaN."""

    levels: tuple[str, ...]

    read_as: ClassVar = "category"
    role: ClassVar = Role.NUMBER
    width: ClassVar = 1
    note: ClassVar = "ordered, so read as its rank"

    def read(self, column: Column) -> np.ndarray:
        ranks = _look_up(column, _places(self.levels, ()))
        return np.where((ranks < 0) | (column.codes < 0), np.nan, ranks)[:, None]


@dataclass(frozen=True)
class Date:
    """The time in seconds, and then the sine and cosine of each cycle."""

    form: str  # for cells that are text
    zone: str
    cycles: tuple[dates.Cycle, ...] = ()
    excused: tuple[str, ...] = ()

    read_as: ClassVar = "date"
    role: ClassVar = Role.NUMBER

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles)

    @property
    def note(self) -> str:
        parts = ", ".join(["time", *(cycle.name.lower() for cycle in self.cycles)])
        written = "" if self.form == dates.ISO else f"written as {self.form}"
        return "; ".join(filter(None, [parts, written, _excused_note(self.excused)]))

    def seconds(self, column: Column) -> np.ndarray:
        if column.cells.dtype.kind == "M":
            return dates.clock_seconds(pd.DatetimeIndex(column.cells), self.zone)
        values = dates.parse_seconds(column.texts, self.form, self.zone)
        column.require_read(values, set(self.excused), f"a date in the format {self.form}")
        return column.spread(values, np.nan)

    def read(self, column: Column) -> np.ndarray:
        seconds = self.seconds(column)
        features = [seconds]
        for cycle in self.cycles:
            angle = 2 * np.pi * cycle.phase(seconds)
            # Rounding keeps sin(pi) at 0, where scaling would magnify its error.
            features += [np.sin(angle).round(12), np.cos(angle).round(12)]
        return np.column_stack(features)


@dataclass(frozen=True, eq=False)
class Text:
    """The text's LSA vector. A blank, or a text with no known word, gets zeros."""

    words: tuple[str, ...]
    idf: np.ndarray  # (words,)
    axes: np.ndarray  # (words, features)

    read_as: ClassVar = "text"
    role: ClassVar = Role.VECTOR

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    @property
    def note(self) -> str:
        return f"{len(self.words):,} words in {self.width} dimensions"

    @cached_property
    def _lsa(self) -> LSA:
        lsa = LSA(self.width)
        lsa.bag.words_ = list(self.words)
        lsa.bag.idf_ = self.idf
        lsa.axes_ = self.axes
        return lsa

    def read(self, column: Column) -> np.ndarray:
        return self._lsa.transform(_texts_and_blank(column))[column.codes]


@dataclass(frozen=True, eq=False)
class Meaning:
    """The text's vector from a sentence encoder. A blank gets zeros."""

    source: sentences.Source
    probe: np.ndarray  # tells later whether the encoder is the same one

    read_as: ClassVar = "text"
    role: ClassVar = Role.VECTOR

    @property
    def width(self) -> int:
        return len(self.probe)

    @property
    def note(self) -> str:
        return f"{self.width} dimensions from {self.source.name}"

    def read(self, column: Column) -> np.ndarray:
        encoder = sentences.reload(self.source, self.probe)
        return encoder.transform(_texts_and_blank(column), cores())[column.codes]


type Reader = LeftOut | Number | ZeroOrOne | Category | Rank | Date | Text | Meaning

BLANK = LeftOut("all blank")
CONSTANT = LeftOut("constant")


def nearer_flag(values: np.ndarray) -> np.ndarray:
    """0 or 1. A blank stays NaN."""
    return np.where(np.isnan(values), np.nan, values > 0.5)


def _texts_and_blank(column: Column) -> list[str]:
    """The distinct texts, and last an empty one, which the code -1 picks."""
    return [*("" if is_blank(text) else text for text in column.texts), ""]


def _places(levels: tuple[str, ...], rare: tuple[str, ...]) -> dict[str, int]:
    """Each level's place, also in any spelling of it. The rare ones share the last."""
    exact = dict.fromkeys(rare, len(levels)) | {level: at for at, level in enumerate(levels)}
    return {label_key(level): place for level, place in exact.items()} | exact


def _look_up(column: Column, places: dict[str, int]) -> np.ndarray:
    """Each row's place, or -1 for an unseen category."""
    found = [
        places[key] if key in places else places.get(label_key(key), -1) for key in column.keys
    ]
    return column.spread(np.array(found, np.intp), places.get("", -1))


def _excused_note(excused: tuple[str, ...]) -> str:
    shown = [f"{word!r:.40}" for word in excused]
    return f"read as blank: {listed(shown, 5)}" if excused else ""
