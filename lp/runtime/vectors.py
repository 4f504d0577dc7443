"""Vector instructions as wide as the processor's, written with llvmlite's builder."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .machine import registers

VECTOR_BYTES = registers().bytes
INDEX, _LANE = ir.IntType(64), ir.IntType(32)


class Vectors:
    """Emits vector instructions for one floating-point type."""

    def __init__(self, builder: Any, scalar: Any, itemsize: int) -> None:
        self.builder, self.itemsize = builder, itemsize
        self.lanes = VECTOR_BYTES // itemsize
        self.type = ir.VectorType(scalar, self.lanes)

    def at(self, pointer: Any, count: Any, step: Any = None) -> Any:
        count = INDEX(count) if isinstance(count, int) else count
        return self.builder.gep(pointer, [count if step is None else self.builder.mul(count, step)])

    def load(self, pointer: Any, kind: Any = None) -> Any:
        cast = self.builder.bitcast(pointer, (kind or self.type).as_pointer())
        return self.builder.load(cast, align=self.itemsize)

    def store(self, pointer: Any, value: Any) -> None:
        cast = self.builder.bitcast(pointer, value.type.as_pointer())
        self.builder.store(value, cast, align=self.itemsize)

    def add_to(self, pointer: Any, value: Any) -> None:
        self.store(pointer, self.builder.fadd(self.load(pointer, value.type), value))

    def pick(self, first: Any, second: Any, lanes: Any) -> Any:
        mask = ir.Constant(ir.VectorType(_LANE, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(first, second, mask)

    def spread(self, number: Any, lanes: int) -> Any:
        one = self.builder.insert_element(ir.VectorType(number.type, lanes)(None), number, _LANE(0))
        return self.pick(one, one, [0] * lanes)

    def broadcast(self, pointer: Any) -> Any:
        return self.spread(self.builder.load(pointer), self.lanes)

    def zero(self) -> Any:
        return cgutils.alloca_once_value(self.builder, self.type(None))

    def accumulate(self, total: Any, a: Any, b: Any) -> None:
        name = f"llvm.fmuladd.v{self.lanes}f{8 * self.itemsize}"
        kind = ir.FunctionType(self.type, [self.type] * 3)
        fused = cgutils.get_or_insert_function(self.builder.module, kind, name)
        self.builder.store(self.builder.call(fused, [a, b, self.builder.load(total)]), total)

    def prefetch(self, pointer: Any) -> None:
        address = self.builder.bitcast(pointer, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _LANE, _LANE, _LANE])
        hint = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        self.builder.call(hint, [address, _LANE(0), _LANE(2), _LANE(1)])  # read, L2, data

    def sum_each(self, vectors: list[Any]) -> Any:
        """The vector whose lane i is the sum of the lanes of vectors[i]."""
        run = 1
        while len(vectors) > 1:
            count = vectors[0].type.count
            if count == run:  # nothing left to add: only join
                low, high = list(range(2 * count)), None
            else:
                starts = [s + half for s in range(0, count, 2 * run) for half in (0, count)]
                low = [start + lane for start in starts for lane in range(run)]
                high = [lane + run for lane in low]
            vectors = [
                self.builder.fadd(self.pick(a, b, low), self.pick(a, b, high))
                if high
                else self.pick(a, b, low)
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
            run *= 2
        total = vectors[0]
        while (count := total.type.count) > run:
            halves = (self.pick(total, total, range(s, s + count // 2)) for s in (0, count // 2))
            total = self.builder.fadd(*halves)
        return total
