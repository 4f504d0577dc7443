"""How well are the Shape sets classified, and how does that grow with the labels?"""

from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn import semi_supervised
from sklearn.datasets import make_circles
from sklearn.neighbors import KNeighborsClassifier

from lp.datasets import hide_labels
from lp.viz import regions
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import samples, style

FULL, KNN, NEAREST, PEER = (
    "Full RBF graph",
    "k-NN graph",
    "1-NN on the labels",
    "scikit-learn, k-NN",
)
METHODS = (FULL, KNN, NEAREST, PEER)


def macro_f1(predicted: np.ndarray, truth: np.ndarray) -> float:
    """The mean F1, in percent, over the classes in `truth`."""
    hits, said, true = (
        np.bincount(v, minlength=max(truth.max(), predicted.max()) + 1)
        for v in (truth[predicted == truth], predicted, truth)
    )
    return 100 * float(np.mean(2 * hits[true > 0] / (said + true)[true > 0]))


def _scores(name: str, partial: np.ndarray) -> list[dict[str, Any]]:
    (X, y), hidden = samples.load(name), partial == -1
    peer = semi_supervised.LabelPropagation("knn", n_neighbors=10)
    nearest = samples.fit(X[~hidden], y[~hidden], KNeighborsClassifier(1))
    predictions = {
        FULL: samples.fit(X, partial, kernel="rbf", n_jobs=1).transduction_,
        KNN: samples.fit(X, partial, kernel="knn", n_jobs=1).transduction_,
        NEAREST: nearest.predict(X),
        PEER: samples.fit(X, partial, peer).transduction_,
    }
    return [
        {
            "method": method,
            "accuracy": hidden_accuracy(labels, y, partial),
            "f1": macro_f1(labels[hidden], y[hidden]),
        }
        for method, labels in predictions.items()
    ]


def measure(
    sets: list[str], fractions: list[float], per_class: list[int], draws: int, jobs: int
) -> pd.DataFrame:
    shares = [("fraction", f) for f in fractions] + [("per_class", n) for n in per_class]
    cases = [
        ({"set": name, "kind": kind, "share": share}, (name, partial.tobytes()))
        for name in sets
        for kind, share in shares
        for partial in samples.draws(samples.load(name)[1], draws, 0, **{kind: share})
    ]
    distinct = list(dict.fromkeys(key for _, key in cases))  # a fraction may equal a count
    work = (delayed(_scores)(name, np.frombuffer(labels, np.int64)) for name, labels in distinct)
    scores = dict(zip(distinct, Parallel(jobs)(work), strict=True))
    table = pd.DataFrame([case | row for case, key in cases for row in scores[key]])
    summary = table.groupby(["set", "kind", "share", "method"], sort=False).agg(["mean", "std"])
    summary.columns = ["accuracy", "accuracy_spread", "f1", "f1_spread"]
    return summary.reset_index()


def plot(table: pd.DataFrame, score: str, kind: str) -> Figure:
    figure, axes = style.panels(2, 4, 4.1, sharex=True)
    unit = 100 if kind == "fraction" else 1
    for panel, (name, rows) in zip(
        axes, table[table.kind == kind].groupby("set", sort=False), strict=False
    ):
        for series, method in enumerate(METHODS):
            one = rows[rows.method == method]
            mean, spread = one[score], one[f"{score}_spread"]
            style.line(
                panel,
                unit * one.share,
                mean,
                mean - spread,
                np.minimum(100, mean + spread),
                series,
                method,
            )
        style.log_axis(panel.xaxis, unit * rows.share.unique())
        panel.set_title(name)
        panel.locator_params(axis="y", nbins=4, integer=True)
    for panel in axes[table.set.nunique() :]:
        panel.set_axis_off()
    for panel in axes[4:]:
        panel.set_xlabel("Labelled (%)" if kind == "fraction" else "Labels a class")
    figure.supylabel(
        f"{'Accuracy' if score == 'accuracy' else 'Macro-F1'} on unlabelled points (%)", size=9
    )
    style.legend(figure, axes[0])
    return figure


def _picture(
    axes: Any,
    title: str,
    model: Any,
    X: np.ndarray,
    y: np.ndarray,
    partial: np.ndarray,
    size: float,
) -> float:
    box, predicted = regions.frame(X), model.predict(X)
    colors = regions.class_colors(np.searchsorted(model.classes_, predicted))
    F = model.predict_proba(regions.grid(box, 160))
    regions.draw(axes, box, X, colors, partial != -1, predicted != y, F, size)
    score = hidden_accuracy(predicted, y, partial)
    axes.set(title=f"{title}: {score:.1f}%", box_aspect=1, frame_on=False)
    return score


def plot_regions(sets: list[str], fraction: float) -> Figure:
    figure, axes = style.panels(2, 4, 4.1)
    for panel, name in zip(axes, sets, strict=False):
        X, y = samples.load(name)
        partial = hide_labels(y, fraction)
        _picture(panel, name, samples.fit(X, partial, kernel="rbf"), X, y, partial, 4)
    for panel in axes[len(sets) :]:
        panel.set_axis_off()
    return figure


def rings() -> tuple[pd.DataFrame, Figure]:
    """Two rings with one label each, and the accuracy of each picture."""
    X, y = make_circles(400, noise=0.04, factor=0.45, random_state=0)
    partial = hide_labels(y, per_class=1)
    known = partial != -1
    figure, axes = style.panels(1, 3, 2.6)
    regions.draw(
        axes[0],
        regions.frame(X),
        X,
        np.where(known[:, None], regions.class_colors(y), 0.7),
        known,
        size=9,
    )
    axes[0].set(title="Two labels", box_aspect=1, frame_on=False)
    models = {
        "Labels alone (1-NN)": KNeighborsClassifier(1).fit(X[known], y[known]),
        "Propagation": samples.fit(X, partial, kernel="rbf"),
    }
    scores = [
        _picture(panel, *item, X, y, partial, 9)
        for panel, item in zip(axes[1:], models.items(), strict=True)
    ]
    return pd.DataFrame({"method": list(models), "accuracy": scores}), figure


def at(
    table: pd.DataFrame, share: float, score: str = "accuracy", kind: str = "fraction"
) -> pd.DataFrame:
    """Sets by methods."""
    rows = table[(table.kind == kind) & (table.share == share)]
    return rows.pivot_table(score, "set", "method", sort=False)


def conclusion(table: pd.DataFrame, fraction: float) -> str:
    scores, single = at(table, fraction), at(table, 1, kind="per_class").mean()
    mean, gain = scores.mean(), scores[FULL] - scores[NEAREST]
    return (
        f"With {fraction:.0%} of the points labelled, the full graph gets {mean[FULL]:.1f}% of "
        f"the rest right, averaged over the sets. The k-NN graph gets {mean[KNN]:.1f}%, "
        f"scikit-learn {mean[PEER]:.1f}% and 1-NN {mean[NEAREST]:.1f}%. Against 1-NN, the full "
        f"graph does best on {gain.idxmax()} ({gain.max():+.1f} points) and worst on "
        f"{gain.idxmin()} ({gain.min():+.1f}). From one label a class it gets "
        f"{single[FULL]:.1f}%, and 1-NN {single[NEAREST]:.1f}%."
    )
