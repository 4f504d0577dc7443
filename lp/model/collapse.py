"""Noticing that a solution has collapsed.

On a small-world graph, a walk forgets where it started before it meets one of a few labels. All
rows of F are then nearly equal, and the class whose labels are the best connected takes nearly
every point. The small differences between rows still tell the
classes apart, and giving each class an equal mass brings them out.

A class that really holds nearly every point gives a similar F. The graph tells the two cases
apart: real classes survive when each point repeatedly takes the class of those around it, and a
split of one class by noise does not.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from lp.operators.sparse import Sparse

from .correction import Correction, row_sums

_FEWEST_POINTS = 20  # unlabelled ones; among fewer, "nearly all" means little
_MOST_CONTRAST = 0.1  # the variance of F's rows, over that of rows which are sure of their class
_LEAST_LOSS = 0.6  # of the points that the labels' shares would give the other classes
_MOST_LABELS = 0.8  # a class with this share of the labels is expected to win nearly everywhere
_LEAST_COHESION = 0.2  # below this the graph has no groups for a correction to bring out
_STAYING = 0.25  # the weight of a point's own class, beside 1 for each neighbour's
_ROUNDS = 15
_SETTLED = 1e-3  # the share of points that change class in the last round


def winners_share(
    F: np.ndarray,
    labelled: np.ndarray,
    counts: np.ndarray,
    sample_links: Callable[[], tuple[np.ndarray, sp.csr_array]],
    threads: int,
) -> float | None:
    """If F has collapsed, the share of the unlabelled points that one class takes.

    F (n, classes) has rows that sum to 1 or 0, and `counts` are the labels a class.

    `sample_links` gives nodes and the edges among them, and is called only if F looks collapsed.
    """
    free = ~labelled & (row_sums(F) > 0)
    rows = F.compress(free, axis=0)
    if len(rows) < _FEWEST_POINTS or _contrast(rows) > _MOST_CONTRAST:
        return None
    plain = rows.argmax(axis=1)
    shares = np.bincount(plain, minlength=len(counts)) / len(plain)
    expected = counts / counts.sum()
    winner = int(shares.argmax())
    loss = np.maximum(expected - shares, 0).sum()
    if loss < _LEAST_LOSS * (1 - expected[winner]) or expected[winner] >= _MOST_LABELS:
        return None

    nodes, links = sample_links()
    evened = (F * Correction.uniform(len(counts)).factors(F)[0]).argmax(axis=1)[nodes]
    walk = _Walk(links, len(counts), threads)
    if walk.cohesion(evened) < _LEAST_COHESION:
        return None
    settled = walk.settle(evened)
    judged = free[nodes]
    if (settled == evened)[judged].sum() <= (settled == F.argmax(axis=1)[nodes])[judged].sum():
        return None
    return float(shares[winner])


def _contrast(F: np.ndarray) -> float:
    """0 if the rows are all equal, and 1 if each is sure of its class."""
    mean = np.einsum("ij->j", F) / len(F)
    square_of_mean = float(mean @ mean)
    mean_square = float(np.einsum("ij,ij->", F, F)) / len(F)
    return (mean_square - square_of_mean) / max(1 - square_of_mean, 1e-12)


class _Walk:
    """Steps along symmetric links. One that may stay put does not swing between two sides."""

    def __init__(self, links: sp.csr_array, classes: int, threads: int) -> None:
        self.links = Sparse(links, np.float32, threads)
        self.degrees = links.sum(axis=1).astype(np.float32)
        self.identity = np.eye(classes, dtype=np.float32)

    def votes(self, classes: np.ndarray) -> np.ndarray:
        return self.identity.take(classes, axis=0)

    def cohesion(self, classes: np.ndarray) -> float:
        """1 if every edge stays within a class, and 0 if only as many do as by chance."""
        votes = self.votes(classes)
        total = self.degrees.sum(dtype=float)
        within = np.einsum("ij,ij->i", votes, self.links @ votes).sum(dtype=float) / total
        shares = np.bincount(classes, self.degrees) / total
        by_chance = shares @ shares
        return float((within - by_chance) / (1 - by_chance))

    def settle(self, classes: np.ndarray) -> np.ndarray:
        """Give each point the commonest class within two steps of it, again and again."""
        scales = 1 / (self.degrees[:, None] + _STAYING)
        for _ in range(_ROUNDS):
            before = classes
            classes = self._step(self._step(self.votes(classes)) * scales).argmax(axis=1)
            if np.count_nonzero(classes != before) < _SETTLED * len(classes):
                break
        return classes

    def _step(self, votes: np.ndarray) -> np.ndarray:
        sums = self.links @ votes
        sums += _STAYING * votes
        return sums
