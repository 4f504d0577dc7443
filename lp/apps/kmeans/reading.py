"""A table of vectors, one a line, as batches. `lp.tables` tells its layout."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from lp import tables
from lp.neighbors.centres import LARGEST
from lp.runtime.machine import require_memory
from lp.tables import Hints, Table, TableError, columns, numbers, splitting
from lp.tables.cells import extent, listed
from lp.tables.reading import is_gap

from .parsing import parse

_LINE_END = re.compile(rb"\r\n?|\n")
_LETTER = re.compile(r"[^\W\deE]")  # but not the e of an exponent
_DATE_OR_TIME = re.compile(r"\d+([-/.:])\d+\1\d+.*|\d\d?:\d\d")


@dataclass
class _Layout:
    separator: str
    slots: np.ndarray  # for each cell of a line, its place in a vector, or -1
    decimals: np.ndarray  # for each cell of a line, the byte of its decimal mark


def batches(
    file: IO[bytes],
    size: int,
    say: Callable[[str], None],
    features: list[str] | None = None,
    decimal: str | None = None,
    hints: Hints | None = None,
) -> Iterator[np.ndarray]:
    """float64 matrices of `size` rows, and a last one of fewer. `file` should be unbuffered."""
    head, body = tables.stream(file, hints or Hints(), enough=size)
    _say_notes(head, say)
    layout = _layout(head, features, decimal, say)
    shape = (size, int(layout.slots.max()) + 1)
    require_memory(32.0 * shape[0] * shape[1], "A batch", "Use a smaller --batch-size.")

    batch = np.empty(shape)
    row = 0
    line = head.lines[0]
    separator = ord(layout.separator)
    for text in filter(None, body):
        block = text.encode() if text.endswith("\n") else f"{text}\n".encode()
        codes = np.frombuffer(block, np.uint8)
        at = 0
        while at < len(block):
            at, reached = parse(codes, at, separator, layout.decimals, layout.slots, batch, row)
            line += reached - row
            row = reached
            end = _LINE_END.search(block, at) if row < size else None
            if end:  # the kernel stopped before a line that is not plain
                unusual = block[at : end.start()].decode()
                if _parse_slowly(unusual, line, layout, batch[row]):
                    row += 1
                at = end.end()
                line += 1
            if row == size:
                yield batch
                batch = np.empty(shape)
                row = 0
    _say_notes(head, say)
    if row:
        yield batch[:row]


def _say_notes(head: Table, say: Callable[[str], None]) -> None:
    while head.notes:
        say(head.notes.pop(0))


def _layout(
    head: Table, features: list[str] | None, decimal: str | None, say: Callable[[str], None]
) -> _Layout:
    width = len(head.header)
    if not head.has_header:  # a row that is too long must not widen the table
        width = Counter(map(extent, head.rows)).most_common(1)[0][0]
    if features is None:
        chosen = _numeric_columns(head, width, say)
    else:
        chosen = columns.find_all(head, features)
    slots = np.full(max(width, max(chosen) + 1), -1)
    slots[chosen] = range(len(chosen))
    decimals = np.zeros(len(slots), np.uint8)
    decimals[chosen] = list(map(ord, numbers.decimal_marks(head, chosen, decimal)))
    return _Layout(head.separator or ",", slots, decimals)


def _numeric_columns(head: Table, width: int, say: Callable[[str], None]) -> list[int]:
    unused = [i for i in range(width) if _holds_no_numbers(head, i) or columns.is_id(head, i)]
    chosen = [i for i in range(width) if i not in unused]
    if not chosen:
        raise TableError(
            f"line {head.lines[0]} holds no numbers, other than IDs. --features names columns, "
            "and `labelprop embed` turns texts into numbers"
        )
    if unused:
        say(f"Not used, as text, blank or IDs: column {listed(list(map(head.name, unused)))}.")
    for warning in columns.unit_warnings(head, unused):
        say(warning)
    return chosen


def _holds_no_numbers(head: Table, column: int) -> bool:
    """Whether it is blank, words or dates. Cells such as "[1.5" or "nan" are bad numbers."""
    cells = columns.some_cells(head, column)
    if not cells:
        return True
    return columns.is_text(head, column) and any(
        (_LETTER.search(cell) and tables.fold(cell) not in ("nan", "inf"))
        or _DATE_OR_TIME.fullmatch(cell)
        for cell in cells
    )


def _parse_slowly(text: str, line: int, layout: _Layout, vector: np.ndarray) -> bool:
    """Whether the line holds a vector, which goes into `vector`."""
    try:
        rows = splitting.split(text, layout.separator, line)
    except TableError as error:
        raise TableError(f"{error}, and keep each vector on one line") from None
    cells = rows[0][1] if rows else []
    if is_gap(cells):
        return False
    used = np.flatnonzero(layout.slots >= 0)
    if len(cells) <= used[-1] or extent(cells) > len(layout.slots):
        raise TableError(
            f"line {line} has {extent(cells)} cells, where the others have {len(layout.slots)}"
        )
    for column in used:
        cell = cells[column]
        value = numbers.parse(cell, chr(layout.decimals[column]))
        if np.isnan(value):
            raise TableError(f"line {line}, column {column + 1}: {numbers.why_unreadable(cell)}")
        if abs(value) > LARGEST:
            raise TableError(f"line {line}, column {column + 1}: {cell!r:.40} is too large")
        vector[layout.slots[column]] = value
    return True
