"""What version 2 adds to a hold-out or a set of folds: copies stay together, and rare classes reach every part.

Both mend a finished draw, and take nothing from the random stream unless there is something to mend. So a draw that
needs neither keeps the rows of version 1, which are scikit-learn's.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from splitlock.errors import OptionError
from splitlock.rows import Array, Rows, count_codes, expand, in_part_order, label_type, runs_of, stable_order
from splitlock.strategies.coverage import with_every_class
from splitlock.strategies.partition import RandomState, partition
from splitlock.strategies.sample import Codes, Context, Sample
from splitlock.strategies.sizes import apportion


def _are_parted(copies: Codes, sides: Array, parts: int) -> bool:
    is_used = sides < parts
    sets, held = copies.values[is_used], sides[is_used]
    of_set = np.empty(copies.count, sides.dtype)
    of_set[sets] = held
    return bool((of_set[sets] != held).any())


def _traded(copies: Codes, strata: Codes | None, sides: Array, parts: int, rng: RandomState) -> Array | None:
    """Each set of copies joins one of its rows, and single rows of the same classes move the other way.

    Every part keeps its size and its count of each class exactly. None if there are too few single rows for that.
    """
    is_single = (copies.sizes == 1)[copies.values]
    rows = rng.permutation(np.flatnonzero(~is_single))
    sets, firsts, places = np.unique(copies.values[rows], return_index=True, return_inverse=True)
    chosen, sizes = sides[rows[firsts]], count_codes(sides, parts + 1)
    # A small part that was mostly one row over and over would measure little.
    largest = int(sizes[:parts].argmax())
    chosen[(2 * copies.sizes[sets] > sizes[chosen]) & (sizes[chosen] < sizes[largest] - 1)] = largest

    width = parts + 1
    offsets = np.zeros(len(sides), np.int64) if strata is None else strata.values.astype(np.int64) * width
    cells, count = offsets + sides, width * (1 if strata is None else strata.count)
    surplus = np.bincount(offsets[rows] + chosen[places], minlength=count) - np.bincount(cells[rows], minlength=count)
    spare = rng.permutation(np.flatnonzero(is_single & (surplus > 0)[cells]))
    available = np.bincount(cells[spare], minlength=count)
    if (available < surplus).any():
        return None
    spare = spare[stable_order(cells[spare], count)]
    traded = sides.copy()
    traded[rows] = chosen[places]
    # Both sides of this are in order of class, and each class loses as many rows as it gains.
    traded[spare[runs_of(np.cumsum(available) - available, surplus.clip(0))]] = np.repeat(
        np.arange(count) % width, (-surplus).clip(0)
    )
    return traded


def guarded(
    sides: Array,
    parts: int,
    sample: Sample,
    by_groups: bool,
    rng: RandomState | None,
    context: Context,
    draw_again: Callable[[Sample], Array],
) -> Array:
    """A side for each row: `sides` itself, if it needs no mending. The side `parts` is that of unused rows."""
    mended, copies = sides, sample.copies
    if copies is not None and _are_parted(copies, sides, parts):
        is_plain = sample.groups is None and sample.labels is None
        try:
            if is_plain and rng is None:
                # In file order, the first row of each set stands for it.
                firsts = copies.order[copies.starts]
                mended = draw_again(sample.subset(np.sort(firsts)))[np.argsort(np.argsort(firsts))][copies.values]
            elif is_plain and rng and (traded := _traded(copies, sample.strata, sides, parts, rng)) is not None:
                mended = traded
            else:
                mended = draw_again(sample := replace(sample, groups=copies))
            context.kept_together = True
        except OptionError:
            # Too few sets are left to fill the parts. Create finds the copies that cross, and says so.
            return sides
    if sample.groups is not None:
        mended = with_every_class(mended, parts, sample, by_groups, rng or RandomState(0))
    context.has_departed |= mended is not sides
    return mended


def guarded_partition(
    sample: Sample, counts: Mapping[str, int], by_groups: bool, rng: RandomState | None, context: Context
) -> dict[str, Rows]:
    drawn = partition(sample, counts, by_groups, rng)
    if sample.copies is None and not (sample.groups and (sample.strata or sample.labels)):
        return drawn
    names = in_part_order(counts)

    def units(of: Sample) -> int:
        return of.groups.count if by_groups and of.groups else of.rows

    def sides_of(parts: Mapping[str, Rows], rows: int) -> Array:
        sides = np.full(rows, len(names), label_type(len(names)))
        for side, name in enumerate(names):
            sides[expand(parts[name])] = side
        return sides

    def draw_again(other: Sample) -> Array:
        sizes = [*(counts[name] for name in names), units(sample) - sum(counts.values())]
        scaled = dict(zip(names, apportion(sizes, units(other)), strict=False))
        if not all(scaled.values()):
            raise OptionError("There are too few groups for the parts.")
        return sides_of(partition(other, scaled, by_groups, rng), other.rows)

    sides = sides_of(drawn, sample.rows)
    mended = guarded(sides, len(names), sample, by_groups, rng, context, draw_again)
    if mended is sides:
        return drawn
    held = {name: np.flatnonzero(mended == side) for side, name in enumerate(names)}
    return {name: rows if rng is None else rng.permutation(rows) for name, rows in held.items()}
