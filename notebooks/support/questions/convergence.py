"""How does the assignment's loop converge, and when may it stop?"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lp.model.estimator import LabelPropagation
from lp.viz import regions
from lp.viz.demonstrations import hidden_accuracy, snapshots
from notebooks.support import samples, style


def _run(name: str, alpha: float, most: int, frames: int) -> tuple[Any, ...]:
    X, y = samples.load(name)
    partial = next(samples.draws(y, 1, per_class=1))
    loop = LabelPropagation("rbf", bandwidth=alpha, max_iter=most)
    return X, y, partial, snapshots(loop, X, partial, frames)


def measure(sets: list[str], alpha: float, most: int) -> pd.DataFrame:
    rows = []
    for name in sets:
        X, y, partial, steps = _run(name, alpha, most, 60)
        exact = samples.fit(X, partial, kernel="rbf", bandwidth=alpha, solver="direct")
        for step, F, change in steps:
            agree = hidden_accuracy(exact.classes_[F.argmax(axis=1)], exact.transduction_, partial)
            rows.append((name, step, np.abs(F - exact.label_distributions_).max(), change, agree))
    return pd.DataFrame(rows, columns=["set", "step", "error", "change", "agreement"])


def measure_spreading(alpha: float, most: int) -> pd.DataFrame:
    """Each point of Spiral, with its colour at each of some steps as a column."""
    X, _, partial, steps = _run("Spiral", alpha, most, 40)
    colors = {
        str(step): [
            "#" + bytes(rgb).hex() for rgb in (255 * regions.shades(F, 0.2)).astype(np.uint8)
        ]
        for step, F, _ in steps
    }
    return pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "labelled": partial != -1} | colors)


def plot(table: pd.DataFrame) -> Figure:
    figure, (errors, labels) = style.panels(1, 2, 2.9, sharex=True)
    for color, (name, one) in zip(regions.COLORS, table.groupby("set", sort=False), strict=False):
        errors.plot(one.step, one.error, color=color)
        errors.plot(one.step, one.change, color=color, linestyle="--", linewidth=1)
        labels.plot(one.step, one.agreement, color=color, label=name)
    errors.plot([], [], color="black", label="True error")
    errors.plot([], [], color="black", linestyle="--", linewidth=1, label="Size of the step")
    errors.legend(loc="lower left")
    errors.set(yscale="log", xlabel="Step", ylabel="Largest entry")
    labels.set(xlabel="Step", ylabel="Labels equal to the limit's (%)")
    labels.legend(loc="lower right")
    style.log_axis(errors.xaxis)
    return figure


def plot_spreading(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, 4, 2.1)
    points, steps = table[["x", "y"]].to_numpy(), table.columns[3:]
    for panel, step in zip(
        axes, steps[np.linspace(0, len(steps) - 1, 4).round().astype(int)], strict=True
    ):
        regions.draw(
            panel,
            regions.frame(points),
            points,
            table[step].to_numpy(),
            table.labelled.to_numpy(),
            size=8,
        )
        panel.set(title=f"Step {int(step):,}", box_aspect=1, frame_on=False)
    return figure


def conclusion(table: pd.DataFrame) -> str:
    small = table[table.change < 1e-3].groupby("set", sort=False).head(1)
    worst, ends = small.loc[small.error.idxmax()], table.groupby("set", sort=False).tail(1)
    endings = (
        f"{row.set} is within 10⁻⁶ after {row.step:,} steps"
        if row.error <= 1e-6
        else f"{row.set} is still off by "
        f"{np.format_float_positional(row.error, 2, fractional=False)} after {row.step:,} steps"
        for row in ends.itertuples()
    )
    return (
        f"A small step proves nothing: on {worst.set}, step {worst.step:,} changes no entry by "
        f"more than 0.001, while the error is still {worst.error:.2f}. {'; '.join(endings)}."
    )
