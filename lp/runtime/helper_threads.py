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

import numpy as np
from numba import types

from .compiler import jit
from .intrinsics import Compiled

_POLL_NANOSECONDS = 1_000_000
_POSTED, _FINISHED = range(2)  # places in a helper's counts of jobs
_CALLER, _HELPER = range(2)
_CLOCK = getattr(time, "CLOCK_MONOTONIC", None)  # Windows has neither it nor sched_yield
_yield_core: Compiled = types.ExternalFunction("sched_yield", types.int32())
_read_clock: Compiled = types.ExternalFunction(
    "clock_gettime", types.int32(types.int32, types.uintp)
)


@jit
def _poll(counts: np.ndarray, now: np.ndarray, side: int) -> None:
    """Wait a moment without sleeping: the caller for its job to end, the helper for its next."""
    is_helper = side == _HELPER
    if is_helper:
        counts[_FINISHED] += 1
    start = -1
    while (counts[_POSTED] > counts[_FINISHED]) != is_helper:
        _yield_core()
        _read_clock(_CLOCK, now.ctypes.data)
        nanoseconds = now[0] * 1_000_000_000 + now[1]
        if start < 0:
            start = nanoseconds
        if nanoseconds - start > _POLL_NANOSECONDS:
            return
    if is_helper:
        for _ in range(16):  # time for the caller to release the GIL, or this thread would sleep
            _yield_core()


class Helper:
    """Belongs to one caller from `take()` until it is put back in `idle`."""

    idle: list[Helper] = []
    polls = False

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Future[None], Callable[[], None]]] = SimpleQueue()
        self.job: Future[None] = Future()
        self.counts = np.zeros(2, np.int64)
        self.clocks = np.zeros((2, 2), np.int64)
        threading.Thread(target=self._serve, name="lp", daemon=True).start()

    @classmethod
    def take(cls) -> Helper:
        try:
            return cls.idle.pop()
        except IndexError:
            return cls()

    @classmethod
    def start_polling(cls) -> None:
        """Polling is compiled code, so it waits until the jobs are too."""
        if not cls.polls and _CLOCK is not None:
            # This compiles it here: a fork must not find a helper holding Numba's lock.
            _poll(np.zeros(2, np.int64), np.zeros(2, np.int64), _CALLER)
            cls.polls = True

    def start(self, call: Callable[[], None]) -> None:
        self.job = Future()
        # On a busy machine cancelled jobs queue up, and must not keep their arrays alive.
        calls = [call]
        self.job.add_done_callback(lambda _: calls.clear())
        self.jobs.put((self.job, lambda: calls.pop()()))
        self.counts[_POSTED] += 1

    def join(self) -> None:
        """Wait for the job, and raise what it raised."""
        self._wait(_CALLER)
        self.job.result()

    def _wait(self, side: int) -> None:
        if self.polls:
            _poll(self.counts, self.clocks[side], side)
        elif side == _HELPER:
            self.counts[_FINISHED] += 1

    def _serve(self) -> None:
        while True:
            self._run(*self.jobs.get())
            self._wait(_HELPER)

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
