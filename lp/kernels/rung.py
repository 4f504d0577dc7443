"""What the rungs share. Each computes M @ F for a dense M, and adds one idea to those before it."""

import numpy as np

from lp.gemm.operator import Kernel


class Rung(Kernel):
    """The options are those of `prepare`. A rung fills in the ones that it uses."""

    def __init__(
        self, M: np.ndarray, threads: int, block_size: int | None, rows_per_task: int | None
    ) -> None:
        super().__init__(M.shape, M.dtype, threads)
        self.block_size = block_size
        self.rows_per_task = rows_per_task
        self.store(M)

    def store(self, M: np.ndarray) -> None:
        self.M = M

    def zeros(self, F: np.ndarray) -> np.ndarray:
        return np.zeros((self.shape[0], F.shape[1]), self.dtype)
