"""Directed graphs and small worlds, against LU."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

import lp
from lp.datasets import hide_labels, network_with_hubs
from lp.graphs.given import given_graph
from lp.graphs.paths import hops_from, mirrors_itself
from lp.runtime.progress import Progress
from lp.solvers import auto, network
from lp.solvers.problem import harmonic, spreading

pytestmark = pytest.mark.filterwarnings("ignore::lp.UnreachedWarning")


def unit_rows(F):
    sums = F.sum(axis=1, keepdims=True)
    return np.divide(F, sums, np.zeros_like(F), where=sums > 0)


def by_lu(W, partial):
    """With no pivoting, LU never cancels off the diagonal here, so tiny rows are right."""
    Y = (partial[:, None] == np.arange(partial.max() + 1)) * 1.0
    hops = csgraph.dijkstra(W.T > 0, indices=np.flatnonzero(partial >= 0), min_only=True)
    free = np.isfinite(hops) & (partial < 0)
    A = (sp.diags_array(W.sum(axis=1)) - W).tocsr()[free][:, free].tocsc()
    if free.any():
        factors = splu(A, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        Y[free] = factors.solve((W @ Y)[free])
    return unit_rows(Y)


def random_edges(size, edges, seed, shape="any"):
    generator = np.random.default_rng(seed)
    sources, targets = generator.integers(size, size=(2, edges))
    if shape == "acyclic":
        sources, targets = np.maximum(sources, targets), np.minimum(sources, targets)
    if shape == "leaky band":  # walks go back and forth, and most fall into node 0
        targets = np.where(targets % 3, (sources + targets % 7 - 3) % size, 0)
    W = sp.csr_array((generator.random(edges) + 0.1, (sources, targets)), (size, size))
    W = W - sp.diags_array(W.diagonal())
    return W.multiply(np.arange(size)[:, None] > 0).tocsr() if shape == "leaky band" else W


def solved(W, partial, alpha=None):
    graph = given_graph(W.copy(), 2)
    known = partial >= 0
    Y = np.eye(partial.max() + 1)[partial[known]]
    problem = harmonic(known, Y) if alpha is None else spreading(graph, known, Y, alpha)
    return network.solve(graph, problem, lambda F: 1e-8, 2000, Progress.silent())


@given(
    size=st.integers(8, 400),
    degree=st.sampled_from([1, 2, 8]),
    classes=st.integers(2, 5),
    shape=st.sampled_from(["any", "acyclic", "leaky band", "symmetric"]),
)
def test_random_graphs(size, degree, classes, shape):
    W = random_edges(size, degree * size, size, shape)
    W = W + W.T if shape == "symmetric" else W
    partial = np.full(size, -1)
    partial[1 + np.random.default_rng(size).choice(size - 1, classes, False)] = range(classes)
    solution = solved(W, partial)
    assert solution.converged
    assert_allclose(unit_rows(solution.F), by_lu(W, partial), atol=1e-7)


def test_rows_far_below_rounding_are_still_right():
    W = random_edges(600, 12_000, 0, "leaky band")
    partial = np.full(600, -1)
    partial[[300, 301]] = 0, 1
    solution = solved(W, partial)
    assert solution.converged and 0 < solution.F[1:].sum(axis=1).min() < 1e-30
    assert_allclose(unit_rows(solution.F), by_lu(W, partial), atol=1e-7)


@pytest.mark.parametrize("alpha", [0.2, 0.9999])
def test_spreading_on_a_directed_graph(alpha):
    W = random_edges(500, 2500, 0) + sp.eye_array(500, k=1) + sp.eye_array(500, k=-499)
    partial = np.r_[0, 1, 2, np.full(497, -1)]
    roots = W.sum(axis=1) ** -0.5
    S = roots[:, None] * W.toarray() * roots
    expected = np.linalg.solve(np.eye(500) - alpha * S, np.eye(500, 3))
    solution = solved(W.tocsr(), partial, alpha)
    assert solution.converged
    assert_allclose(unit_rows(solution.F), unit_rows(expected), atol=1e-7)


@pytest.mark.parametrize(("shape", "most_steps"), [("any", 150), ("acyclic", 4)])
def test_a_large_directed_graph_needs_no_elimination(shape, most_steps, monkeypatch):
    monkeypatch.delattr(auto.Elimination, "solve")
    W = random_edges(30_000, 150_000, 1, shape)
    partial = np.r_[np.arange(20) % 4, np.full(29_980, -1)]
    model = lp.LabelPropagation("precomputed", class_prior=None).fit(W, partial)
    assert model.converged_ and model.n_iter_ <= most_steps
    assert model.reached_.mean() > 0.5


def test_a_small_world_is_solved_within_tol_on_any_number_of_threads():
    W, y = network_with_hubs(3000, [0.3, 0.3, 0.4], 0)
    assert given_graph(W.copy(), 1).is_small_world()
    partial = hide_labels(y, per_class=5)
    one, two = (
        lp.LabelPropagation("precomputed", class_prior=None, n_jobs=threads).fit(W, partial)
        for threads in (1, 2)
    )
    assert one.converged_ and 1 < one.n_iter_ < 60
    assert_array_equal(one.label_distributions_, two.label_distributions_)
    reached = one.reached_
    assert_allclose(one.label_distributions_[reached], by_lu(W, partial)[reached], atol=1e-6)


def test_a_grid_is_no_small_world():
    line = sp.eye_array(60, k=1) + sp.eye_array(60, k=-1)
    assert not given_graph(sp.csr_array(sp.kronsum(line, line)), 1).is_small_world()


@given(size=st.integers(2, 5000), degree=st.sampled_from([1, 4]))
def test_hops_and_symmetry(size, degree):
    W = random_edges(size, degree * size, size)
    sources = np.arange(size) % 997 == 0
    expected = csgraph.dijkstra(W, indices=np.flatnonzero(sources), unweighted=True, min_only=True)
    assert_array_equal(hops_from(W, sources), np.where(np.isfinite(expected), expected, -1))
    both = W + W.T
    assert mirrors_itself(both)
    both.data[:1] = np.nextafter(both.data[:1], 9)
    assert mirrors_itself(both) == (both.nnz == 0)
