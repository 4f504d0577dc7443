"""The cluster back end, on dask.distributed.

Each worker builds its own rows of tiles from the points, and keeps them. In a step, F goes out
and the workers' partial products come back, summed on the way. Workers hold nothing that cannot
be built again, so when one comes or goes, the rows are dealt anew and the step is repeated.
"""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import psutil
from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker, get_worker
from numpy.typing import DTypeLike

from lp.gemm.operator import Kernel, Operator
from lp.graphs.backend import Backend, Demands, Run
from lp.graphs.base import Graph, Job, with_fixed_last
from lp.graphs.rbf import RbfGraph
from lp.neighbors.brute_force import Nearest
from lp.neighbors.search import Neighbors, without_self
from lp.runtime.arrays import Matrix
from lp.runtime.progress import Progress

PATIENCE = 30  # seconds to wait for a scheduler, or for a first worker
_ATTEMPTS = 5
_BRANCHES = 4
_RIDES_ALONG = 8_000_000  # bytes
_MEMORY_SHARE = 0.55  # of a worker's limit: Dask starts to spill at 0.6, and pauses it at 0.8


def _threads() -> int:
    return get_worker().state.nthreads


class _Recipe(NamedTuple):
    X: np.ndarray
    gamma: float
    order: np.ndarray


class _Shard(RbfGraph):
    """A worker's part of W. The order is the client's, since machines may round differently."""

    def __init__(self, recipe: _Recipe, share: tuple[int, int], threads: int | None = None) -> None:
        super().__init__(recipe.X, recipe.gamma, threads or _threads())
        self._order = recipe.order
        self.share = share

    def __reduce__(self) -> tuple[object, ...]:
        """If Dask moves or spills a shard, the tiles stay behind."""
        return _Shard, (_Recipe(self.X, self.gamma, self._order), self.share, self.threads)

    def has_room(self, size: float) -> bool:
        limit = _MEMORY_SHARE * (get_worker().memory_manager.memory_limit or np.inf)
        return psutil.Process().memory_info().rss + size < limit and super().has_room(size)

    def multiply(self, F: np.ndarray, *, complete: bool) -> np.ndarray:
        if F.dtype == np.float32:
            return (self._rough or self._exact) @ F
        return self.operator(complete=complete) @ F

    def sum_by_group(self, groups: np.ndarray, count: int) -> np.ndarray:
        return (self._rough or self._exact).sum_by_group(groups, count)

    def run_job(self, job: Job) -> np.ndarray:
        with Progress() as progress:
            return job(self, progress)


