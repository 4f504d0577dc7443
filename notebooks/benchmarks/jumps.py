"""Where does a call's time or memory jump between neighbouring sizes?

`python -m notebooks.benchmarks.jumps NAME...` prints every size of those jobs.
"""

import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

from lp.runtime import timing
from notebooks.support import style

from . import Rows
from .calls import JOBS, Call, Job, Work

# One is varied at a time. The others keep their defaults in `Work`.
SIZES = {
    "rows": (1000, 3000, 10_000, 30_000),
    "features": (3, 10, 30, 100),
    "classes": (2, 5, 16, 50),
    "labels": (30, 100, 300, 1000),
    "entries": (3, 10, 30, 100),
}
_JUMP = 2  # times the growth of the work
_NOTICEABLE_SECONDS = 0.2
_NOTICEABLE_BYTES = 1e8


class Cost(NamedTuple):
    size: int
    seconds: float
    memory: float  # the most by which the process grew


def _cost(size: int, call: Call) -> Cost:
    process = psutil.Process()
    sizes = [process.memory_info().rss]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds = timing.seconds(call)[0]
    done.set()
    return Cost(size, seconds, max(sizes) - sizes[0])


def _costs(job: Job, axis: str, folder: Path) -> list[Cost]:
    costs: list[Cost] = []
    for size in SIZES[axis]:
        call = job.prepare(Work(folder, **{axis: size}))
        cost = _cost(size, call)
        if not costs or any(_jumps(job, axis, [costs[-1], cost])):  # it may have been compiling
            cost = _cost(size, call)
        costs.append(cost)
    return costs


def _jumps(job: Job, axis: str, costs: list[Cost]) -> Iterator[str]:
    """A fall counts too: the smaller job then took the wrong path."""
    for small, large in pairwise(costs):
        growth = (large.size / small.size) ** (job.power if axis == "rows" else 1)
        where = f"{small.size:,} to {large.size:,} {axis}"
        ratio = large.seconds / small.seconds
        is_noticeable = max(small.seconds, large.seconds) > _NOTICEABLE_SECONDS
        if is_noticeable and not 1 / _JUMP <= ratio <= _JUMP * growth:
            yield f"{where}: {style.duration(small.seconds)} to {style.duration(large.seconds)}"
        if large.memory > _JUMP * growth * max(small.memory, _NOTICEABLE_BYTES / growth):
            yield f"{where}: {small.memory / 1e6:.0f} to {large.memory / 1e6:.0f} MB"


def _measured(name: str) -> dict[str, list[Cost]]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        return {axis: _costs(JOBS[name], axis, Path(folder)) for axis in JOBS[name].axes.split()}


def rows() -> Rows:
    for name, job in JOBS.items():
        by_axis = _measured(name)
        _, usual, _, tenfold = by_axis["rows"]
        jumps = [jump for axis, costs in by_axis.items() for jump in _jumps(job, axis, costs)]
        yield {
            "Call": name,
            f"{usual.size:,} rows": style.duration(usual.seconds),
            f"{tenfold.size:,} rows": style.duration(tenfold.seconds),
            "Jumps": "; ".join(jumps),
        }


if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        for axis, costs in _measured(name).items():
            cells = (f"{c.size}: {c.seconds:.2f} s, {c.memory / 1e6:.0f} MB" for c in costs)
            print(name, axis, *cells, *_jumps(JOBS[name], axis, costs), sep=" | ", flush=True)
