"""Label propagation as `LabelPropagation()` does it, with its scores made sharper."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from lp.graphs import knn
from lp.graphs.backend import Run
from lp.graphs.geometry import relative_weights
from lp.graphs.kinds import Automatic
from lp.graphs.points import Points
from lp.graphs.sparse import SparseGraph
from lp.model import fitting
from lp.model.correction import Correction, choose
from lp.model.labels import Labels
from lp.model.softmax import softmax
from lp.neighbors.search import Neighbors
from lp.runtime.progress import Progress
from lp.solvers import auto
from lp.solvers.problem import Allowance, Problem, Solution, harmonic

_TOLERANCE = 0.05  # a proven bound on each score; the actual errors are far smaller
_LARGE = 20_000  # nodes; a smaller graph is quickly solved afresh
_STEPS_FROM_A_START = 20  # too few to prove that bound, but more would change hardly a label
_USUAL_MARGIN = 2.0  # in log-odds, between a typical row's two best classes


@dataclass(frozen=True, eq=False)
class Propagation:
    points: np.ndarray  # (rows, features): those that the graph joined
    stretch: np.ndarray  # (features,)
    fitted: np.ndarray  # (rows, classes): the points' probabilities
    distinct: np.ndarray  # one row of each set of equal ones
    dimension: float

    @cached_property
    def _search(self) -> Neighbors:
        return Neighbors(self.points[self.distinct] * self.stretch)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """The weighted mean of the nearest fitted points'. A fitted point keeps its own."""
        count = min(knn.AUTO_NEIGHBORS, len(self.distinct))
        nearest = self._search.query(points * self.stretch, count, 1, Progress.silent())
        relative = nearest.distances / knn.own_scales(nearest.distances)[:, None]
        weights = relative_weights(4 * np.sqrt(self.dimension) * relative**2)
        weights[nearest.distances[:, 0] == 0, 1:] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ik,ikc->ic", weights, self.fitted[self.distinct[nearest.rows]])


class NeighbourGraph:
    """Built once, and solved for any labels."""

    def __init__(self, points: np.ndarray, stretch: np.ndarray, run: Run) -> None:
        self.points = points
        self.stretch = stretch
        self.kind = Automatic(Points("euclidean", "auto"), None)
        stretched = points * stretch
        self.kind.check(stretched)
        self.graph = cast(SparseGraph, self.kind.build(stretched, run))
        self.distinct = np.empty(self.graph.size, np.int64)
        self.distinct[self.kind.by_row(np.arange(self.graph.size))] = np.arange(len(points))

    def propagate(
        self, codes: np.ndarray, run: Run, start: np.ndarray | None = None
    ) -> tuple[Propagation, np.ndarray | None]:
        """`codes` has each row's class, or -1. Also returns a `start` for similar labels."""
        classes = np.arange(codes.max() + 1)
        labels = Labels(codes, codes >= 0, marker=np.array([-1]))
        task = fitting.Task(self.kind, self.graph, labels, classes, codes)
        # In many dimensions an elimination fills in, and a rough answer is much quicker.
        method = "cg" if self.graph.dimension > 6 else "auto"
        steps = _STEPS_FROM_A_START if start is not None and method == "cg" else None
        problem = replace(harmonic(*task.node_labels()), guess=start)
        solution = None

        def solve(problem: Problem, allowed: Allowance) -> Solution:
            nonlocal solution
            solution = auto.solve(self.graph, problem, allowed, method, steps, run)
            return solution._replace(F=solution.F.copy())  # the fit normalizes it in place

        counts = np.bincount(codes[labels.known]).astype(float)
        applied = cast(Correction, choose("auto", counts, self.graph.dimension))
        applied = applied._replace(tempered=False)  # `sharpened` weighs the prior
        F = fitting.fit(task, problem, solve, applied, _TOLERANCE, run).F
        fitted = self.kind.by_row(sharpened(F, applied.prior**applied.strength))
        found = Propagation(self.points, self.stretch, fitted, self.distinct, self.graph.dimension)
        return found, solution.F if solution and self.graph.size > _LARGE else None

    def crossings(self, codes: np.ndarray) -> float:
        """How often an edge joins two classes, over how often it would by chance."""
        edges = self.graph.links().tocoo()
        by_node = codes[self.distinct]
        by_chance = 1 - np.sum((np.bincount(by_node) / len(by_node)) ** 2)
        return (np.mean(by_node[edges.row] != by_node[edges.col]) + 1e-3) / (by_chance + 1e-3)


def sharpened(F: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """From few labels F is nearly flat, however right its order, and would count for nothing.

    The `prior` in its columns is not sharpened, or the commonest class would take nearly all rows.
    """
    even = F / prior
    scores = np.log(even / even.sum(axis=1, keepdims=True).clip(1e-300) + 1e-3)
    best_two = np.sort(scores[:: 1 + len(F) // 5000], axis=1)[:, -2:]
    margin = np.median(np.diff(best_two))
    scores *= max(1, _USUAL_MARGIN / (margin + 1e-3))
    return softmax(scores + np.log(prior)).astype(np.float32)
