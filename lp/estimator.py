"""The scikit-learn estimators."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from . import backends, correction, inputs, labels
from .graphs import build
from .graphs.backend import Backend
from .graphs.base import Graph
from .graphs.extension import PointExtension
from .graphs.given import checked_weights
from .graphs.neighbors import Neighbors
from .graphs.space import Space
from .kernels.compiler import announce_compiling
from .kernels.operator import positive_integer, threads_for
from .progress import Progress
from .solvers import auto, direct, iterate
from .solvers.problem import Problem, spreading
from .suggest import suggest


class UnreachedWarning(UserWarning):
    """Some points have no path in the graph to any labelled point."""


class _Task(NamedTuple):
    built: build.Built
    problem: Problem
    given: labels.Labels
    classes: np.ndarray
    Y: np.ndarray  # one row for each row of X


@contextmanager
def _working() -> Iterator[Progress]:
    # Weights underflow by design, whatever the caller has asked of NumPy.
    with np.errstate(all="ignore"), announce_compiling(), Progress() as progress:
        yield progress


class LabelPropagation(ClassifierMixin, BaseEstimator):
    """Label every point from a few labelled ones (Zhu and Ghahramani 2002).

    Each unlabelled point's row of F is the weighted mean of its neighbours' rows, and labelled
    rows stay fixed: F_U = (I - P_UU)^-1 P_UL Y_L.

    Parameters
    ----------
    kernel : "auto", "rbf", "knn", "precomputed" or callable
        The graph. "auto" needs no tuning. With "precomputed", X is a dense or sparse (n, n)
        matrix of weights, and may be directed. A callable maps (A, B) to such a matrix.
    bandwidth : float, optional
        The alpha in exp(-|x - y|^2 / alpha^2), for "rbf" and "knn". None chooses it.
    gamma : float, optional
        1 / bandwidth^2, as scikit-learn spells it.
    n_neighbors : int, optional
        The default is 15 for "auto" and 10 for "knn".
    metric : "euclidean" or "cosine"
    neighbor_search : "auto", "exact" or "approximate"
        "auto" is approximate only on large inputs with many features.
    class_prior : "auto", "uniform", None or array of shape (n_classes,)
        The class masses to correct to. "auto" estimates them from the labels on the automatic
        graph, and makes no correction on any other.
    unlabeled : "auto", None or a marker
        "auto" takes -1 or missing values (None, NaN, ""). None takes missing values only.
    solver : "auto", "iterate", "direct" or "cg"
    tol : float
        The largest error in `label_distributions_`, for the graph that was built.
    max_iter : int, optional
        The most steps of "iterate" (10,000) or of conjugate gradients (2,000).
    random_state : int, Generator, RandomState or None
        Seeds the loop's start and the approximate search.
    n_jobs : int or None
        Threads. -1 is every core.
    device : "cpu" or "cuda"
        Where `fit` searches and multiplies. "cuda" needs the gpu extra; "cuda:1" picks a GPU.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers do that instead. Needs the cluster extra.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n,)
    label_distributions_ : array of shape (n, n_classes)
    reached_ : bool array of shape (n,)
        False where no path leads to a label.
    converged_ : bool
        Whether the error is proven to be within `tol`.
    n_iter_ : int
        Steps taken; 1 for an elimination.
    bandwidth_ : float or None
        As given or as chosen, for "rbf" and "knn".
    """

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "auto",
        *,
        bandwidth: float | None = None,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        neighbor_search: str = "auto",
        class_prior: Any = "auto",
        unlabeled: Any = "auto",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        device: str = "cpu",
        scheduler: str | None = None,
    ) -> None:
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.neighbor_search = neighbor_search
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.scheduler = scheduler

    def fit(self, X: Any, y: Any) -> Self:
        """Label the rows of X (n, features) from y (n,), in which most are unlabelled."""
        with backends.connect(self.device, self.scheduler) as backend, _working() as progress:
            task = self._prepare(X, y, backend, progress)
            built, nodes = task.built, task.built.nodes
            prior = correction.choose(self.class_prior, np.einsum("ij->j", task.Y), built.dimension)
            solution = auto.solve(
                built.graph,
                task.problem,
                lambda F: correction.allowed_error(F, prior, self.tol),
                self.solver,
                self.max_iter,
                self.random_state,
                progress,
            )
            merged = nodes is not None and len(nodes) > built.graph.size
            sizes = np.bincount(nodes).astype(float) if nodes is not None and merged else 1.0
            F = correction.distributions(solution.F, prior, sizes)
            reached = correction.row_sums(F) > 0
            if isinstance(built.extension, PointExtension) and not reached.all():
                points, threads = built.extension.neighbors.X, built.graph.threads
                nearest = Neighbors(points[reached]).query(points[~reached], 1, threads, progress)[
                    1
                ]
                F[~reached] = F[reached][nearest[:, 0]]
            self._links = (
                None if isinstance(built.extension, PointExtension) else built.graph.links()
            )

        self._extension, self._nodes, self._F, self._known = (
            built.extension,
            nodes,
            F,
            task.given.known,
        )
        self._marker = labels.marker_of(task.given, self.unlabeled)
        self.classes_, self.bandwidth_ = task.classes, built.bandwidth
        self.converged_, self.n_iter_ = bool(solution.converged), solution.steps
        if nodes is not None:
            F, reached = F.take(nodes, axis=0), reached[nodes]
        if merged and task.problem.harmonic:  # equal rows may have been given different labels
            F[self._known] = task.Y[self._known]
        self.reached_ = reached
        self.label_distributions_, self.transduction_ = self._decide(F)
        self._warn()
        return self

    def fit_predict(self, X: Any, y: Any) -> np.ndarray:
        return self.fit(X, y).transduction_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class distributions (m, n_classes) for new points, or for (m, n) precomputed weights."""
        return self._extend(X)[0]

    def predict(self, X: Any) -> np.ndarray:
        return self._extend(X)[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the rows that have a label in y."""
        given, predicted = labels.read_labels(y, self.unlabeled), self.predict(X)
        _check_lengths(len(predicted), given)
        right = predicted[given.known] == labels.known_labels(given)
        weights = None if sample_weight is None else np.asarray(sample_weight)[given.known]
        return float(np.average(right, weights=weights))

    def steps(self, X: Any, y: Any) -> Iterator[np.ndarray]:
        """Yield F (n, n_classes) after each step of the assignment's loop, from a random start.

        It ends when F is within `tol` of its limit, or after `max_iter` steps. F is not
        normalized or corrected, and the estimator itself is not fitted.
        """
        with backends.connect(self.device, self.scheduler) as backend:
            with _working() as progress:
                task = copy(self)._prepare(X, y, backend, progress)
                graph, problem, nodes = task.built.graph, task.problem, task.built.nodes
                start = iterate.start(problem, self.random_state)
                loop = iterate.steps(graph, problem, start, graph.reaches(problem.labelled))
            for F, error in islice(loop, self.max_iter or auto.LOOP_STEPS):
                F = graph.passes.get(F)
                yield F.copy() if nodes is None else F[nodes]
                if error <= self.tol:
                    return

    def suggest(self, n: int = 1) -> np.ndarray:
        """Row numbers of up to `n` unlabelled points to label next, most useful first."""
        check_is_fitted(self)
        nodes = np.arange(len(self._known)) if self._nodes is None else self._nodes
        rows = np.unique(nodes, return_index=True)[1]
        labelled = np.bincount(nodes, self._known) > 0
        count = min(positive_integer("n", n), int((~labelled).sum()))
        if count == 0:
            return np.empty(0, np.int64)
        with _working() as progress:
            links = self._links
            if isinstance(self._extension, PointExtension):
                links = self._extension.links(threads_for(self.n_jobs), progress)
            return rows[suggest(links, self._F, labelled, self.reached_[rows], count)]

    def _problem(self, graph: Graph, Y: np.ndarray) -> Problem:
        return Problem(correction.row_sums(Y) > 0, Y)

    def _graph_kind(self) -> Any:
        """A bandwidth means nothing to the automatic graph, so it asks for the RBF graph."""
        wide = self.bandwidth is not None or self.gamma is not None
        if self.kernel == "auto" and wide:
            return "rbf" if self.n_neighbors is None else "knn"
        return self.kernel

    def _prepare(self, X: Any, y: Any, backend: Backend, progress: Progress) -> _Task:
        inputs.check_options(self)
        threads = threads_for(self.n_jobs)
        given = labels.read_labels(y, self.unlabeled)
        X = inputs.check_matrix(self, X, reset=True)
        size = X.shape[0]
        _check_lengths(size, given)
        if self.kernel == "precomputed":
            X = checked_weights(X, (size, size), "a precomputed graph")
        else:
            space = Space.fit(X, self.metric, inputs.largest_value(X))
        classes, Y = labels.encode(given)
        given_weights = self.kernel == "precomputed" or callable(self.kernel)
        backend.check(
            "given" if given_weights else self._graph_kind(),
            given_weights or space.dense,
            self.solver,
        )
        if self.solver == "direct" and self._graph_kind() == "rbf":  # before any neighbour search
            direct.require_room(direct.dense_memory(int((~given.known).sum()), size))
        if self.kernel == "precomputed":
            built = build.from_weights(X, threads)
        elif callable(self.kernel):
            built = build.from_function(X, self.kernel, threads)
        else:
            bandwidth = self.bandwidth if self.gamma is None else self.gamma**-0.5
            options = self._graph_kind(), bandwidth, self.n_neighbors, self.neighbor_search
            built = build.from_points(
                X, space, *options, threads, self.random_state, backend, progress
            )
        built.graph = backend.adopt(built.graph)
        by_node = Y
        if built.nodes is not None:
            by_node, known = np.zeros((built.graph.size, len(classes))), built.nodes[given.known]
            np.add.at(by_node, known, Y[given.known] / np.bincount(known)[known, None])
        return _Task(built, self._problem(built.graph, by_node), given, classes, Y)

    def _extend(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        with _working() as progress:
            X = inputs.check_matrix(self, X, reset=False)
            if self.kernel == "precomputed":
                X = checked_weights(X, X.shape, "a precomputed graph")
            else:
                inputs.largest_value(X)
            F = self._extension(X, self._F, threads_for(self.n_jobs), progress)
            return self._decide(correction.distributions(F))

    def _decide(self, F: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distributions and labels. A zero row becomes uniform, and stays unlabelled."""
        blank = correction.row_sums(F) == 0
        if blank.any():
            F = np.where(blank[:, None], 1 / F.shape[1], F)
        return F, labels.decode(self.classes_, F, blank, self._marker)

    def _warn(self) -> None:
        if not self.converged_:
            advice = 'Raise max_iter or tol, or use solver="auto".'
            if self.solver == "auto":
                advice = "An exact elimination would not fit in memory. Raise tol or the bandwidth."
            message = f"did not converge to tol={self.tol:g} in {self.n_iter_} steps. {advice}"
            warnings.warn(f"{type(self).__name__} {message}", ConvergenceWarning, stacklevel=3)
        elif not self.reached_.all():
            follow = isinstance(self._extension, PointExtension)
            warnings.warn(
                f"{(~self.reached_).sum()} of {len(self.reached_)} points have no path to a label, "
                f"and {'follow the nearest point that has one' if follow else 'stay unlabelled'}. "
                "See reached_, and suggest() for which to label.",
                UnreachedWarning,
                stacklevel=3,
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.kernel == "precomputed"
        return tags


class LabelSpreading(LabelPropagation):
    """Label spreading (Zhou et al. 2004), which may overrule a wrong label.

    F = (I - alpha D^-1/2 W D^-1/2)^-1 Y, with each row scaled to sum to 1. `alpha`, in (0, 1),
    is the share that a point takes from its neighbours; it is not the bandwidth. The other
    parameters and the attributes are those of `LabelPropagation`.
    """

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "auto",
        *,
        alpha: float = 0.2,
        bandwidth: float | None = None,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        neighbor_search: str = "auto",
        class_prior: Any = "auto",
        unlabeled: Any = "auto",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        device: str = "cpu",
        scheduler: str | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it cannot be **options.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def _problem(self, graph: Graph, Y: np.ndarray) -> Problem:
        if not (isinstance(self.alpha, Real) and 0 < float(self.alpha) < 1):
            raise ValueError(f"alpha must lie strictly between 0 and 1, not {self.alpha!r}")
        return spreading(graph, Y, float(self.alpha))


def _check_lengths(rows: int, given: labels.Labels) -> None:
    if rows != len(given.values):
        raise ValueError(
            f"X has {rows} rows, but y has {len(given.values)}: inconsistent numbers of samples"
        )
