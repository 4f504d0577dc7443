"""A table's rows as points, with no use of labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lp.gemm.centring import spread_rows

from .columns import VECTOR, Encoding, Name, TableLike, learn_encoding
from .relevance import Layout
from .scaling import Scaling

_SAMPLE = 3000


@dataclass(frozen=True, eq=False)
class Rows:
    encoding: Encoding
    scaling: Scaling
    layout: Layout
    points: np.ndarray  # (rows, coordinates), float32

    @classmethod
    def read(
        cls,
        table: TableLike,
        read_as: Mapping[Name, str] | None,
        seed: int,
        threads: int,
        encoder: str | Path = "lsa",
    ) -> Self:
        encoding, X = learn_encoding(table, seed, read_as, encoder)
        scaling = Scaling.learn(X, encoding.roles, encoding.source)
        points = scaling.apply(X, threads)
        layout = Layout.of(
            sample=points[spread_rows(len(points), _SAMPLE)],
            column=scaling.extended(encoding.source),
            is_vector=scaling.extended(encoding.roles == VECTOR),
        )
        return cls(encoding, scaling, layout, points)

    def are_those_of(self, other: Rows) -> bool:
        """Whether the points are the same, in any order of the columns."""
        if self.points.shape != other.points.shape:
            return False
        some = spread_rows(len(self.points), _SAMPLE)
        return np.allclose(np.sort(self.points[some]), np.sort(other.points[some]), atol=1e-4)

    def place(self, table: TableLike, threads: int) -> np.ndarray:
        """The points of new rows."""
        return self.scaling.apply(self.encoding.transform(table), threads)
