"""Gauss-Seidel sweeps, accelerated by BiCGSTAB (van der Vorst 1992). W need not be symmetric.

A sweep sets x_i = b_i + factor_i sum_j w_ij x_j for each i in turn, and so maps x to G x + g.
BiCGSTAB solves (I - G) x = g, with two sweeps a step.

A sweep is serial, and waits for memory at each edge. So two real columns travel as one complex
vector, at little extra cost, and each thread takes a vector of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from lp.runtime.compiler import inlined, jit
from lp.runtime.intrinsics import Context, Lowering, Signature, Typing, Values, data_of, intrinsic
from lp.runtime.vectors import Vectors

_EDGES_AHEAD = 64  # rows are short, so the processor's own look ahead ends at a wrong guess


class Rows(NamedTuple):
    """W as CSR arrays. A row whose factor is 0 is held at b."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray
    factors: np.ndarray


@intrinsic
def _prefetch(typing: Typing, x: types.Array, place: types.Integer) -> Lowering:
    def emit(context: Context, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        v = Vectors(builder, ir.DoubleType(), 8)
        v.prefetch(v.at(data_of(context, builder, x, args[0]), args[1]))

    return types.void(x, types.int64), emit


@jit
def sweep(rows: Rows, x: np.ndarray, b: np.ndarray) -> None:
    """In place. An empty `b` stands for zeros."""
    last_edge = len(rows.ends) - 1
    for i in range(len(x)):
        real = imaginary = 0.0
        for e in range(rows.starts[i], rows.starts[i + 1]):
            _prefetch(x, rows.ends[np.uint64(min(e + _EDGES_AHEAD, last_edge))])
            edge = np.uint64(e)  # a signed index would be checked for counting from the end
            neighbour = x[np.uint32(rows.ends[edge])]
            real += rows.weights[edge] * neighbour.real
            imaginary += rows.weights[edge] * neighbour.imag
        x[i] = complex(rows.factors[i] * real, rows.factors[i] * imaginary)
        if len(b):
            x[i] += b[i]


class Bicgstab:
    """With few labels, a constant on the free rows hardly changes in a sweep.

    That slowest error is removed directly: the preconditioner adds to a vector the constant that
    would account for its sum.
    """

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.free = rows.factors > 0
        # Each row's part in the sum: about how often walks visit it. It is 0 only for held rows.
        self.parts = self.free * np.maximum(np.diff(rows.starts), 1, dtype=np.float32)
        swept = self.free.astype(complex)
        sweep(rows, swept, swept[:0])
        self.loss = max(float(np.sum(self.parts * (self.free - swept.real))), 1e-12)
        # The usual first residual is zero away from the labels, and would soon break the method.
        self.shadow = np.random.default_rng(0).random(len(swept), np.float32) - np.float32(0.5)

    def residual(self, x: np.ndarray, b: np.ndarray) -> np.ndarray:
        """What a sweep would add to x."""
        swept = x.copy()
        sweep(self.rows, swept, b)
        swept -= x
        return swept

    def steps(self, x: np.ndarray, r: np.ndarray) -> Iterator[float]:
        """Improve x and its residual r in place, and yield r's largest part after each sweep.

        It ends if r is 0, or the method breaks down.
        """
        p = r.copy()
        v, t = np.empty_like(r), np.empty_like(r)
        total = np.einsum("i,i", self.parts, r)
        rho = np.einsum("i,i", self.shadow, r)
        while True:
            shift = total / self.loss
            across, _, _ = self._multiply(p, shift, v, r)
            alpha = rho / across
            if not np.isfinite(alpha):
                return
            total, _, worst = _advance(x, r, alpha, p, shift, v, self.parts, self.shadow)
            yield worst

            shift = total / self.loss
            _, along, square = self._multiply(r, shift, t, r)
            omega = along / square
            if not np.isfinite(omega):
                return
            previous_rho = rho
            _, rho, worst = _advance(x, r, omega, r, shift, t, self.parts, self.shadow)
            yield worst
            total = _redirect(p, r, rho / previous_rho * alpha / omega, omega, v, self.parts)

    def _multiply(
        self, p: np.ndarray, shift: complex, out: np.ndarray, r: np.ndarray
    ) -> np.ndarray:
        return np.array(_multiply(self.rows, p, shift, out, r, self.parts, self.shadow))


@inlined
def _scaled(factor: float, value: complex) -> complex:
    """Numba would make the factor complex, and multiply four times."""
    return complex(factor * value.real, factor * value.imag)


@jit
def _multiply(
    rows: Rows,
    p: np.ndarray,
    shift: complex,
    out: np.ndarray,
    r: np.ndarray,
    parts: np.ndarray,
    shadow: np.ndarray,
) -> tuple[complex, complex, complex]:
    """out = (I - G)(p + shift). Returns its inner products with `shadow`, r and itself."""
    for i in range(len(p)):
        out[i] = p[i] + _scaled(parts[i] > 0, shift)
    sweep(rows, out, out[:0])
    across = along = 0j
    square = 0.0
    for i in range(len(p)):
        value = p[i] + _scaled(parts[i] > 0, shift) - out[i]
        out[i] = value
        across += _scaled(shadow[i], value)
        along += value.conjugate() * r[i]
        square += value.real**2 + value.imag**2
    return across, along, complex(square)


@jit
def _advance(
    x: np.ndarray,
    r: np.ndarray,
    length: complex,
    direction: np.ndarray,
    shift: complex,
    change: np.ndarray,
    parts: np.ndarray,
    shadow: np.ndarray,
) -> tuple[complex, complex, float]:
    """Take a step. Returns r's sum, its inner product with `shadow`, and its largest part."""
    total = across = 0j
    worst = 0  # positive floats order as their bits do, and the largest integer is found in vectors
    for i in range(len(x)):
        x[i] += length * (direction[i] + _scaled(parts[i] > 0, shift))
    for i in range(len(x)):
        left = r[i] - length * change[i]
        r[i] = left
        total += _scaled(parts[i], left)
        across += _scaled(shadow[i], left)
        size = np.float64(max(abs(left.real), abs(left.imag)))
        worst = max(worst, int(size.view(np.int64)))
    return total, across, np.int64(worst).view(np.float64)


@jit
def _redirect(
    p: np.ndarray, r: np.ndarray, beta: complex, omega: complex, v: np.ndarray, parts: np.ndarray
) -> complex:
    """Set the next direction, and return its sum."""
    total = 0j
    for i in range(len(p)):
        p[i] = r[i] + beta * (p[i] - omega * v[i])
        total += _scaled(parts[i], p[i])
    return total
