"""Writing results, so that every byte arrives or an error names what failed."""

import errno
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from lp.tables import Table

type Write = Callable[[bytes], None]


class WriteError(Exception):
    """An output is incomplete, and the message says which and why."""


def check_targets(
    source: str, output: Path | None, *others: Path | None, workbook: bool = False
) -> None:
    """Refuse an output that cannot be right, before any work is done."""
    targets = [target for target in (output, *others) if target]
    files = [path.resolve() for path in (Path(source), *targets)]
    if len(set(files)) < len(files):
        raise ValueError("the input and each output must be different files: choose a new name")
    for target in targets:
        if target.is_dir():
            raise WriteError(f"cannot write {target}: it is a folder")
        if not target.parent.is_dir():
            raise WriteError(f"cannot write {target}: there is no such folder")
    suffix = output.suffix.lower() if output else ""
    if suffix == ".xls" or (suffix == ".xlsx" and not workbook):
        formats = ".csv or .xlsx" if workbook else ".csv"
        raise ValueError(f"cannot write {suffix}: give -o a name that ends in {formats}")


def refuse_losing_edits(
    path: Path | None,
    source: Table,
    label_column: int | None = None,
    unlabeled: Sequence[str] | None = None,
) -> None:
    """Running a command again must not overwrite what was typed into its output."""
    from lp import tables
    from lp.tables.edits import rows_listed
    from lp.tables.overwriting import typed_only_in

    if not (path and path.is_file()):
        return
    try:
        old = tables.read(path.read_bytes(), tables.Hints(header=True))
    except tables.TableError, PermissionError:
        return
    if lost := typed_only_in(old, source, label_column, unlabeled):
        raise tables.TableError(
            f"{path} has labels or notes that are not in the input, in {rows_listed(old, lost)}. "
            "If you typed them there, give it as the input, or choose another -o. If not, "
            "delete it."
        )


def table_bytes(table: Table, path: Path | None) -> bytes:
    """A workbook if the path is named as one, and otherwise CSV."""
    from lp import tables

    if path and path.suffix.lower() == ".xlsx":
        return tables.to_workbook(table)
    return tables.to_csv([table.header, *table.rows])


@contextmanager
def naming_failure(target: str | Path) -> Iterator[None]:
    """Turn an OSError, which may name no file, into a WriteError that names `target`."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {target}: {error.strerror or error}") from None


@contextmanager
def writing(path: Path | None) -> Iterator[Write]:
    """Standard output, or a file that is replaced only if the block succeeds."""
    if path is None:
        yield print_bytes
        return
    from lp.runtime.files import replacing  # its lock library is slow to import

    with ExitStack() as stack:
        with naming_failure(path):
            draft = stack.enter_context(replacing(path))
            file = stack.enter_context(draft.open("wb", buffering=0))
        yield partial(_write_file, file, path)
        with naming_failure(path):
            stack.close()


def print_bytes(content: bytes) -> None:
    """Write to standard output. BrokenPipeError means that its reader has seen enough."""
    if sys.stdout is None:
        raise WriteError("cannot write standard output: it is closed")
    try:
        sys.stdout.flush()
        _write_all(sys.stdout.buffer, content)
    except OSError as error:
        # Python would try again at exit, and report the failure a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise WriteError(f"cannot write standard output: {error.strerror}") from None


def _write_file(file: IO[bytes], path: Path, content: bytes) -> None:
    with naming_failure(path):
        _write_all(file, content)


def _write_all(file: IO[bytes], content: bytes) -> None:
    """An unbuffered file takes what fits, and fails only on the next write."""
    rest = memoryview(content)
    while rest:
        written = file.write(rest)
        if not written:
            raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        rest = rest[written:]
    file.flush()
