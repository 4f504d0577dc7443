"""A networkx graph as a matrix. networkx is never imported: whoever has a graph has done that."""

import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeIs, cast

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    import pandas as pd

type Attributes = dict[Hashable, object]


class NetworkxGraph(Protocol):
    def adjacency(self) -> Iterator[tuple[Hashable, Mapping[Hashable, Attributes]]]: ...
    def __iter__(self) -> Iterator[Hashable]: ...
    def is_multigraph(self) -> bool: ...


class NamedMatrix(NamedTuple):
    W: sp.csr_array  # row i has the weights of the edges that leave node i
    nodes: pd.Index


def is_networkx(data: object) -> TypeIs[NetworkxGraph]:
    return "networkx" in sys.modules and isinstance(data, sys.modules["networkx"].Graph)


def too_few_match(matched: int, rows: int, nodes: int) -> bool:
    """Whether a table and a network share so few names that they must mean different things."""
    return 2 * matched < min(rows, nodes)


def as_index(names: Iterable[Hashable]) -> pd.Index:
    """Each name stays as it is, where pandas would split a tuple or turn 1 beside 1.5 into 1.0."""
    import pandas as pd

    listed = list(names)
    is_plain = set(map(type, listed)) in ({int}, {str})
    return pd.Index(listed, dtype=None if is_plain else object, tupleize_cols=False)


def named_matrix(graph: NetworkxGraph) -> NamedMatrix:
    """An edge's weight is its attribute "weight", or 1. Parallel edges add up.

    The loops run inside `map` and `chain`, several times as fast as networkx's own conversion.
    """
    neighbours = dict(graph.adjacency())
    size = len(neighbours)
    if not size:
        raise ValueError("the network has no nodes")
    nodes = as_index(neighbours)
    starts = np.cumsum([0, *map(len, neighbours.values())])
    targets = chain.from_iterable(neighbours.values())
    if nodes.dtype == np.int64:  # numbers are looked up several times as fast in an array
        ends = nodes.get_indexer(np.fromiter(targets, np.int64, starts[-1]))
    else:
        places = dict(zip(neighbours, range(size), strict=True))
        ends = np.fromiter(map(places.__getitem__, targets), np.int32, starts[-1])

    edges = list(chain.from_iterable(around.values() for around in neighbours.values()))
    if graph.is_multigraph():
        copies = np.fromiter(map(len, edges), int, len(edges))
        starts = np.cumsum(np.r_[0, copies])[starts]
        ends = ends.repeat(copies)
        by_key = cast(list[Mapping[Hashable, Attributes]], edges)
        edges = list(chain.from_iterable(parallel.values() for parallel in by_key))
    weights = _weights(edges)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        edge = bad.argmax()
        source, target = nodes[[starts.searchsorted(edge, "right") - 1, ends[edge]]].tolist()
        raise ValueError(
            f"the edge from {source!r} to {target!r} has the weight {edges[edge]['weight']!r}. "
            "A weight must be a finite number, and at least 0."
        )
    return NamedMatrix(sp.csr_array((weights, ends, starts), (size, size)), nodes)


def _weights(edges: list[Attributes]) -> np.ndarray:
    """NaN for what is not a number."""
    import pandas as pd

    if not any(edges):
        return np.ones(len(edges))
    given = list(map(dict.get, edges, repeat("weight"), repeat(1)))
    try:
        return np.fromiter(given, float, len(given))
    except TypeError, ValueError:
        return pd.to_numeric(pd.Series(given, dtype=object), errors="coerce").to_numpy(float)
