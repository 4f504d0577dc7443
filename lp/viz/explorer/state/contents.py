"""A table as the explorer has read it, wherever it came from."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from lp.tables import Table
from lp.tables.edits import Edits

NEW_COLUMN = "label"
LEFT_OUT = "left out"


@dataclass(frozen=True)
class Choices:
    """How the user wants a table read. None leaves it to a guess."""

    label_column: str | None = None  # a name that the table lacks makes a new column
    read_as: Mapping[str, str] = field(default_factory=dict)
    # The rest apply to files, as the command's options do.
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    unlabeled: tuple[str, ...] | None = None
    text_column: str | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    cells: pd.DataFrame  # every column, to show. The index has the rows' names
    features: pd.DataFrame  # the columns to learn from
    label_column: str
    classes: dict[str, Hashable]  # each one's name, and its value in Python
    codes: np.ndarray  # each row's place in `classes`, or -1
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # columns, and the reasons
    typed: Table | None = None  # a file's cells, in the columns of `cells`
    earlier: Edits = field(default_factory=Edits)  # what a file records of earlier rounds


class Source(Protocol):
    def titles(self, choices: Choices) -> list[str]:
        """The columns' names. They can be had even if `read` fails."""

    def read(self, choices: Choices) -> Contents: ...


def cell_text(value: object) -> str:
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else str(value)
