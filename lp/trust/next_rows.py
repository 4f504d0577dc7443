"""Which rows to label next."""

import numpy as np

from lp.gemm.centring import spread_rows

from .evidence import Evidence

_CANDIDATES = 750  # of the most doubtful rows, and as many again from all over the table
_MOST_LABELLED = 5000  # that distances are measured to
_LEAST_DOUBT = 0.25  # a class with no label yet may be predicted, wrongly, with great confidence


def next_rows(
    evidence: Evidence, points: np.ndarray, count: int, stretch: np.ndarray | float = 1.0
) -> np.ndarray:
    """Up to `count` doubtful rows, each of which brings a label closer to many other such rows."""
    others = np.flatnonzero(evidence.codes < 0)
    best_two = np.sort(evidence.distributions[others], axis=1)[:, -2:]
    doubt = _LEAST_DOUBT + 1 - (best_two[:, 1] - best_two[:, 0])
    ranked = np.argsort(-doubt, kind="stable")
    candidates = np.union1d(ranked[:_CANDIDATES], spread_rows(len(others), _CANDIDATES))

    labelled = np.flatnonzero(evidence.codes >= 0)
    labelled = labelled[spread_rows(len(labelled), _MOST_LABELLED)]
    some = points[others[candidates]] * stretch
    gaps = _distances(some, points[labelled] * stretch).min(axis=1)
    picks = candidates[_cover(_distances(some, some), gaps, doubt[candidates], count)]
    return others[np.concatenate([picks, ranked[~np.isin(ranked, picks)]])[:count]]


def _cover(distances: np.ndarray, gaps: np.ndarray, doubt: np.ndarray, count: int) -> list[int]:
    """Greedy facility location. `gaps` are the rows' distances to their nearest label."""

    def closed_gaps(rows: np.ndarray) -> np.ndarray:
        """How far a label on each row would close these rows' gaps, weighted by their doubt."""
        return doubt[rows] @ np.maximum(gaps[rows, None] - distances[rows], 0)

    gains = closed_gaps(np.arange(len(gaps)))
    picks = []
    for _ in range(min(count, len(gaps))):
        pick = int(np.argmax(gains * doubt))
        closer = np.flatnonzero(distances[pick] < gaps)
        gains -= closed_gaps(closer)
        gaps[closer] = distances[pick, closer]
        gains += closed_gaps(closer)
        gains[pick] = -np.inf
        picks.append(pick)
    return picks


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", others, others)
    squares -= 2 * points @ others.T
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
