"""Approximate nearest neighbours for many points in many dimensions: an inverted file.

Points are projected on their leading principal components and split into k-means cells. Each
point is compared with the members of its nearest few cells, and its best candidates are then
ranked by their true distances. How many cells and candidates is measured on a sample whose
exact neighbours are known, so hard data costs time, not recall.
"""

import numpy as np
from scipy.linalg import eigh

from lp.gemm.centring import robust_centre, spread_rows
from lp.runtime.blas_limits import blas_threads
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from . import brute_force, screening
from .brute_force import Nearest, Shortlists, rank, shortlist
from .cells import refined
from .centres import Points

_VARIANCE_KEPT = 0.93
_STAGE_RECALL = 0.975  # for the cells, and again for the candidates
_SAMPLE = 200
_ROWS = 512
_PROJECTED_ROWS = 256  # whose centred copy stays in the cache
_MOST_CANDIDATES = 20  # for each neighbour; with more, all pairs are as quick
_MOST_WORK = 0.4  # of the products for all pairs; with more, those are as quick
_FLOAT32_REACH = 30  # in spacings from the centre: how far float32 products can rank neighbours
_SPACING_SAMPLE = 200
_LEAST_CENTRAL = 0.1  # of the rows: setting fewer apart would hardly shrink the rest


def _project(X: np.ndarray, threads: int, generator: np.random.Generator) -> np.ndarray:
    """X in its leading components."""
    some = X[generator.choice(len(X), min(len(X), 4000), replace=False)]
    centre = some.mean(axis=0, dtype=float).astype(X.dtype)
    some = (some - centre).astype(np.float32, copy=False)
    if X.shape[1] <= len(some):
        squares = map_tasks(lambda part: part.T @ part, np.array_split(some, 2), threads)
        variances, axes = eigh(squares[0] + squares[1], driver="evd")
    else:
        variances, mixtures = eigh(some @ some.T, driver="evd")
        least = max(1e-12 * variances[-1], np.finfo(np.float32).tiny)  # all rows may be equal
        axes = some.T @ (mixtures / np.sqrt(np.maximum(variances, least)))
    kept = 1 + int(np.searchsorted(np.cumsum(variances[::-1]), _VARIANCE_KEPT * variances.sum()))
    # Far-apart clusters hold the variance in a few components, which say nothing of neighbours.
    kept = min(axes.shape[1], max(kept, 64))
    axes = axes[:, -kept:].astype(np.float32)
    Z = np.empty((len(X), kept), np.float32)

    def project_block(first: int) -> None:
        rows = slice(first, first + _PROJECTED_ROWS)
        np.matmul((X[rows] - centre).astype(np.float32, copy=False), axes, out=Z[rows])

    map_tasks(project_block, range(0, len(X), _PROJECTED_ROWS), threads)
    return Z


def _calibrate(
    X: np.ndarray, Z: np.ndarray, sample: np.ndarray, count: int, threads: int
) -> tuple[np.ndarray, int]:
    """The sample's true neighbours, and how far down the ranking in Z most of them are found.

    They are looked for three times as far down as a search may go. If the projection hides some
    even from that, then the others lie too deep as well.
    """
    depth = min(len(Z), 3 * _MOST_CANDIDATES * count)
    halves = np.einsum("ij,ij->i", Z, Z) / 2

    def ranking(queries: np.ndarray) -> np.ndarray:
        return np.array([_least(halves - row, depth) for row in Z[queries] @ Z.T], np.int32)

    ranked = np.vstack(map_tasks(ranking, np.array_split(sample, min(4, len(sample))), threads))
    true = rank(X[sample], X, ranked, count, np.arange(len(sample)), threads, X.dtype).rows
    places = (true[:, :, None] == ranked[:, None]).argmax(axis=2)
    return true, 1 + int(np.quantile(places, _STAGE_RECALL))


