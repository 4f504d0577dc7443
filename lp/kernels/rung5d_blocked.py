"""Rung 5d, the top rung: the micro-kernel's tasks on threads."""

import numpy as np

from lp.gemm import blocked

from .rung5b_packed import Packed


class Blocked(Packed):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        return blocked.multiply(self.packed, F, self.threads)
