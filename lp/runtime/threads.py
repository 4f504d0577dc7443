"""Threads for compiled kernels.

Kernels are serial and release the GIL. Each thread runs the same kernel, which claims task
numbers from a shared counter until none is left, so a task costs one atomic addition. Unlike
Numba's own threading layers, this survives both concurrent callers and a fork.
"""

import itertools
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from functools import partial
from inspect import isfunction

import numpy as np
from llvmlite import ir
from numba import types

from .compiler import jit
from .helper_threads import Helper
from .intrinsics import Context, Lowering, Signature, Typing, Values, intrinsic
from .tiers import Tiered, stand_in


@intrinsic
def _fetch_and_increment(typing: Typing, counter: types.Array) -> Lowering:
    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        address = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), emit


@stand_in(_fetch_and_increment)
def _count_alone(counter: np.ndarray) -> int:
    counter[0] += 1
    return int(counter[0]) - 1


@jit
def claim(queue: np.ndarray) -> int:
    """The next task's number, or -1 when there is none."""
    task: int = _fetch_and_increment(queue)
    return task if task < queue[1] else -1


def run_tasks(
    kernel: Callable[..., None], tasks: int, threads: int, *args: object, long: bool = False
) -> None:
    """Call `kernel(queue, *args)` on up to `threads` threads, until `tasks` tasks are done.

    The caller is one of those threads, unless the job is `long`: then it waits, so that it
    can hear Ctrl-C.
    """
    queue = np.array([0, tasks], np.int64)  # the next task, and the number of tasks
    count = min(threads, tasks) if long else min(threads, tasks) - 1
    if count > 0 and isinstance(kernel, Tiered) and kernel.runs_in_python(args):
        kernel(queue, *args)  # it holds the GIL, and its `claim` is not atomic
        return
    if count > 0 and not isfunction(kernel):
        Helper.start_polling()
    helpers = [Helper.take() for _ in range(count)]
    call = partial(kernel, queue, *args)
    try:
        for helper in helpers:
            helper.start(call)
        if not long:
            kernel(queue, *args)
        for helper in helpers:
            if long or not helper.job.cancel():  # one that never woke has nothing left to do
                helper.join()
    except BaseException:
        queue[1] = 0  # no further task is handed out
        wait(helper.job for helper in helpers if not helper.job.cancel())
        raise
    finally:
        Helper.idle += helpers


def map_tasks[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """`function` of each item, for coarse tasks that spend their time outside the GIL."""
    work = list(items)
    if threads == 1 or len(work) == 1:
        return [function(item) for item in work]
    results: dict[int, Result] = {}
    numbers = itertools.count()

    def drain(queue: np.ndarray) -> None:
        while (task := next(numbers)) < queue[1]:
            results[task] = function(work[task])

    run_tasks(drain, len(work), threads)
    return [results[task] for task in range(len(work))]
