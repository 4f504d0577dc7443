"""The harmonic solution as a careful SciPy user would write it: the baselines for whole fits."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist


def _one_hot(partial: np.ndarray) -> np.ndarray:
    return (partial[:, None] == np.unique(partial[partial != -1])).astype(float)


def dense_system(X: np.ndarray, partial: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """D_UU - W_UU and W_UL Y_L, with no copy of the large matrix."""
    free = partial == -1
    A = cdist(X[free], X[free], "sqeuclidean")
    ties = cdist(X[free], X[~free], "sqeuclidean")
    for W in (A, ties):
        np.exp(np.multiply(W, -(alpha**-2), out=W), out=W)
    np.fill_diagonal(A, 0)
    degree = A.sum(axis=1) + ties.sum(axis=1)
    np.fill_diagonal(np.negative(A, out=A), degree)
    return A, ties @ _one_hot(partial)[~free]


def cholesky(X: np.ndarray, partial: np.ndarray, alpha: float) -> np.ndarray:
    A, B = dense_system(X, partial, alpha)
    F = _one_hot(partial)
    if len(A) < 15_000:
        factor = cho_factor(A.T, lower=True, overwrite_a=True, check_finite=False)
        F[partial == -1] = cho_solve(factor, B, check_finite=False)
    else:  # OpenBLAS 0.3.30's threaded dpotrf crashes at 20,000 rows; this form works in halves
        factor = lapack.dpftrf(len(A), lapack.dtrttf(A.T)[0], overwrite_a=True)[0]
        F[partial == -1] = lapack.dpftrs(len(A), factor, B)[0]
    return F


def sparse_lu(
    X: np.ndarray, partial: np.ndarray, alpha: float, threads: int, k: int = 10
) -> np.ndarray:
    distances, near = KDTree(X).query(X, range(2, k + 2), workers=threads)
    weights = np.exp(-((distances / alpha) ** 2))
    W = sp.csr_array((weights.ravel(), near.ravel(), np.arange(len(X) + 1) * k), (len(X), len(X)))
    W = W.maximum(W.T)
    F = _one_hot(partial)
    free = partial == -1
    A = (sp.diags_array(W.sum(axis=1)) - W).tocsr()[free][:, free]
    # The symmetric ordering with no pivoting is SuperLU's quickest setting for this matrix.
    factor = splu(A.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    F[free] = factor.solve((W @ F)[free])
    return F
