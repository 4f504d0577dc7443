"""People's tables: from a file to cells, from cells to points and labels, and back to CSV."""

from .cells import SUFFIXES, Table, TableError, extent, fold, lines, read, to_csv, with_columns
from .columns import (
    ADDED,
    TEXT_NAMES,
    Points,
    choose,
    find,
    find_all,
    interpret,
    is_id,
    is_text,
    label_key,
    labels,
    numbers_in,
)
from .streams import blocks

__all__ = [
    "ADDED",
    "SUFFIXES",
    "TEXT_NAMES",
    "Points",
    "Table",
    "TableError",
    "blocks",
    "choose",
    "extent",
    "find",
    "find_all",
    "fold",
    "interpret",
    "is_id",
    "is_text",
    "label_key",
    "labels",
    "lines",
    "numbers_in",
    "read",
    "to_csv",
    "with_columns",
]
