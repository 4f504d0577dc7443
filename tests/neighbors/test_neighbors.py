import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

from lp.graphs.space import distinct_rows
from lp.neighbors.brute_force import Shortlists
from lp.neighbors.search import Neighbors
from lp.neighbors.spatial import bisect
from lp.runtime.progress import Progress


def search(X, count, how, threads=2):
    return Neighbors(X).of_each(count, how, threads, np.random.default_rng(0), Progress())


def true_distances(X, count):
    return np.sort(cdist(X, X) + np.diag(np.full(len(X), np.inf)), axis=1)[:, :count]


@given(st.integers(6, 600), st.sampled_from([1, 3, 14]), st.booleans(), st.booleans())
def test_exact_search(size, features, ties, sparse):
    X = np.random.default_rng(size).normal(size=(size, features))
    X = X.round() if ties else X
    distances, rows = search(sp.csr_array(X) if sparse else X, 5, "exact")
    assert_allclose(distances, true_distances(X, 5), atol=1e-6)
    assert_allclose(np.linalg.norm(X[rows] - X[:, None], axis=2), distances, atol=1e-6)
    assert (rows != np.arange(size)[:, None]).all()


@given(st.integers(1, 50), st.sampled_from([np.float32, np.float64]))
def test_a_shortlist_is_a_stable_sort(count, dtype):
    scores = np.random.default_rng(count).integers(0, 40, (3, 90)).astype(dtype)
    lists = Shortlists(3, count, dtype)
    for part in np.array_split(np.arange(90), 2):
        lists.offer(np.arange(3), part, -scores.take(part, axis=1), np.zeros(len(part), dtype))
    assert_array_equal(lists.points, np.argsort(scores, kind="stable")[:, :count])


@pytest.mark.parametrize(
    "X",
    [
        load_digits().data,
        make_blobs(3000, 200, centers=20, random_state=0)[0],
        np.random.default_rng(0).normal(1e9, 1, (3000, 30)),
        np.random.default_rng(0).normal(size=(40, 500)),
    ],
    ids=["digits", "far clusters", "noise far from the origin", "few and wide"],
)
def test_approximate_search_keeps_its_recall_and_its_seed(X):
    distances, rows = search(X, 10, "approximate")
    assert (distances <= true_distances(X, 10)[:, -1:] * (1 + 1e-9)).mean() > 0.9
    assert_array_equal(rows, search(X, 10, "approximate", threads=1)[1])


@given(st.integers(1, 400), st.integers(1, 3), st.booleans())
def test_equal_rows_are_found(size, features, sparse):
    X = np.random.default_rng(size).integers(0, 5, (size, features)).astype(float)
    kept, sets = distinct_rows(sp.csr_array(X) if sparse else X) or (np.arange(size),) * 2
    assert len(kept) == len(np.unique(X, axis=0))
    assert_array_equal(X[kept][sets], X)


@given(st.integers(1, 900), st.integers(1, 100))
def test_bisection_of_a_line_sorts_its_leaves(size, leaf_size):
    x = np.random.default_rng(size).integers(0, 50, size)
    order, edges = bisect(x[:, None], leaf_size)
    assert sorted(order) == list(range(size))
    assert_array_equal(
        np.concatenate([np.sort(leaf) for leaf in np.split(x[order], edges)]), np.sort(x)
    )
