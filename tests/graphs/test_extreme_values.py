"""A far row or a missing-value code must leave the other rows as they were."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

from lp import LabelPropagation, LabelSpreading
from lp.datasets import hide_labels
from lp.graphs.space import distinct_rows
from lp.neighbors.search import Neighbors
from lp.runtime.progress import Progress

pytestmark = pytest.mark.filterwarnings("ignore::lp.UnreachedWarning")


def wide_and_sparse(X):
    return sp.hstack([sp.csr_array(X), sp.csr_array((len(X), 400), dtype=X.dtype)], "csr")


@pytest.mark.parametrize("value", [1e13, -1e30, 1e300])
def test_one_huge_cell_in_digits(value):
    X, y = load_digits(return_X_y=True)
    partial = hide_labels(y, per_class=5)
    clean = LabelPropagation().fit_predict(X, partial)
    X[7, 3] = value
    spoiled = LabelPropagation().fit_predict(X, partial)
    assert (spoiled == clean).mean() > 0.995 and (spoiled == y).mean() > 0.95


def test_a_missing_value_code_under_the_approximate_search():
    X, y = make_blobs(30_000, 50, centers=10, cluster_std=6, random_state=0)
    coded = np.random.default_rng(0).random(len(X)) < 0.05
    X[coded, 4] = 99_999_999
    model = LabelPropagation(neighbor_search="approximate")
    assert (model.fit_predict(X, hide_labels(y, per_class=10)) == y)[~coded].mean() > 0.99


@pytest.mark.parametrize("search", ["exact", "approximate", "sparse"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("share", "columns"), [(0.001, 1), (0.05, 1), (0.5, 1), (0.3, 5)])
def test_coded_rows_and_the_others_keep_their_neighbours(search, dtype, share, columns):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(1500, 20)).astype(dtype)
    X[:, :columns][generator.random((len(X), columns)) < share] = 1e12
    points = wide_and_sparse(X.astype(float)) if search == "sparse" else X
    found = Neighbors(points).of_each(5, search, 2, 0, Progress()).distances
    true = np.sort(cdist(X, X), axis=1)[:, 5:6]
    assert (found <= true * (1 + 1e-5)).mean() > (0.93 if search == "approximate" else 0.9999)


def test_a_far_row_is_no_bridge_between_the_others(blobs):
    X, y, _ = blobs
    X = np.column_stack([X + np.outer(y, [50, 0]), np.zeros(80)])
    partial = np.r_[0, 1, [-1] * 79]
    order = np.r_[0, 1, np.random.default_rng(0).permutation(np.arange(2, 80))]
    X = np.column_stack([np.vstack([X[order], [25, 0, 1e30]]), np.zeros((81, 12))])
    assert_array_equal(LabelPropagation().fit(X, partial).reached_[:80], y[order] == 0)


def test_equal_rows_are_found_among_coded_ones():
    X = np.random.default_rng(0).normal(size=(50_000, 3))
    X[:, 0] = 1e100
    X[1] = X[0]
    kept, sets = distinct_rows(X)
    assert len(kept) == len(X) - 1 and sets[0] == sets[1]


@settings(max_examples=120)
@given(
    seed=st.integers(0, 99),
    features=st.sampled_from([2, 8, 30]),
    dtype=st.sampled_from([np.float32, np.float64]),
    size=st.floats(0.2, 1),
    options=st.sampled_from(
        [
            {},
            {"metric": "cosine"},
            {"kernel": "knn"},
            {"kernel": "rbf"},
            {"kernel": "rbf", "solver": "cg"},
        ]
    ),
    form=st.sampled_from([np.array, wide_and_sparse]),
    estimator=st.sampled_from([LabelPropagation, LabelSpreading]),
)
def test_a_spoiled_row_leaves_the_others(seed, features, dtype, size, options, form, estimator):
    generator = np.random.default_rng(seed)
    y = np.arange(300) % 2
    X = (generator.normal(size=(300, features)) + 9 * np.eye(features)[y]).astype(dtype)
    spoiled = X[:1].copy()
    spoiled[0, seed % features] = (-1) ** seed * float(np.finfo(dtype).max) ** size
    partial = hide_labels(y, per_class=5, seed=seed)

    model = estimator(**options).fit(form(np.vstack([spoiled, X])), np.r_[-1, partial])
    assert model.converged_
    clean = estimator(**options).fit(form(X), partial)
    assert_array_equal(model.transduction_[1:], clean.transduction_)
    new = X[:50] + dtype(0.01)
    together = model.predict_proba(form(np.vstack([-spoiled, new])))
    assert_allclose(together.sum(axis=1), 1)
    assert_allclose(together[1:], model.predict_proba(form(new)), atol=1e-5)
    assert_array_equal(together[1:].argmax(axis=1), clean.predict(form(new)))


@given(
    st.integers(0, 99),
    st.sampled_from([np.uint8, np.int16, np.int64, np.float16, np.float32, np.longdouble, object]),
    st.sampled_from([3, 30]),
    st.sampled_from(["auto", "knn", "rbf"]),
)
def test_a_change_of_dtype_changes_nothing(seed, dtype, features, kernel):
    y = np.arange(150) % 3
    X = np.random.default_rng(seed).integers(0, 120, (150, features)) + 130 * np.eye(features)[y]
    partial = hide_labels(y, per_class=3, seed=seed)
    expected = LabelPropagation(kernel).fit(X, partial)
    model = LabelPropagation(kernel).fit(X.astype(dtype), partial)
    assert_allclose(model.label_distributions_, expected.label_distributions_, atol=1e-5)
