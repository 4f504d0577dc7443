"""Finding the columns that an earlier `label` added to a table, and the one that it filled."""

import re
from dataclasses import dataclass, field

from .cells import Table, filled, fold
from .numbers import value_of
from .results import ADDED, MARK_PATTERN, REVIEW, checksum_in, marks_by_checksum, recorded_mark
from .spellings import column_keys, label_key

_LEAST_MATCHING = 0.1  # of the checksums. By chance, 4 in 10,000 match
_ROWS_COMPARED = 200
_ROWS_SEARCHED = 30  # for a renamed column, which may be any of thousands


@dataclass
class Added:
    """Where the columns of the last round are."""

    predicted: int | None = None
    confidence: int | None = None
    review: int | None = None
    renamed: list[int] = field(default_factory=list)  # results that are kept as they are

    def columns(self) -> list[int]:
        columns = [self.predicted, self.confidence, self.review, *self.renamed]
        return [column for column in columns if column is not None]


def find_added(table: Table) -> Added:
    """Columns count by their content, because a user's own may have the same names."""
    added = Added()
    for predicted in _named(table, ADDED[0]):
        suffix = fold(table.header[predicted]).removeprefix(ADDED[0])
        for confidence in _named(table, ADDED[1], suffix):
            if _have_checksums(table, predicted, confidence):
                added = Added(predicted, confidence)
    added.review = _find_review(table, added)
    return added


def _find_review(table: Table, added: Added) -> int | None:
    named = _named(table, REVIEW)[::-1]
    marked = _marked_rows(table, added) if named else set()
    for review in named:
        cells = table.column(review)
        marks = sum(bool(MARK_PATTERN.fullmatch(cell.partition(";")[0].strip())) for cell in cells)
        if marks and (added.confidence is not None or 2 * marks > filled(cells)):
            return review
        if any(MARK_PATTERN.match(cells[row]) for row in marked):
            return review
    for review in named:  # the user may have cleared every mark, or typed over it
        cells = table.column(review)
        in_marked_rows = filled([cells[row] for row in marked])
        if review - 1 == added.confidence and 2 * in_marked_rows >= filled(cells):
            return review
    return None


def _marked_rows(table: Table, added: Added) -> set[int]:
    """The rows whose checksums say that they had a mark."""
    if added.predicted is None or added.confidence is None:
        return set()
    marks = marks_by_checksum(set(table.column(added.predicted)))
    found = map(checksum_in, table.column(added.confidence))
    return {row for row, number in enumerate(found) if marks.get(number)}


def _named(table: Table, name: str, suffix: str = r"(_\d+)?") -> list[int]:
    titles = enumerate(map(fold, table.header))
    return [column for column, title in titles if re.fullmatch(name + suffix, title)]


def _have_checksums(table: Table, predicted: int, confidence: int) -> bool:
    predictions = table.column(predicted)
    confidences = table.column(confidence)
    found = [
        (label, checksum_in(cell))
        for label, cell in zip(predictions, confidences, strict=True)
        if label.strip() and cell.strip() and value_of(cell) != 1
    ]
    matching = sum(recorded_mark(label, number) is not None for label, number in found)
    if matching > _LEAST_MATCHING * len(found):
        return True

    # Every row had a label, or each of the few predictions was corrected.
    written = marks_by_checksum(set(predictions))
    if not all(number in written for _, number in found):
        return False
    shares = _agreement(table, Added(predicted, confidence))
    if found:
        return bool(shares)
    # Propagation alone writes no checksums, and may be certain of rows that have no label.
    most_blank = max(1, len(predictions) // 10)
    return any(filled(table.column(column)) + most_blank >= len(predictions) for column in shares)


def find_renamed(table: Table, added: Added, label: int) -> list[int]:
    """Predictions and their confidences, of which one or both now have another name."""
    others = set(range(len(table.header))) - {label, *added.columns()}
    predictions = _named(table, ADDED[0])
    confidences = _named(table, ADDED[1])
    some_rows = table.rows[:: 1 + len(table.rows) // _ROWS_SEARCHED]
    renamed = set()
    for confidence in others:
        is_named = confidence in confidences
        rows = [
            row for row in (table.rows if is_named else some_rows) if checksum_in(row[confidence])
        ]
        rows = rows[:_ROWS_SEARCHED]
        for predicted in others if is_named else others & {confidence - 1, *predictions}:
            marks = [recorded_mark(row[predicted], checksum_in(row[confidence])) for row in rows]
            if 2 * (len(marks) - marks.count(None)) > max(len(marks), 2):
                renamed |= {predicted, confidence}
    return sorted(renamed)


def restore_predictions(table: Table, added: Added, classes: list[str]) -> None:
    """If the user has deleted or emptied the predictions, their confidences are still ours."""
    written = marks_by_checksum(classes)
    for confidence in _named(table, ADDED[1]):
        suffix = fold(table.header[confidence]).removeprefix(ADDED[1])
        predicted = _named(table, ADDED[0], suffix)
        if confidence in added.renamed or any(filled(table.column(column)) for column in predicted):
            continue
        found = [checksum_in(cell) for cell in table.column(confidence) if value_of(cell) != 1]
        if 2 * sum(number in written for number in found) <= len(found):
            continue
        added.confidence = confidence
        added.predicted = predicted[0] if predicted else len(table.header)
        if not predicted:
            table.header = [*table.header, ADDED[0] + suffix]
            table.rows = [[*row, ""] for row in table.rows]


def _agreement(table: Table, added: Added) -> dict[int, float]:
    """The columns that have most of the labels that the last round was given, and their shares."""
    if added.predicted is None or added.confidence is None:
        return {}
    given = [row for row in table.rows if value_of(row[added.confidence]) == 1][:_ROWS_COMPARED]
    keys = [label_key(row[added.predicted]) for row in given]
    shares = {}
    for column in set(range(len(table.header))) - set(added.columns()):
        pairs = zip(given, keys, strict=True)
        same = sum(bool(key) and label_key(row[column]) == key for row, key in pairs)
        if 2 * same > len(given):
            shares[column] = same / len(given)
    return shares


def label_column(table: Table, added: Added) -> int | None:
    """The column that the last round filled: it has the given labels, and not the predicted."""
    if added.predicted is None:
        return None
    predictions = column_keys(table.column(added.predicted))
    agreeing = {
        column: sum(map(str.__eq__, column_keys(table.column(column)), predictions, strict=True))
        for column in _agreement(table, added)
    }
    fewest = [column for column in agreeing if agreeing[column] == min(agreeing.values())]
    return fewest[0] if len(fewest) == 1 else None


def are_for_another_column(table: Table, added: Added, label: int) -> bool:
    """Whether the last round's predictions were of something else than the column `label`."""
    if added.predicted is None:
        return False
    earlier = label_column(table, added)
    if earlier is not None:
        shares = _agreement(table, added)
        return earlier != label and shares.get(label, 0) < shares[earlier]
    predictions = set(column_keys(table.column(added.predicted))) - {""}
    return bool(predictions) and predictions.isdisjoint(column_keys(table.column(label)))
