"""Timings that repeat on a shared machine: many short turns, in several separate processes.

Other work on the machine only ever adds time. So a turn counts with its fastest call, and a
setting's time is the one that the fastest tenth of its turns beat.
"""

from collections.abc import Callable, Hashable, Mapping

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from lp.runtime import timing

FASTEST = 0.1
MEDIAN = 0.5


def turns[Name: Hashable, Result](
    contestants: Mapping[Name, Callable[[], Result]],
    columns: list[str],
    check: Callable[[Result], bool],
    rounds: int,
    burst: float = 0.008,
    pause: float = 0.0,
) -> pd.DataFrame:
    """A row for each turn, with its `round` and `seconds`. A name's parts go into `columns`."""
    rows = []
    for name, samples in timing.take_turns(contestants, check, rounds, burst, pause).items():
        parts = name if isinstance(name, tuple) else (name,)
        rows += [(*parts, number, min(calls)) for number, calls in enumerate(samples)]
    return pd.DataFrame(rows, columns=[*columns, "round", "seconds"])


def separate_runs(measure: Callable[[], pd.DataFrame], runs: int) -> pd.DataFrame:
    """The tables of `measure`, numbered by `run`. Several runs each get a new process.

    So each has its own threads and its own places in memory, which rounds alone would share.
    """
    if runs == 1:
        return measure().assign(run=1)
    tables = []
    for run in range(1, runs + 1):
        with ProcessPoolExecutor(1) as process:
            tables.append(process.submit(measure).result().assign(run=run))
    return pd.concat(tables)


def without_drift(table: pd.DataFrame, sweep: list[str]) -> pd.DataFrame:
    """Scale each round of each `sweep` to the speed of its median round.

    A round times every setting within a second or so. Their ratios are kept, and the slower
    drift of the machine, which they all share, is removed. Scaling errs in both directions, so
    take the MEDIAN of the result.
    """
    logs = table.assign(pace=np.log(table.seconds))
    logs["pace"] = logs.groupby([*sweep, "run", "round"]).pace.transform("mean")
    usual = logs.groupby(sweep).pace.transform("median")
    return table.assign(seconds=table.seconds * np.exp(usual - logs.pace))


def by_run(table: pd.DataFrame, setting: list[str], quantile: float = FASTEST) -> pd.DataFrame:
    """Each setting's time, with a column for each run."""
    return table.groupby([*setting, "run"]).seconds.quantile(quantile).unstack("run")


def summary(table: pd.DataFrame, setting: list[str], quantile: float = FASTEST) -> pd.DataFrame:
    """Each setting's `seconds` over all runs, and those of its `low`est and `high`est run."""
    times = table.groupby(setting, sort=False).seconds.quantile(quantile).to_frame()
    runs = by_run(table, setting, quantile)
    return times.assign(low=runs.min(axis=1), high=runs.max(axis=1))


def spread(values: pd.Series) -> float:
    """How far the largest of the runs' values lies above the smallest, as a share."""
    return float(values.max() / values.min() - 1)
