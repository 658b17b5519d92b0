"""Splits in time order: a backtest of expanding or sliding windows, or one cut into train, val and test."""

from dataclasses import replace
from functools import partial

from splitlock.rows import Draw
from splitlock.strategies.backtest import continued_windows, first_windows
from splitlock.strategies.declaration import NewRows, Strategy
from splitlock.strategies.durations import Length
from splitlock.strategies.per_series import PER_SERIES
from splitlock.strategies.sample import Context, Sample
from splitlock.strategies.sizes import resolve
from splitlock.strategies.time_axis import Axis, Mark
from splitlock.strategies.time_params import Time, has_unit


def _start_of_last(axis: Axis, length: Length, context: Context, only_full: bool) -> Mark:
    """Months are calendar months if the data fills its last one. If not, they are counted back from the last row."""
    start = axis.moved(axis.end(length), length * -1)
    if not only_full or axis.fills(axis.end(length), length):
        return start
    earlier = axis.moved(axis.end(Length()), length * -1)
    context.has_departed |= earlier.place != start.place
    return earlier if earlier.place != start.place else start


def _starts(axis: Axis, params: Time, context: Context, only_full: bool) -> dict[str, Mark]:
    """Where val and test start, counted back from the end."""
    sizes = {part: size for part, size in (("test", params.test), ("val", params.val)) if size}
    plain = {part: size for part, size in sizes.items() if not has_unit(size)}
    counts = resolve(plain, axis.rows, "rows", []) if plain else {}
    context.asked = {part: counts[part] for part in plain}
    starts = dict(zip(("test", "val"), map(axis.cutoff, reversed(params.cutoff)), strict=False))
    for part, size in sizes.items():
        length = Length(rows=counts[part]) if part in plain else axis.length(part, size)
        if starts:
            starts[part] = axis.moved(axis.moved(starts["test"], axis.length("gap", params.gap) * -1), length * -1)
        else:
            starts[part] = _start_of_last(axis, length, context, only_full)
    return dict(reversed(starts.items()))


def draw_time(params: Time, sample: Sample, context: Context, *, only_full: bool = False) -> list[Draw]:
    """Version 2 sets `only_full`: no held-out window is then shorter than asked because the data ends inside it."""
    axis = Axis(sample, refined=context if only_full else None)
    if not params.is_backtest:
        bounds = params.bounds(axis, _starts(axis, params, context, only_full), axis.end(Length()))
        draws = [Draw("time", axis.parts("the split", bounds))]
    else:
        windows = (
            first_windows(axis, params, context, only_full)
            if context.is_locked is None
            else continued_windows(axis, sample, params, context, only_full)
        )
        draws = [Draw(f"fold-{at}", axis.parts(f"fold {at}", bounds), fold=at) for at, bounds in enumerate(windows)]
    if axis.has_waited:
        context.has_departed = True
        context.anchor |= {} if context.is_locked is None else {"until": "day-end"}
    return draws


TIME_SPLIT = Strategy(
    "time",
    1,
    Time,
    draw_time,
    lambda params: NewRows.MORE_SPLITS if params.is_backtest else NewRows.BY_TIME,
    in_time_order=True,
    unlisted_are_unused=True,
)
TIME_SPLIT_2 = replace(
    TIME_SPLIT, version=2, refines=1, draw=partial(draw_time, only_full=True), variants=(PER_SERIES,)
)
