"""k-means in one pass: running means, or a sketch."""

import math
from typing import cast

import numpy as np

from lp.neighbors.cells import Cells, draw, far_seeds, open_more
from lp.neighbors.centres import Points
from lp.runtime.options import positive_integer

from . import weighted
from .lloyd import lloyd

METHODS = ("auto", "batches", "sketch", "lloyd")
BATCH_SIZE = 4096
_FORGETTING = 2  # a row's weight grows with this power of its place in the stream
_HASTE = 0.1  # the effort of a search for clusters in mid-stream, where 1 is a whole search
_LEAST_ROWS = 10  # in a batch, for each cluster, to tell whether a stream changes


class RunningMeans:
    """Assigns each batch, then moves the centres.

    Early rows were assigned to poor centres, so their weight is lowered as the stream goes on.
    """

    def __init__(self, count: int, generator: np.random.Generator) -> None:
        self.count = count
        self.generator = generator
        self.means = Cells.at(np.empty((0, 0)))
        self.sizes = np.zeros(0)
        self.usual = 0.0  # squared distance from a row to its centre

    def add(self, batch: Points, *, only_if_usual: bool) -> np.ndarray | None:
        """Each row's cluster; or None, with nothing changed, if the batch is unlike the past."""
        if not len(self.means):
            self.means, labels, squared = lloyd(batch, self.count, self.generator)
            self.sizes = self.means.weights.copy()
            self.usual = squared.mean()
            return labels
        labels, squared = batch.nearest(self.means.centres)
        new = Cells.at(self.means.centres).absorb(batch.X, labels)
        if only_if_usual and self._differs(new, squared.mean()):
            return None
        inertia = self.usual * self.sizes.sum()
        if len(self.means) == self.count and squared.max() > inertia:
            return self._make_room(batch, far_seeds(batch, squared, inertia, self.count))
        if len(self.means) < self.count and squared.any():
            centres, labels, _ = open_more(batch, self.means.centres, self.count, self.generator)
            self.means += Cells.at(centres[len(self.means) :])
            self.sizes = np.pad(self.sizes, (0, len(centres) - len(self.sizes)))
            new = Cells.at(centres).absorb(batch.X, labels)
        self.sizes += new.weights
        share = len(labels) / self.sizes.sum()
        self.usual += share * (squared.mean() - self.usual)
        self.means.weights *= (1 - share) ** _FORGETTING
        self.means.absorb(new.centres, np.arange(len(new), dtype=np.int32), new.weights)
        return labels

    def _make_room(self, batch: Points, seeds: np.ndarray) -> np.ndarray:
        """Take in a batch with rows whose squared distance exceeds the whole inertia so far.

        Such a row would drag a centre away from its cluster, so it starts a cell at one of the
        `seeds`, and the cells are clustered again.
        """
        cells = self.clusters() + Cells.at(seeds)
        cells.absorb(batch.X, batch.nearest(cells.centres)[0])
        start = self.means.centres
        self.means = weighted.cluster(cells.filled(), self.count, start, _HASTE, self.generator)
        self.sizes = self.means.weights.copy()
        labels, squared = batch.nearest(self.means.centres)
        self.usual += len(labels) / self.sizes.sum() * (squared.mean() - self.usual)
        return labels

    def _differs(self, new: Cells, squared: float) -> bool:
        """Whether the distances, the clusters' shares or their means moved far beyond chance."""
        rows = new.weights.sum()
        count = len(new)
        expected = self.sizes * rows / self.sizes.sum()
        chance = 1 + rows / self.sizes.sum()  # the past is a sample too, which adds variance
        shares = np.sum((new.weights - expected) ** 2 / (expected + 1))
        shift = new.weights @ np.square(new.centres - self.means.centres).sum(axis=1)
        limit = chance * (
            4 * count + 20
        )  # by chance, `shares` and `shift / usual` are about `count`
        return bool(squared > 1.5 * self.usual or shares > limit or shift > limit * self.usual)

    def clusters(self) -> Cells:
        return Cells(self.means.centres.copy(), self.sizes.copy())


