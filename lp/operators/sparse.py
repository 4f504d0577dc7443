"""W @ F for a sparse W: each row's sums stay in vector registers."""

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from lp.gemm import tuning
from lp.gemm.microkernel import PANEL_BYTES, TILE_VECTORS, panel_height
from lp.gemm.operator import Kernel
from lp.runtime.floats import FLUSH, swap_mode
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
from lp.runtime.threads import claim, run_tasks
from lp.runtime.tiers import NUMPY_CELLS, stand_in, tiered
from lp.runtime.vectors import INDEX, Vectors

_ROWS_PER_TASK = 1024
_EDGES_AHEAD = 48


def _gathering(vectors: int) -> Compiled:
    @intrinsic
    def gather(
        typing: Typing,
        arrays: types.Tuple,
        first: types.Integer,
        last: types.Integer,
        at: types.Integer,
        step: types.Integer,
        to: types.Integer,
        wanted: types.Integer,
    ) -> Lowering:
        """out[to + i] = sum_e weights[e] F[at + columns[e] step + i], for each i in those vectors.

        Sums from `wanted` on are arbitrary: a vector that holds only those would be one more wait
        for memory, so the first is loaded in its place.
        """

        def emit(
            context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
        ) -> None:
            weights, columns, F, out = (
                data_of(context, builder, kind, array)
                for kind, array in zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True)
            )
            v = Vectors(builder, F.type.pointee, arrays[0].dtype.bitwidth // 8)
            columns_array = builder.extract_value(args[0], 1)
            edges = context.make_array(arrays[1])(context, builder, columns_array).nitems
            sums = [v.zero() for _ in range(vectors)]
            offsets = [INDEX(i * v.lanes) for i in range(vectors)]
            offsets = [
                builder.select(builder.icmp_signed("<", offset, args[6]), offset, INDEX(0))
                for offset in offsets
            ]
            with cgutils.for_range_slice(builder, args[1], args[2], INDEX(1)) as (edge, _):
                weight = v.broadcast(v.at(weights, edge))
                column = builder.sext(builder.load(v.at(columns, edge)), INDEX)
                row = v.at(v.at(F, args[3]), column, args[4])
                # Rows are short, so the processor's own look ahead ends at a mispredicted branch.
                later = builder.add(edge, INDEX(_EDGES_AHEAD))
                later = builder.select(builder.icmp_signed("<", later, edges), later, edge)
                coming = builder.sext(builder.load(v.at(columns, later)), INDEX)
                coming = v.at(v.at(F, args[3]), coming, args[4])
                v.prefetch(coming)
                v.prefetch(v.at(v.at(coming, offsets[-1]), v.lanes - 1))
                for offset, total in zip(offsets, sums, strict=True):
                    v.accumulate(total, weight, v.load(v.at(row, offset)))
            for i, total in enumerate(sums):
                v.store(v.at(v.at(out, args[5]), i * v.lanes), builder.load(total))

        return types.void(arrays, *[types.int64] * 6), emit

    return gather


_gather = _gathering(TILE_VECTORS)
_gather_wide = _gathering(2 * TILE_VECTORS)  # for half as many passes over the edges


@tiered(NUMPY_CELLS)
def _multiply(
    queue: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    F: np.ndarray,
    out: np.ndarray,
) -> None:
    mode = swap_mode(*FLUSH)
    height = PANEL_BYTES // F.itemsize
    width = out.shape[1]
    # A row's last vector spills into the next row, which then overwrites it.
    rows = np.empty(_ROWS_PER_TASK * width + height, F.dtype)
    arrays = (weights, columns, F, rows)
    task = claim(queue)
    while task >= 0:
        first = task * _ROWS_PER_TASK
        mine = out[first : first + _ROWS_PER_TASK].reshape(-1)
        for i in range(len(mine) // width):
            start = starts[first + i]
            end = starts[first + i + 1]
            for c in range(0, width, 2 * height):
                if width - c > height:
                    _gather_wide(arrays, start, end, c, width, i * width + c, width - c)
                else:
                    _gather(arrays, start, end, c, width, i * width + c, width - c)
        for i in range(len(mine)):
            mine[i] = rows[i]
        task = claim(queue)
    swap_mode(mode, 0)


@stand_in(_multiply)
def _scipy_multiply(
    queue: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    F: np.ndarray,
    out: np.ndarray,
) -> None:
    unpadded = F[: -panel_height(F.dtype)].reshape(-1, out.shape[1])
    out[:] = sp.csr_array((weights, columns, starts), (len(out), len(unpadded))) @ unpadded


class Sparse(Kernel):
    def __init__(self, W: sp.csr_array, dtype: DTypeLike, threads: int) -> None:
        super().__init__(W.shape, dtype, threads)
        self.starts = W.indptr.astype(np.int64)
        self.columns = W.indices.astype(np.int32, copy=False)
        self.weights = W.data.astype(dtype, copy=False)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        padded = np.concatenate([F.reshape(-1), np.zeros(panel_height(self.dtype), self.dtype)])
        out = np.empty((self.shape[0], F.shape[1]), self.dtype)
        threads = tuning.useful_threads(len(self.weights) * (20 + F.shape[1]), self.threads)
        tasks = -(-len(out) // _ROWS_PER_TASK)
        run_tasks(_multiply, tasks, threads, self.starts, self.columns, self.weights, padded, out)
        return out
