"""Exact nearest neighbours from float32 products, which take half the time of float64 ones.

Each query gets a few spare candidates, and they are ranked by their true distances. If the last
candidate's score, less all that rounding can have added, is beyond the neighbours, then so is every
point that was left out. The other queries are searched again in float64.
"""

import numpy as np

from lp.gemm.centring import robust_centre, spread_rows
from lp.runtime.progress import Progress

from . import brute_force
from .brute_force import Nearest

_SPARE = 8
_SAMPLE = 128
_LEAST_SURE = 0.7  # of a sample. Many equal distances, or far-apart groups, leave too few.
_UNDERFLOW = 1e-30
_OVERFLOW = 1e30


def search(Q: np.ndarray, X: np.ndarray, count: int, threads: int, progress: Progress) -> Nearest:
    """The `count` rows of X that are nearest to each row of Q."""
    origin = robust_centre(X)
    points = _rounded(X, origin)

    def screen(queries: np.ndarray, progress: Progress) -> tuple[Nearest, np.ndarray]:
        moved = points if queries is X else _rounded(queries, origin)
        lists = brute_force.shortlist(moved, points, count + _SPARE, threads, progress)
        order = np.arange(len(queries))
        nearest = brute_force.rank(queries, X, lists.points, count, order, threads)
        radii = nearest.distances[:, -1]
        squared_norms = np.einsum("ij,ij->i", moved, moved, dtype=float)
        # A point within the radius is at most `reach` long, together with the query.
        squared_reach = (2 * np.sqrt(squared_norms) + radii) ** 2
        rounding = (X.shape[1] + 4) * float(np.finfo(np.float32).eps) * squared_reach + _UNDERFLOW
        left_out = squared_norms + 2.0 * lists.scores[:, -1].astype(float) - rounding
        return nearest, (radii**2 < left_out) & (squared_reach < _OVERFLOW)

    if screen(Q[spread_rows(len(Q), _SAMPLE)], Progress.silent())[1].mean() < _LEAST_SURE:
        return brute_force.search(Q, X, count, threads, progress)
    progress.stage("finding neighbours", len(Q))
    nearest, sure = screen(Q, progress)
    if not sure.all():
        nearest.fill(~sure, brute_force.search(Q[~sure], X, count, threads, progress))
    return nearest


def _rounded(X: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """X - origin in float32. A coordinate that would overflow stays far from all sure queries."""
    moved = np.empty(X.shape, np.float32)
    with np.errstate(over="ignore"):
        np.subtract(X, origin, out=moved, casting="same_kind")
    return np.clip(moved, -1e16, 1e16, out=moved)
