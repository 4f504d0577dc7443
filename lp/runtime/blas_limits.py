"""How many threads the BLAS library may use."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from threadpoolctl import ThreadpoolController

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_MANY_THREADS, _ONE_THREAD = 0, 1  # Accelerate's BLAS_THREADING


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy loads its own copy of BLAS)

    return ThreadpoolController().select(user_api="blas")


@cache
def accelerate() -> ctypes.CDLL | None:
    """Apple's BLAS, which threadpoolctl cannot see. Before macOS 15 it has no switch."""
    if sys.platform == "darwin":
        with suppress(OSError):
            library = ctypes.CDLL(_ACCELERATE)
            return library if hasattr(library, "BLASSetThreading") else None
    return None


@contextmanager
def _accelerate_threads(count: int) -> Iterator[None]:
    """Accelerate can only be switched between one thread and many, and for the calling thread."""
    with ExitStack() as restore:
        if library := accelerate():
            restore.callback(library.BLASSetThreading, library.BLASGetThreading())
            library.BLASSetThreading(_ONE_THREAD if count == 1 else _MANY_THREADS)
        yield


class _SharedLimit:
    """Other libraries' count is process-wide: the first caller in sets it, the last restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.restore = ExitStack()


_limit = _SharedLimit()


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Limit BLAS. Its idle threads spin after a call, and would take cores from ours."""
    limit = _limit
    with limit.lock:
        if limit.users == 0:
            limit.restore.enter_context(_controller().limit(limits=count))
        limit.users += 1
    try:
        with _accelerate_threads(count):
            yield
    finally:
        with limit.lock:
            limit.users -= 1
            if limit.users == 0:
                limit.restore.close()


def _forget_parent() -> None:
    global _limit
    _limit = _SharedLimit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
