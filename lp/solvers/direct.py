"""The closed form, F_U = (I - P_UU)^-1 P_UL Y_L, by subtraction-free elimination."""

from functools import partial

import numpy as np

from lp.gemm.microkernel import round_up
from lp.graphs.base import Graph
from lp.graphs.dense import DenseGraph
from lp.graphs.sparse import SparseGraph
from lp.runtime.machine import require_memory
from lp.runtime.progress import Progress
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered

from . import multifrontal
from .dissection import Dissection, dissect
from .elimination import HEIGHT, eliminate, substitute
from .problem import Problem, Solution


@tiered(NUMPY_CELLS)
def _tie_to_fixed(rows: np.ndarray, size: int, values: np.ndarray, terms: np.ndarray) -> None:
    """Replace each row's weights to the fixed points by their sum and the right-hand sides."""
    for i in range(size):
        for j in range(len(values)):
            weight = rows[i, size + j]
            terms[i, 0] += weight
            for c in range(values.shape[1]):
                terms[i, 1 + c] += weight * values[j, c]
        for c in range(terms.shape[1]):
            rows[i, size + c] = terms[i, c]


@stand_in(_tie_to_fixed)
def _numpy_tie_to_fixed(rows: np.ndarray, size: int, values: np.ndarray, terms: np.ndarray) -> None:
    ties = rows[:size, size : size + len(values)]
    terms += np.column_stack([ties.sum(axis=1), ties @ values])
    rows[:size, size : size + terms.shape[1]] = terms


def dense_memory(rows: int, columns: int) -> float:
    return 8.0 * rows * columns


def require_room(memory: float) -> None:
    require_memory(memory, 'solver="direct"', 'Use solver="auto", which stores less.')


class Elimination:
    """A plan, whose multiply-adds (`work`) and bytes (`memory`) are known before it runs."""

    def __init__(self, graph: Graph, problem: Problem) -> None:
        self.graph = graph
        self.problem = problem
        self.free = np.flatnonzero(~problem.fixed)
        size = len(self.free)
        classes = problem.values.shape[1]
        sides = 1 if graph.symmetric else 2
        if size and isinstance(graph, SparseGraph):
            self.tree = dissect(graph.pattern, graph.positions(), self.free)
            self.work = sides * float(multifrontal.node_work(self.tree, classes).sum())
            self.memory = multifrontal.memory(self.tree, classes, sides)
        else:
            self.work = sides * size**3 / 6 + size**2 * classes
            self.memory = dense_memory(size, graph.size + classes) * (1 if graph.symmetric else 3)

    def solve(self, progress: Progress) -> Solution:
        problem = self.problem
        # For each point: its weight to the fixed points and the ground, then its right-hand sides.
        terms = np.empty((self.graph.size, 1 + problem.values.shape[1]))
        terms[:, 0] = problem.ground
        terms[:, 1:] = problem.sources
        if len(self.free) and isinstance(self.graph, SparseGraph):
            F = _solve_sparse(problem, terms, self.tree, self.graph, progress)
        else:
            F = problem.values.copy()
            if len(self.free):
                job = partial(_solve_dense, problem, terms[self.free], self.work)
                F[self.free] = self.graph.run(job, progress)
        return Solution(F, converged=True, steps=1, error=0.0)


def _solve_sparse(
    problem: Problem, terms: np.ndarray, tree: Dissection, graph: SparseGraph, progress: Progress
) -> np.ndarray:
    fixed = np.flatnonzero(problem.fixed)
    ties = graph.W[fixed].T if graph.symmetric else graph.W[:, fixed]
    tied = np.unique(ties.tocoo().row)
    terms[tied] += ties.tocsr()[tied] @ np.column_stack(
        [np.ones(len(fixed)), problem.values[fixed]]
    )
    F = multifrontal.solve(graph, tree, terms, progress)
    F[fixed] = problem.values[fixed]
    return F


def _solve_dense(
    problem: Problem, terms: np.ndarray, work: float, graph: Graph, progress: Progress
) -> np.ndarray:
    free = np.flatnonzero(~problem.fixed)
    fixed = np.flatnonzero(problem.fixed)
    size = len(terms)
    columns = size + terms.shape[1]
    rows = graph.rows(np.concatenate([free, fixed]), size, round_up(columns, HEIGHT))
    _tie_to_fixed(rows, size, problem.values[fixed], terms.copy())
    fronts = rows[None]
    if isinstance(graph, DenseGraph) and not graph.symmetric:
        fronts = np.stack([rows, np.zeros_like(rows)])
        fronts[1, :, :size] = rows[:, :size].T
    pivots = np.empty(size)
    values = np.empty((terms.shape[1] - 1, size))
    progress.stage("eliminating", work)
    eliminate(fronts, pivots, size, columns, graph.threads, progress)
    substitute(fronts[0], pivots, size, values)
    return values.T
