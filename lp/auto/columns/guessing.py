"""Choosing how to read a column, from its type, its cells and its name."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from lp.lsa import LSA, words
from lp.runtime.blas_limits import blas_threads
from lp.tables.cells import Table
from lp.tables.columns import is_id

from . import dates
from .cells import Column, category_key, is_blank, is_truth, parse_numbers, unread
from .readers import BLANK, CONSTANT, Category, Date, LeftOut, Number, Rank, Reader, Text, ZeroOrOne

KINDS = ("number", "category", "date", "text", "left out")
MOST_FLAGS = 32  # for one column
TEXT_DIMENSIONS = 50
ROWS_FOR_AXES = 20_000
_VALUES_JUDGED = 300
_FEW = 10  # so few values are not pooled, and may all differ by chance


def choose_reader(column: Column, random_state: int) -> Reader:
    dtype = column.cells.dtype
    if dtype.kind == "M":
        return _for_dates(column, Date(dates.ISO, dates.zone_of(pd.DatetimeIndex(column.cells))))
    if dtype.kind == "b":
        return _for_categories(column)
    if column.is_numeric:
        return _for_numbers(column, Number())
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.ordered and len(column.texts) > 2:
            return Rank(tuple(category_key(str(level).strip()) for level in dtype.categories))
        return _for_words(column, random_state)

    sample = _some_texts(column)
    if all(map(is_truth, sample)):
        return _for_categories(column)
    if number := _spelled_numbers(column, sample):
        return _for_numbers(column, number)
    if date := _spelled_dates(column, sample):
        return _for_dates(column, date)
    return _for_words(column, random_state)


def named_reader(column: Column, kind: str, random_state: int) -> Reader:
    """The reader of one of `KINDS`, whatever the column looks like."""
    if kind == "left out":
        return LeftOut("as asked")
    if kind == "text":
        return _for_text(column, random_state)
    if kind == "category":
        return _pooled(_category_counts(column))
    sample = _some_texts(column)
    if kind == "number":
        spelled = None if column.is_numeric else _spelled_numbers(column, sample)
        return Number(spelled.decimal if spelled else ".")
    if column.cells.dtype.kind == "M":
        return choose_reader(column, random_state)
    if date := _spelled_dates(column, sample):
        return _for_dates(column, date)
    raise ValueError(f"column {column.name!r} does not hold dates in any known spelling")


def sample_rows(rows: int, most: int, random_state: int) -> np.ndarray:
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(random_state).choice(rows, most, replace=False))


def _some_texts(column: Column) -> list[str]:
    """Distinct values from all along the column, without the blank ones."""
    step = 1 + len(column.texts) // _VALUES_JUDGED
    return [text for text in column.texts[::step] if not is_blank(text)]


def _spelled_numbers(column: Column, sample: list[str]) -> Number | None:
    """A reader, if there are at least ten distinct numbers for each distinct word."""
    shares = {mark: np.mean(~np.isnan(parse_numbers(sample, mark))) for mark in ".,"}
    decimal = max(shares, key=shares.__getitem__)
    if shares[decimal] < 0.5:
        return None
    values = column.parsed_numbers(decimal)
    strays = unread(column.texts, values)
    return Number(decimal, tuple(strays)) if 10 * len(strays) <= np.isfinite(values).sum() else None


def _spelled_dates(column: Column, sample: list[str]) -> Date | None:
    """A reader with the format that reads most of the column, if any is likely."""
    readers = []
    for form in dates.likely_formats(sample):
        times = dates.parse_times(column.texts, form)
        zone = dates.zone_of(times)
        strays = unread(column.texts, dates.clock_seconds(times, zone))
        readers.append(Date(form, zone, excused=tuple(strays)))
        if not strays:
            break
    return min(readers, key=lambda reader: len(reader.excused), default=None)


def _for_dates(column: Column, reader: Date) -> Reader:
    seconds = reader.seconds(column)
    distinct = np.unique(seconds[~np.isnan(seconds)])
    if len(distinct) < 2:
        return CONSTANT if len(distinct) else BLANK
    return replace(reader, cycles=dates.useful_cycles(distinct))


def _for_numbers(column: Column, reader: Number) -> Reader:
    values = reader.read(column)[:, 0]
    known = values[~np.isnan(values)]
    complete = len(known) == len(values)
    if not len(known):
        return BLANK
    if known.min() == known.max():  # where it is blank may still tell something
        return CONSTANT if complete else _for_categories(column)
    if column.cells.dtype.kind == "m" or (known != np.floor(known)).any():
        return reader
    if complete and known.min() == 0 and known.max() == 1:
        return ZeroOrOne()
    if _is_named_like_id(column):
        return _for_categories(column)
    return LeftOut("an ID: it counts the rows") if _counts_rows(known) else reader


def _counts_rows(whole: np.ndarray) -> bool:
    """Whether distinct whole numbers fill their range, in any order, and are not years."""
    low = float(whole.min())
    high = float(whole.max())
    if len(whole) < _FEW or 1900 <= low <= high <= 2100:
        return False
    # A counter has gaps once some rows are held out. Measurements as dense as that would repeat.
    least_share = 0.7 if len(whole) >= 50 else 0.9
    return len(whole) >= least_share * (high - low + 1) and len(np.unique(whole)) == len(whole)


def _is_named_like_id(column: Column) -> bool:
    return is_id(Table([str(column.name)], [], [], has_header=True, separator=None), 0)


def _for_words(column: Column, random_state: int) -> Reader:
    if _is_free_text(column) and not _is_named_like_id(column):
        return _for_text(column, random_state)
    return _for_categories(column)


def _is_free_text(column: Column) -> bool:
    """Whether there are many different values, and their words tell which are alike."""
    many = len(column.texts) > MOST_FLAGS
    if not many and 2 * len(column.texts) <= np.sum(column.codes >= 0):
        return False
    with_codes = [words(text) for text in _some_texts(column)]
    texts = list(map(_without_digits, with_codes))
    length = sum(map(len, texts)) / max(1, len(texts))
    if length >= 4 or _are_lists_of_codes(with_codes):
        return True
    spread = Counter(word for text in texts for word in set(text))
    shared = {word for word, count in spread.items() if 1 < count < len(texts)}
    linked = sum(not shared.isdisjoint(text) for text in texts)
    return many and length >= 1.2 and 4 * linked >= len(texts)


def _are_lists_of_codes(texts: list[list[str]]) -> bool:
    """Whether they share more words, such as w19 or E11, than an address or a time has parts."""
    spread = Counter(word for text in texts for word in set(text))
    return sum(count for count in spread.values() if count > 1) > 7 * len(texts)


def _without_digits(found: list[str]) -> list[str]:
    """Parts of codes, such as those of a UUID, recur only by chance."""
    return [word for word in found if word.isalpha() or not any(map(str.isdigit, word))]


def _for_text(column: Column, random_state: int) -> Reader:
    is_filled = np.array([not is_blank(text) for text in column.texts])
    distinct = int(is_filled.sum())
    if distinct < 2:
        return _for_categories(column)
    codes = column.codes[column.spread(is_filled, missing=False)]
    codes = codes[sample_rows(len(codes), ROWS_FOR_AXES, random_state)]
    # With as many dimensions as texts, no two texts would come out alike.
    dimensions = min(TEXT_DIMENSIONS, max(8, distinct // 4))
    lsa = LSA(dimensions, random_state)
    with blas_threads(1):  # the factors are thin, and threads would mostly wait for each other
        lsa.fit_transform([column.texts[code] for code in codes])
    axes = np.ascontiguousarray(lsa.axes_[:, lsa.axes_.any(axis=0)])
    return Text(tuple(lsa.bag.words_), lsa.bag.idf_, axes)


def _category_counts(column: Column) -> Counter[str]:
    counts: Counter[str] = Counter()
    for key, count in zip(["", *column.keys], np.bincount(column.codes + 1).tolist(), strict=True):
        if count:
            counts[key] += count
    return counts


def _for_categories(column: Column) -> Reader:
    counts = _category_counts(column)
    if len(counts) == 1:
        return BLANK if "" in counts else CONSTANT

    distinct = len(counts) - ("" in counts)
    filled = counts.total() - counts[""]
    if _is_named_like_id(column) and (distinct > MOST_FLAGS or 2 * distinct > filled):
        return LeftOut("an ID, by its name")
    if distinct > _FEW and distinct >= 0.9 * filled:
        return LeftOut("an ID: hardly a value occurs twice")
    return _pooled(counts)


def _pooled(counts: Counter[str]) -> Category:
    """Rare values share one flag."""
    if len(counts) <= _FEW:
        return Category(tuple(sorted(counts)))

    common = sorted((key for key in counts if counts[key] > 1), key=lambda key: (-counts[key], key))
    if len(counts) > MOST_FLAGS:
        common = common[: MOST_FLAGS - 1]
    return Category(tuple(sorted(common)), tuple(sorted(counts.keys() - common)))
