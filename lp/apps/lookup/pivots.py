"""Pivots chosen from the data, and what a vector's similarities to them prove.

Two kinds give two bounds on the angle r between a query q and a vector x.

- Many centres. Each vector keeps its angle to the nearest, c. By the triangle inequality,
  r >= |angle(q, c) - angle(x, c)|, which is a range in an index.
- A few orthonormal axes, along which the data varies most. The cosines to them are coordinates,
  and a projection is no longer than its chord: sum (q . a - x . a)^2 <= (2 sin(r / 2))^2.
"""

from dataclasses import dataclass

import numpy as np

from lp.neighbors.cells import quantize
from lp.neighbors.centres import Points
from lp.runtime.machine import cores

AXES = 16
MOST_CENTRES = 2048
BANDS = 160  # of angles. A cell's rows are counted by band, to tell what a range would cost
CODE = np.dtype([("id", "<u4"), ("cosines", "<i2", AXES)])
_STEPS = 32767  # of a stored cosine, from 0 to 1


def unit(X: np.ndarray) -> np.ndarray:
    X = X.astype(float)
    return X / np.sqrt(np.square(X).sum(axis=-1, keepdims=True))


def angle(cosine: np.ndarray | float) -> np.ndarray:
    return np.arccos(np.clip(cosine, -1, 1))


def band(angles: np.ndarray) -> np.ndarray:
    return np.clip(angles * (BANDS / np.pi), 0, BANDS - 1).astype(int)


@dataclass
class Pivots:
    centres: np.ndarray  # unit rows
    axes: np.ndarray  # (AXES, dimensions); rows of zeros where there are fewer dimensions

    @classmethod
    def choose(cls, sample: np.ndarray, count: int) -> Pivots:
        X = unit(sample).astype(np.float32)
        centres = quantize(Points(X, cores()), count, 0)
        centres = centres[np.linalg.norm(centres, axis=1) > 1e-6]
        axes = np.zeros((AXES, X.shape[1]))
        spread = np.linalg.svd(centres - centres.mean(axis=0), full_matrices=False)[2][:AXES]
        axes[: len(spread)] = spread
        return cls(unit(centres), axes)

    def place(self, vectors: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each vector's nearest centre, its angle to it, and its code. Ids start at `first`."""
        X = unit(vectors)
        cells, squared = Points(X, cores()).nearest(self.centres)
        codes = np.empty(len(X), CODE)
        codes["id"] = first + np.arange(len(X))
        codes["cosines"] = np.rint(X @ self.axes.T * _STEPS)
        return cells, _angle_of_chord(np.sqrt(squared)), codes

    def least_angles(self, query: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For each code, a lower bound on its vector's angle to the query."""
        gaps = codes["cosines"] - (self.axes @ query * _STEPS).astype(np.float32)
        steps = np.sqrt(np.vecdot(gaps, gaps), dtype=float)
        rounding = AXES**0.5  # each stored cosine is off by less than one step
        return _angle_of_chord((steps - rounding) / _STEPS)


def _angle_of_chord(chord: np.ndarray) -> np.ndarray:
    return 2 * np.arcsin(np.minimum(chord / 2, 1))
