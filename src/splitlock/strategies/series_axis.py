"""The rows of each series in time order, and a boundary in every series at once."""

from functools import cached_property

import numpy as np

from splitlock.rows import Array, Indices, Mask
from splitlock.strategies.cadence import next_day_due
from splitlock.strategies.durations import DAY, Length, length_of, months_before
from splitlock.strategies.sample import Codes, Sample
from splitlock.strategies.time_axis import EARLIEST

_MOST_KEYS = 2**62
_NEVER = 2**63 - 1

Marks = Indices
"""One boundary for each series: the rows before it have earlier ticks."""


class _SortedRows:
    """Rows in order of series, and then of time. A place counts them in that order."""

    def __init__(self, ticks: Indices, series: Codes) -> None:
        # A series and a time make one integer key, since a plain sort is several times faster than an argsort.
        self._low, self._high = int(ticks.min()), int(ticks.max())
        self._unit, self._distinct, span = 1, None, self._high - self._low
        ranks = ticks - self._low
        if (span + 2) * series.count > _MOST_KEYS > span:
            self._unit = int(np.gcd.reduce(ranks))
            ranks //= self._unit
        width = span // self._unit + 2
        if width * series.count > _MOST_KEYS:
            self._distinct, ranks = np.unique(ticks, return_inverse=True)
            width = len(self._distinct) + 1
        self._bases = np.arange(series.count) * width
        self._keys = series.values.astype(np.int64) * width
        self._keys += ranks
        if (self._keys[1:] < self._keys[:-1]).any():
            self._keys.sort()
        self.starts: Indices = np.searchsorted(self._keys, self._bases)
        self.stops: Indices = np.append(self.starts[1:], len(ticks))

    def place_of(self, marks: Marks) -> Indices:
        if self._distinct is None:
            ranks = -((self._low - marks.clip(self._low, self._high + 1)) // self._unit)
        else:
            ranks = np.searchsorted(self._distinct, marks)
        return np.asarray(np.searchsorted(self._keys, self._bases + ranks))

    def tick_at(self, places: Indices) -> Indices:
        """A place outside its series stands for the nearest one inside."""
        ranks = self._keys[places.clip(self.starts, self.stops - 1)] - self._bases
        return np.asarray(ranks * self._unit + self._low if self._distinct is None else self._distinct[ranks])


class SeriesAxis:
    def __init__(self, sample: Sample, series: Codes) -> None:
        self.times, self.series = sample.times, series
        self.ticks = np.arange(sample.rows) if sample.times is None else sample.times.ticks
        self.scale = sample.times.scale if sample.times else 1
        self.start: Marks = np.full(series.count, _NEVER)
        self.end: Marks = np.full(series.count, -_NEVER)
        np.minimum.at(self.start, series.values, self.ticks)
        np.maximum.at(self.end, series.values, self.ticks)
        self.end += 1

    @cached_property
    def sorted(self) -> _SortedRows:
        """Only what is counted in rows needs this. Lengths of time do not."""
        return _SortedRows(self.ticks, self.series)

    def length(self, option: str, duration: str | None) -> Length:
        return length_of(option, duration or "0", self.times is not None, self.scale)

    def rows_before(self, marks: Marks, counts: Array | int) -> Marks:
        """Rows with one time stay together, on the later side."""
        places = self.sorted.place_of(marks) - counts
        return np.where(places < self.sorted.stops, self.sorted.tick_at(places), self.end)

    def moved(self, mark: Marks, length: Length) -> Marks:
        """`length` is never above 0, since every boundary is counted back from the end."""
        if length.rows:
            return self.rows_before(mark, min(-length.rows, len(self.ticks)))
        if length.months:
            return months_before(mark, -length.months)
        back = min(-length.ticks, -EARLIEST)
        return np.maximum(mark, EARLIEST + back) - back if back else mark

    @cached_property
    def _calendar_end(self) -> Marks:
        """A series that fills its last month ends with it. All series together show which days have rows."""
        days = np.unique(self.ticks // DAY)
        months: Array = days.astype("M8[D]").astype("M8[M]")
        ends = (months + np.timedelta64(1, "M")).astype("M8[us]").astype(np.int64)
        is_filled = np.zeros(len(days), bool)
        for place in np.flatnonzero(np.append(months[1:] != months[:-1], True)):
            is_filled[place] = next_day_due(days[: place + 1] * DAY) >= ends[place]
        places = np.searchsorted(days, (self.end - 1) // DAY)
        return np.where(is_filled[places], ends[places], self.end)

    def end_for(self, unit: Length) -> Marks:
        return self._calendar_end if unit.months else self.end

    def labels(self, bounds: list[tuple[Marks, Marks]]) -> Array:
        """For each row, which of `bounds` holds it, from 1, or 0. Its label must be known before the next begins."""
        values, labels = self.series.values, np.zeros(len(self.ticks), np.uint8)
        last_stop = self.start
        has_stopped: Mask | np.bool_ = np.True_
        for label, (start, stop) in enumerate(bounds, 1):
            # One part's stop is often the next one's start, and is then looked up once.
            has_started = has_stopped if start is last_stop else self.ticks >= start.take(values)
            last_stop, has_stopped = stop, np.False_ if stop is self.end else self.ticks >= stop.take(values)
            held = has_started & ~has_stopped
            if self.times and self.times.until is not None and label < len(bounds):
                following = bounds[label][0]
                firsts = np.where(following < self.end, self.rows_before(following, 0), _NEVER)
                held = held & (self.times.known < firsts.take(values))
            labels += held * np.uint8(label)
        return labels
