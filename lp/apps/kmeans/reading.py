"""A file or pipe of vectors, one a line, as batches. Its first lines tell its layout."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np

from ... import tables
from ...kernels.machine import require_memory
from ...tables import TableError, numbers
from .nearest import LARGEST
from .parsing import parse

_SAMPLE_LINES, _SAMPLE_BYTES = 50, 1 << 17


@dataclass
class _Layout:
    separator: str
    decimal: str
    slots: np.ndarray  # for each cell of a line, its column in a vector, or -1
    skipped: int  # lines above the first vector


def _is_words(table: tables.Table, column: int) -> bool:
    """A column such as "[1.5" or "nan" holds bad numbers, and must not be passed over."""
    worded = (
        re.search(r"[^\W\deE]", cell) and tables.fold(cell) not in ("nan", "inf")
        for cell in table.column(column)
    )
    return tables.is_text(table, column) and any(worded)


def _layout(
    head: bytes, features: list[str] | None, decimal: str | None, say: Callable[[str], None]
) -> _Layout:
    lines = head.split(b"\n", _SAMPLE_LINES + 1)[:-1]
    while len(lines) > 8 and sum(map(len, lines)) > _SAMPLE_BYTES:
        lines.pop()
    table = tables.read(b"\n".join(lines), ragged=True)
    first, separator = table.lines[0] - 1, table.separator or ","
    # pandas names its columns 0, 1, 2, and writes a point or an exponent in each number below.
    for number, line in enumerate(lines[: first + 1]):
        cells = line.decode(errors="replace").strip().split(separator)
        below = [
            cell.strip()
            for row, at in zip(table.rows, table.lines, strict=True)
            if at > number + 1
            for cell in row
        ]
        counting = len(cells) > 1 and cells == list(map(str, range(len(cells))))
        if counting and below and not any(cell.lstrip("-").isdecimal() for cell in below):
            first = number + 1
            break
        if all(map(numbers.is_number, cells)):  # a vector, if a bad one
            first = number
            if counting:
                say(f"warning: line {number + 1} is read as a vector, and not as a header.")
            break
    width = Counter(map(tables.extent, table.rows)).most_common(1)[0][0]
    if features is None:
        unused = [i for i in range(width) if _is_words(table, i) or tables.is_id(table, i)]
        chosen = [i for i in range(width) if i not in unused]
        if unused and chosen:
            say(f"Not used, as text or IDs: column {', '.join(map(table.name, unused))}.")
    else:
        chosen = tables.find_all(table, features)
    if not chosen:
        raise TableError(
            f"line {first + 1} holds no numbers. `labelprop embed` turns texts into some"
        )
    if any(line.strip() for line in lines[:first]):
        say(f"The vectors start on line {first + 1}.")
    slots = np.full(max(width, max(chosen) + 1), -1)
    slots[chosen] = range(len(chosen))
    cells = [row[i] for row in table.rows for i in chosen]
    return _Layout(separator, decimal or numbers.decimal_mark(cells, separator), slots, first)


def _parse_slowly(line: bytes, number: int, layout: _Layout, out: np.ndarray) -> bool:
    """Whether the line holds a vector, which goes into `out`."""
    text, slots = line.decode(errors="replace").rstrip(), layout.slots
    if not text.strip(f'{layout.separator} \t"'):
        return False
    text = re.sub(r"\s", " ", text).strip() if layout.separator == " " else text
    try:
        cells = next(csv.reader([text], delimiter=layout.separator, skipinitialspace=True))
    except csv.Error as error:
        raise TableError(f"line {number} cannot be split into cells ({error})") from None
    if not np.flatnonzero(slots >= 0)[-1] < (found := tables.extent(cells)) <= len(slots):
        raise TableError(f"line {number} has {found} cells, where the others have {len(slots)}")
    for column in np.flatnonzero(slots >= 0):
        value = out[slots[column]] = numbers.parse(cells[column], layout.decimal)
        if not abs(value) <= LARGEST:
            problem = "is not a number like the others" if np.isnan(value) else "is too large"
            raise TableError(f"line {number}, column {column + 1}: {cells[column]!r:.40} {problem}")
    return True


def batches(
    file: IO[bytes],
    size: int,
    say: Callable[[str], None],
    features: list[str] | None = None,
    decimal: str | None = None,
) -> Iterator[np.ndarray]:
    """float64 matrices of `size` rows, and a last one of fewer. `file` should be unbuffered."""
    blocks, head = tables.blocks(file), b""
    for block in blocks:  # a slow pipe is not kept waiting for more than one batch
        head += block
        if (
            len(re.findall(rb"\d\s*\n", head[:_SAMPLE_BYTES])) >= size
            or head.count(b"\n") > _SAMPLE_LINES
        ):
            break
    layout = _layout(head, features, decimal, say)
    shape = size, int(layout.slots.max()) + 1
    require_memory(32.0 * shape[0] * shape[1], "A batch", "Use a smaller --batch-size.")
    marks = ord(layout.separator), ord(layout.decimal)
    out, row, line = np.empty(shape), 0, layout.skipped
    for block in chain(head.split(b"\n", line)[line:], blocks):
        text, at = np.frombuffer(block, np.uint8), 0
        while at < len(block):
            at, reached = parse(text, at, *marks, layout.slots, out, row)
            row, line = reached, line + reached - row
            if at < len(block) and row < size:
                start, at, line = at, block.index(b"\n", at) + 1, line + 1
                row += _parse_slowly(block[start:at], line, layout, out[row])
            if row == size:
                yield out
                out, row = np.empty(shape), 0
    if row:
        yield out[:row]
