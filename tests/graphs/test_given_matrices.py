"""Weights and distances that users compute themselves."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, squareform
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsTransformer, NearestNeighbors, radius_neighbors_graph
from sklearn.pipeline import make_pipeline

import lp
from lp import LabelPropagation
from lp.datasets import hide_labels
from lp.graphs.base import Graph
from lp.graphs.given import refuse_distances


@pytest.mark.filterwarnings("ignore::lp.UnreachedWarning")
def test_a_kernel_is_called_as_scikit_learn_calls_it(blobs):
    X, _, partial = blobs

    def kernel(fitted, new):
        return NearestNeighbors(n_neighbors=10).fit(fitted).kneighbors_graph(new).T

    model = LabelPropagation(kernel).fit(X, partial)
    assert model.predict([[3, 0]]).tolist() == [1] and model.predict([[0, 0]]).tolist() == [0]


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine", "chebyshev"])
@pytest.mark.parametrize("form", [np.array, np.float32, sp.csr_array])
def test_distances_are_not_taken_for_weights(blobs, metric, form):
    digits, classes = load_digits(return_X_y=True)
    for X, partial in (blobs[::2], (digits[:300], hide_labels(classes[:300], per_class=2))):
        with pytest.raises(ValueError, match='look like distances.*metric="precomputed"'):
            LabelPropagation("precomputed").fit(form(cdist(X, X, metric)), partial)


def test_a_function_that_returns_distances_is_refused_despite_a_far_row(blobs):
    blobs[0][0, 0] = 1e13
    with pytest.raises(ValueError, match="look like distances"):
        LabelPropagation(cdist).fit(*blobs[::2])


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.integers(3, 12) | st.integers(3, 90), st.floats(0.1, 100))
def test_true_weights_with_an_empty_diagonal_are_never_refused(seed, size, width):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(size, 1 + seed % 20))
    sides, pairs = generator.integers(0, 3, size), size * (size - 1) // 2
    strengths = generator.uniform(1, 1 + width, size)
    for W in (
        np.ones((size, size)),
        (sides[:, None] != sides) * 1.0,
        squareform(generator.uniform(1, 1 + width, pairs)),
        squareform(generator.integers(0, 5, pairs)) * 1.0,
        np.exp(-cdist(X, X, "sqeuclidean") / width**2),
        1 / (width + cdist(X, X)),
        np.outer(strengths, strengths),
    ):
        np.fill_diagonal(W, 0)
        assert refuse_distances(W, "W") is None


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_a_one_way_matrix_is_named(form):
    W = np.triu(np.ones((5, 5)), 1)
    with pytest.warns(lp.UnreachedWarning, match=r"one-way in 100%.*np\.maximum\(W, W\.T\)"):
        LabelPropagation("precomputed").fit(form(W), [0, 1, -1, -1, -1])


def test_advice_on_a_precomputed_graph_names_no_bandwidth(monkeypatch):
    monkeypatch.setattr(Graph, "has_room", lambda *_: False)
    W = np.eye(300, k=1) + np.eye(300, k=-1)
    with pytest.warns(ConvergenceWarning, match=r"in memory\. Raise max_iter or tol\.$"):
        LabelPropagation("precomputed", max_iter=3).fit(W, [0] + [-1] * 298 + [1])


@pytest.fixture
def points():
    """Overlapping classes, in which one point occurs four times."""
    X, y = make_blobs(400, 5, centers=3, cluster_std=5, random_state=0)
    rows = np.r_[:400, 9, 9, 9]
    return X[rows], y[rows], hide_labels(y[rows], per_class=4)


@pytest.mark.parametrize("kernel", ["auto", "knn", "rbf"])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_dense_distances_agree_with_the_points(points, kernel, unit):
    X, _, partial = points
    X, partial = (X, partial) if kernel == "auto" else (X[:400], partial[:400])
    new = np.vstack([X[:20], X[20:60] + 0.3])
    expected = LabelPropagation(kernel).fit(X, partial)
    model = LabelPropagation(kernel, metric="precomputed").fit(cdist(X, X) * unit, partial)
    assert_allclose(model.label_distributions_, expected.label_distributions_, atol=1e-6)
    assert_allclose(
        model.predict_proba(cdist(new, X) * unit), expected.predict_proba(new), atol=1e-6
    )
    assert_array_equal(model.suggest(3), expected.suggest(3))
    assert model.bandwidth_ == (expected.bandwidth_ and pytest.approx(expected.bandwidth_ * unit))


def test_a_neighbour_graph_agrees_with_the_points(points):
    X, _, partial = points
    search, new = NearestNeighbors(n_neighbors=20).fit(X), X[:40] + 0.3
    expected = LabelPropagation().fit(X, partial)
    for D in (
        search.kneighbors_graph(mode="distance"),
        search.kneighbors_graph(X, mode="distance"),
    ):
        before = D.copy()
        model = LabelPropagation(metric="precomputed").fit(D, partial)
        assert_allclose(model.label_distributions_, expected.label_distributions_, atol=1e-6)
        found = model.predict_proba(search.kneighbors_graph(new, mode="distance"))
        assert_allclose(found, expected.predict_proba(new), atol=1e-6)
        assert_array_equal(D.data, before.data)


def test_a_graph_of_fewer_neighbours_is_used_whole(points):
    X, partial = points[0][:400], points[2][:400]
    D = NearestNeighbors(n_neighbors=9).fit(X).kneighbors_graph(mode="distance")
    assert_allclose(
        LabelPropagation(metric="precomputed").fit(D, partial).label_distributions_,
        LabelPropagation(n_neighbors=9).fit(X, partial).label_distributions_,
        atol=1e-6,
    )


def test_lists_of_unequal_length_and_a_point_with_none(blobs):
    X, y, partial = blobs
    D = radius_neighbors_graph(np.vstack([X, [[50, 0]]]), 0.9, mode="distance")
    with pytest.warns(lp.UnreachedWarning, match="1 of 81 .* stay unlabelled"):
        model = LabelPropagation(metric="precomputed").fit(D, np.r_[partial, -1])
    assert_array_equal(model.transduction_, np.r_[y, -1])
    assert_array_equal(model.predict(D), np.r_[y, -1])


def test_distances_in_a_pipeline_and_in_cross_validation(blobs):
    X, y, _ = blobs
    model = LabelPropagation(metric="precomputed")
    assert cross_val_score(model, cdist(X, X), y).min() == 1
    assert (
        cross_val_score(make_pipeline(KNeighborsTransformer(n_neighbors=15), model), X, y).min()
        == 1
    )


def test_bad_distances_are_named(blobs):
    X, _, partial = blobs
    D = cdist(X, X)
    for options, matrix, cause in (
        ({}, np.exp(-D), 'similarities, pass kernel="precomputed"'),
        ({}, X, r"must have the shape \(80, 80\)"),
        ({}, -D, "Negative values"),
        ({}, sp.csr_array((80, 80)), "holds no distance"),
        ({"kernel": "rbf"}, sp.csr_array(D), "every pair"),
        ({"kernel": "precomputed"}, D, "leave out kernel"),
    ):
        with pytest.raises(ValueError, match=cause):
            LabelPropagation(metric="precomputed", **options).fit(matrix, partial)
