"""Tables that hold only numbers: dense arrays, taken whole, and sparse matrices."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from lp import lsa
from lp.runtime.blas_limits import blas_threads
from lp.runtime.machine import require_memory

from .cells import without_infinities
from .guessing import ROWS_FOR_AXES, sample_rows
from .readers import BLANK, CONSTANT, Number, Reader, Role, ZeroOrOne, nearer_flag

SPARSE_DIMENSIONS = 100
MOST_DENSE_COLUMNS = 1000
MOST_DENSE_CELLS = 125_000_000  # 1 GB
_MOST_PROJECTED_COLUMNS = 100_000


def array_readers(X: np.ndarray) -> tuple[Reader, ...]:
    """A reader for each column of an array with no infinities. None is taken for an ID."""
    low = X.min(axis=0)  # NaN where the column has a blank
    high = X.max(axis=0)
    blank = np.isnan(np.fmax.reduce(X, axis=0)) if np.isnan(low).any() else np.isnan(low)
    readers: list[Reader] = []
    for place in range(X.shape[1]):
        if blank[place]:
            readers.append(BLANK)
        elif low[place] == high[place]:
            readers.append(CONSTANT)
        elif low[place] == 0 and high[place] == 1 and _are_flags(X[:, place]):
            readers.append(ZeroOrOne())
        else:
            readers.append(Number())
    return tuple(readers)


def _are_flags(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def read_array(X: np.ndarray, source: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """What `Number` and `ZeroOrOne` give for the columns `source`. X itself, if that is equal."""
    kept = without_infinities(X if len(source) == X.shape[1] else X.take(source, axis=1))
    is_flag = roles == Role.FLAG
    flags = kept[:, is_flag]
    if not _are_flags(flags):
        kept = kept.copy()
        kept[:, is_flag] = nearer_flag(flags)
    return kept


def is_wide(X: sp.csr_array) -> bool:
    """Whether to project the matrix. The limits are fixed, so that all machines agree."""
    rows, columns = X.shape
    too_large = columns > MOST_DENSE_COLUMNS or rows * columns > MOST_DENSE_CELLS
    return too_large and columns > SPARSE_DIMENSIONS


def densified(X: sp.csr_array) -> np.ndarray:
    require_memory(8 * X.shape[0] * X.shape[1], "The table", "Pass fewer rows at a time.")
    return X.astype(np.float32 if X.dtype == np.float32 else float).toarray()


@dataclass(frozen=True, eq=False)
class Projection:
    """A wide sparse matrix, on its leading singular vectors. Blanks count as zeros."""

    used: np.ndarray  # the columns that are filled most often
    scales: np.ndarray  # (used,): they keep a column in large units from filling the axes
    axes: np.ndarray  # (used, features)

    read_as: ClassVar = "number"
    role: ClassVar = Role.VECTOR

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    @property
    def note(self) -> str:
        return f"{len(self.used):,} sparse columns in {self.width} dimensions"

    @classmethod
    def learn(cls, X: sp.csr_array, random_state: int) -> Self:
        filled = np.flatnonzero(np.diff(X.indptr))
        sample = _finite(X[filled[sample_rows(len(filled), ROWS_FOR_AXES, random_state)]])
        if not sample.nnz:
            raise ValueError("no column is usable: the sparse matrix holds only zeros and blanks")
        columns, counts = np.unique(sample.indices, return_counts=True)
        used = np.sort(columns[np.argsort(-counts, kind="stable")[:_MOST_PROJECTED_COLUMNS]])
        sample = sample[:, used]
        scales = np.maximum(1, abs(sample).max(axis=0).toarray().ravel())
        with blas_threads(1):
            axes = lsa.leading_axes(_unit_rows(sample, scales), SPARSE_DIMENSIONS, random_state)
        return cls(used, scales, np.ascontiguousarray(axes[:, axes.any(axis=0)]))

    def read(self, X: sp.csr_array) -> np.ndarray:
        rows = _unit_rows(_finite(X[:, self.used]), self.scales)
        return lsa.project(rows, self.axes).astype(float)


def _finite(X: sp.csr_array) -> sp.csr_array:
    X = X.astype(float, copy=True)
    X.sum_duplicates()
    X.data[~np.isfinite(X.data)] = 0
    X.eliminate_zeros()
    return X


def _unit_rows(X: sp.csr_array, scales: np.ndarray) -> sp.csr_array:
    scaled = sp.csr_array((X.data / scales[X.indices], X.indices, X.indptr), X.shape)
    return normalize(scaled, copy=False).astype(np.float32)
