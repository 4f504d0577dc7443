"""Choosing a solver by size, conditioning and memory, and falling back where one fails."""

from dataclasses import replace
from typing import cast

import numpy as np

from lp.graphs.backend import Demands, Run
from lp.graphs.base import Graph
from lp.graphs.sparse import SparseGraph
from lp.runtime.progress import Progress

from . import class_blocks, iterate, network
from .cg import ConjugateGradients
from .direct import Elimination, dense_memory, require_room
from .problem import Allowance, Problem, Solution

SOLVERS = ("auto", "iterate", "direct", "cg")
CG_STEPS = 2_000
# Elimination is chosen where it costs less than this many products with W.
_FEW_PRODUCTS = 40
_MANY_PRODUCTS = 150  # on a sparse graph in few dimensions, where walks are long
_FEW_DIMENSIONS = 6
_INSTANT_WORK = 4e8
_HOPELESS = 0.01  # no bound above this is ever allowed
_QUICK_LEAK = 0.2  # where walks end as often as this, the plain loop needs few steps


def check(demands: Demands, method: str, labelled: np.ndarray) -> None:
    """Refuse an elimination that cannot fit, before the graph is built."""
    if method == "direct" and demands.all_pairs:
        require_room(dense_memory(int((~labelled).sum()), len(labelled)))


def solve(
    graph: Graph, problem: Problem, allowed: Allowance, method: str, max_iter: int | None, run: Run
) -> Solution:
    if method == "iterate":
        return iterate.solve(graph, problem, allowed, max_iter, run.seed, run.progress)
    if method == "direct":
        plan = Elimination(graph, problem)
        require_room(plan.memory)
        return plan.solve(run.progress)
    if not graph.symmetric:
        return _solve_directed(graph, problem, allowed, method, max_iter, run)
    if method == "auto" and problem.harmonic and graph.local:
        graph = graph.thinned(problem.fixed)
    return _solve_symmetric(graph, problem, allowed, method, max_iter, run)


def _solve_directed(
    graph: Graph, problem: Problem, allowed: Allowance, method: str, max_iter: int | None, run: Run
) -> Solution:
    if method == "cg":
        raise ValueError('solver="cg" needs a symmetric graph, and this one is directed')
    plan = Elimination(graph, problem) if graph.local and not _fills_in(graph) else None
    if graph.local and isinstance(graph, SparseGraph) and not (plan and _is_quick(plan)):
        solution = network.solve(graph, problem, allowed, max_iter or CG_STEPS, run.progress)
        if solution.converged:
            return solution
        plan = plan or Elimination(graph, problem)
    if plan and graph.has_room(plan.memory):
        return plan.solve(run.progress)
    return iterate.solve(graph, problem, allowed, max_iter, run.seed, run.progress)


def _solve_symmetric(
    graph: Graph, problem: Problem, allowed: Allowance, method: str, max_iter: int | None, run: Run
) -> Solution:
    plan = None
    most_steps = max_iter or CG_STEPS
    if method == "auto" and graph.local and not _fills_in(graph):
        plan = Elimination(graph, problem)
    elif method == "auto" and graph.local and problem.harmonic and graph.is_small_world():
        network_graph = cast(SparseGraph, graph)
        solution = network.solve(network_graph, problem, allowed, most_steps, run.progress)
        if solution.converged:
            return solution
    if plan and _is_quick(plan):
        return plan.solve(run.progress, every_weight=False)
    if plan and graph.has_room(plan.memory):  # after this many steps it would have been done
        most_steps = min(most_steps, int(plan.work / _step_work(plan)))

    solution = _by_cg(graph, problem, allowed, most_steps, run.progress)
    if solution.converged or (method == "cg" and solution.steps == max_iter):
        return solution
    if not problem.harmonic:
        nearly_solved = replace(problem, guess=solution.F)
        finished = _finish_spreading(graph, nearly_solved, allowed, max_iter, run)
        if finished and finished.converged:
            return finished
    plan = plan or Elimination(graph, problem)
    return plan.solve(run.progress) if graph.has_room(plan.memory) else solution


def _finish_spreading(
    graph: Graph, problem: Problem, allowed: Allowance, max_iter: int | None, run: Run
) -> Solution | None:
    """For rows that are too small for one bound on all. Sweeps bound each by its own size."""
    if graph.local and isinstance(graph, SparseGraph) and problem.leak < _QUICK_LEAK:
        swept = network.solve(graph, problem, allowed, max_iter or CG_STEPS, run.progress)
        if swept.converged:
            return swept
    # Each step of the loop multiplies its bound by alpha.
    if (1 - problem.leak) ** (max_iter or iterate.MOST_STEPS) > _HOPELESS:
        return None
    return iterate.solve(graph, problem, allowed, max_iter, run.seed, run.progress)


def _step_work(plan: Elimination) -> float:
    return plan.graph.product_work(plan.problem.classes + 1)


def _is_quick(plan: Elimination) -> bool:
    is_flat = isinstance(plan.graph, SparseGraph) and plan.graph.dimension <= _FEW_DIMENSIONS
    products = _MANY_PRODUCTS if is_flat else _FEW_PRODUCTS
    is_cheap = plan.work <= max(_INSTANT_WORK, products * _step_work(plan))
    return is_cheap and plan.graph.has_room(plan.memory)


def _fills_in(graph: Graph) -> bool:
    """Whether this is a graph with no small cuts: a small world, or one in many dimensions."""
    if graph.is_small_world():
        return True
    return (
        isinstance(graph, SparseGraph) and graph.size > 10_000 and graph.dimension > _FEW_DIMENSIONS
    )


def _by_cg(
    graph: Graph, problem: Problem, allowed: Allowance, max_iter: int, progress: Progress
) -> Solution:
    """Conjugate gradients, then elimination on the few points that are too weakly tied for it."""
    if isinstance(graph, SparseGraph):
        problem = problem.also_fixing(~graph.reaches(problem.labelled))
    classes = problem.classes
    longest_walk = 0.2 * problem.usual(allowed) / graph.noise
    cg = (
        class_blocks.ClassBlocks(cast(SparseGraph, graph), problem, longest_walk)
        if class_blocks.suits(graph, problem)
        else ConjugateGradients(graph, problem, longest_walk)
    )
    if not cg.left_out.any():
        converged = cg.run(allowed, max_iter, progress)
        return Solution(cg.F, converged, cg.steps)
    if not problem.harmonic or not cg.free.any():
        return Solution(cg.F, converged=False, steps=0)

    def strictly_allowed(F: np.ndarray) -> float:
        """A row's sum, which is judged below, has up to `classes` times the error of an entry."""
        return allowed(F[F.sum(axis=1) > 0.5]) / (4 * classes)

    converged = cg.run(strictly_allowed, max_iter, progress)
    # A walk that ends among the points left out is missing from its row's sum. So that sum
    # bounds what they can still add, and rows that lack too much are solved again with them.
    lacking = 1 - cg.F.sum(axis=1) > 2 * classes * strictly_allowed(cg.F)
    settled = problem.fixed | ~(cg.left_out | lacking)
    plan = Elimination(graph, Problem(settled, cg.F[settled]))
    if not converged or not graph.has_room(plan.memory):
        return Solution(cg.F, converged=False, steps=cg.steps)
    return Solution(plan.solve(progress).F, converged=True, steps=cg.steps)
