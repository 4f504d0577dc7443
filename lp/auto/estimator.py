"""The estimator for any table."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lp.graphs.backend import Backend, Run
from lp.model import labels, names
from lp.model.diagnosis import UnreachedWarning
from lp.model.labels import LabelsLike, Unlabeled
from lp.model.networks import is_networkx
from lp.runtime.arrays import Seed
from lp.runtime.blas_limits import blas_threads
from lp.runtime.compiler import announce_compiling
from lp.runtime.options import positive_integer, threads_for
from lp.runtime.progress import Progress
from lp.trust.accuracy import Accuracy

from . import storage
from .columns import Name, TableLike
from .fitted import TableModel
from .network.attributes import Attributes
from .network.edges import Edges
from .network.inputs import NetworkLike, match
from .network.model import NetworkModel
from .rows import Rows
from .saved import SavedLabeller, model_file, plain_markers, row_keys
from .summary import describe_columns
from .training import Trainer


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
    encoder : str or Path
        For columns of text: "lsa", or a sentence encoder's folder or name on the model hub.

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
    nodes_ : pandas Index or None
        With a network, the names in the order of the results: the table's rows, and then the rest.
    reached_ : bool array of shape (n,)
        False for a node with neither a path to a label nor attributes. It stays unlabelled.
    """

    def __init__(
        self,
        unlabeled: Unlabeled = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        *,
        read_as: Mapping[Name, str] | None = None,
        encoder: str | Path = "lsa",
    ) -> None:
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.read_as = read_as
        self.encoder = encoder

    def fit(
        self,
        X: TableLike | None,
        y: LabelsLike,
        suggested: ArrayLike | None = None,
        *,
        network: NetworkLike | None = None,
    ) -> Self:
        """Label the rows of the table X from y (n,), in which most are unlabelled.

        `suggested` gives the rows that an earlier model offered, as row numbers or a mask.

        With a `network`, the rows are its nodes, by X's index, and X may be None. It is a networkx
        graph, or a matrix of weights. y may then be a dict or a Series of the labelled nodes.
        """
        if network is not None:
            return self._fit_network(X, y, suggested, network)
        if X is None or is_networkx(X):
            raise ValueError("X must be a table. For a network alone, call fit(None, y, network=G)")
        names.check_same_order(X, y)
        seed = _whole_seed(self.random_state)
        with self._run(seed) as run:
            rows = Rows.read(X, self.read_as, seed, run.threads, self.encoder)
            given = names.read_node_labels(y, len(rows.points), self.unlabeled)
            classes, codes = _encode(given, len(rows.points))
            last = getattr(self, "_model", None)
            again = isinstance(last, TableModel) and rows.are_those_of(last.rows)
            offered = self._offered(len(codes), suggested, again=again)
            trainer = Trainer(rows.points, rows.layout)
            model = TableModel.fit(rows, classes, codes, trainer, run)
        self._row_keys = row_keys(X)
        self._store(model, trainer, offered, seed)
        return self

    def _fit_network(
        self, X: TableLike | None, y: LabelsLike, suggested: ArrayLike | None, network: NetworkLike
    ) -> Self:
        nodes, W, table = match(X, network)
        given = nodes.read_labels(y, self.unlabeled)
        classes, codes = _encode(given, len(nodes.names))
        again = nodes.names.equals(getattr(self, "nodes_", None))
        offered = self._offered(len(codes), suggested, again=again)
        seed = _whole_seed(self.random_state)
        with self._run(seed) as run:
            edges = Edges(W, seed, run.threads)
            attributes = None
            if table is not None:
                attributes = Attributes.read(table, self.read_as, edges, self.encoder)
            model = NetworkModel.fit(edges, attributes, classes, codes, run)
        self._nodes = nodes
        self._store_network(model, given, offered, seed)
        return self

    def _update_network(self, model: NetworkModel, y: LabelsLike) -> Self:
        given = self._nodes.read_labels(y, self.unlabeled)
        classes, codes = _encode(given, len(model.codes))
        with self._run(self._seed) as run:
            model = NetworkModel.fit(model.edges, model.attributes, classes, codes, run)
        self._store_network(model, given, self.suggested_, self._seed)
        return self

    def update(self, y: LabelsLike, *, postpone: bool = False) -> Self:
        """Label the same rows from other labels. After a few changes, this is quick.

        With `postpone` it is quick after any change that keeps the classes. `postponed_` then
        says whether a plain update would compare the methods afresh.
        """
        check_is_fitted(self)
        if isinstance(self._model, NetworkModel):
            return self._update_network(self._model, y)
        if self._row_keys is not None and (keys := row_keys(y)) is not None:
            names.check_same_order(pd.DataFrame(index=self._row_keys), pd.DataFrame(index=keys))
        model, trainer = self._model, self._trainer
        given = names.read_node_labels(y, len(model.codes), self.unlabeled)
        classes, codes = _encode(given, len(model.codes))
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
        self,
        X: TableLike | None,
        y: LabelsLike,
        suggested: ArrayLike | None = None,
        *,
        network: NetworkLike | None = None,
    ) -> np.ndarray:
        return self.fit(X, y, suggested, network=network).transduction_

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Probabilities (m, n_classes) for m new rows. Columns are matched by name."""
        model = self._table_model("predict")
        with self._run(self._seed) as run:
            scores = model.scores_of(model.rows.place(X, run.threads), run.threads)
            return model.evidence.probabilities(scores)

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
            picks = model.suggest(count)
        self.suggested_[picks] = True
        return picks

    def save(self, path: str | Path) -> None:
        """Write the model to a file, or into a directory. It holds the table's rows as numbers."""
        model = self._table_model("be saved")
        markers = plain_markers(self.unlabeled)
        read_as = tuple((self.read_as or {}).items())
        saved = SavedLabeller(
            model, self.suggested_, markers, self._seed, read_as, self._row_keys, str(self.encoder)
        )
        if str(path).endswith(("/", os.sep)):
            Path(path).mkdir(parents=True, exist_ok=True)
        storage.write(model_file(path), saved)

    @property
    def accuracy_(self) -> Accuracy:
        check_is_fitted(self)
        with np.errstate(all="ignore"):
            return self._model.accuracy(self.suggested_)

    @property
    def postponed_(self) -> bool:
        check_is_fitted(self)
        model = self._model
        return isinstance(model, TableModel) and not model.suits(model.classes, model.codes)

    @property
    def columns_(self) -> pd.DataFrame:
        check_is_fitted(self)
        model = self._model
        return describe_columns(model.table if isinstance(model, NetworkModel) else model)

    def _table_model(self, wish: str) -> TableModel:
        check_is_fitted(self)
        if isinstance(self._model, NetworkModel):
            raise ValueError(
                f"a model of a network cannot {wish}: it labels only the nodes that it was given, "
                "in transduction_. For new nodes, add them and their edges, and fit again."
            )
        return self._model

    @contextmanager
    def _run(self, seed: int) -> Iterator[Run]:
        threads = threads_for(self.n_jobs)
        with np.errstate(all="ignore"), blas_threads(1), announce_compiling(), Progress() as shown:
            yield Run(Backend(), threads, seed, shown)

    def _offered(self, rows: int, suggested: ArrayLike | None, *, again: bool) -> np.ndarray:
        """Suggestions are remembered if the same rows are fitted `again`."""
        offered = self.suggested_.copy() if again else np.zeros(rows, bool)
        if suggested is not None and np.size(suggested):
            chosen = np.asarray(suggested)
            is_mask = chosen.shape == offered.shape and np.isin(chosen, [0, 1]).all()
            try:
                offered[chosen.astype(bool) if is_mask else chosen] = True
            except IndexError as error:
                raise ValueError(f"suggested must be row numbers or a mask: {error}") from None
        return offered

    def _store_answers(
        self, model: TableModel | NetworkModel, offered: np.ndarray, seed: int
    ) -> None:
        self._model = model
        self._seed = seed
        self.suggested_ = offered
        self.classes_ = model.classes
        with np.errstate(all="ignore"):
            self.label_distributions_ = model.evidence.distributions
            self.label_doubt_ = model.evidence.doubts
        self.transduction_ = model.classes[self.label_distributions_.argmax(axis=1)]
        shares = pd.Series(model.validation.shares, model.validation.names, name="share")
        self.methods_ = shares.sort_values(ascending=False, kind="stable")
        self.__dict__.pop("feature_names_in_", None)

    def _store_network(
        self, model: NetworkModel, given: labels.Labels, offered: np.ndarray, seed: int
    ) -> None:
        self._store_answers(model, offered, seed)
        self.nodes_: pd.Index | None = self._nodes.names
        self.reached_ = model.answered
        self.transduction_ = labels.with_blanks(self.transduction_, ~model.answered, given.marker)
        self.__dict__.pop("n_features_in_", None)
        if count := np.count_nonzero(~model.answered):
            message = (
                f"{count:,} of {len(model.codes):,} nodes have neither a path to a label nor "
                "attributes, and stay unlabelled. See reached_, and suggest() for which to label."
            )
            warnings.warn(UnreachedWarning(message), stacklevel=4)

    def _store(self, model: TableModel, trainer: Trainer, offered: np.ndarray, seed: int) -> None:
        self._store_answers(model, offered, seed)
        self._trainer = trainer
        self.nodes_ = None
        self.reached_ = np.ones(len(model.codes), bool)
        encoding = model.rows.encoding
        self.n_features_in_ = encoding.n_columns
        if encoding.by_name and all(isinstance(name, str) for name in encoding.names):
            self.feature_names_in_ = np.array(encoding.names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags


def load(path: str | Path) -> AutoLabeller:
    """Open what `AutoLabeller.save` wrote. No code from the file is run."""
    saved = storage.read(model_file(path), SavedLabeller)
    labeller = AutoLabeller(
        saved.unlabeled, saved.seed, read_as=dict(saved.read_as) or None, encoder=saved.encoder
    )
    trainer = Trainer(saved.model.rows.points, saved.model.rows.layout)
    labeller._row_keys = saved.row_keys
    labeller._store(saved.model, trainer, saved.suggested, saved.seed)
    return labeller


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
    return labels.encode(given)
