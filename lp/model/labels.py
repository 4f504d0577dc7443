"""Telling labels from the marks of unlabelled points."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from lp.runtime.machine import require_memory

type LabelsLike = ArrayLike | Mapping[Any, Hashable]  # by position, or by row number or name
type Unlabeled = Hashable | Collection[Hashable]
"""The option `unlabeled`: "auto", None, a marker, or several markers."""

_COPIES_OF_F = 8  # arrays of n by classes that a fit holds at once
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d{1,2})?")  # a code such as 007 is text
# What a missing value becomes when it is cast to text or to integers.
_CAST_MISSING = {"nan", "<na>", -(2**31), -(2**63)}
# These may be real classes, unless one is the commonest label and nothing else marks a row.
_USUAL_MARKERS = {
    *("none", "null", "na", "n/a", "?", "-", "unknown", "unlabeled", "unlabelled"),
    *(-9, -99, -999, -9999, 99, 999, 9999, 2**8 - 1, 2**16 - 1, 2**32 - 1),
}


class Labels(NamedTuple):
    values: np.ndarray  # y as an array
    known: np.ndarray  # which rows have a label
    marker: np.ndarray  # what y uses, or would use, for no label: an array of one element


def read_labels(
    y: ArrayLike | None, unlabeled: Unlabeled = "auto", classes: np.ndarray | None = None
) -> Labels:
    """`classes` are those of a fitted model, if y is read to score it."""
    values = _as_array(y)
    missing = _missing(values)
    automatic = isinstance(unlabeled, str) and unlabeled == "auto"
    markers = _listed(-1 if automatic else unlabeled)
    marked = _are_among(values, markers) & ~missing
    if automatic and marked.any() and missing.any():
        raise ValueError(
            f"y has both -1 (row {marked.argmax()}) and missing values (row {missing.argmax()}). "
            "If -1 is a class, pass unlabeled=None; if both mean no label, pass unlabeled=-1."
        )
    known = ~(missing | marked)
    if markers and (hidden := _hidden_marker(values, known, classes)) is not None:
        advice = [*markers, hidden] if marked.any() else hidden
        raise ValueError(
            f"y is {hidden!r} in {(values[known] == hidden).sum():,} rows, which looks like a mark "
            f"for no label. If it is, pass unlabeled={advice!r}. If it is a class, pass "
            "unlabeled=None, and leave the rows with no label as None or NaN."
        )
    return Labels(values, known, _marker(values, known, markers))


def scattered(given: Labels, places: np.ndarray, size: int) -> Labels:
    """The labels at these places among `size` rows, of which the others have none."""
    is_text = given.values.dtype.kind not in "iuf"
    marker = np.array([None]) if is_text and given.known.all() else given.marker
    values = np.full(size, marker[0], np.result_type(given.values, marker))
    values[places] = given.values
    known = np.zeros(size, bool)
    known[places] = given.known
    return Labels(values, known, marker)


def with_blanks(predicted: np.ndarray, blank: np.ndarray, marker: np.ndarray) -> np.ndarray:
    """Labels, with the marker in the `blank` rows."""
    if blank.any():
        predicted = predicted.astype(np.result_type(predicted, marker))
        predicted[blank] = marker[0]
    return predicted


def _as_array(y: ArrayLike | None) -> np.ndarray:
    if y is None:
        raise ValueError("label propagation requires y to be passed, but the target y is None")
    if isinstance(y, np.ma.MaskedArray):
        y = np.array(y.tolist(), object)  # masked entries become None
    values = np.asarray(y)
    # NumPy would turn NaN beside text into "nan", and pandas' nullable integers into floats.
    made_text = values.dtype.kind == "U" and not isinstance(y, np.ndarray)
    made_float = values.dtype.kind == "f" and not isinstance(
        getattr(y, "dtype", values.dtype), np.dtype
    )
    if made_text or made_float:
        values = np.asarray(y.astype(object) if hasattr(y, "astype") else y, dtype=object)
    return values if values.ndim == 1 else column_or_1d(values, warn=True)


def _missing(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biu":
        return np.zeros(len(values), bool)
    if values.dtype.kind == "f":
        return np.isnan(values)
    import pandas as pd

    return pd.isna(values) | _are_among(values, [""])


def _listed(unlabeled: Unlabeled) -> list[Hashable]:
    if unlabeled is None:
        return []
    if isinstance(unlabeled, Collection) and not isinstance(unlabeled, str | bytes):
        return list(unlabeled)
    return [unlabeled]


def _meaning(value: Hashable) -> Hashable:
    """What a value stands for: "-1", " -1.0" and -1 are one marker."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if not isinstance(value, str):
        return value
    text = value.strip()
    if _NUMBER.fullmatch(text) and abs(number := float(text)) < 2**53:
        return number
    return text


