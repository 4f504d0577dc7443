"""Rung 3: the very loops of rung 1, compiled."""

import numpy as np

from . import python_loops
from .compiler import jit
from .operator import Stored

multiply_rows = jit(python_loops.multiply_rows)


class Compiled(Stored):
    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        multiply_rows(self.M, F, out, 0, len(out))
        return out
