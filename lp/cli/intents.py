"""`labelprop train` and `labelprop classify`: label utterances from a few examples."""

import argparse
from pathlib import Path
from typing import Any

from . import common

NONE = "none of these"
_SHOWN_TOPICS = 20


def add_encoder(parser: Any) -> None:
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="a name on the model hub, a folder, or lsa for no download (default: MiniLM)",
    )


def register(commands: Any) -> None:
    train = common.add_command(
        commands,
        _train,
        "train",
        "train a model on utterances, a few of them labelled",
        "Save a model, and list any new topics. -o also writes the table, labelled.",
    )
    common.add_files(train, "a table of texts and labels, most of them blank")
    common.add_labels(train.add_argument)
    add_encoder(train)
    common.add_running(train)
    classify = common.add_command(
        commands,
        _classify,
        "classify",
        "label new utterances with a model",
        f"Print the texts as CSV, each with a label or '{NONE}', and its ranked labels.",
    )
    common.add_files(classify, "one text a line, or a CSV, TSV or xlsx table")
    add = classify.add_argument
    add(
        "-n",
        "--top",
        type=common.positive,
        default=3,
        metavar="N",
        help="labels to rank (default: 3)",
    )
    add("--encoder", metavar="NAME", help="where the model's encoder is, if it has moved")
    for parser in (train, classify):
        parser.add_argument(
            "-m", "--model", required=True, metavar="FOLDER", help="or an fsspec URL"
        )
        parser.add_argument("--text-column", metavar="COLUMN", help="by name, or by number from 1")


def _train(args: argparse.Namespace) -> None:
    import numpy as np

    from .. import tables
    from ..apps.intents import Labeller, encoders

    common.check_targets(args.file, args.output)
    if Path(args.model).is_file():
        raise ValueError(f"{args.model} is a file, and a model goes in a folder")
    table, column = common.read_text_table(args)
    labels = common.read_labels(args, table, column)
    common.say(labels.note)
    model = Labeller(
        args.encoder or encoders.DEFAULT,
        unlabeled=None,
        random_state=args.random_state,
        n_jobs=args.n_jobs,
    )
    model.fit(table.column(column), np.array([*labels.classes, ""], object)[labels.codes])
    model.save(args.model)
    if args.output:
        topics = np.array([*(topic.name for topic in model.topics_), ""], object)
        found = (label or "" for label in model.transduction_), topics[model.topic_numbers_]
        with common.writing(args.output) as file:
            file.write(tables.with_columns(table, ("predicted_label", "new_topic"), *found))
    common.say(f"Saved a model of {len(model.classes_):,} labels in {args.model}.")
    common.say(*(f"New topic, {t.size:,} rows: {t.name}" for t in model.topics_[:_SHOWN_TOPICS]))
    if len(model.topics_) > _SHOWN_TOPICS:
        common.say(f"And {len(model.topics_) - _SHOWN_TOPICS:,} smaller topics; -o lists them all.")


def _classify(args: argparse.Namespace) -> None:
    from .. import tables
    from ..apps.intents import Labeller

    common.check_targets(args.file, args.output)
    model = Labeller.load(args.model, args.encoder)
    table, column = common.read_texts(args)
    ranks = range(1, min(args.top, len(model.classes_)) + 1)
    names = ["predicted_label", "new_topic"]
    names += [f"{name}_{rank}" for rank in ranks for name in ("label", "probability")]
    rows = (
        [NONE if answer.label is None else str(answer.label), answer.topic or ""]
        + [cell for label, chance in answer.ranking for cell in (str(label), f"{chance:.4f}")]
        for answer in model.classify(table.column(column), args.top)
    )
    with common.writing(args.output) as file:
        file.write(tables.with_columns(table, names, *zip(*rows, strict=True)))
