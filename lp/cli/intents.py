"""`labelprop train` and `labelprop classify`: label utterances from a few examples."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import inputs, options, outputs
from .messages import say

if TYPE_CHECKING:
    from lp.apps.intents import Labeller
    from lp.apps.intents.labeller import Answer
    from lp.tables import Table

NONE = "none of these"
_SHOWN_TOPICS = 20


def add_encoder(parser: options.Options) -> None:
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="a name on the model hub, a folder, or lsa for no download (default: MiniLM)",
    )


def register(commands: options.Commands) -> None:
    train = options.add_command(
        commands,
        _train,
        "train",
        "train a model on utterances, a few of them labelled",
        "Save a model, and list any new topics. -o also writes the table, labelled.",
    )
    options.add_input(train, "a table of texts and labels, most of them blank")
    options.add_labels(train)
    add_encoder(train)
    options.add_running(train)

    classify = options.add_command(
        commands,
        _classify,
        "classify",
        "label new utterances with a model",
        f"Print the texts as CSV, each with a label or '{NONE}', and its ranked labels.",
    )
    options.add_input(classify, "one text a line, or a CSV, TSV or xlsx table")
    classify.add_argument(
        "-n",
        "--top",
        type=options.positive,
        default=3,
        metavar="N",
        help="labels to rank (default: 3)",
    )
    classify.add_argument(
        "--encoder", metavar="NAME", help="where the model's encoder is, if it has moved"
    )

    for parser in (train, classify):
        options.add_output(parser)
        parser.add_argument(
            "-m", "--model", required=True, metavar="FOLDER", help="or an fsspec URL"
        )
        options.add_column(parser, "--text-column", "the texts")


def _train(args: argparse.Namespace) -> None:
    import numpy as np

    from lp.apps.intents import Labeller, encoders

    outputs.check_targets(args.file, args.output)
    if Path(args.model).is_file():
        raise ValueError(f"{args.model} is a file, and a model goes in a folder")
    texts = inputs.read_text_table(args)
    labels = inputs.read_labels(args, texts.table, texts.column)
    model = Labeller(
        args.encoder or encoders.DEFAULT,
        unlabeled=None,
        random_state=args.random_state,
        n_jobs=args.n_jobs,
    )
    names = np.array([*labels.classes, ""], object)  # the code -1 picks the blank
    model.fit(texts.cells(), names[labels.codes])
    with outputs.naming_failure(f"the model in {args.model}"):
        model.save(args.model)
    say(f"Saved a model of {len(model.classes_):,} labels in {args.model}.")
    if args.output:
        with outputs.writing(args.output) as write:
            write(_labelled_table(texts.table, model))

    for topic in model.topics_[:_SHOWN_TOPICS]:
        say(f"New topic, {topic.size:,} rows: {topic.name}")
    if len(model.topics_) > _SHOWN_TOPICS:
        say(f"And {len(model.topics_) - _SHOWN_TOPICS:,} smaller topics; -o gives each row's.")


def _labelled_table(table: Table, model: Labeller) -> bytes:
    from lp import tables

    predicted = [label or "" for label in model.transduction_]
    topics = [model.topics_[number].name if number >= 0 else "" for number in model.topic_numbers_]
    return tables.with_columns(table, tables.ADDED_BY_TRAINING, predicted, topics)


def _classify(args: argparse.Namespace) -> None:
    from lp import tables
    from lp.apps.intents import Labeller

    outputs.check_targets(args.file, args.output)
    model = Labeller.load(args.model, args.encoder)
    texts = inputs.read_texts(args)
    names = list(tables.ADDED_BY_TRAINING)
    for rank in range(1, min(args.top, len(model.classes_)) + 1):
        names += [f"label_{rank}", f"probability_{rank}"]
    rows = map(_cells, model.classify(texts.cells(), args.top))
    with outputs.writing(args.output) as write:
        write(tables.with_columns(texts.table, names, *zip(*rows, strict=True)))


def _cells(answer: Answer) -> list[str]:
    cells = [NONE if answer.label is None else str(answer.label), answer.topic or ""]
    for label, probability in answer.ranking:
        cells += [str(label), f"{probability:.4f}"]
    return cells