def _are_among(values: np.ndarray, markers: list[Hashable]) -> np.ndarray:
    meanings = {_meaning(marker) for marker in markers}
    if values.dtype.kind not in "biuf":
        listed = values.tolist()
        matches = {value for value in set(listed) if _meaning(value) in meanings}
        return np.fromiter(map(matches.__contains__, listed), bool, len(listed))
    found = np.zeros(len(values), bool)
    for number in meanings:
        if isinstance(number, Real):
            found |= values == number
    return found


def _hidden_marker(
    values: np.ndarray, known: np.ndarray, classes: np.ndarray | None
) -> Hashable | None:
    """A label that seems to mean no label. As a class, it would silently take most rows."""
    counts = Counter(values[known].tolist())
    meanings = {_meaning(value) for value in counts}
    cast_markers = set(_CAST_MISSING)
    if values.dtype.kind == "u":
        cast_markers.add(np.iinfo(values.dtype).max)  # what -1 becomes
    most = max(counts.values(), default=0)
    for value in counts.keys() - ([] if classes is None else classes.tolist()):
        meaning = _meaning(value)
        if isinstance(meaning, str):
            meaning = meaning.lower()
        elif isinstance(meaning, int | float) and {meaning - 1, meaning + 1} & meanings:
            continue  # one of a run of class numbers
        is_usual = meaning in _USUAL_MARKERS and counts[value] == most and known.all()
        if meaning in cast_markers or is_usual:
            return value
    return None


def _marker(values: np.ndarray, known: np.ndarray, markers: list[Hashable]) -> np.ndarray:
    if not known.all():
        return values[[known.argmin()]]
    marker = markers[0] if markers else None
    numeric = values.dtype.kind in "iuf" and isinstance(marker, int | float)
    return np.array([marker], None if numeric else object)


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
    return given if given.dtype.kind in "biuf" else _with_one_spelling(given)


def _identity(label: Hashable) -> Hashable:
    """Spellings of a whole number are one label. Codes such as "1.1" and "1.10" are two."""
    meaning = _meaning(label)
    return meaning if isinstance(meaning, float) and meaning.is_integer() else label


def _with_one_spelling(texts: np.ndarray) -> np.ndarray:
    """A class goes by its commonest spelling."""
    listed = texts.tolist()
    commonest: dict[Hashable, Hashable] = {}
    spelling = {
        text: commonest.setdefault(_identity(text), text)
        for text, _ in Counter(listed).most_common()
    }
    if len(commonest) == len(spelling):
        return texts
    return np.array([spelling[text] for text in listed], texts.dtype)


def encode(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them, or -1 if it has no label."""
    given = known_labels(labels)
    classes = np.unique(given)
    if len(classes) == 1:
        problem = f"y has only one class, {classes.tolist()[0]!r}, and at least two are needed."
        marker = labels.marker.tolist()[0]
        if not labels.known.all() and _meaning(marker) in {-1}:
            problem += f" If {marker!r} is a class, pass unlabeled=None."
        raise ValueError(problem)
    size = _COPIES_OF_F * 8.0 * len(labels.values) * len(classes)
    require_memory(size, f"A fit with {len(classes):,} classes", "Use fewer classes or points.")
    codes = np.full(len(labels.values), -1)
    codes[labels.known] = classes.searchsorted(given)
    return classes, codes


def accuracy(predicted: np.ndarray, truth: Labels, sample_weight: ArrayLike | None) -> float:
    """The share of the rows with a label in `truth` that are predicted rightly."""
    check_length(len(predicted), truth)
    pairs = zip(predicted[truth.known].tolist(), known_labels(truth).tolist(), strict=True)
    right = [_identity(guess) in {_identity(label)} for guess, label in pairs]
    weights = None if sample_weight is None else np.asarray(sample_weight)[truth.known]
    return float(np.average(right, weights=weights))


def check_length(rows: int, labels: Labels) -> None:
    if rows != len(labels.values):
        raise ValueError(
            f"X has {rows} rows, but y has {len(labels.values)}: inconsistent numbers of samples"
        )
