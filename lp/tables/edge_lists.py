"""A table of edges: which columns it has, and the names and weights in them."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import columns, reading, streams, workbook
from .cells import Table, TableError, extent, fold
from .numbers import is_number, numbers_in
from .reading import Hints

_ENDINGS = ("", "id", "_id", " id", "node", "_node", " node", "nodeid", "_node_id")
SOURCE_NAMES = (
    *(start + end for start in ("source", "src", "from", "start") for end in _ENDINGS),
    *("node1", "node_1", "node 1", "id1", "id_1", "origin", "sender", "follower", "citing"),
)
TARGET_NAMES = (
    *(start + end for start in ("target", "dst", "dest", "to", "end") for end in _ENDINGS),
    *("node2", "node_2", "node 2", "id2", "id_2", "destination", "recipient", "followee", "cited"),
)
WEIGHT_NAMES = ("weight", "weights", "strength", "count", "value", "similarity", "score")
NO_WEIGHTS = "none"
_COMMENT = re.compile(r"^[#%](?:[#%\s].*)?$", re.MULTILINE)  # but #python may be a node
_LEADING_MARKS = re.compile(r"(?:#.*\n|\s*\n)*")
_NETWORKX_DATA = re.compile(r"\{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}(?=\r?$)", re.MULTILINE)
_HEAD = 1 << 18  # bytes that a long file's layout is told from
_LEAST_TIME = 1e8  # whole numbers this large are times or IDs, rather than weights


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user has said. Columns go by name, or by number from 1."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None


class EdgeList(NamedTuple):
    names: list[str]  # of the nodes, in the order in which they first occur
    ends: np.ndarray  # (edges, 2): the places in `names` of each source and target
    weights: np.ndarray
    notes: list[str]


class _Layout(NamedTuple):
    table: Table
    source: int
    target: int
    weight: int | None

    def notes(self) -> list[str]:
        name = self.table.name
        weights = "no weights" if self.weight is None else f"weights in {name(self.weight)}"
        used = f"Edges: from column {name(self.source)} to {name(self.target)}, with {weights}."
        others = set(range(len(self.table.header))) - {self.source, self.target}
        if self.weight is None and others:
            used += " --weight-column names any."
        return [*self.table.notes, used]


def read(content: bytes, choices: Choices, is_node: Callable[[str], bool]) -> EdgeList:
    """`is_node` says whether the table of nodes has that name."""
    if len(content) > 4 * _HEAD and not content.startswith(workbook.SIGNATURE):
        with suppress(ValueError):  # the full reader then reads it, or says what is wrong
            return _read_long(content, choices, is_node)
    layout = _layout(content, choices, is_node)
    table = layout.table
    cells = [row[end].strip() for row in table.rows for end in (layout.source, layout.target)]
    if "" in cells:
        row, is_target = divmod(cells.index(""), 2)
        column = layout.target if is_target else layout.source
        raise table.cell_error(row, column, "an edge needs a node at each end")
    places, names = pd.factorize(np.array(cells, object))
    return EdgeList(
        names.tolist(), places.reshape(-1, 2), _weights(layout, choices), layout.notes()
    )


def _weights(layout: _Layout, choices: Choices) -> np.ndarray:
    table = layout.table
    if layout.weight is None:
        return np.ones(len(table.rows))
    advice = f"or pass --weight-column {NO_WEIGHTS}"
    weights = numbers_in(table, [layout.weight], choices.decimal, advice)[:, 0]
    if weights.min() < 0:
        problem = f"a weight cannot be negative. Correct it, {advice}."
        raise table.cell_error(int(np.argmax(weights < 0)), layout.weight, problem)
    return weights


def _layout(content: bytes, choices: Choices, is_node: Callable[[str], bool]) -> _Layout:
    asked = [name for name in (choices.source, choices.target) if name and not name.isdecimal()]
    usual = [*SOURCE_NAMES, *TARGET_NAMES, *map(fold, asked)]
    hints = Hints(header=False, names=usual)
    last_comment = ""
    if not content.startswith(workbook.SIGNATURE):
        text = "".join(
            block.text for block in streams.blocks(io.BytesIO(content), choices.encoding)
        )
        text, last_comment = _without_comments(text, is_node)
        content = _NETWORKX_DATA.sub(lambda data: data[1] or "1", text).encode()
    table = reading.read(content, hints)
    if len(table.header) < 2:
        raise TableError("it has only one column, and an edge needs a source and a target")

    titles = re.split(r"[\s,;]+", last_comment)  # as in "# FromNodeId  ToNodeId"
    if choices.header or (choices.header is None and _starts_with_titles(table, usual, is_node)):
        table = _with_header(table)
    elif len(titles) == len(table.header) and _name_both_ends(titles, usual):
        table = replace(table, header=titles, has_header=True)
    return _choose_columns(table, choices)


def _without_comments(text: str, is_node: Callable[[str], bool]) -> tuple[str, str]:
    """The text, with blank lines in their place, and the last comment above the edges."""
    end = len(match[0]) if (match := _LEADING_MARKS.match(text)) else 0
    top = text[:end]
    below = _COMMENT.sub("", text[end:])
    words = re.findall(r"#\w+", top)
    if "#" in below or not below.strip() or any(map(is_node, words)):
        return _COMMENT.sub("", top) + below, ""
    return "\n" * top.count("\n") + below, top.strip().rpartition("\n")[2].strip("#\r\t ")


def _name_both_ends(titles: list[str], usual: list[str]) -> bool:
    return len(set(map(fold, titles)) & set(usual)) > 1


def _starts_with_titles(table: Table, usual: list[str], is_node: Callable[[str], bool]) -> bool:
    """Titles are words that name no node elsewhere."""
    top = [cell.strip() for cell in table.rows[0] if cell.strip()]
    if _name_both_ends(top, usual):
        return True
    if any(map(is_number, top)) or len(table.rows) == 1:
        return False
    below = {cell.strip() for row in table.rows[1:] for cell in row}
    return below.isdisjoint(top) and not any(map(is_node, top))


def _with_header(table: Table) -> Table:
    header, *rows = table.rows
    if not rows:
        raise TableError("the file has a header, but no rows below it")
    for line, cells in zip(table.lines[1:], rows, strict=True):
        if extent(cells) > extent(header):
            raise TableError(f"row {line} has more cells than the header: check its quotes")
    return replace(table, header=header, rows=rows, lines=table.lines[1:], has_header=True)


def _choose_columns(table: Table, choices: Choices) -> _Layout:
    def find(name: str | None, usual: tuple[str, ...], option: str) -> int | None:
        is_named = name is not None or columns.named(table, usual)
        return columns.choose(table, name, usual, option) if is_named else None

    source = find(choices.source, SOURCE_NAMES, "--source-column")
    target = find(choices.target, TARGET_NAMES, "--target-column")
    is_weighted = choices.weight is None or fold(choices.weight) != NO_WEIGHTS
    weight = find(choices.weight, WEIGHT_NAMES, "--weight-column") if is_weighted else None
    others = [
        column
        for column, title in enumerate(table.header)
        if column not in (source, target, weight) and title.strip()  # pandas' index has none
    ]
    if len(others) < (source is None) + (target is None) or source == target is not None:
        raise TableError("name two different columns with --source-column and --target-column")
    source = others.pop(0) if source is None else source
    target = others.pop(0) if target is None else target
    if is_weighted and weight is None and not table.has_header and len(others) == 1:
        cells = columns.some_cells(table, others[0])
        is_time = any(cell.isdecimal() and int(cell) >= _LEAST_TIME for cell in cells)
        weight = None if is_time or not cells or columns.is_text(table, others[0]) else others[0]
    return _Layout(table, source, target, weight)


def _read_long(content: bytes, choices: Choices, is_node: Callable[[str], bool]) -> EdgeList:
    """The layout from the first rows, and the rest by pandas. Any doubt is a ValueError."""
    head = content[: content.rindex(b"\n", 0, _HEAD) + 1]

    def occurs(name: str) -> bool:
        cell = re.escape(name.encode())
        later = re.compile(cell + rb'(?<=[\s,;|"]' + cell + rb')(?![^\s,;|"])')
        return is_node(name) or bool(later.search(content, len(head) - 1))

    layout = _layout(head, choices, occurs)
    table = layout.table
    start = sum(map(len, head.splitlines(keepends=True)[: table.lines[0] - 1]))
    if choices.encoding or b"\0" in head or any(content.find(mark, start) >= 0 for mark in b"#%{"):
        raise ValueError("it may hold comments, or need decoding")

    ends = [layout.source, layout.target]
    kinds: dict[int, type] = dict.fromkeys(ends, object)
    if all(row[end].isdecimal() for row in table.rows for end in ends):
        kinds = kinds if _may_have_padded_numbers(content, start) else {}  # numbers are quicker
    if layout.weight is not None:
        if choices.decimal or table.separator == ";":
            raise ValueError("the decimal mark may be a comma")
        kinds[layout.weight] = float
    file = io.BytesIO(content)
    file.seek(start)
    separator = r"\s+" if table.separator == " " else table.separator
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        found = pd.read_csv(file, sep=separator, header=None, dtype=kinds, na_filter=False)
    if any(found[end].dtype != kinds.get(end, np.int64) for end in ends):
        raise ValueError("not all names are whole numbers")

    places, distinct = pd.factorize(np.column_stack([found[end] for end in ends]).ravel())
    names = list(map(str, distinct.tolist()))
    weights = np.ones(len(found)) if layout.weight is None else found[layout.weight].to_numpy()
    is_tidy = distinct.dtype != object or all(name and name == name.strip() for name in names)
    if not (is_tidy and weights.min() >= 0 and weights.max() < np.inf):
        raise ValueError("a name or a weight is irregular")
    return EdgeList(names, places.reshape(-1, 2), weights, layout.notes())


def _may_have_padded_numbers(content: bytes, start: int) -> bool:
    """Whether a name such as 007 or +7 may occur, which would not come back from a number."""
    if any(content.find(mark, start) >= 0 for mark in (b"+", b"-0")):
        return True
    codes = np.frombuffer(content, np.uint8)[max(start - 1, 0) :]
    for first in range(0, len(codes), _HEAD):
        part = codes[first : first + _HEAD + 2]
        in_number = (part >= ord(".")) & (part <= ord("9"))
        if ((part[1:-1] == ord("0")) & ~in_number[:-2] & (part[2:] - ord("0") < 10)).any():
            return True
    return content.startswith(b"0") and content[1:2].isdigit()
