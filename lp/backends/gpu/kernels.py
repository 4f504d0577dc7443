"""Triton kernels that make RBF weights in registers and use them at once.

`points` is (features, size), scaled so that a weight is 2^(-gamma d^2); in float32, gamma is 1.
With BY_GEMM, distances come from products of points and their squared `lengths`.

Tensor cores read only 11 bits of a float32 number. So each factor is split into those leading bits
and the rest, and the products of the parts are added up in float32.
"""

import triton
import triton.language as tl

BLOCK = 256  # points that are skipped together
DEPTH = 16  # the least length of a matrix product's sides


@triton.jit
def _leading(a: tl.tensor) -> tl.tensor:
    """float32 cut to the 11 bits that a tensor core reads."""
    return (a.to(tl.int32, bitcast=True) & -0x2000).to(tl.float32, bitcast=True)


@triton.jit
def _evens_first(A: tl.tensor) -> tl.tensor:
    """A with each eight columns in the order 0 2 4 6 1 3 5 7.

    In this order, one product's result is already in the threads that need it for the next.
    """
    eights = tl.reshape(A, (A.shape[0], A.shape[1] // 8, 4, 2))
    return tl.reshape(tl.permute(eights, (0, 1, 3, 2)), A.shape)


@triton.jit
def _inner_products(
    points: tl.tensor, size: tl.tensor, rows: tl.tensor, columns: tl.tensor, FEATURES: tl.constexpr
) -> tl.tensor:
    """float16 `points` are float32 ones in two parts: the leading bits, and below them the rest."""
    split: tl.constexpr = points.dtype.element_ty == tl.float16
    depth: tl.constexpr = min(FEATURES, 64) if split else 16
    total = tl.zeros((rows.shape[0], columns.shape[0]), tl.float32 if split else tl.float64)
    for first in range(0, FEATURES, depth):
        features = points + (first + tl.arange(0, depth)).to(tl.int64) * size
        left = tl.load(features[None, :] + rows[:, None])
        right = tl.load(features[:, None] + columns[None, :])
        if split:
            rest = features + FEATURES * tl.cast(size, tl.int64)
            total = tl.dot(tl.load(rest[None, :] + rows[:, None]), right, total)
            total = tl.dot(left, tl.load(rest[:, None] + columns[None, :]), total)
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    return total


@triton.jit
def _squared_gaps(feature: tl.tensor, rows: tl.tensor, columns: tl.tensor) -> tl.tensor:
    gaps = tl.load(feature + rows)[:, None] - tl.load(feature + columns)[None, :]
    return gaps * gaps


@triton.jit
def _weights(
    points: tl.tensor,
    lengths: tl.tensor,
    size: tl.tensor,
    gamma: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    FEATURES: tl.constexpr,
    BY_GEMM: tl.constexpr,
) -> tl.tensor:
    if BY_GEMM:
        both = tl.load(lengths + rows)[:, None] + tl.load(lengths + columns)[None, :]
        squared = tl.maximum(both - 2 * _inner_products(points, size, rows, columns, FEATURES), 0)
    else:
        squared = _squared_gaps(points, rows, columns)
        for _ in tl.range(1, FEATURES, loop_unroll_factor=min(FEATURES - 1, 5)):
            points += size
            squared += _squared_gaps(points, rows, columns)
    if squared.dtype == tl.float64:
        squared *= gamma
    return tl.exp2(squared * -1.0)  # Triton would spend a subtraction on `-squared`


@triton.jit(do_not_specialize=["count", "classes"])
def pack(
    F: tl.tensor,
    order: tl.tensor,
    count: tl.tensor,
    classes: tl.tensor,
    packed: tl.tensor,
    size: tl.tensor,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    """F[order], transposed as tensor cores read it, in panels of COLUMNS classes, padded by zeros.

    A panel is (LANES, size). In float32 it holds the leading bits, and below them the rest.
    """
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    lanes = tl.arange(0, LANES)[:, None]
    columns = tl.program_id(1) * COLUMNS + lanes % COLUMNS
    sources = tl.load(order + rows, rows < count)[None, :]
    inside = (rows < count)[None, :] & (columns < classes)
    values = tl.load(F + sources * classes + columns, inside, 0).to(packed.dtype.element_ty)
    if LANES > COLUMNS:
        values = _evens_first(values)
        values = tl.where(lanes < COLUMNS, _leading(values), values - _leading(values))
    panel = packed + tl.program_id(1).to(tl.int64) * LANES * size
    tl.store(panel + lanes * size + rows[None, :], values)


@triton.jit
def _packed_product(W: tl.tensor, F: tl.tensor, total: tl.tensor) -> tl.tensor:
    """total + W F, where `pack` has put the two parts of float32 F side by side."""
    if W.dtype == tl.float64:
        total = tl.dot(W, F, total, out_dtype=tl.float64)
    else:
        W = _evens_first(W)
        high = _leading(W)
        total = tl.dot(W - high, F, total, input_precision="tf32")
        total = tl.dot(high, F, total, input_precision="tf32")
    return total


@triton.jit(do_not_specialize=["count", "classes", "out"])
def multiply(
    points: tl.tensor,
    lengths: tl.tensor,
    size: tl.tensor,
    gamma: tl.tensor,
    starts: tl.tensor,
    blocks: tl.tensor,
    packed: tl.tensor,
    order: tl.tensor,
    count: tl.tensor,
    classes: tl.tensor,
    out: tl.tensor,
    FEATURES: tl.constexpr,
    BY_GEMM: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
    TILE: tl.constexpr,
    SPAN: tl.constexpr,
    DIAGONAL: tl.constexpr,
) -> None:
    """out.sum(0) = W F, where `out` is (parts, count, classes) and F comes from `pack`.

    Block b of rows meets blocks[starts[b]:starts[b + 1]], which the parts share out.
    """
    panel = tl.program_id(1)
    part = tl.program_id(2)
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    own = tl.program_id(0) * ROWS // BLOCK
    lanes = packed + panel.to(tl.int64) * LANES * size + tl.arange(0, LANES) * size
    scale = tl.load(gamma)
    total = tl.zeros((ROWS, LANES), lengths.dtype.element_ty)
    spans: tl.constexpr = BLOCK // SPAN
    last = tl.load(starts + own + 1) * spans
    for span in range(tl.load(starts + own) * spans + part, last, tl.num_programs(2)):
        first = tl.load(blocks + span // spans) * BLOCK + span % spans * SPAN
        # Tensor cores round their sums towards zero, so they get only short ones.
        short = tl.zeros_like(total)
        for offset in range(0, SPAN, TILE):
            others = tl.multiple_of(first + offset, TILE) + tl.arange(0, TILE)
            W = _weights(points, lengths, size, scale, rows, others, FEATURES, BY_GEMM)
            if DIAGONAL:
                W = tl.where(rows[:, None] == others[None, :], 0, W)
            short = _packed_product(W, tl.load(lanes[None, :] + others[:, None]), short)
        total += short
    sums = tl.sum(tl.reshape(total, (ROWS, LANES // COLUMNS, COLUMNS)), 1)
    targets = tl.load(order + rows, rows < count) + part.to(tl.int64) * count
    columns = panel * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (rows < count)[:, None] & (columns < classes)
    tl.store(out + targets[:, None] * classes + columns, sums, inside)


@triton.jit
def sum_by_group(
    points: tl.tensor,
    lengths: tl.tensor,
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
        total = tl.zeros((TILE, TILE), lengths.dtype.element_ty)
        for top in range(tl.load(edges + g), bottom, TILE):
            for left in range(tl.load(edges + h), right, TILE):
                rows = top + tl.arange(0, TILE)
                columns = left + tl.arange(0, TILE)
                W = _weights(points, lengths, size, scale, rows, columns, FEATURES, BY_GEMM)
                total += tl.where((rows < bottom)[:, None] & (columns < right)[None, :], W, 0)
        tl.store(out + g * tl.num_programs(1) + h, tl.sum(total))
