"""Splits in time order: a backtest of expanding or sliding windows, or one cut into train, val and test."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from splitlock.errors import OptionError
from splitlock.options import Role, Texts, option
from splitlock.phrases import flag, quoted
from splitlock.rows import Draw, Labelled, Labelling, Rows, Span
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.strategies.durations import Duration, Length, add_months, length_of, next_month, parse_duration
from splitlock.strategies.params import FOLDS, TEST, VAL, Params, check_draw_count, check_split_count
from splitlock.strategies.sample import Context, Sample
from splitlock.strategies.sizes import parse_size, resolve


def _has_unit(size: object) -> bool:
    return isinstance(size, str) and re.search("[a-zA-Z]", size) is not None


SizeOrDuration = Annotated[str, BeforeValidator(lambda size: (parse_duration if _has_unit(size) else parse_size)(size))]
Moments = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: tuple(map(str, value if isinstance(value, list | tuple) else [value]))),
]


class Time(Params):
    example = "data.csv --time date --folds 8 --horizon 7d --gap 1d"

    time: Annotated[
        Texts, Role.TIME, option("COL", "The column of times; again for an hour. Default: file order.")
    ] = ()
    folds: Annotated[int | None, FOLDS] = None
    horizon: Annotated[Duration | None, option("LENGTH", "The length of each test window: 7d, 1mo, 24rows.")] = None
    step: Annotated[Duration | None, option("LENGTH", "From one test window to the next. Default: the horizon.")] = None
    window: Annotated[Duration | None, option("LENGTH", "The length of train. Default: all that is earlier.")] = None
    gap: Annotated[Duration | None, option("LENGTH", "What is left out before each held-out part.")] = None
    until: Annotated[
        str | None,
        Role.UNTIL,
        option("COL", "When each row's label is known. Rows that reach a later part are purged."),
    ] = None
    test: Annotated[SizeOrDuration | None, TEST] = None
    val: Annotated[SizeOrDuration | None, VAL] = None
    cutoff: Annotated[Moments, option("TIME", "Where test starts. Given twice: where val and test start.")] = ()

    @property
    def is_backtest(self) -> bool:
        return bool(self.folds or self.horizon or self.step) or not (self.test or self.val or self.cutoff)

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        if self.is_backtest and (self.test or self.val or len(self.cutoff) > 1):
            raise ValueError(
                "--folds, --horizon and --step make a backtest; --test, --val and two --cutoff make one split. "
                "Choose one kind."
            )
        if len(self.cutoff) > 2 or (self.cutoff and self.test) or (len(self.cutoff) == 2 and self.val):
            raise ValueError("Give each part's start once: by --cutoff, at most twice, or by its size.")
        if self.until and not self.time:
            raise ValueError("--until needs --time, the column that says when each row starts.")
        return self

    def completed(self, inherited: Collection[str]) -> Self:
        if self.is_backtest:
            return self if self.folds or (self.cutoff and self.horizon) else self.model_copy(update={"folds": 5})
        return self if self.test or self.cutoff or inherited else self.model_copy(update={"test": "0.25"})


@dataclass(frozen=True)
class _Mark:
    """A boundary: rows before it have earlier ticks, and earlier places in time order."""

    tick: int
    place: int


class _Axis:
    def __init__(self, sample: Sample) -> None:
        self.times, self.rows = sample.times, sample.rows
        ticks = np.arange(sample.rows) if sample.times is None else sample.times.ticks
        self.is_sorted = bool((ticks[1:] >= ticks[:-1]).all())
        self.ticks = ticks if self.is_sorted else np.sort(ticks)
        self.scale = sample.times.scale if sample.times else 1

    def length(self, option: str, duration: str | None) -> Length:
        return length_of(flag(option), duration or "0", self.times is not None, self.scale)

    def at_tick(self, tick: int) -> _Mark:
        tick = max(-(2**62), min(2**63 - 1, tick))
        return _Mark(tick, int(np.searchsorted(self.ticks, tick)))

    def at_place(self, place: int) -> _Mark:
        """Rows with one time stay together, on the later side."""
        return self.end(Length()) if place >= self.rows else self.at_tick(int(self.ticks[max(0, place)]))

    def end(self, unit: Length) -> _Mark:
        """Windows of months are calendar months; all others end with the last row."""
        last = int(self.ticks[-1])
        return _Mark(next_month(last) if unit.months else last + 1, self.rows)

    def moved(self, mark: _Mark, length: Length) -> _Mark:
        if length.rows:
            return self.at_place(mark.place + length.rows)
        return self.at_tick(add_months(mark.tick, length.months) if length.months else mark.tick + length.ticks)

    def cutoff(self, text: str) -> _Mark:
        if rows := re.fullmatch(r"([0-9]{1,12}) ?(?:rows?)" + ("?" if self.times is None else ""), text):
            return self.at_place(int(rows[1]))
        if self.times and self.times.tick_of and self.scale is None:
            return self.at_tick(self.times.tick_of(text))
        if self.times and self.scale and re.fullmatch(r"-?[0-9]{1,19}(\.[0-9]{1,9})?", text):
            return self.at_tick(int(Fraction(text) * self.scale))
        raise OptionError(
            f"--cutoff {quoted(text)} does not fit the times. Give rows, as in 1000rows, or a value like those "
            "of the --time column."
        )

    @property
    def is_contiguous(self) -> bool:
        """Whether every part is a run of rows."""
        return self.is_sorted and (self.times is None or self.times.until is None)

    def rows_between(self, start: _Mark, stop: _Mark, next_part: _Mark | None) -> Rows | None:
        """In file order, without rows whose label is only known once the next part has begun. None if empty."""
        if start.place >= stop.place:
            return None
        if self.is_contiguous or self.times is None:
            return Span(start.place, stop.place)
        held = (self.times.ticks >= self.ticks[start.place]) & (self.times.ticks <= self.ticks[stop.place - 1])
        if self.times.until is not None and next_part and next_part.place < self.rows:
            held &= self.times.until < self.ticks[next_part.place]
        return Labelled(Labelling(held.view(np.uint8)), 1) if held.any() else None


def _split(axis: _Axis, params: Time, name: str, starts: dict[str, _Mark], end: _Mark) -> dict[str, Rows]:
    """Train, then a part from each of `starts` up to the gap before the next."""
    gap, window = axis.length("gap", params.gap), axis.length("window", params.window)
    marks = list(starts.values())
    stops = [*(axis.moved(mark, gap * -1) for mark in marks), end]
    first = axis.moved(stops[0], window * -1) if window else axis.at_place(0)
    parts = {}
    for part, start, stop, following in zip(["train", *starts], [first, *marks], stops, [*marks, None], strict=True):
        if (rows := axis.rows_between(start, stop, following)) is None:
            raise OptionError(
                f"{part} would be empty in {name}, of {axis.rows:,} rows. Rows with the same time stay together. "
                "Ask for fewer folds, or change the lengths, the cutoff or the gap."
            )
        parts[part] = rows
    return parts


def _windows(axis: _Axis, params: Time) -> Iterator[tuple[_Mark, _Mark]]:
    first = axis.cutoff(params.cutoff[0]) if params.cutoff else None
    folds = params.folds
    horizon = axis.length("horizon", params.horizon)
    if not params.horizon:
        horizon = Length(rows=(axis.rows - first.place) // (folds or 1) if first else axis.rows // ((folds or 1) + 1))
    step = axis.length("step", params.step) if params.step else horizon
    if not horizon or not step:
        raise OptionError(
            f"The test windows would have no length, with {axis.rows:,} rows. Ask for fewer or longer ones."
        )

    def offset(origin: _Mark, steps: int, horizons: int) -> _Mark:
        # Measured from the origin in one go where the units allow, so that ties and short months do not add up.
        near, far = step * steps, horizon * horizons
        both = Length(near.rows + far.rows, near.ticks + far.ticks, near.months + far.months)
        if sum(map(bool, (both.rows, both.ticks, both.months))) <= 1:
            return axis.moved(origin, both)
        return axis.moved(axis.moved(origin, near), far)

    end = axis.end(horizon)
    for fold in range(folds) if folds else count():
        origin, steps, horizons = (first, fold, 0) if first else (end, fold + 1 - (folds or 1), -1)
        start = offset(origin, steps, horizons)
        if fold and not folds and start.place >= axis.rows:
            return
        check_split_count(fold + 1, "This backtest")
        if not axis.is_contiguous:
            check_draw_count(folds or fold + 1, axis.rows, 2)
        yield start, offset(origin, steps, horizons + 1)


def _starts(axis: _Axis, params: Time, context: Context) -> dict[str, _Mark]:
    """Where val and test start, counted back from the end."""
    sizes = {part: size for part, size in (("test", params.test), ("val", params.val)) if size}
    plain = {part: size for part, size in sizes.items() if not _has_unit(size)}
    counts = resolve(plain, axis.rows, "rows", []) if plain else {}
    context.asked = {part: counts[part] for part in plain}
    starts = dict(zip(("test", "val"), map(axis.cutoff, reversed(params.cutoff)), strict=False))
    for part, size in sizes.items():
        length = Length(rows=counts[part]) if part in plain else axis.length(part, size)
        stop = axis.moved(starts["test"], axis.length("gap", params.gap) * -1) if starts else axis.end(length)
        starts[part] = axis.moved(stop, length * -1)
    return dict(reversed(starts.items()))


def draw_time(params: Time, sample: Sample, context: Context) -> list[Draw]:
    axis = _Axis(sample)
    if params.window and not axis.length("window", params.window):
        raise OptionError("--window 0 leaves nothing to train on. Give a length above 0.")
    if not params.is_backtest:
        return [Draw("time", _split(axis, params, "the split", _starts(axis, params, context), axis.end(Length())))]
    return [
        Draw(f"fold-{fold}", _split(axis, params, f"fold {fold}", {"test": start}, stop), fold=fold)
        for fold, (start, stop) in enumerate(_windows(axis, params))
    ]


TIME_SPLIT = Strategy(
    "time",
    1,
    Time,
    draw_time,
    lambda params: NewRows.MORE_SPLITS if params.is_backtest else NewRows.BY_TIME,
    in_time_order=True,
    unlisted_are_unused=True,
)
