"""From the solver's F to distributions: class-mass correction, and how it magnifies errors."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln

from lp.gemm.centring import spread_rows
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered
from lp.solvers.problem import UNDERFLOW

type ClassPrior = str | ArrayLike | None

_ROWS_JUDGED = 2000
_FULL_LEAD = 3.0  # in log-odds: rows this decided can bear the whole prior
_ODDS_OF_ORDINARY = 5  # that a class is of the mean size, before its count is seen


class Correction(NamedTuple):
    """Multiplies class c's column by (prior_c / mass_c)^strength (Zhu, Ghahramani, Lafferty 2003).

    From few labels, F is nearly one constant row, and that constant says more about where the
    labels fell than about any point.
    """

    prior: np.ndarray
    strength: float = 1.0
    rounds: int = 3  # scaling rows to sum 1 undoes part of each round
    tempered: bool = False  # whether the prior counts only as far as F's rows differ

    @classmethod
    def uniform(cls, classes: int, strength: float = 1.0, rounds: int = 3) -> Self:
        return cls(np.full(classes, 1 / classes), strength, rounds)

    def factors(self, F: np.ndarray, sizes: np.ndarray | float = 1.0) -> tuple[np.ndarray, float]:
        """The columns' factors, and their relative error for each unit of error in F."""
        factors = np.ones(F.shape[1], F.dtype)
        drift = 0.0
        prior = self.prior
        for _ in range(self.rounds):
            masses, total, largest = _masses(F, factors, np.atleast_1d(sizes))
            masses = np.maximum(masses, UNDERFLOW)
            drift += total / masses.min() + factors.sum() * largest
            if self.tempered and np.ptp(prior) > 0:
                prior = self.prior ** _decidedness(F, masses**-self.strength)
            factors[:] = (prior / masses) ** self.strength
            factors /= factors.max()
        return factors, drift * self.strength


def _decidedness(F: np.ndarray, factors: np.ndarray) -> float:
    """From 0 to 1: how far a typical row's best class leads, once the columns have these factors.

    Beside nearly flat rows, a full prior would give its commonest class nearly every point. The
    result goes in steps, so that a small error in F seldom changes it.
    """
    rows = F[spread_rows(len(F), _ROWS_JUDGED)] * (factors / factors.max())
    sums = rows.sum(axis=1, keepdims=True)
    reached = sums[:, 0] > UNDERFLOW
    best_two = np.sort(rows[reached] / sums[reached], axis=1)[:, -2:]
    leads = np.diff(np.log(best_two + 1e-3))
    return min(1.0, round(16 * np.median(leads) / _FULL_LEAD) / 16) if len(leads) else 1.0


def choose(
    class_prior: ClassPrior | Correction, counts: np.ndarray, dimension: float | None
) -> Correction | None:
    """`counts` are the labels a class, and `dimension` is the data's if the graph is automatic."""
    if class_prior is None or isinstance(class_prior, Correction):
        return class_prior
    if not isinstance(class_prior, str):
        prior = np.asarray(class_prior, float)
        if prior.shape != counts.shape or not (np.isfinite(prior) & (prior > 0)).all():
            raise ValueError(
                f"class_prior must be {len(counts)} positive numbers, not {class_prior!r}"
            )
        return Correction(prior / prior.sum())
    if class_prior == "uniform":
        return Correction.uniform(len(counts))
    if class_prior != "auto":
        raise ValueError(
            f'class_prior must be "auto", "uniform", None or an array, not {class_prior!r}'
        )
    if not dimension:
        return None
    # With few dimensions and many labels a walk soon meets a nearby one, so the masses are real.
    strength = min(1.0, dimension**2 / (4 * float(counts.mean())))
    return Correction(likely_shares(counts), strength, rounds=1, tempered=True)


def likely_shares(counts: np.ndarray) -> np.ndarray:
    """The labels' proportions, evened out as far as chance could explain their differences.

    Each count moves towards the mean count by the product of two probabilities. One is that all
    classes are of one size, where the alternative is that any shares are equally likely. The other
    is that this count is Poisson about the mean, where the alternative is a geometric law.
    """
    total = counts.sum()
    classes = len(counts)
    mean = counts.mean()
    orderings = gammaln(counts + 1)
    any_shares = gammaln(classes) + orderings.sum() - gammaln(total + classes)
    all_equal = expit(-total * np.log(classes) - any_shares)
    poisson_over_geometric = (counts + 1) * np.log1p(mean) - mean - orderings
    ordinary = expit(poisson_over_geometric + np.log(_ODDS_OF_ORDINARY))
    shares = counts + all_equal * ordinary * (mean - counts)
    return shares / shares.sum()


@tiered(NUMPY_CELLS)
def row_sums(F: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(F))
    for i in range(len(F)):
        for c in range(F.shape[1]):
            sums[i] += F[i, c]
    return sums


@stand_in(row_sums)
def _numpy_row_sums(F: np.ndarray) -> np.ndarray:
    return F.sum(axis=1, dtype=float)


@tiered(NUMPY_CELLS)
def _normalize(F: np.ndarray) -> None:
    for i, total in enumerate(row_sums(F)):
        scale = 1 / total if total > UNDERFLOW else 0.0
        for c in range(F.shape[1]):
            F[i, c] *= scale


@stand_in(_normalize)
def _numpy_normalize(F: np.ndarray) -> None:
    sums = F.sum(axis=1, dtype=float, keepdims=True)
    F *= np.where(sums > UNDERFLOW, 1 / sums, 0)


@tiered(NUMPY_CELLS)
def _masses(
    F: np.ndarray, factors: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """F's column sums, once each row times `factors` is scaled to its size (or the only size).

    Also the sum and the largest of those scales.
    """
    masses = np.zeros(F.shape[1])
    total = largest = 0.0
    for i in range(len(F)):
        weighted = 0.0
        for c in range(F.shape[1]):
            weighted += F[i, c] * factors[c]
        scale = sizes[min(i, len(sizes) - 1)] / weighted if weighted > UNDERFLOW else 0.0
        for c in range(F.shape[1]):
            masses[c] += scale * F[i, c]
        total += scale
        largest = max(largest, scale)
    return masses, total, largest


@stand_in(_masses)
def _numpy_masses(
    F: np.ndarray, factors: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, float, float]:
    weighted = F @ factors.astype(float)
    scales = np.where(weighted > UNDERFLOW, sizes / weighted, 0)
    return scales @ F, scales.sum(), scales.max(initial=0)


def distributions(
    F: np.ndarray, correction: Correction | None = None, sizes: np.ndarray | float = 1.0
) -> np.ndarray:
    """Scale F's rows, in place, to sum to 1. Rows that no label reached become zero.

    In a class's mass, each row counts as `sizes` points.
    """
    _normalize(F)
    if correction is not None:
        F *= correction.factors(F, sizes)[0]
        _normalize(F)
    return F


def allowed_error(F: np.ndarray, correction: Correction | None, tol: float) -> float:
    """An error in the entries of F that moves `distributions(F)` by at most `tol`.

    To first order, scaling a row to sum 1 multiplies an error by at most (sum of the column
    factors) / (the scaled row's sum), and a relative error e in the factors adds e / 2.
    """
    if not len(F) or not row_sums(F).min() > UNDERFLOW:
        return 0.0
    factors, drift = correction.factors(F) if correction else (np.ones(F.shape[1]), 0.0)
    gain = factors.sum() / np.einsum("ij,j->i", F, factors).min() + drift / 2
    return 0.9 * min(tol, 0.05) / gain
