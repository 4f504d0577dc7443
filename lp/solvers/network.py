"""The solver for sparse graphs that are directed, or have no small cuts. Memory grows with edges.

A sweep is x <- G x + g with G >= 0. If it would change no entry by more than r, then

    |F - F*| <= r h,

where h, the expected length of a walk, is solved for as one more column and bounded in turn.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from lp.graphs.sparse import SparseGraph
from lp.runtime.progress import Progress
from lp.runtime.threads import map_tasks

from .bicgstab import Bicgstab, Rows, sweep
from .problem import UNDERFLOW, Allowance, Problem, Solution

_MOST_ROUNDS = 12
_PATIENCE = 200  # sweeps without a better residual
_TRUSTED = 1e-13  # of the largest entry of a guess: smaller rows may be all error
_MARGIN = 100  # the first round aims this far beyond its guess, since a second one costs more


class _Round(NamedTuple):
    F: np.ndarray
    judged: np.ndarray  # the rows that a label reaches, each over its sum
    error: float  # the most in any entry of those


def solve(
    graph: SparseGraph, problem: Problem, allowed: Allowance, most_sweeps: int, progress: Progress
) -> Solution:
    """Improve F in rounds, until its error is proven to be within the allowance."""
    sweeper = _Sweeper(problem.usual(allowed) / _MARGIN, most_sweeps, graph.threads, progress)
    rounds = _plain_rounds if graph.symmetric and problem.harmonic else _scaled_rounds
    progress.stage("solving", 1)
    for F, judged, error in islice(rounds(graph, problem, sweeper), _MOST_ROUNDS):
        allowance = allowed(judged)
        if error <= allowance:
            return Solution(F, converged=True, steps=sweeper.sweeps, error=error)
        if sweeper.sweeps >= most_sweeps:
            break
        sweeper.goal = min(sweeper.goal, allowance / 10) or sweeper.goal
    return Solution(F, converged=False, steps=sweeper.sweeps)


def _plain_rounds(graph: SparseGraph, problem: Problem, sweeper: _Sweeper) -> Iterator[_Round]:
    """Every walk ends at a label, so the last class is what the others leave of 1."""
    reached = graph.reaches(problem.fixed)
    method = Bicgstab(_rows(graph.W, _factors(graph, problem, reached)))
    F = problem.start()
    B = F[:, :-1].copy()
    if problem.guess is None:  # far from the labels, each counts about as much as it has edges
        pulls = graph.W[np.flatnonzero(problem.fixed)].sum(axis=1) @ F[problem.fixed]
        F += method.free[:, None] * (pulls / max(pulls.sum(), UNDERFLOW))
    else:
        F[method.free] = problem.guess[method.free]
    while True:
        error = sweeper.improve(method, F[:, :-1], B) * B.shape[1]
        F[:, -1] = np.maximum(reached - np.einsum("ij->i", F[:, :-1]), 0)
        yield _Round(F, F.compress(reached, axis=0), error)


def _scaled_rounds(graph: SparseGraph, problem: Problem, sweeper: _Sweeper) -> Iterator[_Round]:
    """Where a walk may end with no label, a row may be tiny, and its error must be smaller still.

    So from the second round on, each row is solved for over an estimate of its sum.
    """
    hops = graph.hops_to(problem.labelled)
    # SciPy numbers first the components that others lead to. With no cycle, one sweep is exact.
    order = np.lexsort((hops, csgraph.connected_components(graph.W, connection="strong")[1]))
    place = np.argsort(order)
    factors = _factors(graph, problem, hops >= 0)
    B = (problem.start() + factors[:, None] * problem.sources)[order]
    rows = _rows(graph.W[order][:, order], factors[order])
    least = _swept_once(rows, B)  # no entry of the solution is smaller
    F = least
    scale = np.full(len(F), float(problem.ceiling))
    if problem.guess is not None and not problem.harmonic:
        F = np.maximum(problem.guess[order], least)
        scale = np.maximum(F.sum(axis=1), _TRUSTED * F.max())
    while True:
        scaled = rows._replace(
            weights=rows.weights * scale[rows.ends], factors=rows.factors / scale
        )
        X = F / scale[:, None]
        error = sweeper.improve(Bicgstab(scaled), X, B / scale[:, None])
        errors = np.where(rows.factors > 0, error * scale, 0)
        F = np.maximum(X * scale[:, None], least)
        sums = F.sum(axis=1)
        judged = sums + errors > UNDERFLOW
        sums = np.maximum(sums, UNDERFLOW)
        yield _Round(F[place], (F / sums[:, None])[judged], (errors / sums)[judged].max())

        unknown = ~(errors < sums)
        F[unknown] = least[unknown]
        # The scale of a row that is lost in its error comes down no faster than is proven.
        scale = np.clip(np.where(unknown, np.minimum(errors, scale), sums), UNDERFLOW, None)


def _factors(graph: SparseGraph, problem: Problem, reached: np.ndarray) -> np.ndarray:
    diagonal = graph.W.sum(axis=1) + problem.ground
    return np.divide(1, diagonal, np.zeros(graph.size), where=reached & ~problem.fixed)


def _rows(W: sp.csr_array, factors: np.ndarray) -> Rows:
    ends, starts = sp.safely_cast_index_arrays(W, np.int32)
    return Rows(starts, ends, W.data, factors)


def _swept_once(rows: Rows, B: np.ndarray) -> np.ndarray:
    F = np.empty_like(B)
    for column in range(B.shape[1]):
        x = B[:, column].astype(complex)
        sweep(rows, x, x.copy())
        F[:, column] = x.real
    return F


class _Sweeper:
    """Runs BiCGSTAB on pairs of columns, and counts the sweeps."""

    def __init__(self, goal: float, most_sweeps: int, threads: int, progress: Progress) -> None:
        self.goal = goal  # for the error
        self.most_sweeps = most_sweeps
        self.threads = threads
        self.progress = progress
        self.sweeps = 0
        self.longest_walk = 1.0

    def improve(self, method: Bicgstab, X: np.ndarray, B: np.ndarray) -> float:
        """Improve X in place, and return a bound on its error."""
        likely_walk = max(self.longest_walk, method.parts.sum() / method.loss)
        target = max(self.goal / likely_walk, SparseGraph.noise)
        step = 1000 * target  # walks need few digits, and in this unit delay no other column
        walks = np.zeros(len(X))
        columns = [walks, *X.T]
        sides = [method.free * step, *B.T]

        def improve_pair(first: int) -> tuple[float, int]:
            x, b = _paired(columns[first : first + 2]), _paired(sides[first : first + 2])
            sweeps = self._descend(method, x, b, target)
            parts = x.view(float).reshape(-1, 2)
            np.maximum(parts, 0, out=parts)
            for column, part in zip(columns[first : first + 2], parts.T, strict=False):
                column[:] = part
            left = method.residual(x, b).view(float)
            return max(left.max(), -left.min()) + SparseGraph.noise * parts.max(), sweeps

        results = map_tasks(improve_pair, range(0, len(columns), 2), self.threads)
        self.sweeps += max(sweeps for _, sweeps in results)
        residual = np.max([residual for residual, _ in results])
        slack = 1 - residual / step  # the true longest walk is at most the computed one over this
        if not slack > 0:
            return np.inf
        self.longest_walk = walks.max() / step / slack
        return float(residual * self.longest_walk)

    def _descend(self, method: Bicgstab, x: np.ndarray, b: np.ndarray, target: float) -> int:
        best = np.inf
        best_at = count = 0
        with np.errstate(all="ignore"):  # each thread has its own setting
            sweep(method.rows, x, b)  # which solves a graph with no cycle
            steps = method.steps(x, method.residual(x, b))
            for count, worst in enumerate(islice(steps, self.most_sweeps - self.sweeps - 1), 1):
                if worst < best:
                    best = worst
                    best_at = count
                if not worst > target or count > best_at + _PATIENCE:
                    break
                self.progress.reach(np.log(worst) / np.log(target))
        return count + 1


def _paired(columns: list[np.ndarray]) -> np.ndarray:
    """One or two real columns as a complex vector."""
    pair = columns[0].astype(complex)
    if len(columns) == 2:
        pair.imag = columns[1]
    return pair
