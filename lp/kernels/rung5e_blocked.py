"""Rung 5e, the blocked GEMM: the micro-kernel's tasks on threads."""

import numpy as np

from lp.gemm import blocked

from .rung5c_outer_products import OuterProducts


class Blocked(OuterProducts):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        return blocked.multiply(self.packed, F, self.threads)
