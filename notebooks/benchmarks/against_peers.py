"""Steps, whole fits and predictions, side by side with the peers."""

import tracemalloc
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from sklearn import semi_supervised

from lp.datasets import hide_labels
from lp.kernels import prepare
from lp.runtime import timing
from lp.runtime.machine import cores
from lp.viz import regions
from lp.viz.demonstrations import random_labels, transitions
from notebooks.support import blas_race, fit_race, graphlearning_peer, samples, style

from . import BLOBS, Row, Rows

_PEERS_ERROR = f"{fit_race.PEER}'s error"


def _step_row(size: int) -> Row:
    W = transitions(size)
    W = W + W.T
    packed = prepare(W, symmetric=True)
    row = {"N": f"{size:,}"}
    for classes in (2, 4, 7, 10):
        times = blas_race.race(packed, W, W, random_labels(size, classes), cores(), rounds=5)
        ours = times.pop(blas_race.OURS)["seconds"]
        faster_form = min(time["seconds"] for time in times.values())
        row[f"{classes} classes"] = style.times(faster_form / ours)
    return row


def step() -> Rows:
    for size in (3000, 6000, 12_000):
        yield _step_row(size)


def _fit_row(title: str, fits: fit_race.Fits, rounds: int) -> Row:
    times = fit_race.race(fits, cores(), rounds)
    ours = times.pop(fit_race.OURS)
    row = {
        "Work": title,
        "lp": style.duration(ours["seconds"]),
        "lp's error": f"{ours['error']:.0e}",
    }
    for name, theirs in times.items():
        row[name] = style.against(ours["seconds"], theirs["seconds"])
    if fit_race.PEER in times:
        row[_PEERS_ERROR] = f"{times[fit_race.PEER]['error']:.1g}"
    return row


def full() -> Rows:
    for size in (6000, 20_000):
        for features, alpha in BLOBS:
            X, _, given = samples.blobs(size, features)
            fits = fit_race.contestants("rbf", X, given, alpha, cores())
            if size > 6000:
                del fits[fit_race.PEER]
            yield _fit_row(f"{size:,} points, {features}-D, α = {alpha}", fits, rounds=3)


def shapes() -> Rows:
    for name in samples.shape_sets():
        X, y = samples.load(name)
        fits = fit_race.contestants("rbf", X, hide_labels(y, 0.05), 1, cores())
        yield _fit_row(name, fits, rounds=25)


def knn() -> Rows:
    X, _, given = samples.blobs(200_000, 2)

    def graphlearning() -> np.ndarray:
        distances, near = KDTree(X).query(X, 11, workers=cores())
        return np.eye(10)[graphlearning_peer.labels(near, distances, 10, given, "laplace")]

    for alpha in (0.5, 3):
        fits = fit_race.contestants("knn", X, given, alpha, cores())
        fits["GraphLearning"] = graphlearning
        row = _fit_row(f"{len(X):,} points, 2-D, α = {alpha}", fits, rounds=5)
        del row[_PEERS_ERROR]  # it solves a different graph
        yield row


def predict() -> Rows:
    X, y = samples.load("D31")
    given = hide_labels(y, 0.05)
    cells = regions.grid(regions.frame(X), 500)
    models = {
        "lp": samples.fit(X, given, kernel="rbf", bandwidth=1),
        "scikit-learn": samples.fit(X, given, semi_supervised.LabelPropagation(gamma=1)),
    }
    tracemalloc.start()
    expected = models["lp"].predict(cells)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    runs = {name: partial(model.predict, cells) for name, model in models.items()}
    times = timing.race(runs, lambda got: (got == expected).mean() > 0.9, rounds=3)
    ours = times["lp"]["seconds"]
    yield {
        "Work": "500 × 500 grid after D31",
        "lp": style.duration(ours),
        "lp's memory": f"{peak / 1e6:.0f} MB",
        "scikit-learn": style.against(ours, times["scikit-learn"]["seconds"]),
    }
