"""`labelprop score`: F-beta of one column against another."""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from . import inputs, options
from .messages import say
from .outputs import print_bytes

if TYPE_CHECKING:
    from lp.tables import Table

_TRUTH = ("truth", "true", "actual", "y_true", "true_label", "gold", "label", "labels", "class")
_PREDICTED = ("predicted", "predicted_label", "prediction", "pred", "y_pred")


class _Sides(NamedTuple):
    """Each row's labels."""

    truth: list[set[str]]
    predicted: list[set[str]]
    positive: str | None


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, _score, "score", "score predicted labels by F-beta", "Print the F-beta score."
    )
    options.add_input(parser, "a table of true and predicted labels")
    options.add_column(parser, "--truth", "the true labels")
    options.add_column(parser, "--predicted", "the predicted labels")
    options.add_unlabeled(parser, default="none")
    add = parser.add_argument
    add("--beta", type=float, default=1, help="how much more recall weighs (default: 1)")
    add("--average", choices=("micro", "macro", "binary"), default="micro", help="default: micro")
    add("--positive", metavar="LABEL", help="the label that binary counts (default: 1 or true)")
    add("--split", metavar="MARK", help="a cell lists several labels, with this between them")


def _score(args: argparse.Namespace) -> None:
    from lp import metrics

    given = [name for name in (args.truth, args.predicted) if name]
    usual = [name for name in _TRUTH + _PREDICTED if name != "true"]  # that is also a label
    table = inputs.read_table(args, given + usual, inner=args.split)
    truth, predicted = _find_columns(args, table, given + usual)
    sides = _read_sides(args, table, truth, predicted)

    # In a list of labels, a blank is an empty list.
    rows = [row for row, labels in enumerate(sides.truth) if labels or args.split]
    if not rows:
        raise ValueError(f"column {table.name(truth)} has no labels")
    if len(rows) < len(table.rows):
        say(f"Skipped {len(table.rows) - len(rows):,} row(s) with no true label.")
    true_sets = [sides.truth[row] for row in rows]
    predicted_sets = [sides.predicted[row] for row in rows]
    _warn_of_mismatch(set().union(*true_sets), set().union(*predicted_sets))
    score = metrics.fbeta(true_sets, predicted_sets, args.beta, args.average, sides.positive)
    print_bytes(f"{score:.6f}\n".encode())


def _find_columns(args: argparse.Namespace, table: Table, names: list[str]) -> tuple[int, int]:
    from lp import tables

    by_order = len(table.header) == 2 and not tables.named(table, names)
    defaults = (0, 1) if by_order else (None, None)
    truth = tables.choose(table, args.truth, _TRUTH, "--truth", defaults[0])
    predicted = tables.choose(table, args.predicted, _PREDICTED, "--predicted", defaults[1])
    if truth == predicted:
        raise ValueError("--truth and --predicted must be different columns")
    if truth == tables.given_column(table, predicted):
        raise tables.TableError(
            f"the labels in column {table.name(truth)} were given, not predicted, so they cannot "
            "test the result. Name a column of labels that were held back with --truth. If these "
            f"were, rename column {table.name(predicted)}."
        )
    say(f"Truth: column {table.name(truth)}. Predicted: column {table.name(predicted)}.")
    return truth, predicted


def _read_sides(args: argparse.Namespace, table: Table, truth: int, predicted: int) -> _Sides:
    from lp.tables import spellings

    true_parts = _parts(table.column(truth), args.split)
    predicted_parts = _parts(table.column(predicted), args.split)
    keys = spellings.keys(
        [label for parts in true_parts.values() for label in parts],
        [label for parts in predicted_parts.values() for label in parts],
    )
    blank = spellings.blank_keys(keys.of.values(), args.unlabeled or ())
    classes = {key: label.strip() for label, key in keys.of.items() if key not in blank}
    where = f"{table.name(truth)} or {table.name(predicted)}"
    say(*keys.notes, *spellings.doubt_markers(classes, where, ask=args.unlabeled is None))

    sets = {
        cell: {keys.of[label] for label in parts} - blank
        for cell, parts in (true_parts | predicted_parts).items()
    }
    positive = args.positive
    if positive is not None:
        positive = keys.of.get(positive, spellings.label_key(positive))
    return _Sides(
        [sets[cell] for cell in table.column(truth)],
        [sets[cell] for cell in table.column(predicted)],
        positive,
    )


def _parts(cells: list[str], mark: str | None) -> dict[str, list[str]]:
    """The labels in each distinct cell."""
    from lp.tables import TableError

    distinct = dict.fromkeys(cells)
    lists = [cell for cell in distinct if set(cell) & set("|;,")]
    if lists and mark is None:
        raise TableError(
            f"is {lists[0]!r} one label or several? Pass --split with the mark between labels, "
            "or --split '' if each cell is one"
        )
    return {cell: cell.split(mark) if mark else [cell] for cell in distinct}


def _warn_of_mismatch(true_labels: set[str], predicted_labels: set[str]) -> None:
    if true_labels.isdisjoint(predicted_labels):
        say("warning: the columns share no label. Do they spell them in the same way?")
    elif "-1" in true_labels - predicted_labels and len(true_labels) > 2:
        say("warning: -1 is scored as a class. If it means no label, pass --unlabeled=-1.")
