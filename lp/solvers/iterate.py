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
    walk of t steps has met no label. That chance is carried along as one more column.
    """
    W = graph.operator(complete=True)
    held = problem.fixed | ~reachable
    diagonal = np.where(held, 1.0, W @ np.ones(graph.size) + problem.ground)[:, None]
    state = np.column_stack([start, np.ones(graph.size)])
    state[held] = clamped = np.column_stack([problem.values[held], np.zeros(held.sum())])
    while True:
        with np.errstate(under="ignore"):
            state = W @ state
            if not problem.harmonic:
                state[:, :-1] += problem.sources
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
    for count, (F, error) in enumerate(steps(graph, problem, start, reachable), 1):
        converged = error < 1e-2 * problem.ceiling and error <= allowed(F[reachable])
        if converged or count >= max_iter:
            break
        progress.reach(max(count / max_iter, np.log(error + 1e-300) / np.log(1e-8)))
    return Solution(F, converged, count)
