"""Rung 2b: the whole step as one call to the BLAS library's GEMM."""

import numpy as np

from lp.runtime.blas_limits import blas_threads

from .rung import Rung


class Blas(Rung):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        with blas_threads(self.threads):
            return self.M @ F
