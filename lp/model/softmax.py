"""Scores to probabilities."""

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    """Of each row. NumPy reduces short rows slowly, so this works on the transpose."""
    columns = np.array(scores.T, order="C")
    columns -= columns.max(axis=0)
    np.exp(columns, out=columns)
    columns /= columns.sum(axis=0)
    return columns.T
