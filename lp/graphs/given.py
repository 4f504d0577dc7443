"""Graphs whose weights the user gives, as a matrix or as a function."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..kernels import is_symmetric
from ..kernels.machine import require_memory
from .dense import DenseGraph
from .sparse import SparseGraph

_ROUNDING = 1e-12  # an asymmetry this small comes from the order of a sum, and is no direction


def checked_weights(W: Any, shape: tuple[int, int], source: str) -> Any:
    """A float64 copy of W, as an array or in CSR form."""
    if np.shape(W) != shape:
        raise ValueError(f"{source} must have the shape {shape}, not {np.shape(W)}")
    if sp.issparse(W):
        W = sp.csr_array(W, dtype=float, copy=True)
        W.sum_duplicates()
    else:
        require_memory(8.0 * shape[0] * shape[1], "A copy of the weights", "Give a sparse matrix.")
        W = np.array(W, float, order="C")
    values = W.data if sp.issparse(W) else W.ravel()
    if values.size and not (values.min() >= 0 and values.max() < np.inf):
        at = int(np.argmin(np.isfinite(values) & (values >= 0)))
        row, column = (W.tocoo().row[at], W.indices[at]) if sp.issparse(W) else divmod(at, shape[1])
        kind = "Negative values in data" if values[at] < 0 else "NaN or infinity in data"
        raise ValueError(
            f"{kind}: {source} has the weight {values[at]} at row {row}, column {column}. "
            "Weights must be finite and at least 0."
        )
    return W


def given_graph(W: Any, threads: int) -> DenseGraph | SparseGraph:
    """The graph of checked, square W, which it takes over. w_ij is the pull of j on i."""
    if sp.issparse(W):
        W = W - sp.diags_array(W.diagonal())
        W.data /= W.data.max(initial=0) or 1
        W.eliminate_zeros()
        symmetric = (abs(W - W.T) - _ROUNDING * W).max() <= 0
        return SparseGraph(W.maximum(W.T) if symmetric else W, bool(symmetric), threads)
    np.fill_diagonal(W, 0)
    W /= W.max() or 1
    return DenseGraph(W, is_symmetric(W, _ROUNDING), threads)


def call_kernel(kernel: Callable[[Any, Any], Any], A: Any, B: Any) -> Any:
    return checked_weights(kernel(A, B), (A.shape[0], B.shape[0]), "the kernel's result")
