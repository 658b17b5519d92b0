"""Rows in time order, and boundaries between them."""

import math
import re
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from splitlock.errors import OptionError
from splitlock.phrases import flag
from splitlock.rows import Labelled, Labelling, Mask, Rows, Span
from splitlock.strategies.cadence import next_day_due, next_tick_due
from splitlock.strategies.durations import Length, add_months, length_of, month_start, months_before, next_month
from splitlock.strategies.sample import Context, Sample

EARLIEST = -(2**62)


class Mark(NamedTuple):
    """A boundary: rows before it have earlier ticks, and earlier places in time order."""

    tick: int
    place: int
    is_cut_short: bool = False
    """Whether it was to lie more rows on than the data has."""


Boundary = TypeVar("Boundary")


class Ruler(Protocol[Boundary]):
    """What an axis of all rows and an axis of many series have in common."""

    start: Boundary

    def length(self, option: str, duration: str | None) -> Length: ...

    def moved(self, mark: Boundary, length: Length) -> Boundary: ...


class Axis:
    def __init__(self, sample: Sample, only: Mask | None = None, refined: Context | None = None) -> None:
        """With `only`, boundaries are found as if the other rows were not there.

        Version 2 passes its context as `refined`. It is marked as departed if a boundary then differs from version 1.
        """
        self.times, self._refined = sample.times, refined
        self.waits_for_day_end = refined is not None
        """Whether a label that has only a date is known when that day ends. Version 1 takes its midnight."""
        self.has_waited = False
        """Whether that has left a row out of a part."""
        ticks = np.arange(sample.rows) if sample.times is None else sample.times.ticks
        ticks = ticks if only is None else ticks[only]
        self.rows = len(ticks)
        self.is_sorted = bool((ticks[1:] >= ticks[:-1]).all())
        self.ticks = ticks if self.is_sorted else np.sort(ticks)
        self.scale = sample.times.scale if sample.times else 1
        self.start = self.at_tick(EARLIEST)

    def length(self, option: str, duration: str | None) -> Length:
        return length_of(option, duration or "0", self.times is not None, self.scale)

    def at_tick(self, tick: int) -> Mark:
        tick = max(EARLIEST, min(2**63 - 1, tick))
        return Mark(tick, int(np.searchsorted(self.ticks, tick)))

    def at_place(self, place: int) -> Mark:
        """Rows with one time stay together, on the later side."""
        if place >= self.rows:
            return self.end(Length())._replace(is_cut_short=place > self.rows)
        return self.at_tick(int(self.ticks[max(0, place)]))

    def end(self, unit: Length) -> Mark:
        """Windows of months are calendar months; all others end with the last row."""
        last = int(self.ticks[-1])
        return Mark(next_month(last) if unit.months else last + 1, self.rows)

    def last_month(self) -> Mark:
        """Where the month of the last row starts."""
        return self.at_tick(month_start(int(self.ticks[-1])))

    def moved(self, mark: Mark, length: Length) -> Mark:
        if length.rows:
            return self.at_place(mark.place + length.rows)
        moved = self.at_tick(add_months(mark.tick, length.months) if length.months else mark.tick + length.ticks)
        if self._refined and length.months < 0:
            # Version 1 stops short of the last day of a shorter month, where monthly data often has its row.
            earlier = self.at_tick(int(months_before(np.array([mark.tick]), -length.months)[0]))
            if earlier.place != moved.place:
                self._refined.has_departed = True
                return earlier
        return moved

    @cached_property
    def _tick_due(self) -> int:
        return next_tick_due(self.ticks, self.scale is None)

    @cached_property
    def _day_due(self) -> int:
        return next_day_due(self.ticks)

    def fills(self, stop: Mark, unit: Length) -> bool:
        """Whether a window that ends at `stop` has all its rows. A month is full once its last day has begun."""
        if stop.tick <= int(self.ticks[-1]) + 1:
            return not stop.is_cut_short
        return stop.tick <= self._tick_due or (bool(unit.months) and stop.tick <= self._day_due)

    def cutoff(self, text: str) -> Mark:
        if rows := re.fullmatch(r"([0-9]{1,12}) ?(?:rows?)" + ("?" if self.times is None else ""), text):
            return self.at_place(int(rows[1]))
        if self.times and self.times.tick_of and self.scale is None:
            return self.at_tick(self.times.tick_of(text))
        if self.times and self.scale and re.fullmatch(r"-?[0-9]{1,19}(\.[0-9]{1,9})?", text):
            return self.at_tick(int(Fraction(text) * self.scale))
        raise OptionError(
            f"{flag('cutoff', text)} does not fit the times. Give rows, as in 1000rows, or a value like those of the "
            f"{flag('time')} column."
        )

    def saved(self, mark: Mark) -> str:
        """A boundary as text, in the column's own unit: the ticks in a unit change as the numbers grow."""
        return "start" if mark.tick == EARLIEST else str(Fraction(mark.tick, self.scale or 1))

    def restored(self, text: str) -> Mark:
        return self.at_tick(EARLIEST if text == "start" else math.ceil(Fraction(text) * (self.scale or 1)))

    @property
    def is_contiguous(self) -> bool:
        """Whether every part is a run of rows."""
        return self.is_sorted and (self.times is None or self.times.until is None)

    def known_on_first_day(self, start: Mark, stop: Mark, next_part: Mark) -> Mask:
        """The rows of a part whose label has only a date, and may be known after the next part begins on that day."""
        assert self.times is not None
        assert self.times.until is not None
        is_within = (self.times.ticks >= start.tick) & (self.times.ticks < stop.tick)
        begins = self.ticks[next_part.place] if next_part.place < self.rows else next_part.tick
        return np.asarray(is_within & (self.times.until < begins) & (self.times.known >= begins))

    def rows_between(self, start: Mark, stop: Mark, next_part: Mark | None) -> Rows | None:
        """In file order, without rows whose label is only known once the next part has begun. None if empty."""
        if start.place >= stop.place:
            return None
        if self.is_contiguous or self.times is None:
            return Span(start.place, stop.place)
        held = (self.times.ticks >= self.ticks[start.place]) & (self.times.ticks <= self.ticks[stop.place - 1])
        if self.times.until is not None and next_part and next_part.place < self.rows:
            held &= self.times.until < self.ticks[next_part.place]
            if self.waits_for_day_end and (is_late := self.known_on_first_day(start, stop, next_part)).any():
                held &= ~is_late
                self.has_waited = True
        return Labelled(Labelling(held.view(np.uint8)), 1) if held.any() else None

    def parts(self, name: str, bounds: dict[str, tuple[Mark, Mark]]) -> dict[str, Rows]:
        """The rows of the split called `name`, from where each part starts and stops."""
        parts = {}
        later = [*(start for start, _ in list(bounds.values())[1:]), None]
        for (part, (start, stop)), following in zip(bounds.items(), later, strict=True):
            if (rows := self.rows_between(start, stop, following)) is None:
                raise OptionError(
                    f"{part} would be empty in {name}, of {self.rows:,} rows. Rows with the same time stay together. "
                    "Ask for fewer folds, or change the lengths, the cutoff or the gap."
                )
            parts[part] = rows
        return parts
