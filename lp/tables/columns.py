"""Which column holds the labels, which are features, and on what scale."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .cells import LABEL_NAMES, Table, TableError, fold
from .numbers import is_number, parse_column

ADDED = ("predicted_label", "confidence")
TEXT_NAMES = ("text", "texts", "review", "message", "utterance", "sentence", "document", "comment")
_ID_NAME = re.compile(
    r"(.*[\W_])?(id|idx|uid)|id[\W_].*|index|key|#|no\.?|nr\.?|unnamed: \d+"
    r"|(row|record|serial|sample|case|line)[\W_]?(no\.?|nr\.?|num|number|index|#)|row"
)
_UNEQUAL = 4  # ranges that differ more than this are taken to be in different units


@dataclass
class Labels:
    codes: np.ndarray  # each row's place in `classes`, or -1
    classes: list[str]
    column: int
    note: str


@dataclass
class Points:
    X: np.ndarray
    labels: Labels
    features: list[int]
    notes: list[str]


def labels(table: Table, name: str | None = None, unlabeled: str | None = None) -> Labels:
    """Columns are given by name, in any letter case, or by number from 1."""
    column = _label_column(table) if name is None else find(table, name)
    codes, classes = _labels(table, column, unlabeled)
    shown = ", ".join(map(repr, classes[:12])) + ", ..." * (len(classes) > 12)
    given = f"in {(codes >= 0).sum():,} of {len(codes):,} rows"
    return Labels(codes, classes, column, f"Labels: column {table.name(column)}, {given}: {shown}.")


def interpret(
    table: Table,
    given: Labels,
    features: list[str] | None = None,
    decimal: str | None = None,
    scale: str = "auto",
) -> Points:
    label, notes = given.column, list[str]()
    if features is None:
        reasons = {i: _why_not(table, i) for i in range(len(table.header)) if i != label}
        chosen = [i for i, reason in reasons.items() if not reason]
        left_out = [f"{table.name(i)} ({reason})" for i, reason in reasons.items() if reason]
        notes += [f"Not used: {_listed(left_out)}."] * bool(left_out)
        if not chosen:
            raise TableError(
                f"no column is a usable feature. {' '.join(notes)} Name some with --features, "
                "or a column of texts with --text-column."
            )
    else:
        chosen = find_all(table, features)
        if label in chosen:
            raise TableError(
                f"column {table.name(label)} holds the labels, so it cannot be a feature"
            )
    X, how = _scaled(numbers_in(table, chosen, decimal), scale)
    notes.append(f"Features: {_listed([table.name(i) for i in chosen])}, {how}.")
    return Points(X, given, chosen, notes)


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 30 else [*names[:25], f"and {len(names) - 25} more"])


def find(table: Table, name: str) -> int:
    found = [i for i, title in enumerate(table.header) if title == name] or [
        i for i, title in enumerate(table.header) if fold(title) == fold(name)
    ]
    if len(found) > 1:
        raise TableError(f"{len(found)} columns are named {name!r}: give its number instead")
    if found or (name.strip().isdecimal() and 1 <= int(name) <= len(table.header)):
        return found[0] if found else int(name) - 1
    raise TableError(
        f"there is no column {name!r}, only "
        f"{_listed([table.name(i) for i in range(len(table.header))])}"
    )


def find_all(table: Table, lists: list[str]) -> list[int]:
    """The columns named, each name alone or several with commas between."""
    names = (
        name for item in lists for name in ([item] if item in table.header else item.split(","))
    )
    return list(dict.fromkeys(find(table, name) for name in names))


def choose(
    table: Table, name: str | None, usual: Sequence[str], option: str, default: int | None = None
) -> int:
    """The column named; or else the one with a usual name; or else the default."""
    if name is not None:
        return find(table, name)
    found = [i for i, title in enumerate(table.header) if fold(title) in usual]
    if len(found) == 1:
        return found[0]
    if found or default is None:
        raise TableError(f"cannot tell which column is meant: name it with {option}")
    return default


def is_text(table: Table, column: int) -> bool:
    some = [
        row[column] for row in table.rows[:: 1 + len(table.rows) // 1000] if row[column].strip()
    ]
    return 2 * sum(map(is_number, some)) < len(some)


def is_id(table: Table, column: int) -> bool:
    """Whether the column's name says so. pandas leaves its index unnamed."""
    name = fold(re.sub(r"(?<=[a-z])(?=I[dD]\b)", " ", table.header[column]))
    counting = all(cell.isdecimal() for cell in table.column(0)) if column == 0 else False
    return bool(_ID_NAME.fullmatch(name)) or (not name and counting)


def _label_column(table: Table) -> int:
    blanks = [sum(not cell.strip() for cell in table.column(i)) for i in range(len(table.header))]
    partly = [i for i, count in enumerate(blanks) if 0 < count < len(table.rows)]
    named = [i for i, title in enumerate(table.header) if fold(title) in LABEL_NAMES]
    named = [i for i in named if i in partly] or named
    last = len(blanks) - 1
    if named:
        found = [i for i in named if fold(table.header[i]) == "label"] or named
    elif not table.has_header:
        found = [i for i in partly if 2 * blanks[i] > len(table.rows)][-1:] or [last]
    else:  # a feature may have a few holes too
        found = [i for i in partly if i == last or 10 * blanks[i] > len(table.rows)]
    if len(found) != 1:
        among = f" among {_listed([table.name(i) for i in found])}" if found else ""
        raise TableError(
            f"cannot tell which column holds the labels{among}: name it with --label-column"
        )
    return found[0]


