"""Matching X and y by the names that pandas gives their rows and columns."""

from typing import TYPE_CHECKING, Any

import numpy as np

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


def node_names(X: Data) -> pd.Index | None:
    """The nodes of a square DataFrame, in the order of its rows. None for any other matrix."""
    if _index(X) is None or X.ndim != 2 or X.shape[0] != X.shape[1]:
        return None
    return X.columns if _only_counts(X.index) and _differ(X.index, X.columns) else X.index


def columns_by_node(X: Data, nodes: pd.Index | None) -> Data:
    """A DataFrame with its columns in the order of `nodes`. Any other matrix as it is."""
    if nodes is None or _index(X) is None or X.ndim != 2:
        return X
    places = _places(nodes, X.columns, "the matrix's columns")
    return X if places is None else X.iloc[:, places]


def labels_by_node(y: Data, nodes: pd.Index | None) -> Data:
    """A Series of labels in the order of `nodes`. Any other labels as they are."""
    if nodes is None or _index(y) is None:
        return y
    places = _places(nodes, y.index, "y's index")
    return y if places is None else y.iloc[places]


def row_names(X: Data) -> pd.Index | None:
    return _index(X)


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
    wanted = _as_text(nodes)
    found = _as_text(names)
    if wanted.equals(found):
        return None
    if not found.is_unique or not wanted.is_unique:
        repeated = [*found[found.duplicated()], *wanted[wanted.duplicated()]][0]
        raise ValueError(
            f"the name {repeated!r} occurs twice, so {where} cannot be matched to the nodes. "
            "To match by position, pass them as arrays, with .to_numpy()."
        )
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
