"""What the subcommands share: options, messages, reading a table and writing a result."""

import argparse
import codecs
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..files import replacing


def say(*messages: object) -> None:
    for message in messages:
        print(f"labelprop: {message}", file=sys.stderr)


def positive(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def add_command(commands: Any, run: Any, name: str, summary: str, description: str) -> Any:
    parser = commands.add_parser(name, help=summary, description=description)
    parser.set_defaults(run=run)
    return parser


def add_files(parser: Any, what: str, name: str = "FILE", output: bool = True) -> None:
    """The arguments of a command that reads a table."""
    parser.add_argument("file", metavar=name, help=f"{what}; - is standard input")
    if output:
        parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="write the CSV here")
    parser.add_argument("--sheet", help="the workbook's sheet (default: the largest)")
    parser.add_argument("--encoding", default="utf-8", help="if not UTF-8, UTF-16 or Windows-1252")


def add_labels(add: Any) -> None:
    add("--label-column", metavar="COLUMN", help="by name, or by number from 1")
    add("--unlabeled", metavar="TEXT", help="what means no label, besides a blank (default: -1)")


def add_running(parser: Any) -> None:
    parser.add_argument("--random-state", type=int, default=0, metavar="SEED")
    parser.add_argument(
        "--n-jobs", type=int, default=-1, metavar="THREADS", help="default: every core"
    )


def check_targets(source: str, output: Path | None, *others: Path | None) -> None:
    files = [Path(name).resolve() for name in (source, output, *others) if name]
    if len(set(files)) < len(files):
        raise ValueError("the input and each output must be different files")
    for target in filter(None, (output, *others)):
        if target.is_dir() or not target.parent.is_dir():
            raise ValueError(
                f"cannot write {target}: "
                f"{'it is a folder' if target.is_dir() else 'there is no such folder'}"
            )
    if output and output.suffix.lower() in (".xlsx", ".xls"):
        raise ValueError("the output is CSV: give -o a name that ends in .csv")


def opened(name: str) -> IO[bytes]:
    """Unbuffered, so that a read returns whatever has arrived."""
    return open(sys.stdin.fileno() if name == "-" else name, "rb", 0, closefd=name != "-")


def content(args: argparse.Namespace) -> bytes:
    return sys.stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes()


def read_table(args: argparse.Namespace, label_name: str | None = None, **options: Any) -> Any:
    from .. import tables

    encoding = codecs.lookup(args.encoding).name
    return tables.read(content(args), label_name, args.sheet, encoding, **options)


def holds_lines(args: argparse.Namespace) -> bool:
    """Whether the file has one text a line, and is no table."""
    from .. import tables

    return args.text_column is None and Path(args.file).suffix.lower() not in tables.SUFFIXES


def read_lines(args: argparse.Namespace, block: bytes, first: int = 1) -> Any:
    from .. import tables

    table = tables.lines(block, codecs.lookup(args.encoding).name, first)
    cells = re.split(r"[,;\t]", table.rows[0][0]) if table.rows and first == 1 else []
    names = [cell for cell in cells if tables.fold(cell.strip('"')) in tables.TEXT_NAMES]
    if names and len(cells) > 1 and not any(" " in cell for cell in cells):
        raise ValueError(
            f"the first line looks like a table's header: pass --text-column {names[0]}"
        )
    return table


def read_texts(args: argparse.Namespace) -> tuple[Any, int]:
    """A table and its column of texts."""

    if holds_lines(args):
        return read_lines(args, content(args)), 0
    return read_text_table(args)


def read_text_table(args: argparse.Namespace) -> tuple[Any, int]:
    from .. import tables

    table = read_table(
        args, named=[args.text_column] if args.text_column else tables.TEXT_NAMES, inner=" "
    )
    column = tables.choose(table, args.text_column, tables.TEXT_NAMES, "--text-column")
    say(*table.notes)
    return table, column


def read_labels(args: argparse.Namespace, table: Any, text_column: int | None = None) -> Any:
    from .. import tables

    labels = tables.labels(table, args.label_column, args.unlabeled)
    name = table.name(labels.column)
    if labels.column == text_column:
        raise ValueError(f"column {name} holds the texts: name the labels with --label-column")
    if len(labels.classes) < 2:
        found = f"only the class {labels.classes[0]!r}" if labels.classes else "no label"
        hint = " If -1 is a class, pass --unlabeled ''." * ("-1" in table.column(labels.column))
        raise ValueError(f"column {name} has {found}: label at least one row of each class.{hint}")
    return labels


@contextmanager
def writing(output: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is replaced only if the block succeeds."""
    if output is None:
        yield sys.stdout.buffer
        sys.stdout.flush()
    else:
        with replacing(output) as draft, draft.open("wb") as file:
            yield file
