"""Bringing batches to where they are assigned, while the batch before is still being worked on."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, Queue
from typing import Any

import numpy as np

from lp.neighbors.centres import Points


@contextmanager
def placing(device: str, threads: int) -> Iterator[Callable[[np.ndarray], Points]]:
    """Yields the function that puts a batch on `device`."""
    if device == "cpu":
        yield partial(Points, threads=threads)
        return
    from lp import backends

    with backends.connect(device, None):
        from .gpu import Copier

        yield Copier(threads)


def ahead[Item](items: Iterable[Item]) -> Iterator[Item]:
    """The same items and errors, made by another thread that runs up to two items ahead."""
    ready: Queue[Any] = Queue(1)
    wanted, end = True, object()

    def produce() -> None:
        try:
            for item in items:
                ready.put(item)
                if not wanted:
                    return
            ready.put(end)
        except BaseException as error:
            ready.put(error)

    threading.Thread(target=produce, name="lp reader", daemon=True).start()  # a pipe may never end
    try:
        while (item := ready.get()) is not end:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        wanted = False
        with suppress(Empty):
            ready.get_nowait()
