"""Recognising the columns that the command added to a table."""

import re

from .cells import Table, fold
from .columns import LABEL_NAMES
from .spellings import label_key

ADDED = ("predicted_label", "confidence")  # by `label`
ADDED_BY_TRAINING = ("predicted_label", "new_topic")
_RESULT = re.compile(rf"({'|'.join(ADDED)})(_\d+)?")
_MOST_MARKS = 3  # values of a label column that are never predicted, such as a blank or -1


def is_result(table: Table, column: int) -> bool:
    return ADDED[0] in table.header and bool(_RESULT.fullmatch(fold(table.header[column])))


def given_column(table: Table, predicted: int) -> int | None:
    """If `label` or `train` wrote the column `predicted`, the column whose labels it was given."""
    pair = tuple(re.sub(r"_\d+$", "", name) for name in table.header[predicted : predicted + 2])
    # `classify` adds the same columns as `train`, then a ranking, but it is given no labels.
    if pair not in (ADDED, ADDED_BY_TRAINING) or "probability_1" in table.header:
        return None
    answers = _keys(table.column(predicted))
    classes = set(answers) - {""}
    all_certain = set(table.column(predicted + 1)) == {"1.0000"}
    merits = {}  # for each column that may be the one; they are compared item by item
    for column in range(predicted):
        cells = table.column(column)
        if is_result(table, column) or len(set(cells)) > 4 * (len(classes) + _MOST_MARKS):
            continue
        own = _keys(cells)
        marks = set(own) - classes
        if not classes or not classes <= set(own) or len(marks) > _MOST_MARKS:
            continue
        agree = [key == answer for key, answer in zip(own, answers, strict=True) if key in classes]
        if marks or (all_certain and all(agree)):
            is_named = fold(table.header[column]) in LABEL_NAMES
            merits[column] = (bool(marks), all(agree), is_named, -len(agree))
    return max(merits, key=merits.__getitem__, default=None)


def _keys(cells: list[str]) -> list[str]:
    key_of = {cell: label_key(cell) for cell in set(cells)}
    return [key_of[cell] for cell in cells]
