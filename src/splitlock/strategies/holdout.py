"""Train, test and any other named parts, drawn once or several times."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from splitlock.options import option
from splitlock.rows import Draw, expand
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.guards import guarded_partition
from splitlock.strategies.named_groups import NAMED_GROUPS
from splitlock.strategies.params import Balanced, Parted, Repeats, Shuffle, check_draw_count, check_repeats
from splitlock.strategies.partition import counts_for, partition
from splitlock.strategies.sample import Context, Sample


class Holdout(Balanced, Parted):
    example = "data.csv --test 0.2 --val 0.1 --stratify label --group patient"

    repeats: Repeats = 1
    shuffle: Shuffle = True
    sorted: Annotated[bool, option("", "List each part's rows in ascending order: a far smaller manifest.")] = False


def draw_holdout(params: Holdout, sample: Sample, context: Context, *, is_guarded: bool = False) -> list[Draw]:
    check_repeats(params.repeats, params.shuffle)
    check_draw_count(params.repeats, sample.rows, 8)
    by_groups = params.size_by == "groups"
    counts = counts_for(sample, params.sizes(), by_groups, context)
    cut = partial(guarded_partition, context=context) if is_guarded else partition
    draws = []
    for repeat in range(params.repeats):
        parts = cut(sample, counts, by_groups, context.rng if params.shuffle else None)
        if params.sorted:
            parts = {part: np.sort(expand(rows)) for part, rows in parts.items()}
        draws.append(Draw(f"repeat-{repeat}", parts, repeat) if params.repeats > 1 else Draw("holdout", parts))
    return draws


HOLDOUT = Strategy(
    "holdout",
    1,
    Holdout,
    draw_holdout,
    lambda params: NewRows.BALANCED if params.shuffle else NewRows.BY_TIME,
    unlisted_are_unused=True,
)
HOLDOUT_2 = replace(
    HOLDOUT,
    version=2,
    refines=1,
    links=Linking.MENDED,
    draw=partial(draw_holdout, is_guarded=True),
    variants=(NAMED_GROUPS,),
)
