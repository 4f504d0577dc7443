"""People's tables: from a file to cells, from cells to points and labels, and back to CSV."""

from .cells import SUFFIXES, Table, TableError, extent, fold, lines, read, to_csv, with_columns
from .columns import (
    ADDED,
    TEXT_NAMES,
    Points,
    find,
    find_all,
    interpret,
    is_id,
    is_text,
    labels,
    numbers_in,
    text_column,
)

__all__ = [
    "ADDED",
    "SUFFIXES",
    "TEXT_NAMES",
    "Points",
    "Table",
    "TableError",
    "extent",
    "find",
    "find_all",
    "fold",
    "interpret",
    "is_id",
    "is_text",
    "labels",
    "lines",
    "numbers_in",
    "read",
    "text_column",
    "to_csv",
    "with_columns",
]
