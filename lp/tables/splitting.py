"""From text to rows of cells: which mark separates them, and what quotes mean."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from . import headers
from .cells import Row, TableError
from .numbers import is_number

if TYPE_CHECKING:
    from _csv import Reader

SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1 << 17
_FEWEST_SAMPLE_ROWS = 10  # however long they are
_SEPARATORS = ("\t", ";", "|", ",", " ")  # of equally good ones, the first is taken
_OTHER_SEPARATOR = re.compile(r"[;|]|,(?!\d)|(?<!\d),|,\d*[.,]")  # but not a decimal comma
_EVEN_SHARE = {"\t": 0.0, " ": 0.8}  # of the rows, which a mark must split equally
_USUAL_EVEN_SHARE = 0.6


class Fitness(NamedTuple):
    """How well a mark splits a table. `evidence` decides, and `rows` breaks a tie."""

    evidence: int
    rows: int


def sample(rows: Iterable[Row]) -> list[Row]:
    """The first rows, from which a table's layout is told."""
    taken: list[Row] = []
    size = 0
    for row in rows:
        taken.append(row)
        size += sum(map(len, row[1]))
        enough = size > SAMPLE_CHARACTERS and len(taken) >= _FEWEST_SAMPLE_ROWS
        if enough or len(taken) == SAMPLE_ROWS:
            break
    return taken


def find_separator(text: str, names: set[str] | None, inner: str | None) -> str:
    """With `names`, the table may hold no numbers. `inner` is a mark that occurs within cells."""
    start = text[: 1 << 20]

    def merit(mark: str) -> tuple[bool, Fitness, bool]:
        rows = _trial(start, mark)
        if names is None:  # a header comes first, because a column of texts may hold numbers too
            return _fits_a_header(rows, mark), _number_fitness(rows, mark), mark != inner
        return False, _word_fitness(rows, mark, names), mark != inner

    marks = list(_SEPARATORS)
    if inner == " ":
        marks.remove(" ")
    return max(marks, key=merit)


def _trial(text: str, separator: str) -> list[Row]:
    """The sample as this mark splits it, whether or not the quotes then pair up."""
    with suppress(TableError):
        return sample(_paired_rows(text, separator, first_line=1))
    with suppress(TableError):
        return sample(_rows(text, separator, first_line=1, quotes=False))
    return []


def _number_fitness(rows: list[Row], separator: str) -> Fitness:
    """The right separator gives the most cells that are numbers, and splits the most rows."""
    parted = [cells for _, cells in rows if len(cells) > 1]
    if separator == " ":  # spaces also occur inside the cells of a table that has a separator
        parted = [cells for cells in parted if not _OTHER_SEPARATOR.search(" ".join(cells))]
    numbers = sum(is_number(cell) for cells in parted for cell in cells)
    return Fitness(numbers, len(parted))


def _fits_a_header(rows: list[Row], separator: str) -> bool:
    """Whether the mark splits nearly every row into as many cells as a row of names above them."""
    rows = [row for row in rows if row[1]]
    parted = [cells for _, cells in rows if len(cells) > 1]
    if separator == " " or not parted:
        return False
    width, count = Counter(map(len, parted)).most_common(1)[0]
    top = next(cells for cells in parted if len(cells) == width)
    splits_a_number = re.search(r"\d,\d", separator.join(top))
    return count > 0.8 * len(rows) and not splits_a_number and not any(map(is_number, top))


def _word_fitness(rows: list[Row], separator: str, names: set[str]) -> Fitness:
    """The right separator gives a header cell from `names`, and rows of equal width."""
    rows = [(line, cells) for line, cells in rows if cells]
    widths = [len(cells) for _, cells in rows]
    equally_wide = Counter(width for width in widths if width > 1)
    header = headers.find_by_names(rows, names)
    if header is not None:
        fitting = [width <= widths[header] for width in widths[header:]]
        evidence = 2 if 2 * sum(fitting) > len(fitting) else 1
        return Fitness(evidence, equally_wide[widths[header]])
    # Other marks than tabs also occur in a single column of texts, but not so evenly.
    even = max(equally_wide.values(), default=0)
    needed = _EVEN_SHARE.get(separator, _USUAL_EVEN_SHARE) * len(rows)
    return Fitness(0, even if even > needed else 0)


def split(text: str, separator: str, first_line: int = 1) -> list[Row]:
    """All rows. Quotes that do not pair up are ordinary characters, except between commas."""
    if '"' not in text:  # then each line is a row, and they need no numbering by hand
        with suppress(csv.Error):
            return list(enumerate(_reader(text, separator, quotes=False), first_line))
    try:
        return list(_paired_rows(text, separator, first_line))
    except TableError:
        rows = list(_rows(text, separator, first_line, quotes=False))
        if separator == "," or _needs_quotes(rows):
            raise
        return rows


def _needs_quotes(rows: list[Row]) -> bool:
    """Whether a table that was split with no regard to quotes has quoted names or broken rows."""
    parted = [cells for _, cells in rows if len(cells) > 1]
    if 2 * len(parted) < sum(bool(cells) for _, cells in rows):  # a single column
        return False
    usual = Counter(map(len, parted)).most_common(1)[0][0]
    top, *below = dropwhile(lambda cells: len(cells) < usual, (cells for _, cells in rows))
    broken = any(0 < len(cells) < usual - 1 for cells in below)
    return broken or any(re.fullmatch('".*"', cell) for cell in top)


def _paired_rows(text: str, separator: str, first_line: int) -> Iterator[Row]:
    """Rows whose cells may be quoted. Two stray quotes must not join the rows between them."""
    rows = _rows(text, separator, first_line, quotes=True)
    return _checked_for_stray_quotes(rows, separator) if '"' in text else rows


def _checked_for_stray_quotes(rows: Iterator[Row], separator: str) -> Iterator[Row]:
    for line, cells in rows:
        if _holds_several_rows(cells, separator):
            raise TableError(f"row {line} opens a quote that a later row closes: check its quotes")
        yield line, cells


def _holds_several_rows(cells: list[str], separator: str) -> bool:
    """Whether a quoted cell runs over lines that each look like a whole row."""
    if separator == " " or not any("\n" in cell and separator in cell for cell in cells):
        return False
    lines = [line.split(separator) for line in separator.join(cells).split("\n") if line.strip()]
    widths = [len(line) for line in lines]
    if len(lines) < 2 or min(widths) < max(2, max(widths) - 1):
        return False
    if max(widths) < len(cells):  # only together do the lines make a whole row
        return False
    numeric = [{i for i, cell in enumerate(line) if is_number(cell)} for line in lines]
    if not numeric[0]:
        return separator == "\t"
    # Ordinary sentences hold commas, so two cells a line prove nothing.
    return bool(set.intersection(*numeric)) and (separator == "\t" or min(widths) > 2)


def _is_spaced(text: str, separator: str) -> bool:
    """Whether a space stands between a separator and a quote, other than within a quoted cell."""
    spaced_quote = f'{separator} "'
    quoted_cell = rf'(?<![^{separator}\r\n])"(?:[^"]|"")*+"'
    return spaced_quote in text and spaced_quote in re.sub(quoted_cell, "", text)


def _reader(text: str, separator: str, *, quotes: bool) -> Reader:
    lines: Iterable[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=separator == " " or (quotes and _is_spaced(text, separator)),
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        strict=True,
    )


def _rows(text: str, separator: str, first_line: int, *, quotes: bool) -> Iterator[Row]:
    reader = _reader(text, separator, quotes=quotes)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise TableError(
            f"row {line} cannot be split into cells ({error}): check its quotes"
        ) from None
