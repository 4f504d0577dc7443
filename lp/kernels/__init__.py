"""Equation (1) as a matrix product. Each `rung` file is one version, and makes one change.

The files are in reading order. `prepare` gives any of them, or the symmetric operator.
"""

import numpy as np
from numpy.typing import ArrayLike

from lp.gemm.operator import Kernel
from lp.operators.dense import is_symmetric
from lp.operators.symmetric import from_matrix
from lp.runtime.machine import cores, require_memory
from lp.runtime.options import positive_integer

from .rung import Rung
from .rung1_python_loops import PythonLoops
from .rung2a_numpy_rows import NumpyRows
from .rung2b_blas import Blas
from .rung3a_compiled import Compiled
from .rung3b_loop_order import LoopOrder
from .rung4a_threads import Threads
from .rung4b_processes import Processes
from .rung5a_cache_blocks import CacheBlocks
from .rung5b_packed import Packed
from .rung5c_outer_products import OuterProducts
from .rung5d_microkernel import MicroKernel
from .rung5e_blocked import Blocked

__all__ = ["BACKENDS", "prepare"]

_RUNGS: dict[str, type[Rung]] = {
    "python": PythonLoops,
    "numpy_rows": NumpyRows,
    "blas": Blas,
    "compiled": Compiled,
    "loop_order": LoopOrder,
    "threads": Threads,
    "processes": Processes,
    "cache_blocks": CacheBlocks,
    "packed": Packed,
    "outer_products": OuterProducts,
    "microkernel": MicroKernel,
    "blocked": Blocked,
}
BACKENDS = tuple(_RUNGS)


def prepare(
    M: ArrayLike,
    backend: str = "blocked",
    threads: int | None = None,
    symmetric: bool = False,  # noqa: FBT001, FBT002  (public, so it may come by position)
    block_size: int | None = None,
    rows_per_task: int | None = None,
) -> Kernel:
    """Return `op`, for which `op @ F` equals `M @ F` in M's precision.

    M is a dense (rows, inner) matrix; float32 stays, and other real types become float64.
    F is (inner,) or (inner, columns). `threads` defaults to the cores that the process may use,
    and `block_size` and `rows_per_task` to values derived from its caches. With `symmetric`,
    "blocked" stores and reads half of M, in tiles of a fixed size; other rungs ignore it.
    """
    if backend not in _RUNGS:
        raise ValueError(f"unknown backend {backend!r}: choose from {', '.join(BACKENDS)}")
    M = np.asarray(M)
    if M.ndim != 2 or M.dtype.kind not in "biuf":
        raise ValueError(f"M must be a dense 2-D array of real numbers, not {M.ndim}-D {M.dtype}")
    M = np.ascontiguousarray(M, np.float32 if M.dtype == np.float32 else np.float64)
    threads = _optional_count("threads", threads) or cores()
    block_size = _optional_count("block_size", block_size)
    rows_per_task = _optional_count("rows_per_task", rows_per_task)
    if symmetric and not is_symmetric(M, rtol=100 * np.finfo(M.dtype).eps):
        raise ValueError("symmetric=True, but M does not equal its transpose")
    if not (symmetric and backend == "blocked"):
        return _RUNGS[backend](M, threads, block_size, rows_per_task)
    if block_size or rows_per_task:
        raise ValueError("the symmetric kernel has fixed tiles: omit block_size and rows_per_task")
    require_memory(M.nbytes / 2, "Packing M", 'backend="blas" makes no copy.')
    return from_matrix(M, threads)


def _optional_count(name: str, value: int | None) -> int | None:
    return None if value is None else positive_integer(name, value)
