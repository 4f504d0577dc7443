"""`labelprop label` by propagation alone, on columns of numbers or on texts."""

import argparse
import warnings

import numpy as np

from lp import LabelPropagation, LabelSpreading, UnreachedWarning, tables

from . import options
from .messages import say
from .task import Answer, Points, Task

_PARAMETERS = {*options.PURE_METHOD, *options.PURE_SETTINGS} - {"spreading", "scale"}


def label(args: argparse.Namespace, task: Task) -> Answer:
    if task.text_column is None:
        found = tables.interpret(task.table, task.labels, args.features, args.decimal, args.scale)
        say(*found.notes)
        rows = np.arange(len(found.X))
        points = Points(found.X, [task.table.header[column] for column in found.features])
    else:
        from .texts import vectors

        rows, points = vectors(args, task, task.text_column)

    model = estimator(args)
    # The estimator's warning is replaced by the one below, which names a row of the file.
    with warnings.catch_warnings(action="ignore", category=UnreachedWarning):
        model.fit(points.X, task.labels.codes[rows])
    if not model.reached_.all():
        row = task.table.lines[rows[model.suggest(1)[0]]]
        say(
            f"warning: {(~model.reached_).sum():,} rows have no path to a label. They follow the "
            f"nearest row that has one, with confidence 0. Label row {row} next."
        )
    confidence = model.label_distributions_.max(axis=1)
    confidence[~model.reached_] = 0
    points.predict_proba = model.predict_proba
    return Answer(rows, model.transduction_, confidence, lambda: points)


def estimator(args: argparse.Namespace) -> LabelPropagation:
    model = LabelPropagation() if args.spreading is None else LabelSpreading(alpha=args.spreading)
    model.set_params(**options.given(args, [*_PARAMETERS, "random_state", "n_jobs"]))
    if args.class_prior == "none":
        model.set_params(class_prior=None)
    return model
