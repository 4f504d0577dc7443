"""Lines of plain numbers to rows of a matrix, at the speed of reading them."""

import numpy as np

from lp.neighbors.centres import LARGEST
from lp.runtime.compiler import jit

_TAB, _FEED, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\t\n\r "+-0e'
_TENS = 10.0 ** np.arange(300)
_FULL = 10**17  # further digits cannot change a float64


@jit
def parse(
    text: np.ndarray,
    at: int,
    separator: int,
    decimals: np.ndarray,
    slots: np.ndarray,
    out: np.ndarray,
    row: int,
) -> tuple[int, int]:
    """Fill `out` from `row` on, a line a row, with cell c in column slots[c] unless that is -1.

    `text` ends with a line feed, and decimals[c] is cell c's decimal mark. Returns the place and
    the row at which it stopped: where either ran out, or before a line that is not plain, which
    is left to slower code.
    """
    one = np.uint64(1)
    blank = _TAB if separator != _TAB else _SPACE
    while at < len(text) and row < len(out):
        i = np.uint64(at)  # unsigned, so that indexing has no negative case
        for cell in range(len(slots)):
            if cell:
                if text[i] != separator and (separator != _SPACE or text[i] != _TAB):
                    return at, row
                i += one
            while text[i] == _SPACE or text[i] == blank:
                i += one
            quoted = text[i] == _QUOTE
            i += np.uint64(quoted)
            if slots[cell] < 0:
                while text[i] != (_QUOTE if quoted else separator) and text[i] > _RETURN:
                    i += one
            else:
                sign = 1 - 2 * (text[i] == _MINUS)
                i += np.uint64((text[i] == _MINUS) | (text[i] == _PLUS))
                start = i
                point = decimals[cell]
                if point == separator and not quoted:
                    return at, row
                digits = power = fraction = 0
                while True:
                    digit = int(np.int64(text[i])) - _ZERO
                    if 0 <= digit <= 9:
                        if digits < _FULL:
                            digits = 10 * digits + digit
                            power -= fraction
                        else:
                            power += 1 - fraction
                    elif text[i] == point and not fraction:
                        fraction = 1
                    else:
                        break
                    i += one
                if np.int64(i - start) == fraction:
                    return at, row
                if text[i] | 32 == _E:
                    way = 1 - 2 * (text[i + one] == _MINUS)
                    i += one + np.uint64((way < 0) | (text[i + one] == _PLUS))
                    start = i
                    exponent = 0
                    while _ZERO <= text[i] <= _ZERO + 9 and exponent < 1000:
                        exponent = 10 * exponent + int(np.int64(text[i])) - _ZERO
                        i += one
                    power += way * exponent if i > start else 1000
                if abs(power) >= len(_TENS):
                    return at, row
                value = digits / _TENS[-power] if power < 0 else digits * _TENS[power]
                if value > LARGEST:
                    return at, row
                out[row, slots[cell]] = sign * value
            if quoted and text[i] != _QUOTE:
                return at, row
            i += np.uint64(quoted)
            while text[i] == _SPACE and separator != _SPACE:
                i += one
        while text[i] == separator or text[i] == _SPACE:
            i += one
        if text[i] == _RETURN:
            i += np.uint64(text[i + one] == _FEED)
        elif text[i] != _FEED:
            return at, row
        at = int(np.int64(i)) + 1
        row += 1
    return at, row
