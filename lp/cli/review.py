"""What `labelprop label` says about trusting its result, and the rows that it marks for review."""

from typing import Protocol

import numpy as np

from lp.tables import results
from lp.trust.accuracy import Accuracy

from .messages import say
from .task import Answer, Task

_AFTER_CORRECTIONS = " Corrected predictions are hard cases, so the estimate may be too low."
_WORTH_CHECKING = 0.75  # the doubt at which the other rows are three to one against a label


class Reviewable(Protocol):
    @property
    def accuracy_(self) -> Accuracy: ...
    @property
    def label_doubt_(self) -> np.ndarray: ...
    def suspects(self, n: int) -> np.ndarray: ...
    def suggest(self, n: int) -> np.ndarray: ...


def review(task: Task, model: Reviewable, answer: Answer, count: int | None) -> None:
    """Doubtful labels take up to half of the marks, or more if too few rows are left to label."""
    unlabelled = int((task.labels.codes[answer.rows] < 0).sum())
    if unlabelled:
        bias = _AFTER_CORRECTIONS if task.edits.history[results.CORRECTED] else ""
        say(f"{model.accuracy_}{bias}")
    if not count:
        return
    settled = task.edits.history[results.DOUBTED] | task.edits.history[results.CORRECTED]
    ranked = model.suspects(len(answer.rows)).tolist()
    suspects = [place for place in ranked if answer.rows[place] not in settled]
    doubtful = int((model.label_doubt_[suspects] >= _WORTH_CHECKING).sum())
    to_check = suspects[: max(min(doubtful, count // 2), count - unlabelled)]
    to_label = model.suggest(count - len(to_check)) if unlabelled else np.empty(0, int)
    answer.confidence[to_check] = 1 - model.label_doubt_[to_check]
    answer.marks |= dict.fromkeys(answer.rows[to_check].tolist(), results.CHECK_LABEL)
    answer.marks |= dict.fromkeys(answer.rows[to_label].tolist(), results.LABEL_NEXT)
    say(
        f"Review: {len(to_label):,} row(s) to label and {len(to_check):,} to check. Type in column "
        f"{task.table.name(task.labels.column)}, and give the saved file to this command again."
    )
