"""Vector instructions as wide as the processor's, written with llvmlite's builder."""

from collections.abc import Sequence

from llvmlite import ir
from numba.core import cgutils

from .machine import registers

VECTOR_BYTES = registers().bytes
INDEX = ir.IntType(64)
_LANE = ir.IntType(32)


class Vectors:
    """Emits vector instructions for one floating-point type."""

    def __init__(self, builder: ir.IRBuilder, scalar: ir.Type, itemsize: int) -> None:
        self.builder = builder
        self.itemsize = itemsize
        self.lanes = VECTOR_BYTES // itemsize
        self.type = ir.VectorType(scalar, self.lanes)

    def at(
        self, pointer: ir.Value, count: ir.Value | int, step: ir.Value | None = None
    ) -> ir.Value:
        """The address `count` elements, or `count` times `step` elements, after `pointer`."""
        count = INDEX(count) if isinstance(count, int) else count
        return self.builder.gep(pointer, [count if step is None else self.builder.mul(count, step)])

    def load(self, pointer: ir.Value, kind: ir.Type | None = None) -> ir.Value:
        cast = self.builder.bitcast(pointer, (kind or self.type).as_pointer())
        return self.builder.load(cast, align=self.itemsize)

    def store(self, pointer: ir.Value, value: ir.Value) -> None:
        cast = self.builder.bitcast(pointer, value.type.as_pointer())
        self.builder.store(value, cast, align=self.itemsize)

    def load_lanes(self, pointer: ir.Value, lanes: int) -> ir.Value:
        """So many numbers, widened if they are stored in less precision."""
        stored = self.load(pointer, ir.VectorType(pointer.type.pointee, lanes))
        kind = ir.VectorType(self.type.element, lanes)
        return stored if stored.type == kind else self.builder.fpext(stored, kind)

    def store_rounded(self, pointer: ir.Value, value: ir.Value) -> None:
        """The reverse of `load_lanes`."""
        kind = ir.VectorType(pointer.type.pointee, value.type.count)
        self.store(pointer, value if value.type == kind else self.builder.fptrunc(value, kind))

    def add_to(self, pointer: ir.Value, value: ir.Value) -> None:
        self.store(pointer, self.builder.fadd(self.load(pointer, value.type), value))

    def pick(self, first: ir.Value, second: ir.Value, lanes: Sequence[int]) -> ir.Value:
        """The vector of these lanes, counted through `first` and then `second`."""
        mask = ir.Constant(ir.VectorType(_LANE, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(first, second, mask)

    def spread(self, number: ir.Value, lanes: int) -> ir.Value:
        one = self.builder.insert_element(ir.VectorType(number.type, lanes)(None), number, _LANE(0))
        return self.pick(one, one, [0] * lanes)

    def broadcast(self, pointer: ir.Value) -> ir.Value:
        return self.spread(self.builder.load(pointer), self.lanes)

    def zero(self) -> ir.Value:
        """A variable that holds a vector, starting at 0."""
        return cgutils.alloca_once_value(self.builder, self.type(None))

    def accumulate(self, total: ir.Value, a: ir.Value, b: ir.Value) -> None:
        """total += a * b, where `total` is from `zero`."""
        name = f"llvm.fmuladd.v{a.type.count}f{8 * self.itemsize}"
        kind = ir.FunctionType(a.type, [a.type] * 3)
        fused = cgutils.get_or_insert_function(self.builder.module, kind, name)
        self.builder.store(self.builder.call(fused, [a, b, self.builder.load(total)]), total)

    def prefetch(self, pointer: ir.Value) -> None:
        address = self.builder.bitcast(pointer, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _LANE, _LANE, _LANE])
        hint = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        self.builder.call(hint, [address, _LANE(0), _LANE(2), _LANE(1)])  # read, L2, data

    def sum_each(self, vectors: list[ir.Value]) -> ir.Value:
        """The vector whose lane i is the sum of the lanes of vectors[i]."""
        run = 1  # how many of the original vectors each one stands for
        while len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [self._fold_pair(first, second, run) for first, second in pairs]
            run *= 2
        total = vectors[0]
        while (count := total.type.count) > run:
            halves = (self.pick(total, total, range(s, s + count // 2)) for s in (0, count // 2))
            total = self.builder.fadd(*halves)
        return total

    def _fold_pair(self, first: ir.Value, second: ir.Value, run: int) -> ir.Value:
        """One vector with the partial sums of both, which come in runs of `run` lanes."""
        count = first.type.count
        if count == run:  # nothing is left to add
            return self.pick(first, second, range(2 * count))
        starts = [start + half for start in range(0, count, 2 * run) for half in (0, count)]
        low = [start + lane for start in starts for lane in range(run)]
        high = [lane + run for lane in low]
        return self.builder.fadd(self.pick(first, second, low), self.pick(first, second, high))
