"""Each kind of graph, with its operators on the GPU."""

import warnings
from functools import cached_property
from types import ModuleType

import numpy as np
import torch
from numpy.typing import DTypeLike

from lp.gemm.operator import Operator
from lp.gemm.rbf_tiles import box_gaps, boxes
from lp.graphs.base import with_fixed_last
from lp.graphs.dense import DenseGraph
from lp.graphs.rbf import RbfGraph
from lp.graphs.sparse import SparseGraph
from lp.neighbors.spatial import bisect
from lp.operators.matrix_free import reach

from . import passes
from .fused import Fused, Points, sum_by_group
from .kernels import BLOCK


class _OnDevice:
    passes: ModuleType = passes
    local = False


class Dense(_OnDevice, DenseGraph):
    def operator(self, *, complete: bool = False) -> Operator:
        return passes.dense(self.W)


class Sparse(_OnDevice, SparseGraph):
    def operator(self, *, complete: bool = False) -> Operator:
        W = self.W.sorted_indices()
        parts = map(passes.put, (W.indptr, W.indices, W.data.astype(float, copy=False)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return passes.Stored(torch.sparse_csr_tensor(*parts, W.shape, check_invariants=True))


class Rbf(_OnDevice, RbfGraph):
    @cached_property
    def _order(self) -> np.ndarray:
        return bisect(self.X, BLOCK)[0]

    @cached_property
    def _points(self) -> Points:
        return Points(self.X, self._order, self.gamma, np.float64)

    @cached_property
    def _exponents(self) -> np.ndarray:
        corners = boxes(self.X[self._order], BLOCK)
        return self.gamma * box_gaps(*corners, *corners)

    @cached_property
    def _least_degree(self) -> np.ndarray:
        diagonal = Fused(self._points, self._order, np.eye(len(self._exponents), dtype=bool))
        degrees = (diagonal @ np.ones(self.size))[self._order]
        return np.minimum.reduceat(degrees, np.arange(0, self.size, BLOCK))

    def _fused(self, points: Points, skipped: float, dtype: DTypeLike) -> Fused:
        limits = reach(self._least_degree, self.size, skipped, dtype)
        return Fused(points, self._order, self._exponents <= np.maximum.outer(limits, limits))

    def operator(self, *, complete: bool = False) -> Operator:
        return self._fused(self._points, 0.0 if complete else self.noise / 2, np.float64)

    def rough_operator(self) -> Fused:
        points = Points(self.X, self._order, self.gamma, np.float32)
        return self._fused(points, self.rough_skipped, np.float32)

    def coarsen(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups, count = with_fixed_last(self._groups, free)
        return groups, sum_by_group(self.X, self.gamma, groups, count)
