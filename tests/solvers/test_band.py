"""Elimination within a band of the full graph, and conjugate gradients' float32 direction."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lp
from lp.solvers import direct


def strip(size, length, seed=0):
    """Points in a long rectangle, with a few labels at each end."""
    X = np.random.default_rng(seed).random((size, 2)) * [3, length]
    partial = np.full(size, -1)
    along = X[:, 1].argsort()
    partial[along[:3]] = 0
    partial[along[-3:]] = 1
    return X, partial


def solved(X, partial, **options):
    model = lp.LabelPropagation("rbf", bandwidth=1, class_prior=None, **options)
    return model.fit(X, partial).label_distributions_


@pytest.fixture
def bands(monkeypatch):
    used = []
    solve = direct._solve_band
    monkeypatch.setattr(direct, "_solve_band", lambda *args: used.append(args[3]) or solve(*args))
    return used


@settings(max_examples=25)
@given(st.integers(250, 600), st.floats(5, 90), st.sampled_from(["auto", "direct"]))
def test_a_band_has_the_full_solution(size, length, solver):
    X, partial = strip(size, length, size)
    expected = oracles.harmonic_lu(oracles.rbf(X, 1), partial)
    assert_allclose(solved(X, partial, solver=solver), expected, rtol=0, atol=1e-9)


def test_a_long_strip_needs_one_narrow_band(bands):
    solved(*strip(600, 90))
    (band,) = bands
    assert (band.ends - np.arange(len(band.ends))).max() < 200


@pytest.mark.parametrize("gap", [5.5, 6.9, 8, 20])
def test_a_group_that_hangs_on_slight_weights_gets_them_all(bands, gap):
    """With equal gaps on both sides, a weight that one side lacks would tip the group."""
    X, partial = strip(600, 60)
    X[:, 1] += gap * np.digitize(X[:, 1], [20, 40])
    expected = oracles.harmonic_extended(X, partial, 1)
    assert_allclose(solved(X, partial), expected, rtol=0, atol=1e-12)
    assert len(bands) == 2


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
@pytest.mark.parametrize("spreading", [False, True])
def test_conjugate_gradients_take_weights_beyond_float32(scale, spreading):
    X, partial = strip(300, 6)
    W = oracles.knn(X, 1, 12)
    options = {"solver": "cg", "class_prior": None}
    if spreading:
        model = lp.LabelSpreading("precomputed", alpha=0.99, **options)
        expected = oracles.spread(W, partial, 0.99)
    else:
        model = lp.LabelPropagation("precomputed", **options)
        expected = oracles.harmonic_lu(W, partial)
    model.fit(scale * W, partial)
    assert model.n_iter_ > 1
    assert_allclose(model.label_distributions_, expected, rtol=0, atol=1e-6)
