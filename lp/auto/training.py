"""Training the methods on one set of labels."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from lp.gemm.centring import spread_rows
from lp.graphs.backend import Run
from lp.runtime.threads import map_tasks

from .methods import mixtures
from .methods.forest import Forest
from .methods.formula import Formula, logistic_regression
from .methods.lesson import Lesson
from .methods.mixtures import Histograms
from .methods.propagation import NeighbourGraph, Propagation
from .methods.ridge import Ridge
from .relevance import Layout, relevance

type Method = Forest | Formula | Histograms | Propagation | Ridge

PLAIN = "propagation"
WEIGHTED = "propagation on weighted columns"
FOREST = "extra trees"
RIDGE = "kernel ridge"
_CLASSIFIERS: dict[str, Callable[[Lesson], Method]] = {
    RIDGE: lambda lesson: Ridge.fit(lesson, lesson.stretch),
    "logistic regression": logistic_regression,
    "linear discriminants": mixtures.shared_covariance,
    "Gaussian naive Bayes": mixtures.own_variances,
    "histogram naive Bayes": mixtures.histograms,
}
NAMES = (PLAIN, WEIGHTED, FOREST, *_CLASSIFIERS)

_UNLABELLED_SAMPLE = 1500
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Trainer:
    """Points, with the graphs on them. A graph is built when it is first needed, and then kept."""

    points: np.ndarray
    layout: Layout
    graphs: dict[str, NeighbourGraph] = field(default_factory=dict)

    def train(self, codes: np.ndarray, names: Collection[str], run: Run) -> Trained:
        """`codes` has each row's class, or -1."""
        lesson = self._lesson(codes)
        chances = lesson.relevance**0.75
        forest = Forest.grow(lesson.labelled, lesson.codes, chances, run.seed, run.threads)
        weighted = self._weights(lesson, forest)
        methods: dict[str, Method] = {}
        for name in names:
            if name in _CLASSIFIERS:
                methods[name] = _CLASSIFIERS[name](lesson)
            elif name == FOREST:
                methods[name] = forest
            else:
                stretch = weighted if name == WEIGHTED else np.ones_like(weighted)
                methods[name] = self.graph(name, stretch, run).propagate(codes, run)
        return Trained(tuple(methods), tuple(methods.values()), weighted, forest.importance)

    def graph(self, name: str, stretch: np.ndarray, run: Run) -> NeighbourGraph:
        if name not in self.graphs:
            self.graphs[name] = NeighbourGraph(self.points, stretch, run)
        return self.graphs[name]

    def for_other_labels(self) -> Trainer:
        """Without the weighted graph, which has seen labels."""
        kept = {name: graph for name, graph in self.graphs.items() if name != WEIGHTED}
        return Trainer(self.points, self.layout, kept)

    def _lesson(self, codes: np.ndarray) -> Lesson:
        known = codes >= 0
        others = np.flatnonzero(~known)
        sample = others[spread_rows(len(others), _UNLABELLED_SAMPLE)]
        labelled = self.points[known]
        Y = (codes[known, None] == np.arange(codes.max() + 1)).astype(np.float32)
        return Lesson(labelled, Y, self.points[sample], relevance(labelled, Y, self.layout))

    def _weights(self, lesson: Lesson, forest: Forest) -> np.ndarray:
        """Factors that give each feature a share of the distance like its share in the forest."""
        shares = forest.importance / np.maximum(lesson.variances, 0.3)
        of_column = self.layout.mean_by_column
        whole_texts = of_column(forest.importance) / of_column(lesson.variances)
        shares = np.where(self.layout.is_vector, whole_texts, shares) * lesson.variances.sum()
        return lesson.keeping_size(np.sqrt(shares + 0.02) * lesson.relevance**0.25)


@dataclass(frozen=True, eq=False)
class Trained:
    names: tuple[str, ...]
    methods: tuple[Method, ...]
    stretch: np.ndarray  # (features,): the weighted graph's factors
    importance: np.ndarray  # (features,): sums to 1

    def scores(self, points: np.ndarray, rows: np.ndarray | slice, *, fitted: bool) -> np.ndarray:
        """Log-probabilities (methods, rows, classes). `fitted` says that these are the trainer's."""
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
        # The floor keeps any one method from vetoing a class.
        return np.log(probabilities + 0.04 / probabilities.shape[2])

    def blend(
        self, points: np.ndarray, shares: np.ndarray, threads: int, *, fitted: bool
    ) -> np.ndarray:
        """The methods' scores, weighted by their shares: (rows, classes)."""

        def blend_part(first: int) -> np.ndarray:
            scores = self.scores(points, slice(first, first + _ROWS_AT_ONCE), fitted=fitted)
            return np.einsum("m,mic->ic", shares.astype(np.float32), scores)

        return np.vstack(map_tasks(blend_part, range(0, len(points), _ROWS_AT_ONCE), threads))
