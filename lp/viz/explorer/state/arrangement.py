"""Places in the plane at which the predicted classes lie apart."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from lp.viz import regions

ASPECT = 4 / 3  # of the picture
# In units of the distance between neighbouring islands.
_RADIUS = 0.36
_DRIFT = 0.42  # of a row that is as likely to be of another class
_JITTER = 0.012  # so that equal rows can be told apart, once zoomed in on


def by_class(X: np.ndarray, F: np.ndarray) -> np.ndarray:
    """An island for each class, given the rows X (n, features) and probabilities F (n, classes).

    Like rows lie together within an island, and a doubtful row drifts towards its second class.
    """
    F = F[:, np.unique(F.argmax(axis=1))]
    ranked = np.argsort(-F, axis=1, kind="stable")
    best = ranked[:, 0]
    second = ranked[:, min(1, F.shape[1] - 1)]
    middles = np.array([np.median(X[best == code], axis=0) for code in range(F.shape[1])])
    islands = _islands(middles)

    rows = np.arange(len(F))
    doubt = (F[rows, second] / F[rows, best].clip(1e-300))[:, None]
    towards = islands[second] - islands[best]
    towards /= np.linalg.norm(towards, axis=1, keepdims=True).clip(1e-9)
    within = _in_unit_disc(regions.project(X - middles[best]).points)
    jitter = np.random.default_rng(0).normal(0, _JITTER, within.shape)
    places = islands[best] + _DRIFT * doubt * towards + _RADIUS * (1 - 0.7 * doubt) * within
    width, height = np.ptp(places, axis=0).clip(_RADIUS)
    return places * [1, width / height / ASPECT] + jitter  # to fill the picture


def _islands(middles: np.ndarray) -> np.ndarray:
    """The central cells of a honeycomb, shared out so that like classes are neighbours."""
    count = len(middles)
    steps = np.arange(-count, count + 1)
    across, up = (grid.ravel() for grid in np.meshgrid(steps, steps))
    cells = np.column_stack([across + up / 2, up * np.sqrt(3) / 2])
    from_centre = np.linalg.norm((cells - [0.5, 0.1]) / [ASPECT, 1], axis=1)
    cells = cells[np.argsort(from_centre, kind="stable")[:count]]
    if count < 3:
        return cells
    # The total of squared distances has the same best assignment at any scale and shift.
    costs = cdist(regions.project(middles).points, cells, "sqeuclidean")
    return cells[linear_sum_assignment(costs)[1]]


def _in_unit_disc(points: np.ndarray) -> np.ndarray:
    points = points - np.median(points, axis=0)
    spreads = np.quantile(np.abs(points), 0.9, axis=0)
    points /= np.where(spreads > 0, spreads, 1)
    lengths = np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
    return points * np.tanh(0.8 * lengths) / lengths
