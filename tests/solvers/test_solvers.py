import warnings

import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import kneighbors_graph

import lp
from lp.datasets import hide_labels
from lp.graphs import rbf
from lp.solvers import auto

SOLVERS = ("auto", "direct", "cg", "iterate")


def assert_solves(model, expected, tol=1e-6):
    assert model.converged_
    assert_allclose(model.label_distributions_, expected, rtol=0, atol=tol)


@pytest.mark.parametrize("alpha", [0.15, 0.22, 0.5, 2.0])
def test_shape_sets_match_extended_precision(shape_set, alpha):
    X, y = shape_set
    partial = hide_labels(y, per_class=1)
    if len(X) < 1000 or alpha < 0.2:
        expected = oracles.harmonic_extended(X, partial, alpha)
    else:  # D31 is well conditioned here, and too large for the slow oracle
        alpha += 0.3
        expected = oracles.harmonic_lu(oracles.rbf(X, alpha), partial)
    for solver in ("auto", "cg"):
        assert_solves(
            lp.LabelPropagation("rbf", bandwidth=alpha, solver=solver).fit(X, partial), expected
        )


def test_700_digit_arithmetic_agrees_where_lu_fails():
    X, y = (column[::9] for column in lp.datasets.load("Jain"))
    partial = hide_labels(y, per_class=1)
    expected = oracles.harmonic_digits(X, partial, 0.3)
    assert_solves(lp.LabelPropagation("rbf", bandwidth=0.3).fit(X, partial), expected, 1e-12)
    assert_allclose(oracles.harmonic_extended(X, partial, 0.3), expected, atol=1e-12)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kernel", ["rbf", "knn"])
@pytest.mark.parametrize("features", [2, 12])
def test_each_solver_on_each_graph(solver, kernel, features):
    X, y = make_blobs(900, features, centers=4, cluster_std=5, random_state=1)
    partial, alpha = hide_labels(y, fraction=0.1), 2.0 * features**0.7
    W = oracles.rbf(X, alpha) if kernel == "rbf" else oracles.knn(X, alpha, 10)
    options = {"kernel": kernel, "bandwidth": alpha, "solver": solver}
    assert_solves(lp.LabelPropagation(**options).fit(X, partial), oracles.harmonic_lu(W, partial))
    for share in (0.2, 0.9):
        model = lp.LabelSpreading(alpha=share, **options).fit(X, partial)
        assert_solves(model, oracles.spread(W, partial, share))


@given(
    size=st.integers(4, 260),
    directed=st.booleans(),
    sparse=st.booleans(),
    density=st.sampled_from([0.0, 0.02, 0.5]),
    solver=st.sampled_from(["auto", "direct", "cg"]),
)
def test_random_graphs(size, directed, sparse, density, solver):
    generator = np.random.default_rng(size)
    W = generator.random((size, size)) * (generator.random((size, size)) < density)
    W += np.roll(np.eye(size), 1, axis=1)  # a cycle, so that every node is reached
    W = W if directed and solver != "cg" else W + W.T
    partial = np.full(size, -1)
    partial[generator.choice(size, 3, replace=False)] = 0, 1, 2
    model = lp.LabelPropagation("precomputed", class_prior=None, solver=solver)
    assert_solves(
        model.fit(sp.coo_array(W) if sparse else W, partial), oracles.harmonic_lu(W, partial)
    )


@pytest.mark.parametrize("solver", ["direct", "iterate"])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_a_directed_walk_that_may_be_trapped_is_judged_by_the_labels_it_meets(form, solver):
    W = np.zeros((5, 5))
    W[0, 1:4] = 3, 1, 4
    W[3, 4] = W[4, 3] = 1
    with pytest.warns(lp.UnreachedWarning):
        model = lp.LabelPropagation("precomputed", solver=solver).fit(form(W), [-1, 0, 1, -1, -1])
    assert_allclose(model.label_distributions_[0], [0.75, 0.25])
    assert model.transduction_.tolist() == [0, 0, 1, -1, -1]


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-9])
@pytest.mark.parametrize(
    "options", [{"kernel": "rbf", "bandwidth": 1.5, "class_prior": "uniform"}, {}]
)
def test_tol_bounds_the_corrected_distributions(tol, options):
    X, y = make_blobs(2500, centers=5, cluster_std=2.5, random_state=3)
    partial = hide_labels(y, per_class=4)
    exact = lp.LabelPropagation(solver="direct", **options).fit(X, partial)
    model = lp.LabelPropagation(solver="cg", tol=tol, **options).fit(X, partial)
    assert_solves(model, exact.label_distributions_, tol)


