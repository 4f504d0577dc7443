"""Reading the input that a subcommand's options describe."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from .messages import say

if TYPE_CHECKING:
    from lp.tables import Hints, Labels, Table


class Texts(NamedTuple):
    table: Table
    column: int

    def cells(self) -> list[str]:
        return self.table.column(self.column)


def opened(name: str) -> IO[bytes]:
    """Unbuffered, so that a read returns whatever has arrived."""
    if name == "-":
        _widen_pipe(sys.stdin.fileno())
        return open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
    return open(name, "rb", buffering=0)


def _widen_pipe(descriptor: int) -> None:
    """A pipe usually holds 64 kB, and each read has a fixed cost."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # it may be no pipe
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


def content(args: argparse.Namespace) -> bytes:
    return sys.stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes()


def hints(args: argparse.Namespace, names: Sequence[str] = (), inner: str | None = None) -> Hints:
    """`names` and `inner` are as in `tables.Hints`."""
    from lp import tables

    return tables.Hints(
        sheet=args.sheet,
        encoding=args.encoding,
        header=args.header,
        label_name=getattr(args, "label_column", None),
        names=names,
        inner=inner,
    )


def read_table(
    args: argparse.Namespace, names: Sequence[str] = (), inner: str | None = None
) -> Table:
    from lp import tables

    table = tables.read(content(args), hints(args, names, inner))
    say(*table.notes)
    return table


def holds_lines(args: argparse.Namespace) -> bool:
    """Whether the file has one text a line, and is no table."""
    from lp import tables

    if args.text_column is not None or args.header:
        return False
    return Path(args.file).suffix.lower() not in tables.SUFFIXES


def text_blocks(args: argparse.Namespace) -> Iterator[Texts]:
    """A table's texts all at once, or a file of lines a block at a time."""
    from lp import tables

    if not holds_lines(args):
        yield read_text_table(args)
        return
    with opened(args.file) as file:
        for block in tables.blocks(file, args.encoding):
            table = tables.lines(block)
            if block.first_line == 1 and table.rows and args.header is None:
                _refuse_header(table.rows[0][0])
            yield Texts(table, 0)


def _refuse_header(line: str) -> None:
    from lp import tables

    cells = [cell.strip('"') for cell in re.split(r"[,;\t]", line)]
    names = [cell for cell in cells if tables.fold(cell) in tables.TEXT_NAMES]
    if names and len(cells) > 1 and " " not in line:
        raise tables.TableError(
            f"the first line looks like a table's header: pass --text-column {names[0]}, or "
            "--no-header if it is a text"
        )


def read_texts(args: argparse.Namespace) -> Texts:
    """All texts, from a table or a file of lines."""
    blocks = [texts for texts in text_blocks(args) if texts.table.rows]
    if not blocks:
        raise ValueError("the file has no texts")
    whole, *others = blocks
    for texts in others:
        whole.table.rows += texts.table.rows
        whole.table.lines += texts.table.lines
    return whole


def read_text_table(args: argparse.Namespace) -> Texts:
    from lp import tables

    names = [args.text_column] if args.text_column else tables.TEXT_NAMES
    table = read_table(args, names, inner=" ")
    return Texts(table, tables.choose(table, args.text_column, tables.TEXT_NAMES, "--text-column"))


def read_labels(
    args: argparse.Namespace,
    table: Table,
    text_column: int | None = None,
    column: int | None = None,
) -> Labels:
    """The labels in --label-column; or else in `column`; or else in the likeliest one."""
    from lp import tables
    from lp.tables.spellings import label_key

    if args.label_column is not None:
        column = tables.columns.find(table, args.label_column)
    labels = tables.labels(table, column, args.unlabeled)
    name = table.name(labels.column)
    if labels.column == text_column:
        raise tables.TableError(
            f"column {name} holds the texts: name the labels with --label-column"
        )
    if len(labels.classes) < 2:
        found = f"only the class {labels.classes[0]!r}" if labels.classes else "no label"
        problem = f"column {name} has {found}: label at least one row of each class."
        if args.unlabeled is None and "-1" in map(label_key, set(table.column(labels.column))):
            problem += " If -1 is a class, pass --unlabeled ''."
        raise tables.TableError(problem)
    say(labels.note)
    return labels
