"""Rows that lie far from the bulk of the data, such as typing errors and missing-value codes."""

import numpy as np

from lp.gemm.centring import robust_centre, spread_rows

_SAMPLE = 1000  # rows


def far_rows(X: np.ndarray, among: np.ndarray, factor: float) -> np.ndarray:
    """Which rows of X lie over `factor` times as far from the middle of `among` as is typical.

    A distance is the largest difference in any column, which cannot overflow as squares do.
    """
    middle = robust_centre(among)
    sample = among[spread_rows(len(among), _SAMPLE)]
    distances = np.abs(sample - middle).max(axis=1)
    if not distances.any():
        return np.zeros(len(X), bool)
    typical = np.quantile(distances[distances > 0], 0.5, method="lower")
    return np.abs(X - middle).max(axis=1) > factor * typical
