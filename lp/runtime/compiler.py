"""One way to compile: serial, free of the GIL, and cached on disk."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numba
from numba.core import event

from .intrinsics import Compiled


def jit(function: Callable[..., object]) -> Compiled:
    """Compile `function`. Sums may be reordered and fused; NaN and infinity keep their meaning."""
    compiled = numba.njit(  # type: ignore[call-overload]
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"contract", "reassoc"},
        no_cfunc_wrapper=True,
    )
    # If no cache folder is writable, or Numba's private parts have moved, each process compiles.
    with suppress(Exception):
        from .compile_cache import attach

        attach(compiled, function)
    return compiled


def inlined(function: Callable[..., object]) -> Compiled:
    """A part of a kernel, pasted into its callers.

    With real calls, LLVM would optimize the micro-kernel once for each level above it, which takes
    a second each time.
    """
    return numba.njit(function, inline="always")


def in_order(function: Callable[..., object]) -> Compiled:
    """A part of a kernel that rounds exactly as Python does, for sums whose ties matter."""
    return numba.njit(function, error_model="numpy", fastmath=False)


class _Notice(event.Listener):
    said = False
    ended = 0.0

    def on_start(self, started: event.Event) -> None:
        if not _Notice.said and started.data["dispatcher"].__module__.startswith("lp."):
            _Notice.said = True
            print(
                "lp: compiling kernels for this processor; later runs reuse them", file=sys.stderr
            )

    def on_end(self, ended: event.Event) -> None:
        _Notice.ended = time.monotonic()


def last_compiled() -> float:
    """When, by `time.monotonic`, an announced compilation last ended."""
    return _Notice.ended


@contextmanager
def announce_compiling() -> Iterator[None]:
    """Explain the pause, once a process, if code in this block has to be compiled."""
    with event.install_listener("numba:compile", _Notice()):
        yield
