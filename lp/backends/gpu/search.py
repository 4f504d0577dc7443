"""Exact nearest neighbours on the GPU: GEMM and top-k, over the blocks that can hold one."""

import numpy as np
import torch
from torch import Tensor

from ...graphs.spatial import bisect
from ...kernels.rbf import box_gaps, boxes
from ...progress import Progress
from .passes import get, put

_QUERIES = 2048
_NUMBERS = 1 << 25  # in one array of scores or of candidates, which bounds the memory


def _best(Q: Tensor, X: Tensor, candidates: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Distances to, and numbers of, each query's nearest `count` among the candidates."""
    centre = Q.mean(0)  # |x|^2 - 2 q.x cancels far from the origin
    scores, found = Q.new_empty((len(Q), 0)), candidates.new_empty((len(Q), 0))
    for some in candidates.split(max(count, _NUMBERS // max(Q.shape))):
        points = X[some] - centre
        new = torch.addmm(points.square().sum(1), Q - centre, points.T, alpha=-2)
        new, places = new.topk(min(count, len(some)), largest=False, sorted=False)
        scores, kept = torch.cat([scores, new], 1).topk(count, largest=False, sorted=False)
        found = torch.cat([found, some[places]], 1).gather(1, kept)
    slots = found.split(max(1, _NUMBERS // Q.numel()), 1)
    distances, ranks = torch.cat([(X[s] - Q[:, None]).norm(dim=2) for s in slots], 1).sort(1)
    return distances, found.gather(1, ranks)


def nearest(X: np.ndarray, count: int, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Each point's `count` nearest, itself included."""
    order = bisect(X, _QUERIES)[0]
    X = X[order].astype(float, copy=False)
    low, high = boxes(X, _QUERIES)
    points, numbers = put(X), put(np.arange(len(X)))
    distances, rows = np.empty((len(X), count)), np.empty((len(X), count), np.int32)
    progress.stage("finding neighbours", len(X))
    for block, first in enumerate(range(0, len(X), _QUERIES)):
        mine = slice(first, first + _QUERIES)
        # The neighbours within a block say how far off a true one can be.
        start, length = min(first, max(0, len(X) - max(count, _QUERIES))), max(count, _QUERIES)
        radius = float(_best(points[mine], points, numbers[start : start + length], count)[0].max())
        gaps = box_gaps(low[[block]], high[[block]], low, high)[0]
        near = put(gaps <= (radius * (1 + 1e-9)) ** 2).repeat_interleave(_QUERIES)[: len(X)]
        lengths, found = map(get, _best(points[mine], points, numbers[near], count))
        distances[order[mine]], rows[order[mine]] = lengths, order[found]
        progress.advance(_QUERIES)
    return distances, rows
