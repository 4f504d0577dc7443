"""Progress on standard error, which shows only once a job has run for a while."""

import math
import sys
import threading
import time
from typing import Self

from .compiler import last_compiled

QUIET_SECONDS = 3.0
SECONDS_BETWEEN_LINES = 5.0


class _Bar:
    """For a terminal or a notebook. It clears itself at the end."""

    def __init__(self, stage: str) -> None:
        from tqdm import tqdm

        layout = "lp: {desc} {percentage:3.0f}% |{bar:30}|"
        self.bar = tqdm(desc=stage, total=100, leave=False, miniters=0, bar_format=layout)

    def show(self, stage: str, percent: int) -> None:
        if (stage, percent) != (self.bar.desc, self.bar.n):
            self.bar.set_description_str(stage, refresh=False)
            self.bar.update(percent - self.bar.n)

    def close(self) -> None:
        self.bar.close()


class _Lines:
    """For a log file, where every redraw of a bar would stay."""

    def __init__(self) -> None:
        self.last_line = ""
        self.last_time = -math.inf

    def show(self, stage: str, percent: int) -> None:
        line = f"lp: {stage} {percent}%"
        if line != self.last_line and time.monotonic() - self.last_time >= SECONDS_BETWEEN_LINES:
            print(line, file=sys.stderr, flush=True)
            self.last_line = line
            self.last_time = time.monotonic()

    def close(self) -> None:
        pass


def _can_redraw() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or sys.stderr.isatty()


class Progress:
    """Reports a job's stages in turn."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.display: _Bar | _Lines | None = None
        self.drawing = threading.Lock()  # several threads may report
        self.stage("", 1)

    @classmethod
    def silent(cls) -> Self:
        """For a job within a job."""
        progress = cls()
        progress.started = math.inf
        return progress

    def stage(self, name: str, total: float) -> None:
        self.name = name
        self.total = max(total, 1e-9)
        self.done = 0.0
        self.advance(0)

    def advance(self, amount: float) -> None:
        self.reach(self.done + amount)

    def reach(self, done: float) -> None:
        self.done = max(done, self.done)  # a residual may rise for a step
        waited = time.monotonic() - max(self.started, last_compiled())
        if waited < QUIET_SECONDS or sys.stderr is None:
            return
        with self.drawing:
            if self.display is None:
                self.display = _Bar(self.name) if _can_redraw() else _Lines()
            self.display.show(self.name, int(100 * min(0.99, self.done / self.total)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.display is not None:
            self.display.close()
