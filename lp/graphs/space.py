"""Where points live: the map from users' features to coordinates with Euclidean distance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from lp.gemm.centring import spread_rows
from lp.runtime.arrays import Matrix

_NARROW = 256  # sparse data with no more features than this is quicker dense
_FEW_FEATURES = 16  # up to here, float32 saves no time
_USUAL_RANGE = 1e10  # data whose rows differ by more than this, or less than 1 / this, is rescaled
# The largest coordinates whose squares can be summed safely.
_FLOAT32_LIMIT = 1e15
_FLOAT64_LIMIT = 1e100


def largest_value(X: Matrix) -> float:
    """max |X|, after making sure that every value is finite."""
    values = X.data if isinstance(X, sp.sparray | sp.spmatrix) else X
    largest = max(-float(values.min(initial=0)), float(values.max(initial=0)))
    if np.isfinite(largest):
        return largest
    row, column = first_entry(X, ~np.isfinite(values))
    kind = "NaN" if np.isnan(X[row, column]) else "infinity"
    raise ValueError(f"X contains {kind} in row {row}, column {column}: fill it in or drop the row")


def first_entry(X: Matrix, marked: np.ndarray) -> tuple[int, int]:
    """The row and column of the first of X's stored values that is `marked`."""
    at = int(marked.argmax())
    if isinstance(X, np.ndarray):
        return divmod(at, X.shape[1])
    return int(X.tocoo().row[at]), int(X.indices[at])


@dataclass(frozen=True)
class Space:
    cosine: bool
    dense: bool
    scale: float  # a power of two, so exact, that keeps squares from overflow and underflow

    @classmethod
    def fit(cls, X: Matrix, metric: str) -> Self:
        rows, features = X.shape
        dense = isinstance(X, np.ndarray) or features <= _NARROW or X.nnz > 0.2 * rows * features
        gap = _usual_gap(X)
        if metric == "cosine" or 1 / _USUAL_RANGE < gap < _USUAL_RANGE:
            return cls(metric == "cosine", dense, 1.0)
        return cls(cosine=False, dense=dense, scale=2.0 ** min(1000, -int(np.frexp(gap)[1])))

    def place(self, X: Matrix) -> Matrix:
        """X's rows as points of this space. The result may be X itself."""
        largest = largest_value(X)
        if not self.dense:
            X = sp.csr_array(X, dtype=float, copy=True)
            X.sum_duplicates()
        else:
            X = X if isinstance(X, np.ndarray) else X.toarray()
            X = np.ascontiguousarray(X, float if X.shape[1] <= _FEW_FEATURES else X.dtype)
        if self.cosine:
            return _unit_rows(X)
        if self.scale != 1 or largest > _FLOAT32_LIMIT:
            X = X.astype(float) * self.scale
            values = X if isinstance(X, np.ndarray) else X.data
            np.clip(values, -_FLOAT64_LIMIT, _FLOAT64_LIMIT, out=values)  # still far from all else
        return X


def _usual_gap(X: Matrix) -> float:
    """How much rows differ, by the closer pairs of a sample: far rows must not set the unit."""
    halves = X[spread_rows(X.shape[0], 16)] / 2  # whose differences cannot overflow
    gaps = sorted(gap for gap in row_maxima(abs(halves[1:] - halves[:-1])).tolist() if gap > 0)
    return gaps[len(gaps) // 8] if gaps else largest_value(X)


def row_maxima(X: Matrix) -> np.ndarray:
    return X.max(axis=1) if isinstance(X, np.ndarray) else X.max(axis=1).toarray().ravel()


def _unit_rows(X: Matrix) -> Matrix:
    """Each row is first brought near 1 by its own power of two, whatever the others' sizes."""
    exponents = -np.frexp(row_maxima(abs(X)))[1]
    if isinstance(X, np.ndarray):
        return normalize(np.ldexp(X, exponents[:, None]), copy=False)
    X.data = np.ldexp(X.data, exponents.repeat(np.diff(X.indptr)))
    return normalize(X, copy=False)


def distinct_rows(X: Matrix) -> tuple[np.ndarray, np.ndarray] | None:
    """The first of each set of equal rows, and each row's set. None if all rows differ."""
    keys = _keys(X)
    ranked = np.sort(keys)
    clashes = ranked[1:][ranked[1:] == ranked[:-1]]
    if len(clashes) == 0:
        return None
    first_equal = np.arange(len(keys))
    suspects = np.flatnonzero(np.isin(keys, clashes))
    keys = keys[suspects]
    while len(suspects):
        _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
        leaders = suspects[firsts][group]
        differences = X[suspects] - X[leaders]
        equal = np.asarray((differences != 0).sum(axis=1)) == 0
        first_equal[suspects[equal]] = leaders[equal]
        # A huge value that the rows share drowns the rest of their keys, but not their differences.
        keys = _keys(differences)[~equal]
        suspects = suspects[~equal]
    kept, sets = np.unique(first_equal, return_inverse=True)
    return None if len(kept) == len(sets) else (kept, sets)


def _keys(X: Matrix) -> np.ndarray:
    """A number for each row, which equal rows share."""
    direction = np.asarray(np.random.default_rng(0).uniform(1, 2, X.shape[1]), X.dtype)
    # Unlike BLAS, these add up every row in the same order.
    return np.einsum("ij,j->i", X, direction) if isinstance(X, np.ndarray) else X @ direction
