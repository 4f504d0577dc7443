"""A table that `label` wrote and its user then edited: what was typed, and what to remember."""

import re
from dataclasses import dataclass, field

from .cells import Table, fold, listed
from .classes import Labels
from .numbers import is_number, value_of
from .results import ADDED, CHECK_LABEL, LABEL_NEXT, REVIEW, checksum, checksum_in
from .spellings import MARKERS, column_keys, label_key

SUGGESTED = "suggested earlier"
DOUBTED = "doubted earlier"
CORRECTED = "corrected earlier"
_REMEMBERED_AS = {LABEL_NEXT: SUGGESTED, CHECK_LABEL: DOUBTED}
_MARKS = ("", LABEL_NEXT, CHECK_LABEL)
_MARK = re.compile("|".join([LABEL_NEXT, CHECK_LABEL, SUGGESTED, DOUBTED, CORRECTED]), re.I)
_LEAST_MATCHING = 0.1  # of the checksums. By chance, 3 in 10,000 match
_MOST_CORRECTED = 0.25  # of the rows, and at least the number below
_FEW_CORRECTIONS = 20
_ROWS_COMPARED = 200
_NO_LABEL = {"", "-1", *MARKERS}


@dataclass
class Added:
    """Where the columns of the last round are."""

    predicted: int | None = None
    confidence: int | None = None
    review: int | None = None

    def columns(self) -> list[int]:
        return [column for column in vars(self).values() if column is not None]


@dataclass
class Edits:
    """What the added columns hold besides predictions. The keys are rows."""

    corrections: dict[int, str] = field(default_factory=dict)  # labels typed over a prediction
    history: dict[int, str] = field(default_factory=dict)  # SUGGESTED, DOUBTED or CORRECTED
    notes: dict[int, str] = field(default_factory=dict)  # the user's words in the review column
    unverified: dict[int, str] = field(default_factory=dict)  # predictions that may be the user's

    def chosen_rows(self) -> list[int]:
        """The rows that came to the user's attention through a result, and not by chance."""
        return sorted(self.history.keys() | self.notes.keys())


def find_added(table: Table) -> Added:
    """Columns count by their content, because a user's own may have the same names."""
    added = Added()
    for predicted in _named(table, ADDED[0]):
        suffix = fold(table.header[predicted]).removeprefix(ADDED[0])
        for confidence in _named(table, ADDED[1], suffix):
            if _are_checked(table.column(predicted), table.column(confidence)):
                added = Added(predicted, confidence)
    for review in _named(table, REVIEW):
        if review - 1 == added.confidence or any(map(_MARK.match, table.column(review))):
            added.review = review
    return added


def _named(table: Table, name: str, suffix: str = r"(_\d+)?") -> list[int]:
    titles = enumerate(map(fold, table.header))
    return [column for column, title in titles if re.fullmatch(name + suffix, title)]


def _are_checked(predictions: list[str], confidences: list[str]) -> bool:
    rows = [row for row, cell in enumerate(confidences) if cell.strip() and value_of(cell) != 1]
    rows = [row for row in rows if predictions[row].strip()]
    if not rows:  # every row had a label
        return "1.0000" in confidences
    marks = [_mark_of(predictions[row], checksum_in(confidences[row])) for row in rows]
    return len(marks) - marks.count(None) > _LEAST_MATCHING * len(rows)


def _mark_of(label: str, found: int) -> str | None:
    """The mark that the row had if its checksum is of this label, or else None."""
    return next((mark for mark in _MARKS if checksum(label, mark) == found), None)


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


def read_edits(table: Table, added: Added, labels: Labels) -> Edits:
    """A label that was typed in the wrong place is taken, or is an error that names its row."""
    edits = Edits()
    classes = set(map(label_key, labels.classes))
    if added.predicted is not None and added.confidence is not None:
        _read_predictions(table, added.predicted, added.confidence, labels, edits)
        _check_corrections(table, added.predicted, labels, edits)
    if added.review is not None:
        for row, cell in enumerate(table.column(added.review)):
            note = _read_review(cell, row, edits)
            given = edits.corrections.get(row) or labels.name_in(row)
            if label_key(note) in classes and label_key(note) != label_key(given):
                problem = f"{note!r} is a class: move it to column {table.name(labels.column)}"
                raise table.cell_error(row, added.review, f"{problem}, or reword the note")
    return edits


