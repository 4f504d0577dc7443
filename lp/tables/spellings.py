"""Which cells mean the same label, and which mean that there is none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal

from .cells import TableError, fold, listed

# What programs write for a missing value, and what people do. The latter may be real classes.
_FROM_PROGRAMS = ("nan", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?")
MARKERS = (*_FROM_PROGRAMS, "na", "n/a", "null", "none", "inf", "?", "-", "--", ".")
# A comma before three digits may group thousands.
_NUMBER = re.compile(r"[-+−]?(?=[.,]?\d)\d{0,99}(\.\d*|,(?!\d{3}$)\d*)?(e[-+]?\d{1,2})?", re.ASCII)
_CODE = re.compile(r"\d+\.\d*[1-9]0*")  # such as 1.10


@dataclass
class Keys:
    of: dict[str, str]  # cells that mean the same have the same key
    notes: list[str]


def is_numeral(key: str) -> bool:
    return bool(_NUMBER.fullmatch(key))


def label_key(cell: str) -> str:
    """The same for any letter case and spacing, and for +1, 1.0, 1e0 and 01."""
    text = fold(cell)
    if not is_numeral(text):
        return text
    value = Decimal(text.replace("−", "-").replace(",", "."))
    return str(int(value)) if value == int(value) else repr(float(value))


def column_keys(cells: list[str]) -> list[str]:
    key_of = {cell: label_key(cell) for cell in set(cells)}
    return [key_of[cell] for cell in cells]


def equal_codes(classes: Iterable[str]) -> set[str]:
    """The classes that are equal as numbers and differ as codes, such as 1.1 and 1.10."""
    key_of = {name: label_key(name) for name in classes}
    twice = _numbers_spelled_twice(key_of)
    return {name for name, key in key_of.items() if key in twice}


def keys(*columns: Iterable[str]) -> Keys:
    """Equal numbers share a key. But where one column has 1.1 and 1.10, those are two codes."""
    found: dict[str, str] = {}
    codes: set[str] = set()
    for cells in columns:
        own = {cell: label_key(cell) for cell in dict.fromkeys(cells)}
        for key, spellings in _numbers_spelled_twice(own).items():
            if sum(bool(_CODE.fullmatch(spelling)) for spelling in spellings) > 1:
                codes.add(key)
        found |= own

    twice = _numbers_spelled_twice(found)
    merged = [" and ".join(map(repr, twice[key])) for key in twice if key not in codes]
    apart = [" and ".join(map(repr, twice[key])) for key in twice if key in codes]
    notes = []
    if merged:
        notes.append(f"Equal numbers count as the same: {listed(merged, 3)}.")
    if apart:
        notes.append(f"warning: read as different codes, not equal numbers: {listed(apart, 3)}.")
    return Keys({cell: fold(cell) if key in codes else key for cell, key in found.items()}, notes)


def _numbers_spelled_twice(key_of: dict[str, str]) -> dict[str, list[str]]:
    spellings = defaultdict(set)
    for cell, key in key_of.items():
        if is_numeral(key):
            spellings[key].add(fold(cell))
    return {key: sorted(found) for key, found in spellings.items() if len(found) > 1}


def blank_keys(found: Collection[str], unlabeled: Iterable[str]) -> set[str]:
    """The keys that mean no label: a blank, those named, and NaN among numbers."""
    blank = {""} | {label_key(mark) for mark in unlabeled}
    if all(is_numeral(key) for key in found if key not in {"nan", *blank}):
        blank.add("nan")
    return blank


def doubt_markers(classes: dict[str, str], column: str, *, ask: bool) -> list[str]:
    """Warnings about classes that look like missing values. `classes` maps keys to names.

    With `ask`, one that is most likely a missing value is an error.
    """
    others = [key for key in classes if key not in MARKERS]
    among_numbers = len(others) > 1 and all(map(is_numeral, others))
    warnings = []
    for key, name in classes.items():
        if key not in MARKERS:
            continue
        if ask and (among_numbers or key in _FROM_PROGRAMS):
            raise marker_question(name, column)
        warnings.append(
            f"warning: {name!r} is read as a class. If it means no label, pass "
            f"--unlabeled={name!r}."
        )
    return warnings


def marker_question(name: str, column: str) -> TableError:
    return TableError(
        f"column {column}: is {name!r} a class, or no label? Pass --unlabeled '' if it is a "
        f"class, or else --unlabeled={name!r}"
    )
