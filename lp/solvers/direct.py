"""The closed form, F_U = (I - P_UU)^-1 P_UL Y_L, by subtraction-free elimination."""

from functools import partial

import numpy as np

from lp.gemm.microkernel import round_up
from lp.graphs.base import Band, Graph
from lp.graphs.sparse import SparseGraph
from lp.runtime.machine import require_memory
from lp.runtime.progress import Progress
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered

from . import multifrontal
from .dissection import Dissection, dissect
from .elimination import HEIGHT, eliminate, substitute
from .problem import Problem, Solution, among_zeros

_LEAST_WEIGHT = float(np.finfo(float).tiny)  # any less is zero already
_SLIGHT_WEIGHT = 1e-22
_ROUNDING = 1e-13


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
        classes = problem.classes
        sides = 1 if graph.symmetric else 2
        if size and isinstance(graph, SparseGraph):
            self.tree = dissect(graph.pattern, graph.positions(), self.free)
            self.work = sides * float(multifrontal.node_work(self.tree, classes).sum())
            self.memory = multifrontal.memory(self.tree, classes, sides)
        else:
            self.work = sides * size**3 / 6 + size**2 * classes
            self.memory = dense_memory(size, graph.size + classes) * (1 if graph.symmetric else 3)

    def solve(self, progress: Progress, *, every_weight: bool = True) -> Solution:
        """Without `every_weight`, the tiniest entries of F are right only to within rounding."""
        problem = self.problem
        if not len(self.free):
            F = problem.start()
        elif isinstance(self.graph, SparseGraph):
            F = _solve_sparse(problem, self.tree, self.graph, progress)
        else:
            least = _SLIGHT_WEIGHT if problem.harmonic and not every_weight else _LEAST_WEIGHT
            F = self.graph.run(partial(_solve_dense, problem, least), progress)
        return Solution(F, converged=True, steps=1, error=0.0)


def _terms(problem: Problem) -> np.ndarray:
    """For each point: its weight to the ground, then its right-hand sides."""
    terms = np.empty((len(problem.fixed), 1 + problem.classes))
    terms[:, 0] = problem.ground
    terms[:, 1:] = problem.sources
    return terms


def _solve_sparse(
    problem: Problem, tree: Dissection, graph: SparseGraph, progress: Progress
) -> np.ndarray:
    terms = _terms(problem)
    fixed = np.flatnonzero(problem.fixed)
    ties = graph.W[fixed].T if graph.symmetric else graph.W[:, fixed]
    tied = np.unique(ties.tocoo().row)
    terms[tied] += ties.tocsr()[tied] @ np.column_stack([np.ones(len(fixed)), problem.values])
    F = multifrontal.solve(graph, tree, terms, progress)
    F[fixed] = problem.values
    return F


def _solve_dense(problem: Problem, least: float, graph: Graph, progress: Progress) -> np.ndarray:
    """F, by a band that leaves out the weights below `least` if that is proven to be harmless.

    With F between 0 and 1, they would add at most `size * least` to each equation. So F would
    change by at most that times A^-1 1, which is solved for as one more column.
    """
    band = graph.band(np.flatnonzero(~problem.fixed), least)
    terms = _terms(problem)
    if band.is_full or least == _LEAST_WEIGHT:
        return _solve_band(problem.fixed, problem.values, terms, band, graph, progress)
    values = np.column_stack([problem.values, np.zeros(len(problem.values))])
    terms = np.column_stack([terms, np.full(graph.size, graph.size * least)])
    F = _solve_band(problem.fixed, values, terms, band, graph, progress)
    is_cut_off = np.einsum("ij->i", F)[band.points].min() < 0.5  # and then A has no inverse
    if F[:, -1].max() <= _ROUNDING and not is_cut_off:
        return np.ascontiguousarray(F[:, :-1])
    return _solve_dense(problem, _LEAST_WEIGHT, graph, progress)


def _solve_band(
    is_fixed: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    band: Band,
    graph: Graph,
    progress: Progress,
) -> np.ndarray:
    fixed = np.flatnonzero(is_fixed)
    size = len(band.points)
    columns = size + terms.shape[1]
    rows = graph.rows(band, fixed, round_up(columns, HEIGHT))
    _tie_to_fixed(rows, size, values, terms.take(band.points, axis=0))
    fronts = rows[None]
    if not graph.symmetric:
        fronts = np.stack([rows, np.zeros_like(rows)])
        fronts[1, :, :size] = rows[:, :size].T
    pivots = np.empty(size)
    progress.stage("eliminating", np.square(band.ends - np.arange(size)).sum() / 2)
    eliminate(fronts, pivots, size, columns, graph.threads, progress, band.ends)
    solved = np.empty((values.shape[1], size))
    substitute(fronts[0], pivots, band.ends, solved)
    F = among_zeros(values, is_fixed)
    F[band.points] = solved.T
    return F
