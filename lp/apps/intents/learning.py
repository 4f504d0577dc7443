"""From unit vectors and a few labels to a small classifier.

The pool is all the training points, labelled or not. It is learnt from in three steps.

1. Propagation follows the data's shape, but leaks between near classes. Logistic regression does
   not leak, but sees only the labelled points. The product of the two labels the pool.
2. k-means picks representatives of the pool. Ridge regression learns how each should vote.
3. The votes correct the pool's labels, and are then learnt again from the corrected labels.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from lp.model.correction import Correction, distributions
from lp.model.estimator import LabelSpreading
from lp.neighbors.brute_force import shortlist
from lp.neighbors.cells import quantize
from lp.neighbors.centres import Points
from lp.neighbors.search import Neighbors
from lp.runtime.blas_limits import blas_threads
from lp.runtime.machine import require_memory
from lp.runtime.progress import Progress

_NEIGHBOURS = 15
_ALPHA = 0.9  # of label spreading

_FEWEST_REPRESENTATIVES = 300
_MOST_REPRESENTATIVES = 2000
_MEMBERS = 7  # points for each representative, between those limits

# The weight of each source in the log odds.
_REGRESSION_WEIGHT = 0.5
_PROPAGATION_WEIGHT = 0.4
_VOTE_WEIGHT = 20.0
_TEMPERATURE = 1.9  # divides the final log odds, so that probabilities match the accuracy

_SHARPNESS = 0.7  # how quickly a vote fades as the cosine falls
_RIDGE = 0.1
_GIVEN_WEIGHT = 5  # of a labelled point, against a confident guess
_ROUNDS = 3

_BALANCE = 0.8  # 1 would force classes of equal size
_BALANCING_ROUNDS = 10
_SKEW = 0.3  # the variance of the classes' log sizes beyond which they are truly unequal

_UNUSUAL = 0.05  # the share of the pool that lies as far out as a rejected utterance
_FAR = 0.25  # the share of labelled examples that lie as far from all others as a new topic
_LEAST_TOPIC = 5  # points


class Scores(NamedTuple):
    probabilities: np.ndarray  # (n, classes)
    owners: np.ndarray  # (n,), of each point's nearest representative
    cosines: np.ndarray  # (n,), to that representative


@dataclass
class Classifier:
    """Log odds = exp(s (x . representatives - 1)) votes + x slopes + intercepts."""

    representatives: np.ndarray  # (R, features), unit rows
    votes: np.ndarray  # (R, classes)
    slopes: np.ndarray  # (features, classes)
    intercepts: np.ndarray
    sharpness: np.ndarray  # s
    owners: np.ndarray  # each representative's class, or -1 - the number of its new topic
    least_cosine: np.ndarray  # below this, an utterance is like nothing in the pool

    def __call__(self, X: np.ndarray) -> Scores:
        cosines = X @ self.representatives.T
        nearness = np.exp(self.sharpness * (cosines - 1))
        odds = nearness @ self.votes + X @ self.slopes + self.intercepts
        probabilities = softmax(odds.astype(float), axis=1)
        return Scores(probabilities, self.owners[cosines.argmax(axis=1)], cosines.max(axis=1))


class Learnt(NamedTuple):
    classifier: Classifier
    codes: np.ndarray  # each point's class
    topics: np.ndarray  # each point's new topic, or -1


def learn(X: np.ndarray, codes: np.ndarray, threads: int, seed: int) -> Learnt:
    """X is (n, features), with unit rows. `codes` are the classes from 0, or -1 for no label."""
    require_room(len(X))
    W = _graph(X, threads, seed)
    topics = _new_topics(X, W, codes >= 0, threads)
    representatives = _representatives(X, threads, seed)
    slopes, intercepts = _regression(X, codes)
    with blas_threads(threads):
        linear = X @ slopes + intercepts
        cosines = X @ representatives.T
        balance = _balance(linear)
        spread = _propagated(W, codes, balance, threads)
        nearest = cosines.argmax(axis=1)
        least_cosine = _least_cosine(cosines, nearest)
        Z, root = _whitened(cosines, representatives)
        whitened_votes, found = _vote(Z, codes, linear, spread, balance)
        votes = la.solve_triangular(root, whitened_votes, lower=True, trans="T")
    classifier = Classifier(
        representatives=representatives,
        votes=votes / _TEMPERATURE,
        slopes=_REGRESSION_WEIGHT * slopes / _TEMPERATURE,
        intercepts=_REGRESSION_WEIGHT * intercepts / _TEMPERATURE,
        sharpness=np.array(_SHARPNESS, np.float32),
        owners=_owners(nearest, len(representatives), found, topics),
        least_cosine=least_cosine,
    )
    return Learnt(classifier, found, topics)


def require_room(size: int) -> None:
    needed = 16.0 * size * _MOST_REPRESENTATIVES
    require_memory(needed, f"Learning from {size:,} texts", "Use fewer.")


def _graph(X: np.ndarray, threads: int, seed: int) -> sp.csr_array:
    """Row i holds the cubed cosines of point i's nearest neighbours."""
    size = len(X)
    count = min(_NEIGHBOURS, size - 1, max(2, size // 8))
    search = "approximate" if size > 10_000 else "exact"
    with Progress() as progress:
        distances, neighbours = Neighbors(X).of_each(count, search, threads, seed, progress)
    weights = np.maximum(1 - distances**2 / 2, 0.01) ** 3
    row_starts = np.arange(size + 1) * count
    return sp.csr_array((weights.ravel(), neighbours.ravel(), row_starts), (size, size))


def _new_topics(X: np.ndarray, W: sp.csr_array, known: np.ndarray, threads: int) -> np.ndarray:
    """Each point's topic, largest first, or -1: groups of neighbours, all far from every label."""
    # A point's support is its cosine to the nearest labelled point other than itself.
    cosines = 0.5 - shortlist(X, X[known], 2, threads).scores
    support = np.where(known, cosines[:, 1], cosines[:, 0])
    steps = normalize(W, "l1")
    smoothed = steps @ (steps @ support)
    unsupported = smoothed < np.quantile(support[known], _FAR)
    beside_no_label = steps @ known == 0
    far = np.flatnonzero(unsupported & beside_no_label & ~known)

    among = W[far][:, far]
    mutual = among.multiply(among.T)
    _, groups = connected_components(mutual, directed=False)
    sizes = np.bincount(groups)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    large_enough = sizes[groups] >= max(_LEAST_TOPIC, len(X) / 1000)
    topics = np.full(len(X), -1)
    topics[far] = np.where(large_enough, ranks[groups], -1)
    return topics


def _representatives(X: np.ndarray, threads: int, seed: int) -> np.ndarray:
    count = min(max(_FEWEST_REPRESENTATIVES, len(X) // _MEMBERS), _MOST_REPRESENTATIVES)
    return normalize(quantize(Points(X, threads), count, seed)).astype(np.float32)


def _regression(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (features, classes) and intercepts (classes,), from the labelled points alone."""
    known = codes >= 0
    # scikit-learn warns when there are many classes for few examples, which is usual here.
    with blas_threads(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        regression = LogisticRegression(C=100, max_iter=300).fit(X[known], codes[known])
    slopes = regression.coef_.T
    intercepts = regression.intercept_
    if len(regression.classes_) == 2:  # scikit-learn gives only the second class's odds
        slopes = slopes * [-0.5, 0.5]
        intercepts = intercepts * [-0.5, 0.5]
    return slopes.astype(np.float32), intercepts.astype(np.float32)


def _balance(odds: np.ndarray) -> float:
    """How far to even out the classes. A few labels skew their sizes a little, but not a lot."""
    sizes = np.bincount(odds.argmax(axis=1), minlength=odds.shape[1]) + 1
    skew = float(np.log(sizes).var(ddof=1) / _SKEW)
    return _BALANCE / (1 + skew**4)


def _propagated(W: sp.csr_array, codes: np.ndarray, balance: float, threads: int) -> np.ndarray:
    """The logarithm of each class's share. A class that does not reach a point is not ruled out."""
    model = LabelSpreading(
        "precomputed", alpha=_ALPHA, class_prior=None, solver="cg", tol=1e-3, n_jobs=threads
    )
    # It warns of unreached points, which are left to the regression.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model.fit(W + W.T, codes)
    F = model.label_distributions_.astype(np.float32)
    F = distributions(F, Correction.uniform(F.shape[1], balance, rounds=1))
    F[~model.reached_] = 0
    return np.log(F + 1e-3 * F.max(axis=1, keepdims=True) + 1e-20)


def _balanced(odds: np.ndarray, balance: float) -> np.ndarray:
    """Probabilities, scaled part of the way to classes of equal size."""
    P = softmax(odds, axis=1) + np.float32(1e-12)
    return distributions(P, Correction.uniform(P.shape[1], balance, _BALANCING_ROUNDS))


def _least_cosine(cosines: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """The cosine to the nearest representative below which a new point is unusual.

    A point of the pool helped to place its own representative, so its second nearest is used.
    """
    own = np.arange(len(cosines)), nearest
    own_cosines = cosines[own]
    cosines[own] = -1  # changed and put back, because a copy would be large
    second = cosines.max(axis=1)
    cosines[own] = own_cosines
    return np.array(np.quantile(second, _UNUSUAL))


def _whitened(cosines: np.ndarray, representatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nyström's features Z = K L^-T, which overwrite `cosines`, and L.

    K is the kernel between points and representatives, and L L^T is that among representatives.
    Ridge regression on Z is kernel ridge regression, and is well enough conditioned for float32.
    """
    among = representatives.astype(float) @ representatives.T.astype(float)
    kernel = np.exp(_SHARPNESS * (among - 1)) + 1e-5 * np.eye(len(among))
    root = la.cholesky(kernel, lower=True).astype(np.float32)
    K = np.exp(_SHARPNESS * (cosines - 1), out=cosines)
    Z = la.solve_triangular(root, K.T, lower=True, overwrite_b=True, check_finite=False).T
    return Z, root


def _vote(
    Z: np.ndarray, codes: np.ndarray, linear: np.ndarray, spread: np.ndarray, balance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Votes for the features Z, which are overwritten, and the classes that they were fitted to.

    `linear` and `spread` are the log odds by regression and by propagation, (n, classes).
    """
    known = codes >= 0
    one_hot = np.eye(linear.shape[1], dtype=np.float32)

    def probabilities(odds: np.ndarray) -> np.ndarray:
        return _balanced(odds + _PROPAGATION_WEIGHT * spread, balance)

    # Doubtful points count less. Their weights stay fixed, so one factorization serves all rounds.
    F = probabilities(linear)
    trust = np.where(known, np.float32(_GIVEN_WEIGHT**0.5), F.max(axis=1))[:, None]
    Z *= trust
    factor = la.cho_factor((Z.T @ Z).astype(float) + _RIDGE * np.eye(Z.shape[1]))

    def fitted_to(F: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = np.where(known, codes, F.argmax(axis=1))
        solution = la.cho_solve(factor, Z.T @ (one_hot[found] * trust))
        return _VOTE_WEIGHT * solution.astype(np.float32), found

    votes, found = fitted_to(F)
    for _ in range(_ROUNDS - 1):
        odds = _REGRESSION_WEIGHT * linear + Z @ votes / trust
        votes, found = fitted_to(probabilities(odds))
    return votes, found


def _owners(nearest: np.ndarray, count: int, found: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """For each of `count` representatives, its members' commonest class, or -1 - their topic."""
    classes = found.max() + 1
    groups = np.where(topics >= 0, classes + topics, found)
    tally = sp.csr_array((np.ones(len(groups)), (nearest, groups)), (count, groups.max() + 1))
    commonest = tally.argmax(axis=1)
    return np.where(commonest < classes, commonest, classes - 1 - commonest)
