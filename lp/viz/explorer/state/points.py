"""A table's rows as vectors, with no use of labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from lp.auto.rows import Rows
from lp.tables.scaling import scaled


@dataclass(frozen=True, eq=False)
class Points:
    X: np.ndarray  # for the textbook graphs and the picture
    columns: pd.DataFrame  # `read_as` and a `note` for each

    @classmethod
    def of(cls, features: pd.DataFrame, read_as: Mapping[str | int, str]) -> Self:
        """Columns of numbers are scaled as the command scales them, so α is in their own unit."""
        with np.errstate(all="ignore"):
            rows = Rows.read(features, read_as, seed=0, threads=1)
        columns = rows.encoding.describe()
        used = features.loc[:, (columns.read_as != "left out").to_numpy()]
        if set(columns.read_as) <= {"number", "left out"} and _are_finite_numbers(used):
            return cls(np.ascontiguousarray(scaled(used.to_numpy(float), "auto")[0]), columns)
        return cls(rows.points.astype(float), columns)


def _are_finite_numbers(frame: pd.DataFrame) -> bool:
    is_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    return is_numeric and bool(np.isfinite(frame.to_numpy(float, na_value=np.nan)).all())