def _labels(table: Table, column: int, unlabeled: str | None) -> tuple[np.ndarray, list[str]]:
    cells = table.column(column)
    spellings = Counter(cells)
    keys = {cell: label_key(cell) for cell in spellings}
    if unlabeled is None and {"", "-1"} <= set(keys.values()):
        row = next(row for row, cell in enumerate(cells) if keys[cell] == "-1")
        raise table.cell_error(
            row,
            column,
            "is -1 a class, or no label like the blank cells? Pass --unlabeled '' if it is a "
            "class, or else --unlabeled=-1",
        )
    blank = {"", "-1" if unlabeled is None else label_key(unlabeled)}
    names: dict[str, str] = {}
    for cell, _ in spellings.most_common():  # a class goes by its commonest spelling
        if keys[cell] not in blank:
            names.setdefault(keys[cell], cell.strip())
    fractions = sum(is_number(key) and bool(re.search(r"[.,]\d", key)) for key in names)
    given = sum(keys[cell] not in blank for cell in cells)
    if 2 * fractions > max(given, 20):
        raise TableError(
            f"column {table.name(column)} holds measurements, not labels: name the right one with "
            "--label-column"
        )
    code = {key: number for number, key in enumerate(sorted(names))}
    return np.array([code.get(keys[cell], -1) for cell in cells]), [names[key] for key in code]


def label_key(cell: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", fold(cell))  # pandas writes 1 as 1.0 beside blanks


def _why_not(table: Table, column: int) -> str | None:
    """Why the column is no feature by default."""
    cells = [cell.strip() for cell in table.column(column)]
    some = [cell for cell in cells[:: 1 + len(cells) // 1000] if cell]
    name = fold(table.header[column])
    earlier = ADDED[0] in table.header and re.fullmatch(rf"({'|'.join(ADDED)})(_\d+)?", name)
    if earlier:
        return "an earlier result"
    if 2 * cells.count("") > len(cells):
        return "mostly blank"
    if is_text(table, column):
        return "text"
    if len(set(cells)) == 1:
        return "constant"
    if (
        is_id(table, column)
        or all(re.fullmatch(r"0\d+|[1-9]\d*", cell) for cell in some)
        and any(re.match(r"0\d", cell) for cell in some)
    ):
        return "an ID"
    if len(set(cells)) == len(cells) > 4 and all(
        re.fullmatch(r"\d{1,18}(\.0)?", cell) for cell in cells
    ):
        values = np.array([int(cell.partition(".")[0]) for cell in cells])
        steps = np.sign(np.diff(values))
        if np.ptp(values) < 1.1 * len(values) or abs(steps.sum()) == len(steps):
            return "row numbers or an ID"
    return None


def numbers_in(
    table: Table,
    columns: list[int],
    decimal: str | None,
    advice: str = "or leave the column out with --features",
) -> np.ndarray:
    cells = [table.column(i) for i in columns]
    if (
        decimal is None
        and not any("," in "".join(column) for column in cells)
        and table.separator != ";"
    ):
        decimal = "."
    readings = [{mark: parse_column(column, mark) for mark in decimal or ".,"} for column in cells]
    failures = [
        {mark: np.isnan(values).sum() for mark, values in reading.items()} for reading in readings
    ]
    # A column such as 1.234 reads either way, so it follows the columns that do not.
    proven = {
        min(counts, key=counts.__getitem__) for counts in failures if len(set(counts.values())) > 1
    }
    usual = decimal or (
        proven.pop() if len(proven) == 1 else "." if table.separator in (",", None) else None
    )
    X = np.empty((len(table.rows), len(columns)))
    for j, (column, reading, counts) in enumerate(zip(columns, readings, failures, strict=True)):
        X[:, j] = reading[min(counts, key=lambda mark: (counts[mark], mark != usual))]
        if (bad := np.isnan(X[:, j])).any():
            cell = cells[j][row := int(bad.argmax())]
            problem = (
                f"{cell!r} is not a number" + " written like the others" * is_number(cell)
                if cell.strip()
                else "the cell is blank"
            )
            raise table.cell_error(row, column, f"{problem}. Correct it, {advice}.")
        if (
            usual is None
            and not any(counts.values())
            and (differ := reading["."] != reading[","]).any()
        ):
            cell = cells[j][row := int(differ.argmax())]
            raise table.cell_error(
                row,
                column,
                f"{cell!r} may be thousands or decimals: pass --decimal . or --decimal ,",
            )
    return X


def _scaled(X: np.ndarray, scale: str) -> tuple[np.ndarray, str]:
    """Columns in one unit, such as coordinates or pixels, are best left alone."""
    ranges = np.ptp(X, axis=0)
    ratio = (
        ranges.max() / np.quantile(ranges[ranges > 0], 0.2, method="lower") if ranges.any() else 1
    )
    if scale == "never" or (scale == "auto" and ratio <= _UNEQUAL):
        return X, "in their own units"
    X = X / np.where(ranges > 0, ranges, 1)
    # The quartiles ignore a far-off group, and the deviation covers a column that is mostly 0.
    quartiles, deviation = (
        np.ptp(np.quantile(X, [0.25, 0.75], axis=0), axis=0) / 1.35,
        X.std(axis=0),
    )
    spread = np.where(quartiles > 0, np.maximum(quartiles, deviation / 10), deviation)
    why = f" because their ranges differ {ratio:,.0f}-fold (--scale never keeps their units)" * (
        scale == "auto"
    )
    return X / np.where(ranges > 0, spread, 1), f"each divided by its spread{why}"
