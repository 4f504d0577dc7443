"""Telling labels from the marks of unlabelled points."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import column_or_1d

from .kernels.machine import require_memory

_COPIES_OF_F = 8  # arrays of n by classes that a fit holds at once


class Labels(NamedTuple):
    values: np.ndarray  # y as an array
    known: np.ndarray  # which rows have a label


def read_labels(y: Any, unlabeled: Any = "auto") -> Labels:
    if y is None:
        raise ValueError("label propagation requires y to be passed, but the target y is None")
    values = np.asarray(y)
    # NumPy would turn NaN beside text into "nan", and pandas' nullable integers into floats.
    if (values.dtype.kind == "U" and not isinstance(y, np.ndarray)) or (
        values.dtype.kind == "f" and hasattr(y, "array") and not isinstance(y.dtype, np.dtype)
    ):
        values = np.asarray(y.astype(object) if hasattr(y, "astype") else y, dtype=object)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    missing = _missing(values)
    if unlabeled is None:
        return Labels(values, ~missing)
    automatic = isinstance(unlabeled, str) and unlabeled == "auto"
    marked = np.zeros(len(values), bool)
    for marker in (-1, "-1", "-1.0") if automatic else (unlabeled,):
        if values.dtype.kind == "O" or isinstance(marker, str) == (values.dtype.kind in "UT"):
            marked[~missing] |= values[~missing] == marker
    if automatic and marked.any() and missing.any():
        raise ValueError(
            f"y has both -1 (row {marked.argmax()}) and missing values (row {missing.argmax()}). "
            "If -1 is a class, pass unlabeled=None; if both mean no label, pass unlabeled=-1."
        )
    return Labels(values, ~(missing | marked))


def _missing(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biu":
        return np.zeros(len(values), bool)
    if values.dtype.kind == "f":
        return np.isnan(values)
    import pandas as pd

    missing = np.array(pd.isna(values))
    missing[~missing] = values[~missing] == ""
    return missing


def known_labels(labels: Labels) -> np.ndarray:
    """The labels that were given, as numbers where all of them are numbers."""
    given = labels.values[labels.known]
    if len(given) == 0:
        raise ValueError("y has no label at all: label at least one point of each class")
    if given.dtype.kind == "O":
        texts = sum(isinstance(value, str) for value in given)
        if 0 < texts < len(given):
            raise ValueError("Unknown label type: y mixes text and numbers; use one or the other")
        given = given if texts else np.array(given.tolist())
    if given.dtype.kind == "c" or given.ndim != 1:
        raise ValueError("Unknown label type: labels must be whole numbers or text")
    if given.dtype.kind == "f" and (odd := ~np.isfinite(given) | (given != np.round(given))).any():
        row = np.flatnonzero(labels.known)[odd.argmax()]
        raise ValueError(
            f"Unknown label type: continuous. y is {given[odd][0]} in row {row}, "
            "and labels must be whole numbers or text."
        )
    return given


def encode(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and Y: one-hot rows for labelled points and zero rows for the rest."""
    classes = np.unique(given := known_labels(labels))
    if len(classes) == 1:
        others = labels.values[~labels.known][:1].tolist()
        hint = (
            f" If {others[0]!r} is a class, pass unlabeled=None."
            if others in ([-1], ["-1"])
            else ""
        )
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, and propagation needs two.{hint}"
        )
    size = _COPIES_OF_F * 8.0 * len(labels.values) * len(classes)
    require_memory(size, f"A fit with {len(classes):,} classes", "Use fewer classes or points.")
    Y = np.zeros((len(labels.values), len(classes)))
    Y[labels.known, classes.searchsorted(given)] = 1
    return classes, Y


def decode(classes: np.ndarray, F: np.ndarray, blank: np.ndarray, marker: np.ndarray) -> np.ndarray:
    """Each row's most likely class, or for `blank` rows the one element of `marker`."""
    result = classes[F.argmax(axis=1)]
    if blank.any():
        result = result.astype(np.result_type(result, marker))
        result[blank] = marker[0]
    return result


def marker_of(labels: Labels, unlabeled: Any) -> np.ndarray:
    """What y uses, or would use, for "no label", as an array of one element."""
    if not labels.known.all():
        return labels.values[~labels.known][:1]
    marker = -1 if isinstance(unlabeled, str) and unlabeled == "auto" else unlabeled
    numeric = labels.values.dtype.kind in "iuf" and isinstance(marker, int | float)
    return np.array([marker], None if numeric else object)
