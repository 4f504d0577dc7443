"""A graph given as a dense matrix, which may be directed."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from lp.gemm.microkernel import round_up
from lp.gemm.operator import Operator
from lp.operators.dense import Plain, dense_operator
from lp.operators.symmetric import can_wait_for, from_matrix
from lp.runtime.machine import fits_in_memory

from .base import Band, Graph
from .knn import PLAIN_NEIGHBORS, symmetric_graph


class DenseGraph(Graph):
    def __init__(self, W: np.ndarray, threads: int, *, symmetric: bool) -> None:
        super().__init__(len(W), threads)
        self.W = W
        self.symmetric = symmetric

    @cached_property
    def _operator(self) -> Operator:
        if not fits_in_memory(self.W.nbytes):
            return self.W
        if self.symmetric and can_wait_for(self.W.size):
            return Plain(self.W)
        if self.symmetric:
            return from_matrix(self.W, self.threads)
        return dense_operator(self.W, self.threads)

    def operator(self, *, complete: bool = False) -> Operator:
        return self._operator

    def links(self) -> sp.csr_array:
        """Each point's strongest few ties."""
        count = min(PLAIN_NEIGHBORS, self.size)
        strongest = np.array([np.argpartition(row, -count)[-count:].copy() for row in self.W])
        return symmetric_graph(1.0 * (np.take_along_axis(self.W, strongest, 1) > 0), strongest)

    def one_way_share(self) -> float:
        edges = self.W > 0
        return float((edges > edges.T).sum() / edges.sum())

    def rows(self, band: Band, others: np.ndarray, width: int) -> np.ndarray:
        order = np.concatenate([band.points, others])
        rows = np.zeros((len(band.points), round_up(max(width, self.size), 16) + 8))
        for row, point in zip(rows, order, strict=False):
            row[: self.size] = self.W[point, order]
        return rows
