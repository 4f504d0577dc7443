"""All that a fitted `AutoLabeller` knows, which is also what it saves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lp.graphs.backend import Run
from lp.trust.accuracy import Accuracy, estimate_accuracy
from lp.trust.evidence import Evidence
from lp.trust.next_rows import next_rows

from .rows import Rows
from .training import Trained, Trainer
from .validation import Validation, validate

_MOST_CHANGED = 0.5  # of the validated labels; beyond this, the methods are compared afresh


@dataclass(frozen=True, eq=False)
class TableModel:
    rows: Rows
    classes: np.ndarray
    codes: np.ndarray  # (rows,): each given label's place in `classes`, or -1
    validated_codes: np.ndarray  # the same, as they were when the methods were compared
    validation: Validation
    trained: Trained
    scores: np.ndarray  # (rows, classes): the blend's

    @classmethod
    def fit(
        cls, rows: Rows, classes: np.ndarray, codes: np.ndarray, trainer: Trainer, run: Run
    ) -> Self:
        validation = validate(trainer, codes, run, one_unit=rows.scaling.one_unit)
        trained = trainer.train(codes, validation.names, run)
        scores = trained.blend(rows.points, validation.shares, run.threads, fitted=True)
        return cls(rows, classes, codes, codes, validation, trained, scores)

    def suits(self, classes: np.ndarray, codes: np.ndarray) -> bool:
        """Whether these labels are so like the validated ones that the shares still hold."""
        changed = np.count_nonzero(codes != self.validated_codes)
        few = changed <= _MOST_CHANGED * len(self.validation.rows) / (1 + _MOST_CHANGED)
        return bool(few) and classes.tolist() == self.classes.tolist()

    def updated(self, codes: np.ndarray, trainer: Trainer, run: Run) -> TableModel:
        """With the same methods and shares, trained on other labels."""
        new = np.flatnonzero((codes >= 0) & (self.codes < 0))
        validation = self.validation.carried_over(codes, new, self.scores)
        trained = trainer.train(codes, validation.names, run)
        scores = trained.blend(self.rows.points, validation.shares, run.threads, fitted=True)
        return TableModel(
            self.rows, self.classes, codes, self.validated_codes, validation, trained, scores
        )

    def scores_of(self, points: np.ndarray, threads: int) -> np.ndarray:
        return self.trained.blend(points, self.validation.shares, threads, fitted=False)

    def suggest(self, count: int) -> np.ndarray:
        return next_rows(self.evidence, self.rows.points, count, self.trained.stretch)

    def accuracy(self, suggested: np.ndarray) -> Accuracy:
        return estimate_accuracy(self.evidence, suggested)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.codes, self.scores, self.validation.rows, self.validation.scores)
