"""Giving every part a group of each class.

The balancing search aims at like shares. For a rare class, the nearest share of a small part is often none at all,
and then the part cannot measure that class.
"""

import numpy as np

from splitlock.rows import Array, Indices, Mask, runs_of
from splitlock.strategies.balance import Units
from splitlock.strategies.partition import RandomState
from splitlock.strategies.sample import Codes, Sample

_CANDIDATES = 64
_MOST_TRADES = 2000
_SIZE_SLACK = 4
"""A trade may take a part's size a quarter away from what it was."""


def _is_any_class_absent(sides: Array, parts: int, sample: Sample) -> bool:
    if sample.labels is not None:
        classes, sides, count = sample.labels.labels, sides[sample.labels.rows], sample.labels.count
    elif sample.strata is not None and not sample.are_bins:
        classes, count = sample.strata.values, sample.strata.count
    else:
        return False
    common = np.bincount(classes, minlength=count) >= parts
    # Only classes with a row for each part are counted, which keeps this table as small as the data.
    held = common[classes]
    cells = (np.cumsum(common) - 1)[classes[held]] * (parts + 1) + sides[held]
    return not np.bincount(cells, minlength=int(common.sum()) * (parts + 1)).reshape(-1, parts + 1)[:, :parts].all()


class _Trades:
    def __init__(self, units: Units, sides: Indices, parts: int) -> None:
        self.units, self.sides, self.parts = units, sides, parts
        self.by_class = Codes(units.classes, int(units.classes.max()) + 1)
        self.by_unit = Codes(units.owners, len(sides))
        self.holders = np.zeros((parts + 1, self.by_class.count), np.int32)
        """How many groups of each side have each class."""
        np.add.at(self.holders, (sides[units.owners], units.classes), 1)
        self.sizes = np.bincount(sides, units.sizes, parts + 1).astype(np.int64)
        self.first_sizes = self.sizes.copy()

    def _can_be_spared(self, groups: Indices) -> Mask:
        """Whether each group's part would still have all its classes without it."""
        entries = self.by_unit.order[runs_of(self.by_unit.starts[groups], self.by_unit.sizes[groups])]
        sides = self.sides[self.units.owners[entries]]
        is_last = (self.holders[sides, self.units.classes[entries]] == 1) & (sides < self.parts)
        places = np.repeat(np.arange(len(groups)), self.by_unit.sizes[groups])
        return np.asarray(np.bincount(places[is_last], minlength=len(groups)) == 0)

    def _move(self, group: int, side: int) -> None:
        classes = self.units.classes[self.by_unit.rows_of(np.array([group]))]
        for place, change in ((self.sides[group], -1), (side, 1)):
            self.holders[place, classes] += change
            self.sizes[place] += change * self.units.sizes[group]
        self.sides[group] = side

    def bring(self, wanted: int, part: int, members: Indices, rng: RandomState) -> bool:
        """Trade one of the part's `members` for a group with the wanted class, of as like a size as can be found."""
        incoming = rng.permutation(self.units.owners[self.by_class.rows_of(np.array([wanted]))])[:_CANDIDATES]
        outgoing = members[rng.randint(0, len(members), _CANDIDATES, np.int64)]
        incoming = incoming[self._can_be_spared(incoming)]
        outgoing = outgoing[(self.sides[outgoing] == part) & self._can_be_spared(outgoing)]
        gains = self.units.sizes[incoming][:, None] - self.units.sizes[outgoing]
        donors = self.sides[incoming][:, None]
        drift = np.abs(self.sizes[part] + gains - self.first_sizes[part])
        is_allowed = (_SIZE_SLACK * drift <= self.first_sizes[part]) & (
            _SIZE_SLACK * np.abs(self.sizes[donors] - gains - self.first_sizes[donors]) <= self.first_sizes[donors]
        )
        if not is_allowed.any():
            return False
        taken, given = divmod(int(np.where(is_allowed, drift, drift.max() + 1).argmin()), len(outgoing))
        self._move(int(outgoing[given]), int(self.sides[incoming[taken]]))
        self._move(int(incoming[taken]), part)
        return True


def with_every_class(sides: Array, parts: int, sample: Sample, by_groups: bool, rng: RandomState) -> Array:
    """A side for each row, with groups traded so that parts gain the classes they lack. `sides` itself if none is."""
    groups = sample.groups
    if groups is None or not _is_any_class_absent(sides, parts, sample):
        return sides
    of_group = np.empty(groups.count, np.int64)
    of_group[groups.values] = sides
    trades = _Trades(Units.of(sample, by_groups), of_group, parts)
    is_enough = trades.by_class.sizes >= parts
    tries, has_traded = _MOST_TRADES, False
    for part in range(parts):
        absent = np.flatnonzero((trades.holders[part] == 0) & is_enough)[:tries]
        members = np.flatnonzero(of_group == part) if len(absent) else absent
        # A part that had to trade most of its groups would no longer resemble the data.
        for wanted in absent.tolist() if 2 * len(absent) <= len(members) else []:
            tries -= 1
            has_traded |= not trades.holders[part, wanted] and trades.bring(wanted, part, members, rng)
    return of_group.astype(sides.dtype)[groups.values] if has_traded else sides
