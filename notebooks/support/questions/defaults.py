"""With nothing tuned, how accurate is `LabelPropagation()`, and which ingredient does what?"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

from lp.graphs import knn
from lp.neighbors.search import Neighbors
from lp.runtime.machine import cores
from lp.runtime.progress import Progress
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import samples, style

SHAPES = "Shape sets"
OURS = "lp, default"
INGREDIENTS = ("Plain k-NN graph", "+ own scales", "+ shared neighbours", "+ class-mass correction")


def measure(cases: list[list[Any]], draws: int) -> pd.DataFrame:
    """For each [set, labels a class]: accuracy, and the errors in the more confident half."""
    rows = []
    for name, per_class in cases:
        X, y = samples.load(name)
        scores, confident, errors = [], 0, 0
        for given in samples.draws(y, draws, per_class=per_class):
            model, hidden = samples.fit(X, given), given == -1
            scores.append(hidden_accuracy(model.transduction_, y, given))
            wrong, confidence = (
                (model.transduction_ != y)[hidden],
                model.label_distributions_[hidden].max(axis=1),
            )
            confident += wrong[np.argsort(confidence)[len(wrong) // 2 :]].sum()
            errors += wrong.sum()
        rows.append(
            (name, per_class, OURS, np.mean(scores), np.std(scores), confident / max(1, errors))
        )
    return pd.DataFrame(
        rows, columns=["set", "per_class", "method", "accuracy", "spread", "confident_errors"]
    )


def measure_ablation(sets: list[str], draws: int) -> pd.DataFrame:
    """The rule's graphs without the correction, from one label a class."""
    rows = []
    for name in sets:
        X, y = samples.load(name)
        generator = np.random.default_rng(0)
        nearest = Neighbors(X).of_each(knn.AUTO_NEIGHBORS, "exact", cores(), generator, Progress())
        distances, near = nearest
        rule = knn.AutomaticRule.fit(distances, knn.intrinsic_dimension(distances))
        k = knn.PLAIN_NEIGHBORS
        plain = np.exp(-((distances[:, :k] / knn.default_bandwidth(distances)) ** 2))
        graphs = [knn.symmetric_graph(plain, near[:, :k])]
        graphs += [
            knn.symmetric_graph(rule.weights(nearest, 1, shared=shared), near)
            for shared in (False, True)
        ]
        for ingredient, W in zip(INGREDIENTS, graphs, strict=False):
            scores = [
                hidden_accuracy(
                    _follow_nearest(X, samples.fit(W, given, kernel="precomputed")), y, given
                )
                for given in samples.draws(y, draws, per_class=1)
            ]
            rows.append((name, 1, ingredient, np.mean(scores)))
    return pd.DataFrame(rows, columns=["set", "per_class", "method", "accuracy"])


def _follow_nearest(X: np.ndarray, model: Any) -> np.ndarray:
    labels, lost = model.transduction_, ~model.reached_
    if lost.any():
        labels[lost] = labels[~lost][Neighbors(X[~lost]).query(X[lost], 1, 1, Progress())[1][:, 0]]
    return labels


def measure_imbalance(draws: int) -> pd.DataFrame:
    """Classes of 10 to 1, with labels in proportion: accuracy with and without the correction."""
    X, y = samples.load("Digits")
    rank = np.argsort(np.argsort(y, kind="stable")) - np.searchsorted(np.sort(y), y)
    kept = rank < np.where(y % 2, 17, 170)
    sets: dict[str, Any] = {"Digits, odd ones thinned": (X[kept], y[kept], 1 / 17)}
    for features in (2, 20):
        centres = np.zeros((2, features))
        centres[1, 0] = 3
        sets[f"Two clusters in {features}-D"] = (
            *make_blobs([1000, 100], centers=centres, random_state=0),
            0.02,
        )
    rows = []
    for name, (X, y, fraction) in sets.items():
        given = list(samples.draws(y, draws, fraction=fraction))
        scores = [
            np.mean(
                [
                    hidden_accuracy(samples.fit(X, p, class_prior=prior).transduction_, y, p)
                    for p in given
                ]
            )
            for prior in ("auto", None)
        ]
        rows.append((name, *scores))
    return pd.DataFrame(rows, columns=["set", "corrected", "plain"])


