"""The options that several subcommands share."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

type Commands = argparse._SubParsersAction[argparse.ArgumentParser]
type Options = argparse._ActionsContainer  # a parser, or a group of its options

TEXT_DIMENSIONS = 400
# Each of these asks for propagation alone.
PURE_METHOD = ("kernel", "bandwidth", "n_neighbors", "metric", "class_prior", "spreading", "solver")
# These tune it. Their defaults ask for nothing, so any method takes those.
PURE_SETTINGS = {"tol": 1e-6, "max_iter": None, "device": "cpu", "scheduler": None, "scale": "auto"}


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the options that the user gave, with their values."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def add_command(
    commands: Commands,
    run: Callable[[argparse.Namespace], None],
    name: str,
    summary: str,
    description: str,
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=description)
    parser.set_defaults(run=run)
    return parser


def add_input(parser: Options, what: str, name: str = "FILE") -> None:
    parser.add_argument("file", metavar=name, help=f"{what}; - is standard input")
    parser.add_argument("--sheet", help="the workbook's sheet (default: the largest)")
    add_layout(parser)


def add_layout(parser: Options) -> None:
    parser.add_argument("--encoding", help="if not UTF-8, UTF-16 or Windows-1252")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the table's first row names the columns (default: tell from the cells)",
    )


def add_output(parser: Options, what: str = "the CSV") -> None:
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help=f"write {what} here")


def add_column(parser: Options, flag: str, what: str) -> None:
    parser.add_argument(flag, metavar="COLUMN", help=f"{what}: a name, or a number from 1")


def add_decimal(parser: Options) -> None:
    parser.add_argument(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="the decimal mark, where 1.234 is ambiguous",
    )


def add_unlabeled(parser: Options, default: str) -> None:
    parser.add_argument(
        "--unlabeled",
        action="append",
        metavar="TEXT",
        help=f"what means no label, besides a blank; may be repeated (default: {default})",
    )


def add_labels(parser: Options) -> None:
    add_column(parser, "--label-column", "the labels")
    add_unlabeled(parser, default="-1")


def add_threads(parser: Options) -> None:
    parser.add_argument(
        "--n-jobs", type=int, default=-1, metavar="THREADS", help="default: every core"
    )


def add_running(parser: Options) -> None:
    parser.add_argument("--random-state", type=int, default=0, metavar="SEED", help="default: 0")
    add_threads(parser)
