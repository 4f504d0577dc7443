"""A classifier's scores, and the probabilities that its held-out labels support."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lp.gemm.centring import spread_rows
from lp.model.softmax import softmax
from lp.runtime.arrays import Seed

FOLDS = 5
_SHARPNESSES = np.geomspace(0.02, 8, 61)
_USUAL_SHARPNESS = {10: 0.8, 40: 1.15, 100: 1.45}  # by the number of labels
_SPREAD = 0.35  # of the logarithm of the sharpness, among tables
_MOST_SCORES = 100_000  # that the sharpness is fitted to


@dataclass(frozen=True, eq=False)
class Evidence:
    """Scores are logarithms of probabilities, up to a factor and a constant."""

    codes: np.ndarray  # (rows,): each given label's class, or -1
    scores: np.ndarray  # (rows, classes)
    held_out: np.ndarray  # some labelled rows
    held_out_scores: np.ndarray  # (those, classes), each made without the row's own label

    @cached_property
    def sharpness(self) -> float:
        """The factor that makes scores calibrated: temperature scaling (Guo et al. 2017).

        A few labels that happen all to be predicted would make it infinite, so it has a prior.
        """
        some = spread_rows(len(self.held_out), _MOST_SCORES // self.scores.shape[1])
        scores = self.held_out_scores[some]
        own = np.arange(len(scores)), self.codes[self.held_out[some]]
        fits = [np.log(softmax(factor * scores)[own] + 1e-3).sum() for factor in _SHARPNESSES]
        prior = log_heavy_tailed(np.log(_SHARPNESSES / self.usual(_USUAL_SHARPNESS)) / _SPREAD)
        return float(np.exp(softmax((prior + fits)[None])[0] @ np.log(_SHARPNESSES)))

    def usual(self, by_labels: dict[int, float]) -> float:
        """A prior's centre, for as many labels as were given. From few, scores are too sure."""
        labels = np.count_nonzero(self.codes >= 0)
        return float(np.interp(labels, list(by_labels), list(by_labels.values())))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * scores.astype(float))

    @cached_property
    def distributions(self) -> np.ndarray:
        """(rows, classes). A given label is certain."""
        distributions = np.ascontiguousarray(self.probabilities(self.scores))
        known = np.flatnonzero(self.codes >= 0)
        distributions[known] = 0
        distributions[known, self.codes[known]] = 1
        return distributions

    @cached_property
    def doubts(self) -> np.ndarray:
        """(rows,): how strongly the other rows speak against each label, from 0 to 1, or NaN.

        Nothing speaks against a class's only label.
        """
        doubts = np.where(self.codes >= 0, 0.0, np.nan)
        own = np.arange(len(self.held_out)), self.codes[self.held_out]
        doubts[self.held_out] = 1 - self.probabilities(self.held_out_scores)[own]
        return doubts

    def suspects(self, count: int) -> np.ndarray:
        rows = np.sort(self.held_out)
        return rows[np.argsort(-self.doubts[rows], kind="stable")[:count]]


def rows_to_hold_out(codes: np.ndarray, seed: Seed) -> np.ndarray:
    """In an order in which every `FOLDS`-th one makes a fold with its share of each class."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(codes >= 0))
    rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]  # a class's only label must stay
    return rows[np.argsort(codes[rows], kind="stable")]


def log_heavy_tailed(deviations: np.ndarray) -> np.ndarray:
    """Student's density with 4 degrees of freedom: a prior that strong evidence overrules."""
    return -2.5 * np.log1p(deviations**2 / 4)
