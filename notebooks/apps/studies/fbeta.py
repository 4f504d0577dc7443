"""F-beta against the threshold at which a digit is claimed."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lp.metrics import fbeta
from lp.runtime import timing
from notebooks.support import samples, style


def measure(digit: int, betas: list[float], draws: int) -> pd.DataFrame:
    X, y = samples.load("Digits")
    fits = [
        (y[given < 0] == digit, samples.fit(X, given).label_distributions_[given < 0, digit])
        for given in samples.draws(y, draws, per_class=3)
    ]
    rows = []
    for beta in betas:
        for threshold in np.arange(1, 13) / 20:
            scores = [fbeta(truth, chance > threshold, beta, "binary") for truth, chance in fits]
            low, median, high = timing.summary(scores).values()
            rows.append((beta, threshold, low, median, high))
    return pd.DataFrame(rows, columns=["beta", "threshold", "low", "median", "high"])


def plot(table: pd.DataFrame) -> Figure:
    figure, (axes,) = style.panels()
    for series, (beta, part) in enumerate(table.groupby("beta")):
        style.line(
            axes, part.threshold, part["median"], part.low, part.high, series, f"β = {beta:g}"
        )
    axes.set(xlabel="Least score at which the digit is claimed", ylabel="F-beta", ylim=(0, 1))
    style.legend(figure, axes)
    return figure
