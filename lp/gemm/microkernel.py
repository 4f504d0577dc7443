"""The register-tiled micro-kernels that every fast product in the package runs on.

Numba's loop vectorizer neither keeps a tile of sums in registers nor uses 512-bit vectors, so
these are written in explicit vectors. Operands are arrays with an offset and a step, all counted
in elements.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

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
from lp.runtime.machine import CACHE_LINE, registers
from lp.runtime.vectors import INDEX, VECTOR_BYTES, Vectors

TILE_VECTORS = 4 if registers().name == "NEON" else 2
# Registers hold the tile of sums, one column of A, and one broadcast value of B.
TILE_WIDTH = min(12, (registers().count - TILE_VECTORS - 1) // TILE_VECTORS)
PANEL_BYTES = TILE_VECTORS * VECTOR_BYTES
DOT_WIDTH = registers().count // 5  # four sums and one operand for each column
# One core draws more bandwidth from several sequential streams than from one.
STREAMS = 4


def panel_height(dtype: DTypeLike) -> int:
    """Rows in a register tile, m_r."""
    return PANEL_BYTES // np.dtype(dtype).itemsize


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(size: int, dtype: DTypeLike) -> np.ndarray:
    """A flat array that starts on a cache line, so that no vector load straddles two."""
    itemsize = np.dtype(dtype).itemsize
    spare = np.zeros(size + CACHE_LINE // itemsize, dtype)
    start = -spare.ctypes.data % CACHE_LINE // itemsize
    return spare[start : start + size]


def _outer_products(
    v: Vectors, width: int, a: ir.Value, b: ir.Value, c: ir.Value, *sizes: ir.Value
) -> None:
    a_step, gap, b_step, c_step, depth, ahead, ahead_step = sizes
    builder = v.builder
    # A narrow tile has too few sums to hide the latency of an FMA, so it keeps two sets.
    sets = 2 if 2 * width <= TILE_WIDTH else 1
    sums = [[[v.zero() for _ in range(TILE_VECTORS)] for _ in range(width)] for _ in range(sets)]

    def step(row: ir.Value, k: ir.Value, tile: list[list[ir.Value]]) -> None:
        column = [v.load(v.at(row, i * v.lanes)) for i in range(TILE_VECTORS)]
        for j in range(width):
            factor = v.broadcast(v.at(v.at(b, k, b_step), j))
            for i in range(TILE_VECTORS):
                v.accumulate(tile[j][i], column[i], factor)

    turns = builder.udiv(depth, INDEX(STREAMS))
    with cgutils.for_range(builder, turns) as loop:
        for stream in range(STREAMS):
            start = v.at(a, stream, gap)
            for line in range(0, PANEL_BYTES, CACHE_LINE):
                v.prefetch(
                    v.at(v.at(v.at(start, ahead), loop.index, ahead_step), line // v.itemsize)
                )
            k = builder.add(builder.mul(loop.index, INDEX(STREAMS)), INDEX(stream))
            step(v.at(start, loop.index, a_step), k, sums[stream % sets])
    with cgutils.for_range(builder, builder.urem(depth, INDEX(STREAMS))) as loop:
        k = builder.add(builder.mul(turns, INDEX(STREAMS)), loop.index)
        step(v.at(v.at(a, turns, a_step), loop.index, gap), k, sums[0])
    for j in range(width):
        for i in range(TILE_VECTORS):
            total = builder.load(sums[0][j][i])
            for tile in sums[1:]:
                total = builder.fadd(total, builder.load(tile[j][i]))
            v.add_to(v.at(v.at(c, j, c_step), i * v.lanes), total)


def _dot_products(
    v: Vectors, width: int, a: ir.Value, b: ir.Value, c: ir.Value, *sizes: ir.Value
) -> None:
    _, gap, b_step, c_step, depth, ahead, ahead_step = sizes
    builder = v.builder
    sums = [[v.zero() for _ in range(STREAMS)] for _ in range(width)]
    with cgutils.for_range_slice(builder, INDEX(0), depth, INDEX(2 * v.lanes)) as (k, turn):
        for half in (0, v.lanes):
            others = [v.load(v.at(v.at(v.at(b, j, b_step), k), half)) for j in range(width)]
            for i in range(STREAMS):
                start = v.at(a, i, gap)
                if half == 0:
                    v.prefetch(v.at(v.at(start, ahead), turn, ahead_step))
                row = v.load(v.at(v.at(start, k), half))
                for j in range(width):
                    v.accumulate(sums[j][i], row, others[j])
    for j in range(width):
        v.add_to(v.at(c, j, c_step), v.sum_each([builder.load(total) for total in sums[j]]))


def _for_each_width(body: Callable[..., None], widest: int) -> Compiled:
    """An intrinsic that holds `body` once for each tile width, so no class count recompiles."""

    def define(module: ir.Module, name: str, scalar: ir.Type, itemsize: int) -> ir.Function:
        kind = ir.FunctionType(ir.VoidType(), [INDEX] + [scalar.as_pointer()] * 3 + [INDEX] * 7)
        function = cgutils.get_or_insert_function(module, kind, name)
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            builder = ir.IRBuilder(function.append_basic_block())
            done = function.append_basic_block()
            cases = builder.switch(function.args[0], done)
            for width in range(1, widest + 1):
                block = function.append_basic_block()
                builder.position_at_end(block)
                cases.add_case(INDEX(width), block)
                body(Vectors(builder, scalar, itemsize), width, *function.args[1:])
                builder.branch(done)
            builder.position_at_end(done)
            builder.ret_void()
        return function

    def call(
        typing: Typing,
        a: types.Tuple,
        b: types.Tuple,
        c: types.Tuple,
        depth: types.Integer,
        width: types.Integer,
        ahead: types.BaseTuple,
    ) -> Lowering:
        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> None:
            pointers = []
            steps = []
            for kind, operand in zip((a, b, c), args, strict=False):
                array, offset, *strides = cgutils.unpack_tuple(builder, operand)
                pointers.append(builder.gep(data_of(context, builder, kind[0], array), [offset]))
                steps += strides
            dtype = a[0].dtype
            name = f"lp{body.__name__}_{dtype}"
            function = define(builder.module, name, pointers[0].type.pointee, dtype.bitwidth // 8)
            hint = cgutils.unpack_tuple(builder, args[5])
            builder.call(function, [args[4], *pointers, *steps, args[3], *hint])

        return types.void(a, b, c, types.int64, types.int64, ahead), emit

    return intrinsic(call)


# Both are called as f((a, at, step, gap), (b, at, step), (c, at, step), depth, width, hint).
# Row k of b or c starts at `at + k * step`. The rows of a are dealt to four streams: row k starts
# at `at + k // 4 * step + k % 4 * gap`. With hint = (ahead, advance), each turn of the loop
# prefetches from each stream, so that memory keeps moving while the FMA units work.

# c[j, i] += sum_k a[k, i] * b[k, j], for i < panel_height, j < width <= TILE_WIDTH, k < depth.
outer_tile = _for_each_width(_outer_products, TILE_WIDTH)
# c[j, i] += sum_k a[i, k] * b[j, k], for i < 4, j < width <= DOT_WIDTH, k < depth in whole panels.
dot_tile = _for_each_width(_dot_products, DOT_WIDTH)


@intrinsic
def prefetch(typing: Typing, array: types.Array, at: types.Integer, n: types.Integer) -> Lowering:
    """Start to fetch n cache lines, from array[at] on. They may lie beyond the array's end."""

    def emit(context: Context, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        data = data_of(context, builder, array, args[0])
        v = Vectors(builder, data.type.pointee, context.get_abi_sizeof(data.type.pointee))
        with cgutils.for_range(builder, args[2]) as loop:
            v.prefetch(v.at(v.at(data, args[1]), loop.index, INDEX(CACHE_LINE // v.itemsize)))

    return types.void(array, types.int64, types.int64), emit


@cache
def column_edges(columns: int, widest: int) -> np.ndarray:
    """Where column tiles start and end. Even widths beat full tiles and one thin leftover."""
    tiles = -(-columns // widest)
    return np.arange(tiles + 1) * columns // tiles
