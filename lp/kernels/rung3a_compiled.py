"""Rung 3a: the very loops of rung 1, compiled."""

import numpy as np

from lp.runtime.compiler import jit

from . import rung1_python_loops
from .rung import Rung

multiply_rows = jit(rung1_python_loops.multiply_rows)


class Compiled(Rung):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_rows(self.M, F, out, 0, len(out))
        return out
