"""Nested training sets, for learning curves and few-shot runs. Each holds all the smaller ones."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, model_validator

from splitlock.errors import OptionError
from splitlock.options import items_of, option
from splitlock.phrases import counted, flag, listed, quoted
from splitlock.rows import Draw, Indices, Labelled, Labelling, Mask, runs_of
from splitlock.strategies.balance import balance_rows, classes_of_groups
from splitlock.strategies.declaration import Linking, NewRows, Strategy
from splitlock.strategies.params import Balanced, Repeats, check_draw_count, check_split_count
from splitlock.strategies.partition import RandomState, quotas
from splitlock.strategies.sample import Codes, Context, Sample
from splitlock.strategies.sizes import exact, is_count, parse_size


def _as_sizes(value: object) -> tuple[str, ...]:
    items = items_of(value)
    return tuple(parse_size(size) for item in items for size in (item.split(",") if isinstance(item, str) else [item]))


Sizes = Annotated[tuple[str, ...], BeforeValidator(_as_sizes)]


class Subsets(Balanced):
    example = "--from published.json:train --sizes 10%,50%,100% --stratify label"
    model_config = ConfigDict(populate_by_name=True)

    sizes_: Annotated[Sizes, option("SIZE,SIZE", "The size of each training set. 100% is all.", alias="sizes")] = ()
    per_class: Annotated[Sizes, option("N,N", "The rows of each --stratify class in each training set.")] = ()
    repeats: Repeats = 1

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if bool(self.sizes_) == bool(self.per_class):
            raise ValueError(f"subsets needs either {flag('sizes')}, as in 10%,50%, or {flag('per_class')}, as in 1,5.")
        if self.sizes_[-1:] == ("1",) and not all(map(is_count, self.sizes_)):
            raise ValueError(
                f"The last of {flag('sizes')} is 1, which is a count of one. Write 100% for all, or put the 1 first."
            )
        if not all(is_count(size) and int(size) for size in self.per_class):
            raise ValueError(f"{flag('per_class')} takes whole numbers from 1 up, as in 1,5.")
        if self.per_class and not self.stratify:
            raise ValueError(f"{flag('per_class')} needs the column of classes. Name it with {flag('stratify')}.")
        return self


def _counts(params: Subsets, total: int, unit: str) -> list[int]:
    """The size of each set, largest first."""
    counts: dict[int, str] = {}
    for size in params.sizes_ or params.per_class:
        count = math.floor(exact(size, total))
        if params.sizes_ and not 1 <= count <= total:
            raise OptionError(
                f"{flag('sizes', size)} asks for {float(exact(size, total)):,.10g} of {total:,} {unit}. Ask for 1 to "
                f"{total:,}."
            )
        if count in counts:
            raise OptionError(f"The sizes {counts[count]} and {size} both come to {count:,}. Give each size once.")
        counts[count] = size
    return sorted(counts, reverse=True)


def _firsts_of_classes(classes: Codes, shares: list[Indices], rng: RandomState) -> Iterator[Mask]:
    """Each class is shuffled once, and every set takes its share from the front."""
    # Sorting by random keys is several times faster than a shuffle. Each row rides in the low bits of its key.
    order = rng.randint(0, 2**32, len(classes.values), np.uint32).astype(np.int64) << 31
    order |= classes.order
    for start, size in zip(classes.starts.tolist(), classes.sizes.tolist(), strict=True):
        order[start : start + size].sort()
    order &= 2**31 - 1
    for share in shares:
        is_held = np.zeros(len(order), bool)
        is_held[order[runs_of(classes.starts, share)]] = True
        yield is_held


def _by_size(sample: Sample, counts: list[int], by_groups: bool, rng: RandomState) -> Iterator[Mask]:
    """Each set is drawn from the next larger one."""
    if sample.groups is None and sample.labels is None:
        classes = sample.strata or Codes(np.zeros(sample.rows, np.uint8), 1)
        shares = [classes.sizes]
        for count in counts:
            shares.append(quotas(shares[-1], count, rng))
        yield from _firsts_of_classes(classes, shares[1:], rng)
        return
    rows, larger = np.arange(sample.rows), sample
    for count in counts:
        units = larger.units[0]
        if (spare := (units if by_groups else larger.rows) - count) > 0 and units > 1:
            kept = np.flatnonzero(balance_rows(larger, [count, spare], by_groups, rng) == 0)
            rows, larger = rows[kept], larger.subset(kept)
        is_held = np.zeros(sample.rows, bool)
        is_held[rows] = True
        yield is_held


def _classes(sample: Sample, by_groups: bool) -> Codes:
    """The class of each row, or of each group."""
    if sample.strata is None:
        raise OptionError(f"{flag('per_class')} needs one class for each row, not several labels. Use {flag('sizes')}.")
    return Codes(classes_of_groups(sample), sample.strata.count) if by_groups else sample.strata


def _classes_with_enough(sample: Sample, most: int, by_groups: bool) -> Codes:
    classes = _classes(sample, by_groups)
    if len(short := np.flatnonzero(classes.sizes < most)):
        unit, fewest = "group" if by_groups else "row", int(classes.sizes.min())
        said = (f"{quoted(sample.class_name(code))} has {classes.sizes[code]:,}" for code in short.tolist())
        remedy = f"Ask for at most {fewest:,}, or remove" if fewest else "Remove"
        raise OptionError(
            f"{flag('per_class', most)} needs {counted(most, unit)} of every class, and {listed(said, len(short))}. "
            f"{remedy} such classes from the data."
        )
    return classes


def draw_subsets(params: Subsets, sample: Sample, context: Context) -> list[Draw]:
    groups = sample.groups if params.size_by == "groups" else None
    counts = _counts(params, *(sample.units if groups else (sample.rows, "rows")))
    check_split_count(len(counts) * params.repeats, f"{params.repeats:,} x {len(counts):,} sizes")
    check_draw_count(len(counts) * params.repeats, sample.rows, 8)
    classes = _classes_with_enough(sample, counts[0], bool(groups)) if params.per_class else None
    if classes and sample.unlabelled:
        context.notes.append(
            f"The class is missing in {counted(sample.unlabelled, 'row')}, and {flag('per_class')} takes those as a "
            f"class of their own. To leave them out, lock the data with {flag('drop_missing', list(params.stratify))}."
        )
    if classes and sample.groups and not groups:
        context.notes.append(
            f"{flag('per_class')} counts rows, so a set may hold only some rows of a group. The others are unused. "
            f"With {flag('size_by', 'groups')} it counts whole groups."
        )
    draws = []
    for repeat in range(params.repeats):
        if classes:
            sets = _firsts_of_classes(classes, [np.full(classes.count, count) for count in counts], context.rng)
            sets = (is_held[groups.values] for is_held in sets) if groups else sets
        else:
            sets = _by_size(sample, counts, bool(groups), context.rng)
        for place, (count, is_held) in enumerate(reversed(list(zip(counts, sets, strict=True)))):
            name = f"{count}-shot" if classes else f"size-{count}"
            draw = Draw(name, {"train": Labelled(Labelling(is_held.view(np.uint8)), 1)})
            draw.fold = place if len(counts) > 1 else None
            draws.append(replace(draw, name=f"repeat-{repeat}-{name}", repeat=repeat) if params.repeats > 1 else draw)
            if sample.groups and not (groups or classes or repeat) and abs(is_held.sum() - count) > max(1, count // 20):
                context.notes.append(f"{name} has {counted(int(is_held.sum()), 'row')}, since groups stay whole.")
    return draws


def _inexact_set(params: Subsets, sample: Sample, trains: Iterable[Mask]) -> str | None:
    """The first set that does not have the count of each class that --per-class asks for."""
    if not params.per_class:
        return None
    groups = sample.groups if params.size_by == "groups" else None
    classes = _classes(sample, bool(groups))
    for count, is_held in zip(cycle(sorted(map(int, params.per_class))), trains):
        held = np.unique(groups.values[is_held]) if groups else is_held
        sizes = np.bincount(classes.values[held], minlength=classes.count)
        for code in np.flatnonzero(sizes != count)[:1].tolist():
            found = counted(int(sizes[code]), "group" if groups else "row")
            return f"a {count}-shot set would have {found} of the class {quoted(sample.class_name(code))}"
    return None


SUBSETS = Strategy(
    "subsets",
    # Version 1 of a strategy stands for the draws that did not yet keep the files of one sample together.
    2,
    Subsets,
    draw_subsets,
    lambda params: NewRows.NO_CHANGE if params.per_class else NewRows.REFUSED,
    links=Linking.AS_GROUPS,
    broken_promise=_inexact_set,
    holds_out=False,
)
