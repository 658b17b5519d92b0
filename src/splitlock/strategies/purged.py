"""`kfold --time`: blocks of consecutive times, with the training rows around each held-out block purged."""

from itertools import accumulate, combinations, pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from splitlock.errors import OptionError
from splitlock.limits import MAX_SPLITS
from splitlock.options import Role, Texts, option
from splitlock.phrases import flag
from splitlock.rows import Draw, Mask
from splitlock.strategies.declaration import Purge, Strategy
from splitlock.strategies.durations import Duration, Length, widened
from splitlock.strategies.params import FOLDS, Params, check_draw_count, checked_choices
from splitlock.strategies.sample import Context, Sample, Times
from splitlock.strategies.sizes import apportion
from splitlock.strategies.time_axis import Axis
from splitlock.strategies.time_params import GAP, TIME, UNTIL


class PurgedFolds(Params):
    example = "trades.csv --time opened --until closed --gap 1d --folds 6 --test-folds 2"

    time: Annotated[Texts, Role.TIME, TIME] = ()
    folds: Annotated[int, FOLDS] = 5
    test_folds: Annotated[
        int, option("N", "How many blocks each split holds out. Every choice of N is a split.", ge=1, le=MAX_SPLITS)
    ] = 1
    gap: Annotated[Duration | None, GAP] = None
    until: Annotated[str | None, Role.UNTIL, UNTIL] = None

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if not self.time:
            raise ValueError(f"{flag('time')} needs the name of a column.")
        if self.test_folds >= self.folds:
            raise ValueError(
                f"Holding out {self.test_folds:,} of {self.folds:,} folds leaves nothing to train on. Give more "
                f"{flag('folds')} than {flag('test_folds')}."
            )
        return self


def touching(times: Times, first: int, stop: int) -> Mask:
    """The rows whose span, from their time until their label is known, reaches into the ticks `first` up to `stop`."""
    return (times.known >= first) & (times.ticks < stop)


def _with_gap(axis: Axis, first: int, last: int, gap: Length) -> tuple[int, int]:
    """The ticks from the gap before `first` up to the end of the gap after `last`."""
    if not gap.rows:
        return widened(first, last, gap)
    before, after = axis.moved(axis.at_tick(first), gap * -1), axis.at_tick(last + 1)
    # A time that the gap reaches is left out whole.
    return before.tick, max(last, int(axis.ticks[min(after.place + gap.rows, axis.rows) - 1])) + 1


def draw_purged(params: PurgedFolds, sample: Sample, context: Context) -> list[Draw]:
    assert sample.times is not None
    axis, times, folds, held = Axis(sample), sample.times, params.folds, params.test_folds
    gap = axis.length("gap", params.gap)
    splits = checked_choices(folds, held, f"Holding out {held:,} of {folds:,} folds")
    check_draw_count(splits, sample.rows, 8)
    sizes = apportion([1] * min(folds, sample.rows), sample.rows)
    edges = [axis.at_place(place) for place in accumulate(sizes, initial=0)]
    if len({edge.place for edge in edges}) <= folds:
        raise OptionError(
            f"{sample.rows:,} rows do not fill {folds:,} blocks, since rows with the same time stay together. "
            "Ask for fewer folds."
        )
    blocks, purged = [], []
    for start, stop in pairwise(edges):
        blocks.append((times.ticks >= start.tick) & (times.ticks < stop.tick))
        last = int(axis.ticks[stop.place - 1] if times.until is None else times.known[blocks[-1]].max())
        purged.append(touching(times, *_with_gap(axis, start.tick, last, gap)))

    draws = []
    for fold, chosen in enumerate(combinations(range(folds), held)):
        train = np.flatnonzero(~np.logical_or.reduce([purged[block] for block in chosen]))
        if not len(train):
            raise OptionError(
                f"Purging leaves no training row in fold {fold}. Ask for more {flag('folds')} or a shorter "
                f"{flag('gap')}, or check that {flag('until')} holds the time when each label is known."
            )
        test = np.flatnonzero(np.logical_or.reduce([blocks[block] for block in chosen]))
        draws.append(Draw(f"fold-{fold}", {"train": train, "test": test}, fold=fold))
    return draws


PURGED_FOLDS = Strategy(
    "kfold",
    2,
    PurgedFolds,
    draw_purged,
    purge=lambda params: Purge(params.time, params.gap, params.test_folds),
    unlisted_are_unused=True,
    chosen_by=("time",),
)
