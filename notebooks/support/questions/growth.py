"""How long does a whole fit take, and how does that grow with the number of points?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import semi_supervised

from lp.runtime import timing
from lp.runtime.blas_limits import blas_threads
from notebooks.support import recipes, samples, style

OURS, RECIPE, PEER = "lp", "SciPy recipe", "scikit-learn"
TITLES = {"rbf": "Full RBF graph", "knn": "k-NN graph"}


def contestants(
    kernel: str, X: np.ndarray, given: np.ndarray, alpha: float, threads: int
) -> dict[str, Any]:
    """Functions that return F. scikit-learn's k-NN graph is directed and has no weights."""
    peer = semi_supervised.LabelPropagation(kernel, gamma=alpha**-2, n_neighbors=10, n_jobs=threads)
    recipe = recipes.cholesky if kernel == "rbf" else partial(recipes.sparse_lu, threads=threads)
    return {
        OURS: lambda: (
            samples.fit(
                X, given, kernel=kernel, bandwidth=alpha, n_jobs=threads
            ).label_distributions_
        ),
        RECIPE: partial(recipe, X, given, alpha),
        PEER: lambda: samples.fit(X, given, peer).label_distributions_,
    }


def race(fits: dict[str, Any], threads: int, rounds: int) -> dict[str, dict[str, float]]:
    """Times, and each F's distance from the recipe's. Ours is timed only if it is within 1e-6.

    scikit-learn stops early, so it cannot be checked. It and any other slow fit run once.
    """
    with blas_threads(threads):
        first = {name: timing.seconds(fit) for name, fit in fits.items()}
        exact = first.get(RECIPE, first[OURS])[1]
        quick = {name: fit for name, fit in fits.items() if name == OURS or first[name][0] < 1}
        if not timing.close_to(exact, 1e-6)(first[OURS][1]):
            raise AssertionError("lp and the SciPy recipe disagree")
        times = timing.race(
            quick, lambda F: F.shape == exact.shape, rounds, 0.05, timing.BLAS_SETTLES
        )
    return {
        name: times.get(name, timing.summary([seconds])) | {"error": float(np.abs(F - exact).max())}
        for name, (seconds, F) in first.items()
    }


def measure(
    kernel: str, sizes: list[int], largest: dict[str, int], alpha: float, threads: int, rounds: int
) -> pd.DataFrame:
    """Ten clusters in 2-D. A peer sits out the sizes beyond its `largest`."""
    rows = []
    for size in sizes:
        X, _, given = samples.blobs(size, 2)
        fits = contestants(kernel, X, given, alpha, threads)
        times = race(
            {name: fit for name, fit in fits.items() if size <= largest.get(name, size)},
            threads,
            rounds,
        )
        rows += [{"kernel": kernel, "n": size, "method": name} | row for name, row in times.items()]
    return pd.DataFrame(rows)


def plot(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, 2, 2.9, sharey=True)
    for panel, (kernel, title) in zip(axes, TITLES.items(), strict=True):
        for series, method in enumerate((OURS, RECIPE, PEER)):
            one = table[(table.kernel == kernel) & (table.method == method)]
            style.time_line(panel, one.n, one, series, method)
        style.log_axis(panel.xaxis, table[table.kernel == kernel].n.unique()[::2])
        style.log_axis(panel.yaxis)
        panel.set(title=title, xlabel="Points N")
    axes[0].set_ylabel("Whole fit (s)")
    style.legend(figure, axes[0])
    return figure


def conclusion(table: pd.DataFrame) -> str:
    sentences = []
    for kernel, title in (("rbf", "full graph"), ("knn", "k-NN graph")):
        seconds = table[table.kernel == kernel].pivot_table("seconds", "n", "method")
        lead = {name: (seconds[name] / seconds[OURS]).dropna() for name in (RECIPE, PEER)}
        last = seconds[OURS].iloc[-3:]
        power = np.polyfit(np.log(last.index), np.log(last), 1)[0]
        sentences.append(
            f"On the {title}, lp runs at {style.times(lead[RECIPE].iloc[-1])} the speed of the "
            f"SciPy recipe at {lead[RECIPE].index[-1]:,} points, and "
            f"{style.times(lead[PEER].iloc[-1])} that of scikit-learn at "
            f"{lead[PEER].index[-1]:,}. It takes {style.duration(last.iloc[-1])} for "
            f"{last.index[-1]:,} points, and over the last three sizes its time grows as N to the "
            f"power {power:.1f}."
        )
    return " ".join(sentences)
