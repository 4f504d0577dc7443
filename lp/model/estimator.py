"""The scikit-learn estimators."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lp import backends
from lp.graphs import choice
from lp.graphs.backend import Backend, Run
from lp.graphs.kinds import KernelFunction
from lp.neighbors.search import SEARCHES
from lp.runtime.arrays import MatrixLike, Seed
from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer, threads_for
from lp.runtime.progress import Progress
from lp.solvers import auto, iterate
from lp.solvers.problem import Problem, harmonic, spreading

from . import diagnosis, fitting, inputs, labels, names
from .correction import ClassPrior
from .fitting import Answer, Fit, Task
from .labels import Unlabeled
from .networks import is_networkx

if TYPE_CHECKING:
    import pandas as pd

_MOST_CLASSES_REORDERED = 30  # with more, a second copy of F would take most of the memory


class LabelPropagation(ClassifierMixin, BaseEstimator):
    """Label every point from a few labelled ones (Zhu and Ghahramani 2002).

    Each unlabelled point's row of F is the weighted mean of its neighbours' rows, and labelled
    rows stay fixed: F_U = (I - P_UU)^-1 P_UL Y_L.

    Parameters
    ----------
    kernel : "auto", "rbf", "knn", "precomputed" or callable
        The graph. "auto" needs no tuning. With "precomputed", X is a dense or sparse (n, n)
        matrix of weights or a networkx graph, and may be directed. A callable maps (fitted, new)
        to the (len(fitted), len(new)) weights between them.
    bandwidth : float, optional
        The alpha in exp(-|x - y|^2 / alpha^2), for "rbf" and "knn". None chooses it.
    gamma : float, optional
        1 / bandwidth^2, as scikit-learn spells it.
    n_neighbors : int, optional
        The default is 15 for "auto" and 10 for "knn".
    metric : "euclidean", "cosine" or "precomputed"
        With "precomputed", X holds (n, n) distances: all of them, or a sparse neighbour graph.
    neighbor_search : "auto", "exact" or "approximate"
        "auto" is approximate only on large inputs with many features.
    class_prior : "auto", "uniform", None or array of shape (n_classes,)
        The class masses to correct to. "auto" estimates them from the labels on the automatic
        graph. On given weights, it corrects only a solution that has collapsed.
    unlabeled : "auto", None, a marker or a list of markers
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
    nodes_ : pandas Index or None
        The names of a networkx graph's nodes or a precomputed DataFrame's rows, in
        the order of the results.
    bandwidth_ : float or None
        As given or as chosen, for "rbf" and "knn".
    """

    def __init__(
        self,
        kernel: str | KernelFunction = "auto",
        *,
        bandwidth: float | None = None,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        neighbor_search: str = "auto",
        class_prior: ClassPrior = "auto",
        unlabeled: Unlabeled = "auto",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        random_state: Seed = 0,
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

    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        """Label the rows of X (n, features) from y (n,), in which most are unlabelled.

        y may also be a dict from the labelled rows' numbers, or nodes' names, to their labels.
        """
        self._check_options()
        with backends.connect(self.device, self.scheduler) as backend, self._run(backend) as run:
            task = self._build(X, y, run)
            problem = self._problem(task)
            solve = partial(
                auto.solve, task.graph, method=self.solver, max_iter=self.max_iter, run=run
            )
            fit = fitting.fit(task, problem, solve, self.class_prior, self.tol, run)
            self._store(task, problem, fit)
        out_of_steps = self.solver == "iterate" or fit.steps >= (self.max_iter or auto.CG_STEPS)
        for warning in diagnosis.warnings_about(task, fit, self.solver, out_of_steps=out_of_steps):
            warnings.warn(warning, stacklevel=2)
        return self

    def fit_predict(self, X: MatrixLike, y: ArrayLike) -> np.ndarray:
        return self.fit(X, y).transduction_

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """Class distributions (m, n_classes) for m new points, or their precomputed (m, n) rows."""
        return self._extend(X).distributions

    def predict(self, X: MatrixLike) -> np.ndarray:
        return self._extend(X).labels

    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the rows that have a label in y."""
        predicted = self.predict(X)
        nodes = names.row_names(X) if self._is_pairwise() else None
        if nodes is None:
            names.check_same_order(X, y)
        rows = len(predicted) if nodes is None else nodes
        truth = names.read_node_labels(y, rows, self.unlabeled, self.classes_)
        return labels.accuracy(predicted, truth, names.in_node_order(sample_weight, nodes))

    def steps(self, X: MatrixLike, y: ArrayLike) -> Iterator[np.ndarray]:
        """Yield F (n, n_classes) after each step of the assignment's loop, from a random start.

        It ends when F is within `tol` of its limit, or after `max_iter` steps. F is not
        normalized or corrected, and the estimator itself is not fitted.
        """
        self._check_options()
        with backends.connect(self.device, self.scheduler) as backend:
            with self._run(backend) as run:
                task = copy(self)._build(X, y, run)
                problem = self._problem(task)
                reachable = task.graph.reaches(problem.labelled)
            loop = iterate.steps(task.graph, problem, self.random_state, reachable)
            for F, error in islice(loop, self.max_iter or iterate.MOST_STEPS):
                yield task.kind.by_row(task.graph.passes.get(F)).copy()
                if error <= self.tol:
                    return

    def suggest(self, n: int = 1) -> np.ndarray:
        """Row numbers of up to `n` unlabelled points to label next, most useful first."""
        check_is_fitted(self)
        with self._run(Backend()) as run:
            return self._fit.suggest(positive_integer("n", n), run)

    def _check_options(self) -> None:
        if not callable(self.kernel):
            inputs.check_choice("kernel", self.kernel, choice.KERNELS)
        inputs.check_choice("metric", self.metric, choice.METRICS)
        inputs.check_choice("neighbor_search", self.neighbor_search, SEARCHES)
        inputs.check_choice("solver", self.solver, auto.SOLVERS)
        inputs.check_positive("tol", self.tol)
        for name, check in (
            ("bandwidth", inputs.check_positive),
            ("gamma", inputs.check_positive),
            ("n_neighbors", positive_integer),
            ("max_iter", positive_integer),
        ):
            if getattr(self, name) is not None:
                check(name, getattr(self, name))
        if self.bandwidth is not None and self.gamma is not None:
            raise ValueError("give bandwidth or gamma, not both: gamma is 1 / bandwidth**2")
        if type(self.random_state) is not int or self.random_state < 0:
            np.random.default_rng(self.random_state)  # raises if it is no seed

    @contextmanager
    def _run(self, backend: Backend) -> Iterator[Run]:
        # Weights underflow by design, whatever the caller has asked of NumPy.
        with np.errstate(all="ignore"), announce_compiling(), Progress() as progress:
            yield Run(backend, threads_for(self.n_jobs), self.random_state, progress)

    def _build(self, X: MatrixLike, y: ArrayLike, run: Run) -> Task:
        """Validate the data, and build its graph."""
        if is_networkx(X) and self.kernel != "precomputed":
            raise ValueError('X is a network, whose edges are the graph: pass kernel="precomputed"')
        self.nodes_: pd.Index | None
        X, self.nodes_ = names.square_matrix(X) if self._is_pairwise() else (X, None)
        if self.nodes_ is None:
            names.check_same_order(X, y)
        matrix = inputs.check_matrix(self, X, reset=True)
        nodes = matrix.shape[0] if self.nodes_ is None else self.nodes_
        if self.nodes_ is None and self._is_pairwise():
            y = names.by_number_if_short(y, matrix.shape[0])
        given = names.read_node_labels(y, nodes, self.unlabeled)
        labels.check_length(matrix.shape[0], given)

        bandwidth = self.bandwidth if self.gamma is None else self.gamma**-0.5
        kind = choice.graph_kind(
            self.kernel, self.metric, bandwidth, self.n_neighbors, self.neighbor_search
        )
        demands = kind.check(matrix)
        classes, codes = labels.encode(given)
        kind.may_reorder = len(classes) <= _MOST_CLASSES_REORDERED
        run.backend.check(demands, self.solver)
        auto.check(demands, self.solver, given.known)
        return Task(kind, run.backend.adopt(kind.build(matrix, run)), given, classes, codes)

    def _problem(self, task: Task) -> Problem:
        return harmonic(*task.node_labels())

    def _store(self, task: Task, problem: Problem, fit: Fit) -> None:
        F = task.kind.by_row(fit.F)
        # Equal rows share a node, but may have been given different labels.
        if problem.harmonic and len(F) > len(fit.F):
            F[task.labels.known] = task.one_hot()
        self.label_distributions_, self.transduction_ = fit.decide(F)
        self.classes_ = fit.classes
        self.reached_ = task.kind.by_row(fit.reached)
        self.converged_ = fit.converged
        self.n_iter_ = fit.steps
        self.bandwidth_ = fit.kind.bandwidth
        self._fit = fit

    def _extend(self, X: MatrixLike) -> Answer:
        check_is_fitted(self)
        with self._run(Backend()) as run:
            matrix = inputs.check_matrix(self, names.columns_by_node(X, self.nodes_), reset=False)
            return self._fit.extend(matrix, run)

    def _is_pairwise(self) -> bool:
        return "precomputed" in (self.kernel, self.metric)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._is_pairwise()
        tags.input_tags.positive_only = self._is_pairwise()
        return tags


