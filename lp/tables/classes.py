"""Which column holds the labels, and what its classes are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import spellings
from .cells import Table, TableError, filled, fold, listed
from .columns import LABEL_NAMES, find, named
from .numbers import is_number, value_of
from .spellings import MARKERS, label_key

_NOTE_NAMES = ("note", "notes", "comment", "comments", "remark", "remarks", "new_topic")


@dataclass
class Labels:
    codes: np.ndarray  # each row's place in `classes`, or -1
    classes: list[str]
    column: int
    note: str  # what was read, and any warnings, a line each


def labels(table: Table, name: str | None = None, unlabeled: Sequence[str] | None = None) -> Labels:
    """The labels in the column `name`. `unlabeled` are the marks that mean none, instead of -1."""
    column = _label_column(table, unlabeled or ()) if name is None else find(table, name)
    cells = table.column(column)
    where = table.name(column)
    keys = spellings.keys(cells)
    found = set(keys.of.values())
    blank = spellings.blank_keys(found, unlabeled or ())
    if unlabeled is None:
        if "-1" in found and found & blank:
            raise spellings.marker_question("-1", where)
        blank.add("-1")

    names: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():  # a class goes by its commonest spelling
        if keys.of[cell] not in blank:
            names.setdefault(keys.of[cell], cell.strip())
    code_of = {key: code for code, key in enumerate(sorted(names))}
    codes = np.array([code_of.get(keys.of[cell], -1) for cell in cells])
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


def _label_column(table: Table, unlabeled: Sequence[str]) -> int:
    found = _by_name(table, unlabeled) or _by_blanks(table)
    if len(found) == 1:
        return found[0]
    among = f" among {listed([table.name(column) for column in found])}" if found else ""
    raise TableError(
        f"cannot tell which column holds the labels{among}: name it with --label-column"
    )


def _by_name(table: Table, unlabeled: Sequence[str]) -> list[int]:
    """The columns named like labels. If the only one is nearly full, mostly blank ones join it."""
    marks = {"", "-1", *MARKERS, *map(label_key, unlabeled)}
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
    others = [other for other in range(len(table.header)) if other != column]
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


def _by_blanks(table: Table) -> list[int]:
    """The columns that are partly blank."""
    size = len(table.rows)
    last = len(table.header) - 1
    blanks = [size - filled(table.column(column)) for column in range(last + 1)]
    partly = [column for column, count in enumerate(blanks) if 0 < count < size]
    if table.has_header:  # a column with only a few blanks is probably a feature
        return [column for column in partly if column == last or 10 * blanks[column] > size]
    mostly = [column for column in partly if 2 * blanks[column] > size]
    return mostly[-1:] or [last]
