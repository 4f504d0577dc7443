"""Full k-means on a few weighted points, such as a sketch's cells.

Lloyd's steps stall early on so few points, so this moves one point at a time (Hartigan's method),
and then tries moving whole centres.
"""

import math

import numpy as np

from ...kernels.compiler import jit
from .cells import Cells, open_more
from .nearest import Points, squared_distance

_MOST_PASSES = 100
_TRIALS = 6  # moves of a whole centre, for each cluster, at an effort of 1
_LEAST_WORK = 5e6  # distances


@jit
def _move(
    X: np.ndarray, w: np.ndarray, i: int, to: int, labels: np.ndarray, C: np.ndarray, m: np.ndarray
) -> None:
    own, labels[i] = labels[i], to
    m[own] -= w[i]
    m[to] += w[i]
    leaves, joins = w[i] / m[own] if m[own] else 0.0, w[i] / m[to]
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
    count, work = len(C), 0
    live, stale = np.empty(count, np.int64), np.empty(count, np.bool_)
    for _ in range(_MOST_PASSES):
        lives = 0
        for j in range(count):
            stale[j], changed[j], live[lives] = changed[j], False, j
            lives += stale[j]
        if lives == 0:
            break
        for i in range(len(X)):
            own = best = labels[i]
            costs[i] = w[i] * squared_distance(X, i, C, own)
            least = 0.999999 * m[own] / (m[own] - w[i]) * costs[i] / w[i]
            turns = 0 if m[own] <= w[i] else count if stale[own] else lives
            work += turns + 1
            for turn in range(turns):
                j = turn if stale[own] else live[turn]
                cost = m[j] / (m[j] + w[i]) * squared_distance(X, i, C, j)
                if cost < least and j != own:
                    best, least = j, cost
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
        best, least = gone, np.inf
        for j in range(len(C) if labels[i] == gone else 0):
            cost = squared_distance(X, i, C, j)
            if cost < least and j != gone:
                best, least = j, cost
        if best != gone:
            _move(X, w, i, best, labels, C, m)
            changed[best] = True
    changed[gone] = changed[labels[seed]] = True
    _move(X, w, seed, gone, labels, C, m)


@jit
def _spare(C: np.ndarray, m: np.ndarray, chances: np.ndarray) -> None:
    """How little each cluster would be missed: a power of the cost of its cheapest merge."""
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


def cluster(
    cells: Cells, count: int, start: np.ndarray, effort: float, generator: np.random.Generator
) -> Cells:
    """`count` clusters, or one for each distinct cell. They keep the numbers of `start`'s rows."""
    X, w, points = cells.centres, cells.weights, Points(cells.centres, 1)
    centres, labels, _ = open_more(points, start, count, generator, w=w)
    best = Cells.at(centres).absorb(X, labels, w)
    changed, costs = np.ones(len(best), bool), np.empty(len(X))
    _settle(X, w, labels, best.centres, best.weights, changed, costs)  # also fills empty clusters
    # A trial's cost grows with the square of `count`. They may cost what filling the cells did.
    inertia, budget = costs.sum(), effort * (_LEAST_WORK + w.sum() * len(X) / 16)
    trials = math.ceil(effort * _TRIALS * (count + 10))
    spare, improved = np.empty(len(best)), True
    for _ in range(trials if len(best) > 1 and inertia > 0 and best.weights.all() else 0):
        if budget <= 0:
            break
        if improved:
            budget -= count**2
            _spare(best.centres, best.weights, spare)
        moved, trial = labels.copy(), Cells(best.centres.copy(), best.weights.copy())
        state, terms = (X, w, moved, trial.centres, trial.weights, changed), np.empty(len(X))
        _dissolve(*state, _pick(spare, generator), _pick(costs, generator))
        budget -= _settle(*state, terms)
        found = terms.sum()
        if improved := bool(found < (1 - 1e-9) * inertia and trial.weights.all()):
            best, labels, costs, inertia = trial, moved, terms, found
    return Cells.at(best.centres).absorb(X, labels, w).filled()  # without the moves' rounding
