"""Fits on networks with hubs, beside scikit-network and networkx, and on directed networks."""

import json
import sys
import warnings
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

import lp
from lp.datasets import hide_labels, network_with_hubs
from lp.runtime import timing
from notebooks.support import processes, style

from . import Rows

type Fits = dict[str, Callable[[], np.ndarray]]


def labelled_hubs(size: int) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """The network, its classes, and 20 labels of each."""
    W, y = network_with_hubs(size, [0.25] * 4, random_state=1)
    return W, y, hide_labels(y, per_class=20)


def _propagated(network: object, given: object, n_jobs: int = 1) -> np.ndarray:
    model = lp.LabelPropagation("precomputed", n_jobs=n_jobs)
    model.fit(network, given)  # type: ignore[arg-type]
    assert model.converged_
    return model.transduction_


def _raced(work: str, fits: Fits, y: np.ndarray, rounds: int) -> dict[str, str]:
    accuracies = []

    def check(found: np.ndarray) -> bool:
        accuracies.append((found == y).mean())
        return len(found) == len(y)

    with warnings.catch_warnings(action="ignore"):
        times = timing.race(fits, check, rounds)
    ours = times["LabelPropagation"]["seconds"]
    row = {"Network": work}
    for (name, taken), accuracy in zip(times.items(), accuracies, strict=True):
        seconds = taken["seconds"]
        shown = style.against(ours, seconds) if name == "The peer" else style.duration(seconds)
        row[name] = f"{shown}, {accuracy:.1%}"
    return row


def _as_matrix(size: int) -> dict[str, str]:
    from sknetwork.classification import DiffusionClassifier

    W, y, given = labelled_hubs(size)
    theirs = sp.csr_matrix(W)
    fits: Fits = {
        "LabelPropagation": lambda: _propagated(W, given),
        "The peer": lambda: DiffusionClassifier().fit_predict(theirs, given),
        "lp on every core": lambda: _propagated(W, given, n_jobs=-1),
        "AutoLabeller": lambda: lp.AutoLabeller().fit_predict(None, given, network=W),
    }
    return _raced(f"{size:,} nodes, beside scikit-network", fits, y, rounds=3)


def _as_graph(size: int) -> dict[str, str]:
    import networkx as nx

    W, y, given = labelled_hubs(size)
    G = nx.empty_graph(size)
    G.add_edges_from(np.transpose(W.nonzero()).tolist())
    labels = {node: given[node] for node in np.flatnonzero(given >= 0).tolist()}
    nx.set_node_attributes(G, labels, "label")
    fits: Fits = {
        "LabelPropagation": lambda: _propagated(G, labels),
        "The peer": lambda: np.array(nx.node_classification.local_and_global_consistency(G)),
        "lp on every core": lambda: _propagated(G, labels, n_jobs=-1),
        "AutoLabeller": lambda: lp.AutoLabeller().fit_predict(None, labels, network=G),
        "networkx's harmonic": lambda: np.array(nx.node_classification.harmonic_function(G)),
    }
    return _raced(f"{size:,} nodes, beside networkx", fits, y, rounds=1)


def hubs() -> Rows:
    yield _as_matrix(100_000)
    yield _as_matrix(1_000_000)
    yield _as_graph(100_000)


def _fit_directed(size: int) -> dict[str, float]:
    generator = np.random.default_rng(1)
    for nodes in (5000, size):  # the first loads the kernels
        W = sp.csr_array((np.ones(5 * nodes), generator.integers(nodes, size=(2, 5 * nodes))))
        W.resize(nodes, nodes)
        given = np.r_[np.arange(20) % 4, np.full(nodes - 20, -1)]
        model = lp.LabelPropagation("precomputed")
        seconds = timing.seconds(lambda: model.fit(W, given))[0]  # noqa: B023
    assert model.converged_
    return {"seconds": seconds, "sweeps": model.n_iter_}


def directed() -> Rows:
    for size in (12_000, 15_000, 100_000, 1_000_000):
        printed, peak = processes.with_peak([sys.executable, "-m", __name__, str(size)])
        found = json.loads(printed)
        yield {
            "Nodes": f"{size:,}",
            "Fit": style.duration(found["seconds"]),
            "Sweeps": str(found["sweeps"]),
            "Peak memory": f"{peak / 1e9:.2f} GB",
        }


if __name__ == "__main__":
    print(json.dumps(_fit_directed(int(sys.argv[1]))))
