"""The pool, which is all the training points, and what can be prepared without their labels."""

from typing import NamedTuple

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from lp.neighbors.cells import quantize
from lp.neighbors.centres import Points
from lp.neighbors.search import Neighbors
from lp.operators.sparse import Sparse
from lp.runtime.blas_limits import blas_threads
from lp.runtime.machine import require_memory
from lp.runtime.progress import Progress

_NEIGHBOURS = 15
_SMOOTHING = 0.75  # the neighbours' share in each step
_STEPS = 4

_FEWEST_REPRESENTATIVES = 300
_MOST_REPRESENTATIVES = 2000
_MEMBERS = 7  # points for each representative, between those limits
_OWN_CELL = 0.15  # its weight in `_cosines_if_new`

SHARPNESS = 0.7  # how quickly a vote fades as the cosine falls
_RIDGE = 0.1


class Outline(NamedTuple):
    """The parts of a pool that are slow to find and small to keep."""

    W: sp.csr_array
    representatives: np.ndarray


class Pool:
    def __init__(
        self, X: np.ndarray, threads: int, seed: int, outline: Outline | None = None
    ) -> None:
        """X is (n, features), with unit rows. `outline` is that of an earlier pool of X."""
        require_room(len(X))
        self.X = X
        self.threads = threads
        self.outline = outline or Outline(
            _graph(X, threads, seed), _representatives(X, threads, seed)
        )
        self.W, self.representatives = self.outline
        self.smoothed = _smoothed(X, self.W, threads)
        with blas_threads(threads):
            cosines = X @ self.representatives.T
            self.cells = cosines.argmax(axis=1)  # each point's nearest representative
            self.cosines_if_new = _cosines_if_new(X, cosines, self.cells)
            self._Z, self._root = _whitened(cosines, self.representatives)
            gram = (self._Z.T @ self._Z).astype(float)
            self._factor = la.cho_factor(gram + _RIDGE * np.eye(len(gram)))

    def ridge(self, targets: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Kernel ridge regression on `targets` (classes, n): the representatives' votes, which are
        (representatives, classes), and the values that they give the pool, (n, classes)."""
        weights = la.cho_solve(self._factor, (targets @ self._Z).T).astype(np.float32)
        votes = la.solve_triangular(self._root, weights, lower=True, trans="T")
        return votes, self._Z @ weights


def members(groups: np.ndarray, count: int) -> sp.csr_array:
    """(count, points): a 1 for each point in its group. The group -1 is none."""
    rows = np.flatnonzero(groups >= 0)
    ones = np.ones(len(rows), np.float32)
    return sp.csr_array((ones, (groups[rows], rows)), (count, len(groups)))


def require_room(size: int) -> None:
    needed = 16.0 * size * _MOST_REPRESENTATIVES
    require_memory(needed, f"Learning from {size:,} texts", "Use fewer.")


def _graph(X: np.ndarray, threads: int, seed: int) -> sp.csr_array:
    """The cubed cosines between nearest neighbours, made symmetric."""
    size = len(X)
    count = min(_NEIGHBOURS, size - 1, max(2, size // 8))
    search = "approximate" if size > 10_000 else "exact"
    with Progress() as progress:
        distances, neighbours = Neighbors(X).of_each(count, search, threads, seed, progress)
    weights = np.maximum(1 - distances**2 / 2, 0.01) ** 3
    row_starts = np.arange(size + 1) * count
    W = sp.csr_array((weights.ravel(), neighbours.ravel(), row_starts), (size, size))
    return W + W.T


def _smoothed(X: np.ndarray, W: sp.csr_array, threads: int) -> np.ndarray:
    """Propagate the vectors themselves. That averages away what is peculiar to one wording."""
    weights = normalize(W, "l1").astype(np.float32) * np.float32(_SMOOTHING)
    steps = Sparse(weights, np.float32, threads)
    own = X * np.float32(1 - _SMOOTHING)
    smoothed = X
    for _ in range(_STEPS):
        smoothed = steps @ smoothed
        smoothed += own
    return normalize(smoothed, copy=False)


def _representatives(X: np.ndarray, threads: int, seed: int) -> np.ndarray:
    count = min(max(_FEWEST_REPRESENTATIVES, len(X) // _MEMBERS), _MOST_REPRESENTATIVES)
    return normalize(quantize(Points(X, threads), count, seed)).astype(np.float32)


def _cosines_if_new(X: np.ndarray, cosines: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """How near to a representative each point would be, had it not helped to place its own.

    The second nearest is a little too far. The mean of the cell's other points is too near, because
    k-means has chosen them for being so.
    """
    others = (members(cells, cosines.shape[1]) @ X)[cells] - X
    to_others = np.vecdot(X, normalize(others, copy=False))
    second = _second_nearest(cosines, cells)
    return second + _OWN_CELL * np.maximum(to_others - second, 0)


def _second_nearest(cosines: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    own = np.arange(len(cosines)), nearest
    own_cosines = cosines[own]
    cosines[own] = -1  # changed and put back, because a copy would be large
    second = cosines.max(axis=1)
    cosines[own] = own_cosines
    return second


def _whitened(cosines: np.ndarray, representatives: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nyström's features Z = K L^-T, which overwrite `cosines`, and L.

    K is the kernel between points and representatives, and L L^T is that among representatives.
    Ridge regression on Z is kernel ridge regression, and is well enough conditioned for float32.
    """
    among = representatives.astype(float) @ representatives.T.astype(float)
    kernel = np.exp(SHARPNESS * (among - 1)) + 1e-5 * np.eye(len(among))
    root = la.cholesky(kernel, lower=True).astype(np.float32)
    cosines -= 1
    cosines *= SHARPNESS
    K = np.exp(cosines, out=cosines)
    Z = la.solve_triangular(root, K.T, lower=True, overwrite_b=True, check_finite=False).T
    return Z, root
