"""Formulas on single rows of C-contiguous matrices that have few columns.

The loop vectorizer checks its operands for overlap on every row, and then leaves most of a short
row to scalar code. `on_rows` takes a row in as few vectors as its length allows.
"""

from collections.abc import Callable
from typing import Self

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lp.runtime.intrinsics import Compiled, Context, Lowering, Signature, Typing, Values, intrinsic
from lp.runtime.vectors import INDEX, Vectors

_FUSABLE = ["contract"]


class Lanes:
    """Some columns of a row, in float64. Arithmetic on them writes instructions."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value
        self.changed = False

    def __add__(self, other: Lanes) -> Lanes:
        return Lanes(self.builder, self.builder.fadd(self.value, other.value, flags=_FUSABLE))

    def __sub__(self, other: Lanes) -> Lanes:
        return Lanes(self.builder, self.builder.fsub(self.value, other.value, flags=_FUSABLE))

    def __mul__(self, other: Lanes) -> Lanes:
        return Lanes(self.builder, self.builder.fmul(self.value, other.value, flags=_FUSABLE))

    def __iadd__(self, other: Lanes) -> Self:
        self.set(self + other)
        return self

    def set(self, other: Lanes) -> None:
        self.value = other.value
        self.changed = True

    def raise_to_size_of(self, other: Lanes) -> None:
        """self = max(self, |other|)."""
        for value in (other.value, self.builder.fneg(other.value)):
            larger = self.builder.fcmp_ordered(">", value, self.value)
            self.set(Lanes(self.builder, self.builder.select(larger, value, self.value)))


def on_rows(formula: Callable[..., None]) -> Compiled:
    """`formula` of `Lanes`, as a call for kernels. The rows that it changes are stored.

    The call takes one tuple, in which each operand is a number or (matrix, row number). The
    matrices are equally wide, and may hold float32 or float64.
    """

    @intrinsic
    def operation(typing: Typing, operands: types.BaseTuple) -> Lowering | None:
        if any(kind[0].layout != "C" for kind in operands if isinstance(kind, types.BaseTuple)):
            return None

        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> None:
            v = Vectors(builder, ir.DoubleType(), 8)
            values = cgutils.unpack_tuple(builder, args[0])  # numbers, and where the rows start
            for place, kind in enumerate(operands):
                if isinstance(kind, types.BaseTuple):
                    matrix, row = cgutils.unpack_tuple(builder, values[place])
                    matrix = context.make_array(kind[0])(context, builder, matrix)
                    columns = builder.extract_value(matrix.shape, 1)
                    row = context.cast(builder, row, kind[1], types.int64)
                    values[place] = v.at(matrix.data, row, columns)

            def load(value: ir.Value, first: ir.Value, lanes: int) -> ir.Value:
                if value.type.is_pointer:
                    return v.load_lanes(v.at(value, first), lanes)
                return v.spread(value, lanes)

            def apply(first: ir.Value, lanes: int) -> None:
                parts = [Lanes(builder, load(value, first, lanes)) for value in values]
                formula(*parts)
                for value, part in zip(values, parts, strict=True):
                    if part.changed:
                        v.store_rounded(v.at(value, first), part.value)

            whole = builder.and_(columns, INDEX(-v.lanes))
            with cgutils.for_range_slice(builder, INDEX(0), whole, INDEX(v.lanes)) as (first, _):
                apply(first, v.lanes)
            # What is left is covered by shorter vectors, one for each bit of its length.
            for lanes in (v.lanes >> shift for shift in range(1, v.lanes.bit_length())):
                with builder.if_then(cgutils.is_true(builder, builder.and_(columns, INDEX(lanes)))):
                    apply(builder.and_(columns, INDEX(-2 * lanes)), lanes)

        return types.void(operands), emit

    return operation
