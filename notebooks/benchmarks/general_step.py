"""The ladder's top rung against the machine's limits and BLAS, and its threads against one."""

import time
from functools import partial
from operator import matmul

from lp.kernels import prepare
from lp.runtime import timing
from lp.runtime.blas_limits import blas_threads
from lp.runtime.machine import cores
from lp.viz.demonstrations import random_labels, transitions
from notebooks.support import blas_race, ceilings, repeats, style

from . import Rows

_SIZE = 12_000
_CLASSES = (2, 4, 7, 10, 15, 31, 128, 512)


def roof() -> Rows:
    """A shared machine's speed drifts, so its limits are measured again for each row."""
    P = transitions(_SIZE)
    packed = prepare(P)
    for classes in _CLASSES:
        F = random_labels(_SIZE, classes)
        ways = blas_race.products(packed, P, P.T, F)
        rounds = 3 if classes > 100 else 7
        with blas_threads(cores()):
            check = timing.close_to(P @ F)
            turns = repeats.turns(ways, ["method"], check, rounds, 0.1, timing.BLAS_SETTLES)
        seconds = turns.groupby("method").seconds.min()  # the limits are best times too
        ours = seconds.pop(blas_race.OURS)
        limits = {
            "arithmetic": 2e-9 * P.size * classes / ceilings.gflops(cores(), 3),
            "memory": 1e-9 * (P.nbytes + 2 * F.nbytes) / ceilings.bandwidth(cores(), 3),
        }
        limit = max(limits, key=limits.__getitem__)
        yield {
            "Classes": str(classes),
            "One step": style.duration(ours),
            "Share of the roof": f"{limits[limit] / ours:.0%}",
            "Limit": limit,
            "OpenBLAS": style.against(ours, seconds.min()),
        }


def threads() -> Rows:
    for size in (200, 400, 600, 850, 1200, 2400):
        P = transitions(size)
        packed = {"one": prepare(P, threads=1), "all": prepare(P)}
        row = {"N": f"{size:,}"}
        for classes in (2, 7, 15, 31):
            F = random_labels(size, classes)
            steps = {name: partial(matmul, M, F) for name, M in packed.items()}
            check = timing.close_to(P @ F)
            time.sleep(timing.BLAS_SETTLES)
            turns = repeats.turns(steps, ["cores"], check, rounds=30)
            seconds = turns.groupby("cores").seconds.quantile(repeats.FASTEST)
            row[f"{classes} classes"] = f"{seconds['one'] / seconds['all']:.2f}×"
        yield row
