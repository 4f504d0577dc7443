"""The linear system that every solver solves, and the form of their answers.

With d_i = sum_j w_ij, each row of F is either fixed or satisfies

    (d_i + ground_i) F_i - sum_j w_ij F_j = sources_i.

Label propagation fixes the labelled rows and has no ground or sources. Label spreading fixes
nothing, and ties each point to the ground instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lp.graphs.base import Graph

UNDERFLOW = 1e-280  # a row that sums to less has no label within float64's reach


@dataclass(frozen=True)
class Problem:
    fixed: np.ndarray  # (n,) bool
    values: np.ndarray  # (n, classes): F in the fixed rows, and zero in the others
    ground: np.ndarray | float = 0.0  # (n,)
    sources: np.ndarray | float = 0.0  # (n, classes)
    ceiling: float = 1.0  # no entry of F is larger
    guess: np.ndarray | None = None  # (n, classes): an F that a solver may start from

    @property
    def harmonic(self) -> bool:
        return np.ndim(self.sources) == 0

    @property
    def labelled(self) -> np.ndarray:
        return np.einsum("ij->i", self.values + self.sources) > 0


class Solution(NamedTuple):
    F: np.ndarray  # (n, classes), with a zero row for each point that no label reaches
    converged: bool  # whether the error is proven to be within what was allowed
    steps: int
    error: float = np.inf  # a bound for each entry over its row's sum, if one is known


Allowance = Callable[[np.ndarray], float]
"""The largest error in any entry that may remain, given the current F of the reachable points."""


def harmonic(Y: np.ndarray) -> Problem:
    """Zhu and Ghahramani 2002: the rows that have a label in Y are fixed."""
    return Problem(np.einsum("ij->i", Y) > 0, Y)


def spreading(graph: Graph, Y: np.ndarray, alpha: float) -> Problem:
    """Zhou et al. 2004: (I - alpha D^-1/2 W D^-1/2)^-1 Y, up to a factor in each row.

    Dividing row i by sqrt(d_i) turns that system into (D / alpha - W) F = D^1/2 Y.
    """
    degree = graph.operator() @ np.ones(graph.size)
    alone = degree == 0
    ratio = (1 - alpha) / alpha
    root = np.sqrt(degree)
    ceiling = 1 / root[Y.any(axis=1) & ~alone].min(initial=1.0)
    return Problem(alone, Y * alone[:, None], ratio * degree, ratio * root[:, None] * Y, ceiling)
