"""Rung 1: three interpreted loops over Python lists. This is the assignment's T0."""

import numpy as np

from .rung import Rung

type Rows = list[list[float]] | np.ndarray


def multiply_rows(M: Rows, F: Rows, out: Rows, first: int, last: int) -> None:
    for i in range(first, last):
        for c in range(len(F[0])):
            total = 0.0
            for k in range(len(F)):
                total += M[i][k] * F[k][c]
            out[i][c] = total


class PythonLoops(Rung):
    def store(self, M: np.ndarray) -> None:
        self.rows = M.tolist()

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F).tolist()
        multiply_rows(self.rows, F.tolist(), out, 0, len(out))
        return np.array(out, self.dtype)
