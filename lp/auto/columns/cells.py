"""One column's cells, and what a cell means as a category or as a number."""

import re
from collections.abc import Collection
from datetime import timedelta
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from lp.tables import numbers
from lp.tables.spellings import MARKERS, label_key

from .inputs import Name

_BLANKS = frozenset({"", "nat", *MARKERS})
_BLANK_CATEGORIES = _BLANKS - {"none", "inf", "nat", "-", "--", "."}  # these may be real ones
_TRUTHS = {"false": "0", "true": "1"}
_WHOLE = re.compile(r"[-+]?(0|[1-9]\d*)(\.0*)?")
_DURATION = re.compile(r"-?\d+ days?\b.*")  # as pandas writes one


class Column:
    """Slow steps run once for each distinct value, and `spread` takes their results to the rows."""

    def __init__(self, name: Name, cells: pd.Series) -> None:
        if cells.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers")
        self.name = name
        self.cells = cells
        self.is_numeric = cells.dtype.kind in "biufm"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        try:
            codes, distinct = pd.factorize(self.cells.array)
        except TypeError:  # cells such as lists have no hash
            codes, distinct = pd.factorize(self.cells.map(str, na_action="ignore").array)
        return codes, np.asarray(distinct, object)

    @property
    def values(self) -> np.ndarray:
        """The distinct values, as objects."""
        return self._factors[1]

    @property
    def codes(self) -> np.ndarray:
        """Each row's place in `texts`, or -1 where the cell is missing."""
        return self._factors[0]

    @cached_property
    def texts(self) -> list[str]:
        """The distinct values, as text."""
        return [_text(value).strip() for value in self.values]

    @cached_property
    def keys(self) -> list[str]:
        """The category that each of `texts` stands for."""
        return list(map(category_key, self.texts))

    def spread(self, results: np.ndarray, missing: float) -> np.ndarray:
        """One result for each row, from one for each of `texts`."""
        return np.append(results, missing)[self.codes]

    def plain_numbers(self) -> np.ndarray:
        """The values of a column that `is_numeric`. Durations are in seconds."""
        cells = self.cells.dt.total_seconds() if self.cells.dtype.kind == "m" else self.cells
        return without_infinities(cells.to_numpy(float, na_value=np.nan))

    def parsed_numbers(self, decimal: str) -> np.ndarray:
        """The number that each of `texts` spells, or NaN."""
        parsed = parse_numbers(self.texts, decimal)
        if decimal != ".":  # a cell that is a number already has no decimal mark to interpret
            is_real = np.array([isinstance(value, Real) for value in self.values], bool)
            parsed[is_real] = self.values[is_real]
        return parsed

    def require_read(self, values: np.ndarray, excused: Collection[str], expected: str) -> None:
        """Name the first cell that gave no value, unless it is blank or excused."""
        for text in unread(self.texts, values):
            if text not in excused:
                row = np.argmax(self.codes == self.texts.index(text))
                raise ValueError(
                    f"row {self.cells.index[row]}, column {self.name!r}: "
                    f"{text!r:.40} is not {expected}"
                )


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(pd.Timedelta(value) if isinstance(value, timedelta) else value)


def is_blank(text: str) -> bool:
    return text.lower() in _BLANKS


def unread(texts: list[str], values: np.ndarray) -> list[str]:
    """The texts that are not blank, and yet have the value NaN."""
    failed = (texts[place] for place in np.flatnonzero(np.isnan(values)))
    return [text for text in failed if not is_blank(text)]


def category_key(text: str) -> str:
    """The same for 1, 1.0 and True, and empty for a blank. Codes such as 01 and 1.10 stay."""
    lower = text.lower()
    if lower in _BLANK_CATEGORIES:
        return ""
    return label_key(lower) if _WHOLE.fullmatch(lower) else _TRUTHS.get(lower, text)


def is_truth(text: str) -> bool:
    return text.lower() in _TRUTHS


def parse_numbers(texts: list[str], decimal: str) -> np.ndarray:
    """The texts' values, with NaN for those that are not numbers."""
    return np.array([_number(text, decimal) for text in texts], float)


def _number(text: str, decimal: str) -> float:
    try:
        if _DURATION.fullmatch(text):
            return pd.Timedelta(text).total_seconds()
        if decimal == "." and "_" not in text:  # Python would read the code 1_2 as 12
            return float(_TRUTHS.get(text.lower(), text))
    except ValueError:
        pass
    return numbers.parse(text, decimal)


def without_infinities(values: np.ndarray) -> np.ndarray:
    """NaN in place of infinity. The array is copied only if it holds one."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values
