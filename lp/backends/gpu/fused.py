"""The matrix-free RBF product on the GPU: the operator around the Triton kernels."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import DTypeLike
from torch import Tensor
from triton import JITFunction

from lp.gemm.microkernel import round_up
from lp.gemm.rbf_tiles import from_blocks, point_blocks

from . import kernels
from .kernels import BLOCK, DEPTH
from .passes import DeviceOperator, get, put

_PROGRAMS = 2048  # enough to keep every multiprocessor busy to the end
_MOST_PARTS = 8


class Tiling(NamedTuple):
    """A program holds `rows` by `tile` weights at a time."""

    rows: int
    tile: int
    span: int
    warps: int
    stages: int


def tiling(*, double: bool, features: int) -> Tiling:
    """Sizes at which the kernel's values fit the registers of an H100."""
    if double:
        return Tiling(rows=64, tile=32, span=256, warps=4, stages=2)
    if features > 64:  # a program's points no longer stay in shared memory
        return Tiling(rows=64, tile=64, span=64, warps=4, stages=2)
    return Tiling(rows=128, tile=64, span=64, warps=8, stages=3)


def _padded(features: int) -> int:
    """The kernels multiply 16, 32 or 64 features at a time."""
    return round_up(features, DEPTH if features <= DEPTH else 32 if features <= 32 else 64)


class Points:
    """X[order] on the device, as the kernels read it, padded by at least one block."""

    def __init__(self, X: np.ndarray, order: np.ndarray, gamma: float, dtype: DTypeLike) -> None:
        X = X[order]
        prepared = point_blocks(X, X, gamma / np.log(2), dtype)
        self.by_gemm = prepared.by_gemm
        self.size = round_up(len(X), BLOCK) + BLOCK
        features = X.shape[1]
        self.features = _padded(features) if self.by_gemm else features
        columns = from_blocks(prepared.left, len(X)).T
        table = np.zeros((self.features, self.size), dtype)
        table[:features, : len(X)] = columns[:-1]
        if self.by_gemm and dtype == np.float32:
            # A GEMM is chosen only for points near their centre, so these cannot overflow.
            leading = table.astype(np.float16)
            table = np.vstack([leading, (table - leading).astype(np.float16)])
        self.table = put(table)
        self.lengths = put(np.pad(columns[-1], (0, self.size - len(X))))
        # Triton would round a Python float to float32.
        self.gamma = put(np.array([prepared.gamma], dtype))

    def launch(
        self, kernel: JITFunction, grid: tuple[int, ...], *args: Tensor | int, **constants: int
    ) -> None:
        kernel[grid](
            *(self.table, self.lengths, self.size, self.gamma, *args),
            FEATURES=self.features,
            BY_GEMM=self.by_gemm,
            enable_fp_fusion=True,
            **constants,
        )


class _Lists(NamedTuple):
    """Block b of rows meets the blocks of columns in blocks[starts[b]:starts[b + 1]]."""

    starts: Tensor
    blocks: Tensor


def _lists(wanted: np.ndarray) -> _Lists:
    rows = sp.csr_array(wanted)
    return _Lists(put(rows.indptr), put(rows.indices))


class Fused(DeviceOperator):
    """W @ F over the diagonal blocks and those in `wanted`. Blocks are cut from X[order].

    Both halves of W are made: mirroring a tile would cost more in atomic additions than it saves.
    """

    def __init__(self, points: Points, order: np.ndarray, wanted: np.ndarray) -> None:
        self.points = points
        self.order = put(order)
        self.shape = (len(order), len(order))
        diagonal = np.eye(len(wanted), dtype=bool)
        self.diagonal = _lists(diagonal)
        self.others = _lists(wanted & ~diagonal)
        self.share = float((wanted | diagonal).mean())  # of W's blocks
        self.double = points.lengths.dtype == torch.float64
        self.tiling = tiling(double=self.double, features=points.features)
        self.strips = -(-len(order) // self.tiling.rows)
        self.parts = min(-(-_PROGRAMS // self.strips), _MOST_PARTS, len(wanted))

    def multiply(self, F: Tensor) -> Tensor:
        count, classes = F.shape
        size = self.points.size
        columns = DEPTH if classes <= DEPTH else 2 * DEPTH
        lanes = columns if self.double else 2 * columns
        panels = -(-classes // columns)
        layout = {"BLOCK": BLOCK, "COLUMNS": columns, "LANES": lanes}
        packed = self.points.lengths.new_empty((panels, lanes, size))
        kernels.pack[size // BLOCK, panels](
            F.contiguous(), self.order, count, classes, packed, size, **layout
        )
        sums = self.points.lengths.new_empty((self.parts + 1, count, classes))

        def launch(lists: _Lists, out: Tensor, *, diagonal: bool) -> None:
            self.points.launch(
                kernels.multiply,
                (self.strips, panels, len(out)),
                *(*lists, packed, self.order, count, classes, out),
                **layout,
                ROWS=self.tiling.rows,
                TILE=self.tiling.tile,
                SPAN=self.tiling.span,
                DIAGONAL=diagonal,
                num_warps=self.tiling.warps,
                num_stages=self.tiling.stages,
            )

        # Only diagonal blocks have weights to mask, and the mask would slow all the others.
        launch(self.others, sums[:-1], diagonal=False)
        launch(self.diagonal, sums[-1:], diagonal=True)
        return sums.sum(0)


def sum_by_group(X: np.ndarray, gamma: float, groups: np.ndarray, count: int) -> np.ndarray:
    """Z^T W Z off its diagonal, to float32's accuracy, where Z[i, groups[i]] = 1."""
    order = np.argsort(groups, kind="stable")
    edges = put(np.searchsorted(groups[order], np.arange(count + 1)).astype(np.int32))
    points = Points(X, order, gamma, np.float32)
    half = points.lengths.new_zeros((count, count))
    points.launch(kernels.sum_by_group, (count, count), edges, half, TILE=32)
    return get(half + half.T).astype(float)