class LabelSpreading(LabelPropagation):
    """Label spreading (Zhou et al. 2004), which may overrule a wrong label.

    F = (I - alpha D^-1/2 W D^-1/2)^-1 Y, with each row scaled to sum to 1. `alpha`, in (0, 1),
    is the share that a point takes from its neighbours; it is not the bandwidth. The other
    parameters and the attributes are those of `LabelPropagation`.
    """

    def __init__(
        self,
        kernel: str | KernelFunction = "auto",
        *,
        alpha: float = 0.2,
        bandwidth: float | None = None,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        neighbor_search: str = "auto",
        class_prior: ClassPrior = "auto",
        unlabeled: Unlabeled = "auto",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        device: str = "cpu",
        scheduler: str | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, so it cannot be **options.
        super().__init__(
            kernel,
            bandwidth=bandwidth,
            gamma=gamma,
            n_neighbors=n_neighbors,
            metric=metric,
            neighbor_search=neighbor_search,
            class_prior=class_prior,
            unlabeled=unlabeled,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
            n_jobs=n_jobs,
            device=device,
            scheduler=scheduler,
        )
        self.alpha = alpha

    def _check_options(self) -> None:
        super()._check_options()
        if not (isinstance(self.alpha, Real) and 0 < float(self.alpha) < 1):
            raise ValueError(f"alpha must lie strictly between 0 and 1, not {self.alpha!r}")

    def _problem(self, task: Task) -> Problem:
        return spreading(task.graph, *task.node_labels(), float(self.alpha))
