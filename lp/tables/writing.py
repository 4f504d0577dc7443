"""From cells back to CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain

from .cells import Table
from .numbers import is_number


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell such as =1+1, unless an apostrophe comes first."""
    start = cell.lstrip()
    risky = start[:1] in ("=", "+", "-", "@") and len(start) > 1
    return f"'{cell}" if risky and not is_number(cell) else cell


def to_csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode()


def with_columns(table: Table, names: Sequence[str], *columns: Iterable[str]) -> bytes:
    """The table as CSV, with more columns. Names that it has already end in _2, or _3."""
    added = list(names)
    number = 1
    while set(added) & set(table.header):
        number += 1
        added = [f"{name}_{number}" for name in names]
    rows = ([*row, *more] for row, *more in zip(table.rows, *columns, strict=True))
    return to_csv(chain([table.header + added], rows))