def measure_suggestions(sets: list[str], turns: int, draws: int) -> pd.DataFrame:
    """From one label a class, add one label a class in each turn, suggested or at random."""
    rows = []
    for name in sets:
        X, y = samples.load(name)
        for seed, first in enumerate(samples.draws(y, draws, per_class=1)):
            for method in ("suggest()", "Random"):
                given, generator, count = first.copy(), np.random.default_rng(seed), len(set(y))
                for turn in range(turns + 1):
                    model = samples.fit(X, given)
                    rows.append(
                        (
                            name,
                            method,
                            count * (turn + 1),
                            hidden_accuracy(model.transduction_, y, given),
                        )
                    )
                    anywhere = generator.choice(np.flatnonzero(given == -1), count, replace=False)
                    picks = anywhere if method == "Random" else model.suggest(count)
                    given[picks] = y[picks]
    table = pd.DataFrame(rows, columns=["set", "method", "labels", "accuracy"])
    return (
        table.groupby(["set", "method", "labels"], sort=False)
        .accuracy.agg(accuracy="mean", spread="std")
        .reset_index()
    )


def plot_suggestions(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, table.set.nunique(), 2.5)
    for panel, (name, rows) in zip(axes, table.groupby("set", sort=False), strict=True):
        for series, (method, one) in enumerate(rows.groupby("method", sort=False)):
            high = np.minimum(100, one.accuracy + one.spread)
            style.line(
                panel, one.labels, one.accuracy, one.accuracy - one.spread, high, series, method
            )
        panel.set(title=name, xlabel="Labels", xticks=rows.labels.unique())
    axes[0].set_ylabel("Accuracy (%)")
    style.legend(figure, axes[0])
    return figure


def side_by_side(ours: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Mean accuracy by data and method, on the cases that both have. Shape sets are pooled."""
    keys = ["set", "per_class"]
    shared = ours[keys].merge(others[keys].drop_duplicates())
    table = pd.concat([shared.merge(others), shared.merge(ours)])
    table["set"] = table.set.where(table.set.isin([*samples.IMAGES, *samples.HELD_OUT]), SHAPES)
    return table.pivot_table("accuracy", keys, "method", sort=False)


def comparison(ours: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    """`side_by_side` as text, with each row's best in bold."""
    scores = side_by_side(ours, peers).round(1)
    best = scores.eq(scores.max(axis=1), axis=0)
    cells = scores.map("{:.1f}".format)
    table = cells.mask(best, "**" + cells + "**").reset_index(names=["Data", "Labels a class"])
    table["Data"] += np.where(table.Data.isin(list(samples.HELD_OUT)), " ‡", "")
    return table


def ablation(ours: pd.DataFrame, graphs: pd.DataFrame) -> pd.DataFrame:
    scores = side_by_side(ours, graphs).droplevel(1).rename(columns={OURS: INGREDIENTS[-1]})
    return scores.T.map("{:.1f}".format).reset_index(names="One label a class")


def conclusion(ours: pd.DataFrame, peers: pd.DataFrame) -> str:
    scores = side_by_side(ours, peers)
    lead = scores[OURS] - scores.drop(columns=OURS).max(axis=1)
    held = lead[lead.index.get_level_values(0).isin(list(samples.HELD_OUT))]
    used = lead.drop(held.index)
    return (
        "On the data that the rule was developed on, lp's default differs from the best peer, "
        f"tuned, by {used.min():+.1f} to {used.max():+.1f} points. On data that played no part it "
        f"differs by {held.min():+.1f} ({held.idxmin()[0]}) to {held.max():+.1f} "
        f"({held.idxmax()[0]})."
    )
