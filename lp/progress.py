"""A progress bar that shows only once a fit has run for a while."""

import threading
import time
from typing import Any

from .kernels.compiler import last_compiled

QUIET_SECONDS = 3.0


class Progress:
    """One bar on standard error for a job's stages in turn. It clears itself at the end."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.bar: Any = None
        self.drawing = threading.Lock()  # several threads may report
        self.stage("", 1)

    def stage(self, name: str, total: float) -> None:
        self.name, self.total, self.done = name, max(total, 1e-9), 0.0
        self.advance(0)

    def advance(self, amount: float) -> None:
        self.reach(self.done + amount)

    def reach(self, done: float) -> None:
        self.done = done = max(done, self.done)  # a residual may rise for a step
        if time.monotonic() - max(self.started, last_compiled()) < QUIET_SECONDS:
            return
        with self.drawing:
            self._draw(done)

    def _draw(self, done: float) -> None:
        if self.bar is None:
            from tqdm import tqdm

            layout = "lp: {desc} {percentage:3.0f}% |{bar:30}|"
            self.bar = tqdm(desc=self.name, total=100, leave=False, miniters=0, bar_format=layout)
        percent = int(100 * min(0.99, done / self.total))
        if (self.name, percent) != (self.bar.desc, self.bar.n):
            self.bar.set_description_str(self.name, refresh=False)
            self.bar.update(percent - self.bar.n)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        if self.bar is not None:
            self.bar.close()
