"""How far to trust a fit to texts, and which to look at next. The tables' code answers that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.exceptions import NotFittedError

from lp.runtime.options import positive_integer
from lp.trust.accuracy import Accuracy, estimate_accuracy
from lp.trust.evidence import FOLDS, Evidence, rows_to_hold_out
from lp.trust.next_rows import next_rows

from .learning import Classifier, learn
from .pool import Outline, Pool


@dataclass
class Lesson:
    """What a classifier was learnt from. Rows that are blank or repeated may have been left out."""

    X: np.ndarray
    outline: Outline
    codes: np.ndarray
    names: np.ndarray | None
    classifier: Classifier
    rows: np.ndarray  # each point's place among the user's rows
    suggested: np.ndarray  # for each of the user's rows, whether it was not labelled at random
    threads: int
    seed: int

    @cached_property
    def evidence(self) -> Evidence:
        # The first fit's pool is too large to keep whole.
        pool = Pool(self.X, self.threads, self.seed, self.outline)
        held_out = rows_to_hold_out(self.codes, self.seed)
        scores = np.empty((len(held_out), self.codes.max() + 1))
        for fold in range(min(FOLDS, len(held_out))):
            held = held_out[fold::FOLDS]
            others = self.codes.copy()
            others[held] = -1
            scores[fold::FOLDS] = _scores(learn(pool, others, self.names).classifier, self.X[held])
        return Evidence(self.codes, _scores(self.classifier, self.X), held_out, scores)


def _scores(classifier: Classifier, X: np.ndarray) -> np.ndarray:
    return np.log(classifier(X).probabilities + 1e-12)


class Reviewing:
    """As in `lp.AutoLabeller`. The first use takes five more fits, with labels held out."""

    _lesson: Lesson | None = None

    @property
    def accuracy_(self) -> Accuracy:
        """For the texts that had no label."""
        lesson = self._fitted_lesson()
        return estimate_accuracy(lesson.evidence, lesson.suggested[lesson.rows])

    @property
    def label_doubt_(self) -> np.ndarray:
        """How strongly the other texts speak against each label, from 0 to 1; NaN if none."""
        lesson = self._fitted_lesson()
        doubts = np.full(len(lesson.suggested), np.nan)
        doubts[lesson.rows] = lesson.evidence.doubts
        return doubts

    def suspects(self, n: int = 10) -> np.ndarray:
        """Row numbers of up to `n` given labels, the likeliest to be wrong first."""
        lesson = self._fitted_lesson()
        return lesson.rows[lesson.evidence.suspects(positive_integer("n", n))]

    def suggest(self, n: int = 1) -> np.ndarray:
        """Row numbers of up to `n` unlabelled texts to label next, most useful first."""
        lesson = self._fitted_lesson()
        picks = lesson.rows[next_rows(lesson.evidence, lesson.X, positive_integer("n", n))]
        lesson.suggested[picks] = True
        return picks

    def _fitted_lesson(self) -> Lesson:
        if self._lesson is None:
            raise NotFittedError(
                "this needs the training texts, which a saved model does not hold: call fit first"
            )
        return self._lesson
