"""When the next row of a series is due. A window of time is full if it ends before then."""

import numpy as np

from splitlock.rows import Array, Indices
from splitlock.strategies.durations import DAY, next_month


def _distinct(ascending: Array) -> Array:
    return np.asarray(ascending[np.r_[True, ascending[1:] != ascending[:-1]]])


def _usual_gap(distinct: Array) -> int:
    """The gap that nine in ten do not exceed, so that an outage or a holiday does not count."""
    gaps = np.sort(np.diff(distinct))
    return int(gaps[(len(gaps) - 1) * 9 // 10]) if len(gaps) else 1


def next_day_due(ticks: Indices) -> int:
    """The start of the next day that should have rows. `ticks` are ascending dates."""
    days = _distinct(ticks // DAY).astype("M8[D]")
    months = days.astype("M8[M]")
    if len(days) > 1 and (months[1:] != months[:-1]).all():
        # With one day in each month, that day stands for its month, wherever in the month it is stamped.
        return next_month(int(ticks[-1]))
    if len(days) > 5 and np.is_busday(days).all():
        due = np.busday_offset(days[-1], _usual_gap(np.busday_count(days[0], days)))
        return int(due.astype(np.int64)) * DAY
    return (int(ticks[-1]) // DAY + _usual_gap(days.astype(np.int64))) * DAY


def next_tick_due(ticks: Indices, are_dates: bool) -> int:
    """When the row after the last should come. `ticks` are ascending."""
    distinct = _distinct(ticks)
    due = int(distinct[-1]) + _usual_gap(distinct)
    if not are_dates:
        return due
    days, clock = np.divmod(distinct, DAY)
    ends = np.flatnonzero(np.diff(days))
    if not len(ends) or clock[-1] < np.sort(clock[ends])[(len(ends) - 1) // 2]:
        return due
    # The last day has reached its usual closing time, so the next row comes when the next day with rows opens.
    return next_day_due(distinct) + int(np.sort(clock[ends + 1])[(len(ends) - 1) // 2])
