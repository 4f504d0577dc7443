"""Lines of plain numbers to rows of a matrix, at the speed of reading them."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types

from lp.neighbors.centres import LARGEST
from lp.runtime.compiler import inlined, jit
from lp.runtime.intrinsics import Context, Lowering, Signature, Typing, Values, data_of, intrinsic

type Bytes = Sequence[int]  # once compiled, a pointer

_TAB, _FEED, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\t\n\r "+-0e'
_TENS = 10.0 ** np.arange(300)
_FULL = 10**17  # further digits cannot change a float64
_LOWER_CASE = 32  # the bit that turns E into e
_HUGE_EXPONENT = 1000
_NOT_PLAIN = np.inf  # in place of the value of a cell that is left to slower code


@intrinsic
def _pointer_to(typing: Typing, array: types.Array) -> Lowering:
    """Numba counts a reference whenever an array is passed on, which would triple the time."""

    def emit(context: Context, builder: ir.IRBuilder, _: Signature, values: Values) -> ir.Value:
        return data_of(context, builder, array, values[0])

    return types.CPointer(array.dtype)(array), emit


@inlined
def _sign(text: Bytes, i: int) -> tuple[int, int]:
    """1 or -1, and the offset after any sign. A branch here would often be mispredicted."""
    is_minus = text[i] == _MINUS
    return 1 - 2 * is_minus, i + (is_minus | (text[i] == _PLUS))


@inlined
def _mantissa(text: Bytes, start: int, point: int) -> tuple[int, int, int]:
    """(digits, power, the offset after them), for the value digits * 10^power.

    `digits` is -1 if there are none.
    """
    i = start
    digits = power = 0
    while _ZERO <= text[i] <= _ZERO + 9:
        if digits < _FULL:
            digits = 10 * digits + text[i] - _ZERO
        else:
            power += 1
        i += 1
    has_point = text[i] == point
    if has_point:
        i += 1
        while _ZERO <= text[i] <= _ZERO + 9:
            if digits < _FULL:
                digits = 10 * digits + text[i] - _ZERO
                power -= 1
            i += 1
    if i - start == has_point:
        digits = -1
    return digits, power, i


@inlined
def _exponent(text: Bytes, after_e: int) -> tuple[int, int]:
    """The exponent, which is huge if it has no digits, and the offset after it."""
    sign, start = _sign(text, after_e)
    i = start
    exponent = 0
    while _ZERO <= text[i] <= _ZERO + 9 and exponent < _HUGE_EXPONENT:
        exponent = 10 * exponent + text[i] - _ZERO
        i += 1
    return (sign * exponent if i > start else _HUGE_EXPONENT), i


@inlined
def _number(text: Bytes, start: int, point: int) -> tuple[float, int]:
    """The number's value, and the offset after it."""
    sign, i = _sign(text, start)
    digits, power, i = _mantissa(text, i, point)
    if text[i] | _LOWER_CASE == _E:
        exponent, i = _exponent(text, i + 1)
        power += exponent
    if digits < 0 or abs(power) >= len(_TENS):
        return _NOT_PLAIN, i
    value = digits / _TENS[-power] if power < 0 else digits * _TENS[power]
    return sign * value, i


@inlined
def _other_cell(
    text: Bytes, start: int, separator: int, point: int, slot: int
) -> tuple[float, int]:
    """As `_cell`, for one that may be quoted, start with blanks, or have no slot."""
    i = start
    blank = _TAB if separator != _TAB else _SPACE
    while text[i] == _SPACE or text[i] == blank:
        i += 1
    quoted = text[i] == _QUOTE
    i += quoted
    if slot < 0:
        value = 0.0
        closing = _QUOTE if quoted else separator
        while text[i] != closing and text[i] > _RETURN:
            i += 1
    elif point == separator and not quoted:
        value = _NOT_PLAIN
    else:
        value, i = _number(text, i, point)
    if quoted and text[i] != _QUOTE:
        return _NOT_PLAIN, i
    return value, i + quoted


@inlined
def _cell(text: Bytes, start: int, separator: int, point: int, slot: int) -> tuple[float, int]:
    """The cell's value, or 0 if it has no slot; and the offset after it."""
    is_bare = text[start] > _QUOTE  # blanks have lower codes
    if is_bare and slot >= 0 and point != separator:
        value, i = _number(text, start, point)
    else:
        value, i = _other_cell(text, start, separator, point, slot)
    while text[i] == _SPACE and separator != _SPACE:
        i += 1
    return value, i


@jit
def parse(
    block: np.ndarray,
    at: int,
    separator: int,
    decimals: np.ndarray,
    slots: np.ndarray,
    out: np.ndarray,
    row: int,
) -> tuple[int, int]:
    """Fill `out` from `row` on, a line a row, with cell c in column slots[c] unless that is -1.

    `block` ends with a line feed, and decimals[c] is cell c's decimal mark. Returns the offset and
    the row at which it stopped: where either ran out, or before a line that is not plain, which
    is left to slower code.
    """
    text = _pointer_to(block)
    while at < len(block) and row < len(out):
        i = at
        for cell in range(len(slots)):
            if cell:
                if text[i] != separator and (separator != _SPACE or text[i] != _TAB):
                    return at, row
                i += 1
            value, i = _cell(text, i, separator, decimals[cell], slots[cell])
            if abs(value) > LARGEST:
                return at, row
            if slots[cell] >= 0:
                out[row, slots[cell]] = value
        while text[i] == separator or text[i] == _SPACE:
            i += 1
        if text[i] == _RETURN:
            i += text[i + 1] == _FEED
        elif text[i] != _FEED:
            return at, row
        at = i + 1
        row += 1
    return at, row
