"""Lloyd's algorithm, for points that fit in memory."""

from itertools import islice

import numpy as np

from lp.neighbors.cells import Cells, lloyd_steps, open_more
from lp.neighbors.centres import Points
from lp.runtime.progress import Progress

from . import weighted

_MOST_STEPS = 300
_SEEDS = 4  # for each cluster
_SETTLED = 1e-5  # of the inertia: a step that gains less is the last
Clustering = tuple[Cells, np.ndarray, np.ndarray]  # with each row's cluster and squared distance


def lloyd(points: Points, count: int, generator: np.random.Generator) -> Clustering:
    """It starts from the clusters of a few seeds, as k-means|| does (Bahmani et al. 2012)."""
    none = np.empty((0, points.X.shape[1]))
    seeds, labels, _ = open_more(points, none, _SEEDS * count, generator, at_once=count)
    start = weighted.cluster(Cells.at(seeds).absorb(points.X, labels), count, none, 0.2, generator)
    labels, squared = points.nearest(start.centres)
    inertia = squared.sum()
    with Progress() as progress:
        progress.stage("k-means", _MOST_STEPS)
        for step in islice(lloyd_steps(points, start.centres, labels), _MOST_STEPS):
            if not step.moved or inertia - step.inertia <= _SETTLED * inertia:
                break
            inertia = step.inertia
            progress.advance(1)
    return assign_all(points, step.cells.centres, count, generator)


def assign_all(
    points: Points, centres: np.ndarray, count: int, generator: np.random.Generator
) -> Clustering:
    """Give each row to its nearest centre. A centre that gets no row is moved onto one."""
    while True:
        centres, labels, squared = open_more(points, centres, count, generator)
        clusters = Cells(centres, np.bincount(labels, minlength=len(centres)).astype(float))
        if clusters.weights.all():
            return clusters, labels, squared
        centres = clusters.filled().centres
