"""Where a fit's heavy work runs."""

from dataclasses import dataclass
from typing import NamedTuple

from lp.neighbors.brute_force import Nearest
from lp.neighbors.search import Neighbors
from lp.runtime.arrays import Seed
from lp.runtime.progress import Progress

from .base import Graph


class Demands(NamedTuple):
    """What a graph will ask of a back end."""

    given: bool = False  # the user gives its weights or distances
    all_pairs: bool = False  # it joins every pair of points
    sparse_features: bool = False


class Backend:
    """The process's own cores. A GPU and a cluster are subclasses."""

    def check(self, demands: Demands, solver: str) -> None:
        """Refuse what cannot run here, before any work."""

    def nearest(self, points: Neighbors, count: int, search: str, run: Run) -> Nearest:
        """As `points.of_each`."""
        return points.of_each(count, search, run.threads, run.seed, run.progress)

    def adopt(self, graph: Graph) -> Graph:
        """The same graph, with operators that run here."""
        return graph


@dataclass(frozen=True)
class Run:
    """What one call of a model works with."""

    backend: Backend
    threads: int
    seed: Seed
    progress: Progress
