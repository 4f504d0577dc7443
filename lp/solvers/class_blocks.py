"""Conjugate gradients for many classes on a sparse graph, a block of classes at a time.

The classes' systems are independent. A block's work arrays stay in the cache, and only F itself
has a column for every class. The nodes are renumbered so that tied ones are near in memory.
"""

from copy import copy

import numpy as np

from lp.graphs.base import Graph
from lp.graphs.sparse import SparseGraph
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from .cg import ConjugateGradients
from .problem import Allowance, Problem, rows_of

_WIDTH = 15  # with the walks' column, a row is two cache lines
_FEWEST_CELLS = 2_000_000  # of F
_MARGIN = 3  # the first round aims this far beyond the usual allowance
_MOST_ROUNDS = 4


def suits(graph: Graph, problem: Problem) -> bool:
    is_large = problem.classes > 2 * _WIDTH and graph.size * problem.classes > _FEWEST_CELLS
    return is_large and graph.local and isinstance(graph, SparseGraph) and not problem.fixed.all()


class ClassBlocks:
    """Used as `ConjugateGradients` is. `steps` are those of the slowest block."""

    def __init__(self, graph: SparseGraph, problem: Problem, longest_walk: float) -> None:
        self.problem = problem
        self.F = problem.start()
        self.steps = 0
        self.blocks = [slice(first, first + _WIDTH) for first in range(0, self.F.shape[1], _WIDTH)]
        self.threads = graph.threads
        order = _by_groups(graph)
        self.order = order[~problem.fixed[order]]
        rows = graph.W[self.order]
        self.ties = rows[:, problem.fixed]
        threads_each = max(1, graph.threads // len(self.blocks))
        rest = SparseGraph(
            rows[:, self.order], threads_each, symmetric=True, dimension=graph.dimension
        )
        self.cg = ConjugateGradients(rest, self._part(self.blocks[0], None), longest_walk)
        self.left_out = np.zeros(graph.size, bool)
        self.left_out[self.order] = self.cg.left_out
        self.free = ~(problem.fixed | self.left_out)

    def _part(self, classes: slice, guess: np.ndarray | None) -> Problem:
        """With many classes many nodes are labelled, so their edges become ground and sources."""
        whole = self.problem
        ground = self.ties.sum(axis=1)
        sources = self.ties @ whole.values[:, classes]
        if not whole.harmonic:
            ground += np.asarray(whole.ground)[self.order]
            sources += np.asarray(whole.sources)[self.order, classes]
        fixed = np.zeros(len(ground), bool)
        start = None if guess is None else guess[self.order, classes]
        return Problem(fixed, sources[:0], ground, sources, whole.ceiling, start)

    def run(self, allowed: Allowance, max_iter: int, progress: Progress) -> bool:
        """The allowance depends on all of F, so it is guessed, and checked after each round."""
        judged = self.free | self.problem.labelled
        goal = self.problem.usual(allowed) / _MARGIN
        guess = self.problem.guess
        for _ in range(_MOST_ROUNDS):
            error = self._run_round(goal, guess, max_iter - self.steps, progress)
            allowance = allowed(rows_of(self.F, judged))
            if error <= allowance:
                return True
            if not error <= goal or self.steps >= max_iter:
                break
            goal = 0.9 * allowance or 1e-3 * error
            guess = self.F
        return False

    def _run_round(
        self, goal: float, guess: np.ndarray | None, max_iter: int, progress: Progress
    ) -> float:
        """Solve each block to within `goal`, and return the bound that is proven for all."""

        def solve_block(classes: slice) -> tuple[float, int]:
            cg = copy(self.cg)  # shares the operator and the preconditioner
            with np.errstate(all="ignore"):  # each thread has its own setting
                cg.restart(self._part(classes, guess))
                cg.run(lambda _: goal, max_iter, Progress.silent())
            self.F[self.order, classes] = cg.F
            progress.advance(1)
            return cg.error, cg.steps

        progress.stage("solving", len(self.blocks))
        errors, steps = zip(*map_tasks(solve_block, self.blocks, self.threads), strict=True)
        self.steps += max(steps)
        return float(np.max(errors))


def _by_groups(graph: SparseGraph) -> np.ndarray:
    """An order of the nodes that keeps each tied group together, and each group of groups."""
    groups = np.arange(graph.size)
    keys = [groups]
    while True:
        coarser, W = graph.coarsen(np.ones(graph.size, bool))
        groups = coarser[groups]
        keys.append(groups)
        if W.shape[0] > 0.8 * graph.size:
            return np.lexsort(keys)
        graph = SparseGraph(W, graph.threads, symmetric=True, dimension=graph.dimension)
