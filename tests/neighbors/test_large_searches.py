import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from lp.neighbors import screening, search
from lp.neighbors.block_tree import BlockTree
from lp.neighbors.spatial import near_together
from lp.runtime.progress import Progress

CHANGES = {
    "none": lambda X: X,
    "ties": np.round,
    "copies": lambda X: X[np.arange(len(X)) % 3],
    "far from the origin": lambda X: X + 1e9,
    "a far group": lambda X: X + 1e7 * (np.arange(len(X)) % 9 == 0)[:, None],
    "a huge row": lambda X: np.vstack([X[:-1], 1e90 * X[-1]]),
    "tiny": lambda X: 1e-25 * X,
    "equal in float32": lambda X: X.round() + 1e-9 * X,
}


def assert_exact(nearest, Q, X):
    distances = cdist(Q, X)
    count = nearest.rows.shape[1]
    assert_allclose(nearest.distances, np.sort(distances)[:, :count], rtol=1e-12)
    assert_allclose(np.take_along_axis(distances, nearest.rows, 1), nearest.distances, rtol=1e-12)
    assert (np.diff(np.sort(nearest.rows)) > 0).all()


@given(st.integers(1, 700), st.integers(1, 12), st.integers(1, 40), st.sampled_from(list(CHANGES)))
def test_the_block_tree_is_exact(size, features, count, change):
    points = CHANGES[change](np.random.default_rng(size).normal(size=(size + 70, features)))
    X = points[70:]
    for Q in (X, points[:70]):
        found = BlockTree.of(X).search(BlockTree.of(Q), min(count, size), 2, Progress.silent())
        assert_exact(found, Q, X)


@pytest.mark.parametrize("change", [name for name in CHANGES if name != "equal in float32"])
def test_screening_is_exact(change):
    X = CHANGES[change](np.random.default_rng(0).normal(size=(900, 20)))
    assert_exact(screening.search(X, X, 8, 2, Progress.silent()), X, X)


def test_screening_notices_a_group_that_float32_cannot_rank():
    X = np.random.default_rng(0).normal(size=(900, 20))
    X[:60] = X[0] + 1e-4 * X[:60]
    assert_exact(screening.search(X[:500], X, 8, 2, Progress.silent()), X[:500], X)


@pytest.mark.parametrize("features", [2, 12, 13])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_inputs_reach_those_searches(monkeypatch, features, dtype):
    monkeypatch.setattr(search, "_MANY_POINTS", 100)
    monkeypatch.setattr(search, "_MANY_QUERIES", 100)
    X = np.random.default_rng(0).normal(size=(600, features)).astype(dtype)
    for Q in (X, X[:200] + 1):
        assert_exact(search.Neighbors(X).query(Q, 5, 2, Progress.silent()), Q, X)


@pytest.mark.parametrize("change", ["none", "far from the origin", "a huge row", "tiny"])
def test_wide_rows_are_ordered_along_their_main_directions(change):
    generator = np.random.default_rng(0)
    places = generator.random((4000, 2))
    X = CHANGES[change](places @ generator.normal(size=(2, 50)))
    order = near_together(X, 2)
    assert sorted(order) == list(range(len(X)))
    steps = np.linalg.norm(np.diff(places[order], axis=0), axis=1)
    assert steps.mean() < 0.15  # 0.52 in a random order


@pytest.mark.parametrize("shape", [(5, 20), (300, 400), (300, 20)])
def test_the_approximate_search_takes_rows_that_are_all_equal(shape):
    X = np.ones(shape, np.float32)
    nearest = search.Neighbors(X).of_each(3, "approximate", 2, 0, Progress.silent())
    assert not nearest.distances.any()
    assert ((nearest.rows >= 0) & (nearest.rows != np.arange(len(X))[:, None])).all()
