"""Slow, plain solutions that share no code with the package."""

import mpmath
import numpy as np
from scipy.spatial.distance import cdist


def rbf(X, alpha, dtype=float):
    W = np.exp(-cdist(X, X, "sqeuclidean").astype(dtype) / alpha**2)
    np.fill_diagonal(W, 0)
    return W


def knn(X, alpha, k):
    near = np.zeros((len(X), len(X)), bool)
    np.put_along_axis(near, np.argsort(cdist(X, X), axis=1)[:, 1 : k + 1], True, axis=1)
    return rbf(X, alpha) * (near | near.T)


def one_hot(partial):
    return (partial[:, None] == np.unique(partial[partial != -1])).astype(float)


def harmonic_lu(W, partial):
    """Good only where the system is well conditioned."""
    F, free = one_hot(partial), partial == -1
    laplacian = np.diag(W.sum(axis=1)) - W
    F[free] = np.linalg.solve(laplacian[free][:, free], W[free] @ F)
    return F


def harmonic_digits(X, partial, alpha, digits=700):
    """Ordinary LU, with enough digits that its cancellation does no harm."""
    F, free = one_hot(partial), np.flatnonzero(partial == -1).tolist()
    with mpmath.workdps(digits):
        W = mpmath.matrix(cdist(X, X, "sqeuclidean").tolist()).apply(
            lambda d: mpmath.exp(-d / alpha**2)
        )
        A = mpmath.matrix([[-W[i, j] for j in free] for i in free])
        for row, i in enumerate(free):
            A[row, row] = sum(W[i, j] for j in range(len(X)) if j != i)
        B = W * mpmath.matrix(F.tolist())
        F[free] = (A**-1 * mpmath.matrix([B[i, :].tolist()[0] for i in free])).tolist()
    return F


def harmonic_extended(X, partial, alpha):
    """Point-by-point elimination in long double, whose range holds weights that float64 loses."""
    order = np.argsort(X[:, 0])  # a band, so that most of each update can be skipped
    X, partial = X[order], partial[order]
    F, free = one_hot(partial).astype(np.longdouble), partial == -1
    W = rbf(X, alpha, np.longdouble)[free]
    W[np.exp(np.longdouble(-900)) > W] = 0
    W, B = W[:, free], W[:, ~free] @ F[~free]
    for k in range(len(W)):
        tied = slice(k + 1, np.flatnonzero(W[k]).max(initial=k) + 1)
        ties, total = W[k, tied].copy(), W[k, tied].sum() + B[k].sum()
        W[k] /= total
        B[k] /= total
        W[tied, tied] += np.outer(ties, W[k, tied])
        B[tied] += np.outer(ties, B[k])
    for k in reversed(range(len(W))):
        B[k] += W[k, k + 1 :] @ B[k + 1 :]
    F[free] = B
    return F[np.argsort(order)].astype(float)


def spread(W, partial, alpha):
    root = np.sqrt(W.sum(axis=1))
    F = np.linalg.solve(np.eye(len(W)) - alpha * W / np.outer(root, root), one_hot(partial))
    return F / F.sum(axis=1, keepdims=True)
