"""`labelprop label`: fill in a table's blank labels."""

import argparse
import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from . import models, options, outputs
from .intents import add_encoder
from .messages import flag, say

if TYPE_CHECKING:
    from .task import Answer, Task

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_NETWORK_OPTIONS = (
    "directed",
    "edges_header",
    "edges_sheet",
    *(f"{part}_column" for part in ("node", "source", "target", "weight")),
)
_FOR_POINTS = ("kernel", "bandwidth", "n_neighbors", "metric", "scale", "dimensions")


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands,
        _label,
        "label",
        "fill in a table's blank labels",
        "Print the table as CSV, with predicted_label and confidence added.",
    )
    options.add_input(parser, "CSV, TSV, text in columns, or xlsx")
    options.add_output(parser, "CSV or xlsx")
    parser.add_argument(
        "--review",
        type=options.positive,
        metavar="N",
        help="mark the N rows to label or check next; then give the edited output as FILE",
    )
    parser.add_argument("-m", "--model", metavar="FOLDER", help="also save a model, for classify")
    parser.add_argument(
        "--plot", metavar="OUT.png", type=Path, help="also draw the result (png, svg or pdf)"
    )
    options.add_running(parser)
    _add_table_options(parser.add_argument_group("the table"))
    _add_network_options(parser.add_argument_group("a network, whose nodes are the table's rows"))
    _add_method_options(
        parser.add_argument_group(
            "propagation alone",
            "By default several methods are weighed by how well they predict the given labels. "
            "Any of these options asks for propagation alone, on the columns of numbers or on the "
            "edges.",
        )
    )
    _add_settings(parser.add_argument_group("settings of propagation alone"))


def _add_table_options(group: options.Options) -> None:
    add = group.add_argument
    options.add_labels(group)
    add("--features", metavar="A,B", nargs="+", help="default: every column but IDs and constants")
    options.add_column(group, "--text-column", "use only these texts, and any --features")
    add(
        "--dimensions",
        type=options.positive,
        metavar="D",
        help=f"of a text's vector, for --text-column alone (default: {options.TEXT_DIMENSIONS})",
    )
    add_encoder(group, "lsa")
    options.add_decimal(group)


def _add_network_options(group: options.Options) -> None:
    add = group.add_argument
    add("--edges", metavar="FILE", help="a table with a source and a target in each row")
    add("--edges-sheet", metavar="SHEET", help="if that is a workbook with several")
    add("--directed", action="store_true", help="a source takes its labels from its targets")
    options.add_column(group, "--node-column", "the nodes' names in the table")
    options.add_column(group, "--source-column", "the edges' sources")
    options.add_column(group, "--target-column", "the edges' targets")
    options.add_column(group, "--weight-column", "the edges' weights, or none")
    add(
        "--edges-header",
        action=argparse.BooleanOptionalAction,
        help="whether the edges' first row names the columns (default: tell from the cells)",
    )


def _add_method_options(group: options.Options) -> None:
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


