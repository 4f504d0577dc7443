"""What a user typed into the columns that `label` added, and what to remember of its marks."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .cells import Table, listed
from .classes import Labels
from .numbers import value_of
from .results import (
    ADDED,
    CHECK_LABEL,
    CORRECTED,
    DOUBTED,
    LABEL_NEXT,
    MARK_PATTERN,
    SUGGESTED,
    checksum_in,
    marks_by_checksum,
    recorded_mark,
)
from .rounds import Added

DISPLACED = f"{ADDED[0]} was "  # starts the note that keeps a replaced value
_REMEMBERED_AS = {LABEL_NEXT: SUGGESTED, CHECK_LABEL: DOUBTED}
# A mark that more words follow, with no punctuation between, is part of the user's sentence.
_LEADING_MARK = re.compile(rf"({MARK_PATTERN.pattern})\s*(?:$|[;:,.]\s*|(?=[^\w\s]))")
_PUNCTUATION = " ;:,.!?-–—=>()'\""
_MOST_CORRECTED = 0.25  # of the rows, and at least the number below
_FEW_CORRECTIONS = 20


@dataclass
class Edits:
    """What the added columns hold besides predictions."""

    # The rows that have each of SUGGESTED, CORRECTED and DOUBTED.
    history: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    corrections: dict[int, str] = field(default_factory=dict)  # labels typed over a prediction
    notes: dict[int, str] = field(default_factory=dict)  # the user's other words
    unverified: dict[int, str] = field(default_factory=dict)  # predictions that may be the user's
    moved: dict[int, str] = field(default_factory=dict)  # notes that were typed as a confidence

    def remember(self, row: int, cell: str) -> None:
        for mark in MARK_PATTERN.findall(cell):
            self.history[_REMEMBERED_AS.get(mark, mark)].add(row)

    def chosen_rows(self) -> set[int]:
        """The rows whose labels are no random sample. Doubting a label leaves it in the sample."""
        return self.history[SUGGESTED] | self.history[CORRECTED]


def read_edits(table: Table, added: Added, labels: Labels) -> Edits:
    """A label that was typed in the wrong place is taken, or is an error that names its row."""
    edits = Edits()
    if added.predicted is not None and added.confidence is not None:
        _read_predictions(table, added.predicted, added.confidence, labels, edits)
        _check_corrections(table, added.predicted, labels, edits)
    if added.review is not None:
        _read_review(table, added.review, labels, edits)
    return edits


def _read_predictions(
    table: Table, predicted: int, confidence: int, labels: Labels, edits: Edits
) -> None:
    marks = marks_by_checksum({*labels.classes, *table.column(predicted)})
    for row, cells in enumerate(table.rows):
        typed = cells[predicted].strip()
        shown = cells[confidence].strip()
        found = checksum_in(shown)
        own_mark = recorded_mark(typed, found)
        # The mark is remembered even if the user has cleared the review cell.
        if mark := marks.get(found) if own_mark is None else own_mark:
            edits.remember(row, mark)
        if own_mark is not None:
            continue
        if not is_confidence(shown):
            _refuse_class(table, row, confidence, shown, labels, edits)
            edits.notes[row] = edits.moved[row] = shown
        if not typed or labels.key(typed) == labels.key(cells[labels.column]):
            continue
        had_no_prediction = value_of(shown) == 0
        if found in marks or had_no_prediction:
            edits.corrections[row] = typed
        elif found or labels.name_in(row):  # a renamed class, or a given label that was changed
            edits.unverified[row] = typed
        else:
            problem = (
                f"{typed!r} may be a correction, but its confidence has no checksum to tell. To "
                f"keep it, type it in column {table.name(labels.column)}. If not, empty this cell"
            )
            raise table.cell_error(row, predicted, problem)


def is_confidence(cell: str) -> bool:
    return not cell or 0 <= value_of(cell) <= 1


def _check_corrections(table: Table, predicted: int, labels: Labels, edits: Edits) -> None:
    classes = set(map(labels.key, labels.classes))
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
        elif labels.key(typed) not in classes:
            problem = f"{typed!r} is not a class. If it is a new one, type it in {where}"
        else:
            continue
        raise table.cell_error(row, predicted, problem)


def split_marks(cell: str) -> tuple[list[str], str]:
    """The marks at the start of a review cell, and the note after them."""
    marks = []
    note = cell.strip()
    while match := _LEADING_MARK.match(note):
        marks.append(match[1])
        note = note[match.end() :]
    return marks, note


def _read_review(table: Table, review: int, labels: Labels, edits: Edits) -> None:
    for row, cell in enumerate(table.column(review)):
        marks, note = split_marks(cell)
        for mark in marks:
            edits.remember(row, mark)
        if note:
            _refuse_class(table, row, review, note, labels, edits)
            edits.notes[row] = joined(note, edits.notes.get(row, ""))


def _refuse_class(
    table: Table, row: int, column: int, note: str, labels: Labels, edits: Edits
) -> None:
    """A note that is only a class, apart from marks and punctuation, was meant as a label."""
    classes = set(map(labels.key, labels.classes))
    given = labels.key(edits.corrections.get(row) or labels.name_in(row))
    for part in [note, *MARK_PATTERN.sub("", note).split(";")]:
        spellings = [part.strip(), part.strip(_PUNCTUATION)]
        name = next((name for name in spellings if labels.key(name) in classes), None)
        if name and labels.key(name) != given:
            problem = f"{name!r} is a class: move it to column {table.name(labels.column)}"
            raise table.cell_error(row, column, f"{problem}, or reword the note")


def take_corrections(table: Table, labels: Labels, edits: Edits) -> None:
    """Copy them to the label column, where later rounds will find them."""
    code_of = {labels.key(name): code for code, name in enumerate(labels.classes)}
    for row, typed in edits.corrections.items():
        labels.codes[row] = code_of[labels.key(typed)]
        table.rows[row][labels.column] = typed
    edits.history[CORRECTED] |= edits.corrections.keys() - edits.history[SUGGESTED]


def joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def rows_listed(table: Table, cells: dict[int, str]) -> str:
    return listed([f"row {table.lines[row]} ({cell!r})" for row, cell in cells.items()], 10)
