"""Measured numbers as text."""

_TIME_UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}


def number(value: float) -> str:
    """Three significant digits, which is more than a timing here can claim."""
    rounded = float(f"{value:.3g}")
    if abs(rounded) >= 100:
        return f"{rounded:,.0f}"
    return f"{rounded:#.3g}" if abs(rounded) >= 1 else f"{rounded:.2g}"


def times(value: float) -> str:
    return f"{number(value)}×"


def duration(seconds: float) -> str:
    for unit, size in _TIME_UNITS.items():
        if seconds >= size:
            return f"{number(seconds / size)}\u00a0{unit}"
    return f"{number(seconds / 1e-9)}\u00a0ns"


def kibibytes(size: float) -> str:
    return f"{size / 2**20:g}\u00a0MiB" if size >= 2**20 else f"{size / 2**10:g}\u00a0KiB"
