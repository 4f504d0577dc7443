"""Training the methods on one set of labels."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lp.gemm.centring import spread_rows
from lp.graphs.backend import Run
from lp.runtime.threads import map_tasks

from .methods import mixtures, ridge
from .methods.forest import GREEDY, VARIED, Forest
from .methods.formula import Formula, logistic_regression
from .methods.lesson import Lesson
from .methods.mixtures import Ellipsoids, Histograms
from .methods.propagation import NeighbourGraph, Propagation
from .methods.ridge import Ridge
from .relevance import Layout, relevance

type Method = Ellipsoids | Forest | Formula | Histograms | Propagation | Ridge

PLAIN = "propagation"
WEIGHTED = "propagation on weighted columns"
RIDGE = "kernel ridge"
_METHODS: dict[str, Callable[[_Training], Method]] = {
    PLAIN: lambda it: it.propagate(PLAIN, np.ones_like(it.stretch)),
    WEIGHTED: lambda it: it.propagate(WEIGHTED, it.stretch),
    "extra trees": lambda it: it.forest,
    "greedy trees": lambda it: it.greedy_forest,
    RIDGE: lambda it: ridge.plain_ridge(it.lesson),
    "kernel ridge on whitened columns": lambda it: ridge.whitened_ridge(it.lesson),
    "logistic regression": lambda it: logistic_regression(it.lesson, it.lesson.stretch),
    "logistic regression on weighted columns": lambda it: logistic_regression(
        it.lesson, it.weights(it.greedy_forest)
    ),
    "linear discriminants": lambda it: mixtures.shared_covariance(it.lesson),
    "quadratic discriminants": lambda it: mixtures.own_covariances(it.lesson),
    "Gaussian naive Bayes": lambda it: mixtures.own_variances(it.lesson),
    "histogram naive Bayes": lambda it: mixtures.histograms(it.lesson),
}
NAMES = tuple(_METHODS)

_UNLABELLED_SAMPLE = 1500
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Trainer:
    """Points, with the graphs on them. A graph is built when it is first needed, and then kept."""

    points: np.ndarray
    layout: Layout
    graphs: dict[str, NeighbourGraph] = field(default_factory=dict)
    starts: dict[str, np.ndarray | None] = field(default_factory=dict)  # their last solutions

    def train(self, codes: np.ndarray, names: Collection[str], run: Run) -> Trained:
        """`codes` has each row's class, or -1."""
        training = _Training(self, codes, run)
        methods = tuple(_METHODS[name](training) for name in names)
        return Trained(tuple(names), methods, training.stretch, training.forest.importance)

    def graph(self, name: str, stretch: np.ndarray, run: Run) -> NeighbourGraph:
        if name not in self.graphs:
            self.graphs[name] = NeighbourGraph(self.points, stretch, run)
        return self.graphs[name]

    def for_other_labels(self) -> Trainer:
        """Without the weighted graph and the solutions, which have seen labels."""
        kept = {name: graph for name, graph in self.graphs.items() if name != WEIGHTED}
        return Trainer(self.points, self.layout, kept)


class _Training:
    """What several methods need for one set of labels."""

    lesson: Lesson
    forest: Forest
    stretch: np.ndarray

    def __init__(self, trainer: Trainer, codes: np.ndarray, run: Run) -> None:
        self.trainer = trainer
        self.codes = codes
        self.run = run
        known = codes >= 0
        others = np.flatnonzero(~known)
        sample = trainer.points[others[spread_rows(len(others), _UNLABELLED_SAMPLE)]]
        labelled = trainer.points[known]
        Y = (codes[known, None] == np.arange(codes.max() + 1)).astype(np.float32)
        self.lesson = Lesson(labelled, Y, sample, relevance(labelled, Y, trainer.layout))
        self.forest = Forest.grow(self.lesson, VARIED, run.seed, run.threads)
        self.stretch = self.weights(self.forest)

    @cached_property
    def greedy_forest(self) -> Forest:
        return Forest.grow(self.lesson, GREEDY, self.run.seed, self.run.threads)

    def propagate(self, name: str, stretch: np.ndarray) -> Propagation:
        graph, starts = self.trainer.graph(name, stretch, self.run), self.trainer.starts
        found, starts[name] = graph.propagate(self.codes, self.run, starts.get(name))
        return found

    def weights(self, forest: Forest) -> np.ndarray:
        """Factors that give each feature a share of the distance like its share in the forest."""
        lesson, layout = self.lesson, self.trainer.layout
        shares = forest.importance / np.maximum(lesson.variances, 0.3)
        of_column = layout.mean_by_column
        whole_texts = of_column(forest.importance) / of_column(lesson.variances)
        shares = np.where(layout.is_vector, whole_texts, shares) * lesson.variances.sum()
        return lesson.keeping_size(np.sqrt(shares + 0.02) * lesson.relevance**0.25)


@dataclass(frozen=True, eq=False)
class Trained:
    names: tuple[str, ...]
    methods: tuple[Method, ...]
    stretch: np.ndarray  # (features,): the weighted graph's factors
    importance: np.ndarray  # (features,): sums to 1

    def scores(self, points: np.ndarray, rows: np.ndarray | slice, *, fitted: bool) -> np.ndarray:
        """Log-probabilities (methods, rows, classes). `fitted` says they are the trainer's."""
        some = points[rows]
        probabilities = np.stack(
            [
                method.fitted[rows]
                if fitted and isinstance(method, Propagation)
                else method.probabilities(some)
                for method in self.methods
            ],
            dtype=np.float32,
        )
        return floored_log(probabilities)

    def blend(
        self, points: np.ndarray, shares: np.ndarray, threads: int, *, fitted: bool
    ) -> np.ndarray:
        """The methods' scores, weighted by their shares: (rows, classes)."""

        def blend_part(first: int) -> np.ndarray:
            scores = self.scores(points, slice(first, first + _ROWS_AT_ONCE), fitted=fitted)
            return np.einsum("m,mic->ic", shares.astype(np.float32), scores)

        return np.vstack(map_tasks(blend_part, range(0, len(points), _ROWS_AT_ONCE), threads))


def floored_log(probabilities: np.ndarray) -> np.ndarray:
    """The floor keeps any one method from vetoing a class."""
    return np.log(probabilities + 0.04 / probabilities.shape[-1])
