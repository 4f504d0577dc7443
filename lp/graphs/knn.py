"""Weights on a nearest-neighbour graph: the assignment's, and the automatic rule.

`distances` is (n, count), nearest first. A list that is short ends in `inf`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from lp.neighbors.brute_force import Nearest
from lp.runtime.threads import claim, map_tasks, run_tasks
from lp.runtime.tiers import LOOP_CELLS, stand_in, tiered

PLAIN_NEIGHBORS = 10
AUTO_NEIGHBORS = 15
SCALE_NEIGHBOR = 7  # the distance to this neighbour is a point's own scale
_ROWS_PER_TASK = 4096
_SAMPLE = 20_000
_STRONGEST_SHARE = 0.02  # of the weights, capped so that near-copies do not trap walks
_EXPONENT_RANGE = 14  # below the cap, where weights get a floor so that outliers stay tied
_REMOTE = 1e3  # an edge this long, in the usual scale and in that of its ends, gets no such floor
_NEGLIGIBLE = 1e-3  # of the nearest neighbour's weight: farther edges below this are dropped


def as_matrix(weights: np.ndarray, neighbors: np.ndarray, nodes: int) -> sp.csr_array:
    """Row i holds `weights[i]` in the columns `neighbors[i]`."""
    size, count = neighbors.shape
    index = np.int32 if 2 * size * count < 2**31 else np.int64
    starts = np.arange(size + 1, dtype=index) * count
    return sp.csr_array((weights.ravel(), neighbors.astype(index).ravel(), starts), (size, nodes))


def symmetric_graph(weights: np.ndarray, neighbors: np.ndarray) -> sp.csr_array:
    """Keep an edge where either end lists the other."""
    W = as_matrix(weights, neighbors, len(neighbors))
    return W.maximum(W.T)


def own_scales(distances: np.ndarray) -> np.ndarray:
    """The distance to each point's 7th neighbour, or to its last one, or 0 if it has none."""
    first_few = distances[:, :SCALE_NEIGHBOR]
    if np.isfinite(first_few[:, -1]).all():
        return first_few[:, -1]
    return first_few.max(axis=1, where=np.isfinite(first_few), initial=0)


def default_bandwidth(distances: np.ndarray) -> float:
    """Half the median distance to the 7th neighbour."""
    scales = own_scales(distances)
    return float(np.median(scales[scales > 0])) / 2 if scales.any() else 1.0


def gamma_of(bandwidth: float) -> float:
    return min(max(float(bandwidth), 1e-150), 1e150) ** -2


def intrinsic_dimension(distances: np.ndarray) -> float:
    """The data's dimension around a point, from 1 to 25 (Levina and Bickel 2004)."""
    some = distances[:: 1 + len(distances) // _SAMPLE]
    some = some[(some[:, 0] > 0) & np.isfinite(some[:, -1])]
    spread = np.log(some[:, -1:] / some[:, :-1]).mean() if some[:, 1:].size else 1.0
    return 1 / float(np.clip(spread, 1 / 25, 1))


@tiered(LOOP_CELLS)
def _shared_fraction(queue: np.ndarray, neighbors: np.ndarray, shared: np.ndarray) -> None:
    """For each edge, the share of neighbours that both ends have, counting the ends themselves."""
    size, count = neighbors.shape
    listed_by = np.zeros(size, np.int32)  # 1 + the last point that listed each one
    task = claim(queue)
    while task >= 0:
        for i in range(task * _ROWS_PER_TASK, min((task + 1) * _ROWS_PER_TASK, size)):
            for slot in range(count):
                listed_by[neighbors[i, slot]] = i + 1
            for slot in range(count):
                j = np.uintp(neighbors[i, slot])
                common = 2
                for other in range(count):
                    point = np.uintp(neighbors[j, other])
                    common += (listed_by[point] == i + 1) + 2 * (point == i)
                shared[i, slot] = common / (count + 3)
        task = claim(queue)


@stand_in(_shared_fraction)
def _numpy_shared_fraction(queue: np.ndarray, neighbors: np.ndarray, shared: np.ndarray) -> None:
    worth = np.zeros(len(neighbors))  # of each point, in a list of one of i's neighbours
    for i, listed in enumerate(neighbors):
        worth[listed] = 1
        worth[i] += 2
        shared[i] = (2 + worth.take(neighbors.take(listed, 0)).sum(axis=1)) / (len(listed) + 3)
        worth[listed] = worth[i] = 0


@dataclass(frozen=True)
class AutomaticRule:
    """w_ij = s_ij^2 exp(-c |x_i - x_j|^2 / (sigma_i sigma_j)).

    sigma is each point's own scale (Zelnik-Manor and Perona 2004), so units cancel. s is the
    fraction of neighbours that i and j share (Jarvis and Patrick 1973), which is small across a
    gap. Distances differ less and less as the dimension m grows, so c = 4 sqrt(m).
    """

    scales: np.ndarray  # sigma
    sharpness: float  # c
    usual_scale: float

    @classmethod
    def fit(cls, distances: np.ndarray, dimension: float) -> Self:
        bandwidth = default_bandwidth(distances)
        scales = np.maximum(own_scales(distances), 1e-9 * bandwidth)
        scales[np.isinf(distances[:, 0])] = 2 * bandwidth
        return cls(scales, 4 * np.sqrt(dimension), 2 * bandwidth)

    def exponents(self, nearest: Nearest, scales: np.ndarray) -> np.ndarray:
        """`scales` are those of the points whose neighbours these are."""
        exponents = nearest.distances**2
        exponents /= self.scales.take(nearest.rows)
        exponents *= (self.sharpness / scales)[:, None]
        return exponents

    def weights(self, nearest: Nearest, threads: int, *, shared: bool = True) -> np.ndarray:
        sample = slice(None, None, 1 + len(self.scales) // _SAMPLE)
        exponents = self.exponents(nearest.part(sample), self.scales[sample])
        strongest = np.quantile(exponents, _STRONGEST_SHARE)
        blocks = range(0, len(self.scales), _ROWS_PER_TASK)
        fraction = np.ones(nearest.rows.shape, np.float32)
        if shared:
            neighbors = np.ascontiguousarray(nearest.rows)
            run_tasks(_shared_fraction, len(blocks), threads, neighbors, fraction)
        weights = np.empty(nearest.rows.shape)

        def fill_block(first: int) -> None:
            rows = slice(first, first + _ROWS_PER_TASK)
            some = nearest.part(rows)
            with np.errstate(all="ignore"):  # each thread has its own setting
                below_cap = strongest - self.exponents(some, self.scales[rows])
                block = np.exp(below_cap.clip(-_EXPONENT_RANGE, 0)) * fraction[rows] ** 2
                self._cut_remote_edges(block, some, self.scales[rows])
            farther = block[:, SCALE_NEIGHBOR:]
            farther *= farther >= _NEGLIGIBLE * block[:, :1]
            weights[rows] = block

        map_tasks(fill_block, blocks, threads)
        return weights

    def _cut_remote_edges(self, weights: np.ndarray, nearest: Nearest, scales: np.ndarray) -> None:
        """A far row keeps only its nearest neighbour, or it would be a bridge between the rest."""
        limit = _REMOTE * self.usual_scale
        rows = np.flatnonzero(nearest.distances[:, -1] > limit)
        some = nearest.part(rows)
        remote = (some.distances > limit) & (self.exponents(some, scales[rows]) > _REMOTE)
        remote[:, 0] = np.isinf(some.distances[:, 0])
        weights[rows] *= ~remote
