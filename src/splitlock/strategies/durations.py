"""Lengths of time, or of rows in time order."""

import re
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from splitlock.errors import OptionError
from splitlock.phrases import flag
from splitlock.rows import Indices

_SECOND = 1_000_000
DAY = 86_400 * _SECOND
_MICROSECONDS = {"ms": 1000, "s": _SECOND, "min": 60 * _SECOND, "h": 3600 * _SECOND, "d": DAY, "w": 7 * DAY}
_MONTHS = {"mo": 1, "y": 12}
_SPELLINGS = {
    "sec": "s",
    "second": "s",
    "minute": "min",
    "hr": "h",
    "hour": "h",
    "day": "d",
    "week": "w",
    "month": "mo",
    "yr": "y",
    "year": "y",
    "row": "rows",
    "rows": "rows",
    "": "",
    **{unit: unit for unit in (*_MICROSECONDS, *_MONTHS)},
}
_DURATION = re.compile(r"([0-9]{1,19}(?:\.[0-9]{1,9})?) ?([a-z]*)")


def parse_duration(duration: object) -> str:
    if isinstance(duration, timedelta):
        duration = f"{duration.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    match = _DURATION.fullmatch(str(duration).strip().lower())
    unit = _SPELLINGS.get(match[2], _SPELLINGS.get(match[2].removesuffix("s"))) if match else None
    if match is None or unit is None:
        raise ValueError("give a number and a unit: ms, s, min, h, d, w, mo, y or rows, as in 7d")
    if unit in (*_MONTHS, "rows") and not match[1].isdigit():
        raise ValueError("months, years and rows are whole numbers")
    return match[1] + unit


Duration = Annotated[str, BeforeValidator(parse_duration)]


@dataclass(frozen=True)
class Length:
    """A length in rows, in ticks of the time column, or in calendar months. Only one of the three is set."""

    rows: int = 0
    ticks: int = 0
    months: int = 0

    def __bool__(self) -> bool:
        return bool(self.rows or self.ticks or self.months)

    def __mul__(self, times: int) -> "Length":
        return Length(self.rows * times, self.ticks * times, self.months * times)


def length_of(option: str, duration: str, has_time: bool, scale: int | None) -> Length:
    """`scale` is None for dates; for numbers, the ticks in one unit, or 0 if only their order counts."""
    match = _DURATION.fullmatch(duration)
    if match is None:
        raise ValueError(f"{duration} is not a length")
    amount, unit = Fraction(match[1]), match[2]
    if not amount:
        return Length()
    if unit == "rows" or (not has_time and not unit and amount.denominator == 1):
        return Length(rows=int(amount))
    if not has_time or scale == 0:
        how = (
            f"name a column of dates with {flag('time')}"
            if not has_time
            else f"give {flag('time')} one column, or a date first"
        )
        raise OptionError(f"{flag(option, duration)} cannot be measured here. Give rows, as in 24rows, or {how}.")
    if scale is not None:
        if unit:
            raise OptionError(
                f"{flag(option, duration)} has a unit of time, and the {flag('time')} column holds plain numbers. "
                f"Give a number in the column's own unit, or rows. If they are dates, pass {flag('time_format')}: %s "
                "for Unix seconds, or one like %Y%m%d."
            )
        return Length(ticks=int(amount * scale))
    if not unit:
        raise OptionError(f"{flag(option, duration)} needs a unit, such as {duration}d or 24rows.")
    if unit in _MONTHS:
        return Length(months=int(amount) * _MONTHS[unit])
    return Length(ticks=int(amount * _MICROSECONDS[unit]))


def _month_starts(ticks: Indices, later: int) -> Indices:
    months = ticks.astype("M8[us]").astype("M8[M]").astype(np.int64) + max(-(10**8), min(10**8, later))
    return months.clip(-(10**6), 10**6).astype("M8[M]").astype("M8[us]").astype(np.int64)


def month_start(tick: int) -> int:
    return int(_month_starts(np.array([tick]), 0)[0])


def next_month(tick: int) -> int:
    return int(_month_starts(np.array([tick]), 1)[0])


def add_months(tick: int, months: int) -> int:
    """The same day and time in another month, or that month's end if it is shorter."""
    start, stop = (int(_month_starts(np.array([tick]), later)[0]) for later in (months, months + 1))
    return min(start + tick - month_start(tick), stop)


def months_before(ticks: Indices, months: int) -> Indices:
    """The same day and time in an earlier month. If that is shorter, its last day: 31 May goes to 30 April."""
    within = ticks - _month_starts(ticks, 0)
    return np.minimum(_month_starts(ticks, -months) + within, _month_starts(ticks, 1 - months) - DAY + within % DAY)


def widened(first: int, last: int, gap: Length) -> tuple[int, int]:
    """The ticks from a gap of time before `first` up to the end of that gap after `last`."""
    if not gap.months:
        return first - gap.ticks, last + 1 + gap.ticks
    # From a month's last day, the gap reaches the last day of a longer month too, as it does when counted back.
    ahead = DAY if next_month(last) - last <= DAY else 0
    stop = add_months(last + 1 + ahead, gap.months) - ahead
    return int(months_before(np.array([first]), gap.months)[0]), stop
