"""Every choice of p rows, or of p groups, as a test part."""

from dataclasses import replace
from itertools import combinations
from typing import Annotated

import numpy as np

from splitlock.errors import OptionError
from splitlock.limits import MAX_ROWS
from splitlock.options import option
from splitlock.phrases import flag
from splitlock.rows import NO_ROWS, REST, Draw, Labelled, Labelling, Rows
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.params import Grouped, checked_choices
from splitlock.strategies.sample import Context, Sample


class LeaveOut(Grouped):
    example = "data.csv --group subject"

    p: Annotated[int, option("N", "How many rows, or groups, each split leaves out.", ge=1, le=MAX_ROWS)] = 1

    @property
    def cover(self) -> str | None:
        return "test" if self.p == 1 else None


def draw_leave_out(params: LeaveOut, sample: Sample, context: Context) -> list[Draw]:
    groups, p = sample.groups, params.p
    units, unit = sample.units
    if p >= units:
        raise OptionError(f"Leaving out {p:,} of {units:,} {unit} leaves nothing to train on. Lower {flag('p')}.")
    checked_choices(units, p, f"Leaving out {p:,} of {units:,} {unit}")
    choices = np.array(list(combinations(range(units), p)), np.int64)
    draws, by_group = [], Labelling(groups.values if groups else NO_ROWS)
    for number, chosen in enumerate(choices):
        test: Rows = chosen
        if groups is not None:
            test = Labelled(by_group, number) if p == 1 else np.sort(groups.rows_of(chosen))
        draws.append(Draw(f"fold-{number}", {"train": REST, "test": test}, fold=number))
    return draws


LEAVE_OUT = Strategy(
    "leave-out",
    1,
    LeaveOut,
    draw_leave_out,
    lambda params: NewRows.KNOWN_GROUPS if params.p == 1 else NewRows.REFUSED,
    lists_groups=True,
    unlisted_are_unused=True,
)
LEAVE_OUT_2 = replace(LEAVE_OUT, version=2, refines=1, links=Linking.AS_GROUPS)
