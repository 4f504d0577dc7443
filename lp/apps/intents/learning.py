"""From a pool of unit vectors and a few labels to a small classifier, in three steps.

1. Propagation follows the data's shape, but leaks between near classes. Logistic regression does
   not leak, but sees only the labelled points. The product of the two labels the pool.
2. Ridge regression learns how each of the pool's representatives should vote.
3. The votes correct the pool's labels, and are then learnt again from the corrected labels.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from lp.model.correction import Correction, distributions
from lp.model.estimator import LabelSpreading
from lp.runtime.blas_limits import blas_threads

from .pool import SHARPNESS, Pool, members

_ALPHA = 0.9  # of label spreading

# The weight of each source in the log odds.
_REGRESSION_WEIGHT = 0.5
_PROPAGATION_WEIGHT = 0.2
_VOTE_WEIGHT = 20.0
_TEMPERATURE = 1.9  # divides the final log odds, so that probabilities match the accuracy
_ROUNDS = 3

_BALANCING_ROUNDS = 40
_SKEW = 0.22  # the variance of the classes' log sizes beyond which they are truly unequal

_LIKE_A_NAME = 10  # points of the pool that stand for a class's name
_TELLING = 1 / 3  # how far from chance to perfect the names alone must classify the examples


class Scores(NamedTuple):
    probabilities: np.ndarray  # (n, classes)
    nearest: np.ndarray  # (n,), each point's nearest representative
    cosines: np.ndarray  # (n,), to that representative


@dataclass
class Classifier:
    """Log odds = exp(s (x . representatives - 1)) votes + x slopes + intercepts."""

    representatives: np.ndarray  # (R, features), unit rows
    votes: np.ndarray  # (R, classes)
    slopes: np.ndarray  # (features, classes)
    intercepts: np.ndarray
    sharpness: np.ndarray  # s

    def __call__(self, X: np.ndarray) -> Scores:
        cosines = X @ self.representatives.T
        nearest = cosines.argmax(axis=1)
        to_nearest = cosines[np.arange(len(X)), nearest]
        cosines -= 1  # in place, because it is large
        cosines *= self.sharpness
        odds = np.exp(cosines, out=cosines) @ self.votes + X @ self.slopes + self.intercepts
        return Scores(softmax(odds.astype(float), axis=1), nearest, to_nearest)


class Learnt(NamedTuple):
    classifier: Classifier
    codes: np.ndarray  # each point's class


def learn(pool: Pool, codes: np.ndarray, names: np.ndarray | None = None) -> Learnt:
    """`codes` are the classes from 0, or -1 for no label. `names` are their names' vectors."""
    slopes, intercepts = _regression(*_examples(pool, codes, names))
    with blas_threads(pool.threads):
        linear = pool.smoothed @ slopes + intercepts
        balance = _balance(linear)
        spread = _PROPAGATION_WEIGHT * _propagated(pool.W, codes, balance, pool.threads)
        odds = linear
        for _ in range(_ROUNDS):
            found = np.where(codes >= 0, codes, _balanced(odds + spread, balance).argmax(axis=1))
            votes, voted = pool.ridge(members(found, linear.shape[1]))
            odds = _REGRESSION_WEIGHT * linear + _VOTE_WEIGHT * voted
    classifier = Classifier(
        representatives=pool.representatives,
        votes=_VOTE_WEIGHT * votes / _TEMPERATURE,
        slopes=_REGRESSION_WEIGHT * slopes / _TEMPERATURE,
        intercepts=_REGRESSION_WEIGHT * intercepts / _TEMPERATURE,
        sharpness=np.array(SHARPNESS, np.float32),
    )
    return Learnt(classifier, found)


def _examples(
    pool: Pool, codes: np.ndarray, names: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The labelled points and their classes. A telling name counts as two more examples."""
    known = codes >= 0
    # Smoothing helps by way of the unlabelled points. Among labelled ones, it only blurs.
    share = np.float32(known.mean())
    X = normalize(share * pool.X[known] + (1 - share) * pool.smoothed[known])
    if names is None or not _are_telling(names, pool.X[known], codes[known]):
        return X, codes[known]
    named = np.flatnonzero(names.any(axis=1))
    count = min(_LIKE_A_NAME, 1 + len(codes) // (4 * len(names)))
    nearest = np.argpartition(-names[named] @ pool.X.T, count - 1, axis=1)[:, :count]
    in_pool = normalize(names[named] + (1 - share) * pool.smoothed[nearest].mean(axis=1))
    return np.vstack([X, names[named], in_pool]), np.concatenate([codes[known], named, named])


def _are_telling(names: np.ndarray, X: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the nearest name is often an example's own, as it is not with codes such as "B7"."""
    right = (X @ names.T).argmax(axis=1) == codes
    chance = np.bincount(codes).max() / len(codes)
    is_no_luck = binom.sf(right.sum() - 1, len(codes), chance) < 0.01
    return bool(is_no_luck and right.mean() >= chance + _TELLING * (1 - chance))


def _regression(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (features, classes) and intercepts (classes,)."""
    # scikit-learn warns when there are many classes for few examples, which is usual here.
    with blas_threads(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        regression = LogisticRegression(C=50, max_iter=300).fit(X, codes)
    slopes = regression.coef_.T
    intercepts = regression.intercept_
    if len(regression.classes_) == 2:  # scikit-learn gives only the second class's odds
        slopes = slopes * [-0.5, 0.5]
        intercepts = intercepts * [-0.5, 0.5]
    return slopes.astype(np.float32), intercepts.astype(np.float32)


def _balance(odds: np.ndarray) -> float:
    """How far to even out the classes, up to 1. A few labels skew their sizes only a little."""
    sizes = np.bincount(odds.argmax(axis=1), minlength=odds.shape[1]) + 1
    skew = float(np.log(sizes).var(ddof=1) / _SKEW)
    return float(np.exp(-(skew**2)))


def _propagated(W: sp.csr_array, codes: np.ndarray, balance: float, threads: int) -> np.ndarray:
    """The logarithm of each class's share. A class that does not reach a point is not ruled out."""
    model = LabelSpreading(
        "precomputed", alpha=_ALPHA, class_prior=None, solver="cg", tol=1e-3, n_jobs=threads
    )
    # It warns of unreached points, which are left to the regression.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model.fit(W, codes)
    F = model.label_distributions_.astype(np.float32)
    F = distributions(F, Correction.uniform(F.shape[1], balance, rounds=1))
    F[~model.reached_] = 0
    return np.log(F + 1e-3 * F.max(axis=1, keepdims=True) + 1e-20)


def _balanced(odds: np.ndarray, balance: float) -> np.ndarray:
    """Probabilities, scaled part of the way to classes of equal size."""
    P = softmax(odds, axis=1) + np.float32(1e-12)
    return distributions(P, Correction.uniform(P.shape[1], balance, _BALANCING_ROUNDS))
