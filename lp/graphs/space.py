"""Where points live: the map from users' features to coordinates with Euclidean distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

METRICS = ("euclidean", "cosine")
_NARROW = 256  # sparse data with no more features than this is quicker dense


@dataclass(frozen=True)
class Space:
    cosine: bool
    dense: bool
    scale: float  # a power of two, so exact, that keeps squares from overflow and underflow

    @classmethod
    def fit(cls, X: Any, metric: str, largest: float) -> Space:
        dense = not sp.issparse(X) or X.shape[1] <= _NARROW or X.nnz > 0.2 * X.shape[0] * X.shape[1]
        extreme = largest > 0 and not 1e-10 < largest < 1e10
        return cls(metric == "cosine", dense, 2.0 ** -np.frexp(largest)[1] if extreme else 1.0)

    def place(self, X: Any) -> Any:
        if self.dense:
            X = X.toarray() if sp.issparse(X) else X
            X = np.ascontiguousarray(X, float if X.shape[1] <= 16 else X.dtype)
        else:
            X = sp.csr_array(X, dtype=float, copy=True)
            X.sum_duplicates()
        if self.scale != 1:
            X = X.astype(float) * self.scale
        return normalize(X) if self.cosine else X

    def length(self, given: float) -> float:
        """A distance in the user's units, in this space's."""
        return given if self.cosine else given * self.scale


def distinct_rows(X: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """The first of each set of equal rows, and each row's set. None if all rows differ."""
    direction = np.random.default_rng(0).uniform(1, 2, X.shape[1]).astype(X.dtype)
    # Unlike BLAS, these add up every row in the same order, so equal rows get equal keys.
    keys = X @ direction if sp.issparse(X) else np.einsum("ij,j->i", X, direction)
    ranked = np.sort(keys)
    clashes = ranked[1:][ranked[1:] == ranked[:-1]]
    if len(clashes) == 0:
        return None
    suspects = np.flatnonzero(np.isin(keys, clashes))
    first = np.arange(len(keys))
    while len(suspects):
        _, leaders, group = np.unique(keys[suspects], return_index=True, return_inverse=True)
        leader = suspects[leaders][group]
        equal = np.asarray((X[suspects] != X[leader]).sum(axis=1)) == 0
        first[suspects[equal]] = leader[equal]
        suspects = suspects[~equal]
    kept, sets = np.unique(first, return_inverse=True)
    return None if len(kept) == len(keys) else (kept, sets)
