"""Scoring predicted labels: a thin layer over scikit-learn."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import pandas as pd
from sklearn.metrics import fbeta_score
from sklearn.preprocessing import MultiLabelBinarizer

AVERAGES = ("micro", "macro", "binary")


def _label_sets(name: str, rows: Iterable[Any]) -> list[Collection[Any]]:
    if isinstance(rows, str) or getattr(rows, "ndim", 1) != 1:
        raise ValueError(f"{name} must hold a label, or a list of labels, for each row")
    rows = list(rows)
    sets = [list(row) if pd.api.types.is_list_like(row) else [row] for row in rows]
    for number, row in enumerate(sets):
        if any(map(pd.isna, row)):
            raise ValueError(f"{name} has a missing label in row {number}: [] means no label")
    if (
        len({len(row) for row in sets}) == 1
        and all(len(row) > 1 and set(row) <= {0, 1} for row in sets)
        and not isinstance(rows[0], set)
    ):
        raise ValueError(
            f"{name} looks like rows of indicators: list each row's labels, or give sets"
        )
    return list(sets)


def fbeta(
    truth: Iterable[Any],
    predicted: Iterable[Any],
    beta: float = 1,
    average: str = "micro",
    positive: Any = None,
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
    sides = _label_sets("truth", truth), _label_sets("predicted", predicted)
    if not 0 < len(sides[0]) == len(sides[1]):
        raise ValueError(f"truth has {len(sides[0])} rows, and predicted has {len(sides[1])}")
    labels = list(dict.fromkeys(label for side in sides for row in side for label in row))
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("the labels mix text and numbers, and 1 would never equal '1'")
    scored = labels if average != "binary" else [_positive(labels, positive)]
    # scikit-learn takes a matrix of one column for single labels, so two idle ones are added.
    columns = {label: column for column, label in enumerate(dict.fromkeys(labels + scored))}
    binarizer = MultiLabelBinarizer(classes=range(len(columns) + 2), sparse_output=True)
    return float(
        fbeta_score(
            *(binarizer.fit_transform([map(columns.get, row) for row in side]) for side in sides),
            beta=min(float(beta), 1e100),  # its square must stay finite
            labels=[columns[label] for label in scored] or [0],
            average="macro" if average == "macro" else "micro",
            zero_division=0,
        )
    )


def _positive(labels: list[Any], positive: Any) -> Any:
    shown = ", ".join(map(repr, labels[:8]))
    if positive is not None:
        if positive not in labels and len(labels) > 1:
            raise ValueError(f"positive is {positive!r}, but the labels are {shown}")
        return positive
    for yes, *others in (1, 0), (1, -1), ("1", "0"), ("1", "-1"), ("true", "false"):
        if set(labels) <= {yes, *others}:
            return yes
    raise ValueError(f"the labels are {shown}: name the positive one, or use another average")
