"""The table that `labelprop label` writes, in which nothing that the user typed is lost."""

import argparse
from dataclasses import replace

from lp import tables
from lp.tables import Table, TableError, results, rounds
from lp.tables.spellings import label_key

from .messages import say
from .task import Answer, Task


def table(task: Task, answer: Answer, *, checked: bool) -> Table:
    """The last round's columns are replaced where they stand. `checked` adds the checksums."""
    # A row with no prediction keeps any label that it was given.
    given = task.labels.codes
    codes = given.copy()
    codes[answer.rows] = answer.codes
    confidence = (given >= 0).astype(float)
    confidence[answer.rows] = answer.confidence
    predicted = [task.labels.classes[code] if code >= 0 else "" for code in codes.tolist()]
    shown = list(map("{:.4f}".format, confidence))
    if checked:
        is_as_given = (codes == given) & (confidence == 1)
        for row in (~is_as_given & (confidence > 0)).nonzero()[0].tolist():
            shown[row] = results.confidence_cell(confidence[row], predicted[row])
        for row, mark in answer.marks.items():
            shown[row] = results.confidence_cell(confidence[row], predicted[row], mark)

    added = task.added
    if added.predicted is None or added.confidence is None:
        _warn_of_kept_predictions(task)
        result = tables.with_columns(task.table, tables.ADDED, predicted, shown)
    else:
        result = _replaced(task.table, {added.predicted: predicted, added.confidence: shown})
    review = _review_cells(task, answer, predicted)
    if added.review is not None:
        return _replaced(result, {added.review: review})
    was_reviewed = set(task.edits.history.values()) - {rounds.CORRECTED}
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
    for column in set(tables.named(task.table, tables.ADDED[:1])) - {task.labels.column}:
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
        if label_key(typed) != label_key(predicted[row])
    }
    if displaced:
        say(
            f"warning: {tables.ADDED[0]} was not taken as a label, and is replaced, in "
            f"{rounds.rows_listed(task.table, displaced)}. If you typed it there, type it in "
            f"column {task.table.name(task.labels.column)} instead."
        )
    marks = edits.history | answer.marks
    cells = [""] * len(predicted)
    for row in marks.keys() | edits.notes.keys() | displaced.keys():
        old = f"{tables.ADDED[0]} was {displaced[row]}" if row in displaced else ""
        cells[row] = rounds.joined(marks.get(row, ""), edits.notes.get(row, ""), old)
    return cells


def refuse_losing_edits(args: argparse.Namespace, task: Task) -> None:
    """Running an earlier round's command again must not overwrite labels typed into its output."""
    if not (args.output and args.output.is_file()):
        return
    try:
        old = tables.read(args.output.read_bytes(), tables.Hints(header=True))
    except TableError, PermissionError:
        return
    name = task.table.header[task.labels.column]
    lost = rounds.typed_only_in(old, task.table, name)
    if lost:
        raise TableError(
            f"{args.output} has labels that were typed into it and are not in the input, in "
            f"{rounds.rows_listed(old, lost)}. Give it as the input, or choose another -o, or "
            "delete it."
        )
