"""Numbers as people type them: either decimal mark, digit groups, and a percent or money sign."""

import math
import re
from contextlib import suppress

import numpy as np


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group} '’\u00a0\u202f][0-9]{{3}})+|[0-9]*"
    return re.compile(
        rf"[$€£¥]?\s?([-+−]?)[$€£¥]?(?=[{decimal}]?[0-9])({whole})(?:[{decimal}]([0-9]*))?([eE][-+]?[0-9]+)?\s?([%$€£¥]?)"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse(cell: str, decimal: str) -> float:
    """The cell's value, or NaN."""
    if not (match := _PATTERNS[decimal].fullmatch(cell.strip())):
        return math.nan
    sign, whole, fraction, exponent, unit = match.groups("")
    value = float(f"{re.sub(r'[^0-9]', '', whole) or 0}.{fraction}{exponent}")
    value *= (-1 if sign in ("-", "−") else 1) * (0.01 if unit == "%" else 1)
    return value if math.isfinite(value) else math.nan


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in _PATTERNS.values())


def parse_column(cells: list[str], decimal: str) -> np.ndarray:
    text = "\0".join(cells)
    if "_" not in text and ("," if decimal == "." else ".") not in text:
        with suppress(ValueError):  # plain numbers, as most are, convert twenty times faster
            values = np.array(text.replace(",", ".").split("\0"), float)
            if len(values) == len(cells) and np.isfinite(values).all():
                return values
    return np.array([parse(cell, decimal) for cell in cells])


def decimal_mark(cells: list[str], separator: str) -> str:
    """The mark under which the most cells are numbers."""
    if separator == "," or (separator != ";" and not any("," in cell for cell in cells)):
        return "."
    readings = {mark: parse_column(cells, mark) for mark in ".,"}
    failures = {mark: np.isnan(values).sum() for mark, values in readings.items()}
    differ = np.abs(readings["."] - readings[","]) > 0
    if failures["."] == failures[","] and differ.any():
        cell = cells[differ.argmax()]
        raise ValueError(f"{cell!r} may be thousands or decimals: pass --decimal . or --decimal ,")
    return min(failures, key=failures.__getitem__)
