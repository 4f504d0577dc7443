"""Where to put the origin before |x|^2 - 2 x.y + |y|^2, which cancels far from it."""

from functools import lru_cache

import numpy as np

_SAMPLE = 101
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@lru_cache(64)
def spread_rows(size: int, count: int) -> np.ndarray:
    """Up to `count` row numbers from all over a table, in no period that its rows could share."""
    if size <= count:
        rows = np.arange(size)
    else:
        rows = (np.arange(count) * _GOLDEN_RATIO % 1 * size).astype(int)
    rows.flags.writeable = False  # it is cached
    return rows


def robust_centre(X: np.ndarray) -> np.ndarray:
    """Each column's median in a sample of rows. One far row would drag the mean anywhere."""
    sample = X[spread_rows(len(X), _SAMPLE)]
    middle = len(sample) // 2
    return np.partition(sample, middle, axis=0)[middle].astype(float)
