"""`labelprop label`: fill in a table's blank labels."""

import argparse
import io
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from . import inputs, options, outputs
from .messages import flag, say

if TYPE_CHECKING:
    import numpy as np

    from lp.tables import Labels, Table

_TEXT_DIMENSIONS = 400
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_ESTIMATOR_OPTIONS = (
    "kernel",
    "bandwidth",
    "n_neighbors",
    "metric",
    "class_prior",
    "solver",
    "tol",
    "max_iter",
    "device",
    "scheduler",
)
_METHOD_OPTIONS = ("kernel", "bandwidth", "spreading")  # for texts, these choose propagation alone


@dataclass
class _Task:
    table: Table
    labels: Labels
    rows: np.ndarray  # the table's rows that have a point: a text may have none
    X: np.ndarray  # their points
    axes: list[str]  # the names of X's columns

    @property
    def codes(self) -> np.ndarray:
        return self.labels.codes[self.rows]


@dataclass
class _Answer:
    codes: np.ndarray  # for each point
    confidence: np.ndarray
    predict_proba: Callable[[np.ndarray], np.ndarray]


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _label,
        "label",
        "fill in a table's blank labels",
        "Print the table as CSV, with predicted_label and confidence added.",
    )
    options.add_input(parser, "CSV, TSV, text in columns, or xlsx")
    options.add_output(parser)
    parser.add_argument(
        "--plot", metavar="OUT.png", type=Path, help="also draw the result (png, svg or pdf)"
    )
    options.add_running(parser)
    _add_table_options(parser.add_argument_group("the table"))
    _add_estimator_options(parser.add_argument_group("the estimator"))


def _add_table_options(group: options.Options) -> None:
    add = group.add_argument
    options.add_labels(group)
    add("--features", metavar="A,B", nargs="+", help="default: every numeric column that is no ID")
    options.add_column(group, "--text-column", "label by these texts instead")
    add(
        "--dimensions",
        type=options.positive,
        default=_TEXT_DIMENSIONS,
        metavar="D",
        help=f"of a text's vector (default: {_TEXT_DIMENSIONS})",
    )
    add(
        "--scale",
        choices=("auto", "always", "never"),
        default="auto",
        help="divide each feature by its spread (auto: if their ranges differ much)",
    )
    options.add_decimal(group)


def _add_estimator_options(group: options.Options) -> None:
    add = group.add_argument
    add("--kernel", choices=("auto", "rbf", "knn"), help="the graph (default: auto)")
    add("--bandwidth", type=float, help="the alpha of exp(-d^2/alpha^2), after any scaling")
    add("--n-neighbors", type=int, metavar="K", help="default: 15, or 10 for knn")
    add("--metric", choices=("euclidean", "cosine"), help="default: euclidean")
    add(
        "--class-prior",
        choices=("auto", "uniform", "none"),
        help="the classes' sizes to correct to (default: auto)",
    )
    add(
        "--spreading",
        type=float,
        metavar="ALPHA",
        help="use label spreading; 0.999 can overrule wrong labels, and 0.9 seldom does",
    )
    add("--solver", choices=("auto", "iterate", "direct", "cg"), help="default: auto")
    add("--tol", type=float, help="the largest error in a confidence (default: 1e-6)")
    add("--max-iter", type=int, metavar="STEPS", help="the most steps of iterate or cg")
    add("--device", help="cpu (the default) or cuda")
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")


def _label(args: argparse.Namespace) -> None:
    outputs.check_targets(args.file, args.output, args.plot)
    if args.plot and args.plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError("give --plot a name that ends in .png, .svg or .pdf")
    if args.text_column and args.features:
        raise ValueError("give --text-column or --features, not both")

    task = _read_texts(args) if args.text_column else _read_numbers(args)
    if (task.labels.codes >= 0).all() and args.spreading is None:
        say("warning: every row has a label already. If a mark means none, name it: --unlabeled")
    answer = _label_texts(args, task) if args.text_column else _propagate(args, task)

    with ExitStack() as drafts:  # neither file is replaced until both are ready
        if args.plot:
            write_plot = drafts.enter_context(outputs.writing(args.plot))
            write_plot(_plot(task, answer, args.plot.suffix))
        write = drafts.enter_context(outputs.writing(args.output))
        with suppress(BrokenPipeError):  # after `| head`, the plot is still wanted
            write(_labelled_table(task, answer))


