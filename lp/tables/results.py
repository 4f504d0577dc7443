"""The columns that the command adds to a table, and how it knows them again.

A spreadsheet keeps nothing but cells, and its user may sort or delete rows. So each row carries
its own record: the fifth to eighth decimals of its confidence are a checksum of the predicted
label, and of the row's mark in the review column. A label that no longer fits was typed by hand.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from .cells import Table, fold
from .columns import LABEL_NAMES
from .numbers import value_of
from .spellings import column_keys, equal_codes, is_numeral, label_key

ADDED = ("predicted_label", "confidence")  # by `label`
ADDED_BY_TRAINING = ("predicted_label", "new_topic")
REVIEW = "review"
LABEL_NEXT = "label this next"
CHECK_LABEL = "check this label"
SUGGESTED = "suggested earlier"
CORRECTED = "corrected earlier"
DOUBTED = "doubted earlier"
MARK_PATTERN = re.compile("|".join([LABEL_NEXT, CHECK_LABEL, SUGGESTED, CORRECTED, DOUBTED]))
CHECK_SUGGESTED = f"{CHECK_LABEL}; {SUGGESTED}"  # its cell shows only the first part
RECORDED_MARKS = ("", LABEL_NEXT, CHECK_LABEL, CHECK_SUGGESTED)  # those that a checksum may hold
_BESIDE_PREDICTION = r"confidence|new_topic|(label|probability)_\d+"
_MOST_MARKS = 3  # values of a label column that are never predicted, such as a blank or -1


@lru_cache(1 << 14)
def checksum(label: str, mark: str = "", *, exact: bool = False) -> int:
    """From 1 to 9999. It is the same after a spreadsheet has turned 007 into 7.

    With `exact` the spelling of a number counts, as it must if 1.1 and 1.10 are both classes.
    """
    label = label.lstrip("'")  # the apostrophe that keeps a formula from running
    key = label_key(label)
    if exact and is_numeral(key):
        key = f"={fold(label)}"
    return 1 + zlib.crc32(f"{key}\n{mark}".encode()) % 9999


def recorded_mark(label: str, found: int) -> str | None:
    """The mark that the row had, if the checksum `found` is of this label, or else None."""
    exact = "." in label  # only such numbers can be codes
    for mark in RECORDED_MARKS:
        if found in (checksum(label, mark), checksum(label, mark, exact=exact)):
            return mark
    return None


def marks_by_checksum(classes: Iterable[str]) -> dict[int, str]:
    """Every checksum that a row with one of these classes may have."""
    return {
        checksum(name, mark, exact=exact): mark
        for name in sorted(classes)
        for mark in RECORDED_MARKS
        for exact in (False, "." in name)
    }


def confidence_cells(
    confidence: np.ndarray,
    codes: np.ndarray,
    classes: list[str],
    with_checksum: np.ndarray,
    marks: Mapping[int, str],
) -> list[str]:
    """Four decimals. Rows `with_checksum` or a mark are rounded down, and the checksum follows."""
    codes_alike = {name for name in equal_codes(classes) if "." in name}
    names = [*classes, ""]  # the code -1 picks the blank
    checks = np.array([checksum(name, exact=name in codes_alike) for name in names])[codes]
    for row, mark in marks.items():
        checks[row] = checksum(names[codes[row]], mark, exact=names[codes[row]] in codes_alike)
    decimals = np.minimum((confidence * 10_000).astype(int), 9999) * 10_000 + checks
    distinct, places = np.unique(decimals, return_inverse=True)
    cells = np.array(list(map("0.{:08}".format, distinct.tolist())), object)[places].tolist()
    for row in np.flatnonzero(~with_checksum).tolist():
        if row not in marks:
            cells[row] = f"{confidence[row]:.4f}"
    return cells


def checksum_in(cell: str) -> int:
    """The checksum in a confidence's cell, or 0 if it has none."""
    confidence = value_of(cell)
    return round(confidence * 1e8) % 10_000 if 0 < confidence < 1 else 0


def is_result(table: Table, column: int) -> bool:
    """Whether it is named as a prediction, or as a column that comes with one."""
    name = fold(table.header[column])
    match = re.fullmatch(rf"(?:{ADDED[0]}|{_BESIDE_PREDICTION})(?P<suffix>_\d+)?", name)
    if not match:
        return False
    suffix = match["suffix"] or ""
    titles = list(map(fold, table.header))
    is_ranking = not name.startswith("label_") or "probability_1" + suffix in titles
    return is_ranking and ADDED[0] + suffix in titles


def given_column(table: Table, predicted: int) -> int | None:
    """If `label` or `train` wrote the column `predicted`, the column whose labels it was given."""
    pair = tuple(re.sub(r"_\d+$", "", name) for name in table.header[predicted : predicted + 2])
    # `classify` adds the same columns as `train`, then a ranking, but it is given no labels.
    if pair not in (ADDED, ADDED_BY_TRAINING) or "probability_1" in table.header:
        return None
    answers = column_keys(table.column(predicted))
    classes = set(answers) - {""}
    confidences = set(table.column(predicted + 1))
    if all(map(checksum_in, confidences)):  # no row is certain, so `classify` wrote them
        return None
    all_certain = confidences == {"1.0000"}
    merits = {}  # for each column that may be the one; they are compared item by item
    for column in range(predicted):
        cells = table.column(column)
        if is_result(table, column) or len(set(cells)) > 4 * (len(classes) + _MOST_MARKS):
            continue
        own = column_keys(cells)
        marks = set(own) - classes
        if not classes or not classes <= set(own) or len(marks) > _MOST_MARKS:
            continue
        agree = [key == answer for key, answer in zip(own, answers, strict=True) if key in classes]
        if marks or (all_certain and all(agree)):
            is_named = fold(table.header[column]) in LABEL_NAMES
            merits[column] = (bool(marks), all(agree), is_named, -len(agree))
    return max(merits, key=merits.__getitem__, default=None)
