"""Choosing a solver by size, conditioning and memory, and falling back when it cannot vouch."""

from dataclasses import replace

import numpy as np

from ..graphs.backend import Demands, Run
from ..graphs.base import Graph
from ..graphs.sparse import SparseGraph
from ..progress import Progress
from . import iterate
from .cg import ConjugateGradients
from .direct import Elimination, dense_memory, require_room
from .problem import Allowance, Problem, Solution

SOLVERS = ("auto", "iterate", "direct", "cg")
LOOP_STEPS, CG_STEPS = 10_000, 2_000
# Elimination is chosen where it costs less than this many products with W.
_DENSE_PRODUCTS, _SPARSE_PRODUCTS = 40, 150
_INSTANT_WORK = 4e8


def check(demands: Demands, method: str, labelled: np.ndarray) -> None:
    """Refuse an elimination that cannot fit, before the graph is built."""
    if method == "direct" and demands.all_pairs:
        require_room(dense_memory(int((~labelled).sum()), len(labelled)))


def solve(
    graph: Graph,
    problem: Problem,
    allowed: Allowance,
    method: str,
    max_iter: int | None,
    run: Run,
) -> Solution:
    progress = run.progress

    def loop() -> Solution:
        start = iterate.start(problem, run.seed)
        return iterate.solve(graph, problem, allowed, max_iter or LOOP_STEPS, start, progress)

    if method == "iterate":
        return loop()
    if method == "cg" and not graph.symmetric:
        raise ValueError('solver="cg" needs a symmetric graph, and this one is directed')
    plan: Elimination | None
    if method == "direct":
        plan = Elimination(graph, problem)
        require_room(plan.memory)
        return plan.solve(progress)

    by_steps = method == "cg" or not graph.local or _fills_in(graph)
    plan = None if by_steps else Elimination(graph, problem)
    products = _SPARSE_PRODUCTS if isinstance(graph, SparseGraph) else _DENSE_PRODUCTS
    step, most = graph.product_work(problem.values.shape[1] + 1), max_iter or CG_STEPS
    if plan and graph.has_room(plan.memory):
        if plan.work <= max(_INSTANT_WORK, products * step) or not graph.symmetric:
            return plan.solve(progress)
        most = min(most, int(plan.work / step))  # by then, elimination would have been done
    if not graph.symmetric:
        return loop()
    solution = _by_cg(graph, problem, allowed, most, progress)
    if solution.converged or (method == "cg" and solution.steps == max_iter):
        return solution
    if not problem.harmonic and (looped := loop()).converged:  # each step shrinks its error
        return looped
    plan = plan or Elimination(graph, problem)
    return plan.solve(progress) if graph.has_room(plan.memory) else solution


def _fills_in(graph: Graph) -> bool:
    """Whether this is a large neighbour graph in many dimensions, which has no small cuts."""
    return isinstance(graph, SparseGraph) and graph.size > 10_000 and graph.dimension > 6


def _by_cg(
    graph: Graph, problem: Problem, allowed: Allowance, max_iter: int, progress: Progress
) -> Solution:
    """Conjugate gradients, then elimination on the few points that are too weakly tied for it."""
    unreachable = np.zeros(graph.size, bool)
    if isinstance(graph, SparseGraph):
        unreachable = ~graph.reaches(problem.labelled)
    problem = replace(problem, fixed=problem.fixed | unreachable)
    classes = problem.values.shape[1]
    usual = allowed(np.full((classes, classes), 1 / classes))
    # The row sums below cost a factor of `classes` in the bound, so it is paid only where needed.
    cg = ConjugateGradients(graph, problem, allowed, 0.2 * usual / graph.noise)
    if not cg.left_out.any():
        converged = cg.run(max_iter, progress)
        return Solution(cg.F, converged, cg.steps)
    if not problem.harmonic or not cg.free.any():
        return Solution(cg.F, False, 0)
    cg.allowed = lambda F: allowed(F[F.sum(axis=1) > 0.5]) / (4 * classes)
    converged = cg.run(max_iter, progress)
    # A walk that ends among the points left out is missing from its row's sum. So that sum
    # bounds what they can still add, and rows that lack too much are solved again with them.
    lacking = 1 - cg.F.sum(axis=1) > 2 * classes * cg.allowed(cg.F)
    settled = problem.fixed | ~(cg.left_out | lacking)
    plan = Elimination(graph, Problem(settled, cg.F * settled[:, None]))
    if not converged or not graph.has_room(plan.memory):
        return Solution(cg.F, False, cg.steps)
    return Solution(plan.solve(progress).F, True, cg.steps)
