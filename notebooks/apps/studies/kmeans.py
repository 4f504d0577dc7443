"""Streaming k-means against scikit-learn, and what its clusters are good for."""

import shlex
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min

from lp.apps import text
from lp.apps.kmeans import StreamingKMeans, feeding, reading
from lp.apps.kmeans.stream import BATCH_SIZE, Stream
from lp.runtime import timing
from lp.runtime.machine import cores
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import processes, samples, style

FULL, MINI = "scikit-learn `KMeans`", "scikit-learn `MiniBatchKMeans`"
_PEERS = {"batches": MINI, "auto": MINI, "sketch": FULL, "lloyd": FULL}
_PANDAS = """
    import sys, pandas
    from sklearn.cluster import MiniBatchKMeans
    model = MiniBatchKMeans({k}, batch_size={batch}, random_state=0)
    for chunk in pandas.read_csv(sys.argv[1], header=None, chunksize={batch}, dtype="float32"):
        model.partial_fit(chunk.to_numpy())
    print(*(f"cluster {{j}}" for j in range(len(model.cluster_centers_))), sep="\\n")
"""


def _centres(method: str, X: np.ndarray, k: int, seed: int) -> np.ndarray:
    if method == FULL:
        return KMeans(k, random_state=seed).fit(X).cluster_centers_
    if method == "lloyd":
        return StreamingKMeans(k, method=method, random_state=seed).fit(X).cluster_centers_
    model = (
        MiniBatchKMeans(k, batch_size=BATCH_SIZE, random_state=seed)
        if method == MINI
        else StreamingKMeans(k, method=method, random_state=seed)
    )
    for first in range(0, len(X), BATCH_SIZE):
        model.partial_fit(X[first : first + BATCH_SIZE])
    return model.cluster_centers_


def _inertia(X: np.ndarray, centres: np.ndarray) -> float:
    distances = pairwise_distances_argmin_min(X, centres.astype(X.dtype))[1]
    return float(np.square(distances, dtype=float).sum())


def measure_methods(X: np.ndarray, k: int, seeds: int) -> pd.DataFrame:
    """Each method's time and inertia, in turn for each seed, on three orders of the same rows."""
    by_cluster = pairwise_distances_argmin(X, _centres(FULL, X, k, seeds))
    orders = {
        "shuffled": X,
        "sorted by cluster": X[np.argsort(by_cluster, kind="stable")],
        "sorted by a coordinate": X[np.argsort(X[:, 1])],
    }
    rows = []
    for method in _PEERS:
        _centres(method, X[: 3 * BATCH_SIZE], k, 0)  # compiles
    for seed in range(seeds):
        for order, stream in orders.items():
            for method in (FULL, "lloyd") * (order == "shuffled") + (
                MINI,
                "batches",
                "sketch",
                "auto",
            ):
                time.sleep(timing.BLAS_SETTLES)
                seconds, centres = timing.seconds(partial(_centres, method, stream, k, seed))
                assert centres.shape == (k, X.shape[1])
                rows.append((order, method, seed, seconds, _inertia(X, centres)))
    table = pd.DataFrame(rows, columns=["order", "method", "seed", "seconds", "inertia"])
    return table.assign(
        excess=100 * (table.inertia / table[table.method == FULL].inertia.mean() - 1)
    )


def methods_table(table: pd.DataFrame) -> pd.DataFrame:
    groups = table.groupby(["method", "order"], sort=False)
    seconds, excess = groups.seconds.median(), groups.excess.mean()
    rows = []
    for method in (FULL, "lloyd", "sketch", MINI, "batches", "auto"):
        row = {"Method": f'lp `"{method}"`' if method in _PEERS else method}
        for order, took in seconds[method].items():
            peer = (
                MINI
                if _PEERS.get(method) == MINI and (method, order[:4]) != ("auto", "sort")
                else FULL
            )
            theirs = seconds[peer, order if peer == MINI else "shuffled"]
            gain = f" ({style.times(theirs / took)})" * (method in _PEERS)
            row[order.capitalize()] = (
                f"{excess[method, order]:+z.2f}% in {style.duration(took)}{gain}"
            )
        rows.append(row)
    return pd.DataFrame(rows)


def plot_quality(table: pd.DataFrame) -> Figure:
    figure, panels = style.panels(1, 3, 2.6, sharey=True, sharex=True)
    methods = table.method.unique().tolist()
    for axes, (order, part) in zip(panels, table.groupby("order", sort=False), strict=True):
        for method, runs in part.groupby("method"):
            at = methods.index(method)
            style.line(
                axes,
                runs.seconds,
                runs.excess,
                runs.excess,
                runs.excess,
                at,
                method.replace("`", ""),
            )
            axes.lines[-1].set(linestyle="", markersize=5)
        axes.axhline(1, color=style.GREY, linestyle=":", linewidth=1)
        axes.set_yscale("symlog", linthresh=1)
        axes.set_yticks([0, 0.5, 1, 3, 10], ["0", "0.5", "1", "3", "10"])
        style.log_axis(axes.xaxis)
        axes.set(title=order.capitalize(), xlabel="Seconds")
    panels[0].set_ylabel("Inertia above full k-means (%)")
    style.legend(figure, panels[0], 3)
    return figure


@contextmanager
def as_file(X: np.ndarray) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "vectors.csv"), X, "%.6g", ",")
        yield file


