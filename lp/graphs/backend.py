"""Where a fit's heavy work runs. This base class is the process's own cores."""

from typing import Any

import numpy as np

from ..progress import Progress
from .base import Graph
from .neighbors import Neighbors


class Backend:
    def check(self, kernel: str, dense: bool, solver: str) -> None:
        """Refuse what cannot run here, before any work. `kernel` is "given" for users' weights."""

    def nearest(
        self,
        points: Neighbors,
        count: int,
        search: str,
        threads: int,
        seed: Any,
        progress: Progress,
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `points.of_each`."""
        return points.of_each(count, search, threads, seed, progress)

    def adopt(self, graph: Graph) -> Graph:
        """The same graph, with operators that run here."""
        return graph
