"""W @ F for a sparse W: each row's sums stay in vector registers."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from lp.gemm import tuning
from lp.gemm.operator import Kernel
from lp.runtime.floats import FLUSH, swap_mode
from lp.runtime.intrinsics import (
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
from lp.runtime.vectors import INDEX, VECTOR_BYTES, Vectors

_ROWS_PER_TASK = 1024
_EDGES_AHEAD = 48
_MOST_VECTORS = 4  # of sums, in one pass over a row's edges


@intrinsic
def _gather(
    typing: Typing,
    arrays: types.Tuple,
    first: types.Integer,
    last: types.Integer,
    source: types.Integer,
    step: types.Integer,
    target: types.Integer,
    wanted: types.Integer,
) -> Lowering:
    """out[target + i] = sum_e weights[e] F[source + columns[e] step + i], for each i < wanted.

    The last vector is moved back to end where the wanted sums do, so nothing beyond is touched.
    """

    def emit(context: Context, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        given, first, last, source, step, target, wanted = args
        weights, columns, F, out = (
            data_of(context, builder, kind, array)
            for kind, array in zip(arrays, cgutils.unpack_tuple(builder, given), strict=True)
        )
        v = Vectors(builder, weights.type.pointee, arrays[0].dtype.bitwidth // 8)
        columns_array = builder.extract_value(given, 1)
        edges = context.make_array(arrays[1])(context, builder, columns_array).nitems

        def row_of(edge: ir.Value) -> ir.Value:
            column = builder.sext(builder.load(v.at(columns, edge)), INDEX)
            return v.at(v.at(F, source), column, step)

        def add_up(vectors: int, lanes: int) -> None:
            offsets = [INDEX(i * lanes) for i in range(vectors - 1)]
            offsets.append(builder.sub(wanted, INDEX(lanes)))
            zero = ir.VectorType(v.type.element, lanes)(None)
            sums = [cgutils.alloca_once_value(builder, zero) for _ in offsets]
            with cgutils.for_range_slice(builder, first, last, INDEX(1)) as (edge, _):
                # Rows are short, so the processor's own look ahead ends at a mispredicted branch.
                later = builder.add(edge, INDEX(_EDGES_AHEAD))
                coming = row_of(builder.select(builder.icmp_signed("<", later, edges), later, edge))
                v.prefetch(coming)
                v.prefetch(v.at(v.at(coming, wanted), -1))
                weight = v.spread(builder.load(v.at(weights, edge)), lanes)
                row = row_of(edge)
                for offset, total in zip(offsets, sums, strict=True):
                    v.accumulate(total, weight, v.load_lanes(v.at(row, offset), lanes))
            for offset, total in zip(offsets, sums, strict=True):
                v.store(v.at(v.at(out, target), offset), builder.load(total))

        for vectors, lanes, fewest, most in _coverings(v.lanes):
            excess = builder.sub(wanted, INDEX(fewest))
            with builder.if_then(builder.icmp_unsigned("<=", excess, INDEX(most - fewest))):
                add_up(vectors, lanes)

    return types.void(arrays, *[types.int64] * 6), emit


def _coverings(widest: int) -> Iterator[tuple[int, int, int, int]]:
    """Numbers of vectors and their lanes, each with the fewest and most sums that it is for."""
    yield 1, 1, 1, 1
    for lanes in (1 << shift for shift in range(1, widest.bit_length() - 1)):
        yield 2, lanes, lanes, 2 * lanes - 1
    yield 2, widest, widest, 2 * widest
    for vectors in range(3, _MOST_VECTORS + 1):
        yield vectors, widest, (vectors - 1) * widest + 1, vectors * widest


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
    most = _MOST_VECTORS * VECTOR_BYTES // out.itemsize
    width = out.shape[1]
    arrays = (weights, columns, F, out)
    task = claim(queue)
    while task >= 0:
        for i in range(task * _ROWS_PER_TASK, min((task + 1) * _ROWS_PER_TASK, len(out))):
            for c in range(0, width, most):
                wanted = min(most, width - c)
                _gather(arrays, starts[i], starts[i + 1], c, width, i * width + c, wanted)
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
    out[:] = sp.csr_array((weights, columns, starts), (len(out), len(F))) @ F


class Sparse(Kernel):
    def __init__(self, W: sp.csr_array, dtype: DTypeLike, threads: int) -> None:
        super().__init__(W.shape, dtype, threads)
        self.starts = W.indptr.astype(np.int64)
        self.columns = W.indices.astype(np.int32, copy=False)
        self.weights = W.data.astype(dtype, copy=False)

    def operand(self, F: np.ndarray) -> np.ndarray:
        """float32 is widened as it is fetched."""
        return np.ascontiguousarray(F) if F.dtype == np.float32 else super().operand(F)

    def multiply(self, F: np.ndarray) -> np.ndarray:
        out = np.empty((self.shape[0], F.shape[1]), self.dtype)
        threads = tuning.useful_threads(len(self.weights) * (20 + F.shape[1]), self.threads)
        tasks = -(-len(out) // _ROWS_PER_TASK)
        run_tasks(_multiply, tasks, threads, self.starts, self.columns, self.weights, F, out)
        return out
