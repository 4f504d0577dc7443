"""What only a process of its own can show: peak memory, and the time to start."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from lp.datasets import hide_labels
from lp.runtime import timing
from lp.runtime.tiers import ALWAYS_COMPILE
from notebooks.support import processes, samples, style

from . import Rows

type Options = dict[str, str | float]

_FIRST_FIT = "A process's first fit"
_AS_INSTALLED = {ALWAYS_COMPILE: ""}


def _fitting(size: int, features: int, options: Options, *, warm: bool) -> list[str]:
    """A command that prints a fit's seconds: its first, or the median of up to five warm ones."""
    return processes.python(f"""
        import lp
        from lp.runtime import timing
        from notebooks.support import samples

        X, _, given = samples.blobs({size}, {features})
        model = lp.LabelPropagation(**{options})
        if {warm}:
            few, _, few_given = samples.blobs(8000, {features})
            samples.fit(few, few_given, model)
        runs = []
        while len(runs) < {5 if warm else 1} and sum(runs) < 10:
            runs.append(timing.seconds(lambda: samples.fit(X, given, model))[0])
        assert model.converged_
        print(timing.summary(runs)["seconds"])
    """)


def scale() -> Rows:
    jobs: dict[str, tuple[int, Options]] = {
        "Full graph, 100,000 points, α = 0.5": (100_000, {"kernel": "rbf", "bandwidth": 0.5}),
        "Full graph, 100,000 points, α = 3": (100_000, {"kernel": "rbf", "bandwidth": 3}),
        "Defaults, 100,000 points": (100_000, {}),
        "Defaults, 1,000,000 points": (1_000_000, {}),
    }
    for title, (size, options) in jobs.items():
        seconds, peak = processes.with_peak(_fitting(size, 2, options, warm=True))
        yield {
            "Work, in 2-D": title,
            "Time": style.duration(float(seconds)),
            "Peak memory": f"{peak / 1e9:.2f} GB",
        }


def _command_seconds() -> float:
    X, y = samples.load("D31")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "D31.txt")
        np.savetxt(file, np.column_stack([X, hide_labels(y, 0.05)]), "%g", "\t")
        run = partial(processes.output, processes.labelprop("label", file))
        times = timing.race({"label": run}, lambda printed: printed.count("\n") == len(X) + 1, 5)
    return times["label"]["seconds"]


def start() -> Rows:
    jobs: dict[str, tuple[int, int, Options]] = {
        "Defaults, 1,000 points in 2-D": (1000, 2, {}),
        "Defaults, 3,000 points in 2-D": (3000, 2, {}),
        "Defaults, 30,000 points in 200-D": (30_000, 200, {}),
        "Full graph, 500 points in 2-D": (500, 2, {"kernel": "rbf", "bandwidth": 1}),
        "Full graph, 6,000 points in 2-D": (6000, 2, {"kernel": "rbf", "bandwidth": 1}),
    }
    for title, job in jobs.items():
        command = _fitting(*job, warm=False)
        with tempfile.TemporaryDirectory() as cache:
            compiling = float(processes.output(command, NUMBA_CACHE_DIR=cache, **_AS_INSTALLED))
            cached = float(processes.output(command, NUMBA_CACHE_DIR=cache, **_AS_INSTALLED))
        yield {
            _FIRST_FIT: title,
            "After installing": style.duration(compiling),
            "Later": style.duration(cached),
        }
    yield {
        _FIRST_FIT: "`labelprop label` on D31, whole process",
        "Later": style.duration(_command_seconds()),
    }
