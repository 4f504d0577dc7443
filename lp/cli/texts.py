"""`labelprop label` by one column of texts, for which the labeller's method does best."""

import argparse
from functools import partial

import numpy as np

from lp.apps.text import lsa
from lp.apps.text_labels import TextLabeller

from . import intents, options
from .messages import say
from .review import review
from .task import Answer, Points, Task


def label(args: argparse.Namespace, task: Task, column: int) -> Answer:
    rows, points = vectors(args, task, column)
    say(f"Texts: {task.table.name(column)}.", "Method: propagation with logistic regression.")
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
    """The rows whose text shares a word with another, and their vectors."""
    dimensions = args.dimensions or options.TEXT_DIMENSIONS
    X = lsa(task.table.column(column), dimensions, args.random_state)
    placed = X.any(axis=1)
    if not placed.all():
        say(
            f"warning: {(~placed).sum():,} texts share no word with the others, and get no "
            f"prediction. The first is in row {task.table.lines[placed.argmin()]}."
        )
    if len(set(task.labels.codes[placed]) - {-1}) < 2:
        raise ValueError("fewer than two classes have a text that shares a word with the others")
    return np.flatnonzero(placed), Points(X[placed], ["text"] * dimensions)
