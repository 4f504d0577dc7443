"""The table that `labelprop label` writes, in which nothing that the user typed is lost."""

from dataclasses import replace

from lp import tables
from lp.tables import Table, results
from lp.tables.edits import DISPLACED, joined, rows_listed

from .messages import say
from .task import Answer, Task


def table(task: Task, answer: Answer, *, checksums: bool) -> Table:
    """The last round's columns are replaced where they stand."""
    # A row with no prediction keeps any label that it was given.
    given = task.labels.codes
    codes = given.copy()
    codes[answer.rows] = answer.codes
    confidence = (given >= 0).astype(float)
    confidence[answer.rows] = answer.confidence
    predicted = replace(task.labels, codes=codes).names().tolist()
    if checksums:
        is_predicted = (codes >= 0) & ((codes != given) | (confidence < 1))
        marks = dict(answer.marks)
        for row in marks.keys() & task.edits.history[results.SUGGESTED]:
            if marks[row] == results.CHECK_LABEL:
                marks[row] = results.CHECK_SUGGESTED
        shown = results.confidence_cells(
            confidence, codes, task.labels.classes, is_predicted, marks
        )
    else:
        shown = list(map("{:.4f}".format, confidence.tolist()))

    added = task.added
    if added.predicted is None or added.confidence is None:
        _warn_of_kept_predictions(task)
        result = tables.with_columns(task.table, tables.ADDED, predicted, shown)
    else:
        result = _replaced(task.table, {added.predicted: predicted, added.confidence: shown})
    review = _review_cells(task, answer, predicted)
    if added.review is not None:
        return _replaced(result, {added.review: review})
    was_reviewed = task.edits.history[results.SUGGESTED] or task.edits.history[results.DOUBTED]
    if answer.marks or was_reviewed or task.edits.notes:
        return tables.with_columns(result, [results.REVIEW], review)
    return result


def _replaced(table: Table, columns: dict[int, list[str]]) -> Table:
    rows = [list(row) for row in table.rows]
    for column, cells in columns.items():
        for row, cell in zip(rows, cells, strict=True):
            row[column] = cell
    return replace(table, rows=rows)


def _warn_of_kept_predictions(task: Task) -> None:
    named = set(tables.named(task.table, tables.ADDED[:1]))
    for column in named - {task.labels.column, *task.added.renamed}:
        say(
            f"warning: column {task.table.name(column)} has no checksums in the decimals of a "
            "confidence, so it is kept as it is, and nothing in it is taken as a label. The new "
            "columns' names end in a number."
        )


def _review_cells(task: Task, answer: Answer, predicted: list[str]) -> list[str]:
    edits = task.edits
    displaced = {
        row: typed
        for row, typed in edits.unverified.items()
        if task.labels.key(typed) != task.labels.key(predicted[row])
    }
    if displaced:
        say(
            f"warning: {tables.ADDED[0]} was not taken as a label, and is replaced, in "
            f"{rows_listed(task.table, displaced)}. If you typed it there, type it in "
            f"column {task.table.name(task.labels.column)} instead."
        )
    cells = [""] * len(predicted)
    for mark in (results.SUGGESTED, results.CORRECTED, results.DOUBTED):
        for row in edits.history[mark]:
            cells[row] = joined(cells[row], mark)
    for row, mark in answer.marks.items():
        cells[row] = mark
    for row, note in edits.notes.items():
        cells[row] = joined(cells[row], note)
    for row, typed in displaced.items():
        cells[row] = joined(cells[row], DISPLACED + typed)
    return cells
