"""A table of edges: its comments and header, and the names and weights below them."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from . import reading, streams, workbook
from .cells import Table, TableError, extent, fold
from .edge_columns import NO_WEIGHTS, SOURCE_NAMES, TARGET_NAMES, Choices, Layout, choose_columns
from .numbers import is_number, numbers_in
from .reading import Hints

_COMMENT = re.compile(r"^[#%](?:[#%\s].*)?$", re.MULTILINE)  # but #python may be a node
_LEADING_MARKS = re.compile(r"(?:[#%].*\n|\s*\n)*")
_NETWORKX_DATA = re.compile(r"\{(?:.*'weight': (?:np\.\w+\()?([^,})]+))?.*\}(?=\r?$)", re.MULTILINE)
_MOST_TITLE_LINES = 50
_HEAD = 1 << 18  # bytes that a long file's layout is told from


class EdgeList(NamedTuple):
    names: list[str]  # of the nodes, in the order in which they first occur
    ends: np.ndarray  # (edges, 2): the places in `names` of each source and target
    weights: np.ndarray
    notes: list[str]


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


def _weights(layout: Layout, choices: Choices) -> np.ndarray:
    table = layout.table
    if layout.weight is None:
        return np.ones(len(table.rows))
    advice = f"or pass --weight-column {NO_WEIGHTS}"
    weights = numbers_in(table, [layout.weight], choices.decimal, advice)[:, 0]
    if weights.min() < 0:
        problem = f"a weight cannot be negative. Correct it, {advice}."
        raise table.cell_error(int(np.argmax(weights < 0)), layout.weight, problem)
    return weights


def _layout(content: bytes, choices: Choices, is_node: Callable[[str], bool]) -> Layout:
    asked = [name for name in (choices.source, choices.target) if name and not name.isdecimal()]
    usual = [*SOURCE_NAMES, *TARGET_NAMES, *map(fold, asked)]
    comments: list[str] = []
    if not content.startswith(workbook.SIGNATURE):
        blocks = streams.blocks(io.BytesIO(content), choices.encoding)
        text, comments = _without_comments("".join(block.text for block in blocks), is_node)
        content = _NETWORKX_DATA.sub(lambda data: data[1] or "1", text).encode()
    table = reading.read(content, Hints(sheet=choices.sheet, header=False, names=usual))
    if len(table.header) < 2:
        raise TableError("it has only one column, and an edge needs a source and a target")
    is_named = _name_both_ends(table.rows[0], usual)
    if any("--sheet" in note for note in table.notes):
        raise TableError("it has several sheets: name that of the edges with --edges-sheet")
    if comments:
        table.notes.append(f"Skipped {len(comments):,} comment line(s) among the edges.")

    if choices.header or (choices.header is None and (is_named or _starts_anew(table, is_node))):
        if not (choices.header or is_named):
            table.notes.append(
                f"Row {table.lines[0]} of the edges is read as a header. If it is an edge, pass "
                "--no-edges-header."
            )
        return choose_columns(_with_header(table), choices, is_node)
    for comment in comments[:_MOST_TITLE_LINES]:  # as in "# FromNodeId  ToNodeId"
        titles = re.split(r"[\s,;]+", comment.strip("#%\r\t "))
        if len(titles) == len(table.header) and _name_both_ends(titles, usual):
            table = replace(table, header=titles, has_header=True)
    return choose_columns(table, choices, is_node)


def _without_comments(text: str, is_node: Callable[[str], bool]) -> tuple[str, list[str]]:
    """The text, with blank lines in their place, and the comments."""
    end = len(match[0]) if (match := _LEADING_MARKS.match(text)) else 0
    top = text[:end]
    below = _COMMENT.sub("", text[end:])
    if "#" in below or not below.strip() or any(map(is_node, re.findall(r"#\w+", top))):
        return _COMMENT.sub("", top) + below, _COMMENT.findall(text)
    comments = [line for line in top.split("\n") if line.strip()] + _COMMENT.findall(text[end:])
    return "\n" * top.count("\n") + below, comments


def _name_both_ends(titles: list[str], usual: list[str]) -> bool:
    return len(set(map(fold, titles)) & set(usual)) > 1


def _starts_anew(table: Table, is_node: Callable[[str], bool]) -> bool:
    """Whether the first row is words that name no node elsewhere, or pandas' numbered columns."""
    top = [cell.strip() for cell in table.rows[0] if cell.strip()]
    if table.rows[0][:3] == ["", "0", "1"]:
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
