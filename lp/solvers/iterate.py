"""The assignment's loop, Equation (1): F <- P F, then reset the labelled rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..graphs.base import Graph
from ..progress import Progress
from .problem import Allowance, Problem, Solution


def start(problem: Problem, seed: Any) -> np.ndarray:
    """Random in (0, 1), as the assignment has it. Spreading starts from zero."""
    generator = np.random.default_rng(seed)
    return generator.random(problem.values.shape) if problem.harmonic else problem.values


def steps(
    graph: Graph, problem: Problem, start: np.ndarray, reachable: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield F after each step, for ever, with a proven bound on its error.

    After t steps the error is P_UU^t (F_0 - F*), so it is at most P_UU^t 1: the chance that a
    walk of t steps has met no label. That chance is carried along as one more column. F stays
    where the graph's `passes` work.
    """
    W, put = graph.operator(complete=True), graph.passes.put
    held = problem.fixed | ~reachable
    diagonal = np.where(held, 1.0, W @ np.ones(graph.size) + problem.ground)[:, None]
    state = np.column_stack([start, np.ones(graph.size)])
    state[held] = clamped = np.column_stack([problem.values[held], np.zeros(held.sum())])
    state, diagonal, held, clamped = map(put, (state, diagonal, np.flatnonzero(held), clamped))
    sources = None if problem.harmonic else put(problem.sources)
    while True:
        with np.errstate(under="ignore"):
            state = W @ state
            if sources is not None:
                state[:, :-1] += sources
            state /= diagonal
        state[held] = clamped
        yield state[:, :-1], float(state[:, -1].max()) * problem.ceiling


def solve(
    graph: Graph,
    problem: Problem,
    allowed: Allowance,
    max_iter: int,
    start: np.ndarray,
    progress: Progress,
) -> Solution:
    """Step until max(P_UU^t 1) <= allowed(F), or `max_iter` times."""
    reachable = graph.reaches(problem.labelled)
    progress.stage("iterating", 1)
    converged, next_look = False, 1e-2 * problem.ceiling
    for count, (F, error) in enumerate(steps(graph, problem, start, reachable), 1):
        if error <= next_look or count >= max_iter:  # a look at F can cost more than a step
            limit = min(allowed(graph.passes.get(F)[reachable]), 1e-2 * problem.ceiling)
            converged, next_look = error <= limit, max(limit, error / 2)
        if converged or count >= max_iter:
            break
        progress.reach(max(count / max_iter, np.log(error + 1e-300) / np.log(1e-8)))
    return Solution(graph.passes.get(F), converged, count)