def command_table(file: Path, size: int, k: int, rounds: int) -> pd.DataFrame:
    ours = processes.labelprop("cluster", "-k", k)
    peer = [*processes.python(_PANDAS.format(k=k, batch=BATCH_SIZE)), str(file)]
    piped = {n: f"cat {shlex.join([str(file)] * n)} | {shlex.join(ours)}" for n in (1, 10)}

    def ending(command: str) -> list[str]:
        return ["sh", "-c", f"{command} | tail -n {k}"]

    commands = {
        "`pandas.read_csv` into `MiniBatchKMeans`": ending(shlex.join(peer)),
        "`labelprop cluster FILE`": ending(shlex.join([*ours, str(file)])),
        "The same from a pipe": ending(piped[1]),
        "From a pipe, ten times as long": ending(piped[10]),
    }
    runs = {name: partial(processes.output, command) for name, command in commands.items()}
    times = timing.race(runs, lambda printed: printed.count("cluster ") == k, rounds)
    theirs = next(iter(times.values()))["seconds"]
    return pd.DataFrame(
        {
            "Whole process": name,
            "Rows": f"{size * repeats:,}",
            "Time": style.duration(seconds := times[name]["seconds"]),
            "Rows a second, against pandas": style.times(repeats * theirs / seconds),
            "Peak memory": f"{processes.with_peak(command)[1] / 1e6:.0f} MB",
        }
        for (name, command), repeats in zip(commands.items(), (1, 1, 1, 10), strict=True)
    )


def _pipeline(
    batches: Iterator[np.ndarray], k: int, overlap: bool, device: str, waits: list[float]
) -> int:
    """Rows assigned. `waits` gets the time from starting to read each batch to its answer."""
    begun: deque[float] = deque()

    def stamped(place: Callable[..., Any]) -> Iterator[Any]:
        begun.append(time.perf_counter())
        for batch in batches:
            yield place(batch)
            begun.append(time.perf_counter())

    stream, rows = Stream(k, "batches", None, 0), 0
    with feeding.placing(device, cores()) as place:
        for batch in feeding.ahead(stamped(place)) if overlap else stamped(place):
            rows += len(stream.assign(batch))
            waits.append(time.perf_counter() - begun.popleft())
    return rows


def measure_overlap(
    file: Path, size: int, k: int, batch_sizes: list[int], rounds: int, device: str = "cpu"
) -> pd.DataFrame:
    waits: dict[Any, list[float]] = {
        (b, overlap): [] for b in batch_sizes for overlap in (False, True)
    }

    def run(batch: int, overlap: bool) -> int:
        with file.open("rb", buffering=0) as opened:
            batches = reading.batches(opened, batch, print)
            return _pipeline(batches, k, overlap, device, waits[batch, overlap])

    times = timing.race({key: partial(run, *key) for key in waits}, lambda n: n == size, rounds)
    return pd.DataFrame(
        {"batch": key[0], "overlap": key[1], "rows": size}
        | times[key]
        | {f"wait_{name}": value for name, value in timing.summary(waits[key]).items()}
        for key in waits
    )


def plot_overlap(table: pd.DataFrame) -> Figure:
    figure, (left, right) = style.panels(1, 2)
    for series, (overlap, part) in enumerate(table.groupby("overlap")):
        name = "Reading overlaps computing" if overlap else "Read, then compute"
        waits = (1e3 * part[f"wait_{column}"] for column in ("seconds", "low", "high"))
        style.line(left, part.batch, *waits, series=series, label=name)  # type: ignore[misc]
        style.rate_line(right, part.batch, part.rows / 1e6, part, series, name)
    for axes in (left, right):
        style.log_axis(axes.xaxis, table.batch.unique())
        axes.set_xlabel("Rows in a batch")
    style.log_axis(left.yaxis)
    left.set_ylabel("Latency of a batch (ms)")
    right.set(ylabel="Million rows a second", ylim=0)
    style.legend(figure, left)
    return figure


def topics(texts: list[str], vectors: np.ndarray, k: int) -> pd.DataFrame:
    model = StreamingKMeans(k).fit(vectors)
    found = text.top_words(texts, model.labels_, 7)
    rows = [(", ".join(found[j]), size) for j, size in enumerate(model.cluster_sizes_)]
    return pd.DataFrame(rows, columns=["Top words", "Reviews"]).sort_values(
        "Reviews", ascending=False
    )


def measure_starts(X: np.ndarray, y: np.ndarray, budgets: list[int], draws: int) -> pd.DataFrame:
    """Propagation's accuracy from the point nearest each of k centres, and from k random ones."""
    rows = []
    for budget in budgets:
        for seed in range(draws):
            centres = StreamingKMeans(budget, random_state=seed).fit(X).cluster_centers_
            starts = {
                "central": pairwise_distances_argmin(centres, X),
                "random": np.random.default_rng(seed).choice(len(X), budget, replace=False),
            }
            for start, chosen in starts.items():
                given = np.full(len(y), -1)
                given[chosen] = y[chosen]
                one_class = len(set(y[chosen])) == 1
                predicted = y[chosen[0]] if one_class else samples.fit(X, given).transduction_
                rows.append((budget, start, seed, hidden_accuracy(predicted, y, given)))
    return pd.DataFrame(rows, columns=["labels", "start", "seed", "accuracy"])


def starts_table(table: pd.DataFrame) -> pd.DataFrame:
    groups = table.groupby(["labels", "start"]).accuracy
    mean, error = groups.mean().unstack(), groups.sem().unstack()
    gain, doubt = mean.central - mean.random, 2 * np.hypot(error.central, error.random)
    return pd.DataFrame(
        {
            "Labels": mean.index,
            "Nearest each centre": mean.central.map("{:.1f}%".format),
            "At random": mean.random.map("{:.1f}%".format),
            "Gain ± two standard errors": [
                f"{g:+.1f} ± {d:.1f}" for g, d in zip(gain, doubt, strict=True)
            ],
        }
    )
