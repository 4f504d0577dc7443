"""`labelprop label`: fill in a table's blank labels."""

import argparse
import warnings
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..files import replacing
from . import common
from .common import say

_TEXT_DIMENSIONS = 400
_MODEL_OPTIONS = (
    "kernel",
    "bandwidth",
    "n_neighbors",
    "metric",
    "class_prior",
    "solver",
    "tol",
    "max_iter",
    "random_state",
    "n_jobs",
    "device",
    "scheduler",
)


def register(commands: Any) -> None:
    label = common.add_command(
        commands,
        _label,
        "label",
        "fill in a table's blank labels",
        "Print the table as CSV, with predicted_label and confidence added.",
    )
    common.add_files(label, "CSV, TSV, text in columns, or xlsx")
    add = label.add_argument
    add("--plot", metavar="OUT.png", type=Path, help="also draw the result (png, svg or pdf)")

    add = label.add_argument_group("the table").add_argument
    common.add_labels(add)
    add("--features", metavar="A,B", nargs="+", help="default: every numeric column that is no ID")
    add("--text-column", metavar="COLUMN", help="label by the texts in this column instead")
    add(
        "--dimensions",
        type=common.positive,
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
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="the decimal mark, where 1.234 is ambiguous",
    )

    add = label.add_argument_group("the estimator").add_argument
    add("--kernel", choices=("auto", "rbf", "knn"), help="the graph (default: auto)")
    add("--bandwidth", type=float, help="the alpha of exp(-d^2/alpha^2), after any scaling")
    add("--n-neighbors", type=int, metavar="K")
    add("--metric", choices=("euclidean", "cosine"))
    add("--class-prior", choices=("auto", "uniform", "none"))
    add(
        "--spreading",
        type=float,
        metavar="ALPHA",
        help="use label spreading, which tolerates wrong labels; try 0.9",
    )
    add("--solver", choices=("auto", "iterate", "direct", "cg"))
    add("--tol", type=float, help="the largest error in a confidence (default: 1e-6)")
    add("--max-iter", type=int, metavar="STEPS")
    common.add_running(label)
    add("--device", help="cpu (the default) or cuda")
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")


def _fit(args: argparse.Namespace, X: Any, codes: Any) -> Any:
    from .. import LabelPropagation, LabelSpreading, UnreachedWarning

    options = {name: value for name in _MODEL_OPTIONS if (value := getattr(args, name)) is not None}
    if args.text_column and set(options) == {"random_state", "n_jobs"} and args.spreading is None:
        return _fit_texts(X, codes, args.n_jobs, args.random_state)
    options |= {"class_prior": None} if args.class_prior == "none" else {}
    model = (
        LabelPropagation(**options)
        if args.spreading is None
        else LabelSpreading(alpha=args.spreading, **options)
    )
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        model.fit(X, codes)
    for warning in caught or ():
        if warning.category is not UnreachedWarning:
            say(f"warning: {warning.message}")
    return model


def _fit_texts(X: Any, codes: Any, n_jobs: int, seed: int) -> Any:
    """Propagation alone does poorly on texts, so this is the labeller's method, in its likeness."""
    import numpy as np

    from ..apps.intents.learning import learn
    from ..kernels.operator import threads_for

    present, dense = np.unique(
        np.append(codes, -1), return_inverse=True
    )  # a class may have no words
    classifier, found, _ = learn(X, dense[:-1] - 1, threads_for(n_jobs), seed)
    chances = np.where(codes >= 0, 1, classifier(X)[0][np.arange(len(X)), found])
    return SimpleNamespace(
        transduction_=present[found + 1],
        label_distributions_=chances[:, None],
        reached_=np.ones(len(X), bool),
        predict_proba=lambda grid: classifier(grid)[0],
    )


def _points(args: argparse.Namespace) -> tuple[Any, Any, Any]:
    """The table, its points, and which rows have one."""
    import numpy as np

    from .. import tables

    if args.text_column and args.features:
        raise ValueError("give --text-column or --features, not both")
    if not args.text_column:
        table = common.read_table(args, args.label_column)
        labels = common.read_labels(args, table)
        points = tables.interpret(table, labels, args.features, args.decimal, args.scale)
        say(*table.notes, labels.note, *points.notes)
        return table, points, np.ones(len(table.rows), bool)

    from ..apps.text import lsa

    table, column = common.read_texts(args)
    labels = common.read_labels(args, table, column)
    say(labels.note)
    X = lsa(table.column(column), args.dimensions, args.random_state)
    known = X.any(axis=1)
    if not known.all():
        say(
            f"warning: {(~known).sum():,} texts share no word with the others, and get no "
            f"prediction. The first is in row {table.lines[known.argmin()]}."
        )
    if len(set(labels.codes[known]) - {-1}) < 2:
        raise ValueError("fewer than two classes have a text that shares a word with the others")
    return table, tables.Points(X, labels, [], []), known


def _label(args: argparse.Namespace) -> None:
    import numpy as np

    from .. import tables

    common.check_targets(args.file, args.output, args.plot)
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("give --plot a name that ends in .png, .svg or .pdf")
    table, points, known = _points(args)
    codes, classes = points.labels.codes.copy(), points.labels.classes
    if (codes >= 0).all():
        say("warning: every row has a label already; --unlabeled names a mark such as ? or NA")

    X, given = points.X[known], codes[known]
    model, confidence = _fit(args, X, given), (codes >= 0) * 1.0
    codes[known] = model.transduction_
    confidence[known] = model.label_distributions_.max(axis=1) * model.reached_
    if lost := int((~model.reached_).sum()):
        row = table.lines[np.flatnonzero(known)[model.suggest(1)[0]]]
        say(
            f"warning: {lost:,} rows have no path to a label. They follow the nearest row that "
            f"has one, with confidence 0. Label row {row} next."
        )
    predicted = np.array([*classes, ""], object)[codes]
    text = tables.with_columns(table, tables.ADDED, predicted, map("{:.4f}".format, confidence))

    with ExitStack() as drafts:  # neither file is replaced until both are ready
        if args.plot:
            from ..report.regions import labelled_table

            names = [table.header[i] for i in points.features] or ["text"] * X.shape[1]
            figure = labelled_table(X, model, given >= 0, classes, names)
            with warnings.catch_warnings(
                action="ignore", category=UserWarning
            ):  # about glyphs that the font lacks
                figure.savefig(drafts.enter_context(replacing(args.plot)), dpi=150)
        drafts.enter_context(common.writing(args.output)).write(text)
