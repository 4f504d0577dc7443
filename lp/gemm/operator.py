"""The one operator idea: a kernel is an object with a shape and `@`."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


class Operator(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    def __matmul__(self, F: np.ndarray, /) -> np.ndarray: ...


class Kernel:
    """Checks the operands of `M @ F`. A subclass stores M its own way and multiplies."""

    block_size: int | None = None
    rows_per_task: int | None = None

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, threads: int) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self.threads = threads

    def __matmul__(self, F: ArrayLike) -> np.ndarray:
        F = np.asarray(F)
        if F.dtype.kind not in "biuf":
            raise TypeError(f"F must hold real numbers, not {F.dtype}")
        if F.ndim not in (1, 2) or len(F) != self.shape[1]:
            raise ValueError(f"cannot multiply shape {self.shape} by shape {F.shape}")
        if F.size == 0 or self.shape[0] == 0:
            return np.zeros((self.shape[0], *F.shape[1:]), self.dtype)
        product = self.multiply(self.operand(F).reshape(len(F), -1))
        return product if F.ndim == 2 else product[:, 0]

    def operand(self, F: np.ndarray) -> np.ndarray:
        """F as `multiply` reads it: C-contiguous, and in M's precision."""
        return np.ascontiguousarray(F, self.dtype)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        """M @ F for a non-empty matrix F from `operand`."""
        raise NotImplementedError
