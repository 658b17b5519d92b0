"""K-fold cross-validation: repeated, nested, or with a test part set aside."""

import heapq
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from splitlock.errors import OptionError
from splitlock.limits import MAX_SPLITS
from splitlock.options import option
from splitlock.phrases import flag
from splitlock.rows import REST, Array, Draw, Labelled, Labelling, complement, expand, label_type, runs_of
from splitlock.strategies.balance import balance_rows
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.guards import guarded, guarded_partition
from splitlock.strategies.params import (
    FOLDS,
    TEST,
    Balanced,
    Repeats,
    Shuffle,
    check_draw_count,
    check_repeats,
    check_split_count,
)
from splitlock.strategies.partition import RandomState, counts_for, partition, shuffle_runs
from splitlock.strategies.purged import PURGED_FOLDS
from splitlock.strategies.sample import Codes, Context, Sample
from splitlock.strategies.sizes import Size, apportion


class KFold(Balanced):
    example = "data.csv --folds 5 --stratify label --group patient"

    folds: Annotated[int, FOLDS] = 5
    repeats: Repeats = 1
    test: Annotated[Size | None, TEST] = None
    inner_folds: Annotated[
        int | None, option("K", "Folds within each training part, for nested tuning.", ge=2, le=MAX_SPLITS)
    ] = None
    shuffle: Shuffle = True

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.folds < 2:
            raise ValueError(f"{flag('folds', 1)} leaves nothing to train on. Give 2 or more, or use holdout.")
        return self

    @property
    def cover(self) -> str:
        return "val" if self.test else "test"

    def sizes(self) -> dict[str, str]:
        return {"test": self.test} if self.test else {}


def _in_turn(count: int, folds: int, rng: RandomState | None) -> Array:
    """Runs of near-equal length, over the items in order or over a permutation of them."""
    runs = np.repeat(np.arange(folds, dtype=label_type(folds)), apportion([1] * folds, count))
    if rng is None:
        return runs
    labels = np.empty_like(runs)
    labels[rng.permutation(count)] = runs
    return labels


def _stratified(strata: Codes, folds: int, rng: RandomState | None) -> Array:
    """Rows are dealt round the folds class by class, in order of each class's first row."""
    classes, sizes = np.argsort(strata.order[strata.starts], kind="stable"), strata.sizes
    stops = np.empty(strata.count, np.int64)
    stops[classes] = np.cumsum(sizes[classes])
    if strata.count * folds <= len(strata.values):
        later = folds - 1 - np.arange(folds)
        dealt = (stops[:, None] + later) // folds - ((stops - sizes)[:, None] + later) // folds
        hands = np.repeat(np.tile(np.arange(folds, dtype=label_type(folds)), strata.count), dealt.reshape(-1))
    else:
        offsets = np.repeat(np.arange(strata.count) * folds, sizes)
        hands = np.sort(offsets + runs_of(stops - sizes, sizes) % folds) - offsets
    if rng is not None:
        shuffle_runs(hands, strata.starts[classes], sizes[classes], rng)
    labels = np.empty(len(hands), label_type(folds))
    labels[strata.order] = hands
    return labels


def _largest_to_lightest(sizes: Array, folds: int) -> Array:
    """Of equal groups the later goes first, and of equal folds the earlier takes it."""
    order = np.argsort(sizes, kind="stable")[::-1]
    heap = list(range(folds))
    chosen = []
    # Load and fold in one integer, which the heap compares faster than a pair.
    for step in (sizes[order] * folds).tolist():
        chosen.append(heapq.heapreplace(heap, heap[0] + step))
    labels = np.empty(len(sizes), label_type(folds))
    labels[order] = np.array(chosen) % folds
    return labels