def _read_predictions(
    table: Table, predicted: int, confidence: int, labels: Labels, edits: Edits
) -> None:
    classes = {*labels.classes, *table.column(predicted)}
    marks = {checksum(name, mark): mark for name in classes for mark in _MARKS}
    for row, cells in enumerate(table.rows):
        typed = cells[predicted].strip()
        found = checksum_in(cells[confidence])
        own_mark = _mark_of(typed, found)
        mark = marks.get(found) if own_mark is None else own_mark
        if mark:  # it is remembered even if the user has cleared the review cell
            edits.history[row] = _REMEMBERED_AS[mark]
        if cells[confidence].strip() and not is_number(cells[confidence]):
            edits.notes[row] = cells[confidence].strip()
        if own_mark is not None or not typed or label_key(typed) == label_key(labels.name_in(row)):
            continue
        if mark is None:  # a given label, a row that the user added, or a renamed class
            edits.unverified[row] = typed
        else:
            edits.corrections[row] = typed
            edits.history.setdefault(row, CORRECTED)


def _check_corrections(table: Table, predicted: int, labels: Labels, edits: Edits) -> None:
    classes = set(map(label_key, labels.classes))
    where = f"column {table.name(labels.column)}"
    too_many = len(edits.corrections) > max(_FEW_CORRECTIONS, _MOST_CORRECTED * len(table.rows))
    for row, typed in edits.corrections.items():
        if too_many:
            problem = (
                f"this and {len(edits.corrections) - 1:,} other predictions have changed, as when "
                f"a column is sorted alone. Move any corrections to {where}, and delete this one"
            )
        elif labels.name_in(row):
            problem = (
                f"{typed!r} was typed here, but {where} has {labels.name_in(row)!r}. Put the "
                "right label in both"
            )
        elif label_key(typed) not in classes:
            problem = f"{typed!r} is not a class. If it is a new one, type it in {where}"
        else:
            continue
        raise table.cell_error(row, predicted, problem)


def take_corrections(table: Table, labels: Labels, edits: Edits) -> None:
    """Copy them to the label column, where later rounds will find them."""
    code_of = {label_key(name): code for code, name in enumerate(labels.classes)}
    for row, typed in edits.corrections.items():
        exact = labels.classes.index(typed) if typed in labels.classes else None
        labels.codes[row] = code_of[label_key(typed)] if exact is None else exact
        table.rows[row][labels.column] = typed


def _read_review(cell: str, row: int, edits: Edits) -> str:
    """Record the cell's mark and the user's words, and return the words."""
    if match := _MARK.search(cell):
        mark = match[0].lower()
        edits.history[row] = _REMEMBERED_AS.get(mark, mark)
    note = _MARK.sub("", cell, count=1).strip().removeprefix(";").strip()
    if note:
        edits.notes[row] = joined(note, edits.notes.get(row, ""))
    return note


def typed_only_in(old: Table, new: Table, label_title: str) -> dict[int, str]:
    """The labels that were typed into the result `old`, by row, and that `new` does not have."""
    added = find_added(old)
    if added.predicted is None or added.confidence is None or label_title not in old.header:
        return {}
    typed = _typed_labels(old, old.header.index(label_title), added.predicted, added.confidence)
    if not typed:
        return {}

    # The rows may have been sorted, so they are known by their other cells.
    own = [title for column, title in enumerate(old.header) if column not in added.columns()]
    shared = [title for title in own if title in new.header and title != label_title]

    def identities(table: Table, labels: list[str]) -> list[tuple[str, ...]]:
        columns = [table.column(table.header.index(title)) for title in shared]
        return list(zip(*map(column_keys, [*columns, labels]), strict=True))

    kept = set(identities(new, new.column(new.header.index(label_title))))
    found = identities(old, [typed.get(row, "") for row in range(len(old.rows))])
    return {row: cell for row, cell in typed.items() if found[row] not in kept}


def _typed_labels(table: Table, label: int, predicted: int, confidence: int) -> dict[int, str]:
    written = {checksum(name, mark) for name in set(table.column(predicted)) for mark in _MARKS}
    typed = {}
    for row, cells in enumerate(table.rows):
        found = checksum_in(cells[confidence])
        mark = _mark_of(cells[predicted], found)
        if mark is None and found in written:
            typed[row] = cells[predicted]
        elif mark in ("", LABEL_NEXT) or label_key(cells[label]) != label_key(cells[predicted]):
            typed[row] = cells[label]
    return {row: cell for row, cell in typed.items() if label_key(cell) not in _NO_LABEL}


def joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def rows_listed(table: Table, cells: dict[int, str]) -> str:
    return listed([f"row {table.lines[row]} ({cell!r})" for row, cell in cells.items()], 10)
