"""What a graph needs to know of its points: how far apart they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from lp.neighbors.brute_force import Nearest
from lp.runtime.arrays import Matrix

from .backend import Demands, Run
from .base import Graph

WEIGHTS_AT_ONCE = 1 << 23  # which bounds the memory of predicting


class Geometry(ABC):
    """The graph's nodes, from features or from given distances.

    `check` comes first and then `fit`, both with the same X.
    """

    size: int  # the number of nodes
    nodes: np.ndarray | None = None  # each row's node, unless that is its own number
    scale = 1.0  # distances here, over distances in the user's units
    same_point = 0.0  # a new point within this distance of a node is that node

    @abstractmethod
    def check(self, X: Matrix) -> Demands:
        """Refuse an X that cannot be used."""

    @abstractmethod
    def fit(self, X: Matrix, run: Run, *, merge_equal: bool, reorder: bool) -> None:
        """Make X's rows the nodes. With `reorder`, near nodes may get near numbers."""

    @abstractmethod
    def place(self, X: Matrix) -> Matrix:
        """New rows, checked, in the form that the methods below take as Q."""

    @abstractmethod
    def neighbours(self, count: int, run: Run) -> Nearest:
        """Each node's nearest other nodes. A list that is short is padded by `inf` distances."""

    @abstractmethod
    def query(self, Q: Matrix, count: int, run: Run) -> Nearest:
        """The nodes that are nearest to each new row, padded in the same way."""

    @abstractmethod
    def nearest_among(self, chosen: np.ndarray, run: Run) -> np.ndarray:
        """For each node that is not `chosen`, the nearest that is, or -1 if that is unknown."""

    @abstractmethod
    def full_graph(self, gamma: float, run: Run) -> Graph:
        """exp(-gamma d^2) between all pairs of nodes."""

    @abstractmethod
    def full_sums(
        self, Q: Matrix, nearest: np.ndarray, F: np.ndarray, gamma: float, run: Run
    ) -> np.ndarray:
        """The sum over all nodes of exp(-gamma (d^2 - nearest^2)) F, for each new row."""

    def coordinates(self) -> Matrix | None:
        return None

    def batches(self, Q: Matrix, weights_per_row: int) -> list[np.ndarray]:
        """The numbers of Q's rows, in groups that are small enough to predict at once."""
        return split(np.arange(Q.shape[0]), weights_per_row)


def split(rows: np.ndarray, weights_per_row: int) -> list[np.ndarray]:
    size = max(1, WEIGHTS_AT_ONCE // weights_per_row)
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def in_batches(function: Callable[[Matrix], np.ndarray], Q: Matrix, nodes: int) -> np.ndarray:
    """`function` of Q's rows, where it holds a weight from each of them to every node."""
    return np.vstack([function(Q[rows]) for rows in split(np.arange(Q.shape[0]), nodes)])


def relative_weights(exponents: np.ndarray) -> np.ndarray:
    """exp(-exponents), with each row's largest scaled to 1 so that no whole row underflows."""
    return np.nan_to_num(np.exp(exponents.min(axis=1, keepdims=True) - exponents))
