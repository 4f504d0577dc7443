"""Preconditioned conjugate gradients on all classes at once, with a proof of the error.

A = D - W has a non-negative inverse, so a residual r bounds the error of every entry:

    |F - F*| <= max(|r| / d) A^-1 d.

h = A^-1 d, the expected length of a walk to a label, is solved for as one more column, and the
same inequality bounds it in turn. The steps may run in float32, because the residual that is
judged is always recomputed in float64.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..graphs.base import Graph
from ..kernels.operator import Operator
from ..progress import Progress
from .multilevel import Multilevel
from .problem import Allowance, Problem

_FLOAT32_GAIN = 1e-5  # what one round of float32 steps can take off the residual
_PATIENCE = 100  # steps without a better residual


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, np.zeros_like(a), where=b > 0)


def descend(
    passes: Any,
    W: Operator,
    diagonal: np.ndarray,
    M: Operator,
    X: np.ndarray,
    R: np.ndarray,
    enough: Callable[[np.ndarray], bool],
    max_iter: int,
) -> int:
    """Improve X, whose residual is R, in place until `enough(max(|R| / d))`. Returns the steps.

    Rows where `diagonal` is 0 stay as they are. One product with W serves all columns, each
    of which has its own step length. X and R are where `passes` works, and stay there.
    """
    diagonal, scale = map(passes.put, (diagonal, _ratio(np.ones_like(diagonal), diagonal)))
    P = M @ R
    energy, best, best_at, count = passes.dots(R, P), np.inf, 0, 0
    while count < min(max_iter, best_at + _PATIENCE):
        count += 1
        change = passes.widen(W @ P)
        worst = passes.advance(
            X, R, P, change, _ratio(energy, passes.laplacian(change, P, diagonal)), scale
        )
        del change  # so that the next array takes its place in the cache
        if enough(worst):
            break
        if worst[:-1].max() < best:
            best, best_at = worst[:-1].max(), count
        Z = M @ R
        energy, before = passes.dots(R, Z), energy
        passes.redirect(P, Z, _ratio(energy, before))
        del Z
    return count


class ConjugateGradients:
    """Solves for the points whose walks are short enough for the proof to work.

    The others, `left_out`, are held at zero for the caller to solve in another way.
    """

    def __init__(
        self, graph: Graph, problem: Problem, allowed: Allowance, longest_walk: float
    ) -> None:
        self.graph, self.problem, self.allowed = graph, problem, allowed
        self.exact, passes = graph.operator(), graph.passes
        self.W = graph.rough_operator() or self.exact
        self.left_out = np.zeros(graph.size, bool)
        self.steps, self.error = 0, np.inf
        self.F = problem.values.copy()
        self._measure(self.W)
        self.left_out = ~problem.fixed & (
            self.diagonal < (1e-290 if self.W is self.exact else 1e-30)
        )
        for _ in range(3):
            self.free = ~(problem.fixed | self.left_out)
            self.M = Multilevel(graph, self.free, self.diagonal, problem.ground)
            walks = passes.get(self.M @ passes.put(self.diagonal[:, None]))[:, 0]
            if walks.max() <= longest_walk:
                break
            self.left_out |= walks > longest_walk
        self.free = ~(problem.fixed | self.left_out)
        if problem.guess is not None:
            self.F[self.free] = problem.guess[self.free]
            self._measure(self.W)

    def _measure(self, W: Operator, walks: np.ndarray | None = None) -> None:
        """Set the diagonal, and the residual of F and the walk lengths, by one product."""
        ones = np.ones(self.graph.size)
        self.X = np.column_stack([self.F, 0 * ones if walks is None else walks])
        product = np.asarray(W @ np.column_stack([self.X, ones]), float)
        self.diagonal = product[:, -1] + self.problem.ground
        self.R = product[:, :-1] - self.diagonal[:, None] * self.X
        self.R[:, :-1] += self.problem.sources
        self.R[:, -1] += self.diagonal

    def _bound(self, worst: np.ndarray) -> float:
        longest, noise = float(self.X[:, -1].max()), self.graph.noise
        slack = 1 - worst[-1] - noise * longest
        return (
            (worst[:-1].max() + noise * self.problem.ceiling) * longest / slack
            if slack > 0
            else np.inf
        )

    def run(self, max_iter: int, progress: Progress) -> bool:
        """Iterate, and say whether `self.error`, the proven bound, is within the allowance."""
        free, problem, passes = self.free, self.problem, self.graph.passes
        counted = free | problem.labelled
        own_diagonal = self.diagonal * free  # float32 weights need their own row sums
        progress.stage("solving", 1)
        goal = floor = 0.0

        def enough(worst: np.ndarray) -> bool:
            nonlocal goal
            # Every walk takes a step, so the bound is no less than this, which costs nothing.
            error = worst[:-1].max()
            if error < (goal or 1e-2):
                error = self._bound(worst)
            if error < max(1e-2, goal) and (not goal or error <= goal):
                goal = 0.5 * self.allowed(passes.get(self.X)[counted, :-1]) or 1e-3 * error
            progress.reach(np.log(worst[:-1].max() + 1e-300) / np.log(1e-11))
            return error <= goal or worst[:-1].max() <= floor

        while self.steps < max_iter:
            self.R[~free] = 0
            floor = 0.1 * self.graph.noise * problem.ceiling
            if self.W is not self.exact:
                floor = _FLOAT32_GAIN * self._worst()[:-1].max()
            self.X, self.R = passes.put(self.X), passes.put(self.R)
            self.steps += descend(
                passes, self.W, own_diagonal, self.M, self.X, self.R, enough, max_iter - self.steps
            )
            self.X = passes.get(self.X)
            self.F = np.clip(self.X[:, :-1], 0, problem.ceiling)
            self._measure(self.exact, self.X[:, -1])
            before, self.error = self.error, self._bound(self._worst())
            if self.error <= self.allowed(self.F[counted]):
                return True
            if not self.error < 0.1 * before:
                if self.W is self.exact:
                    break
                self.W, own_diagonal = self.exact, self.diagonal * free
        return False

    def _worst(self) -> np.ndarray:
        return (np.abs(self.R[self.free]) / self.diagonal[self.free, None]).max(axis=0, initial=0)
