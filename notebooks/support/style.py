"""One look for every figure, and for the numbers in the prose."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib import rcParams, ticker
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lp.viz.regions import COLORS
from lp.viz.units import duration as duration
from lp.viz.units import number as number
from lp.viz.units import times as times

GREY = "#666666"
MARKERS = "os^Dv<>P"


def panels(
    rows: int = 1,
    columns: int = 1,
    height: float = 2.9,
    *,
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the report's column, and its axes row by row."""
    rcParams.update(
        {
            "font.size": 9,
            "axes.titlesize": 9.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": GREY,
            "legend.frameon": False,
            "legend.fontsize": 8.5,
            "lines.linewidth": 1.4,
            "lines.markersize": 3.5,
        }
    )
    figure = Figure((7.2, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey)
    return figure, list(axes.flat)


def stack(figure: Figure, columns: int) -> None:
    """Lay the figure out again for a phone: half as wide, with its panels in `columns`."""
    shown = [axes for axes in figure.axes if axes.axison]
    rows = -(-len(shown) // columns)
    first = shown[0].get_subplotspec()
    old_rows = first.get_geometry()[0] if first else 1
    figure.set_size_inches(3.7, rows * min(3.2, 0.85 * figure.get_figheight() / old_rows) + 0.5)
    grid = figure.add_gridspec(rows, columns)
    for axes in set(figure.axes) - set(shown):
        axes.remove()
    for place, axes in enumerate(shown):
        axes.set_subplotspec(grid[place])
        axes.tick_params(labelleft=True, labelbottom=True)
        axes.set_xlabel(axes.get_xlabel() or shown[-1].get_xlabel())
        axes.set_ylabel(axes.get_ylabel() or shown[0].get_ylabel())
    for old in list(figure.legends):
        old.remove()
        labels = [text.get_text() for text in old.get_texts()]
        handles = [handle for handle in old.legend_handles if handle is not None]
        figure.legend(handles, labels, loc="outside lower center", ncols=2, fontsize=7.5)


def line(
    axes: Axes,
    x: ArrayLike,
    y: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    series: int,
    label: str | None,
) -> None:
    """One series and its spread. Series differ by marker as well as by colour."""
    color = COLORS[series] if series < len(COLORS) else "black"
    axes.fill_between(x, low, high, color=color, alpha=0.16, linewidth=0)
    marker = MARKERS[series % len(MARKERS)]
    height = 9 - series / 9  # earlier series are drawn on top
    axes.plot(x, y, color=color, marker=marker, label=label, zorder=height)


def score_line(
    axes: Axes, x: ArrayLike, mean: pd.Series, spread: pd.Series, series: int, label: str
) -> None:
    """A mean in percent, in a band of its spread that stops at 100."""
    line(axes, x, mean, mean - spread, np.minimum(100, mean + spread), series, label)


def rate_line(
    axes: Axes,
    x: ArrayLike,
    work: float | pd.Series,
    times: pd.DataFrame,
    series: int,
    label: str | None,
) -> None:
    """`work` over the time in `seconds`, in a band from the `high` time to the `low` one."""
    line(axes, x, work / times.seconds, work / times.high, work / times.low, series, label)


def time_line(
    axes: Axes, x: ArrayLike, times: pd.DataFrame, series: int, label: str | None, unit: float = 1
) -> None:
    line(axes, x, times.seconds / unit, times.low / unit, times.high / unit, series, label)


def log_axis(axis: XAxis | YAxis, ticks: Iterable[float] | None = None) -> None:
    """A logarithmic axis with plain numbers."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_formatter(ticker.NullFormatter())
    if ticks is not None:
        axis.set_major_locator(ticker.FixedLocator(list(ticks)))
        axis.set_minor_locator(ticker.NullLocator())


def mark(axes: Axes, x: float, text: str, *, top: bool = False) -> None:
    """A dotted vertical line, named at its foot or at its top."""
    axes.axvline(x, color=GREY, linestyle=":", linewidth=1)
    axes.annotate(
        text,
        (x, int(top)),
        (3, -1) if top else (-1, 3),
        xycoords=axes.get_xaxis_transform(),
        textcoords="offset points",
        ha="left" if top else "right",
        va="top" if top else "bottom",
        rotation=90,
        color=GREY,
        size=8,
    )


def star(axes: Axes, x: float, y: float, label: str) -> None:
    axes.plot(x, y, "k*", markersize=9, zorder=10, label=label)


def legend(figure: Figure, axes: Axes, columns: int = 4) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)


def against(ours: float, theirs: float) -> str:
    return f"{duration(theirs)} ({times(theirs / ours)})"


def show_whole_tables() -> None:
    """Stop pandas from cutting rows, columns or long cells out of a notebook's tables."""
    for limit in ("max_rows", "max_columns", "max_colwidth", "max_seq_items"):
        pd.set_option(f"display.{limit}", None)


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def markdown(table: pd.DataFrame) -> str:
    """A table whose first column is text and whose others are aligned right."""
    rows = [
        list(table.columns),
        [":--"] + ["--:"] * (table.shape[1] - 1),
        *table.to_numpy().tolist(),
    ]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)
