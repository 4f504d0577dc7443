"""The table beside a network, in which some nodes may have no row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from lp.auto.columns import Name, NoUsableColumn
from lp.auto.columns.inputs import Checked
from lp.auto.rows import Rows
from lp.gemm.centring import spread_rows

from .edges import Edges, directions

_MOST_FEATURES = 100
_SAMPLE = 20_000
_STEPS = 10


@dataclass(frozen=True, eq=False)
class Attributes:
    """`rows` are those of the first nodes."""

    rows: Rows
    described: np.ndarray  # (nodes,): whether the node has a row that is not all blank
    edges: Edges

    @classmethod
    def read(
        cls, table: Checked, read_as: Mapping[Name, str] | None, edges: Edges, encoder: str | Path
    ) -> Self | None:
        try:
            rows = Rows.read(table, read_as, edges.seed, edges.threads, encoder)
        except NoUsableColumn:
            return None
        described = np.zeros(edges.size, bool)
        described[: table.shape[0]] = _have_values(table, np.unique(rows.encoding.source))
        return cls(rows, described, edges)

    def are_of_use(self, codes: np.ndarray) -> bool:
        """Not if nearly only labelled nodes have them, or some class has no label with a row."""
        known = codes >= 0
        with_rows = codes[: len(self.rows.points)]
        if len(np.unique(with_rows[with_rows >= 0])) <= codes.max():
            return False
        return bool(
            known.all() or 10 * self.described[~known].mean() > self.described[known].mean()
        )

    @cached_property
    def own(self) -> np.ndarray:
        """(nodes, features): centred, with a mean square length of 1; 0 for no row."""
        points = self.rows.points[self.described[: len(self.rows.points)]]
        points -= points.mean(axis=0, dtype=float).astype(np.float32)
        if self.is_reduced:
            sample = points[spread_rows(len(points), _SAMPLE)]
            axes = randomized_svd(sample, _MOST_FEATURES // 2, random_state=self.edges.seed)[2]
            points = points @ axes.T
        own = np.zeros((self.edges.size, points.shape[1]), np.float32)
        own[self.described] = points * (len(points) ** 0.5 / (np.linalg.norm(points) + 1e-30))
        return own

    @property
    def is_reduced(self) -> bool:
        return self.rows.points.shape[1] > _MOST_FEATURES

    @cached_property
    def around(self) -> np.ndarray:
        """(nodes, features): `own`, averaged over the nodes nearby."""
        return directions(self.edges.smoothed(self.own, _STEPS))


def _have_values(table: Checked, used: np.ndarray) -> np.ndarray:
    """Whether each row has a value in any of the used columns."""
    if sp.issparse(table):
        return np.ones(table.shape[0], bool)
    cells = pd.DataFrame(table, copy=False).iloc[:, used]
    texts = cells.select_dtypes(exclude="number").columns
    blank = cells.isna()
    if len(texts):
        blank |= cells.isin([""])
    return ~blank.all(axis=1).to_numpy()
