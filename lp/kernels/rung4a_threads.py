"""Rung 4a: the loops of 3b on threads. Rows are independent, so a task is a block of rows."""

import numpy as np

from lp.gemm import tuning
from lp.runtime.compiler import jit
from lp.runtime.threads import claim, run_tasks

from .rung import Rung
from .rung3b_loop_order import multiply_rows, transposed


@jit
def multiply_tasks(
    queue: np.ndarray, M: np.ndarray, F_T: np.ndarray, out: np.ndarray, rows_per_task: int
) -> None:
    task = claim(queue)
    while task >= 0:
        first = task * rows_per_task
        multiply_rows(M, F_T, out, first, min(first + rows_per_task, len(M)))
        task = claim(queue)


class Threads(Rung):
    rows_per_task: int

    def store(self, M: np.ndarray) -> None:
        self.M = M
        self.rows_per_task = self.rows_per_task or tuning.rows_per_task(
            len(M), self.threads, M.dtype
        )
        self.tasks = -(-len(M) // self.rows_per_task)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = self.zeros(F)
        F_T = transposed(F)
        run_tasks(multiply_tasks, self.tasks, self.threads, self.M, F_T, out, self.rows_per_task)
        return out
