"""Simulated classifiers, whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import softmax

from lp.trust.accuracy import estimate_accuracy
from lp.trust.evidence import Evidence


def simulated(seed, labels, overconfidence=1.0, *, hardest=False):
    """The evidence, the true classes, and the true probabilities."""
    generator = np.random.default_rng(seed)
    scores = generator.normal(0, 2.5, (4000, 3)) + np.array([2, 0, 0])
    chances = softmax(scores, axis=1)
    truth = (generator.random((4000, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    held_out = np.arange(labels)
    if hardest:
        held_out[labels // 4 :] = labels + chances[labels:].max(axis=1).argsort()[: labels * 3 // 4]
    codes = np.full(4000, -1)
    codes[held_out] = truth[held_out]
    scores *= overconfidence
    return Evidence(codes, scores, held_out, scores[held_out]), truth, chances


@pytest.mark.parametrize("overconfidence", [0.4, 1, 4])
def test_calibration_finds_the_true_probabilities(overconfidence):
    evidence, _, chances = simulated(0, 1000, overconfidence)
    assert np.abs(evidence.distributions - chances)[1000:].mean() < 0.02


@pytest.mark.parametrize("hardest", [False, True])
def test_the_interval_covers_the_truth_even_from_the_hardest_labels(hardest):
    covered = []
    for seed in range(100):
        overconfidence = np.random.default_rng([seed, 1]).lognormal(0, 0.3)
        evidence, truth, _ = simulated(seed, 60, overconfidence, hardest=hardest)
        found = estimate_accuracy(evidence, (np.arange(4000) >= 15) & hardest)
        right = (evidence.scores.argmax(axis=1) == truth)[evidence.codes < 0].mean()
        covered.append(found.low <= right <= found.high)
        assert found.high - found.low < (0.5 if hardest else 0.35)
    assert np.mean(covered) >= 0.85


def test_the_interval_narrows_and_the_baseline_is_the_commonest_share():
    evidence, truth, _ = simulated(0, 1500)
    found = estimate_accuracy(evidence, np.zeros(4000, bool))
    assert found.high - found.low < 0.06
    assert found.baseline == pytest.approx(np.mean(truth == 0), abs=0.02)
    assert found.caveat == ""
