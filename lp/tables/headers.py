"""Where a table starts: which row is its header, and which rows above it are titles."""

from collections import Counter
from typing import NamedTuple

from .cells import Row, TableError, filled, fold
from .numbered_headers import Verdict, judge
from .numbers import is_number

_ROWS_COMPARED = 5000  # to tell whether the words of the first row recur


class Start(NamedTuple):
    """The indices of the header, if there is one, and of the first row of data."""

    header: int | None
    data: int

    @classmethod
    def below(cls, header: int) -> Start:
        return cls(header, header + 1)


def among_numbers(rows: list[Row], label_names: set[str], *, ask: bool) -> Start:
    """The start of a table of numbers. If it is in doubt, `ask` makes that an error."""
    start = _above_numbers(rows, label_names)
    if start.data >= len(rows):
        return start
    line, top = rows[start.data]
    if start.header is not None and filled(rows[start.header][1]) >= filled(top):
        return start
    verdict = judge(top, [cells for _, cells in rows[start.data + 1 :]])
    if verdict is Verdict.HEADER:
        return Start.below(start.data)
    if verdict is Verdict.UNSURE and ask and start.header is None:
        raise TableError(
            f"row {line} may be a header of numbers, or data: pass --header or --no-header"
        )
    return start


def _above_numbers(rows: list[Row], label_names: set[str]) -> Start:
    """The header is a row of words above the first row of numbers."""
    # Lines such as "Source:, lab" are titles too.
    rows = [(line, [] if cells[0].strip().endswith(":") else cells) for line, cells in rows]
    widths = [filled(cells) for _, cells in rows]
    least_width = sorted(widths)[len(widths) // 2] - 1  # the label may be blank
    shares = _numeric_shares(rows)
    whole = (at for at, share in enumerate(shares) if share > 0.5 and widths[at] >= least_width)
    first = next(whole, 1)

    wide = [at for at, width in enumerate(widths[: first + 1]) if width >= max(2, least_width)]
    for at in reversed(wide):
        if label_names & set(map(fold, rows[at][1])):
            return Start.below(at)

    # A row in which half of the numbers are damaged is data, and will be reported.
    first = next((at for at in range(first) if shares[at] >= 0.5), first)
    above = [at for at in wide if at < first]
    # The header is in the last run of adjacent rows. Those below it count as (bad) data.
    while above and rows[above[-1]][0] - rows[above[0]][0] >= len(above):
        above.pop(0)
    if above:
        return Start.below(max(above, key=widths.__getitem__))
    return Start(None, first)


def _numeric_shares(rows: list[Row]) -> list[float]:
    """For each row, the share of the table's numeric columns in which it has a number."""
    numbers = [{i for i, cell in enumerate(cells) if is_number(cell)} for _, cells in rows]
    counts = Counter(column for found in numbers for column in found)
    numeric = {column for column, count in counts.items() if 2 * count >= len(rows)}
    return [len(found & numeric) / max(1, len(numeric)) for found in numbers]


def among_words(rows: list[Row], sample: list[Row], names: set[str]) -> Start:
    """The start of a table that may hold no numbers. Its header may hold one of `names`."""
    header = find_by_names(sample, names)
    if header is not None:
        return Start.below(header)
    header = _above_numbers(sample, set()).header
    if header is not None and _starts_with_header(rows[header : header + _ROWS_COMPARED]):
        return Start.below(header)

    widths = [len(cells) for _, cells in sample]
    usual = Counter(widths).most_common(1)[0][0]
    first = next(at for at, width in enumerate(widths) if width >= usual)
    top, *below = (cells for _, cells in sample[first:])
    from_pandas = [cell for cell in top if cell][:2] == ["0", "1"]
    if from_pandas and judge(top, below) is Verdict.HEADER:
        return Start.below(first)
    return Start(None, first)


def find_by_names(rows: list[Row], names: set[str]) -> int | None:
    """The first row that holds one of the names as a header does, and not as a value."""
    # A row of one cell is more likely a title, so those are tried last.
    for at in sorted(range(len(rows)), key=lambda at: filled(rows[at][1]) == 1):
        cells = rows[at][1]
        found = {(column, cell) for column, cell in enumerate(cells) if fold(cell) in names}
        if len({fold(cell) for _, cell in found}) > 1:
            return at
        if found:  # it is a mere value if it recurs in its column, or the row above is as full
            recurs = any(found & set(enumerate(other)) for _, other in rows if other != cells)
            if not recurs and not _is_below_full_row(rows, at):
                return at
    return None


def _is_below_full_row(rows: list[Row], at: int) -> bool:
    line, cells = rows[at]
    if at == 0:
        return False
    line_above, above = rows[at - 1]
    return line_above == line - 1 and filled(above) >= filled(cells)


def _starts_with_header(rows: list[Row]) -> bool:
    """Whether the first row is words above numbers, or new words above repeated ones."""
    top, *below = (cells for _, cells in rows)
    if not below or any(map(is_number, top)):
        return False
    with_numbers = sum(any(map(is_number, cells)) for cells in below)
    if 2 * with_numbers > len(below):
        return True
    counts = Counter(pair for _, cells in rows for pair in enumerate(cells))
    repeats = [any(counts[pair] > 1 for pair in enumerate(cells)) for _, cells in rows]
    return not repeats[0] and sum(repeats) > 0.9 * len(below)
