"""The assignment's loop, Equation (1): F <- P F, then reset the labelled rows."""

from collections.abc import Iterator

import numpy as np

from lp.graphs.base import Graph
from lp.runtime.arrays import Seed
from lp.runtime.progress import Progress

from .problem import Allowance, Problem, Solution

MOST_STEPS = 10_000


def steps(
    graph: Graph, problem: Problem, seed: Seed, reachable: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield F after each step, for ever, with a proven bound on its error.

    F starts at random in (0, 1), as the assignment has it, or at zero for label spreading. After t
    steps the error is P_UU^t (F_0 - F*), so it is at most P_UU^t 1: the chance that a walk of t
    steps has met no label. That chance is carried along as one more column. F stays where the
    graph's `passes` work.
    """
    W = graph.operator(complete=True)
    put = graph.passes.put
    held = problem.fixed | ~reachable
    start = problem.start()
    held_rows = np.column_stack([start[held], np.zeros(held.sum())])
    diagonal = np.where(held, 1.0, W @ np.ones(graph.size) + problem.ground)[:, None]
    sources = None if problem.harmonic else put(np.asarray(problem.sources))
    if problem.harmonic:
        start = np.random.default_rng(seed).random(start.shape)
    state = np.column_stack([start, np.ones(graph.size)])
    state[held] = held_rows

    state, diagonal, held, held_rows = map(put, (state, diagonal, np.flatnonzero(held), held_rows))
    while True:
        with np.errstate(under="ignore"):
            state = W @ state
            if sources is not None:
                state[:, :-1] += sources
            state /= diagonal
        state[held] = held_rows
        yield state[:, :-1], float(state[:, -1].max()) * problem.ceiling


def solve(
    graph: Graph,
    problem: Problem,
    allowed: Allowance,
    max_iter: int | None,
    seed: Seed,
    progress: Progress,
) -> Solution:
    """Step until max(P_UU^t 1) <= allowed(F), or `max_iter` times."""
    max_iter = max_iter or MOST_STEPS
    reachable = graph.reaches(problem.labelled)
    rough_error = 1e-2 * problem.ceiling
    next_check = rough_error  # finding the allowance can cost more than a step
    converged = False
    progress.stage("iterating", 1)
    for count, (F, error) in enumerate(steps(graph, problem, seed, reachable), 1):
        if error <= next_check or count >= max_iter:
            limit = min(allowed(graph.passes.get(F)[reachable]), rough_error)
            converged = error <= limit
            next_check = max(limit, error / 2)
        if converged or count >= max_iter:
            break
        progress.reach(max(count / max_iter, np.log(error + 1e-300) / np.log(1e-8)))
    return Solution(graph.passes.get(F), converged, count)
