"""What a user typed into the columns that `label` added, and what to remember of its marks."""

from collections import defaultdict
from dataclasses import dataclass, field

from .cells import Table, listed
from .classes import Labels
from .numbers import is_number, value_of
from .results import (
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
from .rounds import Added, find_added
from .spellings import MARKERS, label_key

_REMEMBERED_AS = {LABEL_NEXT: SUGGESTED, CHECK_LABEL: DOUBTED}
_MOST_CORRECTED = 0.25  # of the rows, and at least the number below
_FEW_CORRECTIONS = 20
_NO_LABEL = {"", "-1", *MARKERS}


@dataclass
class Edits:
    """What the added columns hold besides predictions."""

    # The rows that have each of SUGGESTED, CORRECTED and DOUBTED.
    history: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    corrections: dict[int, str] = field(default_factory=dict)  # labels typed over a prediction
    notes: dict[int, str] = field(default_factory=dict)  # the user's other words
    unverified: dict[int, str] = field(default_factory=dict)  # predictions that may be the user's

    def remember(self, row: int, cell: str) -> None:
        for mark in map(str.lower, MARK_PATTERN.findall(cell)):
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
        if shown and not is_number(shown):
            edits.notes[row] = shown
        if not typed or label_key(typed) == label_key(labels.name_in(row)):
            continue
        had_no_prediction = value_of(shown) == 0
        if found in marks or had_no_prediction:
            edits.corrections[row] = typed
        else:  # a given label, a row that the user added, or a renamed class
            edits.unverified[row] = typed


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


def _read_review(table: Table, review: int, labels: Labels, edits: Edits) -> None:
    classes = set(map(label_key, labels.classes))
    for row, cell in enumerate(table.column(review)):
        if not cell:
            continue
        edits.remember(row, cell)
        note = MARK_PATTERN.sub("", cell).lstrip("; ").strip()
        given = edits.corrections.get(row) or labels.name_in(row)
        if label_key(note) in classes and label_key(note) != label_key(given):
            problem = f"{note!r} is a class: move it to column {table.name(labels.column)}"
            raise table.cell_error(row, review, f"{problem}, or reword the note")
        if note:
            edits.notes[row] = joined(note, edits.notes.get(row, ""))


def take_corrections(table: Table, labels: Labels, edits: Edits) -> None:
    """Copy them to the label column, where later rounds will find them."""
    code_of = {label_key(name): code for code, name in enumerate(labels.classes)}
    for row, typed in edits.corrections.items():
        is_exact = typed in labels.classes  # the codes 1.1 and 1.10 have one key
        labels.codes[row] = labels.classes.index(typed) if is_exact else code_of[label_key(typed)]
        table.rows[row][labels.column] = typed
    edits.history[CORRECTED] |= edits.corrections.keys() - edits.history[SUGGESTED]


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

    def identities(table: Table, labels: dict[int, str]) -> dict[int, tuple[str, ...]]:
        columns = list(map(table.header.index, shared))
        return {
            row: tuple(map(label_key, [label, *(table.rows[row][column] for column in columns)]))
            for row, label in labels.items()
        }

    given = _without_gaps(dict(enumerate(new.column(new.header.index(label_title)))))
    kept = set(identities(new, given).values())
    return {row: typed[row] for row, found in identities(old, typed).items() if found not in kept}


def _typed_labels(table: Table, label: int, predicted: int, confidence: int) -> dict[int, str]:
    written = marks_by_checksum(set(table.column(predicted)))
    typed = {}
    for row, cells in enumerate(table.rows):
        found = checksum_in(cells[confidence])
        mark = recorded_mark(cells[predicted], found)
        if mark is None and found in written:
            typed[row] = cells[predicted]
        elif mark in ("", LABEL_NEXT) or label_key(cells[label]) != label_key(cells[predicted]):
            typed[row] = cells[label]
    return _without_gaps(typed)


def _without_gaps(labels: dict[int, str]) -> dict[int, str]:
    return {row: cell for row, cell in labels.items() if cell and label_key(cell) not in _NO_LABEL}


def joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def rows_listed(table: Table, cells: dict[int, str]) -> str:
    return listed([f"row {table.lines[row]} ({cell!r})" for row, cell in cells.items()], 10)
