"""How accurate are scikit-learn and GraphLearning, at their defaults and tuned?"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse.csgraph import connected_components
from sklearn import semi_supervised
from sklearn.neighbors import NearestNeighbors

from lp.viz.demonstrations import hidden_accuracy
from notebooks.support import samples

TUNING_DRAWS, FIRST_TUNING_SEED = 3, 500
Method = Callable[[str, np.ndarray], np.ndarray]


@cache
def _neighbors(name: str) -> tuple[np.ndarray, np.ndarray]:
    X = samples.load(name)[0]
    return NearestNeighbors(n_neighbors=21).fit(X).kneighbors(X)[::-1]


def _scikit_learn(
    kind: str, name: str, given: np.ndarray, width: float = 0, **options: Any
) -> np.ndarray:
    if width:
        options["gamma"] = (width * np.median(_neighbors(name)[1][:, 7])) ** -2
    model = getattr(semi_supervised, kind)(**options)
    return samples.fit(samples.load(name)[0], given, model).transduction_


def graphlearning_labels(
    knn_data: Any, k: int, given: np.ndarray, method: str, **options: Any
) -> np.ndarray:
    import graphlearning

    known = np.flatnonzero(given != -1)
    classes, codes = np.unique(given[known], return_inverse=True)
    if method == "poisson_mbo":
        options["class_priors"] = np.bincount(codes) / len(codes)
    with warnings.catch_warnings(action="ignore"):
        W = graphlearning.weightmatrix.knn(None, k, knn_data=knn_data)
        # Poisson learning's default solver diverges on a graph in pieces; its other one works.
        if method.startswith("poisson") and connected_components(W)[0] > 1:
            options["solver"] = "gradient_descent"
        return classes[getattr(graphlearning.ssl, method)(W, **options).fit_predict(known, codes)]


def _graphlearning(k: int, method: str, name: str, given: np.ndarray, **options: Any) -> np.ndarray:
    return graphlearning_labels(_neighbors(name), k, given, method, **options)


_KINDS: dict[str, dict[str, Any]] = {
    "LabelPropagation": {},
    "LabelSpreading": {"alpha": 0.99, "max_iter": 1000},
}
_LEARNERS: list[tuple[str, str, dict[str, Any]]] = [
    ("Laplace", "laplace", {}),
    ("WNLL", "laplace", {"reweighting": "wnll"}),
    ("Poisson", "poisson", {}),
    ("PoissonMBO", "poisson_mbo", {}),
]
# Each peer's first setting is its default.
SETTINGS: dict[str, dict[str, Method]] = {
    "scikit-learn": {"rbf, gamma 20": partial(_scikit_learn, "LabelPropagation")}
    | {f"rbf, width {w}": partial(_scikit_learn, "LabelPropagation", width=w) for w in (0.35, 0.7)}
    | {
        f"{kind}, k {k}": partial(_scikit_learn, kind, kernel="knn", n_neighbors=k, **options)
        for k in (5, 10, 20)
        for kind, options in _KINDS.items()
    },
    "GraphLearning": {
        f"{title}, k {k}": partial(_graphlearning, k, method, **options)
        for k in (10, 20)
        for title, method, options in _LEARNERS
    },
}


def _score(peer: str, setting: str, name: str, given: np.ndarray) -> float:
    return hidden_accuracy(SETTINGS[peer][setting](name, given), samples.load(name)[1], given)


def measure(cases: list[list[Any]], draws: int) -> pd.DataFrame:
    """For each [set, labels a class]. The tuned setting is chosen on other draws of the set."""
    rows = []
    with Parallel(n_jobs=-1, batch_size=1) as parallel:

        def scores(peer: str, settings: list[str], name: str, given: list[np.ndarray]) -> Any:
            fits = (delayed(_score)(peer, s, name, labels) for s in settings for labels in given)
            return pd.DataFrame(np.reshape(parallel(fits), (len(settings), -1)).T, columns=settings)

        for name, per_class in cases:
            y = samples.load(name)[1]
            tuning = list(samples.draws(y, TUNING_DRAWS, FIRST_TUNING_SEED, per_class=per_class))
            scored = list(samples.draws(y, draws, per_class=per_class))
            for peer, settings in SETTINGS.items():
                tried = scores(peer, list(settings), name, tuning).mean()
                chosen = {"default": next(iter(settings)), "tuned": tried.idxmax()}
                results = scores(peer, sorted(set(chosen.values())), name, scored)
                rows += [
                    {
                        "set": name,
                        "per_class": per_class,
                        "method": f"{peer}, {kind}",
                        "setting": setting,
                    }
                    | {"accuracy": np.mean(results[setting]), "spread": np.std(results[setting])}
                    for kind, setting in chosen.items()
                ]
    return pd.DataFrame(rows)
