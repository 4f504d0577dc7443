"""Finding a column by its name or number, and telling what kind of thing it holds."""

import re
from collections.abc import Sequence

from .cells import Table, TableError, fold, listed
from .numbers import is_number

LABEL_NAMES = ("label", "labels", "class", "target", "category", "intent")
TEXT_NAMES = ("text", "texts", "review", "message", "utterance", "sentence", "document", "comment")
_ID_NAME = re.compile(
    r"(.*[\W_])?(id|idx|uid)|id[\W_].*|index|key|#|no\.?|nr\.?|unnamed: \d+"
    r"|(row|record|serial|sample|case|line)[\W_]?(no\.?|nr\.?|num|number|index|#)|row"
)
_WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*\s?[^\d\s.,]{1,5}")
_CELLS_JUDGED = 1000


def find(table: Table, name: str) -> int:
    """Columns are given by name, in any letter case, or by number from 1."""
    is_position = name.strip().isdecimal() and 1 <= int(name) <= len(table.header)
    if is_position and not named(table, [fold(name)]):
        return int(name) - 1
    return find_titled(table, name)


def find_titled(table: Table, name: str) -> int:
    found = [column for column, title in enumerate(table.header) if title == name]
    found = found or named(table, [fold(name)])
    if len(found) > 1:
        raise TableError(f"{len(found)} columns are named {name!r}: give its number instead")
    if not found:
        names = [table.name(column) for column in range(len(table.header))]
        raise TableError(f"there is no column {name!r}, only {listed(names)}")
    return found[0]


def find_all(table: Table, lists: list[str]) -> list[int]:
    """The columns named, each name alone or several with commas between."""
    names: list[str] = []
    for item in lists:
        names += [item] if item in table.header else item.split(",")
    return list(dict.fromkeys(find(table, name) for name in names))


def named(table: Table, names: Sequence[str]) -> list[int]:
    """The columns that have one of these names, which are in lower case."""
    return [column for column, title in enumerate(table.header) if fold(title) in names]


def choose(
    table: Table, name: str | None, usual: Sequence[str], option: str, default: int | None = None
) -> int:
    """The column named; or else the one with a usual name; or else the default."""
    if name is not None:
        return find(table, name)
    found = named(table, usual)
    if len(found) == 1:
        return found[0]
    if found or default is None:
        raise TableError(f"cannot tell which column is meant: name it with {option}")
    return default


def some_cells(table: Table, column: int) -> list[str]:
    """Cells from all along the column, without the blank ones."""
    step = 1 + len(table.rows) // _CELLS_JUDGED
    cells = (row[column].strip() for row in table.rows[::step])
    return [cell for cell in cells if cell]


def is_text(table: Table, column: int) -> bool:
    cells = some_cells(table, column)
    return 2 * sum(map(is_number, cells)) < len(cells)


def unit_warnings(table: Table, unused: list[int]) -> list[str]:
    """A column such as "1.5 cm" counts as text, though its numbers were probably meant."""
    warnings = []
    for column in unused:
        cells = some_cells(table, column)
        if cells and all(map(_WITH_UNIT.fullmatch, cells)) and is_text(table, column):
            warnings.append(
                f"warning: column {table.name(column)} is not read as numbers because of the unit "
                f"in cells such as {cells[0]!r}. Move the unit to the header."
            )
    return warnings


def is_id(table: Table, column: int) -> bool:
    """Whether the column is named like an ID, or is pandas' unnamed index."""
    name = fold(re.sub(r"(?<=[a-z])(?=I[dD]\b)", " ", table.header[column]))  # userId: user id
    if not name and column == 0:
        return all(cell.strip().isdecimal() for cell in table.column(0))
    return bool(_ID_NAME.fullmatch(name))


def are_padded_codes(cells: list[str]) -> bool:
    """Whole numbers, of which some have leading zeros."""
    whole = all(re.fullmatch(r"0\d+|[1-9]\d*", cell) for cell in cells)
    return whole and any(cell.startswith("0") for cell in cells)
