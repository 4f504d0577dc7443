"""Bringing columns in different units to one scale, unmoved by a few extreme values."""

import numpy as np

_EXTREME_GAP = 30  # a plot that showed such values would squeeze the others into a line
_MOST_CODES = 3  # different codes for a missing value, in one column
_MOST_MISTAKES = 0.02  # as a share of the rows
_UNEQUAL = 4  # ranges that differ more than this are taken to be in different units
_BULK = 0.6  # this share of a column, around its median, is never far
_QUARTILES_PER_DEVIATION = 1.35  # in a normal distribution


def extreme_values(X: np.ndarray) -> np.ndarray:
    """Marks likely mistakes and codes. Many different far values are a real group instead."""
    far = _far_values(X, _EXTREME_GAP)
    for column in np.flatnonzero(far.any(axis=0)):
        different = len(np.unique(X[far[:, column], column]))
        if different > max(_MOST_CODES, _MOST_MISTAKES * len(X)):
            far[:, column] = False
    return far


def _far_values(X: np.ndarray, gap: float) -> np.ndarray:
    """Marks values that lie beyond a gap: `gap` times as far from the median as the next."""
    distances = np.abs(X - np.quantile(X, 0.5, axis=0, method="lower"))
    bulks = np.quantile(distances, _BULK, axis=0, method="higher")
    varied = np.flatnonzero(bulks > 0)
    limits = np.zeros(X.shape[1])
    for column in varied:
        limits[column] = _limit(distances[:, column], bulks[column], gap)

    # A column that is mostly one value shows no scale of its own, so it borrows the others'.
    reaches = limits[varied] if len(varied) else distances.max(axis=0)
    borrowed = np.quantile(reaches, 0.5, method="lower")
    for column in np.flatnonzero(bulks == 0):
        others = np.unique(distances[:, column])[1:]
        # Several different values are measurements, while a single one may be a code.
        least = max(borrowed, others[0]) if len(others) > 1 else borrowed
        limits[column] = _limit(distances[:, column], least, gap)
    return distances > limits


def _limit(distances: np.ndarray, least: float, gap: float) -> float:
    """From `least` up, the first distance whose next is over `gap` times it, or the largest."""
    steps = np.unique(np.maximum(distances, least))
    before_gap = steps[:-1][steps[1:] / gap > steps[:-1]]
    return float(before_gap[0] if len(before_gap) else steps[-1])


def scaled(X: np.ndarray, scale: str) -> tuple[np.ndarray, str]:
    """X, and what was done to it. Columns in one unit, such as pixels, are best left alone."""
    unchanged = X, "in their own units"
    if scale == "never":
        return unchanged
    near = ~_far_values(X, _UNEQUAL)
    columns = [values[kept] for values, kept in zip(X.T, near.T, strict=True)]
    how = "each divided by its spread"
    if scale == "auto":
        ratio = _range_ratio(columns)
        if ratio <= _UNEQUAL:
            return unchanged
        how += f" because their ranges differ {ratio:,.0f}-fold (--scale never keeps their units)"
    spreads = [_spread(kept) or _spread(own) or 1 for kept, own in zip(columns, X.T, strict=True)]
    return X / spreads, how


def _range_ratio(columns: list[np.ndarray]) -> float:
    """The widest range over the 20th percentile. An image's corner pixels hardly vary."""
    ranges = np.array([np.ptp(values) for values in columns])
    if not ranges.any():
        return 1
    return float(ranges.max() / np.quantile(ranges[ranges > 0], 0.2, method="lower"))


def _spread(values: np.ndarray) -> float:
    """From the quartiles, which ignore a long tail. If they are close, from the deviation."""
    width = np.ptp(values)
    if width == 0:
        return 0
    deviation = width * np.std(values / width)  # the squares of the values might overflow
    quartiles = np.ptp(np.quantile(values, [0.25, 0.75])) / _QUARTILES_PER_DEVIATION
    if quartiles > 0:
        return float(max(quartiles, deviation / 10))
    return float(deviation)
