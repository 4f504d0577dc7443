"""`labelprop score`: F-beta of one column against another."""

import argparse
from typing import Any

from . import common

_TRUTH = ("truth", "true", "actual", "y_true", "true_label", "gold", "label", "labels", "class")
_PREDICTED = ("predicted", "predicted_label", "prediction", "pred", "y_pred")


def register(commands: Any) -> None:
    parser = common.add_command(
        commands, _score, "score", "score predicted labels by F-beta", "Print the F-beta score."
    )
    common.add_files(parser, "a table of true and predicted labels", output=False)
    add = parser.add_argument
    add("--truth", metavar="COLUMN", help="by name, or by number from 1")
    add("--predicted", metavar="COLUMN")
    add("--beta", type=float, default=1, help="how much more recall weighs (default: 1)")
    add("--average", choices=("micro", "macro", "binary"), default="micro", help="default: micro")
    add("--positive", metavar="LABEL", help="the label that binary counts (default: 1 or true)")
    add("--split", metavar="MARK", help="a cell lists several labels, with this between them")


def _score(args: argparse.Namespace) -> None:
    from .. import metrics, tables

    given = [name for name in (args.truth, args.predicted) if name]
    names = [*given, *(name for name in _TRUTH + _PREDICTED if name != "true")]  # also a label
    table = common.read_table(args, named=names, inner=args.split)
    by_place = len(table.header) == 2 and not set(map(tables.fold, table.header)) & set(names)
    columns = [
        tables.choose(table, args.truth, _TRUTH, "--truth", 0 if by_place else None),
        tables.choose(table, args.predicted, _PREDICTED, "--predicted", 1 if by_place else None),
    ]
    if columns[0] == columns[1]:
        raise ValueError("--truth and --predicted must be different columns")
    common.say(
        *table.notes, "Truth: column {}. Predicted: column {}.".format(*map(table.name, columns))
    )

    def labels(cell: str) -> set[str]:
        return set(map(tables.label_key, cell.split(args.split) if args.split else [cell])) - {""}

    cells = [table.column(column) for column in columns]
    sets = {cell: labels(cell) for cell in {*cells[0], *cells[1]}}
    if args.split is None and (lists := [cell for cell in sets if set(cell) & set("|;,")]):
        raise ValueError(
            f"is {min(lists)!r} one label or several? Pass --split with the mark between labels, "
            "or --split '' if each cell is one"
        )
    pairs = [(sets[a], sets[b]) for a, b in zip(*cells, strict=True) if sets[a] or args.split]
    if not pairs:
        raise ValueError(f"column {table.name(columns[0])} has no labels")
    if skipped := len(table.rows) - len(pairs):
        common.say(f"Skipped {skipped:,} row(s) with no true label.")
    truth, predicted = zip(*pairs, strict=True)
    if set().union(*truth).isdisjoint(set().union(*predicted)):
        common.say("warning: the columns share no label. Do they spell them in the same way?")
    positive = args.positive and tables.label_key(args.positive)
    print(f"{metrics.fbeta(truth, predicted, args.beta, args.average, positive):.6f}", flush=True)
