"""What an `AutoLabeller` saves, and where."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from lp.model import names
from lp.model.labels import LabelsLike, Unlabeled

from .columns import Name, TableLike
from .fitted import TableModel

FILE_NAME = "table.npz"  # of a model that is saved in a directory

type Marker = bool | int | float | str | None
type Markers = Marker | tuple[Marker, ...]


@dataclass(frozen=True)
class SavedLabeller:
    model: TableModel
    suggested: np.ndarray
    unlabeled: Markers
    seed: int
    read_as: tuple[tuple[Name, str], ...]
    row_keys: np.ndarray | None
    encoder: str = "lsa"


def model_file(path: str | Path) -> Path:
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)


def row_keys(data: TableLike | LabelsLike) -> np.ndarray | None:
    """A hash of each name in a pandas index. Unlike the names, these can always be saved."""
    index = names.row_names(data)
    return None if index is None else pd.util.hash_pandas_object(index).to_numpy()


def plain_markers(unlabeled: Unlabeled) -> Markers:
    """A missing value, such as pandas' NA, needs no marker."""
    if unlabeled is None or isinstance(unlabeled, str):
        return unlabeled
    markers = unlabeled if isinstance(unlabeled, Collection) else [unlabeled]
    return cast(Markers, tuple(marker for marker in markers if not pd.isna(marker)))
