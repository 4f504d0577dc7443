"""The vector arithmetic of one example, on float32 rows padded to whole cache lines.

An example meets GROUP targets at a time, so that its own vector is loaded once for them all.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lp.runtime.intrinsics import (
    Context,
    Emit,
    Lowering,
    Signature,
    Typing,
    Values,
    data_of,
    intrinsic,
)
from lp.runtime.machine import CACHE_LINE
from lp.runtime.vectors import INDEX, Vectors

GROUP = 6  # the true word, and the usual five false ones
ROW_MULTIPLE = CACHE_LINE // 4


def _emitter(body: Callable[..., None]) -> Emit:
    """Calls `body` with the first array's row length, then the arguments, arrays as pointers."""

    def emit(context: Context, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        first = context.make_array(signature.args[0])(context, builder, args[0])
        width = builder.extract_value(first.shape, 1)
        values = [
            data_of(context, builder, kind, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, args, strict=True)
        ]
        body(Vectors(builder, ir.FloatType(), 4), width, *values)

    return emit


def _along(v: Vectors, width: ir.Value, step: int | None = None) -> AbstractContextManager[Values]:
    """A loop along a row, by default a vector at a time."""
    return cgutils.for_range_slice(v.builder, INDEX(0), width, INDEX(step or v.lanes))


def _group(v: Vectors, width: ir.Value, table: ir.Value, targets: ir.Value) -> Values:
    """Pointers to the rows of `table` whose numbers are the next GROUP at `targets`."""
    numbers = (v.builder.load(v.at(targets, i)) for i in range(GROUP))
    return [v.at(table, v.builder.zext(number, INDEX), width) for number in numbers]


@intrinsic
def prefetch_row(typing: Typing, table: types.Array, row: types.Integer) -> Lowering:
    def body(v: Vectors, width: ir.Value, table: ir.Value, row: ir.Value) -> None:
        with _along(v, width, ROW_MULTIPLE) as (at, _):
            v.prefetch(v.at(v.at(table, row, width), at))

    return types.void(table, types.int64), _emitter(body)


@intrinsic
def mix_rows(
    typing: Typing,
    to: types.Array,
    row: types.Integer,
    keep: types.Number,
    source: types.Array,
    other: types.Integer,
    share: types.Number,
) -> Lowering:
    """to[row] = keep * to[row] + share * source[other]."""

    def body(v: Vectors, width: ir.Value, *args: ir.Value) -> None:
        to, row, keep, source, other, share = args
        with _along(v, width) as (at, _):
            own = v.at(v.at(to, row, width), at)
            others = v.at(v.at(source, other, width), at)
            kept = v.builder.fmul(v.spread(keep, v.lanes), v.load(own))
            added = v.builder.fmul(v.spread(share, v.lanes), v.load(others))
            v.store(own, v.builder.fadd(kept, added))

    signature = types.void(to, types.int64, types.float32, source, types.int64, types.float32)
    return signature, _emitter(body)


@intrinsic
def score(
    typing: Typing,
    table: types.Array,
    targets: types.Array,
    first: types.Integer,
    work: types.Array,
    out: types.Array,
) -> Lowering:
    """out[i] = table[targets[first + i]] . work[0], for i < GROUP. `out` has room for 8."""

    def body(v: Vectors, width: ir.Value, *args: ir.Value) -> None:
        table, targets, first, work, out = args
        rows = _group(v, width, table, v.at(targets, first))
        sums = [v.zero() for _ in range(8)]
        with _along(v, width) as (at, _):
            hidden = v.load(v.at(work, at))
            for row, total in zip(rows, sums, strict=False):
                v.accumulate(total, v.load(v.at(row, at)), hidden)
        v.store(out, v.sum_each([v.builder.load(total) for total in sums]))

    return types.void(table, targets, types.int64, work, out), _emitter(body)


@intrinsic
def learn(
    typing: Typing,
    table: types.Array,
    targets: types.Array,
    first: types.Integer,
    work: types.Array,
    steps: types.Array,
) -> Lowering:
    """For each target's row: work[1] += steps[i] * row, and then row += steps[i] * work[0]."""

    def body(v: Vectors, width: ir.Value, *args: ir.Value) -> None:
        table, targets, first, work, steps = args
        rows = _group(v, width, table, v.at(targets, first))
        total = v.zero()
        factors = [v.broadcast(v.at(steps, i)) for i in range(GROUP)]
        with _along(v, width) as (at, _):
            hidden = v.load(v.at(work, at))
            error = v.at(v.at(work, width), at)
            v.builder.store(v.load(error), total)
            for row, factor in zip(rows, factors, strict=True):
                v.accumulate(total, v.load(v.at(row, at)), factor)
                v.add_to(v.at(row, at), v.builder.fmul(factor, hidden))
            v.store(error, v.builder.load(total))

    return types.void(table, targets, types.int64, work, steps), _emitter(body)
