"""From a graph and its labels to a fit, and what that fit can answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lp.graphs.backend import Run
from lp.graphs.base import Graph
from lp.graphs.kinds import GraphKind
from lp.runtime.arrays import Matrix
from lp.solvers.problem import Allowance, Problem, Solution

from . import collapse, correction
from .correction import ClassPrior, Correction
from .labels import Labels, with_blanks
from .suggest import suggest

_LEAN = 0.01  # how far an unreached point's scores lean from uniform towards its nearest's class


@dataclass(frozen=True)
class Task:
    """A graph and its labels. Labels belong to rows of X, and the graph joins nodes."""

    kind: GraphKind
    graph: Graph
    labels: Labels
    classes: np.ndarray
    codes: np.ndarray  # (rows,): each one's place among the classes, or -1

    def one_hot(self) -> np.ndarray:
        """Y (labelled rows, classes)."""
        return 1.0 * (self.codes[self.labels.known, None] == np.arange(len(self.classes)))

    def node_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """Which nodes are labelled, and their Y. Several labelled rows give their mean."""
        if self.kind.nodes is None:
            return self.labels.known, self.one_hot()
        nodes = self.kind.nodes[self.labels.known]
        labelled = np.bincount(nodes, minlength=self.graph.size) > 0
        _, places, counts = np.unique(nodes, return_inverse=True, return_counts=True)
        Y = np.zeros((len(counts), len(self.classes)))
        np.add.at(Y, (places, self.codes[self.labels.known]), 1 / counts[places])
        return labelled, Y

    def node_sizes(self) -> np.ndarray | float:
        """How many rows each node stands for."""
        if self.kind.nodes is None or len(self.codes) == self.graph.size:
            return 1.0
        return np.bincount(self.kind.nodes).astype(float)


class Answer(NamedTuple):
    distributions: np.ndarray  # (rows, classes)
    labels: np.ndarray  # (rows,)


@dataclass(frozen=True)
class Fit:
    """What a fit keeps. Its arrays have a row for each node."""

    kind: GraphKind
    classes: np.ndarray
    marker: np.ndarray  # what stands for no label, as an array of one element
    F: np.ndarray  # each row sums to 1, or is zero if nothing is known of its node
    labelled: np.ndarray
    reached: np.ndarray
    converged: bool
    steps: int
    collapsed_share: float | None  # of the points that one class took, if the solution collapsed

    def decide(self, F: np.ndarray) -> Answer:
        """A zero row of F becomes uniform, and stays unlabelled."""
        blank = correction.row_sums(F) == 0
        labels = with_blanks(self.classes[F.argmax(axis=1)], blank, self.marker)
        if blank.any():
            F = np.where(blank[:, None], 1 / len(self.classes), F)
        return Answer(F, labels)

    def extend(self, X: Matrix, run: Run) -> Answer:
        return self.decide(correction.distributions(self.kind.extend(X, self.F, run)))

    def suggest(self, count: int, run: Run) -> np.ndarray:
        """The numbers of up to `count` rows to label next."""
        count = min(count, int((~self.labelled).sum()))
        if count == 0:
            return np.empty(0, np.int64)
        picks = suggest(self.kind.links(run), self.F, self.labelled, self.reached, count)
        if self.kind.nodes is None:
            return picks
        first_rows = np.unique(self.kind.nodes, return_index=True)[1]
        return first_rows[picks]


def fit(
    task: Task,
    problem: Problem,
    solve: Callable[[Problem, Allowance], Solution],
    class_prior: ClassPrior | Correction,
    tol: float,
    run: Run,
) -> Fit:
    """Solve `problem`, correct the classes' masses, and give unreached nodes a guess."""
    kind = task.kind
    counts = np.bincount(task.codes[task.labels.known], minlength=len(task.classes)).astype(float)
    labelled = problem.labelled
    prior = correction.choose(class_prior, counts, kind.dimension)
    solution = solve(problem, partial(correction.allowed_error, correction=prior, tol=tol))
    steps = solution.steps

    collapsed = None
    if prior is None and class_prior is not None:
        plain = correction.distributions(solution.F.copy())
        collapsed = collapse.winners_share(
            plain, labelled, counts, partial(kind.sample_links, run), run.threads
        )
    if collapsed and not kind.textbook:
        prior = Correction.uniform(len(counts))
        allowed = partial(correction.allowed_error, correction=prior, tol=tol)
        reached = correction.row_sums(plain) > 0
        # The correction magnifies the error.
        if solution.converged and solution.error > allowed(plain.compress(reached, axis=0)):
            solution = solve(replace(problem, guess=solution.F), allowed)
            steps += solution.steps

    F = correction.distributions(solution.F, prior, task.node_sizes())
    reached = correction.row_sums(F) > 0
    if not reached.all():
        _lean_to_nearest(F, np.flatnonzero(~reached), kind.nearest_among(reached, run))
    converged = bool(solution.converged)
    return Fit(
        kind, task.classes, task.labels.marker, F, labelled, reached, converged, steps, collapsed
    )


def _lean_to_nearest(F: np.ndarray, unreached: np.ndarray, nearest: np.ndarray) -> None:
    """The nearest reached node's class is the best guess, but no more than a guess."""
    has_nearest = nearest >= 0
    rows = unreached[has_nearest]
    F[rows] = (1 - _LEAN) / F.shape[1]
    F[rows, F[nearest[has_nearest]].argmax(axis=1)] += _LEAN
