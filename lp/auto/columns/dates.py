"""Dates and times as seconds since 1970 on the local clock, and the cycles in them."""

import re
import warnings
from enum import Enum

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

ISO = "ISO8601"
_DAY = 86_400
_LIKE_A_DATE = re.compile(r"(?=.*\d.*\d).*[-/.:, ].*")  # two digits and a separator
# pandas guesses none of these.
_OTHER_FORMATS = (
    *("%m/%d/%y", "%d/%m/%y", "%m/%d/%y %H:%M", "%d/%m/%y %H:%M", "%d.%m.%y", "%d-%b-%y"),
    *("%H:%M", "%H:%M:%S", "%I:%M %p"),
)


class Cycle(Enum):
    """Each value is the cycle's length in seconds."""

    HOUR = _DAY
    WEEKDAY = 7 * _DAY
    MONTH = 365 * _DAY

    def phase(self, seconds: np.ndarray) -> np.ndarray:
        """How far the cycle has gone, from 0 to 1."""
        if self is Cycle.HOUR:
            return seconds % _DAY / _DAY
        if self is Cycle.WEEKDAY:
            return (seconds // _DAY + 3) % 7 / 7  # 1970 began on a Thursday
        dates = np.nan_to_num(seconds).astype(np.int64).astype("datetime64[s]")
        months = dates.astype("datetime64[M]").astype(np.int64)
        return np.where(np.isnan(seconds), np.nan, months % 12 / 12)


def useful_cycles(distinct: np.ndarray) -> tuple[Cycle, ...]:
    """The cycles that vary and come round again among these sorted times."""
    closest = np.diff(distinct).min()
    span = distinct[-1] - distinct[0]
    recurring = [cycle for cycle in Cycle if closest < cycle.value < span]
    return tuple(cycle for cycle in recurring if np.ptp(cycle.phase(distinct)) > 0)


def zone_of(times: pd.DatetimeIndex) -> str:
    """The time zone's name, or UTC if it has none by which it could be found again."""
    try:
        return str(pd.Timestamp(0, tz=str(times.tz or "UTC")).tz)
    except LookupError, ValueError:
        return "UTC"


def clock_seconds(times: pd.DatetimeIndex, zone: str) -> np.ndarray:
    """Times that have a zone are read on the clock of `zone`, and others as they stand."""
    if times.tz is not None:
        times = times.tz_convert(zone).tz_localize(None)
    return (times.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def parse_times(texts: list[str], form: str) -> pd.DatetimeIndex:
    # pandas would read "now" and "today" from the machine's clock.
    cells = pd.Index([None if text.isalpha() else text for text in texts], object)
    try:
        return pd.to_datetime(cells, format=form, errors="coerce")
    except ValueError:  # the offsets from UTC differ
        return pd.to_datetime(cells, format=form, errors="coerce", utc=True)


def parse_seconds(texts: list[str], form: str, zone: str) -> np.ndarray:
    """NaN for a text that is neither in this format nor in ISO's, which cannot be misread."""
    seconds = clock_seconds(parse_times(texts, form), zone)
    failed = np.flatnonzero(np.isnan(seconds))
    if len(failed) and form != ISO:
        seconds[failed] = parse_seconds([texts[place] for place in failed], ISO, zone)
    return seconds


def likely_formats(texts: list[str]) -> list[str]:
    """The formats that read at least nine in ten of the texts, the usual ones first."""
    shaped = [text for text in texts if len(text) <= 40 and _LIKE_A_DATE.fullmatch(text)]
    if len(shaped) < 0.9 * len(texts):
        return []
    with warnings.catch_warnings(action="ignore"):  # it warns if the day's place is not as asked
        guesses = [
            guess_datetime_format(text, dayfirst=day_first)
            for text in shaped[:3]
            for day_first in (text[2:3] == ".", text[2:3] != ".")  # 01.02.2020 is in February
        ]
    whole = [form for form in guesses if form and "%Y" in form and not form.startswith("%Y-%d")]
    forms = dict.fromkeys([ISO, *whole, *_OTHER_FORMATS])
    return [form for form in forms if parse_times(texts, form).notna().mean() >= 0.9]
