"""From unit vectors and a few labels to a small classifier.

Propagation follows the data's shape but leaks between near classes. Logistic regression does not
leak but sees only the labels. Their product labels the pool, the pool then teaches a vote among
its representatives, and that vote corrects the pool's labels in turn.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ...estimator import LabelSpreading
from ...graphs.brute_force import shortlist
from ...graphs.neighbors import Neighbors
from ...kernels.blas_limits import blas_threads
from ...kernels.machine import require_memory
from ...progress import Progress
from ..kmeans.cells import quantize
from ..kmeans.nearest import Points

_MOST_REPRESENTATIVES, _FEWEST, _MEMBERS = 2000, 300, 7
_NEIGHBOURS, _ALPHA = 15, 0.9
_SHARES = 0.5, 0.4, 20.0  # of the regression, the propagation and the vote, in log odds
_BALANCE = 0.8  # 1 would force classes of equal size
_SKEW = 0.3  # the variance of the classes' log sizes beyond which they are truly unequal
_SHARPNESS, _RIDGE, _GIVEN_WEIGHT, _ROUNDS = 0.7, 0.1, 5, 3
_TEMPERATURE = 1.9  # makes the probabilities match the accuracy
_UNUSUAL = 0.05  # the share of the pool that lies as far out as a rejected utterance
_FAR = 0.25  # the share of labelled examples that lie as far from all others as a new topic
_LEAST_TOPIC = 5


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

    def __call__(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Probabilities; and the nearest representative's owner, and its cosine."""
        cosines = X @ self.representatives.T
        odds = (
            np.exp(self.sharpness * (cosines - 1)) @ self.votes + X @ self.slopes + self.intercepts
        )
        return softmax(odds.astype(float), axis=1), self.owners[cosines.argmax(1)], cosines.max(1)


def require_room(size: int) -> None:
    require_memory(
        16.0 * size * _MOST_REPRESENTATIVES, f"Learning from {size:,} texts", "Use fewer."
    )