def test_matrix_free_solves_match_stored_ones(monkeypatch):
    X, y = make_blobs(1200, 10, centers=3, cluster_std=3, random_state=0)
    partial = hide_labels(y, per_class=5)
    monkeypatch.setattr(rbf.RbfGraph, "has_room", lambda graph, size: False)
    model = lp.LabelPropagation("rbf", bandwidth=8, solver="cg").fit(X, partial)
    assert_solves(model, oracles.harmonic_lu(oracles.rbf(X, 8), partial))


def test_a_weakly_tied_group_does_not_force_a_whole_elimination(monkeypatch):
    X, y = make_blobs(4000, centers=[[0, 0], [4, 0]], random_state=0)
    partial = hide_labels(y, per_class=10)
    far = np.flatnonzero(partial == -1)[:6]
    X[far] = [[2, 12], [2.1, 12], [2, 12.2], [2, -14], [900, 0], [900, 0.1]]
    with pytest.warns(lp.UnreachedWarning):
        exact = lp.LabelPropagation("rbf", bandwidth=1, solver="direct").fit(X, partial)
    sizes, solve = [], auto.Elimination.solve
    monkeypatch.setattr(
        auto.Elimination,
        "solve",
        lambda plan, bar: sizes.append(len(plan.free)) or solve(plan, bar),
    )
    with pytest.warns(lp.UnreachedWarning, match="2 of 4,000"):
        model = lp.LabelPropagation("rbf", bandwidth=1).fit(X, partial)
    assert_solves(model, exact.label_distributions_)
    assert max(sizes) < 50


def test_auto_falls_back_when_cg_runs_out_of_steps():
    X, y = make_blobs(4000, centers=3, cluster_std=2, random_state=0)
    partial = hide_labels(y, per_class=3)
    options = {"kernel": "rbf", "bandwidth": 2, "max_iter": 2}
    with pytest.warns(ConvergenceWarning):
        assert not lp.LabelPropagation(solver="cg", **options).fit(X, partial).converged_
    expected = oracles.harmonic_lu(oracles.rbf(X, 2), partial)
    assert_solves(lp.LabelPropagation(**options).fit(X, partial), expected)


def test_a_forced_loop_says_that_it_did_not_converge():
    X, y = lp.datasets.load("Jain")
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = lp.LabelPropagation("rbf", bandwidth=0.22, solver="iterate").fit(
            X, hide_labels(y, per_class=1)
        )
    assert not model.converged_


def test_steps_are_the_assignments_loop(blobs):
    X, _, partial = blobs
    model = lp.LabelPropagation("rbf", bandwidth=1)
    history = list(model.steps(X, partial))
    W, free = oracles.rbf(X, 1), partial == -1
    for before, after in zip(history[:5], history[1:], strict=False):
        assert_allclose(after[free], (W @ before / W.sum(axis=1)[:, None])[free])
        assert_allclose(after[~free], oracles.one_hot(partial)[~free])
    assert_allclose(history[-1], oracles.harmonic_lu(W, partial), atol=1e-6)
    assert not np.allclose(history[0], next(model.set_params(random_state=1).steps(X, partial)))
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("threads", [1, 3])
def test_large_sparse_elimination_is_harmonic(threads):
    X, y = make_blobs(30_000, centers=4, cluster_std=3, random_state=0)
    partial = hide_labels(y, per_class=3)
    W = kneighbors_graph(X, 10, mode="distance")
    W.data = np.exp(-(W.data**2))
    W = sp.csr_array(W.maximum(W.T))
    free, expected = partial == -1, oracles.one_hot(partial)
    laplacian = (sp.diags_array(W.sum(axis=1)) - W).tocsr()[free][:, free]
    expected[free] = sp.linalg.splu(laplacian.tocsc()).solve(W[free] @ expected)
    with warnings.catch_warnings(action="error"):
        assert_solves(
            lp.LabelPropagation("knn", bandwidth=1, n_jobs=threads).fit(X, partial), expected
        )
        assert_solves(lp.LabelPropagation("precomputed", n_jobs=threads).fit(W, partial), expected)


def test_a_job_too_large_for_memory_is_refused_with_advice():
    X = np.random.default_rng(0).random((600_000, 2))
    with pytest.raises(MemoryError, match=r'2,8\d\d\.\d+ GB.*solver="auto"'):
        lp.LabelPropagation("rbf", bandwidth=1, solver="direct").fit(
            X, np.r_[0, 1, [-1] * (len(X) - 2)]
        )
