"""lp against SciPy and scikit-learn on a whole fit: for growth.ipynb and the benchmark."""

from collections.abc import Callable

import numpy as np
from sklearn import semi_supervised

from lp import LabelPropagation
from lp.runtime import timing
from lp.runtime.blas_limits import blas_threads
from lp.viz.demonstrations import fit_quietly

from . import recipes

OURS = "lp"
RECIPE = "SciPy recipe"
PEER = "scikit-learn"

type Fits = dict[str, Callable[[], np.ndarray]]


def contestants(kernel: str, X: np.ndarray, given: np.ndarray, alpha: float, threads: int) -> Fits:
    """Functions that return F. scikit-learn's k-NN graph is directed and has no weights."""

    def ours() -> np.ndarray:
        model = LabelPropagation(kernel, bandwidth=alpha, n_jobs=threads)
        return fit_quietly(model, X, given).label_distributions_

    def recipe() -> np.ndarray:
        if kernel == "rbf":
            return recipes.cholesky(X, given, alpha)
        return recipes.sparse_lu(X, given, alpha, threads)

    def peer() -> np.ndarray:
        model = semi_supervised.LabelPropagation(
            kernel, gamma=alpha**-2, n_neighbors=10, n_jobs=threads
        )
        return fit_quietly(model, X, given).label_distributions_

    return {OURS: ours, RECIPE: recipe, PEER: peer}


def race(fits: Fits, threads: int, rounds: int) -> dict[str, dict[str, float]]:
    """Times, and each F's `error`: its distance from the recipe's, or else from ours.

    Ours is timed only if it is within 1e-6. scikit-learn stops early, so it cannot be checked.
    A peer that takes over a second runs once.
    """
    times = {}
    answers = {}
    with blas_threads(threads):
        for name, fit in fits.items():
            seconds, answers[name] = timing.seconds(fit)
            times[name] = timing.summary([seconds])
        exact = answers.get(RECIPE, answers[OURS])
        if not timing.close_to(exact, 1e-6)(answers[OURS]):
            raise AssertionError("lp and the SciPy recipe disagree")
        again = {name: fits[name] for name in fits if name == OURS or times[name]["seconds"] < 1}
        times |= timing.race(
            again, lambda F: F.shape == exact.shape, rounds, 0.05, timing.BLAS_SETTLES
        )
    for name, F in answers.items():
        times[name]["error"] = float(np.abs(F - exact).max())
    return times
