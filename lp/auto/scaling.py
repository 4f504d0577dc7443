"""Features in any units to points, in which no unit, long tail or missing-value code dominates."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lp.gemm.centring import spread_rows
from lp.runtime.threads import map_tasks

from .columns import FLAG, NUMBER, VECTOR

_SAMPLE = 5000  # rows
_CELLS_AT_ONCE = 1 << 17
_MOST_DEVIATIONS = 5.0
_SOME_BLANKS = 0.02  # from this share on, being blank is a feature too
_TEXT_VARIANCE = 4.0  # before any label is seen, a text counts as much as this many numbers
_UNIT_RATIO = 3.0  # columns whose ranges differ by less may be in one unit
_NINES = [10**digits - short for digits in range(1, 11) for short in (1, 2, 3)]
_CODE_SIZES = [*_NINES, 99.9, 99.99, 999.9, 999.25, 9999.9, 2**15, 2**16 - 1, 2**31, 2**31 - 1]
_CODES = np.array([-1, *_CODE_SIZES, *np.negative(_CODE_SIZES)], np.float32)


class _Rule(NamedTuple):
    """One feature's part of a `Scaling`."""

    low: float = -np.inf
    high: float = np.inf
    fill: float = 0.0
    origin: float = 0.0
    bend: float = 0.0
    centre: float = 0.0
    unit: float = 1.0
    limit: float = np.inf


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each array has an entry for each feature, and is applied in this order."""

    low: np.ndarray  # outside low to high, a code such as -999 is a blank, and the rest is clipped
    high: np.ndarray
    fill: np.ndarray
    origin: np.ndarray
    bend: np.ndarray  # unless it is 0, x becomes log(1 + (x - origin) / bend)
    centre: np.ndarray
    unit: np.ndarray
    limit: np.ndarray  # the largest size of a result
    gappy: np.ndarray  # the features that get a second one, which marks their blanks
    one_unit: bool  # whether the features are like pixels or coordinates

    @classmethod
    def learn(cls, X: np.ndarray, roles: np.ndarray, source: np.ndarray) -> Self:
        sample = np.asarray(X[spread_rows(len(X), _SAMPLE)].T, float, order="C")
        widths = np.bincount(source)[source]
        numbers = np.flatnonzero(roles == NUMBER)
        bulks = [_bulk(np.sort(values[np.isfinite(values)])) for values in sample[numbers]]
        one_unit = _in_one_unit(bulks)
        by_number = _shared_unit(bulks) if one_unit else map(_own_unit, bulks)
        rules = dict(zip(numbers, by_number, strict=True))
        for feature in np.flatnonzero(roles == FLAG):
            # Two different values end up 2 apart, whether one flag differs or two do.
            unit = 0.5 if widths[feature] == 1 else 0.5**0.5
            share = float(np.nan_to_num(sample[feature]).mean())
            rules[feature] = _Rule(fill=share, centre=share, unit=unit)
        for column in np.unique(source[roles == VECTOR]):
            own = np.flatnonzero(source == column)
            unit = np.sqrt(sample[own].var(axis=1).sum() / _TEXT_VARIANCE) or 1.0
            rules |= {feature: _Rule(centre=sample[feature].mean(), unit=unit) for feature in own}

        rule = _Rule(*np.array([rules[feature] for feature in sorted(rules)]).T.copy())
        blanks = _blanks(sample.T, np.asarray(rule.low), np.asarray(rule.high)).mean(axis=0)
        return cls(
            **rule._asdict(),
            gappy=np.flatnonzero(blanks >= _SOME_BLANKS),
            one_unit=one_unit and 2 * len(numbers) > len(roles),
        )

    def extended(self, by_feature: np.ndarray) -> np.ndarray:
        """An array over the features, as one over the points' coordinates."""
        return np.concatenate([by_feature, by_feature[self.gappy]])

    def apply(self, X: np.ndarray, threads: int) -> np.ndarray:
        """The points, as float32."""
        points = np.empty((len(X), X.shape[1] + len(self.gappy)), np.float32)
        size = 1 + _CELLS_AT_ONCE // X.shape[1]
        parts = [slice(first, first + size) for first in range(0, len(X), size)]
        map_tasks(lambda part: self._apply(X[part], points[part]), parts, threads)
        return points

    @np.errstate(all="ignore")
    def _apply(self, X: np.ndarray, points: np.ndarray) -> None:
        blank = _blanks(X, self.low, self.high)
        values = np.where(blank, self.fill, np.clip(X, self.low, self.high))
        bent = np.flatnonzero(self.bend)
        values[:, bent] = _bent(values[:, bent], self.origin[bent], self.bend[bent])
        values -= self.centre
        values /= self.unit
        points[:, : X.shape[1]] = np.clip(values, -self.limit, self.limit)
        points[:, X.shape[1] :] = blank[:, self.gappy]


