"""Ways to pass values along a network's edges. None of them uses a label."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from lp.graphs.given import given_graph
from lp.graphs.sparse import SparseGraph
from lp.operators.sparse import Sparse

_POSITION_STEPS = 16
_POSITION_WORK = 1e8  # edges times dimensions, unless that leaves too few dimensions
_FEWEST_DIMENSIONS = 16
_MOST_DIMENSIONS = 256


class Edges:
    """A source takes from its targets. Products run on one thread, since folds run side by side."""

    def __init__(self, W: sp.csr_array, seed: int, threads: int) -> None:
        graph = given_graph(W, 1)
        assert isinstance(graph, SparseGraph)
        if not graph.W.nnz:
            raise ValueError("the network has no edge between two nodes")
        self.graph = graph
        self.size = graph.size
        self.seed = seed
        self.threads = threads
        W = graph.W
        self._weights = (W.data / W.data.mean()).astype(np.float32)
        self.leaving = W.sum(axis=1) / W.data.mean()
        self.arriving = self.leaving if graph.symmetric else W.sum(axis=0) / W.data.mean()

    @cached_property
    def sum(self) -> Sparse:
        """Over each node's neighbours, with weights whose mean is 1."""
        return self._operator(self._weights, 1)

    @cached_property
    def balanced(self) -> Sparse:
        """Each weight over the roots of its ends' degrees, so that a hub says less to each."""
        return self._operator(self._over_degrees(1e-9), 1)

    def _over_degrees(self, added: float) -> np.ndarray:
        W = self.graph.W
        by_row, by_column = (
            ((degrees + added) ** -0.5).astype(np.float32)
            for degrees in (self.leaving, self.arriving)
        )
        return self._weights * by_row.repeat(np.diff(W.indptr)) * by_column.take(W.indices)

    def _operator(self, weights: np.ndarray, threads: int) -> Sparse:
        W = self.graph.W
        return Sparse(sp.csr_array((weights, W.indices, W.indptr), W.shape), np.float32, threads)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Over each node's neighbours, or 0."""
        sums = self.sum @ values
        sums *= self._inverse_degrees
        return sums

    @cached_property
    def _inverse_degrees(self) -> np.ndarray:
        return (1 / np.maximum(self.leaving, 1e-9)).astype(np.float32)[:, None]

    def smoothed(self, values: np.ndarray, steps: int) -> np.ndarray:
        """The sum of 0 to `steps` steps, in each of which a node is its own neighbour too."""
        operator, own = self._with_loops
        total = values.copy()
        for _ in range(steps):
            values = operator @ values + own * values
            total += values
        return total

    @cached_property
    def _with_loops(self) -> tuple[Sparse, np.ndarray]:
        own = ((self.leaving + 1) * (self.arriving + 1)) ** -0.5
        return self._operator(self._over_degrees(1), 1), own.astype(np.float32)[:, None]

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Two unit vectors for each node, from random ones that were passed along the edges.

        What outlasts many steps is what large groups of nodes share. In the first vector, those
        are groups with like neighbours, even if they are not tied to each other. In the second,
        they are communities.
        """
        dimensions = int(_POSITION_WORK / self.graph.W.nnz) // 16 * 16
        dimensions = int(np.clip(dimensions, _FEWEST_DIMENSIONS, _MOST_DIMENSIONS))
        # Without the added degree, the slowest patterns would be small, loosely tied branches.
        operator = self._operator(self._over_degrees(self.leaving.mean()), self.threads)
        values = np.random.default_rng(self.seed).random((self.size, dimensions), np.float32)
        values -= 0.5
        for _ in range(_POSITION_STEPS):
            before = values
            values = operator @ before
        # Patterns that change sign in each step cancel between two steps.
        alike = values + before * (np.linalg.norm(values) / (np.linalg.norm(before) + 1e-30))
        return directions(values), directions(alike)


def directions(vectors: np.ndarray) -> np.ndarray:
    """Unit rows, centred and made unit again, in place. Zero rows stay."""
    has_length = _make_unit(vectors)
    mean = np.einsum("ij->j", vectors, dtype=float) / max(has_length.sum(), 1)
    np.subtract(vectors, mean.astype(np.float32), out=vectors, where=has_length[:, None])
    _make_unit(vectors)
    return vectors


def _make_unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=float))
    has_length = lengths > 1e-30
    vectors *= np.divide(1, lengths, np.zeros(len(lengths)), where=has_length).astype("f4")[:, None]
    return has_length
