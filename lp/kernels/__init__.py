"""Equation (1) as a matrix product, one rung of the ladder for each idea."""

from typing import Any

import numpy as np

from .blas import Blas
from .blocked import Blocked, MicroKernel
from .cache_blocks import CacheBlocks
from .compiled import Compiled
from .machine import require_memory
from .numpy_rows import NumpyRows
from .operator import Kernel, Stored, positive_integer, thread_count
from .packed import Packed
from .parallel import Threads
from .processes import Processes
from .python_loops import PythonLoops
from .symmetric import from_matrix

__all__ = ["BACKENDS", "prepare"]

_RUNGS: dict[str, type[Stored]] = {
    "python": PythonLoops,
    "numpy_rows": NumpyRows,
    "blas": Blas,
    "compiled": Compiled,
    "threads": Threads,
    "processes": Processes,
    "cache_blocks": CacheBlocks,
    "packed": Packed,
    "microkernel": MicroKernel,
    "blocked": Blocked,
}
BACKENDS = tuple(_RUNGS)


def prepare(
    M: Any,
    backend: str = "blocked",
    threads: int | None = None,
    symmetric: bool = False,
    block_size: int | None = None,
    rows_per_task: int | None = None,
) -> Kernel:
    """Return `op`, for which `op @ F` equals `M @ F` in M's precision.

    M is a dense (rows, inner) matrix; float32 stays, and other real types become float64.
    F is (inner,) or (inner, columns). `threads` defaults to the cores that the process may use,
    and `block_size` and `rows_per_task` to values derived from its caches. With `symmetric`,
    the top rung stores and reads half of M, in tiles of a fixed size; other rungs ignore it.
    """
    if backend not in _RUNGS:
        raise ValueError(f"unknown backend {backend!r}: choose from {', '.join(BACKENDS)}")
    M = np.asarray(M)
    if M.ndim != 2 or M.dtype.kind not in "biuf":
        raise ValueError(f"M must be a dense 2-D array of real numbers, not {M.ndim}-D {M.dtype}")
    threads = thread_count(threads)
    options = {"block_size": block_size, "rows_per_task": rows_per_task}
    options = {name: v if v is None else positive_integer(name, v) for name, v in options.items()}
    M = np.ascontiguousarray(M, np.float32 if M.dtype == np.float32 else np.float64)
    if symmetric and not is_symmetric(M, rtol=100 * np.finfo(M.dtype).eps):
        raise ValueError("symmetric=True, but M does not equal its transpose")
    if issubclass(_RUNGS[backend], Packed):
        require_memory(M.nbytes / (1 + symmetric), "Packing M", 'backend="blas" makes no copy.')
    if symmetric and backend == "blocked":
        if block_size or rows_per_task:
            raise ValueError(
                "the symmetric kernel has fixed tiles: omit block_size and rows_per_task"
            )
        return from_matrix(M, threads)
    return _RUNGS[backend](M, threads, **options)


def is_symmetric(M: np.ndarray, rtol: float = 0.0) -> bool:
    """Whether M equals its transpose, compared block by block to stay in cache."""
    if M.shape[0] != M.shape[1]:
        return False
    for i in range(0, len(M), 192):
        for j in range(i, len(M), 192):
            upper, lower = M[i : i + 192, j : j + 192], M[j : j + 192, i : i + 192].T
            if not (np.array_equal(upper, lower) or np.allclose(upper, lower, rtol, atol=0)):
                return False
    return True
