"""Extremely randomized trees (Geurts, Ernst and Wehenkel 2006).

scikit-learn's take longer to start than these take to grow, can be saved only by pickling, and
cannot prefer the relevant features.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lp.runtime.arrays import Seed
from lp.runtime.compiler import in_order, jit
from lp.runtime.threads import map_tasks
from lp.runtime.tiers import LOOP_CELLS, by_element, stand_in, tiered

from .lesson import Lesson

_TREES_PER_TASK = 16
_LOCKSTEP = 64  # rows that descend a tree together, so that none waits for its own last step
_MANY_CLASSES = 8  # enough to fill vectors
_MULTIPLIER = 6364136223846793005
_INCREMENT = 1442695040888963407
_SMALL_LESSON = 1000  # cells; a fit's thousand trees on more would take longer than compiling


class Shape(NamedTuple):
    trees: int
    most_rows: int  # that one tree grows on
    tries: int | None  # random cuts at each split; None is the root of the number of features


VARIED = Shape(trees=128, most_rows=20_000, tries=None)
GREEDY = Shape(trees=48, most_rows=2000, tries=64)  # it finds the one column in many that matters


@dataclass(frozen=True, eq=False)
class Forest:
    """Arrays over the nodes of all trees. A leaf is its own child, and no point exceeds its cut."""

    roots: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    child: np.ndarray  # the left one; the right one follows it
    vote: np.ndarray  # a leaf's class
    importance: np.ndarray  # (features,): each one's share of the fall in Gini impurity
    classes: int

    @classmethod
    def grow(cls, lesson: Lesson, shape: Shape, seed: Seed, threads: int) -> Self:
        """The more relevant a feature is, the more often it is tried for a split."""
        codes = lesson.codes
        classes = lesson.Y.shape[1]
        columns = np.ascontiguousarray(lesson.labelled.T)
        chances = lesson.relevance**0.75
        tries = shape.tries or max(1, round(chances.sum() ** 0.5))
        size = min(len(codes), shape.most_rows)

        grow_tree = _grow_tree if classes < _MANY_CLASSES else _grow_tree.compiled
        entropy = int(np.random.default_rng(seed).integers(2**63))

        def grow_some(first: int) -> list[tuple[np.ndarray, ...]]:
            generator = np.random.default_rng([entropy, first])
            trees = []
            for _ in range(_TREES_PER_TASK):
                rows = np.arange(size) if size == len(codes) else generator.choice(len(codes), size)
                state = generator.integers(1, 2**63, 1, np.uint64)
                trees.append(grow_tree(columns, codes, classes, rows, chances, tries, state))
            return trees

        threads = threads if size > 500 else 1
        batches = map_tasks(grow_some, range(0, shape.trees, _TREES_PER_TASK), threads)
        features, cuts, children, votes, gains = zip(*sum(batches, []), strict=True)
        sizes = list(map(len, features))
        roots = (np.cumsum(sizes) - sizes).astype(np.uint32)
        child = np.concatenate(children) + roots.repeat(sizes)
        feature, cut, vote = map(np.concatenate, (features, cuts, votes))
        gain = np.sum(gains, axis=0)
        return cls(roots, feature, cut, child, vote, gain / (gain.sum() or 1), classes)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(points), self.classes), np.float32)
        _count_votes(points, self.roots, self.feature, self.cut, self.child, self.vote, votes)
        return votes / len(self.roots)


@jit
def _uniform(state: np.ndarray) -> float:
    """A linear congruential generator. Seeding Numba's own would disturb the caller's draws."""
    state[0] = state[0] * np.uint64(_MULTIPLIER) + np.uint64(_INCREMENT)
    return (state[0] >> np.uint64(11)) / 2.0**53


@stand_in(_uniform)
def _python_uniform(state: np.ndarray) -> float:
    state[0] = bits = (state[0] * _MULTIPLIER + _INCREMENT) % 2**64
    return (bits >> 11) / 2.0**53


def _fall(tally: np.ndarray, size: int, on_right: int) -> float:
    fall = 0.0
    for code in range(tally.shape[1]):
        left = tally[0, code]
        right = tally[1, code]
        fall += left * left / (size - on_right) + right * right / on_right
        fall -= (left + right) * (left + right) / size
    return max(fall, 0.0)


# Rounding decides between equally good cuts. So only trees that sum in order may grow in Python.
_fall_in_order = in_order(_fall)
_fall_by_vectors = jit(_fall)


@jit
def _gain(
    column: np.ndarray, codes: np.ndarray, rows: np.ndarray, cut: float, tally: np.ndarray
) -> float:
    """The fall in Gini impurity, times the number of rows. `tally` is room for (2, classes)."""
    for code in range(tally.shape[1]):
        tally[0, code] = tally[1, code] = 0.0
    on_right = 0
    for row in rows:
        side = int(column[row] > cut)
        tally[side, codes[row]] += 1
        on_right += side
    if tally.shape[1] < _MANY_CLASSES:
        return _fall_in_order(tally, len(rows), on_right)
    return _fall_by_vectors(tally, len(rows), on_right)


@jit
def _best_split(
    columns: np.ndarray,
    codes: np.ndarray,
    rows: np.ndarray,
    chances: np.ndarray,
    tries: int,
    state: np.ndarray,
    order: np.ndarray,
    tally: np.ndarray,
) -> tuple[int, float, float]:
    """The feature, cut and gain of the best of some random cuts. The feature is -1 if none cuts."""
    best = (-1, np.inf, -1.0)
    for turn in range(len(order)):
        pick = turn + int(_uniform(state) * (len(order) - turn))
        feature = order[pick]
        order[pick] = order[turn]
        order[turn] = feature
        if _uniform(state) > chances[feature]:
            continue
        column = by_element(columns[feature])
        low = high = column[rows[0]]
        for row in rows:
            value = column[row]
            low = value if value < low else low
            high = value if value > high else high
        width = float(np.float32(high - low))
        cut = float(np.float32(low + _uniform(state) * width))
        if cut >= high:
            continue
        gain = _gain(column, codes, rows, cut, tally)
        if gain > best[2]:
            best = (feature, cut, gain)
        tries -= 1
        if tries == 0:
            break
    return best


@jit
def _move_left(column: np.ndarray, rows: np.ndarray, cut: float) -> int:
    """Put first the rows that do not exceed the cut, and count them."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        if column[row] <= cut:
            rows[place] = rows[count]
            rows[count] = row
            count += 1
    return count


