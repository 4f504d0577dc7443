"""A table of ratings as a matrix, under the users' own IDs."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lp import tables
from lp.tables import Table, TableError, spellings

from .matrix import upper_levels


def _column_names(*words: str) -> tuple[str, ...]:
    ends = [gap + end for gap in ("", "_", " ", "-") for end in ("id", "name", "title")]
    return tuple(word + end for word in words for end in ("", "_id:token", *ends))


_USER = _column_names("user", "customer", "visitor", "member")
_ITEM = _column_names("item", "movie", "film", "product", "book", "song", "title", "isbn", "sku")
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
_TIMESTAMP = 1e8  # a larger value is a time, and no rating
# A rating that is so many times the next smaller one looks like a code for a missing value.
_SUSPECT_GAP = 15
_IMPOSSIBLE_GAP = 1000


class Columns(NamedTuple):
    user: int
    item: int
    rating: int | None


@dataclass
class Ratings:
    A: sp.csr_array  # users by items. A stored zero was seen, and not liked
    users: list[str]
    items: list[str]
    asked: list[int]  # the rows of the users who were named
    notes: list[str]


def find_columns(
    table: Table, user: str | None, item: str | None, rating: str | None, *, implicit: bool
) -> Columns:
    """By the names given; or else by usual names; or else by their order."""
    if len(table.header) < 2:
        raise TableError("each row needs a user and an item")
    by_order = not tables.named(table, _USER + _ITEM)
    has_ratings = (
        rating or tables.named(table, _RATING) or (len(table.header) > 2 and not table.has_header)
    )
    rating_column = None
    if has_ratings and not implicit:
        rating_column = tables.choose(table, rating, _RATING, "--rating-column", 2)
    columns = Columns(
        tables.choose(table, user, _USER, "--user-column", 0 if by_order else None),
        tables.choose(table, item, _ITEM, "--item-column", 1 if by_order else None),
        rating_column,
    )
    if len(set(columns)) < len(columns):
        raise TableError(
            "cannot tell the columns apart: give --user-column, --item-column and any "
            "--rating-column"
        )
    return columns


def interpret(table: Table, columns: Columns, decimal: str | None, asked: Sequence[str]) -> Ratings:
    """A row with no item names a user who has no history."""
    source = "1 for every row" if columns.rating is None else f"column {table.name(columns.rating)}"
    notes = [
        f"Users: column {table.name(columns.user)}. Items: column {table.name(columns.item)}. "
        f"Ratings: {source}."
    ]
    size = len(table.rows)
    user_of, users = _identify([*table.column(columns.user), *asked], notes)
    if (user_of[size:] < 0).any():
        raise TableError("--users names a blank user")
    if (user_of < 0).any():
        raise table.cell_error(int(user_of.argmin()), columns.user, "the user is missing")
    item_of, items = _identify(table.column(columns.item), notes)
    rated = np.flatnonzero(item_of >= 0)
    if not len(rated):
        raise TableError("no row has an item")
    if columns.rating is None:
        values = np.ones(len(rated))
    else:
        values = _values(_rows_of(table, rated), columns.rating, decimal, notes)

    repeated = pd.Index(user_of[rated] * len(items) + item_of[rated]).duplicated("last")
    if repeated.any():
        count = repeated.sum()
        notes.append(f"{count:,} row(s) repeat a user and an item. The last of each counts.")
    kept = rated[~repeated]
    A = sp.csr_array((values[~repeated], (user_of[kept], item_of[kept])), (len(users), len(items)))
    return Ratings(A, users, items, user_of[size:].tolist(), notes)


def _identify(cells: list[str], notes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the distinct IDs, or -1 if it is blank; and those IDs."""
    places, distinct = pd.factorize(np.array([cell.strip() for cell in cells], object))
    key_of = _keys(distinct.tolist(), notes)
    first_spelling: dict[str, str] = {}
    for name in distinct:
        if key_of[name]:
            first_spelling.setdefault(key_of[name], name)
    number_of = {key: number for number, key in enumerate(first_spelling)}
    numbers = np.array([number_of.get(key_of[name], -1) for name in distinct])
    return numbers[places], list(first_spelling.values())


def _keys(names: list[str], notes: list[str]) -> dict[str, str]:
    """IDs that mean the same have the same key, and a missing one has a blank."""
    folded = [tables.fold(name) for name in names]
    present = set(folded) - {"", *spellings.MARKERS}
    if present and all(map(spellings.is_numeral, present)):
        keys = spellings.keys(names)
        notes += keys.notes
        return {name: "" if key in spellings.MARKERS else key for name, key in keys.of.items()}

    # Among words, letter case may matter, and 1e5 may be a hexadecimal ID.
    key_of = {name: unicodedata.normalize("NFC", name) for name in names}
    first_like: dict[str, str] = {}
    for name, plain in zip(names, folded, strict=True):
        other = first_like.setdefault(plain, name)
        if key_of[other] != key_of[name]:
            notes.append(f"warning: IDs such as {other!r} and {name!r} count as different.")
            break
    return key_of


def _rows_of(table: Table, rows: np.ndarray) -> Table:
    if len(rows) == len(table.rows):
        return table
    return replace(table, rows=[table.rows[i] for i in rows], lines=[table.lines[i] for i in rows])


def _values(table: Table, column: int, decimal: str | None, notes: list[str]) -> np.ndarray:
    values = tables.numbers_in(table, [column], decimal, "or pass --implicit")[:, 0]
    advice = "Correct it, or give --rating-column or --implicit."

    def error_at(bad: np.ndarray, problem: str) -> TableError:
        row = int(bad.argmax())
        return table.cell_error(row, column, f"{table.rows[row][column]!r} {problem}. {advice}")

    impossible = (values < 0) | (values > _TIMESTAMP)
    if impossible.any():
        raise error_at(impossible, f"is not a rating between 0 and {_TIMESTAMP:,.0f}")
    positive = values[values > 0]
    if not len(positive):
        return values
    steps = upper_levels(positive)
    gaps = steps[1:] / steps[:-1]
    if gaps.max(initial=0) > _SUSPECT_GAP:
        usual = steps[gaps.argmax()]
        error = error_at(values > usual, f"would outweigh the other ratings, of up to {usual:g}")
        if gaps.max() > _IMPOSSIBLE_GAP:
            raise error
        notes.append(f"warning: {error}")
    return values
