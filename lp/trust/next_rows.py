"""Which rows to label next."""

import numpy as np

from lp.gemm.centring import spread_rows

_CANDIDATES = 4000
_MOST_LABELLED = 2000  # that distances are measured to
_EXPLORATION = 1.0


def next_rows(
    points: np.ndarray,
    stretch: np.ndarray,
    distributions: np.ndarray,
    known: np.ndarray,
    count: int,
) -> np.ndarray:
    """Up to `count` rows that are in doubt, and far from the labelled rows and from each other."""
    others = np.flatnonzero(~known)
    best_two = np.sort(distributions[others], axis=1)[:, -2:]
    doubt = 1 - (best_two[:, 1] - best_two[:, 0])
    room = max(_CANDIDATES, 2 * count) // 2
    chosen = np.union1d(np.argsort(-doubt, kind="stable")[:room], spread_rows(len(others), room))
    candidates = points[others[chosen]] * stretch
    doubt = doubt[chosen]

    labelled = np.flatnonzero(known)
    labelled = points[labelled[spread_rows(len(labelled), _MOST_LABELLED)]] * stretch
    gaps = _squared_distances(candidates, labelled).min(axis=1)
    picks: list[int] = []
    for _ in range(min(count, len(others))):
        worth = doubt * gaps ** (_EXPLORATION / 2)
        worth[picks] = -1
        picks.append(int(worth.argmax()))
        gaps = np.minimum(gaps, _squared_distances(candidates, candidates[picks[-1:]])[:, 0])
    return others[chosen[picks]]


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", others, others)
    return np.maximum(squares - 2 * points @ others.T, 0)
