"""The eight Shape sets, and hiding labels to make a test of them."""

import hashlib
import io
import os
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, DTypeLike
from platformdirs import user_cache_path

from .runtime.files import replacing

NAMES = ("Aggregation", "Compound", "Pathbased", "Spiral", "D31", "R15", "Jain", "Flame")

_COMPOUND_URL = "https://cs.joensuu.fi/sipu/datasets/Compound.txt"
_COMPOUND_DIGEST = "c8303109f27dca381b1e1d2614187c1c8daab009c39e34e2ee2f97c161c12d2a"


class Unavailable(OSError):
    """A set that is not bundled could be neither found nor downloaded."""


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A Shape set, named in any letter case: points X (n, 2) and classes y (n,) from 1."""
    key = str(name).strip().lower()
    if key not in map(str.lower, NAMES):
        raise ValueError(f"unknown data set {name!r}: choose from {', '.join(NAMES)}")
    if key == "compound":
        table = _compound()
    else:
        package = Path(__file__).parent
        folder = package / "data" if (package / "data").is_dir() else package.parent / "data"
        file = next(file for file in folder.glob("*.csv") if file.stem.lower() == key)
        table = np.loadtxt(file, delimiter=",", skiprows=1)
    return np.ascontiguousarray(table[:, :2]), table[:, 2].astype(np.int64)


def _compound() -> np.ndarray:
    cached = user_cache_path("lp") / "Compound.txt"
    files = [cached]
    if own := os.environ.get("LP_DATA"):
        files = [Path(own, cached.name), Path(own, "shapes", cached.name), cached]
    for file in files:
        if file.is_file():
            return _checked_compound(file.read_bytes(), file)
    try:
        with urlopen(_COMPOUND_URL, timeout=5) as response:
            content = response.read(1 << 20)
    except (OSError, HTTPException) as error:
        raise Unavailable(
            f"Compound is not bundled, and {_COMPOUND_URL} could not be read ({error}). "
            "Set LP_DATA to a folder that holds Compound.txt."
        ) from None
    table = _checked_compound(content, _COMPOUND_URL)
    cached.parent.mkdir(parents=True, exist_ok=True)
    with replacing(cached) as draft:
        draft.write_bytes(content)
    return table


def _checked_compound(content: bytes, source: object) -> np.ndarray:
    try:
        table = np.loadtxt(io.BytesIO(content))
    except ValueError as error:
        raise Unavailable(f"{source} is not the Compound set: {error}") from None
    rounded = np.round(table * 1e4).astype("<i8")
    if hashlib.sha256(rounded.tobytes()).hexdigest() != _COMPOUND_DIGEST:
        raise Unavailable(f"{source} is not the Compound set: its values differ")
    return table


def hide_labels(
    y: ArrayLike, fraction: float | None = None, per_class: int | None = None, seed: int | None = 0
) -> np.ndarray:
    """A copy of y with all but a random `fraction`, or `per_class`, of each class set to -1.

    Every class keeps at least one label. With the same seed, a larger share keeps the labels
    of a smaller one.
    """
    if (fraction is None) == (per_class is None):
        raise ValueError("give either fraction or per_class")
    if fraction is not None and not 0 <= fraction <= 1:
        raise ValueError(f"fraction must be between 0 and 1, not {fraction!r}")
    if per_class is not None and (per_class < 1 or per_class != int(per_class)):
        raise ValueError(f"per_class must be a positive whole number, not {per_class!r}")
    y = np.asarray(y)
    if y.ndim != 1:
        raise ValueError(f"y must be one-dimensional, not of shape {y.shape}")
    classes, codes = np.unique(y, return_inverse=True)
    if -1 in classes.tolist():
        raise ValueError("y has a class -1, which is the mark of a hidden label")
    can_hold_minus_one: dict[str, DTypeLike] = {"u": int, "i": int, "f": y.dtype}
    partial = np.full(len(y), -1, can_hold_minus_one.get(y.dtype.kind, object))
    generator = np.random.default_rng(seed)
    for code in range(len(classes)):
        members = generator.permutation(np.flatnonzero(codes == code))
        count = per_class if fraction is None else max(1, round(fraction * len(members)))
        kept = members[: int(count or 0)]
        partial[kept] = y[kept]
    return partial


def network_with_hubs(
    size: int, shares: Sequence[float], random_state: int = 0, *, stray: float = 0.2, shift: int = 0
) -> tuple[sp.csr_array, np.ndarray]:
    """A symmetric network with about ten edges a node and heavy-tailed degrees, and its classes.

    `shares` are the classes' sizes. The share `stray` of the edges ignore the classes. The others
    lead from class c to class c + `shift`, so neighbours tend to differ unless that is 0.
    """
    generator = np.random.default_rng(random_state)
    y = generator.choice(len(shares), size, p=shares)
    pull = generator.pareto(1.8, size) + 1
    sources, targets = generator.choice(size, (2, 5 * size), p=pull / pull.sum())
    by_class = generator.random(5 * size) > stray
    wanted = (y[sources] + shift) % len(shares)
    for code in range(len(shares)):
        edges = by_class & (wanted == code)
        chances = pull * (y == code)
        targets[edges] = generator.choice(size, edges.sum(), p=chances / chances.sum())
    W = sp.csr_array((np.ones(5 * size), (sources, targets)), (size, size))
    return (W + W.T > 0) * 1.0, y
