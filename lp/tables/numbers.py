"""Numbers as people type them: either decimal mark, digit groups, and a percent or money sign."""

import math
import re
from contextlib import suppress
from functools import lru_cache

import numpy as np

from .cells import Table, fold
from .spellings import MARKERS

_MISSING = {"", *MARKERS} - {"inf"}
_CELLS_AT_ONCE = 4096
_PLAIN = re.compile(r"[0-9]{1,15}(\.[0-9]*)?")


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    money = "[$€£¥]?"
    sign = "([-+−]?)"
    digit_ahead = f"(?=[{decimal}]?[0-9])"
    whole = rf"([1-9][0-9]{{0,2}}(?:[{group} '’\u00a0\u202f][0-9]{{3}})+|[0-9]*)"
    fraction = f"(?:[{decimal}]([0-9]*))?"
    exponent = "([eE][-+]?[0-9]+)?"
    unit = "([%$€£¥]?)"
    return re.compile(rf"{money}\s?{sign}{money}{digit_ahead}{whole}{fraction}{exponent}\s?{unit}")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse(cell: str, decimal: str) -> float:
    """The cell's value, or NaN."""
    match = _PATTERNS[decimal].fullmatch(cell.strip())
    if not match:
        return math.nan
    sign, whole, fraction, exponent, unit = match.groups("")
    digits = re.sub("[^0-9]", "", whole) or "0"
    value = float(f"{digits}.{fraction}{exponent}")
    if sign in ("-", "−"):
        value = -value
    if unit == "%":
        value *= 0.01
    return value if math.isfinite(value) else math.nan


@lru_cache(1 << 14)  # several guesses look at the same first rows
def is_number(cell: str) -> bool:
    cell = cell.strip()
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Whether the cell stands for no number: a blank, or a mark such as ? or NA."""
    return fold(cell) in _MISSING


def value_of(cell: str) -> float:
    """The value of a cell whose decimal mark is not known yet."""
    if _PLAIN.fullmatch(cell):
        return float(cell)
    value = parse(cell, ".")
    return parse(cell, ",") if math.isnan(value) else value


def parse_column(cells: list[str], decimal: str) -> np.ndarray:
    text = "\0".join(cells)
    group = "," if decimal == "." else "."
    if "_" not in text and group not in text:
        with suppress(ValueError):  # plain numbers, as most are, convert twenty times faster
            numerals = text.replace(",", ".").split("\0") if "," in text else cells
            values = np.array([numeral or "nan" for numeral in numerals], float)
            if len(values) == len(cells) and not np.isinf(values).any():
                return values
    return np.array([parse(cell, decimal) for cell in cells])


def decimal_marks(table: Table, columns: list[int], given: str | None) -> list[str]:
    """Each column's decimal mark: the one under which most of its cells are numbers."""
    if given:
        return [given] * len(columns)
    with_commas = [row for row in table.rows if "," in "".join(row)]
    has_commas = any("," in row[column] for row in with_commas for column in columns)
    if not has_commas and table.separator != ";":
        return ["."] * len(columns)

    proven = [_proven_mark(table.column(column)) for column in columns]
    # A column such as 1.234 reads either way, so it follows the columns that do not.
    found = {mark for mark in proven if mark}
    usual = found.pop() if len(found) == 1 else None
    if usual is None and table.separator not in (",", None):
        for column, mark in zip(columns, proven, strict=True):
            if mark is None:
                _require_one_reading(table, column)
    return [mark or usual or "." for mark in proven]


def refuse_guessed_thousands(table: Table, columns: list[int]) -> None:
    """A few rows such as 1,250 cannot show whether a saved model read them as thousands."""
    for column, mark in zip(columns, decimal_marks(table, columns, None), strict=True):
        cells = table.column(column)
        group = "," if mark == "." else "."
        if group in "".join(cells) and _proven_mark(cells) is None:
            _require_one_reading(table, column)


def _proven_mark(cells: list[str]) -> str | None:
    failures = {mark: np.isnan(parse_column(cells, mark)).sum() for mark in ".,"}
    if failures["."] == failures[","]:
        return None
    return min(failures, key=failures.__getitem__)


def _require_one_reading(table: Table, column: int) -> None:
    cells = table.column(column)
    differ = np.abs(parse_column(cells, ".") - parse_column(cells, ",")) > 0
    if differ.any():
        row = int(differ.argmax())
        problem = f"{cells[row]!r} may be thousands or decimals: pass --decimal . or --decimal ,"
        raise table.cell_error(row, column, problem)


def numbers_in(
    table: Table, columns: list[int], decimal: str | None, advice: str, *, blanks: bool = False
) -> np.ndarray:
    """The columns as a matrix. A bad cell's error ends with `advice`. `blanks` allows gaps."""
    if decimal != "," and table.separator != ";":
        with suppress(ValueError):
            return _plain_numbers(table, columns, blanks=blanks)
    X = np.empty((len(table.rows), len(columns)))
    marks = decimal_marks(table, columns, decimal)
    for place, (column, mark) in enumerate(zip(columns, marks, strict=True)):
        cells = table.column(column)
        if blanks and "".join(cells).encode().translate(None, b"0123456789.,-"):
            # Without its marks, the column converts quickly.
            cells = [cell if cell[-1:].isdigit() or not is_missing(cell) else "" for cell in cells]
        X[:, place] = parse_column(cells, mark)
        bad = np.isnan(X[:, place])
        if blanks:
            bad[bad] = [not is_missing(cells[row]) for row in np.flatnonzero(bad)]
        if bad.any():
            row = int(bad.argmax())
            problem = f"{why_unreadable(cells[row])}. Correct it, {advice}."
            raise table.cell_error(row, column, problem)
    return X


def _plain_numbers(table: Table, columns: list[int], *, blanks: bool) -> np.ndarray:
    """A few rows at a time, while their cells are in the cache. Anything odd is a ValueError."""
    X = np.empty((len(table.rows), len(columns)))
    size = 1 + _CELLS_AT_ONCE // max(1, len(columns))
    for first in range(0, len(X), size):
        cells = [row[column] for row in table.rows[first : first + size] for column in columns]
        if "".join(cells).encode().translate(None, b"0123456789.-+eE"):
            raise ValueError("a cell has another character")
        if blanks and not all(cells):
            cells = [cell or "nan" for cell in cells]
        X[first : first + size].flat = np.fromiter(map(float, cells), float, len(cells))
    if np.isinf(X).any():
        raise ValueError("a number is too large")
    return X


def why_unreadable(cell: str) -> str:
    if not cell.strip():
        return "the cell is blank"
    if is_number(cell):
        return f"{cell!r:.40} is not a number written like the others (--decimal names the mark)"
    return f"{cell!r:.40} is not a number"
