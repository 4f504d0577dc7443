"""The default fit on Fashion-MNIST's 70,000 images, side by side with the peers."""

import gzip
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import semi_supervised

from lp.neighbors.search import Neighbors
from lp.neighbors.spatial import near_together
from lp.runtime import timing
from lp.runtime.machine import cores
from lp.runtime.progress import Progress
from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import graphlearning_peer, samples, style

from . import Rows

FOLDER = Path(os.environ.get("LP_FASHION", "/usr/share/datasets/fashion-mnist"))
_POISSON = "pynndescent, Poisson"


def _read(kind: str, header: int) -> np.ndarray:
    parts = []
    for part in ("train", "t10k"):
        content = gzip.decompress((FOLDER / f"{part}-{kind}-ubyte.gz").read_bytes())
        parts.append(np.frombuffer(content, np.uint8, offset=header))
    return np.concatenate(parts)


def _descent(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point and its ten neighbours, and their distances."""
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=11, n_jobs=cores(), random_state=0).neighbor_graph


def _runs(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """The seconds and accuracy of each method on each draw."""

    def ours(given: np.ndarray) -> np.ndarray:
        return samples.fit(X, given).transduction_

    def poisson(given: np.ndarray) -> np.ndarray:
        near, distances = _descent(X)
        return graphlearning_peer.labels(near, distances, 10, given, "poisson")

    def scikit_learn(given: np.ndarray) -> np.ndarray:
        model = semi_supervised.LabelPropagation("knn", n_jobs=cores())
        return samples.fit(X, given, model).transduction_

    warm_up, *draws = samples.draws(y, 6, per_class=5)
    methods = {"lp": ours, _POISSON: poisson}
    for method in methods.values():
        method(warm_up)  # compiles
    jobs = [(name, method, given) for given in draws for name, method in methods.items()]
    jobs.append(("scikit-learn, k-NN (one draw)", scikit_learn, draws[-1]))
    rows = []
    for name, method, given in jobs:
        seconds, labels = timing.seconds(partial(method, given))
        rows.append((name, seconds, hidden_accuracy(labels, y, given)))
    return pd.DataFrame(rows, columns=["method", "seconds", "accuracy"])


def _recalls(X: np.ndarray) -> dict[str, float]:
    """The share of the true neighbours that each approximate search finds, on 2,000 points."""
    X = X[near_together(X, cores())]  # as in a fit
    index = Neighbors(X)
    found = {
        "lp": index.of_each(15, "auto", cores(), np.random.default_rng(0), Progress())[1],
        _POISSON: _descent(X)[0][:, 1:],
    }
    some = np.random.default_rng(1).choice(len(X), 2000, replace=False)
    true = index.query(X[some], 16, cores(), Progress())[1][:, 1:]
    recalls = {}
    for name, near in found.items():
        matches = near[some, :, None] == true[:, None, : near.shape[1]]
        recalls[name] = matches.any(axis=2).mean()
    return recalls


def rows() -> Rows:
    X = _read("images-idx3", header=16).reshape(-1, 784).astype(np.float32)
    y = _read("labels-idx1", header=8)
    runs = _runs(X, y).groupby("method", sort=False)
    seconds = runs.seconds.median()
    recalls = _recalls(X)
    ours = seconds["lp"]
    for name, accuracy in runs.accuracy.mean().items():
        yield {
            "Method": name,
            "Time": style.duration(ours) if name == "lp" else style.against(ours, seconds[name]),
            "Accuracy": f"{accuracy:.1f}%",
            "Neighbour recall": f"{recalls.get(name, 1):.1%}",  # scikit-learn's search is exact
        }
