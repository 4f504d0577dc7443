"""Rung 5d: the tile of 5c stays in vector registers. The loops are in `lp.gemm.blocked`."""

import numpy as np

from lp.gemm import blocked

from .rung5c_outer_products import OuterProducts


class MicroKernel(OuterProducts):
    def store(self, M: np.ndarray) -> None:
        self.threads = 1
        super().store(M)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        return blocked.multiply(self.packed, F, threads=1)
