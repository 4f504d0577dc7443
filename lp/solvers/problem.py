"""The linear system that every solver solves, and the form of their answers.

With d_i = sum_j w_ij, each row of F is either fixed or satisfies

    (d_i + ground_i) F_i - sum_j w_ij F_j = sources_i.

Label propagation fixes the labelled rows and has no ground or sources. Label spreading fixes
nothing, and ties each point to the ground instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lp.graphs.base import Graph

UNDERFLOW = 1e-280  # a row that sums to less has no label within float64's reach


@dataclass(frozen=True)
class Problem:
    fixed: np.ndarray  # (n,) bool
    values: np.ndarray  # (fixed rows, classes): F in those
    ground: np.ndarray | float = 0.0  # (n,)
    sources: np.ndarray | float = 0.0  # (n, classes)
    ceiling: float = 1.0  # no entry of F is larger
    guess: np.ndarray | None = None  # (n, classes): an F that a solver may start from
    leak: float = 0.0  # the chance that a walk ends in the ground at each step

    @property
    def harmonic(self) -> bool:
        return np.ndim(self.sources) == 0

    @property
    def labelled(self) -> np.ndarray:
        sums = np.zeros(len(self.fixed)) if self.harmonic else np.einsum("ij->i", self.sources)
        sums[self.fixed] += np.einsum("ij->i", self.values)
        return sums > 0

    @property
    def classes(self) -> int:
        return self.values.shape[1]

    def also_fixing(self, rows: np.ndarray) -> Problem:
        """With the rows in this mask held at zero, unless they are fixed already."""
        fixed = self.fixed | rows
        if np.array_equal(fixed, self.fixed):
            return self
        return replace(self, fixed=fixed, values=among_zeros(self.values, self.fixed[fixed]))

    def start(self) -> np.ndarray:
        """A new F, which is zero but for the fixed rows."""
        return among_zeros(self.values, self.fixed)

    def usual(self, allowed: Allowance) -> float:
        """The error that is allowed where all classes are alike: a guess, before F is known."""
        return allowed(np.full((self.classes, self.classes), 1 / self.classes))


class Solution(NamedTuple):
    F: np.ndarray  # (n, classes), with a zero row for each point that no label reaches
    converged: bool  # whether the error is proven to be within what was allowed
    steps: int
    error: float = np.inf  # a bound for each entry over its row's sum, if one is known


Allowance = Callable[[np.ndarray], float]
"""The largest error in any entry that may remain, given the current F of the reachable points."""


def rows_of(F: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """F[chosen], with no copy where that is all of F."""
    return F if chosen.all() else F.compress(chosen, axis=0)


def among_zeros(rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The reverse of `rows_of`."""
    F = np.zeros((len(chosen), rows.shape[1]))
    F[chosen] = rows
    return F


def harmonic(labelled: np.ndarray, Y: np.ndarray) -> Problem:
    """Zhu and Ghahramani 2002: the `labelled` rows are fixed to those of Y."""
    return Problem(labelled, Y)


def spreading(graph: Graph, labelled: np.ndarray, Y: np.ndarray, alpha: float) -> Problem:
    """Zhou et al. 2004: (I - alpha D^-1/2 W D^-1/2)^-1 Y, up to a factor in each row.

    Dividing row i by sqrt(d_i) turns that system into (D / alpha - W) F = D^1/2 Y.
    """
    degree = graph.operator() @ np.ones(graph.size)
    alone = degree == 0
    ratio = (1 - alpha) / alpha
    root = np.sqrt(degree)
    ceiling = 1 / root[labelled & ~alone].min(initial=1.0)
    sources = among_zeros(ratio * root[labelled, None] * Y, labelled)
    values = among_zeros(Y[alone[labelled]], labelled[alone])
    return Problem(alone, values, ratio * degree, sources, ceiling, leak=1 - alpha)
