"""The windows of a backtest: as first drawn, and as an update adds to them."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from splitlock.errors import ManifestError, OptionError
from splitlock.phrases import command, counted, flag
from splitlock.strategies.durations import Length
from splitlock.strategies.params import check_draw_count, check_split_count
from splitlock.strategies.sample import Context, Sample
from splitlock.strategies.time_axis import Axis, Boundary, Mark, Ruler
from splitlock.strategies.time_params import Bounds, Time


def offset(axis: Ruler[Boundary], origin: Boundary, near: Length, far: Length) -> Boundary:
    """Move `origin` by two lengths. Those of one unit are added first, so that no rounding happens twice."""
    both = Length(near.rows + far.rows, near.ticks + far.ticks, near.months + far.months)
    if sum(map(bool, (both.rows, both.ticks, both.months))) <= 1:
        return axis.moved(origin, both)
    return axis.moved(axis.moved(origin, near), far)


class _Schedule(NamedTuple):
    """Where every test window lies, those still to come included."""

    axis: Axis
    params: Time
    origin: Mark
    """With --cutoff, where the first window starts. Without, where the last one ended when it was first drawn."""
    horizon: Length

    @property
    def step(self) -> Length:
        return self.axis.length("step", self.params.step) if self.params.step else self.horizon

    def _offset(self, steps: int, horizons: int) -> Mark:
        return offset(self.axis, self.origin, self.step * steps, self.horizon * horizons)

    def window(self, number: int) -> tuple[Mark, Mark]:
        check_split_count(number + 1, "This backtest")
        if not self.axis.is_contiguous:
            check_draw_count(max(self.params.folds or 0, number + 1), self.axis.rows, 2)
        steps, horizons = (number, 0) if self.params.cutoff else (number + 1 - (self.params.folds or 1), -1)
        return self._offset(steps, horizons), self._offset(steps, horizons + 1)

    def bounds(self, start: Mark, stop: Mark) -> Bounds:
        return self.params.bounds(self.axis, {"test": start}, stop)


def _schedule(axis: Axis, params: Time, context: Context, only_full: bool) -> _Schedule:
    first = axis.cutoff(params.cutoff[0]) if params.cutoff else None
    folds = params.folds or 1
    horizon = axis.length("horizon", params.horizon)
    if not params.horizon:
        horizon = Length(rows=(axis.rows - first.place) // folds if first else axis.rows // (folds + 1))
    origin = first or axis.end(horizon)
    if only_full and not first and not axis.fills(origin, horizon):
        origin, context.has_departed = axis.last_month(), True
        context.notes.append(
            "The data does not fill its last month, so the backtest ends before it and leaves "
            f"{counted(axis.rows - origin.place, 'row')} unused. {command('update')} adds that window once it is full."
        )
    schedule = _Schedule(axis, params, origin, horizon)
    if not horizon or not schedule.step:
        raise OptionError(
            f"The test windows would have no length, with {axis.rows:,} rows. Ask for fewer or longer ones."
        )
    return schedule


def _first_windows(schedule: _Schedule, context: Context, only_full: bool) -> Iterator[Bounds]:
    axis, folds = schedule.axis, schedule.params.folds
    for fold in range(folds) if folds else count():
        start, stop = schedule.window(fold)
        if fold and not folds and start.place >= axis.rows:
            break
        if only_full and start.place < axis.rows and not axis.fills(stop, schedule.horizon):
            if folds or not fold:
                raise OptionError(
                    f"The data ends inside the window of fold {fold}, so it fills {counted(fold, 'window')} from "
                    f"{flag('cutoff')} on. Ask for fewer folds, a shorter {flag('horizon')} or an earlier "
                    f"{flag('cutoff')}."
                )
            context.has_departed = True
            context.notes.append(
                f"The data ends inside the window after fold {fold - 1}, so that window is left out. "
                f"{command('update')} adds it once it is full."
            )
            break
        yield schedule.bounds(start, stop)


def first_windows(axis: Axis, params: Time, context: Context, only_full: bool) -> Iterator[Bounds]:
    """One at a time, so that an empty window is refused at once. With `only_full`, none reaches past the data."""
    return _first_windows(_schedule(axis, params, context, only_full), context, only_full)


def _saved(axis: Axis, bounds: Bounds) -> str:
    return " ".join(axis.saved(mark) for marks in bounds.values() for mark in marks)


def _first_anchor(sample: Sample, params: Time, context: Context, only_full: bool) -> dict[str, str]:
    """What the backtest was, worked out from the rows that it had."""
    # The notes of the first draw were given then, so this context is thrown away.
    unheard = Context(context.seed)
    axis = Axis(sample, context.is_locked, unheard if only_full else None)
    if not axis.rows:
        raise OptionError("None of the backtest's rows is left, so its windows cannot be found again.")
    schedule = _schedule(axis, params, unheard, only_full)
    windows = list(_first_windows(schedule, unheard, only_full))
    return {
        "origin": axis.saved(schedule.origin),
        "horizon": params.horizon or f"{schedule.horizon.rows}rows",
        "next": str(len(windows)),
        # Each window keeps its own boundaries, since a late row would shift those that were counted in rows.
        **{f"fold-{fold}": _saved(axis, bounds) for fold, bounds in enumerate(windows)},
    }


def _restored(axis: Axis, params: Time, anchor: dict[str, str]) -> tuple[_Schedule, list[Bounds], int]:
    try:
        schedule = _Schedule(axis, params, axis.restored(anchor["origin"]), axis.length("horizon", anchor["horizon"]))
        windows = []
        for fold in range(max(1, sum(name.startswith("fold-") for name in anchor))):
            first, last, start, stop = map(axis.restored, anchor[f"fold-{fold}"].split())
            windows.append({"train": (first, last), "test": (start, stop)})
        return schedule, windows, int(anchor["next"])
    except (KeyError, ValueError, ZeroDivisionError):
        raise ManifestError("The manifest's record of its windows is not valid. Restore it from git.") from None


def _following(schedule: _Schedule, start: Mark, stop: Mark) -> tuple[Mark, Mark]:
    """The window after this one, where a step is counted in rows. A window holds at least one whole time."""
    axis = schedule.axis

    def onward(mark: Mark, length: Length) -> Mark:
        moved = axis.moved(mark, length)
        is_stuck = length.rows and moved.place == mark.place < axis.rows
        return axis.at_tick(int(axis.ticks[mark.place]) + 1) if is_stuck else moved

    start = stop if schedule.step == schedule.horizon else onward(start, schedule.step)
    return start, onward(start, schedule.horizon)


def continued_windows(axis: Axis, sample: Sample, params: Time, context: Context, only_full: bool) -> list[Bounds]:
    """The old windows, then every further one that the data fills. `context.anchor` is brought up to date."""
    anchor = context.anchor
    if not anchor:
        anchor |= _first_anchor(sample, params, context, only_full)
    schedule, windows, first_new = _restored(axis, params, anchor)
    if params.until and not axis.waits_for_day_end:
        # Version 1 is recorded wherever it gives the same rows, and the windows that are added must not leak for that.
        axis.waits_for_day_end = "until" in anchor or not any(
            axis.known_on_first_day(*bounds["train"], bounds["test"][0])[context.is_locked].any() for bounds in windows
        )
    start, stop = windows[-1]["test"]
    for number in count(first_new):
        planned = schedule.window(number)
        start, stop = _following(schedule, start, stop) if schedule.step.rows else planned
        if start.place >= axis.rows or not axis.fills(stop, schedule.horizon):
            break
        bounds = schedule.bounds(start, stop)
        # A hole in the data can leave a window without rows. It is passed over, or no later one could be added.
        if start.place < stop.place and axis.rows_between(*bounds["train"], start) is not None:
            anchor |= {f"fold-{len(windows)}": _saved(axis, bounds), "next": str(number + 1)}
            windows.append(bounds)
    return windows
