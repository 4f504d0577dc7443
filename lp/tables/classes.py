"""Which column holds the labels, and what its classes are."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import spellings
from .cells import Table, TableError, filled, fold, listed
from .columns import LABEL_NAMES, named
from .numbers import is_number, value_of
from .spellings import MARKERS, label_key

_NOTE_NAMES = ("note", "notes", "comment", "comments", "remark", "remarks", "new_topic")
_MOST_NUMBERED_CLASSES = 20  # a nearly full column with more numbers may be a measurement


@dataclass
class Labels:
    codes: np.ndarray  # each row's place in `classes`, or -1
    classes: list[str]
    column: int
    note: str  # what was read, and any warnings, a line each

    def names(self) -> np.ndarray:
        """Each row's class, or a blank."""
        return np.array([*self.classes, ""], object)[self.codes]  # the code -1 picks the blank

    def name_in(self, row: int) -> str:
        """The row's class, or a blank."""
        return self.classes[self.codes[row]] if self.codes[row] >= 0 else ""

    def key(self, cell: str) -> str:
        """The same for cells that mean the same class."""
        key = label_key(cell)
        return fold(cell) if key in self._shared_keys else key

    @cached_property
    def _shared_keys(self) -> set[str]:
        return set(map(label_key, spellings.equal_codes(self.classes)))


def labels(
    table: Table, column: int | None = None, unlabeled: Sequence[str] | None = None
) -> Labels:
    """The labels in `column`. `unlabeled` are the marks that mean none, instead of -1."""
    if column is None:
        column = label_column(table, unlabeled or ())
    cells = table.column(column)
    where = table.name(column)
    counts = Counter(cells)
    keys = spellings.keys(counts)
    found = set(keys.of.values())
    blank = spellings.blank_keys(found, unlabeled or ())
    if unlabeled is None:
        if "-1" in found and found & blank:
            raise spellings.marker_question("-1", where)
        blank.add("-1")

    names: dict[str, str] = {}
    for cell, _ in counts.most_common():  # a class goes by its commonest spelling
        if keys.of[cell] not in blank:
            names.setdefault(keys.of[cell], cell.strip())
    code_of = {key: code for code, key in enumerate(sorted(names))}
    by_cell = {cell: code_of.get(keys.of[cell], -1) for cell in counts}
    codes = np.fromiter(map(by_cell.__getitem__, cells), int, len(cells))
    classes = [names[key] for key in code_of]
    given = int((codes >= 0).sum())

    _refuse_measurements(classes, given, where)
    warnings = spellings.doubt_markers(names, where, ask=unlabeled is None)
    if unlabeled is None and given == len(codes):
        _refuse_marker_in_most_rows(codes, classes, where)
    shown = listed(list(map(repr, classes)), 12)
    summary = f"Labels: column {where}, in {given:,} of {len(codes):,} rows: {shown}."
    return Labels(codes, classes, column, "\n".join([summary, *keys.notes, *warnings]))


def _refuse_measurements(classes: list[str], given: int, column: str) -> None:
    fractions = sum(is_number(name) and not value_of(name).is_integer() for name in classes)
    if 2 * fractions > max(given, 20):
        raise TableError(
            f"column {column} holds measurements, not labels: name the right one with "
            "--label-column"
        )


def _refuse_marker_in_most_rows(codes: np.ndarray, classes: list[str], column: str) -> None:
    sizes = np.bincount(codes)
    commonest = classes[sizes.argmax()]
    if fold(commonest) in MARKERS and 2 * sizes.max() > len(codes):
        raise spellings.marker_question(commonest, column)


def label_column(table: Table, unlabeled: Sequence[str], skip: Collection[int] = ()) -> int:
    """The column to fill, which is not one of `skip`."""
    marks = {"", "-1", *MARKERS, *map(label_key, unlabeled)}
    columns = [column for column in range(len(table.header)) if column not in skip]
    found = _by_name(table, columns, marks) or _by_gaps(table, columns, marks)
    if len(found) == 1:
        return found[0]
    among = f" among {listed([table.name(column) for column in found])}" if found else ""
    raise TableError(
        f"cannot tell which column holds the labels{among}: name it with --label-column"
    )


def _by_name(table: Table, columns: list[int], marks: set[str]) -> list[int]:
    """The columns named like labels. If the only one is nearly full, mostly blank ones join it."""
    found = named(table, LABEL_NAMES)
    missing = {column: _missing_share(table, column, marks) for column in found}
    found = [column for column in found if 0 < missing[column] < 1] or found
    found = [column for column in found if fold(table.header[column]) == "label"] or found
    if len(found) != 1:
        return found

    # A column named "class" or "category" may be a feature with a few blanks.
    column = found[0]
    is_named_label = fold(table.header[column]) in ("label", "labels")
    if missing[column] > (0 if is_named_label else 0.1):
        return found
    others = [other for other in columns if other != column]
    return found + [other for other in others if _awaits_labels(table, other, marks)]


def _missing_share(table: Table, column: int, marks: set[str]) -> float:
    counts = Counter(table.column(column))
    return sum(counts[cell] for cell in counts if label_key(cell) in marks) / len(table.rows)


def _awaits_labels(table: Table, column: int, marks: set[str]) -> bool:
    """Whether the column is mostly unlabelled, and has at least two classes."""
    counts = Counter(table.column(column))
    commonest, count = counts.most_common(1)[0]
    if label_key(commonest) not in marks or 2 * count <= len(table.rows):
        return False
    classes = set(map(label_key, counts)) - marks
    return len(classes) > 1 and fold(table.header[column]) not in _NOTE_NAMES


def _by_gaps(table: Table, columns: list[int], marks: set[str]) -> list[int]:
    """The columns that are partly blank, or mostly marked. Features seldom have as many gaps."""
    blank = {column: 1 - filled(table.column(column)) / len(table.rows) for column in columns}
    partly = [column for column in columns if 0 < blank[column] < 1]
    mostly = [column for column in partly if blank[column] > 0.5]
    last = columns[-1]
    if not table.has_header:
        return mostly[-1:] or [last]
    notes = named(table, _NOTE_NAMES)
    awaiting = [column for column in columns if _awaits_labels(table, column, marks)]
    least = 0.4 if set(mostly) - set(notes) else 0.1
    found = sorted({*awaiting, *(column for column in partly if blank[column] > least)})
    if last in partly and last not in found and set(mostly + awaiting) <= set(notes):
        # Labels tend to come last, but a few blanks there say no more than a few elsewhere.
        found = sorted({*found, *partly})
    found = [column for column in found if column not in notes] or found
    if len(found) == 1 and found[0] not in mostly + awaiting and _has_many_numbers(table, found[0]):
        return []
    return found


def _has_many_numbers(table: Table, column: int) -> bool:
    return sum(map(is_number, set(table.column(column)))) > _MOST_NUMBERED_CLASSES
