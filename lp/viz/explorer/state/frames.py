"""A DataFrame or an array, as Python gave it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lp.auto.columns.inputs import checked
from lp.model import labels
from lp.model.names import check_same_order

from .contents import NEW_COLUMN, Choices, Contents


@dataclass(frozen=True, eq=False)
class FrameSource:
    frame: pd.DataFrame
    label_column: str
    unlabeled: labels.Unlabeled = "auto"

    @classmethod
    def of(
        cls, X: ArrayLike, y: ArrayLike | str | None, unlabeled: labels.Unlabeled = "auto"
    ) -> Self:
        """`y` is the labels, or the name of their column."""
        frame = _as_frame(X)
        if y is None or isinstance(y, str):
            return cls(frame, y or NEW_COLUMN, unlabeled)
        check_same_order(X, y)
        given = labels.read_labels(y, unlabeled)
        labels.check_length(len(frame), given)
        title = str(getattr(y, "name", None) or NEW_COLUMN)
        while title in frame:
            title += "_"
        frame[title] = given.values
        return cls(frame, title, unlabeled)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FrameSource)
            and self.label_column == other.label_column
            and repr(self.unlabeled) == repr(other.unlabeled)  # pandas' NA cannot be compared
            and self.frame.equals(other.frame)
        )

    def titles(self, choices: Choices) -> list[str]:
        return list(self.frame.columns)

    def read(self, choices: Choices) -> Contents:
        title = choices.label_column or self.label_column
        cells = self.frame if title in self.frame else self.frame.assign(**{title: None})
        given = labels.read_labels(cells[title], self.unlabeled)
        codes = np.full(len(cells), -1)
        values: list[Hashable] = []
        if given.known.any():
            found, codes[given.known] = np.unique(_known(given, title), return_inverse=True)
            # A column of whole numbers with blanks is one of floats.
            values = [int(value) if isinstance(value, float) else value for value in found.tolist()]
        classes = {str(value): value for value in values}
        return Contents(cells, cells.drop(columns=title), title, classes, codes)


def _known(given: labels.Labels, title: str) -> np.ndarray:
    try:
        return labels.known_labels(given)
    except ValueError as error:
        raise ValueError(f"column {title!r} cannot hold the labels. {error}") from None


def _as_frame(X: ArrayLike) -> pd.DataFrame:
    """A copy, whose columns are named by texts."""
    table = checked(X)
    if not isinstance(table, pd.DataFrame | np.ndarray):
        raise TypeError("the explorer shows each row's cells, so it takes no sparse matrix")
    frame = pd.DataFrame(table, copy=True)
    if not isinstance(X, pd.DataFrame):
        return frame.rename(columns=lambda place: f"x{place + 1}").infer_objects()
    frame.columns = pd.Index(list(map(str, frame.columns)))
    for title in frame.columns[frame.columns.duplicated()]:
        raise ValueError(f"several columns are named {title!r}: give each its own name")
    return frame
