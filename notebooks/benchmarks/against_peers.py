"""Steps, whole fits and predictions, side by side with the peers."""

import gzip
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import semi_supervised

from lp.datasets import hide_labels
from lp.runtime import timing
from lp.runtime.machine import cores
from lp.viz import regions
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import samples, style
from notebooks.support.questions import against_blas, growth, peers

from . import BLOBS, Rows

FASHION = Path(os.environ.get("LP_FASHION", "/usr/share/datasets/fashion-mnist"))


def _fit_row(title: str, fits: dict[str, Any], rounds: int = 5) -> dict[str, Any]:
    times = growth.race(fits, cores(), rounds)
    ours = times.pop(growth.OURS)
    row = {
        "Work": title,
        "lp": style.duration(ours["seconds"]),
        "lp's error": f"{ours['error']:.0e}",
    }
    return (
        row
        | {name: style.against(ours["seconds"], t["seconds"]) for name, t in times.items()}
        | {
            f"{name}'s error": f"{t['error']:.1g}"
            for name, t in times.items()
            if name == growth.PEER
        }
    )


def step() -> Rows:
    table = against_blas.measure([3000, 6000, 12_000], [2, 4, 7, 10], cores(), 5, symmetric=True)
    for size, ratios in against_blas.ratios(table).faster.unstack().iterrows():
        yield {"N": f"{size:,}"} | {
            f"{count} classes": style.times(r) for count, r in ratios.items()
        }


def full() -> Rows:
    for size in (6000, 20_000):
        for features, alpha in BLOBS:
            X, _, given = samples.blobs(size, features)
            fits = growth.contestants("rbf", X, given, alpha, cores())
            if size > 6000:
                del fits[growth.PEER]
            yield _fit_row(f"{size:,} points, {features}-D, α = {alpha}", fits, 3)


def shapes() -> Rows:
    for name in samples.shape_sets():
        X, y = samples.load(name)
        yield _fit_row(name, growth.contestants("rbf", X, hide_labels(y, 0.05), 1, cores()), 25)


def knn() -> Rows:
    from scipy.spatial import KDTree

    X, _, given = samples.blobs(200_000, 2)

    def graphlearning() -> np.ndarray:
        found = KDTree(X).query(X, 11, workers=cores())[::-1]
        return np.eye(10)[peers.graphlearning_labels(found, 10, given, "laplace")]

    for alpha in (0.5, 3):
        fits = growth.contestants("knn", X, given, alpha, cores()) | {
            "GraphLearning": graphlearning
        }
        row = _fit_row(f"200,000 points, 2-D, α = {alpha}", fits)
        del row[f"{growth.PEER}'s error"]  # its graph is another one
        yield row


def _fashion() -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        files = (FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return np.concatenate(
            [np.frombuffer(gzip.decompress(f.read_bytes()), np.uint8, offset=header) for f in files]
        )

    return read("images-idx3", 16).reshape(-1, 784).astype(np.float32), read("labels-idx1", 8)


def fashion() -> Rows:
    from pynndescent import NNDescent

    from lp.neighbors.search import Neighbors
    from lp.runtime.progress import Progress

    X, y = _fashion()
    found: dict[str, np.ndarray] = {}

    def poisson(X: np.ndarray, given: np.ndarray) -> np.ndarray:
        graph = NNDescent(X, n_neighbors=11, n_jobs=cores(), random_state=0).neighbor_graph
        found["pynndescent, Poisson"] = graph[0][:, 1:]
        return peers.graphlearning_labels(graph, 10, given, "poisson")

    def ours(X: np.ndarray, given: np.ndarray) -> np.ndarray:
        return samples.fit(X, given).transduction_

    methods = {"lp": ours, "pynndescent, Poisson": poisson}
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in methods}
    for turn, given in enumerate(samples.draws(y, 6, per_class=5)):
        for name, method in methods.items():
            seconds, labels = timing.seconds(partial(method, X, given))
            runs[name] += [(seconds, hidden_accuracy(labels, y, given))] * (turn > 0)  # 0 compiles
    peer = semi_supervised.LabelPropagation("knn", n_jobs=cores())
    seconds, model = timing.seconds(partial(samples.fit, X, given, peer))
    runs["scikit-learn, k-NN (one draw)"] = [
        (seconds, hidden_accuracy(model.transduction_, y, given))
    ]

    index, generator = Neighbors(X), np.random.default_rng(0)
    found["lp"] = index.of_each(15, "auto", cores(), generator, Progress())[1]
    some = np.random.default_rng(1).choice(len(X), 2000, replace=False)
    true = index.query(X[some], 16, cores(), Progress())[1][:, 1:]
    recall = {
        name: (near[some, :, None] == true[:, None, : near.shape[1]]).any(axis=2).mean()
        for name, near in found.items()
    }
    for name, results in runs.items():
        seconds, scores = np.array(results).T
        time, first = float(np.median(seconds)), float(np.median(np.array(runs["lp"])[:, 0]))
        row = {
            "Method": name,
            "Time": style.duration(time) if name == "lp" else style.against(first, time),
        }
        yield row | {
            "Accuracy": f"{scores.mean():.1f}%",
            "Neighbour recall": f"{recall.get(name, 1):.1%}",
        }


def predict() -> Rows:
    import tracemalloc

    X, y = samples.load("D31")
    given, cells = hide_labels(y, 0.05), regions.grid(regions.frame(X), 500)
    models = {
        "lp": samples.fit(X, given, kernel="rbf", bandwidth=1),
        "scikit-learn": samples.fit(X, given, semi_supervised.LabelPropagation(gamma=1)),
    }
    tracemalloc.start()
    expected = models["lp"].predict(cells)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    runs = {name: partial(model.predict, cells) for name, model in models.items()}
    ours, theirs = (
        t["seconds"]
        for t in timing.race(runs, lambda got: (got == expected).mean() > 0.9, 3).values()
    )
    yield {
        "Work": "500 × 500 grid after D31",
        "lp": style.duration(ours),
        "lp's memory": f"{peak / 1e6:.0f} MB",
        "scikit-learn": style.against(ours, theirs),
    }
