"""A narrow RBF graph as a sparse one, whose harmonic solution is the same to within 10^-15.

F_ic is the chance that a random spanning forest, rooted at the labels, joins i to class c (the
matrix-forest theorem). Dropping edges conditions on their absence, so it changes F by at most the
chance that one is present. For an edge, that chance is its weight times the effective resistance
between its ends (Kirchhoff). If both ends have a path to a label with no weight below t, that
resistance is at most n / t. So all edges below 10^-15 t / n^3 can go, however weakly a point is
tied. A cut at a fixed distance would have no such bound.
"""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from lp.gemm.centring import spread_rows

from .paths import hops_from

_ERROR = 1e-15
_UNDERFLOW = float(-np.log(np.finfo(float).tiny))
_TIES = (12, 48, 192, _UNDERFLOW)  # values of -log t, which each point tries in turn
_SAMPLE = 500


def weights(
    X: np.ndarray, gamma: float, labelled: np.ndarray, most_edges: float
) -> sp.csr_array | None:
    """exp(-gamma |x_i - x_j|^2), less the edges that cannot matter. None if too many are left."""
    tree = KDTree(X)
    margin = np.log(float(len(X)) ** 3 / _ERROR)
    W = sp.csr_array((len(X), len(X)))
    unsure = np.arange(len(X))  # the points with no known path to a label
    for tie in _TIES:
        radius = np.sqrt(min(tie + margin, _UNDERFLOW) / gamma)
        sample = X[unsure[spread_rows(len(unsure), _SAMPLE)]]
        usual_edges = tree.query_ball_point(sample, radius, return_length=True).mean()
        if usual_edges * len(unsure) > most_edges:
            return None
        more = _rows_within(tree, unsure, radius, gamma)
        W = W.maximum(more.maximum(more.T))
        strong = sp.csr_array((W.data >= np.exp(-tie), W.indices, W.indptr), W.shape, copy=True)
        strong.eliminate_zeros()
        unsure = np.flatnonzero(hops_from(strong, labelled) < 0)
        if len(unsure) == 0:
            break
    return W


def _rows_within(tree: KDTree, rows: np.ndarray, radius: float, gamma: float) -> sp.csr_array:
    """The weights from these rows to the other points within `radius`."""
    pairs = KDTree(tree.data[rows]).sparse_distance_matrix(tree, radius, output_type="ndarray")
    starts = rows[pairs["i"]].astype(np.int32)
    ends = pairs["j"].astype(np.int32)
    values = np.exp(-gamma * pairs["v"] ** 2) * (starts != ends)
    return sp.csr_array((values, (starts, ends)), (tree.n, tree.n))
