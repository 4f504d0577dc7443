"""Putting batches on their device, and reading the next ones while one is worked on."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, Queue

import numpy as np

from lp.neighbors.centres import Points

type Place = Callable[[np.ndarray], Points]  # puts a batch on the device


@contextmanager
def placing(device: str, threads: int) -> Iterator[Place]:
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
    ready: Queue[Item | BaseException] = Queue(1)
    end = StopIteration()
    wanted = True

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
        with suppress(Empty):  # makes room, in case the thread is waiting to put an item
            ready.get_nowait()
