"""The vector arithmetic of one example, on float32 rows padded to whole cache lines.

An example meets GROUP targets at a time, so that its own vector is loaded once for them all.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lp.runtime.machine import CACHE_LINE
from lp.runtime.vectors import INDEX, Vectors

GROUP = 6  # the true word, and the usual five false ones
ROW_MULTIPLE = CACHE_LINE // 4
_intrinsic: Any = intrinsic  # its callers pass no typing context, which mypy would ask for


def _emitter(body: Callable[..., None]) -> Callable[..., None]:
    """Hands `body` each array as a pointer, and the length of a row of the first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [
            context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, args, strict=True)
        ]
        width = builder.extract_value(values[0].shape, 1)
        plain = (value if isinstance(value, ir.Value) else value.data for value in values)
        body(Vectors(builder, ir.FloatType(), 4), width, *plain)

    return emit


def _along(v: Vectors, width: Any, step: int | None = None) -> Any:
    return cgutils.for_range_slice(v.builder, INDEX(0), width, INDEX(step or v.lanes))


def _group(v: Vectors, width: Any, table: Any, targets: Any, first: Any) -> list[Any]:
    numbers = (v.builder.load(v.at(v.at(targets, first), i)) for i in range(GROUP))
    return [v.at(table, v.builder.zext(number, INDEX), width) for number in numbers]


@_intrinsic
def prefetch_row(typing: Any, table: Any, row: Any) -> Any:
    def body(v: Vectors, width: Any, table: Any, row: Any) -> None:
        with _along(v, width, ROW_MULTIPLE) as (at, _):
            v.prefetch(v.at(v.at(table, row, width), at))

    return types.void(table, types.int64), _emitter(body)


@_intrinsic
def mix_rows(typing: Any, to: Any, row: Any, keep: Any, source: Any, other: Any, share: Any) -> Any:
    """to[row] = keep * to[row] + share * source[other]."""

    def body(v: Vectors, width: Any, to: Any, row: Any, keep: Any, *added: Any) -> None:
        source, other, share = added
        with _along(v, width) as (at, _):
            x, y = (v.at(v.at(rows, i, width), at) for rows, i in ((to, row), (source, other)))
            terms = (
                v.builder.fmul(v.spread(a, v.lanes), v.load(b)) for a, b in ((keep, x), (share, y))
            )
            v.store(x, v.builder.fadd(*terms))

    row, number = types.int64, types.float32
    return types.void(to, row, number, source, row, number), _emitter(body)


@_intrinsic
def score(typing: Any, table: Any, targets: Any, first: Any, work: Any, out: Any) -> Any:
    """out[i] = table[targets[first + i]] . work[0], for i < GROUP. `out` has room for 8."""

    def body(
        v: Vectors, width: Any, table: Any, targets: Any, first: Any, work: Any, out: Any
    ) -> None:
        rows, sums = _group(v, width, table, targets, first), [v.zero() for _ in range(8)]
        with _along(v, width) as (at, _):
            hidden = v.load(v.at(work, at))
            for row, total in zip(rows, sums, strict=False):
                v.accumulate(total, v.load(v.at(row, at)), hidden)
        v.store(out, v.sum_each([v.builder.load(total) for total in sums]))

    return types.void(table, targets, types.int64, work, out), _emitter(body)


@_intrinsic
def learn(typing: Any, table: Any, targets: Any, first: Any, work: Any, steps: Any) -> Any:
    """For each target's row: work[1] += steps[i] * row, and then row += steps[i] * work[0]."""

    def body(
        v: Vectors, width: Any, table: Any, targets: Any, first: Any, work: Any, steps: Any
    ) -> None:
        rows, total = _group(v, width, table, targets, first), v.zero()
        factors = [v.broadcast(v.at(steps, i)) for i in range(GROUP)]
        with _along(v, width) as (at, _):
            hidden, error = v.load(v.at(work, at)), v.at(v.at(work, width), at)
            v.builder.store(v.load(error), total)
            for row, factor in zip(rows, factors, strict=True):
                v.accumulate(total, v.load(v.at(row, at)), factor)
                v.add_to(v.at(row, at), v.builder.fmul(factor, hidden))
            v.store(error, v.builder.load(total))

    return types.void(table, targets, types.int64, work, steps), _emitter(body)
