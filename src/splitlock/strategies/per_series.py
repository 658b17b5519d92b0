"""`time --per`: each user or series is cut by its own times, counted back from its last row."""

import math
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from splitlock.errors import OptionError
from splitlock.options import Role, Texts, option
from splitlock.phrases import counted, flag
from splitlock.rows import Array, Draw, Indices, Labelled, Labelling, Mask
from splitlock.strategies.backtest import offset
from splitlock.strategies.declaration import EmptyPartError, NewRows, Strategy
from splitlock.strategies.durations import Length
from splitlock.strategies.params import check_draw_count
from splitlock.strategies.sample import Context, Sample
from splitlock.strategies.series_axis import Marks, SeriesAxis
from splitlock.strategies.sizes import exact, is_count
from splitlock.strategies.time_params import Time, has_unit

_Bounds = dict[str, tuple[Marks, Marks]]


class PerSeries(Time):
    example = "ratings.csv --time timestamp --per user --test 1 --val 1"

    per: Annotated[
        Texts, Role.VALUES, option("COL", "Cut each user or series by its own times. A+B is one id.", min_length=1)
    ] = ()

    @property
    def is_backtest(self) -> bool:
        return bool(self.folds or self.horizon or self.step)

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.cutoff:
            raise ValueError(
                f"A {flag('cutoff')} is the same for every series. Leave out {flag('per')}, or give a length with "
                f"{flag('test')}."
            )
        if self.is_backtest and not self.horizon:
            raise ValueError(f"A backtest with {flag('per')} needs {flag('horizon')}, such as 7d or 1rows.")
        return self

    def completed(self, inherited: Collection[str]) -> Self:
        if inherited and not (self.is_backtest or self.test or self.val):
            return self.model_copy(update={"val" if "test" in inherited else "test": "0.25"})
        return super().completed(inherited)


def _one_cut(axis: SeriesAxis, params: PerSeries, context: Context) -> _Bounds:
    starts: dict[str, Marks] = {}
    tied = np.zeros(axis.series.count, bool)
    for part, size in (("test", params.test), ("val", params.val)):
        if not size:
            continue
        length = axis.length(part, size) if has_unit(size) else Length()
        stop = axis.moved(starts["test"], axis.length("gap", params.gap) * -1) if starts else axis.end_for(length)
        if length.ticks or length.months:
            starts[part] = axis.moved(stop, length * -1)
            continue
        counts: Array | int = min(length.rows or (int(size) if is_count(size) else 0), len(axis.ticks))
        if not has_unit(size) and not is_count(size):
            rows, places = np.unique(axis.sorted.stops - axis.sorted.starts, return_inverse=True)
            counts = np.array([min(total, math.ceil(exact(size, total))) for total in rows.tolist()])[places]
        starts[part] = axis.rows_before(stop, counts)
        tied |= axis.sorted.place_of(stop) - axis.sorted.place_of(starts[part]) > counts
    bounds = params.bounds(axis, dict(reversed(starts.items())), axis.end)
    if more := int(np.count_nonzero(tied & (bounds["train"][1] > axis.start))):
        context.notes.append(
            f"In {more:,} series, more rows are held out than were asked for, since rows with the same time stay "
            "together."
        )
    return bounds


def _windows(axis: SeriesAxis, params: PerSeries) -> Iterator[_Bounds]:
    horizon, step = axis.length("horizon", params.horizon), axis.length("step", params.step or params.horizon)
    if not horizon or not step:
        raise OptionError(
            f"The test windows would have no length. Give {flag('horizon')} and {flag('step')} a length above 0."
        )
    check_draw_count(params.folds or 1, len(axis.ticks), 2)
    end = axis.end_for(horizon)
    for steps in range(1 - (params.folds or 1), 1):
        start, stop = (offset(axis, end, step * steps, back) for back in (horizon * -1, Length()))
        yield params.bounds(axis, {"test": start}, stop)


def _too_short(axis: SeriesAxis, params: PerSeries, first: _Bounds) -> Mask:
    """The series that the first split would leave without a training row."""
    if not (params.until or params.window):
        return first["train"][1] <= axis.start
    is_train = axis.labels(list(first.values())) == 1
    return ~np.bincount(axis.series.values[is_train], minlength=axis.series.count).astype(bool)


