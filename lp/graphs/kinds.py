"""The kinds of graph. Each checks X, builds its graph, and joins new rows to that graph.

A new row takes the weighted mean of the nodes' rows of F. That is the equation which each
unlabelled node satisfies, so predictions continue the fit.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from lp.gemm.centring import spread_rows
from lp.neighbors.brute_force import Nearest
from lp.neighbors.search import Neighbors
from lp.runtime.arrays import Matrix, MatrixLike
from lp.runtime.machine import require_memory

from . import knn
from .backend import Demands, Run
from .base import Graph
from .geometry import Geometry, in_batches, relative_weights
from .given import checked_matrix, given_graph, refuse_distances
from .space import largest_value
from .sparse import SparseGraph

type KernelFunction = Callable[[Matrix, Matrix], MatrixLike]

_BYTES_PER_EDGE = 48
_SAMPLED_NODES = 1500


class GraphKind(ABC):
    """`check` comes first, then `build` with the same X, and then the other methods."""

    nodes: np.ndarray | None = None  # each row's node, unless that is its own number
    bandwidth: float | None = None  # as given or chosen, where the weights have one
    dimension: float | None = None  # the data's, where the graph is automatic
    textbook = False  # whether the solution must stay the plain one, even if it has collapsed
    may_reorder = True  # whether nodes may be renumbered for speed
    to_strengthen_ties = ""  # advice for when points are tied too weakly

    @abstractmethod
    def check(self, X: Matrix) -> Demands:
        """Refuse an X that cannot be used, before any long work."""

    @abstractmethod
    def build(self, X: Matrix, run: Run) -> Graph: ...

    @abstractmethod
    def extend(self, X: Matrix, F: np.ndarray, run: Run) -> np.ndarray:
        """The weighted sum of F's rows for each new row of X. Its scale is arbitrary."""

    @abstractmethod
    def links(self, run: Run) -> sp.csr_array:
        """A symmetric matrix that joins each node to those that it is most strongly tied to."""

    def sample_links(self, run: Run) -> tuple[np.ndarray, sp.csr_array]:
        """Some nodes and the links among them: all, unless those would take long to find."""
        links = self.links(run)
        return np.arange(links.shape[0]), links

    def nearest_among(self, chosen: np.ndarray, run: Run) -> np.ndarray:
        """For each node that is not `chosen`, the nearest that is, or -1 if that is unknown."""
        return np.full((~chosen).sum(), -1)

    def by_row(self, by_node: np.ndarray) -> np.ndarray:
        """An array over the nodes, as one over the rows of X. It may be the same array."""
        return by_node if self.nodes is None else by_node.take(self.nodes, axis=0)


class GivenWeights(GraphKind):
    """X is the (n, n) matrix of weights."""

    source = "the precomputed graph"
    to_strengthen_ties = "drop the weights that are many orders of magnitude below the others"

    def check(self, X: Matrix) -> Demands:
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"{self.source} must be square, not of shape {X.shape}")
        return Demands(given=True)

    def build(self, X: Matrix, run: Run) -> Graph:
        return self._graph_of(checked_matrix(X, X.shape, self.source), run)

    def _graph_of(self, W: Matrix, run: Run) -> Graph:
        refuse_distances(W, self.source)
        graph = given_graph(W, run.threads)
        self._links = graph.links()
        return graph

    def extend(self, X: Matrix, F: np.ndarray, run: Run) -> np.ndarray:
        return checked_matrix(X, X.shape, self.source) @ F

    def links(self, run: Run) -> sp.csr_array:
        return self._links


class FunctionWeights(GivenWeights):
    """The weights are `kernel(X, X)`. As in scikit-learn, new rows are the second argument."""

    source = "the kernel's result"

    def __init__(self, kernel: KernelFunction) -> None:
        self.kernel = kernel

    def check(self, X: Matrix) -> Demands:
        largest_value(X)
        return Demands(given=True)

    def build(self, X: Matrix, run: Run) -> Graph:
        self.points = X.copy()
        return self._graph_of(self._weights_to(self.points), run)

    def extend(self, X: Matrix, F: np.ndarray, run: Run) -> np.ndarray:
        largest_value(X)
        return in_batches(lambda new: self._weights_to(new).T @ F, X, len(F))

    def _weights_to(self, new: Matrix) -> Matrix:
        shape = (self.points.shape[0], new.shape[0])
        return checked_matrix(self.kernel(self.points, new), shape, self.source)


