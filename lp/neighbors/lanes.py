"""Comparisons of a whole block of points at once, whose answers are the bits of a number."""

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lp.runtime.intrinsics import (
    Compiled,
    Context,
    Lowering,
    Signature,
    Typing,
    Values,
    data_of,
    intrinsic,
)
from lp.runtime.vectors import INDEX, Vectors

BLOCK = 32  # points. LLVM splits a vector of this length into the processor's own.


def _bits(builder: ir.IRBuilder, answers: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(answers, ir.IntType(BLOCK)), INDEX)


def _nearer_than_bars(*, to_box: bool) -> Compiled:
    @intrinsic
    def nearer(
        typing: Typing,
        blocks: types.Array,
        block: types.Integer,
        targets: types.Array,
        target: types.Integer,
        bars: types.Array | types.Float,
        squared: types.Array,
    ) -> Lowering:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> ir.Value:
            v = Vectors(builder, ir.DoubleType(), 8)
            kind = ir.VectorType(ir.DoubleType(), BLOCK)
            array = context.make_array(blocks)(context, builder, args[0])
            features = builder.extract_value(array.shape, 1)
            points = v.at(array.data, builder.mul(args[1], features), INDEX(BLOCK))
            row_length = builder.mul(features, INDEX(2 if to_box else 1))
            low = v.at(data_of(context, builder, targets, args[2]), args[3], row_length)
            total = cgutils.alloca_once_value(builder, kind(None))
            with cgutils.for_range(builder, features) as loop:
                x = v.load(v.at(points, loop.index, INDEX(BLOCK)), kind)
                nearest = v.spread(builder.load(v.at(low, loop.index)), BLOCK)
                if to_box:
                    high = v.spread(builder.load(v.at(v.at(low, features), loop.index)), BLOCK)
                    nearest = builder.select(builder.fcmp_ordered(">", x, nearest), x, nearest)
                    nearest = builder.select(
                        builder.fcmp_ordered("<", nearest, high), nearest, high
                    )
                gap = builder.fsub(nearest, x)
                square = builder.fmul(gap, gap, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
            v.store(data_of(context, builder, squared, args[5]), builder.load(total))
            if to_box:
                limits = v.load(data_of(context, builder, bars, args[4]), kind)
            else:
                limits = v.spread(args[4], BLOCK)
            return _bits(builder, builder.fcmp_ordered("<", builder.load(total), limits))

        return types.int64(blocks, types.int64, targets, types.int64, bars, squared), emit

    return nearer


# Both take (blocks, i, targets, j, bars, squared), and set `squared` to the squared distances from
# the points of blocks[i], (features, BLOCK), to targets[j]. They return which are below the bar.
near_point = _nearer_than_bars(to_box=False)  # a target is (features,), and there is one bar
near_box = _nearer_than_bars(to_box=True)  # a target is (2, features), and each point has a bar


@intrinsic
def below(
    typing: Typing,
    halves: types.Array,
    products: types.Array,
    first: types.Integer,
    bar: types.Float,
) -> Lowering:
    """Where halves - products < bar, in the BLOCK entries from `first` on."""

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        v = Vectors(builder, args[3].type, 4)
        kind = ir.VectorType(args[3].type, BLOCK)
        half, product = (
            v.load(v.at(data_of(context, builder, signature.args[i], args[i]), args[2]), kind)
            for i in (0, 1)
        )
        scores = builder.fsub(half, product)
        return _bits(builder, builder.fcmp_ordered("<", scores, v.spread(args[3], BLOCK)))

    if halves.layout != "C" or products.layout != "C" or halves.dtype != products.dtype:
        raise TypeError("both arrays must be contiguous, and of one type")
    return types.int64(halves, products, types.int64, halves.dtype), emit


@intrinsic
def lowest_bit(typing: Typing, bits: types.Integer) -> Lowering:
    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit
