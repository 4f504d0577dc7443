"""Which columns are likely to tell the classes apart.

A few labels are weak evidence, so the unlabelled rows give a prior: columns that depend on the
class depend on each other, and one that is unrelated to all the others is probably noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, logsumexp

from lp.gemm.centring import spread_rows

_PARTNERS = 1000  # the most features that each one is compared with
_PRIOR_IF_LINKED = 0.8
_PRIOR_IF_ALONE = 0.1
_PRIOR_COLUMNS = 4  # how many columns' worth of evidence those priors are
_EFFECTS = (0.1, 0.5, 3.0)  # the variance between the classes' means, over that within a class


@dataclass(frozen=True, eq=False)
class Layout:
    """What is known of the points' coordinates without any label. Each array has one entry each."""

    column: np.ndarray  # of the table
    is_vector: np.ndarray  # part of a text's vector, whose coordinates mean nothing alone
    linked: np.ndarray  # whether its column is correlated with another, beyond chance

    @classmethod
    def of(cls, sample: np.ndarray, column: np.ndarray, is_vector: np.ndarray) -> Self:
        standard = _standardized(np.clip(_standardized(sample), -3, 3))
        partners = spread_rows(len(column), _PARTNERS)
        correlations = np.abs(standard.T @ standard[:, partners]) / len(sample)
        correlations[column[:, None] == column[partners]] = 0
        by_chance = (np.sqrt(2 * np.log(len(column))) + 2) / np.sqrt(len(sample))
        linked = (correlations.max(axis=1) > by_chance) | is_vector
        return cls(column, is_vector, np.bincount(column, linked)[column] > 0)

    @property
    def widths(self) -> np.ndarray:
        return np.bincount(self.column)[self.column]

    def mean_by_column(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.column, values)[self.column] / self.widths


def _standardized(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)


def relevance(points: np.ndarray, Y: np.ndarray, layout: Layout) -> np.ndarray:
    """For each coordinate, the chance that its column depends on the class, over the largest."""
    evidence = np.log(layout.mean_by_column(np.exp(_log_bayes_factors(points, Y).clip(-30, 30))))
    chances = np.zeros(len(evidence))
    for group, prior in ((layout.linked, _PRIOR_IF_LINKED), (~layout.linked, _PRIOR_IF_ALONE)):
        columns = 1 / layout.widths[group]
        share = prior
        for _ in range(8):  # the share of relevant columns in the group is itself estimated
            chances[group] = expit(evidence[group] + logit(share))
            relevant = chances[group] @ columns + _PRIOR_COLUMNS * prior
            share = relevant / (columns.sum() + _PRIOR_COLUMNS)
    return chances / chances.max()


def _log_bayes_factors(points: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """One-way analysis of variance: normally distributed class means, against a single mean."""
    centred = points - points.mean(axis=0, dtype=float)
    counts = Y.sum(axis=0, dtype=float)
    means = Y.T @ centred / counts[:, None]
    total = np.einsum("ij,ij->j", centred, centred) + 1e-9
    within = np.maximum(total - counts @ means**2, 0)
    factors = []
    for effect in _EFFECTS:
        precisions = counts / (1 + effect * counts)
        between = precisions @ (means - precisions @ means / precisions.sum()) ** 2
        penalty = np.log1p(effect * counts).sum() - np.log(len(Y) / precisions.sum())
        unexplained = np.maximum((within + between) / total, 1e-12)
        factors.append(-(penalty + (len(Y) - 1) * np.log(unexplained)) / 2)
    return logsumexp(factors, axis=0) - np.log(len(_EFFECTS))