def _read_numbers(args: argparse.Namespace) -> _Task:
    import numpy as np

    from lp import tables

    table = inputs.read_table(args)
    labels = inputs.read_labels(args, table)
    points = tables.interpret(table, labels, args.features, args.decimal, args.scale)
    say(*points.notes)
    axes = [table.header[column] for column in points.features]
    return _Task(table, labels, np.arange(len(table.rows)), points.X, axes)


def _read_texts(args: argparse.Namespace) -> _Task:
    from lp.apps.text import lsa

    texts = inputs.read_text_table(args)
    labels = inputs.read_labels(args, texts.table, texts.column)
    X = lsa(texts.cells(), args.dimensions, args.random_state)
    placed = X.any(axis=1)
    if not placed.all():
        say(
            f"warning: {(~placed).sum():,} texts share no word with the others, and get no "
            f"prediction. The first is in row {texts.table.lines[placed.argmin()]}."
        )
    if len(set(labels.codes[placed]) - {-1}) < 2:
        raise ValueError("fewer than two classes have a text that shares a word with the others")
    return _Task(texts.table, labels, placed.nonzero()[0], X[placed], ["text"] * X.shape[1])


def _label_texts(args: argparse.Namespace, task: _Task) -> _Answer:
    from lp.apps.text_labels import TextLabeller

    chosen = list(options.given(args, _METHOD_OPTIONS))
    if chosen:
        say(f"Method: propagation alone, because of {flag(chosen[0])}.")
        return _propagate(args, task)
    say("Method: propagation with logistic regression.")
    for name in options.given(args, _ESTIMATOR_OPTIONS):
        say(f"warning: this method ignores {flag(name)}. Add --kernel auto for propagation alone.")
    model = TextLabeller(random_state=args.random_state, n_jobs=args.n_jobs)
    model.fit(task.X, task.codes)
    return _Answer(model.transduction_, model.confidence_, model.predict_proba)


def _propagate(args: argparse.Namespace, task: _Task) -> _Answer:
    from lp import LabelPropagation, LabelSpreading, UnreachedWarning

    model = LabelPropagation() if args.spreading is None else LabelSpreading(alpha=args.spreading)
    model.set_params(**options.given(args, (*_ESTIMATOR_OPTIONS, "random_state", "n_jobs")))
    if args.class_prior == "none":
        model.set_params(class_prior=None)
    # The estimator's warning is replaced by the one below, which names a row of the file.
    with warnings.catch_warnings(action="ignore", category=UnreachedWarning):
        model.fit(task.X, task.codes)
    if not model.reached_.all():
        row = task.table.lines[task.rows[model.suggest(1)[0]]]
        say(
            f"warning: {(~model.reached_).sum():,} rows have no path to a label. They follow the "
            f"nearest row that has one, with confidence 0. Label row {row} next."
        )
    confidence = model.label_distributions_.max(axis=1)
    confidence[~model.reached_] = 0
    return _Answer(model.transduction_, confidence, model.predict_proba)


def _labelled_table(task: _Task, answer: _Answer) -> bytes:
    from lp import tables

    # A row with no point keeps any label that it was given.
    codes = task.labels.codes.copy()
    confidence = (codes >= 0).astype(float)
    codes[task.rows] = answer.codes
    confidence[task.rows] = answer.confidence
    predicted = [task.labels.classes[code] if code >= 0 else "" for code in codes.tolist()]
    shown = map("{:.4f}".format, confidence)
    return tables.with_columns(task.table, tables.ADDED, predicted, shown)


def _plot(task: _Task, answer: _Answer, suffix: str) -> bytes:
    from lp.tables.scaling import extreme_values
    from lp.viz.regions import labelled_table

    shown = ~extreme_values(task.X).any(axis=1)
    if shown.sum() < 2:
        shown[:] = True
    if not shown.all():
        say(f"The plot leaves out {(~shown).sum():,} row(s) that lie far from the others.")
    figure = labelled_table(
        task.X[shown],
        answer.codes[shown],
        answer.predict_proba,
        task.codes[shown] >= 0,
        task.labels.classes,
        task.axes,
    )
    image = io.BytesIO()
    # Matplotlib warns about each letter that its font lacks.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(image, format=suffix.removeprefix(".").lower(), dpi=150)
    return image.getvalue()
