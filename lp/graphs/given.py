"""Checking the matrices that users give, and making a graph of their weights."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigvalsh

from lp.gemm.centring import spread_rows
from lp.operators.dense import is_symmetric
from lp.runtime.arrays import Matrix, MatrixLike
from lp.runtime.machine import require_memory

from .dense import DenseGraph
from .paths import mirrors_itself
from .space import first_entry
from .sparse import SparseGraph

_ROUNDING = 1e-12  # an asymmetry this small comes from the order of a sum, and is no direction
# Distances are told from weights by a sample of rows. In fewer, chance could pass for geometry.
_SAMPLE = 48
_FEWEST_ROWS = 10
_FAR = 100


def checked_matrix(M: MatrixLike, shape: tuple[int, ...], source: str) -> Matrix:
    """A float64 copy of weights or distances."""
    if np.shape(M) != shape:
        raise ValueError(f"{source} must have the shape {shape}, not {np.shape(M)}")
    if sp.issparse(M):
        given = sp.csr_array(M)
        ends, starts = sp.safely_cast_index_arrays(given, np.int32)
        if ends is given.indices:
            ends = ends.copy()
            starts = starts.copy()
        copy = sp.csr_array((given.data.astype(float), ends, starts), shape)
        copy.sum_duplicates()
        values = copy.data
    else:
        require_memory(8.0 * shape[0] * shape[1], f"A copy of {source}", "Give a sparse matrix.")
        copy = values = np.array(M, float, order="C")
    if values.size and not (values.min() >= 0 and values.max() < np.inf):
        row, column = first_entry(copy, ~(np.isfinite(values) & (values >= 0)))
        value = copy[row, column]
        problem = "Negative values in data" if value < 0 else "NaN or infinity in data"
        raise ValueError(
            f"{problem}: {source} has {value} at row {row}, column {column}. "
            "Its entries must be finite and at least 0."
        )
    return copy


def refuse_distances(W: Matrix, source: str) -> None:
    """Distances in place of weights would tie each point to those that it is least like."""
    rows = np.unique(spread_rows(W.shape[0], _SAMPLE))
    sample = W[np.ix_(rows, rows)]
    sample = sample if isinstance(sample, np.ndarray) else sample.toarray()
    usual = np.median(sample, axis=1)
    near = usual <= _FAR * np.median(usual)  # one far row would drown the others' distances
    if _are_distances(sample[np.ix_(near, near)]):
        raise ValueError(
            f"the entries of {source} look like distances, but weights must be larger for points "
            'that are more alike. Pass distances with metric="precomputed" and no kernel. If '
            "they are weights after all, fill the diagonal with the largest. The fit ignores it."
        )


def _are_distances(M: np.ndarray) -> bool:
    """Whether M has the form of distances or their squares, and points that would explain it.

    Nearly equal weights have that form too. But their spectrum is even or has a few low values,
    where that of distances has a few high ones: the axes along which the points vary.
    """
    if len(M) < _FEWEST_ROWS or not M.any():
        return False
    M = M / M.max()
    if M.diagonal().max() > 1e-5 or np.abs(M - M.T).max() > 1e-5:
        return False
    if len(np.unique(M[M > 1e-5])) <= 2:  # a plain network, or one with two strengths of tie
        return False
    roots = np.sqrt(M)
    shortest_detour = (roots[:, :, None] + roots).min(axis=1)
    if (roots > 1.001 * shortest_detour + 1e-3 * np.median(roots)).any():
        return False
    # Take out what each point adds to all its entries, whatever the diagonal holds.
    own = (M.sum(axis=0) - M.sum() / (2 * len(M) - 2)) / (len(M) - 2)
    centred = M - own - own[:, None]
    np.fill_diagonal(centred, 0)
    spectrum = eigvalsh(-centred)
    spectrum = np.delete(spectrum, np.abs(spectrum).argmin())  # centring adds a zero
    middle = np.median(spectrum)
    return bool(spectrum[-1] - middle > 4 * (middle - spectrum[0]) + 1e-9)


def given_graph(W: Matrix, threads: int) -> DenseGraph | SparseGraph:
    """The graph of checked, square W, which it takes over. w_ij is the pull of j on i."""
    if isinstance(W, np.ndarray):
        np.fill_diagonal(W, 0)
        W /= W.max() or 1
        return DenseGraph(W, threads, symmetric=is_symmetric(W, _ROUNDING))
    if (loops := W.diagonal()).any():
        W = W - sp.diags_array(loops)
    W.data /= W.data.max(initial=0) or 1
    if not W.data.all():
        W.eliminate_zeros()
    W.indices, W.indptr = sp.safely_cast_index_arrays(W, np.int32)
    symmetric = mirrors_itself(W)
    if not symmetric and _is_nearly_symmetric(W):
        W = W.maximum(W.T)
        symmetric = True
    return SparseGraph(W, threads, symmetric=symmetric)


def _is_nearly_symmetric(W: sp.csr_array) -> bool:
    if not np.array_equal(np.diff(W.indptr), np.bincount(W.indices, minlength=W.shape[0])):
        return False
    return bool((abs(W - W.T) - _ROUNDING * W).max() <= 0)
