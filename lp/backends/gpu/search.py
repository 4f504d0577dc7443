"""Exact nearest neighbours on the GPU: GEMM and top-k, over the blocks that can hold one."""

import numpy as np
import torch
from torch import Tensor

from lp.gemm.centring import robust_centre
from lp.gemm.rbf_tiles import box_gaps, boxes
from lp.neighbors.brute_force import Nearest, without_cancellation
from lp.neighbors.spatial import bisect
from lp.runtime.arrays import Matrix
from lp.runtime.progress import Progress

from .passes import get, put

_QUERIES = 2048
_NUMBERS = 1 << 25  # in one array of scores or of candidates, which bounds the memory


def _best(Q: Tensor, X: Tensor, candidates: Tensor, count: int, centre: Tensor) -> Nearest:
    """Each query's nearest `count` among the candidates, by products around `centre`."""
    scores = Q.new_empty((len(Q), 0))
    found = candidates.new_empty((len(Q), 0))
    for some in candidates.split(max(count, _NUMBERS // max(Q.shape))):
        points = X[some] - centre
        new = torch.addmm(points.square().sum(1), Q - centre, points.T, alpha=-2)
        new, places = new.topk(min(count, len(some)), largest=False, sorted=False)
        scores, kept = torch.cat([scores, new], 1).topk(count, largest=False, sorted=False)
        found = torch.cat([found, some[places]], 1).gather(1, kept)
    slots = found.split(max(1, _NUMBERS // Q.numel()), 1)
    distances, ranks = torch.cat([(X[s] - Q[:, None]).norm(dim=2) for s in slots], 1).sort(1)
    return Nearest(get(distances), get(found.gather(1, ranks)))


def nearest(X: np.ndarray, count: int, progress: Progress) -> Nearest:
    """Each point's `count` nearest, itself included."""
    order = bisect(X, _QUERIES)[0]
    X = X[order].astype(float, copy=False)
    low, high = boxes(X, _QUERIES)
    points = put(X)
    numbers = put(np.arange(len(X)))

    def search_among(candidates: Tensor, block: slice) -> Nearest:
        def search_around(origin: Matrix, queries: np.ndarray) -> Nearest:
            return _best(points[block][put(queries)], points, candidates, count, put(origin))

        return without_cancellation(search_around, X[block], robust_centre(X[block])[None], 1)

    result = Nearest.empty(len(X), count)
    length = max(count, _QUERIES)
    progress.stage("finding neighbours", len(X))
    for box, first in enumerate(range(0, len(X), _QUERIES)):
        block = slice(first, first + _QUERIES)
        # The neighbours within a block say how far off a true one can be.
        start = min(first, max(0, len(X) - length))
        radius = search_among(numbers[start : start + length], block).distances.max()
        gaps = box_gaps(low[[box]], high[[box]], low, high)[0]
        near = put(gaps <= (radius * (1 + 1e-9)) ** 2).repeat_interleave(_QUERIES)[: len(X)]
        found = search_among(numbers[near], block)
        result.fill(order[block], Nearest(found.distances, order[found.rows]))
        progress.advance(_QUERIES)
    return result
