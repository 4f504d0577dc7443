"""Preconditioned conjugate gradients on all classes at once, with a proof of the error.

A = D - W has a non-negative inverse, so a residual r bounds the error of every entry:

    |F - F*| <= max(|r| / d) A^-1 d.

h = A^-1 d, the expected length of a walk to a label, is solved for as one more column, and the
same inequality bounds it in turn. The steps may run in float32, because the residual that is
judged is always recomputed in float64.
"""

from collections.abc import Callable

import numpy as np

from ..graphs.base import Graph
from ..kernels.compiler import jit
from ..kernels.operator import Operator
from ..kernels.rows import multiply_add, multiply_max
from ..progress import Progress
from .multilevel import Multilevel
from .problem import Allowance, Problem

_FLOAT32_GAIN = 1e-5  # what one round of float32 steps can take off the residual
_PATIENCE = 100  # steps without a better residual


@jit
def _dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    sums = np.zeros((1, A.shape[1]))
    for i in range(len(A)):
        multiply_add((sums, 0), (A, i), (B, i), (sums, 0))
    return sums


@jit
def _laplacian(WP: np.ndarray, P: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    """Turn W P into -A P in place, and return each column's P . A P."""
    sums = np.zeros((1, P.shape[1]))
    for i in range(len(P)):
        if diagonal[i] > 0:
            multiply_add((WP, i), -diagonal[i], (P, i), (WP, i))
            multiply_add((sums, 0), (WP, i), (P, i), (sums, 0))
    return -sums


@jit
def _advance(
    X: np.ndarray,
    R: np.ndarray,
    P: np.ndarray,
    change: np.ndarray,
    step: np.ndarray,
    scale: np.ndarray,
) -> np.ndarray:
    """Take the step, where `change` is -A P, and return each column's max(|r| / d)."""
    worst = np.zeros_like(step)
    for i in range(len(X)):
        if scale[i] > 0:
            multiply_add((X, i), (step, 0), (P, i), (X, i))
            multiply_add((R, i), (step, 0), (change, i), (R, i))
            multiply_max((worst, 0), scale[i], (R, i), (worst, 0))
    return worst[0]


@jit
def _redirect(P: np.ndarray, Z: np.ndarray, keep: np.ndarray) -> None:
    for i in range(len(P)):
        multiply_add((P, i), (keep, 0), (P, i), (Z, i))


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, np.zeros_like(a), where=b > 0)


def descend(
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
    of which has its own step length.
    """
    scale = _ratio(np.ones_like(diagonal), diagonal)
    P = M @ R
    energy, best, best_at, count = _dots(R, P), np.inf, 0, 0
    while count < min(max_iter, best_at + _PATIENCE):
        count += 1
        change = np.ascontiguousarray(W @ P, float)
        worst = _advance(X, R, P, change, _ratio(energy, _laplacian(change, P, diagonal)), scale)
        del change  # so that the next array takes its place in the cache
        if enough(worst):
            break
        if worst[:-1].max() < best:
            best, best_at = worst[:-1].max(), count
        Z = M @ R
        energy, before = _dots(R, Z), energy
        _redirect(P, Z, _ratio(energy, before))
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
        self.exact = graph.operator()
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
            walks = (self.M @ self.diagonal[:, None])[:, 0]
            if walks.max() <= longest_walk:
                break
            self.left_out |= walks > longest_walk
        self.free = ~(problem.fixed | self.left_out)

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
        longest, noise = self.X[:, -1].max(), self.graph.noise
        slack = 1 - worst[-1] - noise * longest
        return (
            (worst[:-1].max() + noise * self.problem.ceiling) * longest / slack
            if slack > 0
            else np.inf
        )

    def run(self, max_iter: int, progress: Progress) -> bool:
        """Iterate, and say whether `self.error`, the proven bound, is within the allowance."""
        free, problem = self.free, self.problem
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
                goal = 0.5 * self.allowed(self.X[counted, :-1]) or 1e-3 * error
            progress.reach(np.log(worst[:-1].max() + 1e-300) / np.log(1e-11))
            return error <= goal or worst[:-1].max() <= floor

        while self.steps < max_iter:
            self.R[~free] = 0
            floor = 0.1 * self.graph.noise * problem.ceiling
            if self.W is not self.exact:
                floor = _FLOAT32_GAIN * self._worst()[:-1].max()
            self.steps += descend(
                self.W, own_diagonal, self.M, self.X, self.R, enough, max_iter - self.steps
            )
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
