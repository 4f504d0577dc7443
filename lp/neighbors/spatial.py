"""Orders and groups that keep near points together."""

import numpy as np
from sklearn.utils.extmath import randomized_range_finder

from lp.gemm.centring import robust_centre, spread_rows
from lp.runtime.blas_limits import blas_threads
from lp.runtime.compiler import inlined, jit
from lp.runtime.threads import map_tasks
from lp.runtime.tiers import LOOP_CELLS, tiered

_AXES = 10  # more features than this are replaced by about their principal components
_SAMPLE = 500
_PARTS = 32
_LEAF = 64


@inlined
def _select(points: np.ndarray, order: np.ndarray, axis: int, middle: int) -> None:
    """Quickselect: move the `middle` rows that are lowest on `axis` to the front."""
    low = 0
    high = len(order) - 1
    while low < high:
        a, b, c = points[low, axis], points[(low + high) // 2, axis], points[high, axis]
        pivot = max(min(a, b), min(max(a, b), c))
        i, j = low, high
        while i <= j:
            while points[i, axis] < pivot:
                i += 1
            while points[j, axis] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                for f in range(points.shape[1]):
                    points[i, f], points[j, f] = points[j, f], points[i, f]
                i, j = i + 1, j - 1
        if middle <= j:
            high = j
        elif middle >= i:
            low = i
        else:
            return


@tiered(LOOP_CELLS // 4)
def _halve(points: np.ndarray, order: np.ndarray, edges: np.ndarray) -> None:
    span = len(edges) - 1
    while span > 1:
        for leaf in range(0, len(edges) - 1, span):
            first = edges[leaf]
            middle = edges[leaf + span // 2]
            last = edges[leaf + span]
            if first < middle < last:
                widest = -1.0
                axis = 0
                for f in range(points.shape[1]):
                    low, high = np.inf, -np.inf
                    for i in range(first, last, 1 + (last - first) // 64):
                        low, high = min(low, points[i, f]), max(high, points[i, f])
                    if high - low > widest:
                        widest = high - low
                        axis = f
                _select(points[first:last], order[first:last], axis, middle - first)
        span //= 2


def bisect(X: np.ndarray, leaf_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Halve X along its widest axis, again and again: a k-d tree without the pointers.

    Leaf i holds the rows `order[edges[i]:edges[i + 1]]`. There are 2^depth leaves, each of
    `leaf_size` rows or none, but for the last.
    """
    blocks = -(-len(X) // leaf_size)
    depth = (blocks - 1).bit_length()
    edges = np.minimum((np.arange(2**depth + 1) * blocks >> depth) * leaf_size, len(X))
    order = np.arange(len(X))
    _halve(np.array(X, float, order="C"), order, edges)
    return order, edges


def near_together(X: np.ndarray, threads: int) -> np.ndarray:
    """An order of the rows in which most of a point's neighbours are not far from it."""
    if X.shape[1] > _AXES:
        some = X[spread_rows(len(X), _SAMPLE)]
        centre = robust_centre(some)
        with blas_threads(1):
            axes = randomized_range_finder(
                (some - centre).T,
                size=_AXES,
                n_iter=2,
                power_iteration_normalizer="QR",
                random_state=0,
            ).astype(X.dtype)
            X = np.vstack(map_tasks(lambda part: part @ axes, np.array_split(X, _PARTS), threads))
    return bisect(X, _LEAF)[0]


@jit
def _cover(features: np.ndarray, most: int, squared_radius: float) -> np.ndarray:
    count = features.shape[1]
    groups = np.zeros(count, np.int32)
    nearest = np.empty(count, np.float32)
    squared = np.empty(count, np.float32)
    centre = 0
    nearest.fill(np.inf)
    bits = nearest.view(np.int32)  # non-negative floats order as integers, whose max vectorizes
    for group in range(most):
        squared.fill(0)
        for values in features:
            x = values[centre]
            for i in range(count):
                squared[i] += (values[i] - x) * (values[i] - x)
        for i in range(count):
            groups[i] = group if squared[i] < nearest[i] else groups[i]
            nearest[i] = min(squared[i], nearest[i])
        largest = np.int32(0)
        for i in range(count):
            largest = max(largest, bits[i])
        centre = 0
        while bits[centre] != largest:
            centre += 1
        if nearest[centre] <= squared_radius:
            break
    return groups


def cover(X: np.ndarray, most: int, radius: float) -> np.ndarray:
    """Each point's group, by farthest-point sampling (Gonzalez 1985).

    Centres are added until there are `most`, or every point is within `radius` of one. Far-off
    points come first, so they get groups of their own.
    """
    features = np.clip((X - robust_centre(X)).T / radius, -1e15, 1e15).astype(np.float32, order="C")
    return _cover(features, most, 1.0).astype(np.int64)
