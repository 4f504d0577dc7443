"""How should the size of a task fit the cores and threads?"""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lp.gemm.microkernel import panel_height
from lp.kernels import prepare
from lp.runtime import timing
from lp.viz.demonstrations import random_labels, transitions
from notebooks.support import style

TITLES = {"threads": "Compiled loops", "blocked": "Top rung", "processes": "Processes"}


def measure(
    backend: str, size: int, classes: int, threads: list[int], cores: int, rounds: int
) -> pd.DataFrame:
    """Every thread count by rows a task, and the automatic choice on as many threads as cores."""
    P, F = transitions(size), random_labels(size, classes)
    smallest = {"threads": 1, "blocked": panel_height(float), "processes": 4}[backend]
    sizes = [smallest * 4**power for power in range(8) if smallest * 4**power < size / 3]
    check, rows = timing.close_to(P @ F), []
    settings = [(t, r) for r in [*sizes, -(-size // 2), size] for t in threads] + [(cores, None)]
    ops: dict[Any, Any] = {}
    for count, task in settings:
        # One packed copy of P serves every thread count, and one pool every size of task.
        if backend == "processes":
            twins = [op for (t, _), op in ops.items() if t == count and task]
        else:
            twins = [op for (_, r), op in ops.items() if r == task]
        op = copy(twins[0]) if twins else prepare(P, backend, count, rows_per_task=task)
        op.threads, op.rows_per_task, ops[count, task] = count, task or op.rows_per_task, op
    steps = {setting: partial(op.__matmul__, F) for setting, op in ops.items()}
    for (count, task), times in timing.race(steps, check, rounds, 0.03).items():
        case = {"backend": backend, "n": size, "classes": classes, "threads": count}
        rows.append(
            case | {"rows": ops[count, task].rows_per_task, "automatic": task is None} | times
        )
    return pd.DataFrame(rows)


def measure_crossover(sizes: list[int], classes: int, cores: int, rounds: int) -> pd.DataFrame:
    rows = []
    for size in sizes:
        P, F = transitions(size), random_labels(size, classes)
        steps = {t: partial(prepare(P, "threads", t).__matmul__, F) for t in (1, cores)}
        times = timing.race(steps, timing.close_to(P @ F), rounds, 0.01)
        rows += [{"n": size, "classes": classes, "threads": t} | row for t, row in times.items()]
    return pd.DataFrame(rows)


def best_by_threads(table: pd.DataFrame, backend: str) -> pd.DataFrame:
    """For each thread count, the best granularity and its speedup over the best on one thread."""
    rows = table[table.backend == backend]
    best = rows.loc[rows.groupby("threads").seconds.idxmin()].set_index("threads")
    return best.assign(speedup=best.seconds[1] / best.seconds)


def serial_fraction(speedup: float, threads: int) -> float:
    """Amdahl's law solved for the part that does not run in parallel (Karp and Flatt 1990)."""
    return max(0.0, (threads / speedup - 1) / (threads - 1)) if threads > 1 else 0.0


def automatic(table: pd.DataFrame, backend: str) -> tuple[pd.Series, pd.Series]:
    """The automatic setting's row, and the sweep's fastest."""
    rows = table[table.backend == backend]
    return rows[rows.automatic].iloc[0], rows.loc[rows.seconds.idxmin()]


def task_cost(table: pd.DataFrame, backend: str, cores: int) -> float:
    """Seconds that each further task adds, from the smallest tasks against the best."""
    rows = table[(table.backend == backend) & (table.threads == cores)]
    finest, best = rows.loc[rows.rows.idxmin()], rows.loc[rows.seconds.idxmin()]
    return (finest.seconds - best.seconds) / max(1, finest.n / finest.rows - best.n / best.rows)


def imbalance(table: pd.DataFrame, backend: str, cores: int) -> dict[str, float]:
    """The swept task size that shares out worst, short of one task, and what that predicts."""
    rows = table[(table.backend == backend) & (table.threads == cores)]
    rows = rows[rows.rows * cores <= rows.n]

    def allowed(size: int, task: int) -> float:
        loads = [0] * cores
        for first in range(0, size, task):
            loads[loads.index(min(loads))] += min(task, size - first)
        return size / max(loads)

    limits = rows.apply(lambda row: allowed(row.n, row.rows), axis=1)
    worst, alone = rows.loc[limits.idxmin()], best_by_threads(table, backend).seconds[1]
    return {"rows": worst.rows, "predicted": limits.min(), "measured": alone / worst.seconds}


def break_even(crossover: pd.DataFrame) -> int | None:
    """The least N from which threads win at every size."""
    seconds = crossover.pivot_table("seconds", "n", "threads")
    wins = (seconds.iloc[:, -1] < seconds.iloc[:, 0])[::-1].cummin()
    return int(wins[wins].index.min()) if wins.any() else None


def plot(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, 3, 3.0, sharey=True)
    counts = sorted(table.threads.unique())
    for panel, backend in zip(axes, ("threads", "processes", "blocked"), strict=True):
        rows = table[table.backend == backend]
        alone = best_by_threads(table, "threads" if backend == "processes" else backend).seconds[1]
        for count, one in rows[~rows.automatic].groupby("threads"):
            style.rate_line(panel, one.rows, alone, one, counts.index(count), f"p = {count}")
        chosen = automatic(table, backend)[0]
        style.star(panel, chosen.rows, alone / chosen.seconds, "Automatic")
        style.log_axis(panel.xaxis)
        panel.set(
            title=f"{TITLES[backend]}\nN = {chosen.n:,}, C = {chosen.classes}", xlabel="Rows a task"
        )
    axes[0].set(ylabel="Speedup over one thread", ylim=(0, None))
    style.legend(figure, axes[0], 6)
    return figure


def plot_limits(table: pd.DataFrame, crossover: pd.DataFrame, cores: int) -> Figure:
    figure, (scaling, small) = style.panels(1, 2, 2.8)
    for series, backend in enumerate(("threads", "blocked")):
        best = best_by_threads(table, backend)
        style.rate_line(scaling, best.index, best.seconds[1], best, series, TITLES[backend])
    serial = serial_fraction(best.speedup[cores], cores)
    counts = np.geomspace(1, best.index.max(), 100)
    amdahl = 1 / (serial + (1 - serial) / np.minimum(counts, cores))
    scaling.plot(counts, amdahl, "k--", linewidth=1, label=f"Amdahl, {serial:.1%} serial")
    style.log_axis(scaling.xaxis, best.index)
    style.mark(scaling, cores, "cores")
    scaling.set(xlabel="Threads p", ylabel="Speedup at the best granularity")
    scaling.legend(loc="lower right")
    alone, together = (crossover[crossover.threads == t].reset_index() for t in (1, cores))
    style.rate_line(small, together.n, alone.seconds, together, 0, None)
    small.axhline(1, color=style.GREY, linewidth=1)
    style.log_axis(small.xaxis, together.n[::2])
    small.set(
        xlabel=f"Points N (C = {together.classes[0]})",
        ylabel=f"Speedup on {cores} threads",
        ylim=(0, None),
    )
    return figure


def summary(table: pd.DataFrame, cores: int) -> pd.DataFrame:
    columns = {}
    for backend in ("threads", "blocked"):
        best = best_by_threads(table, backend)
        efficiency = best.speedup / best.index
        columns[f"{TITLES[backend]}: speedup"] = best.speedup.map(style.times)
        columns[f"{TITLES[backend]}: efficiency"] = efficiency.map("{:.0%}".format)
    return (
        pd.DataFrame(columns)
        .rename(index=lambda p: f"{p} (cores)" if p == cores else p)
        .reset_index(names="Threads")
    )


def conclusion(table: pd.DataFrame, crossover: pd.DataFrame, cores: int) -> str:
    chosen, best = automatic(table, "blocked")
    speedup, size = best_by_threads(table, "blocked").speedup[cores], break_even(crossover)
    small = (
        f"Threads pay from about N = {size} on"
        if size
        else "Threads paid at no size that was tried"
    )
    return (
        f"On {cores} threads the top rung runs at {style.times(speedup)} the speed of one. Its "
        f"fastest setting is {best.threads} threads with {best.rows} rows a task; the automatic "
        f"one, {chosen.threads} threads with {chosen.rows} rows, "
        f"{style.against_best(chosen, best)}. {small}."
    )
