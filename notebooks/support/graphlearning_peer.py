"""Calling GraphLearning: for peers.ipynb and the benchmark."""

import warnings

import numpy as np
from scipy.sparse.csgraph import connected_components


def labels(
    near: np.ndarray,
    distances: np.ndarray,
    k: int,
    given: np.ndarray,
    method: str,
    **options: object,
) -> np.ndarray:
    """Each point's class. A row of `near` is a point itself, then at least k of its neighbours."""
    import graphlearning  # only `make peers` and `make bench` install it

    known = np.flatnonzero(given != -1)
    classes, codes = np.unique(given[known], return_inverse=True)
    if method == "poisson_mbo":
        options["class_priors"] = np.bincount(codes) / len(codes)
    with warnings.catch_warnings(action="ignore"):
        W = graphlearning.weightmatrix.knn(None, k, knn_data=(near, distances))
        # Poisson learning's default solver diverges on a graph in pieces; its other one works.
        if method.startswith("poisson") and connected_components(W)[0] > 1:
            options["solver"] = "gradient_descent"
        learner = getattr(graphlearning.ssl, method)(W, **options)
        return classes[learner.fit_predict(known, codes)]