def fold_labels(sample: Sample, folds: int, by_groups: bool, rng: RandomState | None) -> Array:
    """A fold for each row."""
    groups = sample.groups
    units, unit = sample.units
    if folds > units:
        raise OptionError(f"{folds:,} folds need as many {unit}, and there are {units:,}. Ask for fewer folds.")
    if groups is None and sample.labels is None:
        return _in_turn(units, folds, rng) if sample.strata is None else _stratified(sample.strata, folds, rng)
    if groups is not None and sample.strata is None and sample.labels is None:
        if by_groups:
            return _in_turn(units, folds, rng)[groups.values]
        if rng is None:
            return _largest_to_lightest(groups.sizes, folds)[groups.values]
    sizes = apportion([1] * folds, units if by_groups else sample.rows)
    # The search needs some stream. With --no-shuffle it is always the same one, whatever the seed.
    return balance_rows(sample, sizes, by_groups, rng or RandomState(0))


def _folds_within(pool: Array, sample: Sample, folds: int, deal: Callable[[Sample, int], Array]) -> Array:
    """A fold for each row of `pool`, and the label `folds` for all others."""
    labels = np.full(sample.rows, folds, label_type(folds))
    labels[pool] = deal(sample.subset(pool), folds)
    return labels


def draw_kfold(params: KFold, sample: Sample, context: Context, *, is_guarded: bool = False) -> list[Draw]:
    check_repeats(params.repeats, params.shuffle)
    folds, inner_folds = params.folds, params.inner_folds
    check_split_count(folds * params.repeats * (1 + (inner_folds or 0)), f"{params.repeats:,} x {folds:,} folds")
    check_draw_count(params.repeats * (folds if inner_folds else 1), sample.rows, 1)
    rng, by_groups = context.rng if params.shuffle else None, params.size_by == "groups"
    cut = partial(guarded_partition, context=context) if is_guarded else partition

    def deal(rows: Sample, count: int) -> Array:
        plain = partial(fold_labels, folds=count, by_groups=by_groups, rng=rng)
        return guarded(plain(rows), count, rows, by_groups, rng, context, plain) if is_guarded else plain(rows)

    pool = None
    if params.test is not None:
        counts = counts_for(sample, {"test": params.test}, by_groups, context)
        context.asked = {part: rows for part, rows in context.asked.items() if part == "test"}
        pool = complement(sample.rows, [expand(cut(sample, counts, by_groups, rng)["test"])])

    draws = []
    repeats = [
        deal(sample, folds) if pool is None else _folds_within(pool, sample, folds, deal) for _ in range(params.repeats)
    ]
    labellings = list(map(Labelling, repeats))
    aside = Labelled(labellings[0], folds)
    for repeat, labels in enumerate(labellings):
        for fold in range(folds):
            held = Labelled(labels, fold)
            parts = {"test": held} if pool is None else {"val": held, "test": aside}
            name = f"fold-{fold}" if params.repeats == 1 else f"repeat-{repeat}-fold-{fold}"
            draws.append(Draw(name, {"train": REST, **parts}, repeat if params.repeats > 1 else None, fold))
    # Drawn last, so that nesting leaves the outer folds as they are without it.
    for place, draw in enumerate(draws if inner_folds else []):
        outer = repeats[place // folds]
        train = np.flatnonzero((outer != draw.fold) & (outer != folds))
        labels = Labelling(_folds_within(train, sample, inner_folds or 0, deal))
        draw.inner = [
            Draw(f"inner-{fold}", {"train": REST, "val": Labelled(labels, fold)}, fold=fold)
            for fold in range(inner_folds or 0)
        ]
    return draws


KFOLD = Strategy(
    "kfold",
    1,
    KFold,
    draw_kfold,
    lambda params: NewRows.BY_TIME if params.test and not params.shuffle else NewRows.BALANCED,
    unlisted_are_unused=True,
)
KFOLD_2 = replace(
    KFOLD,
    version=2,
    refines=1,
    links=Linking.MENDED,
    draw=partial(draw_kfold, is_guarded=True),
    variants=(PURGED_FOLDS,),
)
