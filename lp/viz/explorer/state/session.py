"""One table with one label column: its labels, their latest outcome, and the row in hand."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.distance import cdist

from lp.tables import results
from lp.viz import regions

from . import arrangement
from .contents import Contents
from .fitting import Method, Outcome, Question
from .labelling import Edit, History, Labelling
from .points import Points

_ROWS_AHEAD = 3  # suggestions in hand, so that the next row never waits for a fit
_LEAST_DOUBT = 0.5  # of a label that is worth a review
_MOST_MISPLACED = 0.1  # of the rows, before the picture is rearranged
_CANDIDATES = 10  # for a row that is chosen with no model


class Session:
    """A change makes a new `question`. It `is_waiting` until that is given its outcome."""

    def __init__(
        self, contents: Contents, history: History, read_as: Mapping[str, str], *, is_sample: bool
    ) -> None:
        self.contents = contents
        self.is_sample = is_sample
        self.labelling = Labelling(contents, history)
        self.read_as: dict[str | int, str] = {
            title: kind for title, kind in read_as.items() if title in contents.features
        }
        self.points = Points.of(contents.features, self.read_as)
        self.projection = regions.project(self.points.X)
        self.method = Method("rbf" if is_sample else None)
        self.suited_alpha: float | None = None  # what the first fit with an α chose
        self.outcome: Outcome | None = None
        self.failure = ""

        self.by_class = not self.is_flat
        self.places = self.projection.points
        self._arranged = np.full(len(self.places), -1)  # the predictions that they are placed by

        self.is_reviewing = False
        self.row: int | None = None
        self._mark: str | None = None  # why the explorer offered the row, if it did
        self._skipped: set[int] = set()
        self._ask()

    @property
    def is_flat(self) -> bool:
        return self.points.X.shape[1] == 2

    @property
    def is_waiting(self) -> bool:
        is_answered = self.outcome is not None and self.outcome.question is self.question
        return self.question.can_be_fitted and not is_answered and not self.failure

    def accept(self, outcome: Outcome) -> None:
        """An outcome for a slightly older question is still better than the one before it."""
        if not self.question.can_be_fitted:
            return
        self.outcome = outcome
        if self.suited_alpha is None and outcome.question.method.kernel in ("rbf", "knn"):
            self.suited_alpha = getattr(outcome.model, "bandwidth_", None)
        if self.by_class and (outcome.predicted != self._arranged).mean() > _MOST_MISPLACED:
            self.arrange(by_class=True)
        if self.row is None and outcome.question is self.question:
            self._advance()

    def arrange(self, *, by_class: bool) -> None:
        """The points stay where they are until this is called, or many are on the wrong island."""
        self.by_class = by_class
        self.places = self.projection.points
        self._arranged[:] = -1
        if by_class and self.outcome is not None:
            self._arranged = self.outcome.predicted
            self.places = arrangement.by_class(self.points.X, self.outcome.F)

    def use(self, method: Method) -> None:
        self.method = method
        self._start_over()

    def show_labels(self, percent: float, draw: int) -> None:
        """Edits outlive a change of draw."""
        self.labelling.percent = percent
        self.labelling.draw = draw
        self.labelling.refresh()
        self._start_over()

    def review(self, *, doubtful_labels: bool) -> None:
        self.is_reviewing = doubtful_labels
        self._skipped.clear()
        self._advance()

    def pick(self, row: int) -> None:
        """In a Shape set this shows or hides the point's true label."""
        if self.is_sample:
            is_shown = self.labelling.given[row] >= 0
            truth = self.labelling.classes[self.contents.codes[row]]
            self.labelling.add(Edit(row, None if is_shown else truth))
            self._start_over()
        elif row != self.row:
            self.row = row
            self._mark = None

    def label(self, name: str | None) -> None:
        """Give the row in hand a class, or none, and go on to the next."""
        if self.row is None:
            raise ValueError("no row is chosen: click a point first")
        known = None if name is None else self.labelling.add_class(name)
        self.labelling.add(Edit(self.row, known, self._mark))
        self._ask()
        self._advance()

    def skip(self) -> None:
        if self.row is not None:
            self._skipped.add(self.row)
            if not self.is_reviewing:
                self._ask()
        self._advance()

    def undo(self) -> None:
        """The edit's row is in hand again."""
        if not self.labelling.history.edits:
            return
        edit = self.labelling.undo()
        self._ask()
        self.row = None if self.is_sample else edit.row
        self._mark = edit.mark

    def wrong(self) -> np.ndarray:
        """For each row, whether its label is hidden and the prediction is another."""
        if self.outcome is None or not self.labelling.is_scored:
            return np.zeros(len(self.places), bool)
        is_hidden = self.outcome.question.codes < 0
        return np.asarray(is_hidden & (self.outcome.predicted != self.contents.codes))

    def doubtful_rows(self) -> list[int]:
        """Labels that the user has not yet checked, the likeliest to be wrong first."""
        if self.outcome is None:
            return []
        checked = self.labelling.marked(results.DOUBTED)
        is_current = self.outcome.question.codes == self.labelling.given
        return [
            row
            for row, doubt in self.outcome.doubts.items()
            if doubt >= _LEAST_DOUBT and is_current[row] and row not in checked
        ]

    def _start_over(self) -> None:
        self.row = None
        self._ask()

    def _ask(self) -> None:
        labelling = self.labelling
        self.failure = ""
        self.question = Question(
            method=self.method,
            features=self.contents.features,
            read_as=self.read_as,
            X=self.points.X,
            classes=labelling.classes,
            values=labelling.values(),
            codes=labelling.given,
            not_at_random=labelling.not_at_random(),
            suggestions=len(self._skipped) + (1 if self.is_sample else _ROWS_AHEAD),
            box=regions.frame(self.projection.points, arrangement.ASPECT) if self.is_flat else None,
        )
        if not self.question.can_be_fitted:
            self.outcome = None
            if self.row is None:
                self._advance()

    def _advance(self) -> None:
        if self.is_reviewing:
            self._mark = results.DOUBTED
            self.row = next((row for row in self.doubtful_rows() if row not in self._skipped), None)
            return
        self._mark = results.SUGGESTED
        is_open = self.labelling.given < 0
        is_open[list(self._skipped)] = False
        offered = [row for row in self.outcome.next_rows if is_open[row]] if self.outcome else []
        self.row = offered[0] if offered else self._unlike_the_labelled(np.flatnonzero(is_open))

    def _unlike_the_labelled(self, open_rows: np.ndarray) -> int | None:
        """Of a few random rows, the farthest from any label: it may well be of another class."""
        if not len(open_rows):
            return None
        some = np.random.default_rng(len(open_rows)).choice(open_rows, _CANDIDATES)
        X = self.points.X
        gaps = cdist(X[some], X[self.labelling.given >= 0]).min(axis=1, initial=np.inf)
        return int(some[gaps.argmax()])
