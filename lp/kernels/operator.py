"""The one operator idea: a kernel is an object with a shape and `@`."""

from typing import Any, Protocol

import numpy as np

from .machine import cores


class Operator(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def __matmul__(self, F: np.ndarray, /) -> np.ndarray: ...


class Kernel:
    """Checks the operands of `M @ F`. A subclass stores M its own way and multiplies."""

    block_size: int | None = None
    rows_per_task: int | None = None

    def __init__(self, shape: tuple[int, ...], dtype: Any, threads: int) -> None:
        self.shape, self.dtype, self.threads = shape, np.dtype(dtype), threads

    def __matmul__(self, F: Any) -> np.ndarray:
        F = np.asarray(F)
        if F.dtype.kind not in "biuf":
            raise TypeError(f"F must hold real numbers, not {F.dtype}")
        if F.ndim not in (1, 2) or len(F) != self.shape[1]:
            raise ValueError(f"cannot multiply shape {self.shape} by shape {F.shape}")
        if F.size == 0 or self.shape[0] == 0:
            return np.zeros((self.shape[0], *F.shape[1:]), self.dtype)
        product = self.multiply(np.ascontiguousarray(F, self.dtype).reshape(len(F), -1))
        return product if F.ndim == 2 else product[:, 0]

    def multiply(self, F: np.ndarray) -> np.ndarray:
        """M @ F for a C-contiguous, non-empty matrix F in M's precision."""
        raise NotImplementedError


class Stored(Kernel):
    """A rung of the ladder: built from a dense M, with the tuning options of `prepare`."""

    def __init__(
        self, M: np.ndarray, threads: int, block_size: int | None, rows_per_task: int | None
    ) -> None:
        super().__init__(M.shape, M.dtype, threads)
        self.block_size, self.rows_per_task = block_size, rows_per_task
        self.store(M)

    def store(self, M: np.ndarray) -> None:
        self.M = M

    def zeros(self, F: np.ndarray) -> np.ndarray:
        return np.zeros((self.shape[0], F.shape[1]), self.dtype)


def positive_integer(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be a positive whole number, not {value!r}")
    return int(value)


def thread_count(threads: int | None) -> int:
    return cores() if threads is None else positive_integer("threads", threads)


def threads_for(n_jobs: Any) -> int:
    """scikit-learn's convention: None is 1, -1 is every core, -2 is all but one."""
    if isinstance(n_jobs, int | np.integer) and n_jobs < 0:
        return max(1, cores() + 1 + int(n_jobs))
    return 1 if n_jobs is None else positive_integer("n_jobs", n_jobs)
