"""Rung 5c: a tile of sums stays in vector registers. The loops are in `lp.gemm.blocked`."""

import numpy as np

from lp.gemm import blocked

from .rung5b_packed import Packed


class MicroKernel(Packed):
    def store(self, M: np.ndarray) -> None:
        self.threads = 1
        super().store(M)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        return blocked.multiply(self.packed, F, threads=1)
