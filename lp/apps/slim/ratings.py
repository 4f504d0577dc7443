"""A table of ratings as a matrix, under the users' own IDs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ... import tables
from ...tables import Table, TableError


def _spellings(*words: str) -> tuple[str, ...]:
    ends = [
        "",
        "_id:token",
        *(gap + end for gap in ("", "_", " ", "-") for end in ("id", "name", "title")),
    ]
    return tuple(word + end for word in words for end in ends)


_USER = _spellings("user", "customer", "visitor", "member")
_ITEM = _spellings("item", "movie", "film", "product", "book", "song", "title", "isbn", "sku")
_RATING = (
    "rating",
    "book-rating",
    "user_rating",
    "ratings",
    "rating:float",
    "score",
    "stars",
    "count",
    "weight",
    "value",
)
NAMES = _USER + _ITEM + _RATING
_TIMESTAMP = 1e8


@dataclass
class Ratings:
    A: Any  # users by items. A stored zero was seen, and not liked
    users: list[str]
    items: list[str]
    asked: list[int]  # the rows of the users who were named
    notes: list[str]


def interpret(
    table: Table,
    user: str | None,
    item: str | None,
    rating: str | None,
    implicit: bool,
    decimal: str | None,
    asked: Sequence[str],
) -> Ratings:
    """A row with no item names a user who has no history."""
    if len(table.header) < 2:
        raise TableError("each row needs a user and an item")
    by_place = not set(map(tables.fold, table.header)) & set(_USER + _ITEM)
    columns = [
        tables.choose(table, user, _USER, "--user-column", 0 if by_place else None),
        tables.choose(table, item, _ITEM, "--item-column", 1 if by_place else None),
    ]
    named = any(tables.fold(title) in _RATING for title in table.header)
    if not implicit and (rating or named or (len(table.header) > 2 and not table.has_header)):
        columns.append(tables.choose(table, rating, _RATING, "--rating-column", 2))
    if len(set(columns)) < len(columns):
        raise TableError("cannot tell the columns apart: give --user-column and --item-column")
    people, things = ([cell.strip() for cell in table.column(column)] for column in columns[:2])
    if "" in people:
        raise table.cell_error(people.index(""), columns[0], "the user is blank")
    rows, users = pd.factorize(np.array([*people, *map(str.strip, asked)], object))
    rated = np.flatnonzero(cells := np.array(things, object))
    if not len(rated):
        raise TableError("no row has an item")
    places, items = pd.factorize(cells[rated])
    values = _values(table, rated, columns[2], decimal) if columns[2:] else np.ones(len(rated))

    last = ~pd.Index(rows[rated] * len(items) + places).duplicated("last")
    A = sp.csr_array((values[last], (rows[rated][last], places[last])), (len(users), len(items)))
    rating = f"column {table.name(columns[2])}" if columns[2:] else "1 for every row"
    notes = [
        f"Users: column {table.name(columns[0])}. Items: column {table.name(columns[1])}. "
        f"Ratings: {rating}."
    ]
    if not (implicit or columns[2:]) and len(table.header) > 2:
        notes.append("If another column holds ratings, name it with --rating-column.")
    if repeated := int((~last).sum()):
        notes.append(f"{repeated:,} row(s) repeat a user and an item. The last of each counts.")
    return Ratings(A, users.tolist(), items.tolist(), rows[len(people) :].tolist(), notes)


def _values(table: Table, rated: np.ndarray, column: int, decimal: str | None) -> np.ndarray:
    if len(rated) < len(table.rows):
        table = replace(
            table, rows=[table.rows[i] for i in rated], lines=[table.lines[i] for i in rated]
        )
    values = tables.numbers_in(table, [column], decimal, "or pass --implicit")[:, 0]
    if (bad := (values < 0) | (values > _TIMESTAMP)).any():
        cell = table.rows[row := int(bad.argmax())][column]
        problem = f"a rating lies between 0 and {_TIMESTAMP:,.0f}, and {cell!r} does not"
        raise table.cell_error(row, column, f"{problem}. Give --rating-column or --implicit.")
    return values
