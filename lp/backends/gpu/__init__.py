"""The GPU back end, on PyTorch and Triton."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from lp.graphs.backend import Backend, Demands, Run
from lp.graphs.base import Graph
from lp.graphs.dense import DenseGraph
from lp.graphs.rbf import RbfGraph
from lp.graphs.sparse import SparseGraph
from lp.neighbors.brute_force import Nearest
from lp.neighbors.search import Neighbors, without_self

from . import graphs, passes
from .search import nearest


class Gpu(Backend):
    def check(self, demands: Demands, solver: str) -> None:
        if solver == "direct":
            raise ValueError('solver="direct" runs on the processor: use it with device="cpu"')
        if demands.sparse_features:
            raise ValueError('device="cuda" needs dense features: pass X.toarray(), or use "cpu"')

    def nearest(self, points: Neighbors, count: int, search: str, run: Run) -> Nearest:
        return without_self(nearest(points.X, count + 1, run.progress))

    def adopt(self, graph: Graph) -> Graph:
        if isinstance(graph, RbfGraph):
            return graphs.Rbf(graph.X, graph.gamma, graph.threads)
        if isinstance(graph, SparseGraph):
            return graphs.Sparse(
                graph.W,
                graph.threads,
                symmetric=graph.symmetric,
                points=graph.points,
                dimension=graph.dimension,
            )
        assert isinstance(graph, DenseGraph)
        return graphs.Dense(graph.W, graph.threads, symmetric=graph.symmetric)


@contextmanager
def connect(device: str) -> Iterator[Gpu]:
    if passes.INTERPRETED:
        yield Gpu()
        return
    if not torch.cuda.is_available():
        cause = "finds no NVIDIA GPU or driver" if torch.version.cuda else "was built without CUDA"
        raise RuntimeError(
            f'device="{device}" needs a GPU, but PyTorch {torch.__version__} {cause}'
        )
    if (torch.device(device).index or 0) >= (count := torch.cuda.device_count()):
        raise RuntimeError(f'there is no device "{device}": PyTorch finds {count}, counting from 0')
    try:
        with torch.cuda.device(device):
            yield Gpu()
    except torch.OutOfMemoryError as error:
        raise MemoryError(f'{error} Use fewer points, or device="cpu".') from None
