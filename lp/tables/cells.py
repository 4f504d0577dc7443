"""From a file's bytes to a header and rows of text, and back to CSV."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count, islice
from types import SimpleNamespace

from bs4.dammit import UnicodeDammit

from . import headers, workbook
from .headers import filled, fold
from .numbers import is_number

LABEL_NAMES = ("label", "labels", "class", "target", "category", "intent")
SUFFIXES = (".csv", ".tsv", ".xlsx")
_SEPARATORS = ("\t", ";", "|", ",", " ")  # of equally good ones, the first is taken
_SAMPLE = 200
_FENCE = re.compile(r"```\w*")  # around a table that was pasted from Markdown
_TOTAL = re.compile(r"((grand |sub)?totals?|sum):?")


class TableError(ValueError):
    """The table cannot be used, and the message says where and why."""


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]  # as typed, and all as long as the header
    lines: list[int]  # each row's number in the file
    has_header: bool
    separator: str | None
    notes: list[str] = field(default_factory=list)

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def name(self, index: int) -> str:
        title = self.header[index].strip()
        return repr(title) if title and self.has_header else str(index + 1)

    def cell_error(self, row: int, column: int, problem: str) -> TableError:
        return TableError(f"row {self.lines[row]}, column {self.name(column)}: {problem}")


def _decoded(content: bytes, encoding: str) -> str:
    text = UnicodeDammit(content, user_encodings=[encoding, "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise TableError("this is not text or xlsx: save the table as CSV or xlsx")
    return text


def lines(content: bytes, encoding: str = "utf-8", first: int = 1) -> Table:
    """One text a line, as a table of one column. Blank lines hold no text."""
    text = io.StringIO(_decoded(content, encoding), newline=None)
    kept = {number: [line.rstrip("\n")] for number, line in enumerate(text, first) if line.strip()}
    return Table(["text"], list(kept.values()), list(kept), False, None)


def read(
    content: bytes,
    label_name: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    named: Sequence[str] = (),
    ragged: bool = False,
    inner: str | None = None,
) -> Table:
    """Read CSV, TSV, text in columns, or xlsx. `label_name` helps to spot the header.

    Numbers show where a table starts and how it is split. A table of words has none, so there the
    header is the row that holds one of `named`. A row wider than the header is an error, unless
    `ragged`. `inner` is a mark that is known to occur within cells.
    """
    notes: list[str] = []
    wanted = {fold(name) for name in named if not name.isdecimal()}
    if content.startswith(b"PK\x03\x04"):
        separator, rows = None, list(enumerate(_sheet(content, sheet, notes), 1))
    else:
        text = _decoded(content, encoding)
        fitness = partial(_word_fitness, wanted) if named else _fitness
        if named and re.match(r"\w+::\w+::", text):  # as MovieLens separates
            text = text.replace("::", "\t")
        marks = [mark for mark in _SEPARATORS if not mark == inner == " "]
        separator = max(marks, key=lambda mark: (fitness(text, mark), mark != inner))
        rows = list(_split(text, separator))
    # In a single column, "" is how a blank cell differs from a blank line.
    kept = [""] if named and separator and all(len(cells) < 2 for _, cells in rows) else None
    rows = [
        (n, cells)
        for n, cells in rows
        if cells == kept or filled(cells) and not _FENCE.fullmatch(cells[0])
    ]
    name, *sums = [cell for cell in rows[-1][1] if cell.strip()] or [""] if rows else [""]
    if _TOTAL.fullmatch(fold(name)) and (not named or sums and all(map(is_number, sums))):
        notes.append(f"Skipped row {rows.pop()[0]}, which sums up the others.")
    if not rows:
        raise TableError("the file has no rows")
    label_names = {fold(label_name or ""), *LABEL_NAMES} - {""}
    header_at, first = (
        headers.among_words(rows, wanted | label_names, _SAMPLE)
        if named
        else headers.by_numbers(rows[:_SAMPLE], label_names)
    )
    if named and header_at is None:
        notes.append(f"Row {rows[first][0]} is data. If it is a header, give the columns by name.")
    if titles := (first if header_at is None else header_at):
        notes.append(f"Skipped {titles} title row(s) above the table.")
    header, rows = None if header_at is None else rows[header_at][1], rows[first:]
    if not rows:
        raise TableError("the file has a header, but no rows below it")

    width = max(map(extent, [header or [], *(cells for _, cells in rows)]))
    # A wider row has shifted cells, unless the header itself ends in unnamed columns.
    limit = width if header is None or separator is None or ragged else len(header)
    if header is None and len(rows[0][1]) > width and separator != " ":
        width += 1  # a last column that is blank throughout
    for line, cells in rows:
        if len(cells) > limit and extent(cells) > limit:
            raise TableError(
                f"row {line} has {extent(cells)} cells, but the header has {limit}: quote any "
                f"cell that holds {separator!r}"
            )

    def padded(cells: list[str]) -> list[str]:
        return cells if len(cells) == width else (cells + [""] * width)[:width]

    names = padded(header or [f"column_{i + 1}" for i in range(width)])
    return Table(
        names,
        [padded(cells) for _, cells in rows],
        [line for line, _ in rows],
        header is not None,
        separator,
        notes,
    )


def extent(cells: list[str]) -> int:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return end


def _sheet(content: bytes, wanted: str | None, notes: list[str]) -> list[list[str]]:
    try:
        sheets = workbook.sheets(content)
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, ValueError) as error:
        raise TableError(f"this is not a readable xlsx workbook ({error})") from None
    names = [name for name in sheets if wanted is None or fold(name) == fold(wanted)]
    if not names:
        raise TableError(f"there is no sheet {wanted!r}, only {', '.join(map(repr, sheets))}")
    name = max(names, key=lambda name: sum(map(filled, sheets[name])))
    if len(names) > 1:
        notes.append(f"Read the largest sheet, {name!r}; --sheet chooses another.")
    return sheets[name]


def _split(text: str, separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    spaced = separator == " " or f'{separator} "' in text
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise TableError(
                f"row {line} cannot be split into cells ({error}): check its quotes"
            ) from None


def _fitness(text: str, separator: str) -> tuple[int, int]:
    """The right separator frees the most numbers, and splits the most rows."""
    rows = [
        cells
        for _, cells in islice(_split(text[: 1 << 20], separator, False), _SAMPLE)
        if len(cells) > 1
    ]
    if separator == " ":  # spaces also occur inside the cells of a table that has a separator
        rows = [
            cells
            for cells in rows
            if not re.search(r"[;|]|,(?!\d)|(?<!\d),|,\d*[.,]", " ".join(cells))
        ]
    return sum(is_number(cell) for cells in rows for cell in cells), len(rows)


def _word_fitness(names: set[str], text: str, separator: str) -> tuple[int, int]:
    """The right separator frees a name in the header, and splits most rows equally."""
    rows = [row for row in islice(_split(text[: 1 << 20], separator, False), _SAMPLE) if row[1]]
    widths = [len(cells) for _, cells in rows]
    if (at := headers.by_names(rows, names)) is not None:
        fitting = sum(width <= widths[at] for width in widths[at:])
        return 1 + (2 * fitting > len(widths) - at), widths.count(widths[at]) * (widths[at] > 1)
    equal = max(Counter(width for width in widths if width > 1).values(), default=0)
    # Other marks than tabs also occur in a single column of texts, but not so evenly.
    return 0, equal * (equal > {"\t": 0, " ": 0.8}.get(separator, 0.6) * len(rows))


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell such as =1+1, unless an apostrophe comes first."""
    start = cell.lstrip()
    risky = start[:1] in ("=", "+", "-", "@") and len(start) > 1
    return f"'{cell}" if risky and not is_number(cell) else cell


def to_csv(rows: Iterable[Iterable[str]]) -> bytes:
    # The writer quotes only those line breaks that its own terminator holds, so it keeps both.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(_as_text, row) for row in rows)
    return "".join(f"{line[:-2]}\n" for line in lines).encode()


def with_columns(table: Table, names: Sequence[str], *columns: Iterable[str]) -> bytes:
    """The table as CSV, with more columns. Names that it has already end in _2, or _3."""
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    choices = ([name + suffix for name in names] for suffix in suffixes)
    added = next(choice for choice in choices if not set(choice) & set(table.header))
    rows = ([*row, *more] for row, *more in zip(table.rows, *columns, strict=True))
    return to_csv(chain([table.header + added], rows))
