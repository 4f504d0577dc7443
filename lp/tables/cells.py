"""A table of text cells, and what a single cell or row holds."""

import unicodedata
from dataclasses import dataclass, field
from operator import itemgetter

type Row = tuple[int, list[str]]  # a row's number in the file, and its cells


class TableError(ValueError):
    """The table cannot be used, and the message says where and why."""


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]  # as typed, and all as long as the header
    lines: list[int]  # each row's number in the file
    has_header: bool
    separator: str | None  # None in a workbook
    notes: list[str] = field(default_factory=list)

    def column(self, index: int) -> list[str]:
        return list(map(itemgetter(index), self.rows))

    def name(self, index: int) -> str:
        """The column as a message calls it: by its quoted title, or else its number."""
        title = self.header[index].strip()
        return repr(title) if title and self.has_header else str(index + 1)

    def cell_error(self, row: int, column: int, problem: str) -> TableError:
        return TableError(f"row {self.lines[row]}, column {self.name(column)}: {problem}")


def fold(text: str) -> str:
    """The text in lower case, with single spaces and one Unicode form, for comparing."""
    normal = unicodedata.normalize("NFKC", text).replace("\u200b", "")
    return " ".join(normal.casefold().split())


def filled(cells: list[str]) -> int:
    """How many cells are not blank."""
    return len([cell for cell in cells if cell.strip()])


def extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not blank."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return end


def listed(names: list[str], most: int = 25) -> str:
    """The first `most` names, joined for a message."""
    if len(names) > most:
        return f"{', '.join(names[:most])}, and {len(names) - most:,} more"
    return ", ".join(names)