class DistanceWeights(GraphKind):
    """Weights that fall with distance. A subclass says how, and between which nodes."""

    count = 1  # the neighbours that are looked up for a new row

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self._linked: np.ndarray | None = None  # (nodes, few): each one's nearest, or -1

    def check(self, X: Matrix) -> Demands:
        return self.geometry.check(X)

    def _fit_geometry(self, X: Matrix, run: Run, *, merge_equal: bool, reorder: bool) -> None:
        self.geometry.fit(X, run, merge_equal=merge_equal, reorder=reorder)
        self.nodes = self.geometry.nodes
        if self.geometry.size == 1:
            raise ValueError("all rows of X are equal, so nothing tells the classes apart")

    def _neighbours(self, count: int, run: Run) -> Nearest:
        return self.geometry.neighbours(min(count, self.geometry.size - 1), run)

    def extend(self, X: Matrix, F: np.ndarray, run: Run) -> np.ndarray:
        Q = self.geometry.place(X)
        result = np.empty((Q.shape[0], F.shape[1]))
        for rows in self.geometry.batches(Q, max(self.count, 128)):
            nearest = self.geometry.query(Q[rows], self.count, run)
            sums = self._sums(Q[rows], nearest, F, run)
            distance = nearest.distances[:, 0]
            # A fitted point keeps its row. One whose weights were lost to rounding copies a row.
            lost = ~(sums.sum(axis=1) > 0.5) & np.isfinite(distance)
            copied = (distance <= self.geometry.same_point) | lost
            sums[copied] = F[nearest.rows[copied, 0]]
            result[rows] = sums
        return result

    @abstractmethod
    def _sums(self, Q: Matrix, nearest: Nearest, F: np.ndarray, run: Run) -> np.ndarray:
        """Weighted sums of F's rows, in which each row's largest weight is 1."""

    def links(self, run: Run) -> sp.csr_array:
        if self._linked is None:
            self._linked = _first_few(self._neighbours(knn.PLAIN_NEIGHBORS, run))
        return _links_of(self._linked)

    def sample_links(self, run: Run) -> tuple[np.ndarray, sp.csr_array]:
        points = self.geometry.coordinates()
        if points is None or self.geometry.size <= _SAMPLED_NODES:
            return super().sample_links(run)
        nodes = np.unique(spread_rows(self.geometry.size, _SAMPLED_NODES))
        search = Neighbors(points[nodes])
        nearest = search.of_each(knn.PLAIN_NEIGHBORS, "exact", run.threads, run.seed, run.progress)
        return nodes, _links_of(_first_few(nearest))

    def nearest_among(self, chosen: np.ndarray, run: Run) -> np.ndarray:
        return self.geometry.nearest_among(chosen, run)


def _first_few(nearest: Nearest) -> np.ndarray:
    few = slice(knn.PLAIN_NEIGHBORS)
    return np.where(np.isfinite(nearest.distances[:, few]), nearest.rows[:, few], -1)


def _links_of(linked: np.ndarray) -> sp.csr_array:
    return knn.symmetric_graph((linked >= 0).astype(np.float32), np.maximum(linked, 0))


class FullRbf(DistanceWeights):
    """exp(-d^2 / bandwidth^2) between all pairs."""

    textbook = True
    to_strengthen_ties = 'raise the bandwidth, or use kernel="auto"'

    def __init__(self, geometry: Geometry, bandwidth: float | None) -> None:
        super().__init__(geometry)
        self.bandwidth = bandwidth

    def check(self, X: Matrix) -> Demands:
        return super().check(X)._replace(all_pairs=True)

    def build(self, X: Matrix, run: Run) -> Graph:
        self._fit_geometry(X, run, merge_equal=False, reorder=False)
        if self.bandwidth is None:
            distances = self._neighbours(knn.SCALE_NEIGHBOR, run).distances
            self.bandwidth = knn.default_bandwidth(distances) / self.geometry.scale
        self.gamma = knn.gamma_of(self.bandwidth * self.geometry.scale)
        return self.geometry.full_graph(self.gamma, run)

    def _sums(self, Q: Matrix, nearest: Nearest, F: np.ndarray, run: Run) -> np.ndarray:
        return self.geometry.full_sums(Q, nearest.distances[:, 0], F, self.gamma, run)


