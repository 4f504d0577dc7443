"""What `labelprop label` is asked to do, and what a method answers."""

import argparse
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse as sp

from lp import tables
from lp.tables import Labels, Table, rounds, writing
from lp.tables.edits import Edits, read_edits, rows_listed, take_corrections

from . import inputs
from .messages import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Network(NamedTuple):
    column: int  # of the nodes' names
    W: sp.csr_array  # between the table's rows


@dataclass
class Task:
    table: Table
    labels: Labels
    text_column: int | None
    added: rounds.Added
    edits: Edits
    network: Network | None = None

    def is_chosen(self) -> np.ndarray:
        """For each row, whether an earlier result led the user to it."""
        chosen = np.zeros(len(self.table.rows), bool)
        chosen[list(self.edits.chosen_rows())] = True
        return chosen


@dataclass
class Points:
    """The rows as vectors."""

    X: np.ndarray
    axes: list[str]  # the names of X's columns
    predict_proba: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass
class Answer:
    rows: np.ndarray  # the table's rows that have a prediction: a text may have none
    codes: np.ndarray  # for each of those
    confidence: np.ndarray
    picture: Callable[[], Points | Figure]  # for the plot
    marks: dict[int, str] = field(default_factory=dict)  # for the review column, by row
    save: Callable[[], None] = lambda: None


def read(args: argparse.Namespace) -> Task:
    """The table and its labels, with any corrections that were typed over earlier predictions."""
    text_column = None
    if args.text_column:
        table, text_column = inputs.read_text_table(args)
    else:
        table = inputs.read_table(args)
    return with_labels(args, table, find_added(table), text_column)


def find_added(table: Table) -> rounds.Added:
    """An earlier result's columns. If there are any, the cells are put back as they were typed."""
    added = rounds.find_added(table)
    if added.columns():
        writing.remove_apostrophes(table)
    return added


def with_labels(
    args: argparse.Namespace,
    table: Table,
    added: rounds.Added,
    text_column: int | None,
    node_column: int | None = None,
) -> Task:
    column = _label_column(args, table, added, node_column) if args.label_column is None else None
    labels = inputs.read_labels(args, table, text_column, column)
    if labels.column == node_column:
        raise tables.TableError(
            f"column {table.name(labels.column)} cannot hold both the nodes' names and their "
            "labels: pass --node-column and --label-column"
        )
    added = _added_for(labels, table, added)

    edits = read_edits(table, added, labels)
    if edits.moved:
        say(f"Notes move from confidence to review: {rows_listed(table, edits.moved)}.")
    if edits.corrections:
        take_corrections(table, labels, edits)
        taken = rows_listed(table, edits.corrections)
        say(f"Corrected predictions are taken as labels: {taken}.")
    return Task(table, labels, text_column, added, edits)


def _label_column(
    args: argparse.Namespace, table: Table, added: rounds.Added, node_column: int | None
) -> int:
    if (column := rounds.label_column(table, added)) is not None:
        return column
    skip = added.columns()
    if node_column is not None:
        skip.append(node_column)
        others = set(range(len(table.header))) - set(skip)
        if len(others) < 2:  # it may have no blank, if the table lists only labelled nodes
            return min(others, default=node_column)
    column = tables.classes.label_column(table, args.unlabeled or (), skip)
    if node_column is not None and _holds_captions(table, column):
        raise tables.TableError(
            f"column {table.name(column)} differs in every row, as the nodes' captions would: "
            "name the column of labels with --label-column"
        )
    return column


def _holds_captions(table: Table, column: int) -> bool:
    """Gephi calls a node's caption its Label."""
    cells = table.column(column)
    return len(cells) > 3 and len(set(cells)) == len(cells)


def _added_for(labels: Labels, table: Table, added: rounds.Added) -> rounds.Added:
    """Which columns are earlier results, now that the labels are known."""
    if labels.column in added.columns():  # the user wants the predictions as labels, so they stay
        added = rounds.Added(review=added.review if added.review != labels.column else None)
    elif rounds.are_for_another_column(table, added, labels.column):
        names = ", ".join(map(table.name, added.columns()))
        raise tables.TableError(
            f"the columns {names} are results for other labels than those in column "
            f"{table.name(labels.column)}. Rename them to keep them, or delete them"
        )
    added.renamed = rounds.find_renamed(table, added, labels.column)
    if added.renamed:
        say(
            f"warning: the columns {', '.join(map(table.name, added.renamed))} match an earlier "
            "result's checksums. They are kept as they are, and are neither features nor labels."
        )
    if added.predicted is None:
        rounds.restore_predictions(table, added, labels.classes)
    return added


def plot(task: Task, answer: Answer, suffix: str) -> bytes:
    picture = answer.picture()
    figure = _figure_of(task, answer, picture) if isinstance(picture, Points) else picture
    image = io.BytesIO()
    # Matplotlib warns about each letter that its font lacks.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(image, format=suffix.removeprefix(".").lower(), dpi=150)
    return image.getvalue()


def _figure_of(task: Task, answer: Answer, points: Points) -> Figure:
    from lp.tables.scaling import extreme_values
    from lp.viz.regions import labelled_table

    shown = ~extreme_values(points.X).any(axis=1)
    if shown.sum() < 2:
        shown[:] = True
    if not shown.all():
        say(f"The plot leaves out {(~shown).sum():,} row(s) that lie far from the others.")
    return labelled_table(
        points.X[shown],
        answer.codes[shown],
        points.predict_proba,
        task.labels.codes[answer.rows[shown]] >= 0,
        task.labels.classes,
        points.axes,
    )
