"""Rung 2a: the interpreter keeps the outer loop, and NumPy does each row."""

import numpy as np

from lp.runtime.blas_limits import blas_threads

from .rung import Rung


class NumpyRows(Rung):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        with blas_threads(1):
            for i, row in enumerate(self.M):
                out[i] = row @ F
        return out
