"""`labelprop label` by one column of texts, for which the labeller's method does best."""

import argparse
from functools import partial

import numpy as np
import pandas as pd

from lp import sentences
from lp.apps.text import lsa
from lp.apps.text_labels import TextLabeller
from lp.runtime.options import threads_for

from . import intents, options
from .messages import say
from .review import review
from .task import Answer, Points, Task


def label(args: argparse.Namespace, task: Task, column: int) -> Answer:
    say(f"Texts: {task.table.name(column)}.", "Method: propagation with logistic regression.")
    return (_by_words if args.encoder in (None, "lsa") else _by_meaning)(args, task, column)


def _by_meaning(args: argparse.Namespace, task: Task, column: int) -> Answer:
    texts = np.array(task.table.column(column), object)
    rows = _placed_rows(task, np.array([bool(text.strip()) for text in texts]), "are blank")
    model = intents.labeller(args, args.encoder)
    model.fit(texts[rows], task.labels.names()[rows], np.flatnonzero(task.is_chosen()[rows]))
    codes = pd.Index(task.labels.classes).get_indexer(model.transduction_)
    answer = Answer(rows, codes, model.confidence_, lambda: _meanings(args, texts[rows].tolist()))
    review(task, model, answer, args.review)
    if args.model:
        answer.save = partial(intents.save, model, args.model)
    return answer


def _by_words(args: argparse.Namespace, task: Task, column: int) -> Answer:
    rows, points = vectors(args, task, column)
    model = TextLabeller(random_state=args.random_state, n_jobs=args.n_jobs)
    model.fit(points.X, task.labels.codes[rows], np.flatnonzero(task.is_chosen()[rows]))
    points.predict_proba = model.predict_proba
    answer = Answer(rows, model.transduction_, model.confidence_, lambda: points)
    review(task, model, answer, args.review)
    if args.model:
        labeller = intents.labeller(args, "lsa").fit(task.table.column(column), task.labels.names())
        answer.save = partial(intents.save, labeller, args.model)
    return answer


def vectors(args: argparse.Namespace, task: Task, column: int) -> tuple[np.ndarray, Points]:
    """The rows whose text has a vector, and those vectors."""
    texts = task.table.column(column)
    if args.encoder in (None, "lsa"):
        X = lsa(texts, args.dimensions or options.TEXT_DIMENSIONS, args.random_state)
        rows = _placed_rows(task, X.any(axis=1), "share no word with the others")
    else:
        X = _meanings(args, texts).X
        rows = _placed_rows(task, X.any(axis=1), "are blank")
    return rows, Points(X[rows], ["text"] * X.shape[1])


def _meanings(args: argparse.Namespace, texts: list[str]) -> Points:
    X = sentences.load(args.encoder).transform(texts, threads_for(args.n_jobs))
    return Points(X, ["text"] * X.shape[1])


def _placed_rows(task: Task, placed: np.ndarray, fault: str) -> np.ndarray:
    if not placed.all():
        say(
            f"warning: {(~placed).sum():,} texts {fault}, and get no prediction. The first is in "
            f"row {task.table.lines[placed.argmin()]}."
        )
    if len(set(task.labels.codes[placed]) - {-1}) < 2:
        raise ValueError(f"fewer than two classes are left without the texts that {fault}")
    return np.flatnonzero(placed)
