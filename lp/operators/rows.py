"""Arithmetic on single rows of C-contiguous float64 matrices that have few columns.

The loop vectorizer checks its operands for overlap on every row, and then leaves most of a short
row to scalar code. These take a row in as few vectors as its length allows.
"""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lp.runtime.intrinsics import Compiled, Context, Lowering, Signature, Typing, Values, intrinsic
from lp.runtime.vectors import INDEX, Vectors


def _on_rows(combine: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Compiled:
    """The operation (out, a, x, y) that sets out = combine(a x, y).

    Each is a row, given as (matrix, row number), but `a` may also be a number.
    """

    @intrinsic
    def operation(
        typing: Typing, out: types.Tuple, a: types.Type, x: types.Tuple, y: types.Tuple
    ) -> Lowering | None:
        if any(row[0] != types.float64[:, ::1] for row in (out, x, y)):
            return None

        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> None:
            v = Vectors(builder, ir.DoubleType(), 8)
            rows: list[ir.Value | None] = []
            for kind, value in zip(signature.args, args, strict=True):
                if isinstance(kind, types.Float):
                    rows.append(None)
                    continue
                matrix, row = cgutils.unpack_tuple(builder, value)
                matrix = context.make_array(kind[0])(context, builder, matrix)
                columns = builder.extract_value(matrix.shape, 1)
                rows.append(
                    v.at(matrix.data, context.cast(builder, row, kind[1], types.int64), columns)
                )

            def part(first: ir.Value, lanes: int) -> None:
                kind = ir.VectorType(ir.DoubleType(), lanes)
                a, x, y = (
                    v.spread(args[1], lanes) if row is None else v.load(v.at(row, first), kind)
                    for row in rows[1:]
                )
                product = builder.fmul(a, x, flags=["contract"])
                v.store(v.at(rows[0], first), combine(builder, product, y))

            whole = builder.and_(columns, INDEX(-v.lanes))
            with cgutils.for_range_slice(builder, INDEX(0), whole, INDEX(v.lanes)) as (first, _):
                part(first, v.lanes)
            # What is left is covered by shorter vectors, one for each bit of its length.
            for lanes in (v.lanes >> shift for shift in range(1, v.lanes.bit_length())):
                with builder.if_then(cgutils.is_true(builder, builder.and_(columns, INDEX(lanes)))):
                    part(builder.and_(columns, INDEX(-2 * lanes)), lanes)

        return types.void(out, a, x, y), emit

    return operation


def _larger_size(builder: ir.IRBuilder, product: ir.Value, y: ir.Value) -> ir.Value:
    for value in (product, builder.fneg(product)):
        y = builder.select(builder.fcmp_ordered(">", value, y), value, y)
    return y


multiply_add = _on_rows(lambda builder, product, y: builder.fadd(product, y, flags=["contract"]))
multiply_max = _on_rows(_larger_size)  # max(|a x|, y)