def _blanks(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    blank = np.isnan(X)
    outside = (low > X) | (high < X)
    blank[outside] = _are_codes(X[outside])
    return blank


def _are_codes(values: np.ndarray) -> np.ndarray:
    return np.isin(np.clip(values, -1e30, 1e30).astype(np.float32), _CODES)


def _bent(values: np.ndarray, origin: np.ndarray | float, bend: np.ndarray | float) -> np.ndarray:
    """The sign of `bend` is the side of the tail. Beyond the origin, the curve is mirrored."""
    beyond = np.nan_to_num((values - origin) / bend)  # it may overflow
    return np.copysign(np.log1p(np.abs(beyond)), beyond)


def _shared_unit(bulks: list[np.ndarray]) -> list[_Rule]:
    widest = max(np.ptp(bulk) for bulk in bulks)
    spans = np.array([min(widest, _UNIT_RATIO * np.ptp(bulk)) or widest for bulk in bulks])
    variances = [np.var(bulk / span) for bulk, span in zip(bulks, spans, strict=True)]
    units = spans * np.sqrt(np.mean(variances))
    return [
        _Rule(bulk[0] - span, bulk[-1] + span, bulk[len(bulk) // 2], centre=bulk.mean(), unit=unit)
        for bulk, span, unit in zip(bulks, spans, units, strict=True)
    ]


def _bulk(ranked: np.ndarray) -> np.ndarray:
    """Sorted values, without the few distinct ones at either end that lie far from the rest."""
    if not len(ranked):
        return np.zeros(1)
    distinct = np.unique(ranked)
    ends = min(3, (len(distinct) - 3) // 2)
    if ends < 1:
        coded = _are_codes(ranked) & (np.abs(ranked) > 90) & (np.abs(distinct) < 20).any()
        return ranked[~coded]
    low, high = distinct[ends], distinct[-1 - ends]
    span = high - low
    for value in distinct[-ends:]:
        high = value if value - high < _widest_gap(value, span) else high
    for value in distinct[:ends][::-1]:
        low = value if low - value < _widest_gap(value, span) else low
    return ranked[ranked.searchsorted(low) : ranked.searchsorted(high, "right")]


def _widest_gap(value: float, span: float) -> float:
    """How far from the other values this one may lie, and still be one of them."""
    return span * (1.0 if abs(value) in _CODE_SIZES else 5.0)


def _in_one_unit(bulks: list[np.ndarray]) -> bool:
    """Whether these look like pixels or coordinates, whose distances mean something as they are."""
    varying = [bulk for bulk in bulks if bulk[-1] > bulk[0]]
    if len(varying) < 2:
        return False
    ranges = np.array([np.ptp(bulk) for bulk in varying])
    trimmed = np.array([bulk[-1 - len(bulk) // 100] - bulk[len(bulk) // 100] for bulk in varying])
    alike = np.mean(ranges >= ranges.max() / _UNIT_RATIO) >= 0.6
    return bool(alike and np.median(trimmed / ranges) > 0.6)


def _own_unit(bulk: np.ndarray) -> _Rule:
    """Standardize, after a logarithm just strong enough to take in a long tail."""
    span = np.ptp(bulk) or 1.0
    origin = bend = 0.0
    values = bulk
    skew = _skew(bulk)
    if abs(skew) > 1:
        origin = bulk[0] if skew > 0 else bulk[-1]
        usual = np.median(bulk[bulk != origin]) - origin
        for bend in usual * 0.5 ** np.arange(-3, 4):
            values = _bent(bulk, origin, bend)
            if _skew(values) < 0.5:
                break
    return _Rule(
        low=bulk[0] - span,
        high=bulk[-1] + span,
        fill=bulk[len(bulk) // 2],
        origin=origin,
        bend=bend,
        centre=values.mean(),
        unit=_deviation(values) or 1.0,
        limit=_MOST_DEVIATIONS,
    )


def _deviation(values: np.ndarray) -> float:
    span = np.ptp(values)
    return float(span and span * np.std(values / span))  # squares of the values could overflow


def _skew(values: np.ndarray) -> float:
    standard = (values - values.mean()) / (_deviation(values) or 1.0)
    return float(np.mean(standard * standard * standard))
