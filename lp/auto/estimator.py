"""The estimator for any table."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lp.graphs.backend import Backend, Run
from lp.model import labels, names
from lp.model.labels import Unlabeled
from lp.runtime.arrays import Seed
from lp.runtime.blas_limits import blas_threads
from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer, threads_for
from lp.runtime.progress import Progress
from lp.trust.accuracy import Accuracy, estimate_accuracy
from lp.trust.next_rows import next_rows

from . import storage
from .columns import Name, TableLike
from .fitted import TableModel
from .rows import Rows
from .summary import describe_columns
from .training import Trainer

FILE_NAME = "table.npz"  # of a model that is saved in a directory

type Marker = bool | int | float | str | None
type Markers = Marker | tuple[Marker, ...]


@dataclass(frozen=True)
class SavedLabeller:
    model: TableModel
    suggested: np.ndarray
    unlabeled: Markers
    seed: int
    read_as: tuple[tuple[Name, str], ...]
    row_keys: np.ndarray | None


class AutoLabeller(ClassifierMixin, BaseEstimator):
    """Fill in the missing labels of any table, and say how far to trust them.

    It blends label propagation with plain classifiers, each by how well it predicts the labels
    that were held out from it.

    Parameters
    ----------
    unlabeled : "auto", None, a marker or a list of markers
        "auto" takes -1 or missing values (None, NaN, ""). None takes missing values only.
    random_state : int, Generator, RandomState or None
    n_jobs : int or None
        Threads. -1 is every core.
    read_as : dict, optional
        Overrules the guess for some columns: "number", "category", "date", "text" or "left out".

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n,)
        Given labels are unchanged.
    label_distributions_ : array of shape (n, n_classes)
        Calibrated probabilities. A given label has 1.
    accuracy_ : Accuracy
        `estimate`, `low`, `high`, `baseline` and `caveat`, for the rows with no label.
    columns_ : DataFrame
        For each column: `read_as`, `weight`, `note` and `gives_label_away`.
    methods_ : Series
        Each method's share in the answer, the largest first.
    label_doubt_ : array of shape (n,)
        How strongly the other rows speak against each given label, from 0 to 1; NaN if none.
    suggested_ : bool array of shape (n,)
        The rows that `suggest` has offered.
    """

    def __init__(
        self,
        unlabeled: Unlabeled = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        *,
        read_as: Mapping[Name, str] | None = None,
    ) -> None:
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.read_as = read_as

    def fit(self, X: TableLike, y: ArrayLike, suggested: ArrayLike | None = None) -> Self:
        """Label the rows of the table X from y (n,), in which most are unlabelled.

        `suggested` gives the rows that an earlier model offered, as row numbers or a mask.
        """
        names.check_same_order(X, y)
        given = labels.read_labels(y, self.unlabeled)
        seed = _whole_seed(self.random_state)
        with self._run(seed) as run:
            rows = Rows.read(X, self.read_as, seed, run.threads)
            classes, codes = _encode(given, len(rows.points))
            offered = self._offered(rows, suggested)
            trainer = Trainer(rows.points, rows.layout)
            model = TableModel.fit(rows, classes, codes, trainer, run)
        self._row_keys = _row_keys(X)
        self._store(model, trainer, offered, seed)
        return self

    def update(self, y: ArrayLike, *, postpone: bool = False) -> Self:
        """Label the same rows from other labels. After a few changes, this is quick.

        With `postpone` it is quick after any change that keeps the classes. `postponed_` then
        says whether a plain update would compare the methods afresh.
        """
        check_is_fitted(self)
        if self._row_keys is not None and (keys := _row_keys(y)) is not None:
            names.check_same_order(pd.DataFrame(index=self._row_keys), pd.DataFrame(index=keys))
        model, trainer = self._model, self._trainer
        classes, codes = _encode(labels.read_labels(y, self.unlabeled), len(model.codes))
        with self._run(self._seed) as run:
            same_classes = classes.tolist() == model.classes.tolist()
            if model.suits(classes, codes) or (postpone and same_classes):
                model = model.updated(codes, trainer, run)
            else:
                trainer = trainer.for_other_labels()
                model = TableModel.fit(model.rows, classes, codes, trainer, run)
        self._store(model, trainer, self.suggested_, self._seed)
        return self

    def fit_predict(
        self, X: TableLike, y: ArrayLike, suggested: ArrayLike | None = None
    ) -> np.ndarray:
        return self.fit(X, y, suggested).transduction_

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Probabilities (m, n_classes) for m new rows. Columns are matched by name."""
        check_is_fitted(self)
        with self._run(self._seed) as run:
            scores = self._model.scores_of(self._model.rows.place(X, run.threads), run.threads)
            return self._model.evidence.probabilities(scores)

    def predict(self, X: TableLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the rows that have a label in y. For the fitted rows, see `accuracy_`."""
        predicted = self.predict(X)
        names.check_same_order(X, y)
        truth = labels.read_labels(y, self.unlabeled, self.classes_)
        return labels.accuracy(predicted, truth, sample_weight)

    def suspects(self, n: int = 10) -> np.ndarray:
        """Row numbers of up to `n` given labels, the likeliest to be wrong first."""
        check_is_fitted(self)
        return self._model.evidence.suspects(positive_integer("n", n))

    def suggest(self, n: int = 1) -> np.ndarray:
        """Row numbers of up to `n` unlabelled rows to label next, most useful first."""
        check_is_fitted(self)
        model = self._model
        count = positive_integer("n", n)
        with self._run(self._seed):
            picks = next_rows(model.evidence, model.rows.points, count, model.trained.stretch)
        self.suggested_[picks] = True
        return picks

    def save(self, path: str | Path) -> None:
        """Write the model to a file, or into a directory. It holds the table's rows as numbers."""
        check_is_fitted(self)
        markers = _plain_markers(self.unlabeled)
        read_as = tuple((self.read_as or {}).items())
        saved = SavedLabeller(
            self._model, self.suggested_, markers, self._seed, read_as, self._row_keys
        )
        if str(path).endswith(("/", os.sep)):
            Path(path).mkdir(parents=True, exist_ok=True)
        storage.write(_file(path), saved)

    @property
    def accuracy_(self) -> Accuracy:
        check_is_fitted(self)
        with np.errstate(all="ignore"):
            return estimate_accuracy(self._model.evidence, self.suggested_)

    @property
    def postponed_(self) -> bool:
        check_is_fitted(self)
        return not self._model.suits(self._model.classes, self._model.codes)

    @property
    def columns_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return describe_columns(self._model)

    @contextmanager
    def _run(self, seed: int) -> Iterator[Run]:
        threads = threads_for(self.n_jobs)
        with np.errstate(all="ignore"), blas_threads(1), announce_compiling(), Progress() as shown:
            yield Run(Backend(), threads, seed, shown)

    def _offered(self, rows: Rows, suggested: ArrayLike | None) -> np.ndarray:
        """Suggestions are remembered if the same rows are fitted again."""
        again = hasattr(self, "_model") and rows.are_those_of(self._model.rows)
        offered = self.suggested_.copy() if again else np.zeros(len(rows.points), bool)
        if suggested is not None and np.size(suggested):
            chosen = np.asarray(suggested)
            is_mask = chosen.shape == offered.shape and np.isin(chosen, [0, 1]).all()
            try:
                offered[chosen.astype(bool) if is_mask else chosen] = True
            except IndexError as error:
                raise ValueError(f"suggested must be row numbers or a mask: {error}") from None
        return offered

    def _store(self, model: TableModel, trainer: Trainer, offered: np.ndarray, seed: int) -> None:
        self._model = model
        self._trainer = trainer
        self._seed = seed
        self.suggested_ = offered
        self.classes_ = model.classes
        with np.errstate(all="ignore"):
            self.label_distributions_ = model.evidence.distributions
            self.label_doubt_ = model.evidence.doubts
        self.transduction_ = model.classes[self.label_distributions_.argmax(axis=1)]
        shares = pd.Series(model.validation.shares, model.validation.names, name="share")
        self.methods_ = shares.sort_values(ascending=False, kind="stable")
        encoding = model.rows.encoding
        self.n_features_in_ = encoding.n_columns
        if encoding.by_name and all(isinstance(name, str) for name in encoding.names):
            self.feature_names_in_ = np.array(encoding.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags


def load(path: str | Path) -> AutoLabeller:
    """Open what `AutoLabeller.save` wrote. No code from the file is run."""
    saved = storage.read(_file(path), SavedLabeller)
    labeller = AutoLabeller(saved.unlabeled, saved.seed, read_as=dict(saved.read_as) or None)
    trainer = Trainer(saved.model.rows.points, saved.model.rows.layout)
    labeller._row_keys = saved.row_keys
    labeller._store(saved.model, trainer, saved.suggested, saved.seed)
    return labeller


def _file(path: str | Path) -> Path:
    return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)


def _row_keys(data: TableLike | ArrayLike) -> np.ndarray | None:
    """A hash of each name in a pandas index. Unlike the names, these can always be saved."""
    index = names.row_names(data)
    return None if index is None else pd.util.hash_pandas_object(index).to_numpy()


def _plain_markers(unlabeled: Unlabeled) -> Markers:
    """A missing value, such as pandas' NA, needs no marker."""
    if unlabeled is None or isinstance(unlabeled, str):
        return unlabeled
    markers = unlabeled if isinstance(unlabeled, Collection) else [unlabeled]
    return cast(Markers, tuple(marker for marker in markers if not pd.isna(marker)))


def _whole_seed(random_state: Seed) -> int:
    try:
        generator = np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(f"random_state cannot be {random_state!r}: {error}") from None
    if isinstance(random_state, int | np.integer):
        return int(random_state) % 2**32  # the most that scikit-learn takes
    return int(generator.integers(2**31))


def _encode(given: labels.Labels, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's place among them, or -1."""
    labels.check_length(rows, given)
    classes, Y = labels.encode(given)
    codes = np.full(rows, -1)
    codes[given.known] = Y[given.known].argmax(axis=1)
    return classes, codes
