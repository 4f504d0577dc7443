"""Matching a table's rows to a network's nodes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from lp.auto.columns import TableLike
from lp.auto.columns.inputs import Checked, checked
from lp.graphs.given import checked_matrix, refuse_distances
from lp.model import labels, names
from lp.model.labels import Labels, LabelsLike, Unlabeled
from lp.model.networks import NetworkxGraph, too_few_match
from lp.runtime.arrays import MatrixLike

type NetworkLike = NetworkxGraph | pd.DataFrame | MatrixLike
_SOURCE = "the network"


class Nodes(NamedTuple):
    """The table's rows come first, and then the nodes that only the network has."""

    names: pd.Index
    rows: int  # of the table
    are_positions: bool = False  # neither the network nor the table has names

    def read_labels(self, y: LabelsLike, unlabeled: Unlabeled) -> Labels:
        """y may go by name, or have a value for each node, or for each row of the table."""
        if isinstance(y, list | tuple | np.ndarray) and len(y) == self.rows < len(self.names):
            given = labels.read_labels(y, unlabeled)
            return labels.scattered(given, np.arange(self.rows), len(self.names))
        if self.are_positions and isinstance(y, pd.Series) and len(y) == len(self.names):
            names.check_same_order(pd.DataFrame(index=self.names), y)
        given = names.read_node_labels(y, self.names, unlabeled)
        if len(given.values) != len(self.names):
            raise ValueError(
                f"y has {len(given.values):,} values for {len(self.names):,} nodes. Give one for "
                "each, or a dict or a Series of the labelled nodes."
            )
        return given


class Matched(NamedTuple):
    nodes: Nodes
    W: sp.csr_array
    table: Checked | None


def match(table: TableLike | None, network: NetworkLike) -> Matched:
    W, nodes = _read(network)
    size = W.shape[0]
    if table is None:
        return Matched(_of_network(nodes, size, rows=0), W, None)

    has_no_columns = isinstance(table, pd.DataFrame) and table.columns.empty
    data = table if isinstance(table, pd.DataFrame) and has_no_columns else checked(table)
    index = names.row_names(table)
    numbers = pd.RangeIndex(size)
    if index is None and data.shape[0] != size:
        raise ValueError(
            f"the table has {data.shape[0]:,} rows for {size:,} nodes. Give one for each, or a "
            "DataFrame whose index names its nodes."
        )
    if index is None:
        return Matched(_of_network(nodes, size, rows=size), W, data)

    data = None if has_no_columns else data
    if not index.is_unique:
        twice = index[index.duplicated()].tolist()[0]
        raise ValueError(f"the table's index has {twice!r} twice: give each node one row")
    places = names.find(numbers if nodes is None else nodes, index)
    if nodes is None and len(index) == size and (places < 0).any():  # only the table has names
        return Matched(Nodes(index, size), W, data)
    return _joined(index, data, numbers if nodes is None else nodes, W, places)


def _of_network(nodes: pd.Index | None, size: int, rows: int) -> Nodes:
    if nodes is None:
        return Nodes(pd.RangeIndex(size), rows, are_positions=True)
    return Nodes(nodes, rows)


def _read(network: NetworkLike) -> tuple[sp.csr_array, pd.Index | None]:
    matrix, nodes = names.square_matrix(network)
    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"network must be a networkx graph or a square matrix, but has the shape {shape}. "
            "networkx.from_pandas_edgelist makes a graph from a list of edges."
        )
    matrix = check_array(matrix, accept_sparse="csr", ensure_all_finite=False)
    W = checked_matrix(matrix, shape, _SOURCE)
    refuse_distances(W, _SOURCE)
    return sp.csr_array(W), nodes


def _joined(
    index: pd.Index, table: Checked | None, nodes: pd.Index, W: sp.csr_array, places: np.ndarray
) -> Matched:
    """`places` has each row's node, or -1 for a row that is in no edge."""
    found = places >= 0
    new_places = np.full(len(nodes), -1, np.int32)
    new_places[places[found]] = np.flatnonzero(found)
    others = np.flatnonzero(new_places < 0)
    if too_few_match(int(found.sum()), len(index), len(nodes)):
        raise ValueError(
            f"only {found.sum():,} of the table's {len(index):,} rows are nodes of the network. "
            f"Its index has {index[~found][:3].tolist()}, and the network has "
            f"{nodes[others[:3]].tolist()}. set_index makes a column of names the index."
        )
    new_places[others] = len(index) + np.arange(len(others))
    joined = index.to_flat_index().append(nodes.to_flat_index()[others]) if len(others) else index
    if len(joined) > len(nodes) or (np.diff(new_places) != 1).any():
        edges = W.tocoo()
        ends = new_places[edges.row], new_places[edges.col]
        W = sp.csr_array((edges.data, ends), (len(joined), len(joined)))
    return Matched(Nodes(joined, len(index)), W, table)
