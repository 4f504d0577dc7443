"""Which columns of a table of edges hold the sources, the targets and the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from . import columns
from .cells import Table, TableError, fold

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
_EDGE_ID_NAMES = ("", "id", "edge", "edge_id", "edge id", "edgeid")  # pandas' index has none
_LEAST_TIME = 1e8  # whole numbers this large are times or IDs, rather than weights
_MOST_KINDS = 10


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user has said. Columns go by name, or by number from 1."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None


class Layout(NamedTuple):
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


def choose_columns(table: Table, choices: Choices, is_node: Callable[[str], bool]) -> Layout:
    def find(name: str | None, usual: tuple[str, ...], option: str) -> int | None:
        is_named = name is not None or columns.named(table, usual)
        return columns.choose(table, name, usual, option) if is_named else None

    source = find(choices.source, SOURCE_NAMES, "--source-column")
    target = find(choices.target, TARGET_NAMES, "--target-column")
    is_weighted = choices.weight is None or fold(choices.weight) != NO_WEIGHTS
    weight = find(choices.weight, WEIGHT_NAMES, "--weight-column") if is_weighted else None
    others = [column for column in range(len(table.header)) if column != weight]
    if source is None or target is None:
        likely = [column for column in others if _may_name_nodes(table, column, is_node)]
        others = likely if len(likely) > 1 else others
        if source not in others and not choices.source:  # it may say where the data came from
            source = None
    others = [column for column in others if column not in (source, target)]
    if len(others) < (source is None) + (target is None) or source == target is not None:
        raise TableError("name two different columns with --source-column and --target-column")
    source = others.pop(0) if source is None else source
    target = others.pop(0) if target is None else target
    if is_weighted and weight is None and not table.has_header:
        weight = _only_measurement(table, set(range(len(table.header))) - {source, target})
    return Layout(table, source, target, weight)


def _may_name_nodes(table: Table, column: int, is_node: Callable[[str], bool]) -> bool:
    """Not if it numbers the edges, or holds their few kinds."""
    if fold(table.header[column]) in _EDGE_ID_NAMES:
        return False
    cells = columns.some_cells(table, column)
    kinds = set(cells)
    if len(table.header) == 2 or len(kinds) > min(_MOST_KINDS, len(cells) // 3):
        return True
    others = (other for other in range(len(table.header)) if other != column)
    is_shared = any(kinds.intersection(columns.some_cells(table, other)) for other in others)
    return is_shared or any(map(is_node, kinds))


def _only_measurement(table: Table, among: set[int]) -> int | None:
    def measures(column: int) -> bool:
        cells = columns.some_cells(table, column)
        is_time = any(cell.isdecimal() and int(cell) >= _LEAST_TIME for cell in cells)
        return bool(cells) and not is_time and not columns.is_text(table, column)

    found = list(filter(measures, among))
    return found[0] if len(found) == 1 else None