def _least(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` least scores, in order. Quicker than `argpartition`."""
    places = np.flatnonzero(scores <= np.partition(scores, count - 1)[count - 1])
    return places[scores[places].argsort()[:count]]


def _centres(Z: np.ndarray, count: int, threads: int, generator: np.random.Generator) -> np.ndarray:
    """A few of Lloyd's steps on a sample: cells need to be compact, not optimal."""
    some = Z[generator.choice(len(Z), min(len(Z), 40 * count), replace=False)]
    points = Points(some, threads)
    seeds = some[:count].astype(float)
    return refined(points, seeds, points.nearest(seeds)[0], steps=3)


def _depth_needed(queries: np.ndarray, points: np.ndarray, wanted: np.ndarray, threads: int) -> int:
    """How far down each query's ranking of `points` to look, to find most of the `wanted`."""
    halves = np.einsum("ij,ij->i", points, points) / 2

    def places(first: int) -> list[np.ndarray]:
        scores = queries[first : first + _SAMPLE // 8] @ points.T
        np.subtract(halves, scores, scores)
        bars = np.take_along_axis(scores, wanted[first : first + len(scores)], axis=1)
        return [
            np.searchsorted(np.sort(row[row <= bar.max()]), bar)
            for row, bar in zip(scores, bars, strict=True)
        ]

    found = np.concatenate(map_tasks(places, range(0, len(queries), _SAMPLE // 8), threads))
    return 1 + int(np.quantile(found, _STAGE_RECALL))


def search(
    X: np.ndarray, count: int, threads: int, generator: np.random.Generator, progress: Progress
) -> Nearest:
    """Each point's `count` nearest, itself included. Exact where no shortcut keeps the recall.

    Rows far from the centre would spoil the projection of the rest, so they are searched apart.
    """
    radii = brute_force.distances_from(robust_centre(X)[None], X, threads)
    central = radii <= _FLOAT32_REACH * _spacing(X)
    if central.all() and (found := _search_by_cells(X, count, threads, generator, progress)):
        return found

    nearest = Nearest.empty(len(X), count)
    unsure = np.ones(len(X), bool)
    parts = [central, ~central] if _LEAST_CENTRAL <= central.mean() < 1 else []
    for part in parts:
        rows = np.flatnonzero(part)
        if len(rows) >= max(count, _SPACING_SAMPLE):
            within = search(X[rows], count, threads, generator, progress)
            nearest.fill(rows, Nearest(within.distances, rows[within.rows]))
            # By the triangle inequality, no row of the other part is closer than this.
            others = radii[~part]
            gaps = np.abs(radii[rows] - np.clip(radii[rows], others.min(), others.max()))
            unsure[rows] = within.distances[:, -1] > gaps
    if unsure.any():
        queries = X if unsure.all() else X[unsure]
        nearest.fill(unsure, screening.search(queries, X, count, threads, progress))
    return nearest


def _spacing(X: np.ndarray) -> float:
    """The usual distance from a row to the nearest other one, in a small sample."""
    sample = X[spread_rows(len(X), _SPACING_SAMPLE)]
    nearest = brute_force.search(sample, sample, min(2, len(sample)), 1, Progress())
    distances = nearest.distances[nearest.distances > 0]
    return float(np.median(distances)) if len(distances) else 0.0


def _search_by_cells(
    X: np.ndarray, count: int, threads: int, generator: np.random.Generator, progress: Progress
) -> Nearest | None:
    """None where that would not keep the recall, or would save no time."""
    with blas_threads(1):
        sample = generator.choice(len(X), min(len(X), _SAMPLE), replace=False)
        Z = _project(X, threads, generator)
        true, depth = _calibrate(X, Z, sample, count, threads)
        candidates = max(count, depth)
        if candidates > _MOST_CANDIDATES * count:
            return None
        centres = _centres(Z, int(1.5 * len(X) ** 0.5), threads, generator)
        homes = Points(Z[true.ravel()], 1).nearest(centres)[0].reshape(true.shape)
        centres = centres.astype(np.float32)
        visits = _depth_needed(Z[sample], centres, homes, 1)
        if visits * Z.shape[1] > _MOST_WORK * len(centres) * X.shape[1]:
            return None
        probes = shortlist(Z, centres, visits, threads).points
        order = np.argsort(probes[:, 0], kind="stable")
        found = _search_cells(Z, probes, order, candidates, threads, progress)
        short = np.flatnonzero(found[:, count - 1] < 0)  # their cells held too few points
        found[short] = shortlist(Z[short], Z, candidates, threads).points
    # Points that share one candidate share many, which are then still in the cache.
    order = np.lexsort((found.min(axis=1), probes[:, 0]))
    return rank(X, X, found, count, order, threads, X.dtype)


def _search_cells(
    Z: np.ndarray,
    probes: np.ndarray,
    order: np.ndarray,
    count: int,
    threads: int,
    progress: Progress,
) -> np.ndarray:
    lists = Shortlists(len(Z), count, Z.dtype)
    halves = np.einsum("ij,ij->i", Z, Z) / 2
    edges = np.searchsorted(probes[order, 0], np.arange(probes.max() + 2))

    def search_share(queries: np.ndarray) -> None:
        # A point's own cell comes first: most later candidates are then rejected by one comparison.
        for cells, offer in (
            (probes[queries, :1], lists.start),
            (probes[queries, 1:], lists.offer),
        ):
            by_cell = np.argsort(cells.astype(np.uint16), axis=None, kind="stable")
            starts = np.searchsorted(cells.ravel()[by_cell], np.arange(len(edges)))
            visitors = queries[by_cell // max(1, cells.shape[1])]
            for cell in np.flatnonzero(np.diff(starts)):
                members = order[edges[cell] : edges[cell + 1]]
                for first in range(starts[cell], starts[cell + 1], _ROWS):
                    rows = visitors[first : min(first + _ROWS, starts[cell + 1])]
                    products = Z.take(rows, axis=0) @ Z.take(members, axis=0).T
                    offer(rows, members, products, halves[members])
        progress.advance(len(queries))

    progress.stage("finding neighbours", len(Z))
    map_tasks(search_share, np.array_split(order, max(8, len(Z) // 8000)), threads)
    return lists.points
