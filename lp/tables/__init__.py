"""People's tables: from a file to cells, from cells to points and labels, and back.

`reading` joins the steps from bytes to a `Table`: `streams` or `workbook`, then `splitting`, then
`headers`. `classes` finds the labels. `frames` makes a DataFrame of the other columns, and
`features` makes points of the numbers alone. `rounds` finds the columns of an earlier result, and
`edits` reads what was typed into them. `overwriting` finds what only an old output holds.
"""

from .cells import Table, TableError, fold
from .classes import Labels, labels
from .columns import TEXT_NAMES, choose, named
from .features import Points, interpret
from .numbers import numbers_in
from .reading import SUFFIXES, Hints, lines, read, stream
from .results import ADDED, ADDED_BY_TRAINING, given_column
from .streams import blocks
from .writing import to_csv, to_workbook, with_columns

__all__ = [
    "ADDED",
    "ADDED_BY_TRAINING",
    "SUFFIXES",
    "TEXT_NAMES",
    "Hints",
    "Labels",
    "Points",
    "Table",
    "TableError",
    "blocks",
    "choose",
    "fold",
    "given_column",
    "interpret",
    "labels",
    "lines",
    "named",
    "numbers_in",
    "read",
    "stream",
    "to_csv",
    "to_workbook",
    "with_columns",
]
