"""The table reader: a whole table, or the first rows of a stream and then its text."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import IO, NamedTuple

from . import headers, splitting, workbook
from .cells import Row, Table, TableError, extent, fold
from .columns import LABEL_NAMES
from .headers import Start
from .numbers import is_number
from .results import ADDED
from .streams import Block, blocks

SUFFIXES = (".csv", ".tsv", ".xlsx")
_FENCE = re.compile(r"```\w*")  # around a table that was pasted from Markdown
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?")
_MOVIELENS = re.compile(r"\w+::\w+::")
_LONGEST_HEAD = 10 << 20  # characters that a stream's layout is told from
_LINE_OF_NUMBERS = re.compile(r"\d\s*\n")


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What is known about a table before it is read."""

    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None  # whether there is one
    label_name: str | None = None
    # Names that the header may hold. Give them for a table that may have no numbers, because
    # otherwise its numbers are what shows the header and the separator.
    names: Sequence[str] = ()
    inner: str | None = None  # a mark that occurs within cells

    def folded_names(self) -> set[str] | None:
        return _folded(self.names) if self.names else None


def _folded(names: Sequence[str]) -> set[str]:
    """Without whole numbers, which give a column by its position."""
    return {fold(name) for name in names if not name.isdecimal()}


_NO_HINTS = Hints()


class Streamed(NamedTuple):
    head: Table  # the first rows, which tell the layout
    body: Iterator[str]  # whole lines, from the first row of data on


def read(content: bytes, hints: Hints = _NO_HINTS) -> Table:
    """Read CSV, TSV, text in columns, or xlsx."""
    notes: list[str] = []
    if content.startswith(workbook.SIGNATURE):
        sheet = workbook.read_sheet(content, hints.sheet, notes)
        rows = _without_total(_without_gaps(list(enumerate(sheet.rows, 1))), hints, notes)
        sheet.require_values(last_row=rows[-1][0] if rows else 0)
        return _table(rows, None, hints, notes)

    text = "".join(block.text for block in blocks(io.BytesIO(content), hints.encoding))
    if hints.names and _MOVIELENS.match(text):
        text = text.replace("::", "\t")
    separator = splitting.find_separator(text, hints.folded_names(), hints.inner)
    rows = splitting.split(text, separator)
    one_column = all(len(cells) < 2 for _, cells in rows)
    rows = _without_gaps(rows, keep_quoted_blanks=bool(hints.names) and one_column)
    return _table(_without_total(rows, hints, notes), separator, hints, notes)


def stream(file: IO[bytes], hints: Hints, enough: int) -> Streamed:
    """Read a table of numbers in constant memory. `file` should be unbuffered.

    A slow pipe is not kept waiting for more than `enough` rows. If the last row is a total, a note
    is added to `head.notes` once `body` has been read to its end.
    """
    texts = (block.text for block in blocks(file, hints.encoding))
    arrived = ""
    for text in texts:
        arrived += text
        if arrived.count("\n") >= splitting.SAMPLE_ROWS or len(arrived) >= _LONGEST_HEAD:
            break
        if len(_LINE_OF_NUMBERS.findall(arrived, 0, splitting.SAMPLE_CHARACTERS)) >= enough:
            break
    lines = list(io.StringIO(arrived, newline=""))
    start = "".join(lines[: 2 * splitting.SAMPLE_ROWS])  # some lines may be blank
    separator = splitting.find_separator(start, None, None)
    rows = splitting.sample(_without_gaps(splitting.split(start, separator)))
    head = _table(_without_total(rows, hints, []), separator, hints, [])
    below_header = "".join(lines[head.lines[0] - 1 :])
    body = chain([below_header], texts)
    return Streamed(head, _up_to_total(body, separator, head.notes))


def lines(block: Block) -> Table:
    """One text a line, as a table of one column. Blank lines hold no text."""
    table = Table(["text"], [], [], has_header=False, separator=None)
    for number, line in enumerate(io.StringIO(block.text, newline=None), block.first_line):
        if line.strip():
            table.rows.append([line.rstrip("\n")])
            table.lines.append(number)
    return table


def is_gap(cells: list[str]) -> bool:
    """Whether the row is blank, or a Markdown fence."""
    return not any(map(str.strip, cells)) or bool(_FENCE.fullmatch(cells[0]))


