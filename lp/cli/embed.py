"""`labelprop embed`: texts to vectors."""

import argparse
from typing import Any

from . import common


def register(commands: Any) -> None:
    parser = common.add_command(
        commands,
        _embed,
        "embed",
        "turn texts into vectors",
        "Print one comma-separated unit vector for each text, in order, with no header.",
    )
    common.add_files(parser, "one text a line, or a CSV, TSV or xlsx table")
    add = parser.add_argument
    add("--text-column", metavar="COLUMN", help="by name, or by number from 1")
    add("--method", choices=("lsa",), default="lsa")
    add("--dimensions", type=common.positive, default=50, metavar="D", help="default: 50")
    common.add_running(parser)


def _embed(args: argparse.Namespace) -> None:
    import numpy as np

    from ..apps import text

    common.check_targets(args.file, args.output)
    table, column = common.read_texts(args)
    vectors = text.lsa(table.column(column), args.dimensions, args.random_state)
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        common.say(
            f"warning: {len(empty):,} texts share no word with the others, and get zeros. "
            f"The first is in row {table.lines[empty[0]]}."
        )
    with common.writing(args.output) as file:
        np.savetxt(file, vectors, "%.6g", ",")
