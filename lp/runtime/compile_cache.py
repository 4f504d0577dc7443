"""Compiled code on disk. This is the only file that rests on private parts of Numba.

If they move, importing it or `attach` raises, and the kernels are compiled in every process.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from numba.core.caching import FunctionCache

from .intrinsics import Compiled

# The folders of the core that hold compiled code, or constants that are compiled into it.
SHARED_FOLDERS = (
    "runtime",
    "gemm",
    "operators",
    "kernels",
    "neighbors",
    "graphs",
    "solvers",
    "model",
)

_numbas_key = FunctionCache._index_key  # without this hook, stale code would be loaded


@cache
def source_digest(home: Path) -> str:
    """Changes whenever the compiled code in the folder `home`, or any that it may call, does."""
    package = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for folder in sorted({home, *(package / name for name in SHARED_FOLDERS)}):
        for file in sorted(folder.glob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


class _PackageCache(FunctionCache):
    """Numba's own cache misses a change to a callee in another file, and trusts damaged files."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self.home = Path(function.__code__.co_filename).parent

    def _index_key(self, *arguments: object) -> object:
        return _numbas_key(self, *arguments), source_digest(self.home)

    def load_overload(self, *arguments: object) -> object:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(Exception):
                self.flush()  # so that the code which is compiled next can be saved
            return None

    def save_overload(self, *arguments: object) -> None:
        with suppress(Exception):  # a full disk must not fail a fit
            super().save_overload(*arguments)

    def has_any(self) -> bool:
        digest = source_digest(self.home)
        return any(key[-1] == digest for key in self._cache_file._load_index())


def attach(compiled: Compiled, function: Callable[..., object]) -> None:
    vars(compiled)["_cache"] = _PackageCache(function)


def is_on_disk(compiled: Compiled) -> bool:
    """Whether an earlier process compiled this kernel from today's source."""
    return bool(vars(compiled)["_cache"].has_any())
