"""Checks on a matrix of ratings, users by items."""

import warnings

import numpy as np
import scipy.sparse as sp

from lp.runtime.arrays import MatrixLike

_SMALLEST = 1e-12  # of a rating, so that sums of products fit float32
_LARGEST = 1e12
_GAP = 1e4  # a rating this many times the next lower one is an error or a missing-value code


def as_csr(A: MatrixLike) -> sp.csr_array:
    """A copy, in which stored zeros stay."""
    given = A if isinstance(A, sp.sparray | sp.spmatrix) else np.asarray(A, float)
    if given.ndim != 2 or 0 in given.shape:
        raise ValueError(f"A must be a matrix of users by items, not of shape {given.shape}")
    ratings = sp.csr_array(given, dtype=float, copy=True)
    ratings.sum_duplicates()
    values = ratings.data
    _refuse(ratings, ~np.isfinite(values) | ((values != 0) & (values < _SMALLEST)))
    return ratings


def upper_levels(ratings: np.ndarray) -> np.ndarray:
    """The distinct ratings from the median up, in order."""
    return np.unique(ratings[ratings >= np.quantile(ratings, 0.5, method="lower")])


def ceiling(values: np.ndarray) -> float:
    """The largest believable rating: `_GAP` times the last one before such a gap.

    Counts with a long tail have no gap, so they all stay.
    """
    positive = values[values > 0]
    if not len(positive):
        return np.inf
    if positive.max() <= _GAP * positive.min():
        return _GAP * positive.max()
    upper = upper_levels(positive)
    before_gaps = upper[:-1][upper[1:] > _GAP * upper[:-1]]
    return _GAP * (before_gaps[0] if len(before_gaps) else upper[-1])


def drop_ratings_above(A: sp.csr_array, limit: float) -> None:
    """Set them to zero, in place: each would put its item at the top of everyone's list."""
    far = A.data > limit
    if far.any():
        warnings.warn(
            f"{far.sum():,} rating(s) are over {_GAP:,.0f} times the others ({_first(A, far)}), so "
            "they count as seen but not rated. Correct them; or if they are real, replace every "
            "rating r by log(1 + r).",
            stacklevel=3,
        )
        A.data[far] = 0
    _refuse(A, A.data > _LARGEST)


def item_names(A: object) -> list[object] | None:
    """A data frame's column names."""
    columns = getattr(A, "columns", None)
    return None if columns is None else list(columns)


def check_same_items(names: list[object] | None, fitted: list[object] | None) -> None:
    if names is None or fitted is None:
        return
    for column, (name, expected) in enumerate(zip(names, fitted, strict=True)):
        if name != expected:
            raise ValueError(
                f"column {column} of A is the item {name!r}, but in fit it was {expected!r}. "
                "Match them by name with A.reindex(columns=fitted.columns, fill_value=0), or by "
                "position with A.to_numpy()."
            )


def _refuse(A: sp.csr_array, bad: np.ndarray) -> None:
    if bad.any():
        raise ValueError(
            f"{_first(A, bad)}: a rating lies between {_SMALLEST:g} and {_LARGEST:g}. "
            "Use 0 where a user has not rated an item."
        )


def _first(A: sp.csr_array, chosen: np.ndarray) -> str:
    """The place and value of the first chosen entry."""
    entry = int(chosen.argmax())
    row = np.searchsorted(A.indptr, entry, "right") - 1
    return f"A[{row}, {A.indices[entry]}] is {A.data[entry]}"
