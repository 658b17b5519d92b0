"""The options of splits in time order, and the boundaries that --gap and --window put around held-out parts."""

import re
from collections.abc import Collection
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from splitlock.errors import OptionError
from splitlock.options import Role, Texts, items_of, option
from splitlock.phrases import flag
from splitlock.strategies.durations import Duration, Length, parse_duration
from splitlock.strategies.params import FOLDS, TEST, VAL, Params
from splitlock.strategies.sizes import parse_size
from splitlock.strategies.time_axis import Boundary, Mark, Ruler

Bounds = dict[str, tuple[Mark, Mark]]
"""Where each part of a split starts and stops, earliest first."""


def has_unit(size: object) -> bool:
    return isinstance(size, str) and re.search("[a-zA-Z]", size) is not None


SizeOrDuration = Annotated[str, BeforeValidator(lambda size: (parse_duration if has_unit(size) else parse_size)(size))]
Moments = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: tuple(map(str, items_of(value)))),
]


TIME = option("COL", "The column of times; again for an hour. Without it, time goes by file order.")
GAP = option("LENGTH", "What is left out before each held-out part, and in kfold after it too.")
UNTIL = option("COL", "When each row's label is known. Rows that reach a held-out part are purged.")


class Time(Params):
    example = "data.csv --time date --folds 8 --horizon 7d --gap 1d"

    time: Annotated[Texts, Role.TIME, TIME] = ()
    folds: Annotated[int | None, FOLDS] = None
    horizon: Annotated[Duration | None, option("LENGTH", "The length of each test window: 7d, 1mo, 24rows.")] = None
    step: Annotated[Duration | None, option("LENGTH", "From one test window to the next. Default: the horizon.")] = None
    window: Annotated[Duration | None, option("LENGTH", "The length of train. Default: all that is earlier.")] = None
    gap: Annotated[Duration | None, GAP] = None
    until: Annotated[str | None, Role.UNTIL, UNTIL] = None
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
                f"{flag('folds')}, {flag('horizon')} and {flag('step')} make a backtest; {flag('test')}, "
                f"{flag('val')} and two {flag('cutoff')} make one split. Choose one kind."
            )
        if len(self.cutoff) > 2 or (self.cutoff and self.test) or (len(self.cutoff) == 2 and self.val):
            raise ValueError(f"Give each part's start once: by {flag('cutoff')}, at most twice, or by its size.")
        if self.until and not self.time:
            raise ValueError(f"{flag('until')} needs {flag('time')}, the column that says when each row starts.")
        return self

    def completed(self, inherited: Collection[str]) -> Self:
        if self.is_backtest:
            return self if self.folds or (self.cutoff and self.horizon) else self.model_copy(update={"folds": 5})
        return self if self.test or self.cutoff or inherited else self.model_copy(update={"test": "0.25"})

    def window_on(self, axis: Ruler[Boundary]) -> Length:
        window = axis.length("window", self.window)
        if self.window and not window:
            raise OptionError(f"{flag('window', 0)} leaves nothing to train on. Give a length above 0.")
        return window

    def bounds(
        self, axis: Ruler[Boundary], starts: dict[str, Boundary], end: Boundary
    ) -> dict[str, tuple[Boundary, Boundary]]:
        """Train, then a part from each of `starts` up to the gap before the next."""
        gap, window = axis.length("gap", self.gap), self.window_on(axis)
        stops = [*(axis.moved(mark, gap * -1) for mark in starts.values()), end]
        first = axis.moved(stops[0], window * -1) if window else axis.start
        return dict(zip(["train", *starts], zip([first, *starts.values()], stops, strict=True), strict=True))
