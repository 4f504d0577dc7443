"""Methods whose log-odds are a formula in the features, and logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from lp.model.softmax import softmax

from .lesson import Lesson


@dataclass(frozen=True, eq=False)
class Formula:
    features: np.ndarray  # those that it uses
    slopes: np.ndarray  # (features, classes)
    offsets: np.ndarray  # (classes,)
    curvatures: np.ndarray | None = None  # (features, classes): the factors of their squares

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        used = points if len(self.features) == points.shape[1] else points[:, self.features]
        scores = used @ self.slopes + self.offsets
        if self.curvatures is not None:
            scores += used**2 @ self.curvatures
        return softmax(scores)


def logistic_regression(lesson: Lesson, stretch: np.ndarray) -> Formula:
    """With a standard normal prior on the stretched features' slopes.

    scikit-learn's would warn where it stops early, and warnings cannot be held back in threads.
    """
    X = lesson.labelled * stretch
    shape = (X.shape[1] + 1, lesson.Y.shape[1])

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, offsets = flat.reshape(shape)[:-1], flat.reshape(shape)[-1]
        P = softmax(X @ slopes.astype(np.float32) + offsets)
        likelihoods = np.einsum("ij,ij->i", P, lesson.Y)
        loss = np.vdot(slopes, slopes) / 2 - np.log(likelihoods + 1e-300).sum()
        errors = (P - lesson.Y).astype(np.float32)
        return loss, np.vstack([X.T @ errors + slopes, errors.sum(axis=0)]).ravel()

    options = {"maxiter": 60, "ftol": 1e-4}
    found = minimize(
        loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    best = found.x.reshape(shape).astype(np.float32)
    return Formula(np.arange(X.shape[1]), best[:-1] * stretch[:, None], best[-1])
