"""`labelprop train`: learn to label utterances from a few examples."""

import argparse
from typing import TYPE_CHECKING

from . import inputs, models, options, outputs
from .messages import say

if TYPE_CHECKING:
    from lp.apps.intents import Labeller
    from lp.tables import Table

_SHOWN_TOPICS = 20


def add_encoder(parser: options.Options, default: str = "MiniLM") -> None:
    parser.add_argument(
        "--encoder",
        metavar="NAME",
        help="for texts: a sentence encoder's folder or name on the model hub, or lsa for no "
        f"download (default: {default})",
    )


def add_refusal_rate(parser: options.Options, default: str) -> None:
    parser.add_argument(
        "--refusal-rate",
        type=float,
        metavar="SHARE",
        help="the most in-scope texts that may get 'none of these', from 0 to 0.5. A higher share "
        f"catches more that are out of scope (default: {default})",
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
    add_refusal_rate(train, "0.05")
    options.add_running(train)
    options.add_output(train, "CSV or xlsx")
    train.add_argument("-m", "--model", required=True, metavar="FOLDER", help="or an fsspec URL")
    options.add_column(train, "--text-column", "the texts")


def labeller(args: argparse.Namespace, encoder: str) -> Labeller:
    from lp.apps.intents import Labeller

    return Labeller(encoder, unlabeled=None, random_state=args.random_state, n_jobs=args.n_jobs)


def save(model: Labeller, place: str) -> None:
    with outputs.naming_failure(f"the model in {place}"):
        model.save(place)
    say(f"Saved a model of {len(model.classes_):,} labels in {place}.")


def _train(args: argparse.Namespace) -> None:
    from lp import sentences

    outputs.check_targets(args.file, args.output, workbook=True)
    models.check_folder(args.model, models.TEXTS)
    texts = inputs.read_text_table(args)
    labels = inputs.read_labels(args, texts.table, texts.column)
    outputs.refuse_losing_edits(args.output, texts.table, labels.column, args.unlabeled)
    model = labeller(args, args.encoder or sentences.DEFAULT)
    model.set_params(**options.given(args, ["refusal_rate"]))
    model.fit(texts.cells(), labels.names())
    save(model, args.model)
    if args.output:
        with outputs.writing(args.output) as write:
            write(outputs.table_bytes(_labelled_table(texts.table, model), args.output))

    if (labels.codes < 0).any():
        say(str(model.accuracy_))
    for topic in model.topics_[:_SHOWN_TOPICS]:
        say(f"New topic, {topic.size:,} rows: {topic.name} ({topic.confidence:.0%} likely)")
    if len(model.topics_) > _SHOWN_TOPICS:
        say(f"And {len(model.topics_) - _SHOWN_TOPICS:,} less likely topics; -o gives each row's.")


def _labelled_table(table: Table, model: Labeller) -> Table:
    from lp import tables

    predicted = [label or "" for label in model.transduction_]
    topics = [model.topics_[number].name if number >= 0 else "" for number in model.topic_numbers_]
    rounded = model.confidence_ * 10_000 // 1 / 10_000  # down, so that only a given label has 1
    confidences = [
        f"{confidence:.4f}" if label else ""
        for label, confidence in zip(predicted, rounded, strict=True)
    ]
    names = [*tables.ADDED_BY_TRAINING, "confidence"]
    return tables.with_columns(table, names, predicted, topics, confidences)
