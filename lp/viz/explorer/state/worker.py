"""The one thread on which the explorer fits, so that its controls never wait for a model."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Worker:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "lp-explorer")
        self._queue = threading.Condition()
        self._waiting = 0

    def submit[Result](self, job: Callable[[], Result]) -> Future[Result]:
        def run() -> Result:
            with self._queue:
                self._waiting -= 1
            return job()

        with self._queue:
            self._waiting += 1
            self._queue.notify()
        return self._pool.submit(run)

    def stays_free(self, seconds: float) -> bool:
        """For a job to call: whether no other job arrives within this time."""
        with self._queue:
            return not self._queue.wait_for(lambda: self._waiting, seconds)
