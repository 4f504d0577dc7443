"""Triton kernels that make RBF weights in registers and use them at once.

`points` is (features + 1, size), scaled so that a weight is 2^(-gamma d^2); with BY_GEMM its last
row holds each point's squared length.
"""

import triton
import triton.language as tl

BLOCK = 256  # points that are skipped together
TILE = 64  # points on a side of the weights that a program holds at a time
DEPTH = 16  # the least length of a matrix product's sides


@triton.jit
def _leading(a: tl.tensor) -> tl.tensor:
    """float32 rounded to the 11 bits that a tensor core reads."""
    return ((a.to(tl.int32, bitcast=True) + 0x1000) & -0x2000).to(tl.float32, bitcast=True)


@triton.jit
def _product(a: tl.tensor, b: tl.tensor, total: tl.tensor) -> tl.tensor:
    if a.dtype == tl.float64:
        total = tl.dot(a, b, total, input_precision="ieee", out_dtype=tl.float64)
    else:
        # One tensor-core product is off by 1e-3, and these three reach float32's accuracy.
        # Triton's own "tf32x3" also guards against infinity, at four instructions a weight.
        a_high = _leading(a)
        b_high = _leading(b)
        total = tl.dot(a - a_high, b_high, total, input_precision="tf32")
        total = tl.dot(a_high, b - b_high, total, input_precision="tf32")
        total = tl.dot(a_high, b_high, total, input_precision="tf32")
    return total


@triton.jit
def _weights(
    points: tl.tensor,
    size: tl.tensor,
    gamma: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    FEATURES: tl.constexpr,
    BY_GEMM: tl.constexpr,
) -> tl.tensor:
    squared = tl.zeros((rows.shape[0], columns.shape[0]), points.dtype.element_ty)
    if BY_GEMM:
        for first in range(0, FEATURES, 16):
            features = points + (first + tl.arange(0, 16)).to(tl.int64) * size
            left = tl.load(features[None, :] + rows[:, None])
            squared = _product(left, tl.load(features[:, None] + columns[None, :]), squared)
        lengths = points + FEATURES * tl.cast(size, tl.int64)
        both = tl.load(lengths + rows)[:, None] + tl.load(lengths + columns)[None, :]
        squared = tl.maximum(both - 2 * squared, 0)
    else:
        feature = points
        for _ in tl.range(FEATURES, loop_unroll_factor=4):
            gap = tl.load(feature + rows)[:, None] - tl.load(feature + columns)[None, :]
            squared += gap * gap
            feature += size
    return tl.exp2(-gamma * squared)


@triton.jit
def multiply(
    points: tl.tensor,
    size: tl.tensor,
    gamma: tl.tensor,
    starts: tl.tensor,
    blocks: tl.tensor,
    F: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    FEATURES: tl.constexpr,
    BY_GEMM: tl.constexpr,
    BLOCK: tl.constexpr,
    TILE: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """out = W F. Block b of rows meets the blocks of columns in blocks[starts[b]:starts[b + 1]]."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    classes = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    own = tl.program_id(0) * TILE // BLOCK
    scale = tl.load(gamma)
    total = tl.zeros((TILE, COLUMNS), tl.float64)  # a float32 sum of a million terms would drift
    for entry in range(tl.load(starts + own), tl.load(starts + own + 1)):
        block = tl.load(blocks + entry)
        part = tl.zeros((TILE, COLUMNS), F.dtype.element_ty)
        for first in range(0, BLOCK, TILE):
            columns = block * BLOCK + first + tl.arange(0, TILE)
            W = _weights(points, size, scale, rows, columns, FEATURES, BY_GEMM)
            if block == own:
                W = tl.where(rows[:, None] == columns[None, :], 0, W)
            part = _product(W, tl.load(F + columns[:, None] * width + classes[None, :]), part)
        total += part.to(tl.float64)
    tl.store(out + rows[:, None] * width + classes[None, :], total)


@triton.jit
def sum_by_group(
    points: tl.tensor,
    size: tl.tensor,
    gamma: tl.tensor,
    edges: tl.tensor,
    out: tl.tensor,
    FEATURES: tl.constexpr,
    BY_GEMM: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """out[g, h] = the weight between groups g < h. Group g is points edges[g] to edges[g + 1]."""
    g, h = tl.program_id(0), tl.program_id(1)
    if g < h:
        bottom = tl.load(edges + g + 1)
        right = tl.load(edges + h + 1)
        scale = tl.load(gamma)
        total = tl.zeros((TILE, TILE), points.dtype.element_ty)
        for top in range(tl.load(edges + g), bottom, TILE):
            for left in range(tl.load(edges + h), right, TILE):
                rows = top + tl.arange(0, TILE)
                columns = left + tl.arange(0, TILE)
                W = _weights(points, size, scale, rows, columns, FEATURES, BY_GEMM)
                total += tl.where((rows < bottom)[:, None] & (columns < right)[None, :], W, 0)
        tl.store(out + g * tl.num_programs(1) + h, tl.sum(total))
