"""Insertion into a short sorted list, a vector at a time, with no branch to mispredict."""

from llvmlite import ir
from numba import types
from numba.core import cgutils

from lp.runtime.intrinsics import Context, Lowering, Signature, Typing, Values, intrinsic
from lp.runtime.vectors import INDEX, Vectors

LANES = 8  # lists are padded to a multiple of this


@intrinsic
def insert(
    typing: Typing,
    scores: types.Array,
    items: types.Array,
    row: types.Integer,
    score: types.Float,
    item: types.Integer,
) -> Lowering:
    """Put `score` in its place in scores[row] and `item` beside it. The last of each drops out."""

    def emit(context: Context, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        arrays = [context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1)]
        length = builder.extract_value(arrays[0].shape, 1)
        v = Vectors(builder, arrays[0].data.type.pointee, 4)
        rows = [v.at(array.data, args[2], length) for array in arrays]
        new = [v.spread(value, LANES) for value in args[3:]]
        # Before the first entry stands the new one, which is not larger than itself.
        previous = [cgutils.alloca_once_value(builder, vector) for vector in new]
        with cgutils.for_range_slice(builder, INDEX(0), length, INDEX(LANES)) as (first, _):
            old = [v.load(v.at(rows[i], first), new[i].type) for i in (0, 1)]
            by_one = range(LANES - 1, 2 * LANES - 1)
            shifted = [v.pick(builder.load(previous[i]), old[i], by_one) for i in (0, 1)]
            gives_way, follows = (builder.fcmp_ordered(">", s[0], new[0]) for s in (old, shifted))
            for i in (0, 1):
                incoming = builder.select(follows, shifted[i], new[i])
                v.store(v.at(rows[i], first), builder.select(gives_way, incoming, old[i]))
                builder.store(old[i], previous[i])

    return types.void(scores, items, types.int64, scores.dtype, items.dtype), emit
