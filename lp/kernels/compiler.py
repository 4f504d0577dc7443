"""One way to compile: serial, free of the GIL, and cached on disk."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event


@cache
def _source_digest(home: Path) -> str:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for folder in sorted({home, *(package / name for name in ("kernels", "graphs", "solvers"))}):
        for file in sorted(folder.glob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


class _PackageCache(caching.FunctionCache):
    """Numba's own cache misses a change to a callee in another file."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        home = Path(self._py_func.__code__.co_filename).parent
        return (*super()._index_key(sig, codegen), _source_digest(home))


def jit(function: Callable[..., Any]) -> Any:
    """Compile `function`. Sums may be reordered and fused; NaN and infinity keep their meaning."""
    compiled = numba.njit(  # type: ignore[call-overload]
        function,
        nogil=True,
        error_model="numpy",
        fastmath={"contract", "reassoc"},
        no_cfunc_wrapper=True,
    )
    with suppress(RuntimeError):  # no cache folder is writable: compile in each process
        compiled._cache = _PackageCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a kernel, pasted into its callers. Each level of real calls would optimize the
    micro-kernel below it all over again, which takes a second."""
    return numba.njit(function, inline="always")


class _Notice(event.Listener):
    said = False
    ended = 0.0

    def on_start(self, started: Any) -> None:
        if not _Notice.said and started.data["dispatcher"].__module__.startswith("lp."):
            _Notice.said = True
            print(
                "lp: compiling kernels for this processor; later runs reuse them", file=sys.stderr
            )

    def on_end(self, ended: Any) -> None:
        _Notice.ended = time.monotonic()


def last_compiled() -> float:
    """When, by `time.monotonic`, an announced compilation last ended."""
    return _Notice.ended


@contextmanager
def announce_compiling() -> Iterator[None]:
    """Explain the pause, once a process, if code in this block has to be compiled."""
    with event.install_listener("numba:compile", _Notice()):
        yield
