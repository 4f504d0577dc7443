"""`labelprop train`: learn to label utterances from a few examples."""

import argparse
from typing import TYPE_CHECKING

from . import inputs, models, options, outputs
from .messages import say

if TYPE_CHECKING:
    from lp.apps.intents import Labeller
    from lp.tables import Labels, Table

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
    options.add_output(train, "CSV or xlsx")
    train.add_argument("-m", "--model", required=True, metavar="FOLDER", help="or an fsspec URL")
    options.add_column(train, "--text-column", "the texts")


def fit(args: argparse.Namespace, texts: list[str], labels: Labels, encoder: str) -> Labeller:
    from lp.apps.intents import Labeller

    model = Labeller(encoder, unlabeled=None, random_state=args.random_state, n_jobs=args.n_jobs)
    return model.fit(texts, labels.names())


def save(model: Labeller, place: str) -> None:
    with outputs.naming_failure(f"the model in {place}"):
        model.save(place)
    say(f"Saved a model of {len(model.classes_):,} labels in {place}.")


def _train(args: argparse.Namespace) -> None:
    from lp.apps.intents import encoders

    outputs.check_targets(args.file, args.output, workbook=True)
    models.check_folder(args.model, models.TEXTS)
    texts = inputs.read_text_table(args)
    labels = inputs.read_labels(args, texts.table, texts.column)
    outputs.refuse_losing_edits(args.output, texts.table, labels.column, args.unlabeled)
    model = fit(args, texts.cells(), labels, args.encoder or encoders.DEFAULT)
    save(model, args.model)
    if args.output:
        with outputs.writing(args.output) as write:
            write(outputs.table_bytes(_labelled_table(texts.table, model), args.output))

    for topic in model.topics_[:_SHOWN_TOPICS]:
        say(f"New topic, {topic.size:,} rows: {topic.name}")
    if len(model.topics_) > _SHOWN_TOPICS:
        say(f"And {len(model.topics_) - _SHOWN_TOPICS:,} smaller topics; -o gives each row's.")


def _labelled_table(table: Table, model: Labeller) -> Table:
    from lp import tables

    predicted = [label or "" for label in model.transduction_]
    topics = [model.topics_[number].name if number >= 0 else "" for number in model.topic_numbers_]
    return tables.with_columns(table, tables.ADDED_BY_TRAINING, predicted, topics)
