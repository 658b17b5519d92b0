"""What a strategy knows of the rows that it splits. They are numbered from 0, without gaps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splitlock.rows import Array, Indices, Mask, count_codes, label_type, runs_of, stable_order
from splitlock.strategies.durations import DAY


@dataclass(frozen=True)
class Codes:
    """A class or a group for each row, numbered in the order of their values. Every code is used."""

    values: Array
    count: int

    @classmethod
    def dense(cls, values: Array, bound: int) -> Codes:
        """Renumber values below `bound` so that none is unused."""
        if bound > 4 * len(values) + 1024:
            distinct, codes = np.unique(values, return_inverse=True)
            return cls(codes, len(distinct))
        used = np.zeros(bound, bool)
        used[values] = True
        count = int(np.count_nonzero(used))
        return cls(values if count == bound else (np.cumsum(used) - 1).astype(label_type(count))[values], count)

    @cached_property
    def sizes(self) -> Indices:
        return count_codes(self.values, self.count)

    @cached_property
    def order(self) -> Indices:
        """The rows of code 0, ascending, then those of code 1, and so on."""
        return stable_order(self.values, self.count)

    @cached_property
    def starts(self) -> Indices:
        """Where each code's rows begin in `order`."""
        return np.cumsum(self.sizes) - self.sizes

    def rows_of(self, codes: Array) -> Indices:
        return self.order[runs_of(self.starts[codes], self.sizes[codes])]

    def subset(self, rows: Indices) -> Codes:
        return Codes.dense(self.values[rows], self.count)

    def crossed(self, other: Codes) -> Codes:
        return Codes.dense(self.values.astype(np.int64) * other.count + other.values, self.count * other.count)


@dataclass(frozen=True)
class Labels:
    """Any number of labels for each row, as pairs of row and label."""

    rows: Indices
    labels: Array
    count: int

    def subset(self, rows: Indices, total: int) -> Labels:
        places = np.full(total, -1)
        places[rows] = np.arange(len(rows))
        held = places[self.rows] >= 0
        return Labels(places[self.rows[held]], self.labels[held], self.count)


@dataclass(frozen=True)
class Times:
    ticks: Indices
    scale: int | None
    """None for dates, in microseconds. For numbers, the ticks in one unit; 0 if only their order counts."""
    until: Indices | None = None
    tick_of: Callable[[str], int] | None = None
    """Reads a date as the column would spell it."""

    @cached_property
    def known(self) -> Indices:
        """When each row's label is known at the latest. Beside times of day, a date stands for its whole day."""
        if self.until is None:
            return self.ticks
        is_whole_days = self.scale is None and not (self.until % DAY).any() and (self.ticks % DAY).any()
        return np.maximum(self.ticks, self.until + (DAY - 1 if is_whole_days else 0))


class Named(NamedTuple):
    """Codes, and what they stand for."""

    codes: Codes
    names: Sequence[str]


@dataclass(frozen=True)
class Sample:
    rows: int
    strata: Codes | None = None
    labels: Labels | None = None
    groups: Codes | None = None
    copies: Codes | None = None
    """`groups`, or else single rows, joined where they are copies or the files of one sample. None if none are."""
    links: Callable[[], Codes | None] = lambda: None
    """Single rows, joined likewise, whatever their groups."""
    class_name: Callable[[int], str] = str
    unlabelled: int = 0
    """How many rows lack a value in a stratified column. They are a class of their own."""
    are_bins: bool = False
    """Whether the strata are ranges of a measurement, and not classes."""
    times: Times | None = None
    series: Codes | None = None
    ids: Named | None = None
    """The id of each row's group, or else of the row, as text."""
    part_files: Named | None = None
    """The part that each row's file was named for."""
    columns: Mapping[str, Named] = field(default_factory=dict)
    """The columns that the strategy reads by itself, by the option that names them."""
    features: int = 0

    @property
    def units(self) -> tuple[int, str]:
        """How many things are placed whole, and what messages call them."""
        return (self.rows, "rows") if self.groups is None else (self.groups.count, "groups")

    def subset(self, rows: Indices) -> Sample:
        """For a draw within a draw, which needs only strata and groups."""
        return replace(
            Sample(len(rows), are_bins=self.are_bins),
            copies=self.copies and self.copies.subset(rows),
            strata=self.strata and self.strata.subset(rows),
            labels=self.labels and self.labels.subset(rows, self.rows),
            groups=self.groups and self.groups.subset(rows),
        )


@dataclass
class Context:
    seed: int
    notes: list[str] = field(default_factory=list)
    """What the user should know about the result."""
    asked: dict[str, int] = field(default_factory=dict)
    """The rows that were asked for in each part."""
    has_departed: bool = False
    """Whether the rows differ from those of the version that the strategy refines."""
    kept_together: bool = False
    """Whether rows were moved to keep `Sample.copies` together."""
    is_locked: Mask | None = None
    """In an update, the rows that the manifest already had."""
    anchor: dict[str, str] = field(default_factory=dict)
    """What a strategy notes in one update, to draw the same old splits in the next. The manifest keeps it."""

    @cached_property
    def rng(self) -> np.random.RandomState:
        """The one source of randomness. NumPy has frozen its stream."""
        return np.random.RandomState(self.seed)
