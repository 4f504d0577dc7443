"""What only a process of its own can show: peak memory, and the time to start."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from lp.datasets import hide_labels
from lp.runtime import timing
from notebooks.support import processes, samples, style

from . import Rows


def _alone(
    size: int, features: int, options: dict[str, Any], cold: bool = False
) -> tuple[float, int]:
    """A fit's seconds in a process of its own, and that process's peak memory."""
    code = f"""
        import lp
        from lp.report import samples, timing
        X, _, given = samples.blobs({size}, {features})
        model = lp.LabelPropagation(**{options})
        if not {cold}:
            samples.fit(*samples.blobs(8000, {features})[::2], model)
        runs = [timing.seconds(lambda: samples.fit(X, given, model))[0]]
        while not {cold} and sum(runs) < 10 and len(runs) < 5:
            runs.append(timing.seconds(lambda: samples.fit(X, given, model))[0])
        assert model.converged_
        print(timing.summary(runs)["seconds"])
    """
    seconds, peak = processes.with_peak(processes.python(code))
    return float(seconds), peak


def scale() -> Rows:
    jobs = [
        (f"Full graph, 100,000 points, α = {a}", 100_000, {"kernel": "rbf", "bandwidth": a})
        for a in (0.5, 3)
    ]
    for title, size, options in jobs + [
        (f"Defaults, {n:,} points", n, {}) for n in (100_000, 1_000_000)
    ]:
        seconds, peak = _alone(size, 2, options)
        yield {
            "Work, in 2-D": title,
            "Time": style.duration(seconds),
            "Peak memory": f"{peak / 1e9:.2f} GB",
        }


def start() -> Rows:
    jobs = {
        "Defaults, 1,000 points in 2-D": (1000, 2, {}),
        "Defaults, 30,000 points in 200-D": (30_000, 200, {}),
        "Full graph, 500 points in 2-D": (500, 2, {"kernel": "rbf", "bandwidth": 1}),
        "Full graph, 6,000 points in 2-D": (6000, 2, {"kernel": "rbf", "bandwidth": 1}),
    }
    for title, job in jobs.items():
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
            first, later = (style.duration(_alone(*job, cold=True)[0]) for _ in range(2))
        yield {"A process's first fit": title, "After installing": first, "Later": later}
    with tempfile.TemporaryDirectory() as folder:
        X, y = samples.load("D31")
        np.savetxt(
            file := Path(folder, "D31.txt"), np.column_stack([X, hide_labels(y, 0.05)]), "%g", "\t"
        )
        run = partial(processes.output, processes.labelprop("label", file))
        whole = timing.race({"": run}, lambda printed: printed.count("\n") == len(X) + 1, 5)[""]
    yield {
        "A process's first fit": "`labelprop label` on D31, whole process",
        "Later": style.duration(whole["seconds"]),
    }
