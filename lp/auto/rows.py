"""A table's rows as points, with no use of labels."""

from collections.abc import Mapping
from dataclasses import dataclass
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
        cls, table: TableLike, read_as: Mapping[Name, str] | None, seed: int, threads: int
    ) -> Self:
        encoding, X = learn_encoding(table, seed, read_as)
        scaling = Scaling.learn(X, encoding.roles, encoding.source)
        points = scaling.apply(X, threads)
        layout = Layout.of(
            sample=points[spread_rows(len(points), _SAMPLE)],
            column=scaling.extended(encoding.source),
            is_vector=scaling.extended(encoding.roles == VECTOR),
        )
        return cls(encoding, scaling, layout, points)

    def place(self, table: TableLike, threads: int) -> np.ndarray:
        """The points of new rows."""
        return self.scaling.apply(self.encoding.transform(table), threads)
