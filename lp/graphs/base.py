"""What a solver may ask of a graph."""

from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import numpy as np

from lp.gemm.operator import Operator
from lp.operators.passes import Passes
from lp.runtime.arrays import Matrix
from lp.runtime.machine import fits_in_memory
from lp.runtime.progress import Progress

type Job = Callable[[Graph, Progress], np.ndarray]


class Band(NamedTuple):
    """Among these points, the i-th has no weight to those from `ends[i]` on."""

    points: np.ndarray
    ends: np.ndarray  # which never fall

    @property
    def is_full(self) -> bool:
        return bool(self.ends[0] == len(self.ends))


class Graph:
    """Non-negative weights W between `size` points, with no self-loops."""

    symmetric = True
    # The most that rounding, and any skipped weight, can change (W F)_i, over degree_i max(F).
    noise = 2e-14
    local = True  # whether products run on this process's cores, as an elimination would

    def __init__(self, size: int, threads: int) -> None:
        self.size = size
        self.threads = threads

    @cached_property
    def passes(self) -> Passes | ModuleType:
        return Passes(self.threads)

    def operator(self, *, complete: bool = False) -> Operator:
        """W in float64. Unless `complete`, it may leave out weight below the noise."""
        raise NotImplementedError

    def rough_operator(self) -> Operator | None:
        """A float32 version of W, where that would save time."""
        return None

    def product_work(self, columns: int) -> float:
        """About how many multiply-adds' time `operator() @ F` takes."""
        return self.size**2 * max(columns, 4)

    def is_small_world(self) -> bool:
        """Whether a few steps lead from any point to most others, so that no cut is small."""
        return False

    def thinned(self, labelled: np.ndarray) -> Graph:
        """A graph with the same harmonic solution, to rounding, that may be quicker to solve."""
        return self

    def coarsen(self, free: np.ndarray) -> tuple[np.ndarray, Matrix] | None:
        """Groups of closely tied points, and the summed weights between groups.

        Points that are not `free` make up the last group.
        """
        return None

    def band(self, points: np.ndarray, least: float) -> Band:
        """These points in an order that puts each weight of at least `least` near the diagonal."""
        return Band(points, np.full(len(points), len(points)))

    def rows(self, band: Band, others: np.ndarray, width: int) -> np.ndarray:
        """W from the band's points to themselves and then the `others`, right of the diagonal.

        The array is at least `width` wide, in whole panels, and is the caller's to overwrite.
        """
        raise NotImplementedError

    def has_room(self, size: float) -> bool:
        """Whether `size` more bytes fit where `run` works."""
        return fits_in_memory(size)

    def run(self, job: Job, progress: Progress) -> np.ndarray:
        """Call `job`, which needs `rows`, in a process that may hold them."""
        return job(self, progress)

    def one_way_share(self) -> float:
        """The share of the edges that have no edge back."""
        return 0.0

    def reaches(self, targets: np.ndarray) -> np.ndarray:
        """Which points have a path to one of `targets`."""
        W = self.operator(complete=True)
        reached = targets
        while not reached.all():
            wider = reached | (W @ reached.astype(float) > 0)
            if np.array_equal(wider, reached):
                break
            reached = wider
        return reached


def with_fixed_last(groups: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, int]:
    """Renumber the free points' groups from 0, add a last one for the rest, and count them."""
    used = np.bincount(groups[free], minlength=groups.max() + 1) > 0
    count = int(used.sum())
    return np.where(free, (np.cumsum(used) - 1)[groups], count), count + 1
