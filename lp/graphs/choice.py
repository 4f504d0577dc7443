"""From the estimator's options to a kind of graph."""

from .distances import Distances
from .kinds import (
    Automatic,
    FullRbf,
    FunctionWeights,
    GivenWeights,
    GraphKind,
    KernelFunction,
    KnnRbf,
)
from .points import Points

KERNELS = ("auto", "rbf", "knn", "precomputed")
METRICS = ("euclidean", "cosine", "precomputed")


def graph_kind(
    kernel: str | KernelFunction,
    metric: str,
    bandwidth: float | None,
    n_neighbors: int | None,
    search: str,
) -> GraphKind:
    if metric == "precomputed" and (callable(kernel) or kernel == "precomputed"):
        raise ValueError(
            'metric="precomputed" says that X holds distances, and this kernel that it does not: '
            "leave out kernel for distances, or metric for weights"
        )
    if callable(kernel):
        return FunctionWeights(kernel)
    if kernel == "precomputed":
        return GivenWeights()
    geometry = Distances() if metric == "precomputed" else Points(metric, search)
    if kernel == "auto" and bandwidth is None:
        return Automatic(geometry, n_neighbors)
    # The automatic graph has no bandwidth, so giving one asks for the assignment's weights.
    if kernel == "knn" or (kernel == "auto" and n_neighbors is not None):
        return KnnRbf(geometry, n_neighbors, bandwidth)
    return FullRbf(geometry, bandwidth)
