"""Which columns are features, and the points that they make."""

import re
from dataclasses import dataclass

import numpy as np

from . import scaling
from .cells import Table, TableError, listed
from .classes import Labels
from .columns import are_padded_codes, find_all, is_id, is_text, some_cells, unit_warnings
from .numbers import numbers_in
from .results import is_result


@dataclass
class Points:
    X: np.ndarray
    features: list[int]
    notes: list[str]


def interpret(
    table: Table,
    given: Labels,
    features: list[str] | None = None,
    decimal: str | None = None,
    scale: str = "auto",
) -> Points:
    """A point for each row, from the columns `features`, or else from all that are usable."""
    notes: list[str] = []
    if features is None:
        chosen = _usable_columns(table, given.column, notes)
    else:
        chosen = named_features(table, given, features)

    values = numbers_in(table, chosen, decimal, "or choose other columns with --features")
    X, how = scaling.scaled(values, scale)
    notes.append(f"Features: {listed([table.name(column) for column in chosen])}, {how}.")
    return Points(X, chosen, notes + extreme_warnings(table, chosen, values))


def named_features(table: Table, given: Labels, features: list[str]) -> list[int]:
    chosen = find_all(table, features)
    if given.column in chosen:
        name = table.name(given.column)
        raise TableError(f"column {name} holds the labels, so it cannot be a feature")
    return chosen


def extreme_warnings(table: Table, columns: list[int], values: np.ndarray) -> list[str]:
    extreme = np.argwhere(scaling.extreme_values(values))
    if not len(extreme):
        return []
    row, place = extreme[0]
    return [
        f"warning: {len(extreme):,} cell(s) lie far from the rest of their column, such as "
        f"{table.rows[row][columns[place]]!r} in row {table.lines[row]}, column "
        f"{table.name(columns[place])}. If they are mistakes or codes for a missing value, "
        "do not trust those rows' predictions."
    ]


def _usable_columns(table: Table, label: int, notes: list[str]) -> list[int]:
    others = [column for column in range(len(table.header)) if column != label]
    reasons = {column: _why_not(table, column) for column in others}
    usable = [column for column in others if not reasons[column]]
    unused = [column for column in others if reasons[column]]
    if unused:
        explained = [f"{table.name(column)} ({reasons[column]})" for column in unused]
        notes.append(f"Not used: {listed(explained)}.")
    notes += unit_warnings(table, unused)
    if not usable:
        advice = "Name some with --features, or a column of texts with --text-column."
        raise TableError(" ".join(["no column is a usable feature.", *notes, advice]))
    return usable


def _why_not(table: Table, column: int) -> str | None:
    """Why the column is left out of the features by default, or None if it is not."""
    cells = [cell.strip() for cell in table.column(column)]
    if is_result(table, column):
        return "an earlier result"
    if 2 * cells.count("") > len(cells):
        return "mostly blank"
    if is_text(table, column):
        return "text"
    if len(set(cells)) == 1:
        return "constant"
    if is_id(table, column) or are_padded_codes(some_cells(table, column)):
        return "an ID"
    if _are_row_numbers(cells):
        return "row numbers or an ID"
    return None


def _are_row_numbers(cells: list[str]) -> bool:
    """Distinct whole numbers that are sorted, or leave hardly a gap."""
    distinct = len(set(cells)) == len(cells) > 4
    if not distinct or not all(re.fullmatch(r"\d{1,18}(\.0)?", cell) for cell in cells):
        return False
    values = np.array([int(cell.partition(".")[0]) for cell in cells])
    steps = np.diff(values)
    return bool(np.ptp(values) < 1.1 * len(values) or (steps > 0).all() or (steps < 0).all())
