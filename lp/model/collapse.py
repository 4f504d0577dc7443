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

from .correction import Correction, distributions, row_sums

_FEWEST_POINTS = 20  # unlabelled ones; among fewer, "nearly all" means little
_MOST_CONTRAST = 0.1  # the variance of F's rows, over that of rows which are sure of their class
_LEAST_LOSS = 0.6  # of the points that the labels' shares would give the other classes
_MOST_LABELS = 0.8  # a class with this share of the labels is expected to win nearly everywhere
_LEAST_COHESION = 0.2  # below this the graph has no groups for a correction to bring out
_ROUNDS = 15
_SETTLED = 1e-3  # the share of points that change class in the last round


def winners_share(
    F: np.ndarray,
    labelled: np.ndarray,
    counts: np.ndarray,
    sample_links: Callable[[], tuple[np.ndarray, sp.csr_array]],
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
    evened = distributions(F.copy(), Correction.uniform(len(counts)))[nodes].argmax(axis=1)
    if _cohesion(evened, links) < _LEAST_COHESION:
        return None
    settled = _settle(evened, links, len(counts))
    judged = free[nodes]
    if (settled == evened)[judged].sum() <= (settled == F[nodes].argmax(axis=1))[judged].sum():
        return None
    return float(shares[winner])


def _contrast(F: np.ndarray) -> float:
    """0 if the rows are all equal, and 1 if each is sure of its class."""
    mean = np.einsum("ij->j", F) / len(F)
    square_of_mean = float(mean @ mean)
    mean_square = float(np.einsum("ij,ij->", F, F)) / len(F)
    return (mean_square - square_of_mean) / max(1 - square_of_mean, 1e-12)


def _cohesion(classes: np.ndarray, links: sp.csr_array) -> float:
    """1 if every edge stays within a class, and 0 if only as many do as by chance."""
    starts, ends = (classes[nodes] for nodes in links.tocoo().coords)
    shares = np.bincount(starts) / len(starts)
    by_chance = shares @ shares
    return float(((starts == ends).mean() - by_chance) / (1 - by_chance))


def _settle(classes: np.ndarray, links: sp.csr_array, count: int) -> np.ndarray:
    """Give each point the commonest class within two steps of it, again and again."""
    links = links + links.T + sp.eye_array(len(classes)) / 2
    walk = sp.csr_array(sp.diags_array(1 / links.sum(axis=1)) @ links, dtype=np.float32)
    for _ in range(_ROUNDS):
        votes = np.zeros((len(classes), count), np.float32)
        votes[np.arange(len(classes)), classes] = 1
        before = classes
        classes = (walk @ (walk @ votes)).argmax(axis=1)
        if (classes != before).mean() < _SETTLED:
            break
    return classes
