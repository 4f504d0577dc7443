"""What does each rung of the ladder buy: for one step, for the weights, and for a whole fit?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lp.datasets import hide_labels
from lp.gemm.operator import Operator
from lp.graphs.base import Graph
from lp.kernels import BACKENDS, prepare, weights
from lp.model.labels import encode, read_labels
from lp.runtime import timing
from lp.runtime.progress import Progress
from lp.solvers import iterate
from lp.solvers.problem import Problem
from lp.viz import regions
from lp.viz.demonstrations import random_labels
from notebooks.support import results, samples, style

TITLES = {
    "python": "Python loops (T₀)",
    "numpy_rows": "NumPy, row by row",
    "blas": "One BLAS GEMM",
    "compiled": "Compiled loops",
    "threads": "Compiled, on threads",
    "processes": "Compiled, on processes",
    "cache_blocks": "Cache blocks",
    "packed": "+ packing",
    "microkernel": "+ micro-kernel",
    "blocked": "+ threads (top rung)",
    "gpu": "GPU, with copies of F",
    "auto": 'solver="auto"',
}
_PARALLEL = ("blas", "threads", "processes", "blocked", "auto")
# The rung of the weights' shorter ladder that each rung of the step's is paired with in a fit.
_WEIGHTS = {
    "blas": "numpy_rows",
    "processes": "threads",
    "cache_blocks": "compiled",
    "packed": "compiled",
    "gpu": "blocked",
}


def _rungs() -> tuple[str, ...]:
    return BACKENDS + ("gpu",) * bool(results.gpu())


def _operator(M: np.ndarray, rung: str, threads: int) -> Operator:
    if rung == "gpu":
        from lp.backends.gpu.passes import dense

        return dense(M)
    return prepare(M, rung, threads)


def _table(times: dict[str, Any], threads: int, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame(
        [
            columns
            | {"rung": rung, "threads": threads if rung in _PARALLEL else 1, "extrapolated": False}
            | row
            for rung, row in times.items()
        ]
    )


def _with_python(table: pd.DataFrame, seconds: float) -> pd.DataFrame:
    first = dict(table.iloc[0], rung="python", threads=1, extrapolated=True)
    return pd.concat([pd.DataFrame([first | timing.summary([seconds])]), table], ignore_index=True)


def measure_step(
    sets: list[str], alpha: float, fraction: float, threads: int, rounds: int
) -> pd.DataFrame:
    """P's unlabelled rows times F. Python is timed on the first set and scaled to the others."""
    tables: list[pd.DataFrame] = []
    for name in sets:
        X, y = samples.load(name)
        W = weights.blocked_gemm(X, alpha**-2, threads)
        P = (W / W.sum(axis=1, keepdims=True))[hide_labels(y, fraction) == -1]
        P[P < 1e-290] = 0  # subnormal numbers would slow some rungs and not others
        F = random_labels(len(X), len(set(y)))
        rungs = _rungs()[1:] if tables else _rungs()
        steps = {rung: partial(_operator(P, rung, threads).__matmul__, F) for rung in rungs}
        times = timing.race(steps, timing.close_to(P @ F), rounds, pause=timing.BLAS_SETTLES)
        table = _table(times, threads, set=name, work=P.size * F.shape[1])
        if tables:
            python = tables[0].iloc[0]
            table = _with_python(table, python.seconds * table.work[0] / python.work)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def measure_weights(name: str, alpha: float, threads: int, rounds: int) -> pd.DataFrame:
    X = samples.load(name)[0]
    rungs = {rung: partial(build, X, alpha**-2, threads) for rung, build in weights.RUNGS.items()}
    return _table(
        timing.race(rungs, timing.close_to(rungs["numpy_rows"]()), rounds), threads, set=name
    )


class _OnRung(Graph):
    def __init__(self, X: np.ndarray, gamma: float, rung: str, threads: int) -> None:
        super().__init__(len(X), threads)
        self.W = _operator(
            weights.RUNGS[_WEIGHTS.get(rung, rung)](X, gamma, threads), rung, threads
        )

    def operator(self, complete: bool = False) -> Operator:
        return self.W


