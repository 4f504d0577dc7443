"""From labels to predictions. Nothing here changes a session, so it can run on another thread."""

import copy
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lp.auto.estimator import AutoLabeller
from lp.model.estimator import LabelPropagation
from lp.runtime import tiers
from lp.trust.accuracy import Accuracy
from lp.viz import regions
from lp.viz.demonstrations import fit_quietly

MOST_IN_FULL_GRAPH = 6000
_REGION_CELLS = 80  # a side


@dataclass(frozen=True)
class Method:
    kernel: str | None = None  # a textbook graph, or None for `AutoLabeller`
    alpha: float | None = None  # None suits it to the data
    k: int = 10

    def estimator(self, size: int) -> LabelPropagation:
        """`AutoLabeller` has no one graph, so the automatic one stands in for it."""
        if self.kernel in (None, "auto"):
            return LabelPropagation(unlabeled=None)
        if self.kernel == "knn":
            return LabelPropagation("knn", bandwidth=self.alpha, n_neighbors=self.k, unlabeled=None)
        if size > MOST_IN_FULL_GRAPH:
            raise ValueError(
                f"the full graph is too slow to explore over {MOST_IN_FULL_GRAPH:,} rows: "
                "choose another method"
            )
        return LabelPropagation("rbf", bandwidth=self.alpha, unlabeled=None)


@dataclass(frozen=True, eq=False)
class Question:
    """All that a fit depends on."""

    method: Method
    features: pd.DataFrame
    read_as: Mapping[str | int, str]
    X: np.ndarray
    classes: list[str]
    values: list[Hashable]  # the classes, for the model
    codes: np.ndarray
    not_at_random: np.ndarray
    suggestions: int  # how many are wanted
    box: regions.Box | None  # where to work out regions, if X has two columns

    @property
    def y(self) -> np.ndarray:
        return np.array([*self.values, None], object)[self.codes]

    @property
    def can_be_fitted(self) -> bool:
        return len(np.unique(self.codes[self.codes >= 0])) > 1

    def widened(self, F: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """A model's F in the order of our classes, some of which may have no label."""
        wide = np.zeros((len(F), len(self.values)))
        wide[:, [self.values.index(value) for value in classes.tolist()]] = F
        return wide


@dataclass(frozen=True, eq=False)
class Outcome:
    question: Question
    model: AutoLabeller | LabelPropagation
    F: np.ndarray  # (rows, classes)
    next_rows: list[int]
    regions: np.ndarray | None = None  # F on a grid over the question's box
    accuracy: Accuracy | None = None
    doubts: dict[int, float] = field(default_factory=dict)  # by row, the strongest first
    columns: pd.DataFrame | None = None

    @property
    def predicted(self) -> np.ndarray:
        return self.F.argmax(axis=1)

    @property
    def is_provisional(self) -> bool:
        return isinstance(self.model, AutoLabeller) and self.model.postponed_


def answer(question: Question, last: Outcome | None, *, quickly: bool) -> Outcome:
    """`quickly` allows a provisional outcome."""
    tiers.expect(len(question.y), repeated=True)
    if question.method.kernel is not None:
        return _by_graph(question)
    if last is not None and isinstance(last.model, AutoLabeller):
        # The last outcome is still on show, so its model must stay as it is.
        model = copy.copy(last.model).update(question.y, postpone=quickly)
    else:
        model = AutoLabeller(unlabeled=None, read_as=question.read_as or None)
        model.fit(question.features, question.y)
    model.suggested_ = question.not_at_random.copy()
    next_rows = _suggest(model, question)
    model.suggested_ = question.not_at_random.copy()  # an offer counts only once it is taken
    suspects = model.suspects(len(question.codes))
    return Outcome(
        question,
        model,
        question.widened(model.label_distributions_, model.classes_),
        next_rows,
        accuracy=model.accuracy_,
        doubts=dict(zip(suspects.tolist(), model.label_doubt_[suspects].tolist(), strict=True)),
        columns=model.columns_,
    )


def _by_graph(question: Question) -> Outcome:
    model = fit_quietly(question.method.estimator(len(question.X)), question.X, question.y)
    background = None
    if question.box is not None:
        cells = regions.grid(question.box, _REGION_CELLS)
        background = question.widened(model.predict_proba(cells), model.classes_)
    F = question.widened(model.label_distributions_, model.classes_)
    return Outcome(question, model, F, _suggest(model, question), background)


def _suggest(model: AutoLabeller | LabelPropagation, question: Question) -> list[int]:
    if (question.codes >= 0).all():
        return []
    return [int(row) for row in model.suggest(question.suggestions)]
