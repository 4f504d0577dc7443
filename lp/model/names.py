"""Matching X and y by the names of their rows, columns or nodes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from .labels import Labels, Unlabeled, read_labels, scattered
from .networks import NamedMatrix, as_index, is_networkx, named_matrix

if TYPE_CHECKING:
    import pandas as pd

# Users pass arrays, lists and tables of many libraries, which share no type.
type Data = Any


def check_same_order(X: Data, y: Data) -> None:
    """Rows of features are matched to y by position, so the same index must not be reordered."""
    rows = _index(X)
    labels = _index(y)
    if rows is None or labels is None or len(rows) != len(labels) or rows.equals(labels):
        return
    if set(rows) == set(labels):
        raise ValueError(
            "y has the same index as X, but in another order. To match them by name, pass "
            "y.loc[X.index]. To match them by position, pass y.to_numpy()."
        )


def square_matrix(X: Data) -> tuple[Data, pd.Index | None]:
    """A network as a matrix, and the names of its rows and columns if it has any."""
    if is_networkx(X):
        return named_matrix(X)
    if _index(X) is None or X.ndim != 2 or X.shape[0] != X.shape[1]:
        return X, None
    nodes = X.columns if _only_counts(X.index) and _differ(X.index, X.columns) else X.index
    return columns_by_node(X, nodes), nodes


def columns_by_node(X: Data, nodes: pd.Index | None) -> Data:
    """A DataFrame or a graph, with its columns in the order of `nodes`. Other matrices stay."""
    if is_networkx(X):
        if nodes is None:
            raise ValueError("a networkx graph needs a fit on named nodes, or to be a matrix")
        return _edges_to(nodes, named_matrix(X))
    if nodes is None or _index(X) is None or X.ndim != 2:
        return X
    places = _places(nodes, X.columns, "the matrix's columns")
    return X if places is None else X.iloc[:, places]


def _edges_to(nodes: pd.Index, graph: NamedMatrix) -> sp.csr_array:
    """The weights from each node of the graph to these nodes."""
    places = find(nodes, graph.nodes)
    found = np.flatnonzero(places >= 0)
    shape = len(graph.nodes), len(nodes)
    return graph.W @ sp.csr_array((np.ones(len(found)), (found, places[found])), shape)


def read_node_labels(
    y: Data, nodes: pd.Index | int, unlabeled: Unlabeled, classes: np.ndarray | None = None
) -> Labels:
    """A label or none for each node. A dict, or a Series beside named nodes, may leave some out.

    `nodes` are the names, or how many nodes there are if they go by their numbers.
    """
    if isinstance(y, Mapping):
        names = as_index(y)
        values = list(y.values())
        index = as_index(range(nodes)) if isinstance(nodes, int) else nodes
    elif isinstance(nodes, int):
        return read_labels(y, unlabeled, classes)
    elif _index(y) is None or len(y) >= len(nodes):
        return read_labels(in_node_order(y, nodes), unlabeled, classes)
    else:
        names = y.index
        values = y
        index = nodes

    given = read_labels(values, unlabeled, classes)
    places = find(index, names)
    if len(strays := names[places < 0]):
        raise ValueError(
            f"y has labels for {strays[:3].tolist()}, which are not nodes. The nodes have names "
            f"such as {index[:3].tolist()}."
        )
    _require_unique(index[places], "y's index")
    return scattered(given, places, len(index))


def by_number_if_short(y: Data, size: int) -> Data:
    """A Series with fewer labels than a matrix has nodes can only go by its index."""
    index = _index(y)
    is_short = index is not None and y.ndim == 1 and len(y) < size and not _only_counts(index)
    return y.to_dict() if is_short and y.index.is_unique else y


def find(nodes: pd.Index, names: pd.Index) -> np.ndarray:
    """Each name's place among the nodes, or -1. If none is there, they are compared as text."""
    _require_unique(nodes, "other data")
    places = nodes.to_flat_index().get_indexer(names.to_flat_index())
    if (places < 0).all() and (texts := _as_text(nodes)).is_unique:
        return texts.get_indexer(_as_text(names))
    return places


def _require_unique(names: pd.Index, where: str) -> None:
    if not names.is_unique:
        raise ValueError(
            f"the name {names[names.duplicated()].tolist()[0]!r} occurs twice, so {where} cannot "
            "be matched to the nodes. To match by position, pass them as arrays, with .to_numpy()."
        )


def in_node_order(y: Data, nodes: pd.Index | None) -> Data:
    """A Series with a value for each node, in the order of `nodes`. Anything else as it is."""
    if nodes is None or _index(y) is None:
        return y
    places = _places(nodes, y.index, "y's index")
    return y if places is None else y.iloc[places]


def row_names(X: Data) -> pd.Index | None:
    return as_index(X) if is_networkx(X) else _index(X)


def _index(data: Data) -> pd.Index | None:
    return data.index if hasattr(data, "iloc") else None


def _only_counts(names: pd.Index) -> bool:
    """Whether this is the 0, 1, 2 that pandas gives to what has no names."""
    return getattr(names, "start", None) == 0 and getattr(names, "step", None) == 1


def _as_text(names: pd.Index) -> pd.Index:
    """A CSV file's header is read as text, and the same names in its first column as numbers."""
    return names.to_flat_index().map(str)


def _differ(names: pd.Index, others: pd.Index) -> bool:
    return set(_as_text(names)) != set(_as_text(others))


def _places(nodes: pd.Index, names: pd.Index, where: str) -> np.ndarray | None:
    """Where each node stands among `names`. None if they are to be matched by position."""
    if nodes.equals(names):
        return None
    if len(names) == len(nodes) and names.is_unique and nodes.is_unique:
        places = find(names, nodes)
        if (places >= 0).all():
            return places
    wanted = _as_text(nodes)
    found = _as_text(names)
    if wanted.equals(found):
        return None
    _require_unique(found, where)
    _require_unique(wanted, where)
    places = found.get_indexer(wanted)
    if len(found) == len(wanted):
        if (places >= 0).all():
            return places
        if _only_counts(names) or (_only_counts(nodes) and (places < 0).all()):
            return None
    strays = {"lacks": wanted[places < 0], "has the unknown": found[~found.isin(wanted)]}
    details = [f"{verb} {list(some[:3])}" for verb, some in strays.items() if len(some)]
    raise ValueError(
        f"the names in {where} are not those of the nodes: it {' and '.join(details)}. "
        "Give each node once (reindex does that), or match by position with .to_numpy()."
    )
