"""Floating-point helpers for compiled code: a vectorizable exp, and no subnormal slow path."""

import math
import platform

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from .intrinsics import Context, Lowering, Signature, Typing, Values, intrinsic
from .tiers import stand_in

_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_TO_ZERO = 0x8040  # MXCSR's FTZ and DAZ bits
FLUSH = (_FLUSH_TO_ZERO, -1)


def largest_exponent(dtype: DTypeLike) -> int:
    """`decay` is exactly 0 past this, just before exp(-x) would turn subnormal."""
    return int(-math.log(np.finfo(dtype).tiny))


@intrinsic
def decay(typing: Typing, x: types.Float) -> Lowering:
    """exp(-x) to a few units in the last place. Numba's own exp is a scalar library call."""
    info = np.finfo(x.name)
    degree = 12 if x.bitwidth == 64 else 6
    ln2_high = 0.693359375  # few bits, so that its product with the exponent is exact
    ln2_low = -2.1219444005469057e-4

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        real = args[0].type
        integer = ir.IntType(x.bitwidth)

        def fused(a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
            kind = ir.FunctionType(real, [real] * 3)
            name = f"llvm.fmuladd.f{x.bitwidth}"
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c]
            )

        # exp(-x) = 2^n exp(-r) with |r| <= ln(2)/2. Adding `shift` rounds n into the low bits.
        shift = real(1.5 * 2.0**info.nmant + info.maxexp - 1)
        shifted = fused(args[0], real(-1 / math.log(2)), shift)
        n = builder.fsub(shifted, shift, flags=["nsz"])  # any flag keeps "reassoc" off it
        r = fused(n, real(ln2_low), fused(n, real(ln2_high), args[0]))
        square = builder.fmul(r, r)
        halves = []
        for parity in (0, 1):  # even and odd terms apart: two short dependency chains
            terms = [real((-1) ** k / math.factorial(k)) for k in range(parity, degree + 1, 2)]
            total = terms.pop()
            while terms:
                total = fused(total, square, terms.pop())
            halves.append(total)
        power = builder.shl(builder.bitcast(shifted, integer), integer(info.nmant))
        value = builder.fmul(
            fused(halves[1], r, halves[0]), builder.bitcast(power, real), flags=["nsz"]
        )
        in_range = builder.fcmp_ordered("<", args[0], real(largest_exponent(x.name)))
        return builder.select(in_range, value, real(0))

    return x(x), emit


def numpy_decay(x: np.ndarray) -> np.ndarray:
    """`decay` of each element of a float64 array."""
    return np.exp(-x, out=np.zeros_like(x), where=x < largest_exponent(float))


@intrinsic
def swap_mode(typing: Typing, mode: types.Integer, keep: types.Integer) -> Lowering:
    """Set this thread's floating-point mode to (old & keep) | mode, and return the old one.

    `mode = swap_mode(*FLUSH)` treats subnormal numbers as 0, and `swap_mode(mode, 0)` undoes that.
    Many RBF weights are subnormal, and x86 can take 100 times longer over each.
    """

    def emit(
        context: Context, builder: ir.IRBuilder, signature: Signature, args: Values
    ) -> ir.Value:
        if not _X86:  # Arm handles subnormals at full speed
            return args[0]
        word = cgutils.alloca_once(builder, args[0].type)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        read, write = (
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}")
            for name in ("stmxcsr", "ldmxcsr")
        )
        builder.call(read, [builder.bitcast(word, cgutils.voidptr_t)])
        before = builder.load(word)
        builder.store(builder.or_(builder.and_(before, args[1]), args[0]), word)
        builder.call(write, [builder.bitcast(word, cgutils.voidptr_t)])
        return before

    return types.int32(types.int32, types.int32), emit


@stand_in(swap_mode)
def _keep_mode(mode: int, keep: int) -> int:
    return 0
