"""The `labelprop` command."""

import argparse
import codecs
import gc
import os
import sys
import warnings
from contextlib import ExitStack
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path
from typing import Any

from .files import replacing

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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="labelprop", description="Label propagation.")
    parser.add_argument("--version", action="version", version=version("lp"))
    label = parser.add_subparsers(required=True, metavar="COMMAND").add_parser(
        "label",
        help="fill in a table's blank labels",
        description="Print the table as CSV, with predicted_label and confidence added.",
    )
    label.set_defaults(run=_label)
    add = label.add_argument
    add("file", metavar="FILE", help="CSV, TSV, text in columns, or xlsx; - is standard input")
    add("-o", "--output", metavar="OUT", type=Path, help="write the CSV here")
    add("--plot", metavar="OUT.png", type=Path, help="also draw the result (png, svg or pdf)")

    add = label.add_argument_group("the table").add_argument
    add("--label-column", metavar="COLUMN", help="by name, or by number from 1")
    add("--features", metavar="A,B", nargs="+", help="default: every numeric column that is no ID")
    add("--unlabeled", metavar="TEXT", help="what means no label, besides a blank (default: -1)")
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
    add("--sheet", help="the workbook's sheet (default: the largest)")
    add("--encoding", default="utf-8", help="if not UTF-8, UTF-16 or Windows-1252")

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
    add("--random-state", type=int, metavar="SEED")
    add("--n-jobs", type=int, metavar="THREADS", help="default: every core")
    add("--device", help="cpu (the default) or cuda")
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")
    return parser


def _say(message: object) -> None:
    print(f"labelprop: {message}", file=sys.stderr)


def _check_targets(args: argparse.Namespace) -> None:
    files = [Path(name).resolve() for name in (args.file, args.output, args.plot) if name]
    if len(set(files)) < len(files):
        raise ValueError("the input, -o and --plot must be different files")
    for target in filter(None, (args.output, args.plot)):
        if target.is_dir() or not target.parent.is_dir():
            raise ValueError(
                f"cannot write {target}: "
                f"{'it is a folder' if target.is_dir() else 'there is no such folder'}"
            )
    if args.output and args.output.suffix.lower() in (".xlsx", ".xls"):
        raise ValueError("the output is CSV: give -o a name that ends in .csv")
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("give --plot a name that ends in .png, .svg or .pdf")


def _fit(args: argparse.Namespace, points: Any) -> Any:
    from .estimator import LabelPropagation, LabelSpreading, UnreachedWarning

    options = {name: value for name in _MODEL_OPTIONS if (value := getattr(args, name)) is not None}
    options |= {"class_prior": None} if args.class_prior == "none" else {}
    model = (
        LabelPropagation(**options)
        if args.spreading is None
        else LabelSpreading(alpha=args.spreading, **options)
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(points.X, points.codes)
    for warning in caught or ():
        if warning.category is not UnreachedWarning:
            _say(f"warning: {warning.message}")
    return model


def _label(args: argparse.Namespace) -> None:
    from . import tables

    _check_targets(args)
    content = sys.stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes()
    table = tables.read(content, args.label_column, args.sheet, codecs.lookup(args.encoding).name)
    features = args.features and [
        name
        for item in args.features
        for name in ([item] if item in table.header else item.split(","))
    ]
    points = tables.interpret(
        table, args.label_column, features, args.unlabeled, args.decimal, args.scale
    )
    if len(points.classes) < 2:
        found = f"only the class {points.classes[0]!r}" if points.classes else "no label"
        hint = (
            " If -1 is a class, pass --unlabeled ''."
            if "-1" in table.column(points.label_column)
            else ""
        )
        raise ValueError(
            f"column {table.name(points.label_column)} has {found}: label at least one row of "
            f"each class.{hint}"
        )
    for note in points.notes:
        _say(note)
    if (points.codes >= 0).all():
        _say("warning: every row has a label already; --unlabeled names a mark such as ? or NA")

    model = _fit(args, points)
    confidence = model.label_distributions_.max(axis=1) * model.reached_
    if lost := int((~model.reached_).sum()):
        _say(
            f"warning: {lost:,} rows have no path to a label. They follow the nearest row that "
            f"has one, with confidence 0. Label row {table.lines[model.suggest(1)[0]]} next."
        )
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    added = next(
        names
        for suffix in suffixes
        if not set(names := [name + suffix for name in tables.ADDED]) & set(table.header)
    )
    results = zip(table.rows, model.transduction_.tolist(), confidence.tolist(), strict=True)
    rows = ([*row, points.classes[code], f"{value:.4f}"] for row, code, value in results)
    text = tables.to_csv(chain([table.header + added], rows))

    with ExitStack() as drafts:  # neither file is replaced until both are ready
        if args.plot:
            from .report.regions import labelled_table

            names = [table.header[i] for i in points.features]
            figure = labelled_table(points.X, model, points.codes >= 0, points.classes, names)
            with warnings.catch_warnings(action="ignore"):  # about glyphs that the font lacks
                figure.savefig(drafts.enter_context(replacing(args.plot)), dpi=150)
        if args.output:
            drafts.enter_context(replacing(args.output)).write_bytes(text)
    if not args.output:
        sys.stdout.buffer.write(text)
        sys.stdout.flush()


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.run(args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    except (ValueError, LookupError, OSError, MemoryError, ImportError, RuntimeError) as error:
        named = isinstance(error, OSError) and error.filename
        _say(f"error: {error.filename}: {error.strerror}" if named else f"error: {error}")  # type: ignore[union-attr]
        return 1
    return 0


def run() -> None:
    """`main` as a whole process. Collecting garbage would take 40% of a small job's time, while
    the libraries load and again at exit."""
    gc.set_threshold(1_000_000)
    status = main()
    if "triton" not in sys.modules:  # it would report its uncollected objects as leaks
        gc.freeze()
    sys.exit(status)
