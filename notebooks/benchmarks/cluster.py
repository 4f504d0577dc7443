"""Two one-thread workers against one, on loopback, and a cost model for more machines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import matmul

import numpy as np
from distributed import LocalCluster

from lp.backends.cluster import connect
from lp.graphs.backend import Backend
from lp.graphs.rbf import RbfGraph
from lp.runtime import timing
from lp.viz.demonstrations import random_labels
from notebooks.support import samples, style

from . import BLOBS, Row, Rows

SIZE = 40_000
# The imagined cluster: its job, each machine's cores, and its network's bytes a second.
_POINTS = 1_000_000
_CORES = 16
_NETWORK = 1.25e9
_COLUMNS = 11  # ten classes and the walk lengths, in float32


@contextmanager
def local_cluster(workers: int) -> Iterator[LocalCluster]:
    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=60,
    ) as running:
        yield running


def cluster() -> Rows:
    def fit(X: np.ndarray, given: np.ndarray, alpha: float, address: str | None) -> np.ndarray:
        return samples.fit(X, given, bandwidth=alpha, scheduler=address).label_distributions_

    with local_cluster(1) as one, local_cluster(2) as two:
        for features, alpha in BLOBS:
            X, _, given = samples.blobs(SIZE, features)
            fits = {
                "one": partial(fit, X, given, alpha, one.scheduler_address),
                "two": partial(fit, X, given, alpha, two.scheduler_address),
            }
            times = timing.race(fits, timing.close_to(fit(X, given, alpha, None), 2e-6), 3)
            alone = times["one"]["seconds"]
            together = times["two"]["seconds"]
            yield {
                "Whole fit": f"{SIZE:,} points, {features}-D, α = {alpha}",
                "One worker": style.duration(alone),
                "Two workers": style.duration(together),
                "Speedup": style.times(alone / together),
            }


def _steps(size: int, alpha: float, backends: dict[str, Backend]) -> dict[str, float]:
    """The seconds of one step: in this process on one and two threads, and on each back end."""
    X, _, _ = samples.blobs(size, 2)
    F = random_labels(size, _COLUMNS)
    here = {f"{threads} threads": RbfGraph(X, alpha**-2, threads) for threads in (1, 2)}
    there = {name: backend.adopt(here["1 threads"]) for name, backend in backends.items()}
    steps = {
        name: partial(matmul, graph.rough_operator() or graph.operator(), F)
        for name, graph in (here | there).items()
    }
    times = timing.race(steps, timing.close_to(steps["1 threads"](), 1e-4), 9)
    return {name: time["seconds"] for name, time in times.items()}


def _transfers(workers: int) -> float:
    """How many transfers of F a step waits for."""
    return 4 + 3 * np.log2(workers)


def _prediction(work: str, workers: int, products: float, transfer: float, latency: float) -> Row:
    transfers = _transfers(workers) * transfer
    return {
        "One step": work,
        "Workers": str(workers),
        "Products": style.duration(products),
        "Transfers": style.duration(transfers),
        "Latency": style.duration(latency),
        "Predicted": style.duration(products + transfers + latency),
    }


def cost_model() -> Rows:
    with ExitStack() as stack:
        backends: dict[str, Backend] = {}
        for workers in (1, 2):
            address = stack.enter_context(local_cluster(workers)).scheduler_address
            backends[f"{workers} workers"] = stack.enter_context(connect(address))
        # Calibrated on other jobs: one with a tiny F, and one with a huge F and few weights.
        latency = _steps(100, 1, backends)["1 workers"]
        huge = _steps(5 * SIZE, 0.001, backends)
        transfer = (huge["1 workers"] - huge["1 threads"] - latency) / (5 * _transfers(1))
        for alpha in (0.5, 3):
            step = _steps(SIZE, alpha, backends)
            work = f"{SIZE:,} points, α = {alpha}"
            for workers in (1, 2):
                row = _prediction(work, workers, step[f"{workers} threads"], transfer, latency)
                yield row | {"Measured": style.duration(step[f"{workers} workers"])}

    # The imagined cluster: the last job, scaled up.
    work = f"{_POINTS:,} points, α = {alpha}"
    on_one_core = step["1 threads"] * (_POINTS / SIZE) ** 2
    transfer = 4 * _POINTS * _COLUMNS / _NETWORK
    for workers in (1, 10, 100):
        yield _prediction(work, workers, on_one_core / (workers * _CORES), transfer, latency)
