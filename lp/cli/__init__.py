"""The `labelprop` command. Each subcommand imports what it needs only when it runs."""

import argparse
import csv
import gc
import os
import sys
from importlib.metadata import version

from . import cluster, embed, intents, label, recommend, score, serve
from .common import say


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="labelprop", description="Label propagation.")
    parser.add_argument("--version", action="version", version=version("label-propagation"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (label, embed, cluster, score, recommend, intents, serve):
        module.register(commands)
    return parser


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
        say(f"error: {error.filename}: {error.strerror}" if named else f"error: {error}")  # type: ignore[union-attr]
        return 1
    return 0


def run() -> None:
    """`main` as a whole process. Collecting garbage would take 40% of a small job's time, while
    the libraries load and again at exit."""
    gc.set_threshold(1_000_000)
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    status = main()
    if "triton" not in sys.modules:  # it would report its uncollected objects as leaks
        gc.freeze()
    sys.exit(status)
