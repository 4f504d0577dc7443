"""A table's columns as a DataFrame: floats where the cells are numbers, and otherwise text."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from .cells import Table, filled, fold
from .classes import Labels
from .columns import are_padded_codes, is_id, is_text, some_cells
from .numbers import is_missing, is_number, numbers_in
from .results import is_result

_ROWS_JUDGED = 5000
_FEW_TYPOS = 2
_MOST_TYPOS = 0.05  # as a share of the cells
_MOST_LEVELS = 20  # of a scale such as 0, 1, 2, 3+


def names(table: Table) -> list[str]:
    """A different name for each column. One with no title of its own goes by its number."""
    titles = [title.strip() for title in table.header]
    counts = Counter(titles)
    return [
        title if title and counts[title] == 1 else f"{title or 'column'}_{number}"
        for number, title in enumerate(titles, 1)
    ]


def why_unused(table: Table, labels: Labels, column: int) -> str | None:
    """A model cannot tell these from features, because it is not told how the file was made."""
    if is_result(table, column):
        return "an earlier result"
    if not table.header[column].strip() and is_id(table, column):
        return "row numbers"
    given = labels.codes >= 0
    if given.all() or not given.any():
        return None
    if 10 * _filled_share(table, column, ~given) < _filled_share(table, column, given):
        return "blank in nearly all rows with no label"
    return None


def _filled_share(table: Table, column: int, among: np.ndarray) -> float:
    rows = np.flatnonzero(among)
    sample = rows[:: 1 + len(rows) // _ROWS_JUDGED].tolist()
    return filled([table.rows[row][column] for row in sample]) / len(sample)


def number_columns(table: Table, columns: Collection[int]) -> list[int]:
    """The columns that hold numbers, apart from missing values and a few typing errors."""
    return [column for column in columns if _are_numbers(some_cells(table, column))]


def _are_numbers(cells: list[str]) -> bool:
    cells = [cell for cell in cells if not is_missing(cell)]
    words = [cell for cell in cells if not is_number(cell)]
    if not cells or 2 * len(words) > len(cells) or are_padded_codes(cells):
        return False
    if len(words) <= max(_FEW_TYPOS, _MOST_TYPOS * len(cells)):
        return True
    is_scale = len(set(cells)) <= _MOST_LEVELS
    are_codes = len(set(words)) > _MOST_LEVELS  # such as the tickets 17599 and PC 17599
    return not (is_scale or are_codes)


def frame(
    table: Table, columns: dict[str, int], numeric: list[int], decimal: str | None, advice: str
) -> pd.DataFrame:
    """The columns under these names. A bad cell in a `numeric` one is an error, with `advice`."""
    numbers = numbers_in(table, numeric, decimal, advice, blanks=True)
    values = dict(zip(numeric, map(pd.Series, numbers.T), strict=True))
    for column in set(columns.values()) - set(numeric):
        # Codes such as 01234 would pass for numbers, unless their type says otherwise.
        dtype = "str" if is_text(table, column) else "category"
        values[column] = pd.Series(_in_one_spelling(table.column(column)), dtype=dtype)
    found = pd.DataFrame({name: values[column] for name, column in columns.items()})
    lines = np.array(table.lines, int)  # so that an error about a cell names the file's row
    return found.set_axis(lines)


def _in_one_spelling(cells: list[str]) -> list[str | None]:
    """Male and MALE become the commoner of the two. In short codes, such as Aa, case counts."""
    commonest: dict[str, str] = {}
    spelling = {}
    for cell, _ in Counter(cells).most_common():
        text = cell.strip()
        spelling[cell] = commonest.setdefault(fold(text) if len(text) > 2 else text, text) or None
    return [spelling[cell] for cell in cells]
