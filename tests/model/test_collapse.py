"""From few labels on a small-world graph, one class must not take everything unnoticed."""

import os
import warnings
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_classification
from sklearn.neighbors import kneighbors_graph

import lp
from lp import LabelPropagation
from lp.datasets import hide_labels, network_with_hubs

pytestmark = pytest.mark.filterwarnings("error::lp.CollapseWarning", "ignore::lp.UnreachedWarning")


def citations(name):
    folder = Path(os.environ.get("LP_DATA", "data"), "networks", name)
    if not folder.is_dir():
        pytest.skip(f"needs networks/{name} in LP_DATA")
    nodes, edges = pd.read_csv(folder / "nodes.csv"), pd.read_csv(folder / "edges.csv")
    W = sp.csr_array((np.ones(len(edges)), (edges.source, edges.target)), (len(nodes),) * 2)
    return W, nodes["class"].where(nodes.split == "train"), nodes


def test_a_network_with_hubs_is_corrected_and_says_so():
    W, y = network_with_hubs(20_000, [0.25] * 4, 0)
    partial = hide_labels(y, per_class=5)
    plain = LabelPropagation("precomputed", class_prior=None).fit(W, partial)
    assert (plain.transduction_ == y).mean() < 0.5
    with pytest.warns(lp.CollapseWarning, match='was corrected, as by class_prior="uniform"'):
        model = LabelPropagation("precomputed").fit(W, partial)
    assert model.converged_ and (model.transduction_ == y).mean() > 0.9


@pytest.mark.parametrize("solver", ["auto", "cg", "iterate"])
@pytest.mark.parametrize("form", ["sparse", "dense", "function"])
def test_the_corrected_solution_is_within_tol(solver, form):
    W, y = network_with_hubs(800, [0.5, 0.5], 1)
    W = W + sp.diags_array([[1.0] * 799] * 2, offsets=[1, -1]) / 100  # so that all are reached
    partial = hide_labels(y, per_class=2)
    expected = oracles.harmonic_lu(W.toarray() - np.diag(W.diagonal()), partial)
    for _ in range(3):
        expected /= expected.sum(axis=0)
        expected /= expected.sum(axis=1, keepdims=True)
    kernel = (lambda fitted, new: W) if form == "function" else "precomputed"
    with pytest.warns(lp.CollapseWarning):
        model = LabelPropagation(kernel, solver=solver, max_iter=10**5)
        model.fit(W if form == "sparse" else W.toarray(), partial)
    assert_allclose(model.label_distributions_, expected, atol=1e-6)


@pytest.mark.parametrize("labels", [{"per_class": 10}, {"per_class": 3}, {"fraction": 0.02}])
def test_classes_that_really_are_95_to_5_lose_nothing(labels):
    for seed in range(5):
        W, y = network_with_hubs(4000, [0.95, 0.05], seed)
        partial = hide_labels(y, seed=seed, **labels)
        plain = LabelPropagation("precomputed", class_prior=None).fit_predict(W, partial)
        with warnings.catch_warnings(action="ignore"):  # the small class may take everything
            default = LabelPropagation("precomputed").fit_predict(W, partial)
        assert (default == y).mean() > (plain == y).mean() - 0.01


def test_a_solution_that_has_not_collapsed_stays_plain():
    X, y = load_digits(return_X_y=True)
    W, partial = kneighbors_graph(X, 10), hide_labels(y, per_class=3)
    default, plain = (
        LabelPropagation("precomputed", class_prior=prior).fit(W + W.T, partial)
        for prior in ("auto", None)
    )
    assert_array_equal(default.label_distributions_, plain.label_distributions_)


def test_a_graph_with_no_groups_stays_plain():
    for seed in range(10):
        W = np.random.default_rng(seed).random((60, 60))
        W, partial = np.triu(W, 1) + np.triu(W, 1).T, np.array([0, 1, 2] + [-1] * 57)
        F = LabelPropagation("precomputed").fit(W, partial).label_distributions_
        assert_allclose(F, oracles.harmonic_lu(W, partial), atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "knn"])
def test_the_textbook_graphs_only_say_so_and_their_advice_works(kernel):
    y = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(size=(2000, 30)) + 3.5 * np.eye(30)[y]
    partial = hide_labels(y, per_class=2, seed=1)
    with pytest.warns(lp.CollapseWarning, match='Use kernel="auto", or .*"uniform"'):
        model = LabelPropagation(kernel).fit(X, partial)
    plain = LabelPropagation(kernel, class_prior=None).fit(X, partial)
    assert_array_equal(model.label_distributions_, plain.label_distributions_)
    for advised in (LabelPropagation(), LabelPropagation(kernel, class_prior="uniform")):
        assert (advised.fit_predict(X, partial) == y).mean() > 0.9


def test_pubmed():
    W, given, nodes = citations("pubmed")
    with pytest.warns(lp.CollapseWarning):
        predicted = LabelPropagation("precomputed").fit_predict(W + W.T, given)
    assert (predicted == nodes["class"])[nodes.split == "test"].mean() > 0.7


def test_cora_with_each_edge_stored_once():
    W, given, nodes = citations("cora")
    with pytest.warns(lp.UnreachedWarning, match=r"one-way in 100%.*W\.maximum\(W\.T\)"):
        LabelPropagation("precomputed").fit(W, given)
    predicted = LabelPropagation("precomputed").fit_predict(W.maximum(W.T), given)
    assert (predicted == nodes["class"])[nodes.split == "test"].mean() > 0.7


def test_many_labels_of_one_class_do_not_give_it_a_flat_solution():
    X, y = make_classification(
        3000, 30, n_informative=10, n_classes=3, n_clusters_per_class=1, class_sep=2, random_state=0
    )
    partial = hide_labels(y, per_class=3)
    partial[np.flatnonzero(y == 1)[:25]] = 1
    assert (LabelPropagation().fit(X, partial).transduction_ == y).mean() > 0.9
    by_labels = LabelPropagation(class_prior=np.bincount(partial[partial >= 0])).fit(X, partial)
    assert (by_labels.transduction_ == y).mean() < 0.8