def _search(X: Matrix, share: tuple[int, int], count: int) -> Nearest:
    first, last = (X.shape[0] * i // share[1] for i in (share[0], share[0] + 1))
    if first == last:
        return Nearest.empty(0, count)
    with Progress() as progress:
        return Neighbors(X).query(X[first:last], count, _threads(), progress)


class Cluster(Backend):
    def __init__(self, client: Client) -> None:
        self.client = client

    def check(self, demands: Demands, solver: str) -> None:
        if solver == "direct":
            raise ValueError('solver="direct" runs in one process: leave out scheduler')
        if demands.given:
            raise ValueError(
                "precomputed weights or distances, or a function's, are already in this process: "
                "leave out scheduler"
            )
        if demands.all_pairs and demands.sparse_features:
            raise ValueError("on a cluster, the full graph needs dense features: pass X.toarray()")

    def nearest(self, points: Neighbors, count: int, search: str, run: Run) -> Nearest:
        def attempt(workers: list[str]) -> list[Nearest]:
            searches = self.deal(workers, partial(_search, count=count + 1), points.X)
            return self.gather(workers, searches)

        distances, rows = map(np.concatenate, zip(*self.retrying(attempt), strict=True))
        return without_self(Nearest(distances, rows))

    def adopt(self, graph: Graph) -> Graph:
        """A sparse graph stays here: its product is quicker than sending F."""
        return _Spread(graph, self) if isinstance(graph, RbfGraph) else graph

    def send(self, value: object, workers: list[str]) -> list[object]:
        """`value` as an argument for one task on each worker."""
        if sizeof(value) * len(workers) <= _RIDES_ALONG:  # in the tasks, which saves a round trip
            return [value] * len(workers)
        # A tree of tasks, because Dask's own broadcast never ends if a worker dies during it.
        relays = self.client.scatter([value], hash=False, timeout=PATIENCE)
        for i in range(1, -(-len(workers) // _BRANCHES)):
            relays.append(self.submit(workers[i], lambda same: same, relays[i // _BRANCHES]))
        return [relays[i // _BRANCHES] for i in range(len(workers))]

    def submit(self, worker: str, function: Callable[..., object], *args: object) -> Future:
        # Without other workers allowed, a task would wait for a dead one for ever.
        return self.client.submit(
            function, *args, pure=False, workers=worker, allow_other_workers=True
        )

    def deal(
        self, workers: list[str], function: Callable[..., object], value: object
    ) -> list[Future]:
        """`function(value, share)` on each worker."""
        sent = self.send(value, workers)
        return [self.submit(w, function, sent[i], (i, len(workers))) for i, w in enumerate(workers)]

    def gather(self, workers: list[str], futures: list[Future]) -> list[Any]:
        """Dask may wait for ever for a result whose inputs died with a worker, so this watches."""

        async def watching() -> list[Any]:
            results = asyncio.ensure_future(self.client.gather(futures, asynchronous=True))
            try:
                while not (await asyncio.wait([results], timeout=0.5))[0]:
                    if gone := set(workers) - set(await self.client.nthreads(asynchronous=True)):
                        raise ConnectionError(f"lost the worker at {gone.pop()}")
                return results.result()
            finally:
                results.cancel()

        return self.client.sync(watching)

    def retrying[Result](self, attempt: Callable[[list[str]], Result]) -> Result:
        """`attempt(workers)`, again if a worker or its data is lost on the way."""
        for _ in range(_ATTEMPTS):
            if not (workers := self.client.nthreads()):
                try:
                    self.client.wait_for_workers(1, PATIENCE)
                except TimeoutError:
                    raise ConnectionError(
                        f"the scheduler at {self.client.scheduler.address} has no workers"
                    ) from None
            try:
                return attempt(sorted(workers or self.client.nthreads()))
            except (CancelledError, KilledWorker, OSError) as error:
                last: Exception = error
            except KeyError as error:  # the scheduler's, for a worker that died as it got data
                last = error
                if workers == self.client.nthreads():
                    raise
        raise ConnectionError(f"the cluster lost its work {_ATTEMPTS} times in a row") from last


class _Spread(RbfGraph):
    """The full RBF graph, as the sum of the workers' shards."""

    local = False

    def __init__(self, graph: RbfGraph, cluster: Cluster) -> None:
        super().__init__(graph.X, graph.gamma, graph.threads)
        self.cluster = cluster
        self.shards: dict[str, Future] = {}

    def _sum[Result](
        self, method: Callable[..., Result], value: object, *, first_only: bool = False
    ) -> Result:
        """The sum over the shards of `method(shard, value)`."""
        cluster = self.cluster

        def attempt(workers: list[str]) -> Result:
            shards = self.shards
            self.shards = {}  # until this attempt has succeeded, none can be trusted
            if list(shards) != workers:
                shards.clear()
                dealt = cluster.deal(workers, _Shard, _Recipe(self.X, self.gamma, self._order))
                shards = dict(zip(workers, dealt, strict=True))
            workers = workers[:1] if first_only else workers
            sent = cluster.send(value, workers)
            parts = [cluster.submit(w, method, shards[w], sent[i]) for i, w in enumerate(workers)]
            while len(parts) > _BRANCHES:
                workers = workers[::_BRANCHES]
                parts = [
                    cluster.submit(w, sum, parts[i * _BRANCHES : (i + 1) * _BRANCHES])
                    for i, w in enumerate(workers)
                ]
            first, *others = cluster.gather(list(shards), parts)
            self.shards = shards
            return sum(others, first)

        return cluster.retrying(attempt)

    def operator(self, *, complete: bool = False) -> Operator:
        return _Product(self, np.float64, complete=complete)

    def rough_operator(self) -> Operator | None:
        wanted = self._sum(lambda shard, _: shard.rough_operator() is not None, 0)
        return _Product(self, np.float32, complete=False) if wanted else None

    def coarsen(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        groups, count = with_fixed_last(self._groups, free)
        return groups, self._sum(partial(_Shard.sum_by_group, count=count), groups)

    def has_room(self, size: float) -> bool:
        return bool(self._sum(_Shard.has_room, size, first_only=True))

    def run(self, job: Job, progress: Progress) -> np.ndarray:
        return self._sum(_Shard.run_job, job, first_only=True)


class _Product(Kernel):
    def __init__(self, graph: _Spread, dtype: DTypeLike, *, complete: bool) -> None:
        super().__init__((graph.size, graph.size), dtype, 1)
        self.graph = graph
        self.complete = complete

    def multiply(self, F: np.ndarray) -> np.ndarray:
        return self.graph._sum(partial(_Shard.multiply, complete=self.complete), F)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
    try:
        yield Cluster(client)
    finally:
        client.close()
