"""Whether a first row of numbers is a header, such as years or pandas' 0, 1, 2, or is data."""

import re
from enum import Enum, auto
from itertools import pairwise, zip_longest
from typing import NamedTuple

from .cells import fold
from .numbers import is_number, value_of

_WHOLE = re.compile(r"[-+]?\d+")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_LONG_COUNT = 5  # data seldom counts from 0 through this many columns
_ENOUGH_ROWS = 3  # to show what the data is like
_ROWS_FOR_A_RANGE = 5
_HEADINGS = ("name", "id", "index", "sample", "country", "region", "city", "gene", "date", "year")


class Verdict(Enum):
    HEADER = auto()
    DATA = auto()
    UNSURE = auto()


class _Contrast(NamedTuple):
    """The ways in which the first row differs from those below it."""

    kind: bool  # in some column, it has a number above words, or a word above numbers
    form: bool = False  # in every column of numbers, it is whole and the others are not
    outside: bool = False  # in every column of numbers, it is outside the others' range
    far: bool = False  # the same, by more than twice that range


def judge(top: list[str], below: list[list[str]]) -> Verdict:
    """`top` is a header if its numbers form a series, and differ from the rows below."""
    names = _numbers(top)
    if not names or not below or len(set(names)) < len(names):
        return Verdict.DATA
    if fold(top[0]) in _HEADINGS and all(cells[0] != top[0] for cells in below):
        return Verdict.HEADER
    if _are_years(names):
        return _judge_years(names, below, _compare(top, below))
    if _is_counting(names):
        return _judge_count(names, below, _compare(top, below))
    if _is_sorted(names) and len(below) >= _ENOUGH_ROWS:
        return _judge_series(names, below, _compare(top, below))
    return Verdict.DATA


def _judge_years(names: list[str], below: list[list[str]], contrast: _Contrast) -> Verdict:
    if contrast.kind or contrast.form or contrast.far:
        return Verdict.HEADER
    recurs = any(_are_years(_numbers(cells)) for cells in below)
    return Verdict.DATA if recurs or len(names) == 1 else Verdict.UNSURE


def _judge_count(names: list[str], below: list[list[str]], contrast: _Contrast) -> Verdict:
    """0, 1, 2 and so on."""
    if contrast.kind or contrast.form:
        return Verdict.HEADER
    if len(names) == 2 or _is_evenly_spaced(_numbers(below[0])) or names in map(_numbers, below):
        return Verdict.DATA
    return Verdict.HEADER if len(names) >= _LONG_COUNT else Verdict.UNSURE


def _judge_series(names: list[str], below: list[list[str]], contrast: _Contrast) -> Verdict:
    """Other rising or falling numbers, such as doses or wavelengths."""
    even = _is_evenly_spaced(names) and (len(names) > 2 or names == ["1", "2"])
    if even and contrast.kind:
        return Verdict.HEADER
    only_top_is_evenly_spaced = (
        even and len(names) > 2 and not _is_evenly_spaced(_numbers(below[0]))
    )
    stands_out = contrast.far and len(below) >= _ROWS_FOR_A_RANGE
    other_form = contrast.form and (even or len(names) > 3)
    if stands_out or other_form or (only_top_is_evenly_spaced and contrast.outside):
        return Verdict.UNSURE
    return Verdict.DATA


def _compare(top: list[str], below: list[list[str]]) -> _Contrast:
    columns = [
        _Column(name.strip(), [cell.strip() for cell in cells])
        for name, *cells in zip_longest(top, *below, fillvalue="")
    ]
    kind = any(column.is_other_kind() for column in columns)
    numbered = [column for column in columns if is_number(column.name) and column.numbers]
    if not numbered:
        return _Contrast(kind)
    return _Contrast(
        kind,
        form=all(column.is_other_form() for column in numbered),
        outside=all(column.is_outside(by=0) for column in numbered),
        far=all(column.is_outside(by=2) for column in numbered),
    )


class _Column:
    """A possible name, and the cells below it."""

    def __init__(self, name: str, cells: list[str]) -> None:
        self.name = name
        self.cells = cells
        self.numbers = _numbers(cells)

    def is_other_kind(self) -> bool:
        """A number above words, or no number above nothing but numbers."""
        if is_number(self.name):
            return any(self.cells) and not self.numbers
        return len(self.numbers) == len(self.cells)

    def is_other_form(self) -> bool:
        """A whole number above numbers that all have a point or an exponent."""
        return bool(_WHOLE.fullmatch(self.name)) and not any(map(_WHOLE.fullmatch, self.numbers))

    def is_outside(self, by: float) -> bool:
        """Whether the name lies outside the numbers' range, by more than `by` times that range."""
        values = list(map(value_of, self.numbers))
        margin = by * (max(values) - min(values))
        return not min(values) - margin <= value_of(self.name) <= max(values) + margin


def _numbers(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if is_number(cell)]


def _steps(numbers: list[str]) -> list[float]:
    return [after - before for before, after in pairwise(map(value_of, numbers))]


def _is_counting(numbers: list[str]) -> bool:
    return len(numbers) > 1 and numbers == [str(count) for count in range(len(numbers))]


def _are_years(numbers: list[str]) -> bool:
    return bool(numbers) and all(map(_YEAR.fullmatch, numbers))


def _is_sorted(numbers: list[str]) -> bool:
    return len({step > 0 for step in _steps(numbers)}) == 1


def _is_evenly_spaced(numbers: list[str]) -> bool:
    steps = {round(step, 9) for step in _steps(numbers)}
    return len(steps) == 1 and steps != {0}
