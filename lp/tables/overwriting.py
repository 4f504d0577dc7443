"""What would be lost if an earlier result were overwritten."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from . import classes, rounds, spellings
from .cells import Table, TableError
from .edits import DISPLACED, is_confidence, split_marks
from .numbers import value_of
from .results import checksum_in, is_result, recorded_mark
from .spellings import label_key
from .writing import remove_apostrophes


def typed_only_in(
    old: Table, new: Table, label_column: int | None, unlabeled: Sequence[str] | None
) -> dict[int, str]:
    """By row, the labels and notes in the result `old` that the input `new` does not have.

    `label_column` is that of `new`, if it is known. `unlabeled` is as in `classes.labels`.
    """
    remove_apostrophes(old)
    added = rounds.find_added(old)
    new_added = rounds.find_added(new)
    filled_column = rounds.label_column(old, added)
    titles = set() if label_column is None else {new.header[label_column]}
    if filled_column is not None:
        titles.add(old.header[filled_column])
    elif not titles:
        with suppress(TableError):
            titles.add(old.header[classes.label_column(old, (), added.columns())])

    # The rows may have been sorted, so they are known by their other cells.
    shared = sorted((_own_titles(old, added) & _own_titles(new, new_added)) - titles)
    old_rows = _identities(old, shared)
    new_rows = _identities(new, shared)
    in_input = set(new_rows) if shared else set()

    labels = _labels(old, titles, unlabeled)
    if added.confidence is None or filled_column is None:
        answered = set()
    else:
        confidences = enumerate(old.column(added.confidence))
        answered = {row for row, cell in confidences if value_of(cell) != 1}
    # Any other label in a row that the input lacks was given by another input.
    typed = [(row, cell) for row, cell in labels if row in answered or old_rows[row] in in_input]
    typed += _typed_in_added(old, added)
    given = _labels(new, titles, unlabeled) + _typed_in_added(new, new_added)

    keys = spellings.keys([cell for _, cell in labels + typed], [cell for _, cell in given]).of
    # They are counted, because equal rows may each have been given a label.
    kept = Counter(new_rows[row] + (key,) for row, key in {(row, keys[c]) for row, c in given})
    lost: dict[int, str] = {}
    for (row, key), cell in {(row, keys[cell]): cell for row, cell in sorted(typed)}.items():
        kept[*old_rows[row], key] -= 1
        if kept[*old_rows[row], key] < 0:
            lost.setdefault(row, cell)
    return lost


def _own_titles(table: Table, added: rounds.Added) -> set[str]:
    columns = set(range(len(table.header))) - set(added.columns())
    return {table.header[column] for column in columns if not is_result(table, column)}


def _identities(table: Table, titles: list[str]) -> list[tuple[str, ...]]:
    columns = [spellings.column_keys(table.column(table.header.index(title))) for title in titles]
    return list(zip(*columns, strict=True)) if columns else [()] * len(table.rows)


def _labels(
    table: Table, titles: set[str], unlabeled: Sequence[str] | None
) -> list[tuple[int, str]]:
    """The rows and cells of these columns, without those that mean no label."""
    found = []
    for title in titles & set(table.header):
        cells = [cell.lstrip("'") for cell in table.column(table.header.index(title))]
        keys = spellings.column_keys(cells)
        blank = spellings.blank_keys(set(keys), ["-1"] if unlabeled is None else unlabeled)
        found += [(row, cell) for row, cell in enumerate(cells) if keys[row] not in blank]
    return found


def _typed_in_added(table: Table, added: rounds.Added) -> list[tuple[int, str]]:
    """The rows and texts of changed predictions, and of each part of a note."""
    found = []
    label = rounds.label_column(table, added)
    for row, cells in enumerate(table.rows):
        notes = [] if added.review is None else [split_marks(cells[added.review])[1]]
        if added.predicted is not None and added.confidence is not None:
            predicted = cells[added.predicted].strip()
            shown = cells[added.confidence].strip()
            if not is_confidence(shown):
                notes.append(shown)
            is_given = value_of(shown) == 1 and (
                label is None or label_key(cells[label]) == label_key(predicted)
            )
            if not is_given and recorded_mark(predicted, checksum_in(shown)) is None:
                found.append((row, predicted))
        for note in notes:
            found += [(row, part.strip().removeprefix(DISPLACED)) for part in note.split(";")]
    return [(row, text) for row, text in found if text]