def draw_per_series(params: PerSeries, sample: Sample, context: Context) -> list[Draw]:
    assert sample.series is not None
    axis = SeriesAxis(sample, sample.series)
    window = params.window_on(axis)
    splits = _windows(axis, params) if params.is_backtest else iter([_one_cut(axis, params, context)])
    is_short = _too_short(axis, params, first := next(splits))
    uncut = np.flatnonzero(is_short.take(sample.series.values)) if is_short.any() else None
    if is_short.all():
        raise EmptyPartError(
            f"None of the {sample.series.count:,} series would keep a training row.",
            f"Hold out less, or name a {flag('per')} column whose values have more rows and times.",
        )
    if uncut is not None:
        context.notes.append(
            f"{np.count_nonzero(is_short):,} of {sample.series.count:,} series ({counted(len(uncut), 'row')}) would "
            "keep no training row, so nothing of them is held out and they stay in train."
        )
        is_recent = axis.labels([(axis.moved(axis.end, window * -1) if window else axis.start, axis.end)])[uncut]

    # A part that is counted in rows has some in every series, unless they are purged.
    length = axis.length("val", params.val) if has_unit(params.val) else axis.length("horizon", params.horizon)
    may_lack = bool(params.until or length.ticks or length.months)
    draws, lacks_part = [], np.zeros(sample.series.count, bool)
    for fold, bounds in enumerate(chain([first], splits)):
        labels = axis.labels(list(bounds.values()))
        if uncut is not None:
            labels[uncut] = is_recent
        labelling, where = Labelling(labels), f" in fold {fold}" if params.is_backtest else ""
        draw = Draw(f"fold-{fold}", {}, fold=fold) if params.is_backtest else Draw("time", {})
        for label, part in enumerate(bounds, 1):
            if label >= len(labelling.counts) or not labelling.counts[label]:
                raise EmptyPartError(f"No series has a row for {part}{where}.", "Change the lengths or the gap.")
            draw.parts[part] = Labelled(labelling, label)
            if label > 1 and may_lack and (params.is_backtest or label < len(bounds)):
                lacks_part |= np.bincount(sample.series.values[labels == label], minlength=len(is_short)) == 0
        draws.append(draw)
    if lacking := np.count_nonzero(lacks_part & ~is_short):
        where = "the test of some folds" if params.is_backtest else "val"
        why = "none falls in that time" + f", or {flag('until')} leaves it out" * bool(params.until)
        context.notes.append(f"{lacking:,} of {sample.series.count:,} series have no row in {where}, since {why}.")
    return draws


def series_sides(params: PerSeries, sample: Sample, parts: list[str], locked: Indices, drawn: Indices) -> Indices:
    """Each row's place in `parts`, or their number if it is unused. A new row has a `locked` side below 0."""
    assert sample.series is not None
    if params.is_backtest:
        return drawn
    axis, series, is_new = SeriesAxis(sample, sample.series), sample.series.values, locked < 0
    is_cut, would_move = np.zeros((2, sample.series.count), bool)
    is_cut[series[(locked > 0) & (locked < len(parts))]] = True
    would_move[series[~is_new & (locked != drawn)]] = True
    # A series that has been cut keeps its boundaries, so later rows join its last part.
    starts, stop = {}, axis.end
    for side in range(len(parts) - 1, 0, -1):
        starts[parts[side]] = stop = stop.copy()
        np.minimum.at(stop, series[locked == side], axis.ticks[locked == side])
    labels = axis.labels(list(params.bounds(axis, dict(reversed(starts.items())), axis.end).values()))
    by_span = np.where(labels, labels.astype(np.int64) - 1, len(parts))
    return np.where(is_new, np.where(is_cut[series], by_span, np.where(would_move[series], 0, drawn)), locked)


PER_SERIES = Strategy(
    "time",
    2,
    PerSeries,
    draw_per_series,
    lambda _: NewRows.BY_SERIES,
    in_time_order=True,
    series="per",
    series_sides=series_sides,
    unlisted_are_unused=True,
    chosen_by=("per",),
)
