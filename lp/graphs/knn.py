"""Weights on a nearest-neighbour graph: the assignment's, and the automatic rule."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..kernels.compiler import jit
from ..kernels.threads import claim, run_tasks

PLAIN_NEIGHBORS, AUTO_NEIGHBORS = 10, 15
SCALE_NEIGHBOR = 7  # the distance to this neighbour is a point's own scale
_ROWS_PER_TASK = 4096
_SAMPLE = 20_000
# Bounding the weights keeps near-copies from trapping walks, and outliers from dropping off.
_STRONGEST_SHARE, _EXPONENT_RANGE = 0.02, 14
_NEGLIGIBLE = 1e-3  # of the nearest neighbour's weight: farther edges below this are dropped


def symmetric_graph(weights: np.ndarray, neighbors: np.ndarray) -> sp.csr_array:
    """Keep an edge where either end lists the other."""
    size, count = neighbors.shape
    index = np.int32 if 2 * size * count < 2**31 else np.int64
    starts = np.arange(size + 1, dtype=index) * count
    W = sp.csr_array((weights.ravel(), neighbors.astype(index).ravel(), starts), (size, size))
    return W.maximum(W.T)


def own_scales(distances: np.ndarray) -> np.ndarray:
    return distances[:, min(SCALE_NEIGHBOR, distances.shape[1]) - 1]


def default_bandwidth(distances: np.ndarray) -> float:
    """Half the median distance to the 7th neighbour."""
    scales = own_scales(distances)
    return float(np.median(scales[scales > 0])) / 2 if scales.any() else 1.0


def intrinsic_dimension(distances: np.ndarray) -> float:
    """The data's dimension around a point, from 1 to 25 (Levina and Bickel 2004)."""
    some = distances[:: 1 + len(distances) // _SAMPLE]
    some = some[some[:, 0] > 0]
    spread = np.log(some[:, -1:] / some[:, :-1]).mean() if some[:, 1:].size else 1.0
    return 1 / float(np.clip(spread, 1 / 25, 1))


@jit
def _shared_fraction(queue: np.ndarray, neighbors: np.ndarray, shared: np.ndarray) -> None:
    size, count = neighbors.shape
    listed_by = np.zeros(size, np.int32)
    task = claim(queue)
    while task >= 0:
        for i in range(task * _ROWS_PER_TASK, min((task + 1) * _ROWS_PER_TASK, size)):
            for slot in range(count):
                listed_by[neighbors[i, slot]] = i + 1
            for slot in range(count):
                j, common = np.uintp(neighbors[i, slot]), 2
                for other in range(count):
                    point = np.uintp(neighbors[j, other])
                    common += (listed_by[point] == i + 1) + 2 * (point == i)
                shared[i, slot] = common / (count + 3)
        task = claim(queue)


@dataclass(frozen=True)
class AutomaticRule:
    """w_ij = s_ij^2 exp(-c |x_i - x_j|^2 / (sigma_i sigma_j)).

    sigma is each point's own scale (Zelnik-Manor and Perona 2004), so units cancel. s is the
    fraction of neighbours that i and j share (Jarvis and Patrick 1973), which is small across a
    gap. Distances differ less and less as the dimension m grows, so c = 4 sqrt(m).
    """

    scales: np.ndarray
    sharpness: float

    @classmethod
    def fit(cls, distances: np.ndarray) -> AutomaticRule:
        scales = own_scales(distances)
        scales = np.maximum(scales, 1e-9 * default_bandwidth(distances))
        return cls(scales, 4 * np.sqrt(intrinsic_dimension(distances)))

    def exponents(
        self, distances: np.ndarray, neighbors: np.ndarray, scales: np.ndarray
    ) -> np.ndarray:
        exponents = distances**2
        exponents /= self.scales[neighbors]
        exponents *= (self.sharpness / scales)[:, None]
        return exponents

    def weights(
        self, distances: np.ndarray, neighbors: np.ndarray, threads: int, shared: bool = True
    ) -> np.ndarray:
        weights = self.exponents(distances, neighbors, self.scales)
        strongest = np.quantile(weights[:: 1 + len(weights) // _SAMPLE], _STRONGEST_SHARE)
        np.clip(np.subtract(strongest, weights, weights), -_EXPONENT_RANGE, 0, weights)
        np.exp(weights, weights)
        if shared:
            fraction = np.empty(weights.shape, np.float32)
            tasks = -(-len(weights) // _ROWS_PER_TASK)
            run_tasks(_shared_fraction, tasks, threads, np.ascontiguousarray(neighbors), fraction)
            weights *= fraction**2
        farther = weights[:, SCALE_NEIGHBOR:]
        farther[farther < _NEGLIGIBLE * weights[:, :1]] = 0
        return weights
