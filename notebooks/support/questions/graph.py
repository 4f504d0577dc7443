"""How much do the bandwidth and the number of neighbours matter?"""

import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.linalg import lu_factor, lu_solve

from lp.datasets import hide_labels
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import recipes, samples, style


def measure(
    sets: list[str], alphas: list[float], ks: list[int], fraction: float, draws: int
) -> pd.DataFrame:
    settings = [("rbf", "bandwidth", a) for a in alphas] + [("knn", "n_neighbors", k) for k in ks]
    rows = []
    for name in sets:
        X, y = samples.load(name)
        given = list(samples.draws(y, draws, fraction=fraction))
        for kernel, option, value in settings:
            models = [samples.fit(X, p, kernel=kernel, **{option: value}) for p in given]
            scores = [
                hidden_accuracy(m.transduction_, y, p) for m, p in zip(models, given, strict=True)
            ]
            rows.append((name, option, value, np.mean(scores), np.std(scores)))
    return pd.DataFrame(rows, columns=["set", "option", "value", "accuracy", "spread"])


def measure_lu(sets: list[str], alpha: float) -> pd.DataFrame:
    """The largest difference between LAPACK's LU and our elimination, from one label a class."""
    rows = []
    for name in sets:
        X, y = samples.load(name)
        partial = hide_labels(y, per_class=1)
        A, B = recipes.dense_system(X, partial, alpha)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            by_lu = lu_solve(lu_factor(A), B)
        ours = samples.fit(X, partial, kernel="rbf", bandwidth=alpha).label_distributions_
        rows.append(
            (
                name,
                alpha,
                np.nan_to_num(np.abs(by_lu - ours[partial == -1]).max(), nan=np.inf, posinf=np.inf),
            )
        )
    return pd.DataFrame(rows, columns=["set", "alpha", "error"])


def plot(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, 2, 3.1, sharey=True)
    titles = {
        "bandwidth": ("Full graph", "Bandwidth α (data units)"),
        "n_neighbors": ("k-NN graph", "Neighbours k"),
    }
    for panel, (option, (title, label)) in zip(axes, titles.items(), strict=True):
        rows = table[table.option == option]
        for series, (name, one) in enumerate(rows.groupby("set", sort=False)):
            high = np.minimum(100, one.accuracy + one.spread)
            style.line(
                panel, one.value, one.accuracy, one.accuracy - one.spread, high, series, name
            )
        style.log_axis(panel.xaxis, rows.value.unique())
        panel.set(title=title, xlabel=label)
    axes[0].set_ylabel("Accuracy on unlabelled points (%)")
    style.legend(figure, axes[0])
    return figure


def conclusion(table: pd.DataFrame) -> str:
    mean = table.groupby(["option", "value"]).accuracy.mean()
    alpha, k = mean["bandwidth"], mean["n_neighbors"]
    return (
        f"Averaged over the sets, accuracy peaks at α = {alpha.idxmax():g} ({alpha.max():.1f}%). "
        f"It is {alpha.iloc[0]:.1f}% at α = {alpha.index[0]:g} and {alpha.iloc[-1]:.1f}% at α = "
        f"{alpha.index[-1]:g}. On the k-NN graph it runs from {k.min():.1f}% (k = {k.idxmin():g}) "
        f"to {k.max():.1f}% (k = {k.idxmax():g})."
    )
