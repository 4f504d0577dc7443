"""Full k-means on a few weighted points, such as a sketch's cells.

Lloyd's steps stall early on so few points, so this moves one point at a time (Hartigan's method),
and then tries moving whole centres.

In the kernels, X (n, d) are the points, w (n,) their weights and `labels` (n,) their clusters.
C (k, d) are the clusters' centres and m (k,) their masses.
"""

import math
from dataclasses import dataclass

import numpy as np

from lp.neighbors.cells import Cells, open_more
from lp.neighbors.centres import Points, squared_distance
from lp.runtime.compiler import jit

_MOST_PASSES = 100
_TRIALS = 6  # moves of a whole centre, for each cluster, at an effort of 1
_LEAST_WORK = 5e6  # distances


@jit
def _move(
    X: np.ndarray, w: np.ndarray, i: int, to: int, labels: np.ndarray, C: np.ndarray, m: np.ndarray
) -> None:
    """Move point i to cluster `to`, and update both clusters' centres and masses."""
    own = labels[i]
    labels[i] = to
    m[own] -= w[i]
    m[to] += w[i]
    leaves = w[i] / m[own] if m[own] else 0.0
    joins = w[i] / m[to]
    for f in range(X.shape[1]):
        C[own, f] -= leaves * (X[i, f] - C[own, f])
        C[to, f] = X[i, f] if joins == 1 else C[to, f] + joins * (X[i, f] - C[to, f])


@jit
def _settle(
    X: np.ndarray,
    w: np.ndarray,
    labels: np.ndarray,
    C: np.ndarray,
    m: np.ndarray,
    changed: np.ndarray,
    costs: np.ndarray,
) -> int:
    """Move points while that lowers the inertia, whose terms go in `costs`. Returns the work.

    Joining a cluster of mass m costs w m / (m + w) d^2, and leaving it saves w m / (m - w) d^2.
    A point of an unchanged cluster need only try the clusters that `changed` in the last pass.
    """
    count = len(C)
    work = 0
    live = np.empty(count, np.int64)  # lists the clusters that changed in the last pass
    stale = np.empty(count, np.bool_)  # marks them
    for _ in range(_MOST_PASSES):
        lives = 0
        for j in range(count):
            stale[j] = changed[j]
            changed[j] = False
            live[lives] = j
            lives += stale[j]
        if lives == 0:
            break
        for i in range(len(X)):
            own = best = labels[i]
            costs[i] = w[i] * squared_distance(X, i, C, own)
            least = 0.999999 * m[own] / (m[own] - w[i]) * costs[i] / w[i]
            turns = count if stale[own] else lives
            if m[own] <= w[i]:  # a cluster keeps its last point
                turns = 0
            work += turns + 1
            for turn in range(turns):
                j = turn if stale[own] else live[turn]
                cost = m[j] / (m[j] + w[i]) * squared_distance(X, i, C, j)
                if cost < least and j != own:
                    best = j
                    least = cost
            if best != own:
                _move(X, w, i, best, labels, C, m)
                changed[own] = changed[best] = True
    return work


@jit
def _dissolve(
    X: np.ndarray,
    w: np.ndarray,
    labels: np.ndarray,
    C: np.ndarray,
    m: np.ndarray,
    changed: np.ndarray,
    gone: int,
    seed: int,
) -> None:
    """Hand the points of cluster `gone` to the others, and start it afresh at point `seed`."""
    for i in range(len(X)):
        if labels[i] != gone:
            continue
        best = gone
        least = np.inf
        for j in range(len(C)):
            cost = squared_distance(X, i, C, j)
            if cost < least and j != gone:
                best = j
                least = cost
        if best != gone:
            _move(X, w, i, best, labels, C, m)
            changed[best] = True
    changed[gone] = changed[labels[seed]] = True
    _move(X, w, seed, gone, labels, C, m)


