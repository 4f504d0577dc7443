"""`labelprop label` by `AutoLabeller`: what it is given, and what is said about its result."""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lp import AutoLabeller
from lp.auto.columns import Name
from lp.tables import columns, features, frames, scaling
from lp.tables.cells import TableError, listed

from . import models
from .messages import say
from .outputs import naming_failure
from .review import review
from .task import Answer, Points, Task

_ADVICE = "or choose other columns with --features"
_KINDS = {
    "number": "Numbers",
    "category": "Categories",
    "boolean": "Yes or no",
    "date": "Dates",
    "text": "Texts",
}


class Chosen(NamedTuple):
    frame: pd.DataFrame  # the columns to learn from
    left_out: list[str]  # the names of the others, with the reasons


def label(args: argparse.Namespace, task: Task) -> Answer:
    frame, left_out = choose_columns(args, task)
    if frame.columns.empty:
        raise TableError(f"no column is a usable feature. {listed(left_out)}".strip())
    model = labeller(args, task, frame)
    model.fit(frame, task.labels.names(), suggested=np.flatnonzero(task.is_chosen()))
    describe(model, left_out)
    if args.encoder and "text" not in model.columns_.read_as.tolist():
        say("warning: --encoder is not used, as no column is read as text. See --text-column.")

    codes = pd.Index(task.labels.classes).get_indexer(model.transduction_)
    confidence = model.label_distributions_.max(axis=1)
    answer = Answer(np.arange(len(frame)), codes, confidence, partial(_points, task, model, frame))
    review(task, model, answer, args.review)
    if args.model:
        answer.save = partial(_save, model, args.model)
    return answer


def labeller(args: argparse.Namespace, task: Task, frame: pd.DataFrame) -> AutoLabeller:
    return AutoLabeller(
        unlabeled=None,
        random_state=args.random_state,
        n_jobs=args.n_jobs,
        read_as=_asked_kinds(task, frame) if args.features or args.text_column else None,
        encoder=args.encoder or "lsa",
    )


def describe(model: AutoLabeller, left_out: list[str]) -> None:
    _describe_columns(model.columns_, left_out)
    shares = [f"{name} {share:.0%}" for name, share in model.methods_.items()]
    say(f"Method: {listed(shares, 3)}.")


def choose_columns(args: argparse.Namespace, task: Task) -> Chosen:
    table = task.table
    if args.features or args.text_column:
        chosen = features.named_features(table, task.labels, args.features) if args.features else []
        if task.text_column is not None and task.text_column not in chosen:
            chosen.append(task.text_column)
        for column in set(chosen) & set(task.added.columns()):
            raise TableError(f"column {table.name(column)} is a result, so it is no feature")
        return Chosen(_frame(args, task, chosen), [])

    others = sorted(set(range(len(table.header))) - {task.labels.column, *task.added.columns()})
    if task.network:
        others.remove(task.network.column)
    reasons = {column: frames.why_unused(table, task.labels, column) for column in others}
    chosen = [column for column in others if not reasons[column]]
    left_out = [f"{table.name(column)} ({why})" for column, why in reasons.items() if why]
    return Chosen(_frame(args, task, chosen) if chosen else pd.DataFrame(), left_out)


def _frame(args: argparse.Namespace, task: Task, chosen: list[int]) -> pd.DataFrame:
    table = task.table
    candidates = [column for column in chosen if column != task.text_column]
    numeric = frames.number_columns(table, candidates)
    say(*columns.unit_warnings(table, sorted(set(candidates) - set(numeric))))
    titles = frames.names(table)
    by_title = {titles[column]: column for column in chosen}
    frame = frames.frame(table, by_title, numeric, args.decimal, _ADVICE)
    if numeric:
        values = _with_medians(frame[[titles[column] for column in numeric]])
        say(*features.extreme_warnings(table, numeric, values))
    return frame


def _asked_kinds(task: Task, frame: pd.DataFrame) -> dict[Name, str]:
    """Numbers and texts that the user has named are used, even if they look like an ID."""
    kinds = dict.fromkeys(frame.select_dtypes("number"), "number")
    if task.text_column is not None:
        kinds[frames.names(task.table)[task.text_column]] = "text"
    return kinds


def _with_medians(numbers: pd.DataFrame) -> np.ndarray:
    return numbers.fillna(numbers.median()).fillna(0).to_numpy(float)


def _describe_columns(found: pd.DataFrame, left_out: list[str]) -> None:
    by_weight = found.sort_values("weight", ascending=False, kind="stable")
    used = []
    for kind, title in _KINDS.items():
        if names := list(map(repr, by_weight.index[by_weight.read_as == kind])):
            used.append(f"{title}: {listed(names, 8)}.")
    say(" ".join(used))
    unused = [
        f"{name!r} ({note})" for name, note in found.note[found.read_as == "left out"].items()
    ]
    if unused or left_out:
        say(f"Not used: {listed(unused + left_out, 12)}.")
    for name, note in found.note[found.read_as == "date"].items():
        for doubt in note.split("; ")[1:]:  # the order of day and month, and unreadable cells
            say(f"Dates in column {name!r} {doubt}.")
    for name in found.index[found.gives_label_away]:
        say(
            f"warning: column {name!r} gives the label away. If that is not meant, delete it, or "
            "name the other columns with --features."
        )


def _save(model: AutoLabeller, place: str) -> None:
    folder = Path(place).expanduser()
    with naming_failure(f"the model in {place}"):
        folder.mkdir(parents=True, exist_ok=True)
        model.save(folder / models.TABLE)
    say(f"Saved the model in {folder / models.TABLE}. It holds rows of your table, as numbers.")


def _points(task: Task, model: AutoLabeller, frame: pd.DataFrame) -> Points:
    """The columns of numbers, if there are two or more, or else the classes' probabilities."""
    kinds = model.columns_.read_as
    numeric = list(kinds.index[kinds == "number"])
    is_complete = len(numeric) == (kinds != "left out").sum()
    if len(numeric) < 2 and not is_complete:
        return Points(model.label_distributions_, [f"Chance of {name}" for name in model.classes_])
    X = _with_medians(frame[numeric])
    if len(numeric) > 2:
        return Points(scaling.scaled(X, "auto")[0], numeric)

    def predict_proba(grid: np.ndarray) -> np.ndarray:
        new = pd.DataFrame(grid, columns=numeric)
        chances = pd.DataFrame(model.predict_proba(new), columns=model.classes_)
        return chances[task.labels.classes].to_numpy()

    return Points(X, numeric, predict_proba if is_complete else None)
