"""Scoring predicted labels: a thin layer over scikit-learn."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain
from numbers import Real

import numpy as np
import pandas as pd
from sklearn.metrics import fbeta_score
from sklearn.preprocessing import MultiLabelBinarizer

AVERAGES = ("micro", "macro", "binary")
_YES_AND_NO = ((1, 0), (1, -1), ("1", "0"), ("1", "-1"), ("true", "false"))

type Rows = Iterable[Hashable | Iterable[Hashable]]  # a label, or several, for each row


def fbeta(
    truth: Rows,
    predicted: Rows,
    beta: float = 1,
    average: str = "micro",
    positive: Hashable = None,
) -> float:
    """(1 + beta^2) TP / ((1 + beta^2) TP + beta^2 FN + FP), or 0 where that is 0 / 0.

    Each row is a label or a list of labels. "micro" pools the counts of all labels, "macro" is
    the mean over the labels that occur, and "binary" counts only `positive`, by default 1.
    """
    if not (isinstance(beta, Real) and 0 < float(beta) < math.inf):
        raise ValueError(f"beta must be a positive number, not {beta!r}")
    if average not in AVERAGES:
        raise ValueError(
            f"average must be one of {', '.join(map(repr, AVERAGES))}, not {average!r}"
        )
    if positive is not None and average != "binary":
        raise ValueError('positive applies only to the "binary" average')
    _require_same_order(truth, predicted)
    true_rows = _label_lists("truth", truth)
    predicted_rows = _label_lists("predicted", predicted)
    if not 0 < len(true_rows) == len(predicted_rows):
        raise ValueError(
            f"truth has {len(true_rows)} rows, and predicted has {len(predicted_rows)}"
        )
    labels = list(dict.fromkeys(chain.from_iterable(true_rows + predicted_rows)))
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("the labels mix text and numbers, and 1 would never equal '1'")

    scored = [_positive(labels, positive)] if average == "binary" else labels
    columns = {label: column for column, label in enumerate(dict.fromkeys(labels + scored))}
    # Equal pairs of rows are scored once, with a weight.
    pairs = Counter(zip(true_rows, predicted_rows, strict=True))
    # scikit-learn takes a matrix of one column for single labels, so two empty ones are added.
    binarizer = MultiLabelBinarizer(classes=range(len(columns) + 2), sparse_output=True)
    score = fbeta_score(
        binarizer.fit_transform([map(columns.get, row) for row, _ in pairs]),
        binarizer.fit_transform([map(columns.get, row) for _, row in pairs]),
        sample_weight=list(pairs.values()),
        beta=min(float(beta), 1e100),  # its square must stay finite
        labels=[columns[label] for label in scored] or [0],
        average="macro" if average == "macro" else "micro",
        zero_division=0,
    )
    return float(score)


def _require_same_order(truth: Rows, predicted: Rows) -> None:
    if not (isinstance(truth, pd.Series) and isinstance(predicted, pd.Series)):
        return
    same_names = len(truth) == len(predicted) and set(truth.index) == set(predicted.index)
    if same_names and not truth.index.equals(predicted.index):
        raise ValueError(
            "truth and predicted have the same index in different orders: pass "
            "predicted.loc[truth.index] to match by name, or predicted.to_numpy() by position"
        )


def _label_lists(name: str, rows: Rows) -> list[tuple[Hashable, ...]]:
    if isinstance(rows, str) or getattr(rows, "ndim", 1) != 1:
        raise ValueError(f"{name} must hold a label, or a list of labels, for each row")
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "U" and "nan" in rows:
        raise ValueError(
            f"{name} holds 'nan', which NumPy makes of a missing label beside text: drop those "
            "rows, or pass a list if it is a class"
        )
    rows = list(rows)
    lists = list(map(_as_tuple, rows))
    if any(map(pd.isna, set(chain.from_iterable(lists)))):
        number = [any(map(pd.isna, row)) for row in lists].index(True)
        raise ValueError(f"{name} has a missing label in row {number}: [] means no label")
    equally_long = len(set(map(len, lists))) == 1
    zeros_and_ones = all(len(row) > 1 and set(row) <= {0, 1} for row in lists)
    if equally_long and zeros_and_ones and not isinstance(rows[0], set):
        raise ValueError(
            f"{name} looks like rows of indicators: list each row's labels, or give sets"
        )
    return lists


def _as_tuple(row: object) -> tuple[Hashable, ...]:
    if pd.api.types.is_list_like(row) and isinstance(row, Iterable):
        return tuple(row)
    return (row,)


def _positive(labels: list[Hashable], positive: Hashable) -> Hashable:
    shown = ", ".join(map(repr, labels[:8]))
    if positive is not None:
        if positive not in labels and len(labels) > 1:
            raise ValueError(f"positive is {positive!r}, but the labels are {shown}")
        return positive
    for yes, no in _YES_AND_NO:
        if set(labels) <= {yes, no}:
            return yes
    raise ValueError(
        f"the labels are {shown}: name the positive one with positive=LABEL, or use another average"
    )
