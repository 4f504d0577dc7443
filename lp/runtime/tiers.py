"""Small inputs do not wait for the compiler: their kernels run as the Python that they are.

Vector instructions have no Python source, and some inner loops are too slow in it. Each of those
has a *stand-in*: the same operation in a line or two of NumPy.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from types import FunctionType

import numpy as np

from .compiler import inlined, jit
from .intrinsics import Compiled

ALWAYS_COMPILE = "LP_ALWAYS_COMPILE"  # an environment variable
# Sizes of a call's arrays, in all, up to which it takes a fraction of a second without compiling.
LOOP_CELLS = 100_000
NUMPY_CELLS = 1_000_000
_PATIENCE = 2.0  # seconds; about what compiling a kernel takes, so neither way wastes much
_SMALL_ROWS = 5000
_SMALL_ROWS_IF_REPEATED = 2000

_stand_ins: dict[Compiled, Compiled] = {}
_has_large_job = False  # whether this process has begun one


class Tiered:
    """A kernel that is compiled once a call is large, or its small calls have added up."""

    def __init__(self, function: Callable[..., object], most_cells: int) -> None:
        update_wrapper(self, function)
        self.py_func = function
        self.compiled = jit(function)
        self.most_cells = most_cells
        self.seconds = 0.0  # spent in Python

    @property
    def _numba_type_(self) -> object:
        """So that other kernels can call this one."""
        return self.compiled._numba_type_  # type: ignore[attr-defined]

    @cached_property
    def waits(self) -> bool:
        """Whether compiling is still put off."""
        return not _is_at_hand(self.compiled)

    def runs_in_python(self, arguments: tuple[object, ...]) -> bool:
        if not self.waits:
            return False
        is_large = _has_large_job or _cells(arguments) > self.most_cells
        if is_large or self.seconds > _PATIENCE:
            self.waits = False
        return self.waits

    def call(self, *arguments: object) -> object:
        if not self.runs_in_python(arguments):
            return self.compiled(*arguments)
        started = time.thread_time()
        with np.errstate(all="ignore"):  # as in compiled code
            result = in_python(self)(*arguments)
        self.seconds += time.thread_time() - started
        return result

    __call__: Compiled = call


def tiered(most_cells: int) -> Callable[[Callable[..., object]], Tiered]:
    """`jit`, but not for calls whose arrays have at most this many elements in all."""
    return lambda function: Tiered(function, most_cells)


def expect(rows: int, *, repeated: bool = False) -> None:
    """A larger job compiles all its kernels, so that its repeats are quick and never pause."""
    global _has_large_job
    if rows > (_SMALL_ROWS_IF_REPEATED if repeated else _SMALL_ROWS):
        _has_large_job = True


def can_wait(kernel: Compiled, cells: int) -> bool:
    """Whether NumPy should do the work of a `jit` kernel, on a matrix with this many elements."""
    return cells <= NUMPY_CELLS and not _has_large_job and not _is_at_hand(kernel)


def _is_at_hand(kernel: Compiled) -> bool:
    """Whether it needs no compiling, or the user has asked for that in any case."""
    if getattr(kernel, "overloads", None) or os.environ.get(ALWAYS_COMPILE):
        return True
    with suppress(Exception):  # Numba's private parts may have moved
        from .compile_cache import is_on_disk

        return is_on_disk(kernel)
    return False


def stand_in(kernel: Compiled) -> Callable[[Compiled], None]:
    """The decorated function takes the place of `kernel`, or of an intrinsic, in Python."""
    return lambda function: _stand_ins.update({kernel: function})


@cache
def in_python(kernel: Compiled) -> Compiled:
    """The kernel's stand-in, or else its source, which then calls the others in Python too."""
    if kernel in _stand_ins:
        return _stand_ins[kernel]
    source: FunctionType = vars(kernel)["py_func"]
    names = dict(source.__globals__)
    for name in names.keys() & source.__code__.co_names:
        used = names[name]
        if callable(used) and (used in _stand_ins or hasattr(used, "py_func")):
            names[name] = in_python(used)
    return FunctionType(source.__code__, names)


@inlined
def by_element(array: np.ndarray) -> np.ndarray:
    """The array, for a loop. Python gets a view of plain numbers, several times as quick."""
    return array


stand_in(by_element)(memoryview)


def _cells(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_cells, value))
    return value.size if isinstance(value, np.ndarray) else 0
