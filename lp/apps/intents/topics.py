"""Groups of texts that seem to be of a class that nobody labelled.

Labels miss parts of every class by chance, so it is not enough that a group has none. A candidate
is more likely to be a class of its own if more labels were due in it, if few of its links lead to
any one class, and if no labelled text lies in it. One that is far from every label counts anyway.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.special import expit
from sklearn.preprocessing import normalize

from .pool import Pool, members

_LEAST_SIZE = 5  # texts
_LEAST_DUE = 0.7  # labels
# Logistic regression on the signs in `_chances`, fitted on the development splits.
_SLOPES = np.array([1.3, 1.5, -1.9, -0.8])
_INTERCEPT = -8.7
_FAR = 0.25  # a cosine to the nearest labelled text that hardly any part of a labelled class has
_CHANCE_IF_FAR = 0.9
_LIKELY = 0.5
_NEARLY_SURE = 0.85
# The candidates' shares of the pool, weighted by their squared chances, seldom add up to this when
# every class has labels.
_BY_CHANCE = 0.021
_STARVED = 0.15  # of the size that a class's number of labels suggests
_COVERAGE = 0.84  # of the unlabelled classes' texts, as expected from the chances


class Topics(NamedTuple):
    numbers: np.ndarray  # each point's topic, or -1
    chances: np.ndarray  # that each topic is a class of its own, the highest first

    def owners(self, pool: Pool) -> np.ndarray:
        """For each representative, -1 - n if most of its points are in a likely topic n, or 0."""
        likely = int(np.count_nonzero(self.chances > _LIKELY))
        groups = np.where(self.numbers < likely, self.numbers + 1, 0)
        tally = members(pool.cells, len(pool.representatives)) @ members(groups, likely + 1).T
        return -tally.toarray().argmax(axis=1)


def find_topics(pool: Pool, codes: np.ndarray) -> Topics:
    X = pool.smoothed
    known = codes >= 0
    classes = codes.max() + 1
    homes = np.where(known, codes, _nearest_mean(X, _nearest_mean(X, codes)))  # with no topics
    due = _labels_due(homes, known)
    branches = _branches(X, pool.cells, known)
    held = members(branches, branches.max() + 1)
    is_far = _cosines_to_labels(held @ X, X[known]) < _FAR
    is_core = (held.sum(axis=1) >= _LEAST_SIZE) & (is_far | (held @ due >= _LEAST_DUE))
    cores = _places(branches, np.flatnonzero(is_core))
    # The groups are the classes and then the candidates.
    seeds = np.where(cores >= 0, classes + cores, codes)
    groups = _nearest_mean(X, _nearest_mean(X, seeds))
    chances = _chances(pool.W, seeds, groups, codes, due)
    shares = np.bincount(groups, minlength=seeds.max() + 1)[classes:] / len(X)

    def regrown(offered: np.ndarray) -> np.ndarray:
        """Each point's candidate, or -1, once those that are not offered have given theirs up."""
        kept = (groups < classes) | np.isin(groups - classes, offered)
        nearest = _nearest_mean(X, np.where(known, codes, np.where(kept, groups, -1)))
        return np.where(known | (nearest < classes), -1, nearest - classes)

    chances[_usurpers(regrown(_worth_offering(chances, shares)), homes, known)] = 0
    chances = np.maximum(chances, _CHANCE_IF_FAR * is_far[is_core])
    offered = _worth_offering(chances, shares)
    numbers = np.full(len(chances) + 1, -1)  # the last is for points in no candidate
    numbers[offered] = np.arange(len(offered))
    return _without_small(numbers[regrown(offered)], chances[offered])


def _usurpers(candidates: np.ndarray, homes: np.ndarray, known: np.ndarray) -> list[int]:
    """Candidates that would leave a class with little but its examples, and so are that class.

    That happens if the examples are in another style or language than the other texts.
    """
    left = np.bincount(homes, (candidates < 0) & ~known)
    usual = np.bincount(homes, known) * (~known).sum() / known.sum()
    found = []
    for home in np.flatnonzero(left < _STARVED * usual):
        taken = candidates[(homes == home) & (candidates >= 0)]
        if len(taken):
            found.append(int(np.bincount(taken).argmax()))
    return found


def _without_small(numbers: np.ndarray, chances: np.ndarray) -> Topics:
    sizes = np.bincount(numbers[numbers >= 0], minlength=len(chances))
    kept = np.flatnonzero(sizes >= _LEAST_SIZE)
    return Topics(_places(numbers, kept), chances[kept])


def _places(groups: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Each group's place among the sorted numbers `kept`, or -1."""
    return np.where(np.isin(groups, kept), kept.searchsorted(groups), -1)


def _chances(
    W: sp.csr_array, seeds: np.ndarray, groups: np.ndarray, codes: np.ndarray, due: np.ndarray
) -> np.ndarray:
    """For each candidate, the probability that it is a class of its own."""
    known = codes >= 0
    classes = codes.max() + 1
    count = seeds.max() + 1
    grown = members(np.where(known, codes, groups), count)
    links = (grown[classes:] @ W @ grown.T).toarray()
    to_one_class = links[:, :classes].max(axis=1) / (links.sum(axis=1) + 1e-9)
    signs = [
        np.log(grown[classes:] @ due + 1e-9),
        np.log(members(seeds, count)[classes:] @ due),
        np.log(to_one_class + 0.02),
        np.bincount(groups[known], minlength=count)[classes:],
    ]
    return expit(_SLOPES @ signs + _INTERCEPT)


def _worth_offering(chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Candidates, the likeliest first. Doubtful ones count only if classes are clearly missing."""
    order = np.argsort(-chances, kind="stable")
    if chances**2 @ shares < _BY_CHANCE:
        return order[chances[order] > _NEARLY_SURE]
    expected = (chances * shares)[order]
    needed = expected.cumsum() - expected < _COVERAGE * expected.sum()
    return order[needed | (chances[order] > _LIKELY)]


def _nearest_mean(X: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each point, the group whose mean is nearest: one step of k-means."""
    present = np.unique(groups[groups >= 0])
    means = normalize(members(groups, present[-1] + 1)[present] @ X)
    return present[(X @ means.T).argmax(axis=1)]


def _labels_due(homes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each point's chance of having been labelled. It is less in a class that is very large."""
    rates = np.bincount(homes, known) / np.bincount(homes)
    return np.minimum(2 * rates[homes], known.mean())


def _cosines_to_labels(sums: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    return (sums @ labelled.T).max(axis=1) / (np.linalg.norm(sums, axis=1) + 1e-9)


def _branches(X: np.ndarray, cells: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each point, the largest branch of Ward's tree that holds it and no label, or -1."""
    cells = np.unique(cells, return_inverse=True)[1]
    count = int(cells.max()) + 1
    means = normalize(members(cells, count) @ X).astype(float)
    distances = np.sqrt(np.maximum(2 - 2 * means @ means.T, 0))
    branch = np.arange(count)  # of each cell
    labelled = list(np.bincount(cells, known) > 0)
    merges = linkage(squareform(distances, checks=False), "ward") if count > 1 else np.empty((0, 4))
    for left, right in merges[:, :2].astype(int):
        labelled.append(labelled[left] or labelled[right])
        if not labelled[-1]:
            branch[(branch == left) | (branch == right)] = len(labelled) - 1
    return _places(branch[cells], np.unique(branch[~np.array(labelled)[branch]]))
