"""Bootstrap and bagging: rows and feature columns, with or without replacement. Test is the out-of-bag rows."""

import dataclasses
import math
from fractions import Fraction
from typing import Annotated

import numpy as np

from splitlock.errors import OptionError
from splitlock.options import option
from splitlock.phrases import counted, flag
from splitlock.rows import Draw, Indices, complement
from splitlock.strategies.balance import classes_of_groups
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.params import Balanced, Repeats, check_draw_count
from splitlock.strategies.partition import RandomState, quotas
from splitlock.strategies.sample import Codes, Context, Sample
from splitlock.strategies.sizes import Size, exact, is_count

_MOST_TIMES_THE_ROWS = 100


class Bootstrap(Balanced):
    example = "data.csv --repeats 100 --features 0.5 --ignore label"
    shares_out_classes = False

    repeats: Repeats = 1
    samples: Annotated[Size, option("SIZE", "The rows in each draw.")] = "1.0"
    replace: Annotated[bool, option("", "Whether a row may be drawn more than once.")] = True
    features: Annotated[Size | None, option("SIZE", "Also draw this many of the columns that have no role.")] = None
    replace_features: Annotated[bool, option("", "Let a column be drawn more than once.")] = False

    @property
    def is_resampled(self) -> bool:
        return self.replace


def _pick(total: int, count: int, replace: bool, rng: RandomState) -> Indices:
    return rng.randint(0, total, count, np.int64) if replace else rng.permutation(total)[:count]


def _count(option: str, amount: Fraction, total: int, unit: str, replace: bool) -> int:
    most = total * _MOST_TIMES_THE_ROWS if replace else total
    if not 1 <= math.floor(amount) <= most:
        raise OptionError(f"{option} asks for {float(amount):,.10g} of {total:,} {unit}. Ask for 1 to {most:,}.")
    return math.floor(amount)


def _draw_units(total: int, count: int, strata: Codes | None, replace: bool, rng: RandomState) -> Indices:
    if strata is None:
        return _pick(total, count, replace, rng)
    shares = strata.sizes if count == total else quotas(strata.sizes, count, rng)
    classes = zip(strata.starts.tolist(), strata.sizes.tolist(), shares.tolist(), strict=True)
    places = [start + _pick(size, share, replace, rng) for start, size, share in classes]
    return rng.permutation(strata.order[np.concatenate(places)])


def draw_bootstrap(params: Bootstrap, sample: Sample, context: Context) -> list[Draw]:
    if sample.labels is not None:
        raise OptionError("A bootstrap is stratified by one class for each row, not by several labels.")
    if params.replace_features and not params.features:
        raise OptionError(f"{flag('replace_features', True)} needs {flag('features')}, the number of columns to draw.")
    groups, strata, rng = sample.groups, sample.strata, context.rng
    total, unit = sample.units
    amount = exact(params.samples, total)
    if groups is not None:
        strata = strata and Codes.dense(classes_of_groups(sample), strata.count)
        if is_count(params.samples) and params.size_by == "rows":
            amount = Fraction(round(amount * total / sample.rows))
    count = _count(flag("samples", params.samples), amount, total, unit, params.replace)

    check_draw_count(params.repeats, max(sample.rows, count * sample.rows // total), 8)
    draws = []
    for repeat in range(params.repeats):
        drawn = _draw_units(total, count, strata, params.replace, rng)
        train = drawn if groups is None else groups.rows_of(drawn)
        draws.append(Draw(f"draw-{repeat}", {"train": train, "test": complement(sample.rows, [train])}, repeat))
    if full := [draw.name for draw in draws if not np.size(draw.parts["test"])]:  # type: ignore[arg-type]
        context.notes.append(
            f"{counted(len(full), 'draw')} (first: {full[0]}) left no row out of bag, so test is empty there. "
            "Redrawing would bias the bootstrap, so nothing was redrawn."
        )
    if params.features:
        # Drawn last, so that the rows are the same with and without features.
        amount, replace = exact(params.features, sample.features), params.replace_features
        if 0 < amount < 1:
            amount = Fraction(1)
        count = _count(flag("features", params.features), amount, sample.features, "feature columns", replace)
        for draw in draws:
            draw.features = _pick(sample.features, count, replace, rng)
    return draws


BOOTSTRAP = Strategy("bootstrap", 1, Bootstrap, draw_bootstrap, lambda _: NewRows.NO_CHANGE, unlisted_are_unused=True)
BOOTSTRAP_2 = dataclasses.replace(BOOTSTRAP, version=2, refines=1, links=Linking.AS_GROUPS)
