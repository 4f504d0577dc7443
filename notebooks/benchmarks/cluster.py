"""Two one-thread workers against one, on loopback, and a cost model for more machines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from lp.graphs.rbf import RbfGraph
from lp.runtime import timing
from lp.viz.demonstrations import random_labels
from notebooks.support import samples, style

from . import BLOBS, Rows

SIZE = 40_000
# The imagined cluster: its job, each machine's cores, and its network's bytes a second.
_POINTS, _CORES, _NETWORK = 1_000_000, 16, 1.25e9
_COLUMNS = 11  # ten classes and the walk lengths, in float32


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    from distributed import LocalCluster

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
            fits = {c: partial(fit, X, given, alpha, c.scheduler_address) for c in (one, two)}
            times = timing.race(fits, timing.close_to(fit(X, given, alpha, None), 2e-6), 3)
            alone, together = (t["seconds"] for t in times.values())
            yield {
                "Whole fit": f"{SIZE:,} points, {features}-D, α = {alpha}",
                "One worker": style.duration(alone),
                "Two workers": style.duration(together),
                "Speedup": style.times(alone / together),
            }


def _steps(size: int, alpha: float, backends: dict[str, Any]) -> dict[str, float]:
    X, F = samples.blobs(size, 2)[0], random_labels(size, _COLUMNS)
    graphs = {f"{t} threads": RbfGraph(X, alpha**-2, t) for t in (1, 2)}
    graphs |= {name: backend.adopt(graphs["1 threads"]) for name, backend in backends.items()}
    operators: dict[str, Any] = {n: g.rough_operator() or g.operator() for n, g in graphs.items()}
    steps = {name: partial(W.__matmul__, F) for name, W in operators.items()}
    times = timing.race(steps, timing.close_to(steps["1 threads"](), 1e-4), 9)
    return {name: t["seconds"] for name, t in times.items()}


def cost_model() -> Rows:
    from lp.backends.cluster import connect

    def transfers(workers: int) -> float:
        return 4 + 3 * np.log2(workers)

    def row(work: str, workers: int, products: float, transfer: float) -> dict[str, Any]:
        return {
            "One step": work,
            "Workers": workers,
            "Products": style.duration(products),
            "Transfers": style.duration(transfers(workers) * transfer),
            "Latency": style.duration(latency),
            "Predicted": style.duration(products + transfers(workers) * transfer + latency),
        }

    with ExitStack() as stack:
        clusters = {f"{n} workers": stack.enter_context(local_cluster(n)) for n in (1, 2)}
        backends = {
            n: stack.enter_context(connect(c.scheduler_address)) for n, c in clusters.items()
        }
        # Calibrated on other jobs: one with a tiny F, and one with a huge F and few weights.
        tiny, huge = _steps(100, 1, backends), _steps(5 * SIZE, 0.001, backends)
        latency = tiny["1 workers"]
        transfer = (huge["1 workers"] - huge["1 threads"] - latency) / (5 * transfers(1))
        for alpha in (0.5, 3):
            step = _steps(SIZE, alpha, backends)
            for n in (1, 2):
                predicted = row(f"{SIZE:,} points, α = {alpha}", n, step[f"{n} threads"], transfer)
                yield predicted | {"Measured": style.duration(step[f"{n} workers"])}
    for n in (1, 10, 100):
        products = step["1 threads"] * (_POINTS / SIZE) ** 2 / (n * _CORES)
        yield row(
            f"{_POINTS:,} points, α = {alpha}", n, products, 4 * _POINTS * _COLUMNS / _NETWORK
        )
