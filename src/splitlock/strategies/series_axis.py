"""The rows of each series in time order, and a boundary in every series at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splitlock.phrases import flag
from splitlock.rows import Array, Indices, Mask
from splitlock.strategies.cadence import next_day_due
from splitlock.strategies.durations import DAY, Length, length_of, months_later
from splitlock.strategies.sample import Codes, Sample
from splitlock.strategies.time_axis import EARLIEST

_MOST_KEYS = 2**62


@dataclass(frozen=True, eq=False)
class Marks:
    """One boundary for each series. Places count the rows in order of series, and then of time."""

    tick: Indices
    place: Indices


class _Ranks:
    """Times as small numbers in the same order, so that a series and a time fit in one integer."""

    def __init__(self, ticks: Indices, series: int) -> None:
        self.low, self.high = int(ticks.min()), int(ticks.max())
        self.unit, self.distinct, span = 1, None, self.high - self.low
        self.of_rows = ticks - self.low
        if (span + 2) * series > _MOST_KEYS > span:
            self.unit = int(np.gcd.reduce(self.of_rows))
            self.of_rows //= self.unit
        self.count = span // self.unit + 2
        if self.count * series > _MOST_KEYS:
            self.distinct, self.of_rows = np.unique(ticks, return_inverse=True)
            self.count = len(self.distinct) + 1

    def at_or_after(self, ticks: Indices) -> Indices:
        if self.distinct is not None:
            return np.searchsorted(self.distinct, ticks)
        return np.asarray(-((self.low - ticks.clip(self.low, self.high + 1)) // self.unit))

    def tick_of(self, ranks: Indices) -> Indices:
        return ranks * self.unit + self.low if self.distinct is None else self.distinct[ranks]


class SeriesAxis:
    def __init__(self, sample: Sample, series: Codes) -> None:
        self.times, self.series = sample.times, series
        self.ticks = np.arange(sample.rows) if sample.times is None else sample.times.ticks
        self.scale = sample.times.scale if sample.times else 1
        self._ranks = _Ranks(self.ticks, series.count)
        self._bases = np.arange(series.count) * self._ranks.count
        # A plain sort of one key is several times faster than an argsort, and boundaries need no more.
        self._keys = series.values.astype(np.int64) * self._ranks.count
        self._keys += self._ranks.of_rows
        if (self._keys[1:] < self._keys[:-1]).any():
            self._keys.sort()
        places = np.searchsorted(self._keys, self._bases)
        self.start = Marks(np.full(series.count, min(EARLIEST, self._ranks.low)), places)
        stops = np.append(places[1:], sample.rows)
        self.end = Marks(self.tick_at(stops - 1) + 1, stops)

    def length(self, option: str, duration: str | None) -> Length:
        return length_of(flag(option), duration or "0", self.times is not None, self.scale)

    def tick_at(self, places: Indices) -> Indices:
        return self._ranks.tick_of(self._keys[places] - self._bases)

    def at_tick(self, ticks: Indices) -> Marks:
        return Marks(ticks, np.searchsorted(self._keys, self._bases + self._ranks.at_or_after(ticks)))

    def at_place(self, places: Indices) -> Marks:
        """Rows with one time stay together, on the later side."""
        ticks = self.tick_at(places.clip(self.start.place, self.end.place - 1))
        return self.at_tick(np.where(places < self.end.place, ticks, self.end.tick))

    def moved(self, mark: Marks, length: Length) -> Marks:
        """`length` is never above 0, since every boundary is counted back from the end."""
        if length.rows:
            return self.at_place(mark.place + max(length.rows, -len(self.ticks)))
        if length.months:
            return self.at_tick(months_later(mark.tick, length.months))
        back = min(-length.ticks, -EARLIEST)
        return self.at_tick(np.maximum(mark.tick, EARLIEST + back) - back) if back else mark

    @cached_property
    def _calendar_end(self) -> Marks:
        """A series that fills its last month ends with it. All series together show which days have rows."""
        days, last = np.unique(self.ticks // DAY), (self.end.tick - 1) // DAY
        months: Array = days.astype("M8[D]").astype("M8[M]")
        ends = (months + 1).astype("M8[us]").astype(np.int64)
        is_filled = np.zeros(len(days), bool)
        for place in np.flatnonzero(np.append(months[1:] != months[:-1], True)):
            is_filled[place] = next_day_due(days[: place + 1] * DAY) >= ends[place]
        places = np.searchsorted(days, last)
        return Marks(np.where(is_filled[places], ends[places], self.end.tick), self.end.place)

    def end_for(self, unit: Length) -> Marks:
        return self._calendar_end if unit.months else self.end

    def between(self, start: Marks, stop: Marks, next_part: Marks | None) -> Mask:
        """Which rows lie between two boundaries, and have their label by the time that the next part begins."""
        values, held = self.series.values, np.ones(len(self.ticks), bool)
        if (start.place > self.start.place).any():
            held &= self.ticks >= start.tick.take(values)
        if (stop.place < self.end.place).any():
            held &= self.ticks < stop.tick.take(values)
        if self.times and self.times.until is not None and next_part:
            first = self.tick_at(np.minimum(next_part.place, self.end.place - 1))
            held &= self.times.known < np.where(next_part.place < self.end.place, first, 2**63 - 1).take(values)
        return held
