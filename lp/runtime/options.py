"""Checks on the options that count things."""

import numpy as np

from .machine import cores


def positive_integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be a positive whole number, not {value!r}")
    return int(value)


def threads_for(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is 1, -1 is every core, -2 is all but one."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, int | np.integer) and n_jobs < 0:
        return max(1, cores() + 1 + int(n_jobs))
    return positive_integer("n_jobs", n_jobs)
