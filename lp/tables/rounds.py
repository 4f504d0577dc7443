"""Finding the columns that an earlier `label` added to a table, and the one that it filled."""

import re
from dataclasses import dataclass

from .cells import Table, filled, fold
from .numbers import value_of
from .results import ADDED, MARK_PATTERN, REVIEW, checksum_in, marks_by_checksum, recorded_mark
from .spellings import column_keys, label_key

_LEAST_MATCHING = 0.1  # of the checksums. By chance, 4 in 10,000 match
_ROWS_COMPARED = 200


@dataclass
class Added:
    """Where the columns of the last round are."""

    predicted: int | None = None
    confidence: int | None = None
    review: int | None = None

    def columns(self) -> list[int]:
        return [column for column in vars(self).values() if column is not None]


def find_added(table: Table) -> Added:
    """Columns count by their content, because a user's own may have the same names."""
    added = Added()
    for predicted in _named(table, ADDED[0]):
        suffix = fold(table.header[predicted]).removeprefix(ADDED[0])
        for confidence in _named(table, ADDED[1], suffix):
            if _have_checksums(table.column(predicted), table.column(confidence)):
                added = Added(predicted, confidence)
    for review in _named(table, REVIEW):
        if review - 1 == added.confidence or any(map(MARK_PATTERN.match, table.column(review))):
            added.review = review
    return added


def _named(table: Table, name: str, suffix: str = r"(_\d+)?") -> list[int]:
    titles = enumerate(map(fold, table.header))
    return [column for column, title in titles if re.fullmatch(name + suffix, title)]


def _have_checksums(predictions: list[str], confidences: list[str]) -> bool:
    marks = [
        recorded_mark(label, checksum_in(confidence))
        for label, confidence in zip(predictions, confidences, strict=True)
        if label.strip() and confidence.strip() and value_of(confidence) != 1
    ]
    if not marks:  # every row had a label
        return "1.0000" in confidences and any(predictions)
    return len(marks) - marks.count(None) > _LEAST_MATCHING * len(marks)


def restore_predictions(table: Table, added: Added, classes: list[str]) -> None:
    """If the user has deleted or emptied the predictions, their confidences are still ours."""
    written = marks_by_checksum(classes)
    for confidence in _named(table, ADDED[1]):
        suffix = fold(table.header[confidence]).removeprefix(ADDED[1])
        predicted = _named(table, ADDED[0], suffix)
        if any(filled(table.column(column)) for column in predicted):
            continue
        found = [checksum_in(cell) for cell in table.column(confidence) if value_of(cell) != 1]
        if 2 * sum(number in written for number in found) <= len(found):
            continue
        added.confidence = confidence
        added.predicted = predicted[0] if predicted else len(table.header)
        if not predicted:
            table.header = [*table.header, ADDED[0] + suffix]
            table.rows = [[*row, ""] for row in table.rows]


def label_column(table: Table, added: Added) -> int | None:
    """The column that the last round filled: it has the given labels, and not the predicted."""
    if added.predicted is None or added.confidence is None:
        return None
    given = [row for row, cell in enumerate(table.column(added.confidence)) if value_of(cell) == 1]
    sample = given[:_ROWS_COMPARED]
    predictions = column_keys(table.column(added.predicted))
    agreeing = {}
    for column in set(range(len(table.header))) - set(added.columns()):
        same = [label_key(table.rows[row][column]) == predictions[row] for row in sample]
        if 2 * sum(same) > len(sample):
            keys = column_keys(table.column(column))
            agreeing[column] = sum(map(str.__eq__, keys, predictions, strict=True))
    fewest = [column for column in agreeing if agreeing[column] == min(agreeing.values())]
    return fewest[0] if len(fewest) == 1 else None