def _without_gaps(rows: list[Row], *, keep_quoted_blanks: bool = False) -> list[Row]:
    """In a single column, "" is how a blank cell differs from a blank line."""
    return [
        row
        for row in rows
        if (row[1] and row[1][0][-1:].isdigit())  # most rows of a long table pass here, quickly
        or not is_gap(row[1])
        or (keep_quoted_blanks and row[1] == [""])
    ]


def _is_total(cells: list[str], *, needs_sums: bool) -> bool:
    """Whether the row starts with a word such as "Total". With `needs_sums`, numbers follow it."""
    present = filter(str.strip, cells)
    if not _TOTAL.fullmatch(fold(next(present, ""))):
        return False
    sums = list(present)
    return not needs_sums or (bool(sums) and all(map(is_number, sums)))


def _without_total(rows: list[Row], hints: Hints, notes: list[str]) -> list[Row]:
    if rows and _is_total(rows[-1][1], needs_sums=bool(hints.names)):
        notes.append(f"Skipped row {rows[-1][0]}, which sums up the others.")
        return rows[:-1]
    return rows


def _up_to_total(texts: Iterator[str], separator: str, notes: list[str]) -> Iterator[str]:
    """A block's last row is held back if it is a total, until more rows show that it is data."""
    held = ""
    for arrived in texts:
        text = held + arrived
        end = len(text)
        while end and text[end - 1] in f"\r\n {separator}":  # rstrip would copy the block
            end -= 1
        line_feed = text.rfind("\n", 0, end)
        start = max(line_feed, text.rfind("\r", line_feed + 1, end)) + 1
        last = text[start:end].replace('"', "").split(separator)
        cut = start if _is_total(last, needs_sums=False) else len(text)
        held = text[cut:]
        yield text[:cut]
    if held:
        notes.append("Skipped the last row, which sums up the others.")


def _find_start(rows: list[Row], hints: Hints, notes: list[str]) -> Start:
    sample = splitting.sample(rows)
    label_names = _folded([fold(hints.label_name or ""), *LABEL_NAMES, ADDED[0]]) - {""}
    names = hints.folded_names()
    if names is None:
        start = headers.among_numbers(sample, label_names, ask=hints.header is None)
    else:
        start = headers.among_words(rows, sample, names | label_names)

    if start.header is not None:
        return Start(None, start.header) if hints.header is False else start
    if hints.header:
        return Start.below(start.data)
    if hints.header is None and start.data < len(rows):
        line, cells = rows[start.data]
        if names is not None or cells == ["0", "1"]:
            notes.append(f"Row {line} is read as data. If it is a header, pass --header.")
    return start


def _table(rows: list[Row], separator: str | None, hints: Hints, notes: list[str]) -> Table:
    if not rows:
        raise TableError("the file has no rows")
    start = _find_start(rows, hints, notes)
    data = rows[start.data :]
    if not data:
        raise TableError("the file has a header, but no rows below it")
    titles = start.data if start.header is None else start.header
    if titles:
        notes.append(f"Skipped {titles} title row(s) above the table.")

    body = list(map(itemgetter(1), data))
    lengths = set(map(len, body))
    width = _widest(body, max(lengths))
    if start.header is None:
        if len(data[0][1]) > width and separator != " ":
            width += 1  # a last column that is blank throughout
        header = [f"column_{number}" for number in range(1, width + 1)]
    else:
        line, header = rows[start.header]
        if separator == " " and header[0] == "#" and len(header) > width:
            header = header[1:]  # np.savetxt writes its header as a comment
        if separator is not None and width > len(header):
            _require_fit(data, len(header), separator)
        if hints.header is None and any(map(is_number, header)):
            notes.append(f"Row {line} is read as a header. If it is data, pass --no-header.")
        width = max(width, extent(header))
    return Table(
        _padded(header, width),
        body if lengths == {width} else [_padded(cells, width) for cells in body],
        list(map(itemgetter(0), data)),
        has_header=start.header is not None,
        separator=separator,
        notes=notes,
    )


def _widest(rows: list[list[str]], longest: int) -> int:
    """The largest `extent`. Usually an early row has as many cells as the `longest`."""
    if any(len(cells) == longest and cells[-1].strip() for cells in rows):
        return longest
    return max(map(extent, rows))


def _require_fit(rows: list[Row], width: int, separator: str) -> None:
    """A row that is wider than the header has shifted cells."""
    for line, cells in rows:
        if len(cells) > width and extent(cells) > width:
            raise TableError(
                f"row {line} has {extent(cells)} cells, but the header has {width}: name every "
                f"column, and quote any cell that holds {separator!r}"
            )


def _padded(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) == width else (cells + [""] * width)[:width]
