"""Choosing a back end. PyTorch, Triton and Dask are imported only when one asks for them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lp.graphs.backend import Backend
from lp.runtime.extras import require


@contextmanager
def connect(device: str, scheduler: str | None) -> Iterator[Backend]:
    if not (isinstance(device, str) and re.fullmatch(r"cpu|cuda(:\d+)?", device)):
        raise ValueError(f'device must be "cpu", "cuda" or one like "cuda:1", not {device!r}')
    if scheduler is not None:
        if not (isinstance(scheduler, str) and scheduler):
            raise ValueError(
                f"scheduler must be an address, such as client.scheduler.address, not {scheduler!r}"
            )
        if device != "cpu":
            raise ValueError("give device or scheduler, not both: workers use their processors")
        require("scheduler", "cluster", "distributed")
        from . import cluster

        with cluster.connect(scheduler) as backend:
            yield backend
    elif device != "cpu":
        require(f'device="{device}"', "gpu", "torch", "triton")
        from . import gpu

        with gpu.connect(device) as backend:
            yield backend
    else:
        yield Backend()
