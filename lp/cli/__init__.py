"""The `labelprop` command. Each subcommand imports what it needs only when it runs."""

import argparse
import csv
import gc
import io
import sys
import warnings
from importlib.metadata import version

from . import classify, cluster, embed, intents, label, recommend, score, serve
from .messages import say, with_flags
from .outputs import WriteError, print_bytes


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="labelprop", description="Label propagation.")
    parser.add_argument("--version", action="version", version=version("label-propagation"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (label, embed, cluster, score, recommend, intents, classify, serve):
        module.register(commands)
    return parser


def main(argv: list[str] | None = None) -> int:
    try:
        return _run_command(_parse(argv))
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 130
    except WriteError as error:
        say(f"error: {error}")
        return 1


def _parse(argv: list[str] | None) -> argparse.Namespace:
    try:
        return _parser().parse_args(argv)
    except SystemExit:
        print_bytes(b"")  # sends any help text: argparse would ignore a failure to write it
        raise


def _run_command(args: argparse.Namespace) -> int:
    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        say(f"warning: {with_flags(str(message), args)}")

    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = show_warning
            args.run(args)
    except BrokenPipeError:
        raise
    except (ValueError, LookupError, OSError, MemoryError, ImportError, RuntimeError) as error:
        say(f"error: {_explained(error, args)}")
        return 1
    return 0


def _explained(error: Exception, args: argparse.Namespace) -> str:
    from lp.tables import TableError

    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, TableError):  # it quotes the user's cells, and names flags already
        return str(error)
    return with_flags(str(error), args)


def run() -> None:
    """`main` as a whole process."""
    # Collecting garbage would take 40% of a small job's time, while libraries load and at exit.
    gc.set_threshold(1_000_000)
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(write_through=False)  # so that `_parse` sends the help text
    status = main()
    if "triton" not in sys.modules:  # it would report its uncollected objects as leaks
        gc.freeze()
    sys.exit(status)
