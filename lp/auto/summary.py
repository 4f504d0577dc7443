"""What each column of the table did for the answer."""

import numpy as np
import pandas as pd

from .fitted import TableModel

_TELLING = 1e-6  # how unlikely by chance a column's agreement with the labels must be
_MOST_LABELS = 5000


def describe_columns(model: TableModel | None) -> pd.DataFrame:
    """A network may have no model of its columns, and then there is no row."""
    if model is None:
        names = ["read_as", "weight", "note", "gives_label_away"]
        return pd.DataFrame(index=pd.Index([], name="column"), columns=names)
    columns = model.rows.encoding.describe()
    source = model.rows.layout.column
    columns.insert(1, "weight", np.bincount(source, model.trained.importance, len(columns)))
    known = np.flatnonzero(model.codes >= 0)[:_MOST_LABELS]
    points = model.rows.points[known]
    gives_away = np.zeros(len(columns), bool)
    for column in np.flatnonzero(columns["weight"] > 0.02):
        gives_away[column] = _decides(points[:, source == column], model.codes[known])
    columns["gives_label_away"] = gives_away
    return columns


def _decides(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each class has values, or a range of values, that no other class has."""
    distinct, kinds = np.unique(values, axis=0, return_inverse=True)
    if len(np.unique(np.c_[kinds, codes], axis=0)) > len(distinct):
        return False
    shares = np.bincount(codes) / len(codes)
    repeats = len(codes) - len(distinct)
    if repeats >= len(distinct):
        return bool(np.sum(shares**2) ** repeats < _TELLING**0.4)
    # Two well-separated classes of measurements are common, so a range needs more labels.
    changes = np.count_nonzero(np.diff(codes[np.argsort(kinds)]))
    return bool(changes < len(shares) and np.sum(shares**2) ** len(codes) < _TELLING**2)
