"""How right the filled rows are likely to be.

The share of held-out labels that were predicted would be a poor estimate: it is noisy, and too low
if the labels were chosen for being hard. So those labels only say how far a confidence can be
believed, and that is applied to the confidences of the filled rows themselves:

    logit P(right) = shift + slope * logit(confidence)

The interval comes from the posterior of the shift and the slope.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, expit, log_expit, logit, ndtr

from lp.gemm.centring import spread_rows
from lp.model.softmax import softmax

from .evidence import Evidence, log_heavy_tailed

_SHIFTS, _SLOPES = (
    grid.ravel() for grid in np.meshgrid(np.linspace(-3, 2, 41), np.geomspace(0.04, 4, 41))
)
# These five were fitted on the development tables.
_SHIFT_SPREAD = 0.25
_SLOPE_SPREAD = 0.58  # of its logarithm
_USUAL_SLOPES = {10: 0.6, 40: 1.2, 100: 1.5}  # by the number of labels
_UNEXPLAINED = 1.4  # in log-odds, at one label a class: all folds share one draw of labels
_SUGGESTED_WEIGHT = 0.2  # a suggested row was chosen for being unlike the other labelled ones
_LEVELS = np.linspace(-5, 7, 49)  # of log-odds, to which the confidences are rounded
_SAMPLE = 20_000
_FEWEST_LABELS = 10
_CHANCE = 0.01  # that labels with no pattern are said to have one


@dataclass(frozen=True)
class Accuracy:
    """Shares of the rows with no label, from 0 to 1. `low` to `high` is a 90% interval."""

    estimate: float
    low: float
    high: float
    baseline: float  # of always guessing the commonest class
    caveat: str = ""  # says if the labels are too few, or the result is no better than that

    def __str__(self) -> str:
        line = (
            f"About {self.estimate:.0%} of the filled rows are right (90% interval: {self.low:.0%} "
            f"to {self.high:.0%}); always guessing the commonest class gets {self.baseline:.0%}."
        )
        return f"{line} {self.caveat}".strip()


def estimate_accuracy(evidence: Evidence, suggested: np.ndarray) -> Accuracy:
    """`suggested` marks the rows that were not chosen at large."""
    filled = np.flatnonzero(evidence.codes < 0)
    # With no row to fill, the estimate is for new rows that are like the given ones.
    scores = evidence.held_out_scores
    if len(filled) or not len(scores):
        rows = filled if len(filled) else np.arange(len(evidence.codes))
        scores = evidence.scores[rows[spread_rows(len(rows), _SAMPLE)]]

    weights = np.where(suggested[evidence.held_out], _SUGGESTED_WEIGHT, 1)
    posterior = _posterior(evidence, weights)
    chances = expit(_SHIFTS[:, None] + _SLOPES[:, None] * _LEVELS)
    shares = np.bincount(_levels(scores), minlength=len(_LEVELS)) / len(scores)
    means = chances @ shares
    variances = chances * (1 - chances) @ shares
    labels_a_class = (weights.sum() + 10) / min(scores.shape[1], 10)  # more average out
    unexplained = (_UNEXPLAINED * variances) ** 2 / labels_a_class
    deviations = np.sqrt(variances / (len(filled) or np.inf) + unexplained) + 5e-4
    accuracies = np.linspace(0, 1, 401)
    likely = posterior > 1e-6
    below = ndtr((accuracies[:, None] - means[likely]) / deviations[likely]) @ posterior[likely]
    low, estimate, high = np.interp([0.05, 0.5, 0.95], below, accuracies).tolist()

    commonest, baseline = _commonest(evidence, scores, suggested)
    caveat = _caveat(evidence, commonest, overlaps=low <= baseline)
    return Accuracy(estimate, low, high, baseline, caveat)


def _levels(scores: np.ndarray) -> np.ndarray:
    """The nearest of `_LEVELS` to each row's confidence."""
    odds = logit(softmax(scores).max(axis=1).astype(float)).clip(_LEVELS[0], _LEVELS[-1])
    return np.rint((odds - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0])).astype(int)


def _posterior(evidence: Evidence, weights: np.ndarray) -> np.ndarray:
    """The probability of each pair of a shift and a slope."""
    levels = _levels(evidence.held_out_scores)
    right = evidence.held_out_scores.argmax(axis=1) == evidence.codes[evidence.held_out]
    odds = _SHIFTS[:, None] + _SLOPES[:, None] * _LEVELS
    fits = log_expit(odds) @ np.bincount(levels, weights * right, len(_LEVELS))
    fits += log_expit(-odds) @ np.bincount(levels, weights * ~right, len(_LEVELS))
    fits += log_heavy_tailed(_SHIFTS / _SHIFT_SPREAD)
    fits += log_heavy_tailed(np.log(_SLOPES / evidence.usual(_USUAL_SLOPES)) / _SLOPE_SPREAD)
    return softmax(fits[None])[0]


def _commonest(evidence: Evidence, scores: np.ndarray, suggested: np.ndarray) -> tuple[int, float]:
    """The commonest class among the filled rows, and its share of them.

    The predicted shares are corrected by how far they are off on the labels chosen at large.
    """
    shares = evidence.probabilities(scores).mean(axis=0)
    at_large = ~suggested[evidence.held_out]
    counts = np.bincount(evidence.codes[evidence.held_out[at_large]], minlength=len(shares))
    predicted = evidence.probabilities(evidence.held_out_scores[at_large]).sum(axis=0)
    shares += (counts - predicted) / (at_large.sum() + 2)
    return int(shares.argmax()), float(min(shares.max(), 1))


def _caveat(evidence: Evidence, commonest: int, *, overlaps: bool) -> str:
    truth = evidence.codes[evidence.held_out]
    if len(truth) < _FEWEST_LABELS:
        return "The labels are too few to tell: label more rows."
    right = evidence.held_out_scores.argmax(axis=1) == truth
    wins = np.count_nonzero(right & (truth != commonest))
    losses = np.count_nonzero(~right & (truth == commonest))
    if wins <= losses:
        return "The result is no better than that guess."
    if overlaps or bdtr(losses, wins + losses, 0.5) > _CHANCE:  # the sign test
        return "It may be no better than that guess: the labels are too few to tell."
    return ""
