"""A spreadsheet's cells as the text that its owner sees."""

import datetime
import io
import re
import warnings
from typing import Any


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def sheets(content: bytes) -> dict[str, list[list[str]]]:
    """Each visible sheet's rows. A formula gives its saved result, or its text if it has none."""
    import openpyxl

    def rows(sheet: Any) -> Any:
        sheet.reset_dimensions()  # some writers record a wrong size
        return sheet.iter_rows()

    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # about styles and extensions
        results, formulas = (
            openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=only)
            for only in (True, False)
        )
        return {
            sheet.title: [
                [
                    _text(typed if cell.value is None and cell.data_type != "str" else cell)
                    for cell, typed in zip(*pair, strict=True)
                ]
                for pair in zip(rows(sheet), rows(formulas[sheet.title]), strict=True)
            ]
            for sheet in results.worksheets
            if sheet.sheet_state == "visible"
        }