def _graph(X: np.ndarray, threads: int, seed: int, progress: Progress) -> sp.csr_array:
    count = min(_NEIGHBOURS, len(X) - 1, max(2, len(X) // 8))
    search = "approximate" if len(X) > 10_000 else "exact"
    distances, rows = Neighbors(X).of_each(count, search, threads, seed, progress)
    weights = np.maximum(1 - distances**2 / 2, 0.01) ** 3  # of the cosine
    return sp.csr_array(
        (weights.ravel(), rows.ravel(), np.arange(len(X) + 1) * count), (len(X),) * 2
    )


def _balance(odds: np.ndarray) -> float:
    """How far to even out the classes. A few labels skew their sizes a little, but not a lot."""
    sizes = np.bincount(odds.argmax(axis=1), minlength=odds.shape[1]) + 1
    return _BALANCE / (1 + float(np.log(sizes).var(ddof=1) / _SKEW) ** 4)


def _propagated(W: sp.csr_array, codes: np.ndarray, balance: float, threads: int) -> np.ndarray:
    """The logarithm of each class's share. A class that does not reach a point is not ruled out."""
    model = LabelSpreading(
        "precomputed", alpha=_ALPHA, class_prior=None, solver="cg", tol=1e-3, n_jobs=threads
    )
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # unreached points are left to the regression
        F = model.fit(W + W.T, codes).label_distributions_.astype(np.float32)
    F = F / F.sum(axis=0) ** balance * model.reached_[:, None]
    return np.log(F + 1e-3 * F.max(axis=1, keepdims=True) + 1e-20)


def _balanced(odds: np.ndarray, balance: float) -> np.ndarray:
    """Probabilities, scaled part of the way to classes of equal size (a damped Sinkhorn)."""
    P = softmax(odds, axis=1) + np.float32(1e-12)
    scales = np.ones(P.shape[1], P.dtype)
    for _ in range(10):
        sizes = 1 / (P @ scales) @ P
        scales = (sizes.mean() / sizes) ** balance
    return normalize(P * scales, "l1")


def _new_topics(X: np.ndarray, W: sp.csr_array, known: np.ndarray, threads: int) -> np.ndarray:
    """Each point's topic, largest first, or -1: groups of neighbours, all far from every label."""
    cosines = 0.5 - shortlist(X, X[known], 2, threads).scores
    support = np.where(known, cosines[:, 1], cosines[:, 0])  # an example does not support itself
    limit, steps = np.quantile(support[known], _FAR), normalize(W, "l1")
    far = np.flatnonzero((steps @ (steps @ support) < limit) & (steps @ known == 0) & ~known)
    among = W[far][:, far]
    groups = connected_components(among.multiply(among.T), directed=False)[1]
    sizes, topics = np.bincount(groups), np.full(len(X), -1)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    topics[far] = np.where(sizes[groups] >= max(_LEAST_TOPIC, len(X) / 1000), ranks[groups], -1)
    return topics


def learn(
    X: np.ndarray, codes: np.ndarray, threads: int, seed: int
) -> tuple[Classifier, np.ndarray, np.ndarray]:
    """The classifier, each point's class, and each point's new topic or -1. -1 is no label."""
    require_room(len(X))
    known, classes = codes >= 0, np.eye(codes.max() + 1, dtype=np.float32)
    with Progress() as progress:
        W = _graph(X, threads, seed, progress)
    topics = _new_topics(X, W, known, threads)
    count = min(max(_FEWEST, len(X) // _MEMBERS), _MOST_REPRESENTATIVES)
    R = normalize(quantize(Points(X, threads), count, seed)).astype(np.float32)
    with (
        blas_threads(1),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):  # many classes, few examples
        regression = LogisticRegression(C=100, max_iter=300).fit(X[known], codes[known])
    slopes, intercepts = regression.coef_.T, regression.intercept_
    if len(classes) == 2:  # scikit-learn gives only the second class's odds
        slopes, intercepts = slopes * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    slopes, intercepts = slopes.astype(np.float32), intercepts.astype(np.float32)

    with blas_threads(threads):
        linear, Z = X @ slopes + intercepts, X @ R.T
        spread, members = (
            _propagated(W, codes, balance := _balance(linear), threads),
            Z.argmax(axis=1),
        )
        # A point helped to place its own representative, so the next one shows what is usual.
        own, Z[np.arange(len(X)), members] = Z.max(axis=1), -1
        least = np.quantile(Z.max(axis=1), _UNUSUAL)
        Z[np.arange(len(X)), members] = own
        # Kernel ridge regression on the representatives (Nyström), whitened to suit float32.
        among = np.exp(_SHARPNESS * (R.astype(float) @ R.T.astype(float) - 1)) + 1e-5 * np.eye(
            len(R)
        )
        root = la.cholesky(among, lower=True).astype(np.float32)
        np.exp(_SHARPNESS * (Z - 1), out=Z)
        Z = la.solve_triangular(root, Z.T, lower=True, overwrite_b=True, check_finite=False).T
        odds = linear
        for turn in range(_ROUNDS):
            F = _balanced(odds + _SHARES[1] * spread, balance)
            F[known] = classes[codes[known]]
            if turn == 0:  # doubtful points count less; fixed weights let one factor serve
                trust = np.where(known, np.float32(_GIVEN_WEIGHT**0.5), F.max(axis=1))[:, None]
                Z *= trust
                factor = la.cho_factor((Z.T @ Z).astype(float) + _RIDGE * np.eye(len(R)))
            found = F.argmax(axis=1)
            vote = _SHARES[2] * la.cho_solve(factor, Z.T @ (classes[found] * trust)).astype(
                np.float32
            )
            odds = _SHARES[0] * linear + Z @ vote / trust
        votes = la.solve_triangular(root, vote, lower=True, trans="T")

    kinds = np.where(topics >= 0, len(classes) + topics, found)
    owners = sp.csr_array((np.ones(len(X)), (members, kinds)), (len(R), kinds.max() + 1)).argmax(
        axis=1
    )
    owners = np.where(owners < len(classes), owners, len(classes) - 1 - owners)
    parts = votes, _SHARES[0] * slopes, _SHARES[0] * intercepts
    votes, slopes, intercepts = (part / _TEMPERATURE for part in parts)
    sharpness = np.array(_SHARPNESS, np.float32)
    return (
        Classifier(R, votes, slopes, intercepts, sharpness, owners, np.array(least)),
        found,
        topics,
    )
