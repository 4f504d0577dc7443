"""A file, read as `labelprop label` reads it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd

from lp import tables
from lp.tables import Labels, Table, columns, frames, rounds, writing
from lp.tables.edits import read_edits, rows_listed, take_corrections

from .contents import LEFT_OUT, NEW_COLUMN, Choices, Contents

_ADVICE = "or choose under “Read as” what the column holds"


@dataclass(frozen=True)
class FileSource:
    content: bytes

    def titles(self, choices: Choices) -> list[str]:
        table = self._table(choices)
        return frames.names(_without(table, rounds.find_added(table).columns()))

    def read(self, choices: Choices) -> Contents:
        table = self._table(choices)
        added = rounds.find_added(table)
        if added.columns():
            writing.remove_apostrophes(table)
        title = choices.label_column or _likely_title(table, added, choices)
        if title not in frames.names(table):
            table = replace(table, header=[*table.header, title])
            table.rows = [[*row, ""] for row in table.rows]
        labels = tables.labels(table, frames.names(table).index(title), choices.unlabeled)
        added = _added_for(labels, table, added)
        earlier = read_edits(table, added, labels)
        take_corrections(table, labels, earlier)

        # The first line of the labels' note counts them, which the explorer does as they change.
        notes = [*table.notes, *labels.note.splitlines()[1:]]
        if earlier.corrections:
            taken = rows_listed(table, earlier.corrections)
            notes.append(f"Corrected predictions are taken as labels: {taken}.")
        titles = frames.names(table)
        renewed = set(added.columns()) - set(added.renamed)  # a save writes these afresh
        kept = [column for column in range(len(titles)) if column not in renewed]
        reasons = {
            column: _why_unused(table, labels, added, column, choices.read_as.get(titles[column]))
            for column in kept
            if column != labels.column
        }
        used = {titles[column]: column for column, why in reasons.items() if not why}
        numeric = frames.number_columns(table, _candidates_for_numbers(used, choices))
        notes += columns.unit_warnings(table, sorted(set(used.values()) - set(numeric)))
        typed = _without(table, renewed)
        return Contents(
            cells=pd.DataFrame(
                typed.rows, table.lines, [titles[column] for column in kept], object
            ),
            features=_features(table, used, numeric, choices),
            label_column=title,
            classes={name: name for name in labels.classes},
            codes=labels.codes,
            notes=notes,
            left_out={titles[column]: why for column, why in reasons.items() if why},
            typed=typed,
            earlier=earlier,
        )

    def _table(self, choices: Choices) -> Table:
        """A copy, which may be changed."""
        hints = tables.Hints(sheet=choices.sheet, encoding=choices.encoding, header=choices.header)
        if choices.text_column:
            hints = replace(hints, names=(choices.text_column,), inner=" ")
        return _without(_parsed(self.content, hints), ())


@lru_cache(1)  # each choice of a column reads the table again
def _parsed(content: bytes, hints: tables.Hints) -> Table:
    return tables.read(content, hints if hints.names else _with_text_names(content, hints))


def _with_text_names(content: bytes, hints: tables.Hints) -> tables.Hints:
    """A file of nothing but texts has no numbers to show its layout, so its first line must."""
    first_line = content.partition(b"\n")[0].decode("utf-8-sig", "replace")
    if tables.fold(first_line).strip('"') in tables.TEXT_NAMES:
        return replace(hints, names=tables.TEXT_NAMES, inner=" ")
    return hints


def _without(table: Table, dropped: Collection[int]) -> Table:
    kept = [column for column in range(len(table.header)) if column not in dropped]
    header, *rows = ([row[column] for column in kept] for row in [table.header, *table.rows])
    return replace(table, header=header, rows=rows)


def _likely_title(table: Table, added: rounds.Added, choices: Choices) -> str:
    """Where the command would ask for the label column, the explorer starts a new one."""
    column = rounds.label_column(table, added)
    if column is None:
        try:
            column = tables.classes.label_column(table, choices.unlabeled or (), added.columns())
        except tables.TableError:
            return NEW_COLUMN
    return frames.names(table)[column]


def _added_for(labels: Labels, table: Table, added: rounds.Added) -> rounds.Added:
    """Results for another label column are kept as they are, like renamed ones."""
    if labels.column in added.columns() or rounds.are_for_another_column(
        table, added, labels.column
    ):
        return rounds.Added(renamed=added.columns())
    added.renamed = rounds.find_renamed(table, added, labels.column)
    if added.predicted is None:
        rounds.restore_predictions(table, added, labels.classes)
    return added


def _why_unused(
    table: Table, labels: Labels, added: rounds.Added, column: int, kind: str | None
) -> str | None:
    if column in added.renamed:
        return "an earlier result"
    return None if kind else frames.why_unused(table, labels, column)


def _candidates_for_numbers(used: dict[str, int], choices: Choices) -> list[int]:
    return [
        column
        for title, column in used.items()
        if choices.read_as.get(title, "number") == "number" and title != choices.text_column
    ]


def _features(
    table: Table, used: dict[str, int], numeric: list[int], choices: Choices
) -> pd.DataFrame:
    if all(choices.read_as.get(title) == LEFT_OUT for title in used):
        raise tables.TableError("no column is left to learn from")
    return frames.frame(table, used, numeric, choices.decimal, _ADVICE)
