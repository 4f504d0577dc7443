"""From the estimator's options and checked input to a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from ..kernels.machine import require_memory
from ..kernels.threads import map_tasks
from ..progress import Progress
from . import knn
from .backend import Backend
from .base import Graph
from .extension import KernelExtension, PointExtension
from .given import call_kernel, given_graph
from .neighbors import Neighbors
from .rbf import RbfGraph
from .space import Space, distinct_rows
from .sparse import SparseGraph
from .spatial import bisect

KERNELS = ("auto", "rbf", "knn", "precomputed")
_SORTED_ABOVE = 2000  # points; from here on it pays to keep neighbours close in memory
_BYTES_PER_EDGE = 48
_COPY_BYTES = 1 << 24


@dataclass
class Built:
    graph: Graph
    extension: PointExtension | KernelExtension
    nodes: np.ndarray | None = None  # each row's node, unless that is its own number
    bandwidth: float | None = None
    dimension: float | None = None  # the data's, if the graph is automatic


def from_weights(W: Any, threads: int) -> Built:
    return Built(given_graph(W, threads), KernelExtension())


def from_function(X: Any, kernel: Callable[[Any, Any], Any], threads: int) -> Built:
    points = X.copy()
    return Built(
        given_graph(call_kernel(kernel, points, points), threads), KernelExtension(kernel, points)
    )


def from_points(
    X: Any,
    space: Space,
    kernel: str,
    bandwidth: float | None,
    count: int | None,
    search: str,
    threads: int,
    seed: Any,
    backend: Backend,
    progress: Progress,
) -> Built:
    count = count or {"auto": knn.AUTO_NEIGHBORS, "knn": knn.PLAIN_NEIGHBORS}.get(kernel)
    count = count if kernel != "rbf" else None
    if count:
        size = X.shape[0] * (
            min(count, X.shape[0]) * _BYTES_PER_EDGE + space.dense * 8 * X.shape[1]
        )
        require_memory(
            size, f"The graph of {count} neighbours", "Use fewer neighbours, points or features."
        )
    points, nodes = _nodes(space.place(X), merge=kernel == "auto", sort=kernel != "rbf")
    if space.dense and np.may_share_memory(points, X):
        points = _copy(points, threads)
    neighbors, size = Neighbors(points), points.shape[0]
    if size == 1:
        raise ValueError("all rows of X are equal, so nothing tells the classes apart")
    if count or bandwidth is None:
        count = count and min(count, size - 1)
        listed = count or min(knn.SCALE_NEIGHBOR, size - 1)
        distances, near = backend.nearest(neighbors, listed, search, threads, seed, progress)
        dimension = knn.intrinsic_dimension(distances)

    rule: Any  # the automatic rule, or gamma
    if kernel == "auto":
        rule = knn.AutomaticRule.fit(distances)
        weights = rule.weights(distances, near, threads)
    else:
        width = knn.default_bandwidth(distances) if bandwidth is None else space.length(bandwidth)
        bandwidth, rule = width / space.length(1.0), float(np.clip(width, 1e-150, 1e150)) ** -2
        weights = np.exp(-rule * distances**2) if count else np.empty(0)
        weights[weights < np.finfo(float).tiny] = 0

    graph: Graph
    if count:
        W = knn.symmetric_graph(weights, near)
        graph = SparseGraph(W, True, threads, points, dimension)
    elif space.dense:
        graph = RbfGraph(points, rule, threads)
    else:
        require_memory(
            24.0 * size**2, "The full graph on sparse features", 'Use kernel="knn" or "auto".'
        )
        graph = given_graph(rbf_kernel(points, gamma=rule), threads)
    return Built(
        graph,
        PointExtension(space, neighbors, count, rule),
        nodes,
        bandwidth,
        dimension if kernel == "auto" else None,
    )


def _copy(X: np.ndarray, threads: int) -> np.ndarray:
    """Fresh memory is slow to touch, and threads can fault it in side by side."""
    copy, rows = np.empty_like(X), 1 + _COPY_BYTES // X[0].nbytes
    parts = (slice(first, first + rows) for first in range(0, len(X), rows))
    map_tasks(lambda part: np.copyto(copy[part], X[part]), parts, threads)
    return copy


def _nodes(points: Any, merge: bool, sort: bool) -> tuple[Any, np.ndarray | None]:
    """The graph's points, and each row's node. Equal rows would fill each other's lists."""
    nodes = None
    if merge and (distinct := distinct_rows(points)):
        points, nodes = points[distinct[0]], distinct[1]
    if sort and points.shape[0] > _SORTED_ABOVE and Neighbors(points).by_tree:
        order = bisect(points, 64)[0]
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        points, nodes = points.take(order, axis=0), place if nodes is None else place[nodes]
    return points, nodes
