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
    def operation(typing: Typing, operands: types.Tuple) -> Lowering | None:
        if any(kind[0].layout != "C" for kind in operands if isinstance(kind, types.Tuple)):
            return None

        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> None:
            v = Vectors(builder, ir.DoubleType(), 8)
            values = cgutils.unpack_tuple(builder, args[0])  # numbers, and where the rows start
            for place, kind in enumerate(operands):
                if isinstance(kind, types.Tuple):
                    matrix, row = cgutils.unpack_tuple(builder, values[place])
                    matrix = context.make_array(kind[0])(context, builder, matrix)
                    columns = builder.extract_value(matrix.shape, 1)
                    row = context.cast(builder, row, kind[1], types.int64)
                    values[place] = v.at(matrix.data, row, columns)

            whole = builder.and_(columns, INDEX(-v.lanes))
            with cgutils.for_range_slice(builder, INDEX(0), whole, INDEX(v.lanes)) as (first, _):
                _apply(formula, v, values, first, v.lanes)
            # What is left is covered by shorter vectors, one for each bit of its length.
            for lanes in (v.lanes >> shift for shift in range(1, v.lanes.bit_length())):
                with builder.if_then(cgutils.is_true(builder, builder.and_(columns, INDEX(lanes)))):
                    _apply(formula, v, values, builder.and_(columns, INDEX(-2 * lanes)), lanes)

        return types.void(operands), emit

    return operation


def _apply(
    formula: Callable[..., None], v: Vectors, operands: Values, first: ir.Value, lanes: int
) -> None:
    """The formula on `lanes` columns, from the `first`."""
    parts = []
    for operand in operands:
        if operand.type.is_pointer:
            parts.append(Lanes(v.builder, v.load_lanes(v.at(operand, first), lanes)))
        else:
            parts.append(Lanes(v.builder, v.spread(operand, lanes)))
    formula(*parts)
    for operand, part in zip(operands, parts, strict=True):
        if part.changed:
            v.store_rounded(v.at(operand, first), part.value)
