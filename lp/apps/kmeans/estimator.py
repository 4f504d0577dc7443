"""The scikit-learn interface."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from lp.graphs.space import largest_value
from lp.model import inputs
from lp.neighbors.cells import Cells
from lp.neighbors.centres import LARGEST, Points
from lp.neighbors.far_rows import far_rows
from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer, threads_for

from .feeding import Place, ahead, placing
from .lloyd import assign_all, lloyd
from .stream import BATCH_SIZE, Stream

_FAR = 1e4  # times a typical row's distance from the middle of the data


class StreamingKMeans(ClusterMixin, BaseEstimator):
    """k-means in one pass. docs/apps/kmeans.md compares the methods.

    method: "batches" moves running means after each batch. "sketch" keeps `sketch_size` weighted
    cells (20 a cluster, or "log" for k log n) and clusters those. "auto" goes from the first to the
    second if the stream changes. "lloyd" makes many passes, so it has no `partial_fit`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "auto",
        batch_size: int = BATCH_SIZE,
        sketch_size: int | str | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
        device: str = "cpu",
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.batch_size = batch_size
        self.sketch_size = sketch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Cluster X afresh, then give each row to its nearest centre, as `labels_`."""
        X = self._checked(X, reset=True)
        stream = self._new_stream()
        if len(X) < self.n_clusters:
            raise ValueError(f"n_samples={len(X)} is fewer than n_clusters={self.n_clusters}")
        with self._placing() as place:
            if self.method == "lloyd":
                found = lloyd(place(X), self.n_clusters, stream.generator)
            else:
                self._feed(stream, X, place)
                points = Points(X, threads_for(self.n_jobs))
                centres = stream.clusters().centres
                found = assign_all(points, centres, self.n_clusters, stream.generator)
        self._stream = stream
        self._clusters, self.labels_, squared = found
        self.inertia_ = float(squared.sum())
        count = len(self._clusters)
        if count < self.n_clusters:
            message = f"X has only {count} distinct points, so that many clusters"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self._warn_of_far_clusters(X)
        return self

    def _warn_of_far_clusters(self, X: np.ndarray) -> None:
        far = far_rows(self.cluster_centers_, X, _FAR)
        if far.any():
            rows = np.flatnonzero(far[self.labels_])
            warnings.warn(
                f"{len(rows):,} row(s), such as row {rows[0]}, lie far from all the others, and "
                f"take {far.sum()} of the {len(far)} clusters. If they hold errors or a "
                "missing-value code, correct or drop them.",
                stacklevel=3,
            )

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Go on with more rows, which are taken `batch_size` at a time and not kept."""
        if self.method == "lloyd":
            raise ValueError('method="lloyd" needs all the rows at once: use fit')
        fresh = not self.__sklearn_is_fitted__()
        X = self._checked(X, reset=fresh)
        stream = self._new_stream() if fresh else self._stream
        with self._placing() as place:
            self._feed(stream, X, place)
        self._stream = stream
        for stale in ("_clusters", "labels_", "inertia_"):
            self.__dict__.pop(stale, None)
        return self

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self._current().centres

    @property
    def cluster_sizes_(self) -> np.ndarray:
        return self._current().weights.astype(int)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._nearest(X)[0]

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the inertia of X."""
        return -float(self._nearest(X)[1].sum())

    def __sklearn_is_fitted__(self) -> bool:
        return "_stream" in vars(self)

    def _current(self) -> Cells:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("call fit or partial_fit first")
        if "_clusters" not in vars(self):
            self._clusters = self._stream.clusters()
        return self._clusters

    def _nearest(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        centres = self.cluster_centers_
        return Points(self._checked(X, reset=False), threads_for(self.n_jobs)).nearest(centres)

    def _checked(self, X: ArrayLike, *, reset: bool) -> np.ndarray:
        if sp.issparse(X):
            raise ValueError(
                "sparse input is not supported: pass X.toarray(), or reduce it with TruncatedSVD"
            )
        X = np.ascontiguousarray(inputs.check_matrix(self, X, reset=reset))
        if largest_value(X) > LARGEST:
            row, column = np.argwhere(np.abs(X) > LARGEST)[0]
            raise ValueError(
                f"X is beyond {LARGEST:g} in row {row}, column {column}, where its square would "
                "overflow: correct it or drop the row"
            )
        return X

    def _new_stream(self) -> Stream:
        return Stream(self.n_clusters, self.method, self.sketch_size, self.random_state)

    @contextmanager
    def _placing(self) -> Iterator[Place]:
        with announce_compiling(), placing(self.device, threads_for(self.n_jobs)) as place:
            yield place

    def _feed(self, stream: Stream, X: np.ndarray, place: Place) -> None:
        size = positive_integer("batch_size", self.batch_size)
        batches = (place(X[first : first + size]) for first in range(0, len(X), size))
        copied = batches if self.device == "cpu" else ahead(batches)
        for batch in copied:
            stream.add(batch)