def _add_settings(group: options.Options) -> None:
    add = group.add_argument
    add(
        "--scale",
        choices=("auto", "always", "never"),
        default="auto",
        help="divide each feature by its spread (auto: if their ranges differ much)",
    )
    add("--tol", type=float, help="the largest error in a confidence (default: 1e-6)")
    add("--max-iter", type=int, metavar="STEPS", help="the most steps of iterate or cg")
    add("--device", help="cpu (the default) or cuda")
    add("--scheduler", metavar="ADDRESS", help="fit on this Dask cluster")


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Each row is a list. Searching them all for cycles, again and again, would find none."""
    with ExitStack() as restore:
        if gc.isenabled():
            restore.callback(gc.enable)
        gc.disable()
        yield


@_without_collecting()
def _label(args: argparse.Namespace) -> None:
    asking = next(iter(options.given(args, options.PURE_METHOD)), None)
    _check_network_options(args, asking)
    _check_options(args, asking)
    from . import labelled, task

    if args.edges:
        from . import network

        asked = network.read(args)
    else:
        asked = task.read(args)
    outputs.refuse_losing_edits(args.output, asked.table, asked.labels.column, args.unlabeled)
    if (
        (asked.labels.codes >= 0).all()
        and args.spreading is None
        and not (args.review or args.model)
    ):
        say("warning: every row has a label already. If a mark means none, name it: --unlabeled")
    answer = _answer(args, asked, asking)
    table = labelled.table(asked, answer, checksums=not asking or bool(asked.added.columns()))
    content = outputs.table_bytes(table, args.output)

    with ExitStack() as drafts:  # no file is replaced until all are ready
        if args.plot:
            write_plot = drafts.enter_context(outputs.writing(args.plot))
            write_plot(task.plot(asked, answer, args.plot.suffix))
        write = drafts.enter_context(outputs.writing(args.output))
        with suppress(BrokenPipeError):  # after `| head`, the other files are still wanted
            write(content)
        answer.save()


def _answer(args: argparse.Namespace, asked: Task, asking: str | None) -> Answer:
    if asking:
        say(f"Method: propagation alone, because of {flag(asking)}.")
    if asked.network:
        from . import network

        return network.label(args, asked, asked.network, alone=bool(asking))
    if asking:
        from . import pure

        return pure.label(args, asked)
    if asked.text_column is not None and not args.features:
        from . import texts

        return texts.label(args, asked, asked.text_column)
    from . import automatic

    return automatic.label(args, asked)


def _check_network_options(args: argparse.Namespace, asking: str | None) -> None:
    if not args.edges:
        for name, value in options.given(args, _NETWORK_OPTIONS).items():
            if value or name != "directed":
                raise ValueError(f"{flag(name)} applies only to a network: add --edges")
        return
    outputs.check_targets(args.edges, args.output, args.plot, workbook=True)
    if args.model:
        raise ValueError(
            "--model cannot go with --edges: a node's label comes from its edges, and classify has "
            "none for new rows. Add new nodes to both files, and run label again"
        )
    for name, value in options.given(args, _FOR_POINTS).items():
        if value != "auto":
            raise ValueError(f"{flag(name)} cannot go with --edges, which are the graph already")
    if asking and (args.features or args.text_column):
        raise ValueError(f"{flag(asking)} asks for propagation alone, which uses only the edges")


def _check_options(args: argparse.Namespace, asking: str | None) -> None:
    """`asking` is an option that asks for propagation alone."""
    outputs.check_targets(args.file, args.output, args.plot, workbook=True)
    if args.plot and args.plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError("give --plot a name that ends in .png, .svg or .pdf")
    by_texts = args.text_column and not args.features
    if args.dimensions and (args.model or args.encoder not in (None, "lsa") or not by_texts):
        raise ValueError(
            "--dimensions needs --text-column, with no --features, --model or --encoder"
        )
    if args.model:
        if args.output and args.output.resolve() == Path(args.model).resolve():
            raise ValueError("-o and --model need different names")
        models.check_folder(args.model, models.TEXTS if by_texts else models.TABLE)
    _check_method_options(args, asking)


def _check_method_options(args: argparse.Namespace, asking: str | None) -> None:
    if asking is None:
        for name, value in options.given(args, options.PURE_SETTINGS).items():
            if value != options.PURE_SETTINGS[name]:
                raise ValueError(
                    f"{flag(name)} applies only to propagation alone: add --kernel auto for that"
                )
        return
    because = f"{flag(asking)} asks for propagation alone, which"
    for name in options.given(args, ("review", "model")):
        raise ValueError(f"{because} has no {flag(name)}: leave one of them out")
    if args.text_column and args.features:
        raise ValueError(f"{because} takes --text-column or --features, not both")
    if args.encoder and not args.text_column:
        raise ValueError(f"{because} needs --text-column for --encoder")