@jit
def _are_mixed(codes: np.ndarray, rows: np.ndarray) -> bool:
    same = 1
    while same < len(rows) and codes[rows[same]] == codes[rows[0]]:
        same += 1
    return same < len(rows)


@tiered(_SMALL_LESSON)
def _grow_tree(
    columns: np.ndarray,
    codes: np.ndarray,
    classes: int,
    rows: np.ndarray,
    chances: np.ndarray,
    tries: int,
    state: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Split nodes in the order of their making. Each owns a stretch of `rows`."""
    codes = by_element(codes)
    rows = by_element(rows)
    chances = by_element(chances)
    state = by_element(state)
    room = 2 * len(rows)
    features = np.zeros(room, np.uint32)
    children = np.zeros(room, np.uint32)
    votes = np.zeros(room, np.uint32)
    cuts = np.zeros(room, np.float32)
    starts = np.zeros(room, np.int64)
    ends = np.zeros(room, np.int64)
    gains = np.zeros(len(columns))
    order = by_element(np.arange(len(columns)))
    tally = by_element(np.zeros((2, classes)))
    ends[0] = len(rows)
    size = 1
    node = 0
    while node < size:
        own = rows[starts[node] : ends[node]]
        feature, cut, gain = -1, np.inf, 0.0
        if _are_mixed(codes, own):
            feature, cut, gain = _best_split(
                columns, codes, own, chances, tries, state, order, tally
            )
        cuts[node] = cut
        if feature < 0:
            children[node] = node
            votes[node] = codes[own[int(_uniform(state) * len(own))]]
        else:
            features[node] = feature
            gains[feature] += gain
            children[node] = size
            on_left = _move_left(by_element(columns[feature]), own, cut)
            starts[size] = starts[node]
            ends[size] = starts[size + 1] = starts[node] + on_left
            ends[size + 1] = ends[node]
            size += 2
        node += 1
    return features[:size], cuts[:size], children[:size], votes[:size], gains


@tiered(LOOP_CELLS)
def _count_votes(
    points: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    cut: np.ndarray,
    child: np.ndarray,
    vote: np.ndarray,
    votes: np.ndarray,
) -> None:
    nodes = np.zeros(_LOCKSTEP, np.uint32)
    moving = np.zeros(_LOCKSTEP, np.uint32)
    for first in range(0, len(points), _LOCKSTEP):
        some = points[first : first + _LOCKSTEP]
        for root in roots:
            count: int | np.int64 = len(some)
            for row in range(count):
                nodes[row] = root
                moving[row] = row
            while count:
                kept = np.uint32(0)
                for place in range(count):
                    row = moving[place]
                    node = nodes[row]
                    below = child[node] + np.uint32(some[row, feature[node]] > cut[node])
                    nodes[row] = below
                    moving[kept] = row
                    kept += np.uint32(child[below] != below)
                count = np.int64(kept)
            for row in range(len(some)):
                votes[first + row, vote[nodes[row]]] += 1


@stand_in(_count_votes)
def _numpy_count_votes(
    points: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    cut: np.ndarray,
    child: np.ndarray,
    vote: np.ndarray,
    votes: np.ndarray,
) -> None:
    rows = np.arange(len(points))[:, None]
    nodes = np.tile(roots, (len(points), 1))
    while (child[nodes] != nodes).any():
        nodes = child[nodes] + (points[rows, feature[nodes]] > cut[nodes])
    np.add.at(votes, (rows, vote[nodes]), 1)