@jit
def _spare(C: np.ndarray, m: np.ndarray, chances: np.ndarray) -> None:
    """Each cluster's chance to be dissolved: the inverse square of its cheapest merge's cost."""
    lowest = np.inf
    for i in range(len(C)):
        chances[i] = np.inf
        for j in range(len(C)):
            if j != i:
                cost = squared_distance(C, i, C, j) / (1 / m[i] + 1 / m[j])
                chances[i] = min(chances[i], cost + 1e-300)
        lowest = min(lowest, chances[i])
    for i in range(len(C)):
        chances[i] = (lowest / chances[i]) ** 2


def _pick(chances: np.ndarray, generator: np.random.Generator) -> int:
    ends = chances.cumsum()
    return int(ends.searchsorted((1 - generator.random()) * ends[-1]))


@dataclass
class _Partition:
    clusters: Cells
    labels: np.ndarray  # each cell's cluster
    costs: np.ndarray  # each cell's term of the inertia


def _settled(cells: Cells, centres: np.ndarray, labels: np.ndarray) -> _Partition:
    """Hartigan's method from `labels`, which it changes. It also fills empty clusters."""
    X = cells.centres
    costs = np.empty(len(X))
    # A move to or from a far cluster rounds its centre badly, so the means are taken again.
    for _ in range(2):
        clusters = Cells.at(centres).absorb(X, labels, cells.weights)
        changed = np.ones(len(clusters), bool)
        _settle(X, cells.weights, labels, clusters.centres, clusters.weights, changed, costs)
    return _Partition(clusters, labels, costs)


def _trial(cells: Cells, old: _Partition, gone: int, seed: int) -> tuple[_Partition, int]:
    """The partition after moving centre `gone` to cell `seed`, and the work that it took."""
    clusters = Cells(old.clusters.centres.copy(), old.clusters.weights.copy())
    new = _Partition(clusters, old.labels.copy(), np.empty(len(cells)))
    changed = np.zeros(len(clusters), bool)
    state = cells.centres, cells.weights, new.labels, clusters.centres, clusters.weights, changed
    _dissolve(*state, gone, seed)
    work = _settle(*state, new.costs)
    return new, work


def _improved(
    cells: Cells, best: _Partition, effort: float, generator: np.random.Generator
) -> _Partition:
    """Try moving a centre that is cheap to dissolve onto a cell that is far from its own."""
    count = len(best.clusters)
    # A trial's cost grows with the square of `count`. The budget grows with the rows seen.
    budget = effort * (_LEAST_WORK + cells.weights.sum() * len(cells) / 16)
    inertia = best.costs.sum()
    spare = np.empty(count)
    is_new = True
    for _ in range(math.ceil(effort * _TRIALS * (count + 10))):
        if budget <= 0 or inertia == 0:
            break
        if is_new:
            budget -= count**2
            _spare(best.clusters.centres, best.clusters.weights, spare)
        gone = _pick(spare, generator)
        seed = _pick(best.costs, generator)
        trial, work = _trial(cells, best, gone, seed)
        budget -= work
        found = trial.costs.sum()
        is_new = bool(found < (1 - 1e-9) * inertia and trial.clusters.weights.all())
        if is_new:
            best = trial
            inertia = found
    return best


def cluster(
    cells: Cells, count: int, start: np.ndarray, effort: float, generator: np.random.Generator
) -> Cells:
    """`count` clusters, or one for each distinct cell. They keep the numbers of `start`'s rows."""
    points = Points(cells.centres, 1)
    centres, labels, _ = open_more(points, start, count, generator, w=cells.weights)
    best = _settled(cells, centres, labels)
    if len(best.clusters) > 1 and best.clusters.weights.all():
        best = _improved(cells, best, effort, generator)
    means = Cells.at(best.clusters.centres)  # taken afresh, without the moves' rounding
    return means.absorb(cells.centres, best.labels, cells.weights).filled()
