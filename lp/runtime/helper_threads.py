"""Helper threads that stay awake for a moment between jobs.

Waking a sleeping thread can take as long as a whole small step, and the system often wakes it on
the caller's own core. A loop's next step comes within microseconds, so both sides poll first.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import numpy as np
from numba import types

from .compiler import jit

_POLL_NANOSECONDS = 1_000_000
_POSTED, _FINISHED = 0, 1
_CLOCK = getattr(time, "CLOCK_MONOTONIC", None)  # Windows has neither it nor sched_yield
_yield_core: Any = types.ExternalFunction("sched_yield", types.int32())
_read_clock: Any = types.ExternalFunction("clock_gettime", types.int32(types.int32, types.uintp))


@jit
def _poll(counts: np.ndarray, now: np.ndarray, finished_one: bool) -> None:
    """The caller polls until no job is open. A helper, which has `finished_one`, until one is."""
    if finished_one:
        counts[_FINISHED] += 1
    start = -1
    while (counts[_POSTED] > counts[_FINISHED]) != finished_one:
        _yield_core()
        _read_clock(_CLOCK, now.ctypes.data)
        nanoseconds = now[0] * 1_000_000_000 + now[1]
        start = nanoseconds if start < 0 else start
        if nanoseconds - start > _POLL_NANOSECONDS:
            return
    for _ in range(16 * finished_one):  # asking for the GIL before it is free would mean sleep
        _yield_core()


class Helper:
    """Belongs to one caller from `take()` until it is put back in `idle`."""

    idle: list[Helper] = []

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Future[None], Callable[[], None]]] = SimpleQueue()
        self.job: Future[None] = Future()
        self.counts, self.clocks = np.zeros(2, np.int64), np.zeros((2, 2), np.int64)
        self._wait(False)  # compiles here: a fork must not find the thread holding Numba's lock
        threading.Thread(target=self._serve, name="lp", daemon=True).start()

    @classmethod
    def take(cls) -> Helper:
        try:
            return cls.idle.pop()
        except IndexError:
            return cls()

    def start(self, call: Callable[[], None]) -> None:
        self.job = Future()
        self.jobs.put((self.job, call))
        self.counts[_POSTED] += 1

    def join(self) -> None:
        """Wait for the job, and raise what it raised."""
        self._wait(False)
        self.job.result()

    def _wait(self, finished_one: bool) -> None:
        if _CLOCK is not None:
            _poll(self.counts, self.clocks[int(finished_one)], finished_one)

    def _serve(self) -> None:
        while True:
            self._run(*self.jobs.get())
            self._wait(True)

    @staticmethod
    def _run(job: Future[None], call: Callable[[], None]) -> None:
        if job.set_running_or_notify_cancel():
            try:
                call()
                job.set_result(None)
            except BaseException as error:
                job.set_exception(error)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Helper.idle.clear)
