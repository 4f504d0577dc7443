"""Checks on a table as a whole, and finding its columns by name."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from lp.runtime.arrays import MatrixLike
from lp.tables.cells import listed

type TableLike = pd.DataFrame | MatrixLike
type Checked = pd.DataFrame | np.ndarray | sp.csr_array
type Name = str | int


def checked(table: TableLike) -> Checked:
    """A DataFrame, a float array or a CSR matrix, with at least one row and one column.

    The errors have scikit-learn's wording, which its estimator checks look for.
    """
    if isinstance(table, pd.DataFrame):
        if table.empty:
            check_array(np.empty(table.shape))
        return table
    if sp.issparse(table):
        return sp.csr_array(check_array(table, accept_sparse="csr", ensure_all_finite=False))

    array = _as_array(table)
    if array.ndim != 2 or not array.size or array.dtype.kind == "c":
        check_array(array, dtype=None, ensure_all_finite=False)
    if array.dtype.kind in "biuf":
        return array if array.dtype == np.float32 else array.astype(float, copy=False)
    if array.dtype == object:
        _refuse_containers(array)
    return pd.DataFrame(array)


def _as_array(table: TableLike) -> np.ndarray:
    if isinstance(table, np.ma.MaskedArray):
        wide = float if table.dtype.kind in "biuf" else object
        return np.asarray(np.ma.filled(table.astype(wide), np.nan))
    try:
        array = np.asarray(table)
    except ValueError:
        raise ValueError("the table's rows must be of one length, with one value a cell") from None
    # NumPy turns the numbers of a list into text if there is any text beside them.
    return np.asarray(table, object) if array.dtype.kind in "SUT" else array


def _refuse_containers(array: np.ndarray) -> None:
    for kind in set(map(type, array.flat)):
        if not issubclass(kind, Hashable):
            raise TypeError(
                f"each cell of the argument must be a string, a number or a date, "
                f"not {kind.__name__!r}"
            )


def plain_names(names: Iterable[object]) -> tuple[Name, ...]:
    """Names that can be saved: whole numbers stay, and all others become text."""
    return tuple(map(_plain_name, names))


def _plain_name(name: object) -> Name:
    if isinstance(name, int | np.integer) and not isinstance(name, bool):
        return int(name)
    return str(name)


def places_by_name(known: tuple[Name, ...], needed: list[int], given: pd.Index) -> list[int]:
    """Where each of the needed columns of `known` stands in `given`."""
    place_of = {key: place for place, key in enumerate(_keys(given))}
    keys = _keys(known)
    missing = [repr(known[column]) for column in needed if keys[column] not in place_of]
    if missing:
        raise ValueError(f"the table lacks columns that the fit used: {listed(missing)}")

    counts = Counter(name for name, _ in keys)
    for column in needed:
        name = keys[column][0]
        if (name, counts[name]) in place_of:
            raise ValueError(f"the table has more columns named {name!r} than the fit had")
    return [place_of[keys[column]] for column in needed]


def _keys(names: Iterable[object]) -> list[tuple[str, int]]:
    """Each name as text, as a CSV file has it, and how often it has occurred before."""
    seen: Counter[str] = Counter()
    keys = []
    for name in map(str, names):
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys
