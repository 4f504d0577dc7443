"""Where a table starts: which row is its header, and which rows above it are titles."""

import unicodedata
from collections import Counter

from .numbers import is_number

Rows = list[tuple[int, list[str]]]  # each with its row number in the file


def fold(text: str) -> str:
    """Text without the differences that people do not mean: case, spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u200b", "").casefold().split())


def filled(cells: list[str]) -> int:
    return len([cell for cell in cells if cell.strip()])


def by_numbers(rows: Rows, label_names: set[str]) -> tuple[int | None, int]:
    """The header's place, if there is one, and that of the first row of data."""
    # Lines such as "Source:, lab" are titles too.
    rows = [(line, [] if cells[0].strip().endswith(":") else cells) for line, cells in rows]
    numbers = [{i for i, cell in enumerate(cells) if is_number(cell)} for _, cells in rows]
    counts = Counter(i for found in numbers for i in found)
    numeric = {i for i, count in counts.items() if 2 * count >= len(rows)}
    widths = [filled(cells) for _, cells in rows]
    usual = sorted(widths)[len(widths) // 2]
    first = next(
        (
            at
            for at, found in enumerate(numbers)
            if 2 * len(found & numeric) > len(numeric) and widths[at] >= usual - 1
        ),
        min(1, len(rows) - 1) if len(rows) > 1 else 1,
    )
    wide = [at for at in range(min(first + 1, len(rows))) if widths[at] >= max(2, usual - 1)]
    # Columns may be named by numbers, such as years or pandas' 0, 1, 2.
    for at in reversed(wide):
        cells = [fold(cell) for cell in rows[at][1] if cell.strip()]
        if label_names & set(cells) or (
            len(cells) > 2 and cells == list(map(str, range(len(cells))))
        ):
            return at, at + 1
    damaged = [at for at in range(first) if 2 * len(numbers[at] & numeric) >= len(numeric) > 1]
    above = [at for at in wide if at < min(damaged, default=first)]
    # Of several, the first of those that touch each other: any below it are then refused as data.
    while len(above) > 1 and rows[above[0]][0] + len(above) - 1 != rows[above[-1]][0]:
        above.pop(0)
    if above:
        header = max(above, key=lambda at: widths[at])
        return header, header + 1
    return None, min(damaged, default=first)


def by_names(rows: Rows, names: set[str]) -> int | None:
    """The first row that holds one of the names as a header does, and not as a value."""
    for at in sorted(range(len(rows)), key=lambda at: filled(rows[at][1]) == 1):  # not a title
        line, cells = rows[at]
        found = {(i, cell) for i, cell in enumerate(cells) if fold(cell) in names}
        if len({fold(cell) for _, cell in found}) > 1:
            return at
        if found:  # one name may be chance: it must not recur, or follow rows like its own
            recurs = any(found & set(enumerate(other)) for _, other in rows if other != cells)
            above = rows[at - 1][1] if at and rows[at - 1][0] == line - 1 else []
            if not recurs and filled(above) < filled(cells):
                return at
    return None


def _heads(rows: Rows) -> bool:
    """Whether the first row stands apart: words above numbers, or new words above repeated ones."""
    top, below = rows[0][1], [cells for _, cells in rows[1:]]
    if not below or any(map(is_number, top)):
        return False
    counts = Counter(pair for _, cells in rows for pair in enumerate(cells))
    repeats = [any(counts[pair] > 1 for pair in enumerate(cells)) for _, cells in rows]
    numeric = sum(any(map(is_number, cells)) for cells in below)
    return 2 * numeric > len(below) or (not repeats[0] and sum(repeats) > 0.9 * len(below))


def among_words(rows: Rows, names: set[str], sample: int) -> tuple[int | None, int]:
    """As `by_numbers`, for a table that may hold no numbers."""
    at = by_names(rows[:sample], names)
    if at is None and (guess := by_numbers(rows[:sample], set())[0]) is not None:
        at = guess if _heads(rows[guess : guess + 5000]) else None
    if at is not None:
        return at, at + 1
    widths = [len(cells) for _, cells in rows[:sample]]
    usual = Counter(widths).most_common(1)[0][0]
    return None, next(at for at, width in enumerate(widths) if width >= usual)
