"""From cells back to CSV or xlsx, in which nothing runs as a formula."""

import csv
import io
import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import batched
from typing import TYPE_CHECKING

from .cells import Table, TableError
from .numbers import is_number

if TYPE_CHECKING:
    from openpyxl.cell import Cell

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d{1,20})?", re.ASCII)
_MAY_BE_THOUSANDS = re.compile(r"-?(\d+|[1-9]\d{0,2}[.,]\d{3})")
_UNFIT_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ROWS_AT_ONCE = 1000
_ODD_MINUS = re.compile(r"-(?![0-9]+\.?[0-9]*[,\n])")  # one that starts no plain number
_MAY_RUN = re.compile(r"\0\s*(?:[=+@]|-(?![0-9]+\.?[0-9]*\0))")  # among cells joined by NUL
_LONGEST_CELL = 32_767
_MOST_ROWS = 1_048_575  # below the header
_MOST_COLUMNS = 16_384


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell such as =1+1, unless an apostrophe comes first."""
    start = cell.lstrip()
    risky = start[:1] in ("=", "+", "-", "@") and len(start) > 1
    return f"'{cell}" if risky and not is_number(cell) else cell


def remove_apostrophes(table: Table) -> None:
    """Undo `to_csv`'s, so that the class +ve is the same in an old row as in a newly typed one."""
    for cells in (table.header, *table.rows):
        if "'" in "".join(cells):
            cells[:] = [cell[1:] if _as_text(cell[1:]) == cell else cell for cell in cells]


def to_csv(rows: Iterable[Sequence[str]]) -> bytes:
    return "".join(map(_csv_lines, batched(rows, _ROWS_AT_ONCE, strict=False))).encode()


def _csv_lines(rows: Sequence[Sequence[str]]) -> str:
    """A look at the joined text passes most rows, far sooner than a look at each cell."""
    joined = "\n".join(map(",".join, rows)) + "\n"
    separators = joined.count(",") + joined.count("\n")
    is_plain = separators == sum(map(len, rows)) and min(map(len, rows)) > 1
    if is_plain and not any(mark in joined for mark in '"\r=+@') and not _ODD_MINUS.search(joined):
        return joined
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_texts, rows))
    return text.getvalue()


def _as_texts(cells: Sequence[str]) -> Iterable[str]:
    return map(_as_text, cells) if _MAY_RUN.search("\0".join(["", *cells, ""])) else cells


def with_columns(table: Table, names: Sequence[str], *columns: Iterable[str]) -> Table:
    """A copy of the table with more columns. Names that it has already end in _2, or _3."""
    taken = {title.strip().lower() for title in table.header}
    added = list(names)
    number = 1
    while taken.intersection(added):
        number += 1
        added = [f"{name}_{number}" for name in names]
    more = map(list, zip(*columns, strict=True))
    rows = list(map(operator.add, table.rows, more, strict=True))
    return replace(table, header=table.header + added, rows=rows)


def to_workbook(table: Table) -> bytes:
    """Columns of plain numbers are stored as numbers, and all other cells as text."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    _require_fit(table)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Labelled")
    sheet.freeze_panes = "A2"
    for column in range(len(table.header)):
        longest = max(len(row[column]) for row in [table.header, *table.rows[:1000]])
        sheet.column_dimensions[get_column_letter(column + 1)].width = min(longest, 40) + 3

    sheet.append([_text(WriteOnlyCell(sheet), title) for title in table.header])
    is_numeric = [_are_plain_numbers(table, column) for column in range(len(table.header))]
    fills = [_number if numeric else _text for numeric in is_numeric]
    for row in table.rows:
        typed = zip(fills, row, strict=True)
        sheet.append([fill(WriteOnlyCell(sheet), cell) if cell else None for fill, cell in typed])
    book.save(content := io.BytesIO())
    return content.getvalue()


def _require_fit(table: Table) -> None:
    advice = "give -o a name that ends in .csv"
    if len(table.rows) > _MOST_ROWS or len(table.header) > _MOST_COLUMNS:
        raise TableError(f"the table is too large for a workbook: {advice}")
    if any(map(_UNFIT_CHARACTER.search, table.header)):
        raise TableError(f"a workbook cannot hold the header's control characters: {advice}")
    for row, cells in enumerate(table.rows):
        for column, cell in enumerate(cells):
            if len(cell) > _LONGEST_CELL or _UNFIT_CHARACTER.search(cell):
                problem = "a workbook cannot hold so long a text, or a control character"
                raise table.cell_error(row, column, f"{problem}: {advice}")


def _are_plain_numbers(table: Table, column: int) -> bool:
    """Whether storing them as numbers loses nothing, unlike for 007, 1,234, or 1.1 and 1.10."""
    cells = set(table.column(column)) - {""}
    if not all(map(_PLAIN_NUMBER.fullmatch, cells)):
        return False
    marks = set("".join(cells)) & {".", ","}
    is_usual = marks <= {"."} and table.separator in (",", None)
    if len(marks) > 1 or (marks and not is_usual and all(map(_MAY_BE_THOUSANDS.fullmatch, cells))):
        return False
    numerals = [cell.replace(",", ".") for cell in cells]
    fits = all(Decimal(numeral) == Decimal(repr(float(numeral))) for numeral in numerals)
    return fits and len(set(map(float, numerals))) == len(numerals)


def _number(cell: Cell, typed: str) -> Cell:
    whole, _, decimals = typed.replace(",", ".").partition(".")
    cell.value = float(f"{whole}.{decimals}") if decimals else int(whole)
    if decimals.endswith("0"):
        cell.number_format = "0." + "0" * len(decimals)
    return cell


def _text(cell: Cell, typed: str) -> Cell:
    cell.value = typed
    cell.data_type = "s"  # openpyxl takes a text that starts with = for a formula
    if _as_text(typed) != typed:
        cell.quotePrefix = True  # so that it stays text when the user edits it
    return cell