class Sketch:
    """Many small weighted cells, which stand for the rows so far and are clustered instead.

    Each batch adds cells where its rows are farthest from the old ones, and the closest cells
    are then merged. So a cluster that arrives late gets cells of its own.
    """

    def __init__(self, count: int, size: int | str, past: Cells, seed: np.random.Generator) -> None:
        self.count = count
        self.size = size
        self.cells = past
        # With two generators, looking at the clusters does not change the later cells.
        self.generator, self.search = seed.spawn(2)
        self.centres = past.centres
        self.clustered = 0.0  # rows that `centres` are made from

    def add(self, batch: Points) -> None:
        rows = self.cells.weights.sum() + len(batch.X)
        size = self.count * math.log(rows) if self.size == "log" else self.size
        most = max(int(size), 2 * self.count)
        if len(self.cells) < most // 2 + 1:
            old = self.cells.centres
            centres, labels, _ = open_more(batch, old, most, self.generator, self.count)
            cells = self.cells + Cells.at(centres[len(old) :])
        else:
            cells, labels = self._proposed(batch, rows)
        cells = cells.absorb(batch.X, labels).filled()
        self.cells = cells.merged(most, batch.threads, self.generator)

    def _proposed(self, batch: Points, rows: float) -> tuple[Cells, np.ndarray]:
        """The cells, with new empty ones near the batch's farthest rows, and each row's cell."""
        cells = self.cells
        labels, squared = batch.nearest(cells.centres)
        if not squared.any():
            return cells, labels
        # Rows are drawn by squared distance, so a very far one would win every draw below.
        limit = rows * np.median(squared[squared > 0])
        far = far_seeds(batch, squared, limit, self.count)
        if len(far):
            cells += Cells.at(far)
            labels, squared = batch.nearest(cells.centres)
        seeds = draw(squared, max(8, self.count // 2), self.generator)
        if len(seeds):
            # In many dimensions a single row is a poor centre, so seeds move to their means.
            new = Cells.at(np.vstack([batch.X[seeds], far]))
            new.absorb(batch.X, batch.nearest(new.centres)[0])
            others, distances = batch.nearest(new.centres)
            labels = np.where(distances < squared, others + np.int32(len(cells)), labels)
            cells += Cells.at(new.centres)
        return cells, labels

    def clusters(self, effort: float | None) -> Cells:
        """Starts from the last answer, so that clusters mostly keep their numbers.

        The search lasts in proportion to `effort`, times the share of the rows that are new since
        then. None asks for a whole search.
        """
        rows = self.cells.weights.sum()
        share = 1.0
        if effort and self.clustered:
            share = effort * (1 - self.clustered / rows)
        found = weighted.cluster(self.cells, self.count, self.centres, share, self.search)
        self.centres = found.centres
        self.clustered = rows
        return found


class Stream:
    """One pass by `method`. "auto" keeps running means until the stream changes, then a sketch."""

    def __init__(self, count: int, method: str, size: int | str | None, seed: int | None) -> None:
        self.count = positive_integer("n_clusters", count)
        if method not in METHODS:
            raise ValueError(
                f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}"
            )
        self.method = method
        self.size = 20 * count if size is None else size
        if size != "log" and positive_integer('sketch_size, if not "log",', self.size) < 2 * count:
            raise ValueError(f"sketch_size must be at least twice n_clusters, not {size}")
        self.generator = np.random.default_rng(seed)
        self.means = RunningMeans(count, self.generator)
        self.sketch: Sketch | None = None
        self.batches = 0

    def add(self, batch: Points) -> np.ndarray | None:
        """Take a batch in. Returns its rows' clusters, or None if it went into the sketch."""
        self.batches += 1
        if self.sketch is None:
            too_few = 0 < self.means.sizes.sum() < _LEAST_ROWS * self.count
            if self.method == "batches" or (self.method != "sketch" and not too_few):
                labels = self.means.add(batch, only_if_usual=self.method != "batches")
                if labels is not None:
                    return labels
            past = self.means.clusters() if self.batches > 1 else Cells.at(batch.X[:0])
            self.sketch = Sketch(self.count, self.size, past, self.generator)
        self.sketch.add(batch)
        return None

    def assign(self, batch: Points) -> np.ndarray:
        """Take a batch in, and return its rows' clusters as they stand."""
        labels = self.add(batch)
        if labels is not None:
            return labels
        sketch = cast(Sketch, self.sketch)
        new_rows = sketch.cells.weights.sum() - sketch.clustered
        if new_rows > min(0.1 * sketch.clustered, 40 * self.count):
            sketch.clusters(_HASTE)
        return batch.nearest(sketch.centres)[0]

    def clusters(self, effort: float | None = 1) -> Cells:
        return self.sketch.clusters(effort) if self.sketch else self.means.clusters()
