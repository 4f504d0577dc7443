"""`labelprop classify`: apply a saved model, of a table or of texts, to new rows."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from . import inputs, models, options, outputs
from .intents import add_refusal_rate
from .messages import flag

if TYPE_CHECKING:
    import pandas as pd

    from lp.tables import Table

NONE = "none of these"
_TOP_FOR_TEXTS = 3
_FOR_TEXTS = ("encoder", "text_column", "refusal_rate")
_DURATION = re.compile(r"\s*-?\d+ days?\b")  # as pandas writes one


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _classify,
        "classify",
        "label new rows or utterances with a saved model",
        "Print the input as CSV, with predicted_label added. A table's model also adds confidence. "
        f"A text labeller ranks the labels, and may answer '{NONE}'.",
    )
    options.add_input(parser, "a CSV, TSV or xlsx table, or one text a line")
    add = parser.add_argument
    add(
        "-m",
        "--model",
        required=True,
        metavar="FOLDER",
        help="as label or train saved it; a text labeller may be at an fsspec URL",
    )
    options.add_output(parser, "CSV or xlsx")
    add(
        "-n",
        "--top",
        type=options.positive,
        metavar="N",
        help=f"labels to rank (default: {_TOP_FOR_TEXTS} for a text labeller, or else none)",
    )
    options.add_column(parser, "--text-column", "the texts, for a text labeller")
    options.add_decimal(parser)
    add("--encoder", metavar="NAME", help="where a text labeller's encoder is, if it has moved")
    add_refusal_rate(parser, "the text labeller's own")


def _classify(args: argparse.Namespace) -> None:
    outputs.check_targets(args.file, args.output, workbook=True)
    file = models.table_model(args.model)
    for name in options.given(args, _FOR_TEXTS if file else ["decimal"]):
        raise ValueError(f"{flag(name)} does not apply to the kind of model in {args.model}")
    table = _by_table_model(args, file) if file else _by_text_labeller(args)
    with outputs.writing(args.output) as write:
        write(outputs.table_bytes(table, args.output))


def _by_text_labeller(args: argparse.Namespace) -> Table:
    from lp import tables
    from lp.apps.intents import Labeller

    model = Labeller.load(models.text_folder(args.model), args.encoder)
    texts = inputs.read_texts(args)
    outputs.refuse_losing_edits(args.output, texts.table)
    top = min(args.top or _TOP_FOR_TEXTS, len(model.classes_))
    rows = (
        [NONE if answer.label is None else str(answer.label), answer.topic or ""]
        + _ranking_cells(answer.ranking)
        for answer in model.classify(texts.cells(), top, args.refusal_rate)
    )
    names = [*tables.ADDED_BY_TRAINING, *_ranking_names(top)]
    return tables.with_columns(texts.table, names, *zip(*rows, strict=True))


def _by_table_model(args: argparse.Namespace, file: Path) -> Table:
    import lp
    from lp import tables
    from lp.tables.results import confidence_cells

    model = lp.load(file)
    table, frame = _new_rows(args, model.columns_.read_as)
    outputs.refuse_losing_edits(args.output, table)
    classes = list(map(str, model.classes_))
    top = min(args.top or 0, len(classes))
    chances = model.predict_proba(frame)
    best = chances.argmax(axis=1)
    shown = confidence_cells(chances.max(axis=1), best, classes, best >= 0, marks={})
    rankings = (
        _ranking_cells([(classes[code], row[code]) for code in (-row).argsort(kind="stable")[:top]])
        for row in (chances if top else [])
    )
    names = [*tables.ADDED, *_ranking_names(top)]
    predicted = map(classes.__getitem__, best.tolist())
    return tables.with_columns(table, names, predicted, shown, *zip(*rankings, strict=True))


def _new_rows(args: argparse.Namespace, kinds: pd.Series) -> tuple[Table, pd.DataFrame]:
    """The model's columns, each read as the model read it: a few rows could not show its kind."""
    from dataclasses import replace

    from lp.tables import columns, frames, numbers

    kinds = kinds[kinds != "left out"]
    names = list(map(str, kinds.index))
    had_header = not all(re.fullmatch(r"column_\d+", name) for name in names)
    inner = " " if list(kinds) == ["text"] else None
    table = inputs.read_table(args, names if had_header else (), inner)
    titled = replace(table, header=frames.names(table))
    found = [columns.find_titled(titled, name) for name in names]
    numeric = [column for column, kind in zip(found, kinds, strict=True) if kind == "number"]
    # A model from Python counts durations as numbers, and reads their text itself.
    numeric = [column for column in numeric if not any(map(_DURATION.match, table.column(column)))]
    if args.decimal is None:
        numbers.refuse_guessed_thousands(table, numeric)
    where = dict(zip(kinds.index, found, strict=True))
    return table, frames.frame(table, where, numeric, args.decimal, "or leave it blank")


def _ranking_names(top: int) -> list[str]:
    return [f"{name}_{rank}" for rank in range(1, top + 1) for name in ("label", "probability")]


def _ranking_cells(ranking: Iterable[tuple[object, float]]) -> list[str]:
    return [cell for label, chance in ranking for cell in (str(label), f"{chance:.4f}")]
