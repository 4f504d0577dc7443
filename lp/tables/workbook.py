"""A spreadsheet's cells as the text that its owner sees."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .cells import TableError, filled, fold, listed

if TYPE_CHECKING:
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

SIGNATURE = b"PK\x03\x04"


@dataclass
class Sheet:
    rows: list[list[str]] = field(default_factory=list)
    uncalculated: list[tuple[int, str]] = field(default_factory=list)  # row numbers and addresses

    def require_values(self, last_row: int) -> None:
        """Refuse a formula with no stored value, as libraries that write workbooks leave it."""
        for row, address in self.uncalculated:
            if row <= last_row:
                raise TableError(
                    f"cell {address} holds a formula with no stored value: open the workbook in "
                    "a spreadsheet program, and save it from there"
                )


def read_sheet(content: bytes, wanted: str | None, notes: list[str]) -> Sheet:
    """The visible sheet of that name, or else the largest."""
    try:
        sheets = _visible_sheets(content)
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, ValueError) as error:
        raise TableError(f"this is not a readable xlsx workbook ({error})") from None
    names = [name for name in sheets if wanted is None or fold(name) == fold(wanted)]
    if not names:
        raise TableError(f"there is no sheet {wanted!r}, only {listed(list(map(repr, sheets)))}")
    largest = max(names, key=lambda name: sum(map(filled, sheets[name].rows)))
    if len(names) > 1:
        notes.append(f"Read the largest sheet, {largest!r}; --sheet chooses another.")
    return sheets[largest]


def _visible_sheets(content: bytes) -> dict[str, Sheet]:
    import openpyxl

    # openpyxl warns about styles and extensions that it does not know.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # One load gives either results or formulas, and a read-only one gives no merged cells.
        results = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
        return {
            sheet.title: _sheet(sheet, formulas[sheet.title])
            for sheet in results.worksheets
            if sheet.sheet_state == "visible"
        }


def _sheet(results: Worksheet, formulas: Worksheet) -> Sheet:
    sheet = Sheet()
    formulas.reset_dimensions()  # some writers record a wrong size
    for number, typed in enumerate(formulas.iter_rows(), 1):
        row = [""] * len(typed)
        for column, source in enumerate(typed):
            if source.value is None:
                continue
            cell = results.cell(number, column + 1)
            row[column] = _text(cell)
            # A formula that gave an empty text has the type "str".
            if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                sheet.uncalculated.append((number, cell.coordinate))
                row[column] = str(source.value)
        sheet.rows.append(row)
    _fill_merged(sheet.rows, results)
    return sheet


def _fill_merged(rows: list[list[str]], results: Worksheet) -> None:
    """A merged cell counts in each of its rows. Across columns it counts once, as a title does."""
    for merged in results.merged_cells.ranges:
        text = _text(results.cell(merged.min_row, merged.min_col))
        for row in rows[merged.min_row : merged.max_row]:
            row.extend([""] * (merged.min_col - len(row)))
            row[merged.min_col - 1] = text


def _text(cell: Cell) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
