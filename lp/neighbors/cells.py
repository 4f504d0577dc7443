"""Weighted centres, and the three things done to them: fill, open and merge."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from lp.runtime.compiler import jit

from .centres import Points


@jit
def _absorb(
    X: np.ndarray, w: np.ndarray, labels: np.ndarray, centres: np.ndarray, weights: np.ndarray
) -> None:
    pull = np.zeros(centres.shape)  # of differences, so the mean of equal rows is exactly that row
    for row in range(len(X)):
        j = labels[row]
        weight = w[row] if len(w) else 1.0
        if weights[j] == 0:  # an empty cell's old centre may be far off, and would round the mean
            for f in range(X.shape[1]):
                centres[j, f] = X[row, f]
                pull[j, f] = 0
        weights[j] += weight
        for f in range(X.shape[1]):
            pull[j, f] += weight * (X[row, f] - centres[j, f])
    for j in range(len(centres)):
        for f in range(X.shape[1] if weights[j] else 0):
            centres[j, f] += pull[j, f] / weights[j]


@dataclass
class Cells:
    centres: np.ndarray  # (cells, features), float64
    weights: np.ndarray

    @classmethod
    def at(cls, centres: np.ndarray) -> Cells:
        """Empty cells."""
        return cls(np.array(centres, float), np.zeros(len(centres)))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: np.ndarray) -> Cells:
        return Cells(self.centres[which], self.weights[which])

    def __add__(self, other: Cells) -> Cells:
        return Cells(
            np.vstack([self.centres, other.centres]), np.concatenate([self.weights, other.weights])
        )

    def absorb(self, X: np.ndarray, labels: np.ndarray, w: np.ndarray | None = None) -> Cells:
        """Add each row, of weight `w`, to its cell's mean."""
        _absorb(X, np.empty(0) if w is None else w, labels, self.centres, self.weights)
        return self

    def filled(self) -> Cells:
        return self if self.weights.all() else self[self.weights > 0]

    def merged(self, most: int, threads: int, generator: np.random.Generator) -> Cells:
        """At most `most` cells, by the merges that add least to the inertia (Ward's cost).

        In each round a random third looks for partners among the rest, which is one product.
        """
        cells = self
        while len(cells) > most:
            order = generator.permutation(len(cells))
            movers, rest = (cells[part] for part in np.split(order, [max(1, len(cells) // 3)]))
            partners, squared = Points(movers.centres, threads).nearest(rest.centres)
            costs = squared / (1 / movers.weights + 1 / rest.weights[partners])
            count = min(len(cells) - most, max(1, len(movers) // 4))
            cheap, dear = np.split(np.argsort(costs), [count])
            rest.absorb(movers.centres[cheap], partners[cheap], movers.weights[cheap])
            cells = rest + movers[dear]
        return cells


def draw(chances: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Up to `count` different rows, each drawn in proportion to its chance."""
    ends = np.cumsum(chances)
    if not ends[-1] > 0:
        return np.empty(0, int)
    return np.unique(np.searchsorted(ends, (1 - generator.random(count)) * ends[-1]))


def open_more(
    points: Points,
    centres: np.ndarray,
    wanted: int,
    generator: np.random.Generator,
    at_once: int = 1,
    w: np.ndarray | float = 1.0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`centres`, with rows added as in k-means++, each row's nearest, and its squared distance.

    It ends once `wanted` are there, or every row lies on one. Each added centre has a row.
    """
    if not len(centres):
        centres = points.X[draw(np.ones(len(points.X)) * w, 1, generator)].astype(float)
    labels, squared = points.nearest(centres)
    while len(centres) < wanted and squared.any():
        rows = draw(w * squared, min(at_once, wanted - len(centres)), generator)
        new = points.X[rows].astype(float)
        if len(new) > 1:
            new = new[Points(new, 1).nearest(new)[0] == np.arange(len(new))]  # one of equal rows
        others, distances = points.nearest(new)
        labels = np.where(distances < squared, others + np.int32(len(centres)), labels)
        centres = np.vstack([centres, new])
        squared = np.minimum(squared, distances)
    return centres, labels, squared


def far_seeds(points: Points, squared: np.ndarray, limit: float, most: int) -> np.ndarray:
    """Up to `most` rows as new centres, the farthest first, until no row is beyond `limit`.

    `squared` is each row's squared distance to the centres that there are, and so is `limit`.
    """
    rows: list[int] = []
    while len(rows) < most and squared.max() > limit:
        rows.append(int(squared.argmax()))
        _, to_seed = points.nearest(points.X[rows[-1:]].astype(float))
        squared = np.minimum(squared, to_seed)
    return points.X[rows].astype(float)


class Step(NamedTuple):
    cells: Cells  # after the step; the next step changes them in place
    inertia: float  # the sum of squared distances, before the centres moved
    moved: int  # rows that changed their cell


def lloyd_steps(points: Points, centres: np.ndarray, labels: np.ndarray) -> Iterator[Step]:
    """Lloyd's iteration, for ever, from the means of the rows that `labels` puts in each cell."""
    cells = Cells.at(centres).absorb(points.X, labels)
    while True:
        before = labels
        labels, squared = points.nearest(cells.centres)
        moved = np.flatnonzero(labels != before)
        rows = points.X[moved]
        cells.absorb(rows, labels[moved])
        cells.absorb(rows, before[moved], -np.ones(len(moved)))
        yield Step(cells, squared.sum(), len(moved))


def refined(points: Points, centres: np.ndarray, labels: np.ndarray, steps: int) -> np.ndarray:
    """The centres that still have rows after a few of Lloyd's steps."""
    *_, last = islice(lloyd_steps(points, centres, labels), steps)
    return last.cells.filled().centres


def quantize(points: Points, count: int, seed: int) -> np.ndarray:
    """Up to `count` centres that cover the rows. They are compact, but not optimal."""
    none = np.empty((0, points.X.shape[1]))
    generator = np.random.default_rng(seed)
    seeds, labels, _ = open_more(points, none, count, generator, at_once=1 + count // 6)
    return refined(points, seeds, labels, steps=2)
