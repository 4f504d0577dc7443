"""The ways that only large inputs take, made to run on small ones."""

import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import splu
from sklearn.datasets import make_blobs, make_moons
from sklearn.neighbors import kneighbors_graph

import lp
from lp.datasets import hide_labels
from lp.graphs import narrow
from lp.model import suggest
from lp.solvers import class_blocks


def spread(W, given, alpha):
    scale = sp.diags_array(W.sum(axis=1) ** -0.5)
    Y = 1.0 * (given[:, None] == np.arange(given.max() + 1))
    F = splu((sp.eye_array(len(Y)) - alpha * scale @ W @ scale).tocsc()).solve(Y)
    return F / F.sum(axis=1, keepdims=True)


def neighbour_graph(X):
    W = sp.csr_array(kneighbors_graph(X, 8))
    return W.maximum(W.T)


@pytest.mark.parametrize("bandwidth", [0.012, 0.03])
def test_a_thinned_graph_keeps_the_solution_of_weakly_tied_points(bandwidth):
    X, y = make_moons(500, noise=0.1, random_state=0)
    X[1] = X[0] + 0.003  # a close pair, whose walks are very long
    partial = hide_labels(y, per_class=3)
    W = narrow.weights(X, bandwidth**-2, partial >= 0, np.inf)
    assert W.nnz < 0.7 * np.count_nonzero(oracles.rbf(X, bandwidth))
    options = {"class_prior": None, "solver": "direct"}
    thinned = lp.LabelPropagation("precomputed", **options).fit(W, partial)
    expected = oracles.harmonic_extended(X, partial, bandwidth)
    assert_allclose(thinned.label_distributions_, expected, rtol=0, atol=1e-12)
    assert narrow.weights(X, bandwidth**-2, partial >= 0, 500) is None


@pytest.mark.filterwarnings("ignore:.*no path")
def test_the_default_bandwidth_agrees_with_the_dense_elimination():
    X, y = make_moons(4000, noise=0.1, random_state=0)
    partial = hide_labels(y, per_class=5)
    model = lp.LabelPropagation("rbf").fit(X, partial)
    dense = lp.LabelPropagation("rbf", solver="direct").fit(X, partial)
    assert model.converged_
    assert_array_equal(model.reached_, dense.reached_)
    assert_allclose(model.label_distributions_, dense.label_distributions_, rtol=0, atol=1e-6)


@pytest.mark.parametrize("alpha", [None, 0.99])
def test_blocks_of_classes_give_the_solution_on_any_threads(monkeypatch, alpha):
    monkeypatch.setattr(class_blocks, "_FEWEST_CELLS", 0)
    X, y = make_blobs(1200, 10, centers=40, cluster_std=5, random_state=0)
    W = neighbour_graph(X)
    partial = hide_labels(y, per_class=2)
    model = lp.LabelSpreading(alpha=alpha) if alpha else lp.LabelPropagation()
    model.set_params(kernel="precomputed", solver="cg", class_prior=None)
    expected = spread(W, partial, alpha) if alpha else oracles.harmonic_lu(W.toarray(), partial)
    F = model.set_params(n_jobs=2).fit(W, partial).label_distributions_
    assert model.converged_
    assert model.n_iter_ > 1
    assert_allclose(F, expected, rtol=0, atol=1e-6)
    assert_array_equal(F, model.set_params(n_jobs=1).fit(W, partial).label_distributions_)


@pytest.mark.parametrize(("features", "alpha"), [(2, 0.9), (2, 0.99), (8, 0.9999)])
def test_spreading_is_proven_in_few_steps_without_elimination(features, alpha):
    X = np.random.default_rng(0).random((2500, features))
    W = neighbour_graph(X)
    partial = np.r_[0, 1, 2, np.full(len(X) - 3, -1)]
    model = lp.LabelSpreading("precomputed", alpha=alpha, solver="cg", class_prior=None)
    model.fit(W, partial)
    assert model.converged_
    assert 1 < model.n_iter_ < 400
    assert_allclose(model.label_distributions_, spread(W, partial, alpha), rtol=0, atol=1e-6)


def test_suggesting_searches_no_more_and_follows_the_whole_walk(monkeypatch):
    X, y = make_blobs(3000, 2, centers=5, random_state=0)
    model = lp.LabelPropagation().fit(X, hide_labels(y, per_class=2))
    monkeypatch.delattr("lp.neighbors.search.Neighbors.of_each")
    whole = model.suggest(20)
    monkeypatch.setattr(suggest, "_LARGE", 0)
    assert len(set(model.suggest(20)) & set(whole)) >= 18
