"""A table of nodes beside a list of edges: which column names them, and the matrix of both."""

from dataclasses import replace
from unicodedata import is_normalized

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lp.model.networks import too_few_match

from . import columns
from .cells import Table, TableError, fold, listed
from .columns import LABEL_NAMES
from .edge_lists import EdgeList

NODE_NAMES = ("node", "nodes", "node_id", "node id", "nodeid", "vertex", "id", "name")
_ROWS_JUDGED = 1000
_FEW = 2


def with_right_header(table: Table, in_edges: pd.Index) -> Table:
    """A table of words may hide its header, but a header names no node, and a row does."""
    if table.has_header:
        is_named = columns.named(table, [*NODE_NAMES, *LABEL_NAMES])
        if is_named or not any(title.strip() in in_edges for title in table.header):
            return table
        header = [f"column_{number}" for number in range(1, len(table.header) + 1)]
        rows = [table.header, *table.rows]
        lines = [table.lines[0] - 1, *table.lines]
        return Table(header, rows, lines, has_header=False, separator=table.separator)
    top, *below = table.rows[:_ROWS_JUDGED]
    is_new = not {cell for row in below for cell in row} & set(top)
    if below and is_new and all(cell.strip() and cell.strip() not in in_edges for cell in top):
        return Table(
            top, table.rows[1:], table.lines[1:], has_header=True, separator=table.separator
        )
    return table


def node_column(table: Table, in_edges: pd.Index, skip: list[int]) -> int:
    """The column whose cells are the most often different names from the edges."""
    rows = table.rows[:: 1 + len(table.rows) // _ROWS_JUDGED]
    candidates = [column for column in range(len(table.header)) if column not in skip]
    matches = {
        column: sum(name in in_edges for name in {row[column].strip() for row in rows})
        for column in candidates
    }
    most = max(matches.values())
    best = [column for column in candidates if matches[column] >= 0.9 * most]
    best = [column for column in best if table.header[column].strip()] or best  # not pandas' index
    # A column called id may merely count the rows, and so match any nodes that are numbers.
    titles = {fold(table.header[column]): column for column in best}
    for name in NODE_NAMES:
        if name in titles and (name != "id" or most <= 2):
            return titles[name]
    if most > 2 and len(best) > 1 and table.has_header:
        among = listed([table.name(column) for column in best])
        raise TableError(f"any of the columns {among} may name the nodes: pass --node-column")
    return best[0]


def places_of(table: Table, column: int, in_edges: pd.Index) -> tuple[np.ndarray, Table]:
    """The row of each name in the edges, and the table with a row for each name that it lacked."""
    names = list(map(str.strip, table.column(column)))
    if "" in names:
        raise table.cell_error(names.index(""), column, "the node has no name")
    found = in_edges.get_indexer(pd.Index(names, dtype=object))
    rows = np.flatnonzero(found >= 0)
    places = np.full(len(in_edges), -1, np.int32)
    places[found[rows]] = rows
    lacking = np.flatnonzero(places < 0)
    strays = [names[row] for row in np.flatnonzero(found < 0).tolist()]
    if len(places) - len(lacking) < len(rows) or len(set(strays)) < len(strays):
        row = int(pd.Index(names).duplicated().argmax())
        first = table.lines[names.index(names[row])]
        raise table.cell_error(row, column, f"the node {names[row]!r} is in row {first} already")
    if too_few_match(len(rows), len(names), len(in_edges)):
        others = in_edges[lacking[:4]].tolist()
        raise TableError(
            f"only {len(rows):,} of the {len(names):,} names in column {table.name(column)} occur "
            f"in the edges. It has {_some(strays)}, and they have {_some(others)}. "
            "Spell them alike, or name another column with --node-column"
        )

    _refuse_floats(in_edges, names)
    places[lacking] = len(names) + np.arange(len(lacking))
    before = [""] * column
    after = [""] * (len(table.header) - column - 1)
    added = [[*before, name, *after] for name in in_edges[lacking].tolist()]
    lines = list(range(table.lines[-1] + 1, table.lines[-1] + 1 + len(added)))
    note = f"Nodes: column {table.name(column)}."
    if added:
        note += f" {len(added):,} that occur only in edges are added after its rows."
    if strays:
        note += f" {len(strays):,} are in no edge: {_some(strays)}."
    return places, replace(table, rows=table.rows + added, lines=table.lines + lines, notes=[note])


def _refuse_floats(in_edges: pd.Index, names: list[str]) -> None:
    """pandas writes 3 as 3.0 in a column that once had a blank, which would split every node."""
    floats = [name for name in [*in_edges.tolist(), *names] if name.endswith(".0")]
    if len(floats) > _FEW:
        known = {*in_edges.tolist(), *names}
        twice = [name for name in dict.fromkeys(floats) if name[:-2] in known]
        if len(twice) > _FEW:
            raise TableError(
                f"{len(twice):,} nodes have two names, such as {twice[0][:-2]!r} and {twice[0]!r}: "
                "write all names in one way"
            )


def _some(names: list[str]) -> str:
    """An accent that is stored apart from its letter is shown, or the names would look equal."""
    shown = (repr(name) if is_normalized("NFC", name) else ascii(name) for name in names[:3])
    return ", ".join(shown) + (" and others" if len(names) > 3 else "")


def matrix(edges: EdgeList, places: np.ndarray, size: int, *, directed: bool) -> sp.csr_array:
    """Parallel edges add up. An undirected edge that is listed both ways counts once."""
    sources, targets = places[edges.ends.T]
    W = sp.csr_array((edges.weights, (sources, targets)), (size, size))
    if directed:
        return W
    back = W.T.tocsr()
    if W.data.min() < W.data.max():
        uneven = ((abs(W - back) - 1e-9 * W).multiply(W.minimum(back) > 0) > 0).tocoo()
        if uneven.nnz:
            ends = uneven.row[0], uneven.col[0]
            one, other = (edges.names[np.argmax(places == end)] for end in ends)
            raise TableError(
                f"the edges from {one!r} to {other!r} weigh {W[ends]:g} in all, and those back "
                f"{back[ends]:g}. If direction matters, pass --directed. If not, list each edge "
                "one way, or with one weight"
            )
    return W.maximum(back)
