"""The matrix-free RBF product on the GPU: the operator around the Triton kernels."""

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import DTypeLike
from torch import Tensor
from triton import JITFunction

from lp.gemm.microkernel import round_up
from lp.gemm.rbf_tiles import from_blocks, point_blocks

from . import kernels
from .kernels import BLOCK, DEPTH, TILE
from .passes import DeviceOperator, get, put


class Points:
    """X[order] on the device, as the kernels read it, padded by at least one tile."""

    def __init__(self, X: np.ndarray, order: np.ndarray, gamma: float, dtype: DTypeLike) -> None:
        X = X[order]
        prepared = point_blocks(X, X, gamma, dtype)
        self.by_gemm = prepared.by_gemm
        self.size = round_up(len(X), BLOCK) + TILE
        self.features = round_up(X.shape[1], DEPTH if self.by_gemm else 1)
        table = np.zeros((self.features + 1, self.size), dtype)
        table[[*range(X.shape[1]), -1], : len(X)] = from_blocks(prepared.left, len(X)).T
        # Triton would round a Python float to float32.
        self.table = put(table)
        self.gamma = put(np.array([prepared.gamma / np.log(2)], dtype))

    def launch(
        self, kernel: JITFunction, grid: tuple[int, int], *args: Tensor | int, **constants: int
    ) -> None:
        kernel[grid](
            *(self.table, self.size, self.gamma, *args),
            FEATURES=self.features,
            BY_GEMM=self.by_gemm,
            enable_fp_fusion=True,
            **constants,
        )


class Fused(DeviceOperator):
    """W @ F over the pairs of blocks in `wanted`, where blocks are cut from X[order].

    Both halves of W are made: mirroring a tile would cost more in atomic additions than it saves.
    """

    def __init__(self, points: Points, order: np.ndarray, wanted: np.ndarray) -> None:
        self.points = points
        self.order = put(order)
        self.shape = (len(order), len(order))
        lists = sp.csr_array(wanted)
        self.starts = put(lists.indptr)
        self.blocks = put(lists.indices)

    def multiply(self, F: Tensor) -> Tensor:
        size, classes = F.shape
        columns = DEPTH if classes <= DEPTH else 2 * DEPTH
        padded = self.points.table.new_zeros((self.points.size, round_up(classes, columns)))
        if padded.numel() >= 2**31:
            raise ValueError(f"{size:,} points by {classes:,} classes is too large for the GPU")
        padded[:size, :classes] = F[self.order]
        sums = torch.empty_like(padded)
        width = padded.shape[1]
        self.points.launch(
            kernels.multiply,
            (-(-size // TILE), width // columns),
            *(self.starts, self.blocks, padded, sums, width),
            BLOCK=BLOCK,
            TILE=TILE,
            COLUMNS=columns,
        )
        return sums.new_empty(F.shape).index_copy_(0, self.order, sums[:size, :classes])


def sum_by_group(X: np.ndarray, gamma: float, groups: np.ndarray, count: int) -> np.ndarray:
    """Z^T W Z off its diagonal, to float32's accuracy, where Z[i, groups[i]] = 1."""
    order = np.argsort(groups, kind="stable")
    edges = put(np.searchsorted(groups[order], np.arange(count + 1)).astype(np.int32))
    points = Points(X, order, gamma, np.float32)
    half = points.table.new_zeros((count, count))
    points.launch(kernels.sum_by_group, (count, count), edges, half, TILE=TILE // 2)
    return get(half + half.T).astype(float)
