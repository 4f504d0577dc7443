"""Every public call and subcommand, as a job of any shape, for the search for jumps."""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import make_blobs

import lp
from lp import cli
from lp.apps import text
from lp.apps.intents import Labeller
from lp.apps.kmeans import StreamingKMeans
from lp.apps.lookup import Index
from lp.apps.slim import SLIM
from lp.apps.word2vec import Word2Vec

type Call = Callable[[], object]

_numbers = count()


@dataclass(frozen=True)
class Work:
    """Generated data of one shape."""

    folder: Path
    rows: int = 3000
    features: int = 10
    classes: int = 5
    labels: int = 100
    entries: int = 10  # in a sparse row, a text or a node's list of edges

    @cached_property
    def y(self) -> np.ndarray:
        return np.arange(self.rows) % self.classes

    @cached_property
    def given(self) -> np.ndarray:
        return np.where(np.arange(self.rows) < max(self.labels, 2 * self.classes), self.y, -1)

    @cached_property
    def X(self) -> np.ndarray:
        centres = make_blobs(self.classes, self.features, centers=self.classes, random_state=0)[0]
        return centres[self.y] + np.random.default_rng(0).normal(0, 3, (self.rows, self.features))

    def sparse(self, columns: int) -> sp.csr_array:
        """Most of a row's entries are in columns of its own class."""
        generator = np.random.default_rng(0)
        rows = np.arange(self.rows).repeat(self.entries)
        ends = generator.integers(columns // self.classes, size=len(rows)) * self.classes
        ends += np.where(generator.random(len(rows)) < 0.8, self.y[rows], 0)
        return sp.csr_array((np.ones(len(rows)), (rows, ends)), (self.rows, columns))

    @cached_property
    def network(self) -> sp.csr_array:
        W = self.sparse(self.rows)
        return W.maximum(W.T)

    @cached_property
    def texts(self) -> list[str]:
        return [" ".join(f"word{word}" for word in row) for row in self.sparse(2000).tolil().rows]

    def new_path(self, suffix: str = "") -> Path:
        return self.folder / f"{next(_numbers)}{suffix}"

    def file(self, table: pd.DataFrame) -> Path:
        table.to_csv(path := self.new_path(".csv"), index=False)
        return path

    def points_file(self) -> Path:
        return self.file(pd.DataFrame(self.X).add_prefix("x").assign(label=self.given))

    def texts_file(self) -> Path:
        return self.file(pd.DataFrame({"text": self.texts, "label": self.given}))

    def pairs_file(self, W: sp.csr_array, names: list[str]) -> Path:
        return self.file(pd.DataFrame(np.transpose(W.nonzero()), columns=names))


def _labelprop(*arguments: object) -> None:
    said = io.StringIO()
    with (
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
        contextlib.redirect_stderr(said),
    ):
        status = cli.main(list(map(str, arguments)))
    if status:
        raise RuntimeError(said.getvalue())


def _fit(model: lp.LabelPropagation | lp.AutoLabeller, work: Work) -> Call:
    return partial(model.fit, work.X, work.given)


def _pure(work: Work) -> lp.LabelPropagation:
    return lp.LabelPropagation().fit(work.X, work.given)


def _blend(work: Work) -> lp.AutoLabeller:
    return lp.AutoLabeller().fit(work.X, work.given)


def _on_edges(W: sp.csr_array, work: Work) -> Call:
    return partial(lp.LabelPropagation("precomputed").fit, W, work.given)


def _trust(work: Work) -> Call:
    model = _blend(work)
    return lambda: (model.accuracy_, model.suspects(10), model.suggest(20))


def _saved(work: Work) -> Call:
    model = _blend(work)
    path = work.new_path(".npz")
    return lambda: (model.save(path), lp.load(path))  # type: ignore[func-returns-value]


def _lookup(work: Work) -> Call:
    def add_and_search() -> None:
        with Index(work.new_path(".db")) as index:
            index.add(work.X)
            index.search_many(work.X[:100], 10)

    return add_and_search


def _classify(work: Work) -> Call:
    file, model = work.points_file(), work.new_path()
    _labelprop("label", file, "--model", model)
    return partial(_labelprop, "classify", file, "--model", model)


def _label_edges(work: Work) -> Call:
    nodes = work.file(pd.DataFrame({"node": range(work.rows), "label": work.given}))
    edges = work.pairs_file(sp.triu(work.network), ["source", "target"])
    return partial(_labelprop, "label", nodes, "--edges", edges)


def _score(work: Work) -> Call:
    file = work.file(pd.DataFrame({"truth": work.y, "predicted": np.roll(work.y, 1)}))
    return partial(_labelprop, "score", file, "--truth", "truth", "--predicted", "predicted")


class Job(NamedTuple):
    prepare: Callable[[Work], Call]  # is not timed
    axes: str = "rows"  # the fields of `Work` that are varied
    power: int = 1  # of the rows, by which its time should grow at most


_POINTS = "rows features classes labels"
_SPARSE = "rows classes labels entries"
JOBS = {
    "LabelPropagation": Job(partial(_fit, lp.LabelPropagation()), _POINTS),
    "LabelSpreading": Job(partial(_fit, lp.LabelSpreading()), _POINTS),
    'kernel="knn"': Job(partial(_fit, lp.LabelPropagation("knn")), "rows features"),
    'kernel="rbf"': Job(partial(_fit, lp.LabelPropagation("rbf", bandwidth=6)), "rows classes", 2),
    "Sparse features": Job(
        lambda w: partial(lp.LabelPropagation().fit, w.sparse(2000), w.given), "rows entries", 2
    ),
    "A network": Job(lambda w: _on_edges(w.network, w), _SPARSE),
    "A directed network": Job(lambda w: _on_edges(w.sparse(w.rows), w), _SPARSE),
    "predict": Job(lambda w: partial(_pure(w).predict, w.X + 0.1), "rows features classes"),
    "suggest": Job(lambda w: partial(_pure(w).suggest, 20)),
    "AutoLabeller": Job(partial(_fit, lp.AutoLabeller()), _POINTS),
    "Its predict": Job(lambda w: partial(_blend(w).predict, w.X + 0.1)),
    "Its update": Job(lambda w: partial(_blend(w).update, w.given)),
    "Its estimate and advice": Job(_trust, "rows classes labels"),
    "Its save and load": Job(_saved),
    "AutoLabeller on a network": Job(
        lambda w: partial(lp.AutoLabeller().fit, w.X, w.given, network=w.network), _SPARSE
    ),
    "lsa": Job(lambda w: partial(text.lsa, w.texts, 50), "rows entries"),
    "Word2Vec": Job(lambda w: partial(Word2Vec().fit, list(map(text.words, w.texts)))),
    "Labeller": Job(lambda w: partial(Labeller("lsa").fit, w.texts, w.given), "rows classes"),
    "StreamingKMeans": Job(
        lambda w: partial(StreamingKMeans(w.classes).fit, w.X), "rows features classes"
    ),
    "SLIM": Job(lambda w: partial(SLIM().fit, w.sparse(2000)), "rows entries"),
    "Index": Job(_lookup, "rows features"),
    "`label`": Job(lambda w: partial(_labelprop, "label", w.points_file()), "rows features"),
    "`label --edges`": Job(_label_edges, "rows entries"),
    "`classify`": Job(_classify),
    "`embed`": Job(lambda w: partial(_labelprop, "embed", w.texts_file())),
    "`train`": Job(
        lambda w: partial(
            _labelprop, "train", w.texts_file(), "--encoder", "lsa", "-m", w.new_path()
        )
    ),
    "`cluster`": Job(lambda w: partial(_labelprop, "cluster", w.points_file(), "-k", w.classes)),
    "`score`": Job(_score, "rows classes"),
    "`recommend`": Job(
        lambda w: partial(_labelprop, "recommend", w.pairs_file(w.sparse(2000), ["user", "item"]))
    ),
}
