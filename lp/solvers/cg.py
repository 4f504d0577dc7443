"""Preconditioned conjugate gradients on all classes at once, with a proof of the error.

A = D - W has a non-negative inverse, so a residual r bounds the error of every entry:

    |F - F*| <= max(|r| / d) A^-1 d.

h = A^-1 d, the expected length of a walk to a label, is solved for as one more column, and the
same inequality bounds it in turn. The steps may run in float32, because the residual that is
judged is always recomputed in float64.

So X is [F | h], R is its residual, and `worst` holds max(|r| / d) for each column of R.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from lp.gemm.operator import Operator
from lp.graphs.base import Graph
from lp.graphs.sparse import SparseGraph
from lp.runtime.progress import Progress

from .multilevel import Multilevel
from .problem import Allowance, Problem, rows_of

_FLOAT32_GAIN = 1e-5  # what one round of float32 steps can take off the residual
_LONGEST_ROUNDED_WALK = 1e7  # with longer ones, a float32 direction costs steps
_PATIENCE = 100  # steps without a better residual
_ROUGH_ERROR = 1e-2  # from here on, F is near enough to its limit to say what error is allowed
# Below these degrees, a point's weights are lost to underflow.
_LEAST_FLOAT64_DEGREE = 1e-290
_LEAST_FLOAT32_DEGREE = 1e-30
_LEAST_RESIDUAL = 1e-200


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, np.zeros_like(a), where=b > 0)


def descend(
    W: Operator, diagonal: np.ndarray, M: Multilevel, X: np.ndarray, R: np.ndarray, *, rounded: bool
) -> Iterator[np.ndarray]:
    """Improve X and its residual R in place. Yields `worst` after each step, until they stall.

    Rows where `diagonal` is 0 stay as they are. One product with W serves all columns, each of
    which has its own step length. X and R are where M's passes work. The direction may be
    `rounded` to float32.
    """
    passes = M.passes
    scale = passes.put(_ratio(np.ones_like(diagonal), diagonal))
    diagonal = passes.put(diagonal)
    direction = passes.no_direction(R, rounded=rounded)
    previous_energy = no_step = np.zeros((1, X.shape[1]))
    own_energy, worst = passes.advance(X, R, direction, R, no_step, diagonal, scale)
    unit = 1 / np.maximum(worst, _LEAST_RESIDUAL)  # keeps the direction within float32's range
    best = np.inf
    steps_since_best = 0
    while steps_since_best < _PATIENCE:
        sums, correction = M.on_groups(R)
        energy = own_energy + passes.dots(sums, correction)  # R . M R
        keep = _ratio(energy, previous_energy)
        passes.redirect(direction, R, scale, M.groups, correction, keep, unit)
        del sums, correction  # so that the next array takes their place in the cache
        product = passes.widen(W @ direction)
        step = _ratio(unit * energy, passes.curvature(direction, product, diagonal))
        own_energy, worst = passes.advance(X, R, direction, product, step, diagonal, scale)
        del product
        previous_energy = energy
        yield worst[0]

        steps_since_best += 1
        if worst[0, :-1].max() < best:
            best = worst[0, :-1].max()
            steps_since_best = 0


class ConjugateGradients:
    """Solves for the `free` points, whose walks are short enough for the proof to work.

    The others, `left_out`, are held at zero for the caller to solve in another way.
    """

    def __init__(self, graph: Graph, problem: Problem, longest_walk: float) -> None:
        self.graph = graph
        self.problem = problem
        self.exact = graph.operator()
        self.W = graph.rough_operator() or self.exact
        self.steps = 0
        self.error = np.inf  # as proven for F
        self.F = problem.start()
        self._measure(self.W, walks=np.zeros(graph.size))
        self._leave_out_weak_points(longest_walk)
        if problem.guess is not None:
            self.restart(problem)

    def restart(self, problem: Problem) -> None:
        """Take up a problem that differs only in its classes or its guess."""
        self.problem = problem
        self.steps = 0
        self.error = np.inf
        self.F = problem.start()
        if problem.guess is not None:
            self.F[self.free] = problem.guess[self.free]
        self._measure(self.W, walks=self.X[:, -1])

    def _leave_out_weak_points(self, longest_walk: float) -> None:
        """The preconditioner estimates the walks, and is made anew when points are left out."""
        problem = self.problem
        passes = self.graph.passes
        least_degree = _LEAST_FLOAT64_DEGREE if self.W is self.exact else _LEAST_FLOAT32_DEGREE
        self.left_out = ~problem.fixed & (self.diagonal < least_degree)
        for _ in range(3):
            free = ~(problem.fixed | self.left_out)
            self.M = Multilevel(self.graph, free, self.diagonal, problem.ground)
            walks = passes.get(self.M @ passes.put(self.diagonal[:, None]))[:, 0]
            if walks.max() <= longest_walk:
                break
            self.left_out |= walks > longest_walk
        self.free = ~(problem.fixed | self.left_out)
        self.judged = self.free | problem.labelled
        self.rounded = isinstance(self.graph, SparseGraph) and walks.max() < _LONGEST_ROUNDED_WALK

    def _measure(self, W: Operator, walks: np.ndarray) -> None:
        """Set X, its residual and A's diagonal, by one product."""
        self.X = np.column_stack([self.F, walks])
        product = np.asarray(W @ np.column_stack([self.X, np.ones(self.graph.size)]), float)
        self.diagonal = product[:, -1] + self.problem.ground
        self.R = -self.diagonal[:, None] * self.X
        self.R += product[:, :-1]
        if not self.problem.harmonic:
            self.R[:, :-1] += self.problem.sources
        self.R[:, -1] += self.diagonal
        # Rounding scales with F's largest entry, which in label spreading is far below its ceiling.
        self.largest = self.problem.ceiling
        if not self.problem.harmonic:
            first_step = _ratio(np.einsum("ij->i", self.problem.sources), self.diagonal)
            self.largest = max(float(self.F.max()), float(first_step.max()))

    def _worst(self) -> np.ndarray:
        return (np.abs(self.R[self.free]) / self.diagonal[self.free, None]).max(axis=0, initial=0)

    def _error_bound(self, worst: np.ndarray) -> float:
        noise = self.graph.noise
        self.longest_walk = longest_walk = float(self.X[:, -1].max())
        # The true longest walk is at most the computed one over this.
        slack = 1 - worst[-1] - noise * longest_walk
        if not slack > 0:
            return np.inf
        return (worst[:-1].max() + noise * self.largest) * longest_walk / slack

    def run(self, allowed: Allowance, max_iter: int, progress: Progress) -> bool:
        """Iterate in rounds, and say whether the error is proven to be within the allowance."""
        diagonal = self.diagonal * self.free  # float32 weights need their own row sums
        self.goal = 0.0
        self.longest_walk = 1.0  # when last seen
        progress.stage("solving", 1)
        while self.steps < max_iter:
            self._run_round(diagonal, allowed, max_iter, progress)
            self.F = np.clip(self.X[:, :-1], 0, self.problem.ceiling)
            self._measure(self.exact, walks=self.X[:, -1])
            previous_error = self.error
            self.error = self._error_bound(self._worst())
            if self.error <= allowed(rows_of(self.F, self.judged)):
                return True
            if not self.error < 0.1 * previous_error:
                if self.W is self.exact:
                    break
                self.W = self.exact
                diagonal = self.diagonal * self.free
        return False

    def _run_round(
        self, diagonal: np.ndarray, allowed: Allowance, max_iter: int, progress: Progress
    ) -> None:
        """Step until the goal seems met, or W's precision can take the residual no lower."""
        passes = self.graph.passes
        self.R[~self.free] = 0
        if self.W is self.exact:
            floor = 0.1 * self.graph.noise * self.largest
        else:
            floor = _FLOAT32_GAIN * self._worst()[:-1].max()
        self.X = passes.put(self.X)
        self.R = passes.put(self.R)
        steps = descend(self.W, diagonal, self.M, self.X, self.R, rounded=self.rounded)
        for worst in islice(steps, max_iter - self.steps):
            self.steps += 1
            residual = worst[:-1].max()
            progress.reach(np.log(residual + 1e-300) / np.log(1e-11))
            if self._meets_goal(worst, allowed) or residual <= floor:
                break
        self.X = passes.get(self.X)

    def _meets_goal(self, worst: np.ndarray, allowed: Allowance) -> bool:
        """The allowance depends on F and is slow to find, so it is kept as `goal` in between."""
        threshold = self.goal or _ROUGH_ERROR
        if not worst[:-1].max() * self.longest_walk < 2 * threshold:  # saves a look at the walks
            return False
        error = self._error_bound(worst)
        if not error <= threshold:
            return False
        F = self.graph.passes.get(self.X)[self.judged, :-1]
        self.goal = 0.5 * allowed(F) or 1e-3 * error
        return error <= self.goal
