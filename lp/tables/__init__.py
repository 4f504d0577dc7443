"""People's tables: from a file to cells, from cells to points and labels, and back to CSV."""

from .cells import Table, TableError, fold, read, to_csv
from .columns import ADDED, Points, interpret

__all__ = ["ADDED", "Points", "Table", "TableError", "fold", "interpret", "read", "to_csv"]