def measure_fit(
    step: pd.DataFrame,
    building: pd.DataFrame,
    alpha: float,
    fraction: float,
    threads: int,
    rounds: int,
) -> pd.DataFrame:
    """Weights, then the loop to within 1e-6, on each rung. Python's time is extrapolated."""
    X, y = samples.load(name := step.set[0])
    given = hide_labels(y, fraction)
    problem = Problem(given != -1, encode(read_labels(given))[1])

    def loop(rung: str) -> Any:
        graph = _OnRung(X, alpha**-2, rung, threads)
        return iterate.solve(graph, problem, lambda F: 1e-6, 100_000, 0, Progress())

    def auto() -> np.ndarray:
        return samples.fit(
            X, given, kernel="rbf", bandwidth=alpha, n_jobs=threads
        ).label_distributions_

    fits = {rung: partial(lambda rung: loop(rung).F, rung) for rung in _rungs()[1:]}
    times = timing.race(
        fits | {"auto": auto}, timing.close_to(auto(), 2e-6), rounds, 0.3, timing.BLAS_SETTLES
    )
    steps = loop("blocked").steps
    table = _table(times, threads, set=name, steps=steps)
    return _with_python(table, building.seconds[0] + steps * step.seconds[0])


def speedups(table: pd.DataFrame, name: str | None = None) -> pd.Series:
    """R = T0 / TP for each rung."""
    seconds = table[table.set == (name or table.set[0])].set_index("rung").seconds
    return seconds["python"] / seconds


def plot(step: pd.DataFrame) -> Figure:
    figure, axes = style.panels(1, step.set.nunique(), 3.3, sharey=True, sharex=True)
    for panel, (name, rows) in zip(axes, step.groupby("set", sort=False), strict=True):
        first, R = rows.iloc[0], speedups(step, name).to_numpy()
        errors = [R - first.seconds / rows.high, first.seconds / rows.low - R]
        colors = [
            regions.COLORS[2 if rung == "gpu" else int(rung in _PARALLEL)] for rung in rows.rung
        ]
        bars = panel.barh(
            [TITLES[rung] for rung in rows.rung], R, xerr=np.abs(errors), color=colors
        )
        panel.bar_label(bars, [style.number(value) for value in R], padding=3, size=8)
        style.log_axis(panel.xaxis)
        note = ", extrapolated" if first.extrapolated else ""
        panel.set(
            title=f"{name}: T₀ = {style.duration(first.seconds)}{note}",
            xlabel="Speedup R = T₀ / Tₚ",
        )
    axes[0].set_xlim(0.7, 5 * max(speedups(step, name).max() for name in step.set.unique()))
    axes[0].invert_yaxis()
    figure.legend(
        [bars[0], bars[2]],
        ["One thread", f"{step.threads.max()} threads or processes"],
        loc="outside lower center",
        ncols=2,
    )
    return figure


def summary(step: pd.DataFrame, building: pd.DataFrame, fit: pd.DataFrame) -> pd.DataFrame:
    """Time and R of every rung, on the set where Python was timed for real."""
    columns = {}
    for title, table in (("One step", step), ("Weights", building), ("Whole fit", fit)):
        rows = table[table.set == table.set[0]].set_index("rung")
        columns[title] = rows.seconds.map(style.duration) + np.where(rows.extrapolated, "†", "")
        columns[f"R, {title.split()[-1].lower()}"] = speedups(table).map(style.number)
    table = pd.DataFrame(columns).reindex(list(TITLES)).dropna(how="all").fillna("")
    return table.rename(index=TITLES).reset_index(names="Rung")


def like_for_like(step: pd.DataFrame, fit: pd.DataFrame) -> pd.DataFrame:
    """Ratios between compiled rungs, which credit compilation to neither idea."""
    p = step.threads.max()
    pairs = {
        f"{p} threads against 1, plain loops": ("threads", "compiled"),
        f"{p} threads against 1, blocked GEMM": ("blocked", "microkernel"),
        "Blocked against unblocked, 1 thread": ("microkernel", "compiled"),
        f"Blocked against unblocked, {p} threads": ("blocked", "threads"),
    }
    R = {f"Step, {name}": speedups(step, name) for name in step.set.unique()}
    R[f"Fit, {fit.set[0]}"] = speedups(fit)
    ratios = {
        title: [style.times(r[a] / r[b]) for a, b in pairs.values()] for title, r in R.items()
    }
    return pd.DataFrame({"Same language, one change": list(pairs)} | ratios)


def conclusion(step: pd.DataFrame, fit: pd.DataFrame) -> str:
    R, whole = speedups(step), speedups(fit)
    return (
        f"On {step.set[0]}, compiling the loops gives R = {style.number(R['compiled'])}, threads "
        f"raise it to {style.number(R['threads'])}, and blocked GEMM to "
        f"{style.number(R['blocked'])}. The fastest rung is “{TITLES[R.idxmax()]}”. A whole fit "
        f"of {fit.steps[0]:,} steps gains {style.times(whole['blocked'])} on the top rung, and "
        f"{style.times(whole['auto'])} when a better solver replaces the loop."
    )