class NeighbourWeights(DistanceWeights):
    """Edges only where either end is among the other's `count` nearest."""

    merge_equal: bool

    def __init__(self, geometry: Geometry, count: int) -> None:
        super().__init__(geometry)
        self.count = count

    def check(self, X: Matrix) -> Demands:
        edges = X.shape[0] * min(self.count, X.shape[0])
        job = f"The graph of {self.count} neighbours"
        require_memory(_BYTES_PER_EDGE * edges, job, "Use fewer neighbours or points.")
        return super().check(X)

    def build(self, X: Matrix, run: Run) -> Graph:
        self._fit_geometry(X, run, merge_equal=self.merge_equal, reorder=self.may_reorder)
        nearest = self._neighbours(self.count, run)
        if self.count >= knn.PLAIN_NEIGHBORS:
            self._linked = _first_few(nearest)  # so that suggesting needs no second search
        self.count = nearest.rows.shape[1]
        dimension = knn.intrinsic_dimension(nearest.distances)
        W = knn.symmetric_graph(self._fit_weights(nearest, dimension, run), nearest.rows)
        points = self.geometry.coordinates()
        return SparseGraph(W, run.threads, symmetric=True, points=points, dimension=dimension)

    @abstractmethod
    def _fit_weights(self, nearest: Nearest, dimension: float, run: Run) -> np.ndarray:
        """The weight of each node's edge to each of its neighbours."""

    @abstractmethod
    def _exponents(self, nearest: Nearest) -> np.ndarray:
        """Minus the logarithm of each new row's weight to each of its neighbours."""

    def _sums(self, Q: Matrix, nearest: Nearest, F: np.ndarray, run: Run) -> np.ndarray:
        weights = relative_weights(self._exponents(nearest))
        return knn.as_matrix(weights, nearest.rows, len(F)) @ F


class KnnRbf(NeighbourWeights):
    """exp(-d^2 / bandwidth^2) between neighbours."""

    textbook = True
    merge_equal = False
    to_strengthen_ties = FullRbf.to_strengthen_ties

    def __init__(self, geometry: Geometry, count: int | None, bandwidth: float | None) -> None:
        super().__init__(geometry, count or knn.PLAIN_NEIGHBORS)
        self.bandwidth = bandwidth

    def _fit_weights(self, nearest: Nearest, dimension: float, run: Run) -> np.ndarray:
        if self.bandwidth is None:
            self.bandwidth = knn.default_bandwidth(nearest.distances) / self.geometry.scale
        self.gamma = knn.gamma_of(self.bandwidth * self.geometry.scale)
        weights = np.exp(-self._exponents(nearest))
        weights[weights < np.finfo(float).tiny] = 0
        return weights

    def _exponents(self, nearest: Nearest) -> np.ndarray:
        return self.gamma * nearest.distances**2


class Automatic(NeighbourWeights):
    """The weights of `knn.AutomaticRule`, which need no tuning."""

    merge_equal = True  # copies of a point would fill each other's lists
    to_strengthen_ties = "raise n_neighbors"

    def __init__(self, geometry: Geometry, count: int | None) -> None:
        super().__init__(geometry, count or knn.AUTO_NEIGHBORS)

    def _fit_weights(self, nearest: Nearest, dimension: float, run: Run) -> np.ndarray:
        self.dimension = dimension
        self.rule = knn.AutomaticRule.fit(nearest.distances, dimension)
        return self.rule.weights(nearest, run.threads)

    def _exponents(self, nearest: Nearest) -> np.ndarray:
        scales = np.maximum(knn.own_scales(nearest.distances), self.rule.scales.min())
        return self.rule.exponents(nearest, scales)
