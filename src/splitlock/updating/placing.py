"""Carrying splits over to today's rows, and placing the new ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from splitlock.errors import OptionError
from splitlock.locking.roles import roles_of
from splitlock.manifest.axes import ASIDE, aside_parts, aside_sides, fold_sides, folds_axis, inner_axis, repeats_of
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.models import SplitRecord
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted, flag, names, quoted
from splitlock.rows import (
    REST,
    Array,
    Draw,
    Indices,
    Labelled,
    Labelling,
    Mask,
    Rows,
    Shared,
    in_part_order,
    label_type,
)
from splitlock.strategies.balance import Units, balance
from splitlock.strategies.declaration import NewRows
from splitlock.strategies.registry import recorded_strategy
from splitlock.strategies.sample import Codes, Sample
from splitlock.strategies.sizes import apportion, resolve
from splitlock.updating.refusal import RefusedError, no_sound_update
from splitlock.updating.ties import NEW, OUT, Ties


def draw_like(entry: SplitRecord, parts: Mapping[str, Rows]) -> Draw:
    """A locked split with other rows."""
    features = None if entry.features is None else np.array(entry.features, np.int64)
    return Draw(entry.name, dict(parts), entry.repeat, entry.fold, features)


@dataclass
class Placer:
    """Gives each of today's rows a side on each axis: the parts of a split, or the folds of a repeat."""

    stored: StoredManifest
    targets: Indices
    """For each locked row, its row of today, or -1."""
    is_new: Mask
    in_play: Indices
    sample: Sample
    """The strata and times of the rows in play."""
    ties: Ties
    groups: Callable[[], Codes | None]
    """The groups of the rows in play, which only sizes that count groups need."""
    new_to: str | None
    rng: np.random.RandomState
    doubt: RefusedError | None
    """Raised if a row is to be placed freely, because it could be a forgotten row or of a forgotten group."""
    claimed: Mapping[str | None, Indices] = field(default_factory=dict)
    """The new rows that a parent has in each inherited part, or in none."""

    def __post_init__(self) -> None:
        self.strategy, self.params = recorded_strategy(self.stored.document.strategy)
        self.way = self.strategy.new_rows(self.params)
        if "group" in roles_of(self.stored.document).lost:
            # Nothing says which group a new row is of.
            is_free = self.way in (NewRows.BALANCED, NewRows.BY_TIME)
            self.way = NewRows.WHERE_TOLD if is_free and not self.params.cover else NewRows.REFUSED
        self.counts_groups = getattr(self.params, "size_by", None) == "groups"

    def carried(self, splits: SplitSet, position: int, part: str) -> Indices:
        """The surviving rows of a locked part, at today's positions."""
        rows = self.targets[splits.indices(position, part)]
        return rows[rows >= 0]

    def carried_sides(self, locked: Array) -> Indices:
        """Today's sides on one axis, given the locked ones."""
        sides = np.where(self.is_new, NEW, OUT)
        survivors = np.flatnonzero(self.targets >= 0)
        sides[self.targets[survivors]] = locked[survivors]
        return sides

    def _units(self, sides: Indices) -> Codes | None:
        """The units of the rows in play. New rows that are tied are one, and placed rows matter only by count."""
        bundles, new = self.ties.bundles, self.ties.new
        groups = self.groups() if self.counts_groups else None
        if groups is None and bundles.count == len(new):
            return None
        codes = np.arange(len(sides))
        if groups is not None:
            codes[self.in_play] = groups.crossed(
                Codes.dense(sides[self.in_play] - OUT, int(sides.max()) + 1 - OUT)
            ).values
        is_free = sides[new] == NEW
        codes[new[is_free]] = len(sides) + bundles.values[is_free].astype(np.int64)
        return Codes.dense(codes[self.in_play], len(sides) + bundles.count)

    def fill(self, sides: Indices, open_sides: Sequence[int], weights: Callable[[int], Sequence[int]]) -> None:
        """Place the new rows among `open_sides`, toward sizes in proportion to the `weights` for that many units."""
        if not (sides == NEW).any():
            return
        if self.doubt is not None:
            raise self.doubt
        slots = np.full(int(max(sides.max(), *open_sides)) + 3, OUT)
        slots[[*open_sides, NEW]] = [*range(len(open_sides)), NEW]
        held = slots[sides[self.in_play]]
        scope = np.flatnonzero(held != OUT)
        sample = replace(self.sample, groups=self._units(sides))
        sample, held = sample if len(scope) == len(held) else sample.subset(scope), held[scope]
        units = Units.of(sample, self.counts_groups)
        owners = np.arange(sample.rows) if sample.groups is None else sample.groups.values
        fixed = np.empty(len(units.sizes), np.int64)
        fixed[owners] = held
        total = int(units.sizes.sum())
        placed = balance(units, apportion(weights(total), total), self.rng, fixed)
        sides[self.in_play[scope]] = np.array(open_sides)[placed[owners]]

    def _by_sizes(self, sides: Indices, parts: Sequence[str], own: list[int]) -> None:
        origin, asked = self.stored.document.origin, self.params.sizes()
        unused = [len(parts)] if asked and origin.pool is None and (sides == len(parts)).any() else []

        own_parts, named = {parts[side] for side in own}, {origin.part or "train", *asked.keys() - {"train"}}
        if asked and own_parts not in (named, named | ({"test"} if "train" in asked else set())):
            raise no_sound_update(self.stored, "its parts are not those of its recipe")

        def weights(total: int) -> list[int]:
            if not asked:
                return [int(np.count_nonzero(sides == side)) for side in own]
            counts = resolve(asked, total, "rows", [])
            counts[origin.part or "train"] = counts.pop("train")
            return [counts.get(parts[side], 0) for side in own] + [total - sum(counts.values())] * len(unused)

        self.fill(sides, own + unused, weights)

    def _by_time(self, sides: Indices, own: list[int], nowhere: int) -> None:
        """A new row joins the part whose span holds it. The last part has no end."""
        times, recorded = self.sample.times, self.stored.document.strategy.params
        ticks = np.arange(len(sides))
        known = ticks.copy()
        if times is not None:
            ticks[self.in_play] = times.ticks
            known[self.in_play] = times.known
        new = np.flatnonzero(sides == NEW)
        spans = {side: span for side in own if len(span := ticks[(sides == side) & ~self.is_new])}
        sides[new], order = nowhere, list(spans)
        for side, following in zip(order, [*order[1:], None], strict=False):
            fits = (ticks[new] >= spans[side].min()) | (side == order[0] and "window" not in recorded)
            if following is not None:
                fits &= known[new] < spans[following].min()
                fits &= (ticks[new] <= spans[side].max()) | ("gap" not in recorded)
            sides[new[fits]] = side
        if not self.strategy.in_time_order and len(new):
            if self.doubt is not None and (sides[new] != order[-1]).any():
                raise self.doubt
            # Rows that are tied to each other go where the latest of them does.
            bundles, last = self.ties.bundles, np.zeros(self.ties.bundles.count, np.int64)
            codes = bundles.values[np.searchsorted(self.ties.new, new)]
            np.maximum.at(last, codes, sides[new])
            sides[new] = last[codes]

    def place(self, locked: Array, parts: Sequence[str], axis: str) -> Indices:
        """Today's sides on an axis of named parts, given the locked ones."""
        sides = self.carried_sides(locked)
        for part, rows in self.claimed.items():
            sides[rows] = parts.index(part) if part in parts else len(parts)
        if self.new_to is not None and self.new_to not in parts:
            raise OptionError(f"{flag('new_to')} cannot be {quoted(self.new_to)}. Choose from {names(parts)}.")
        own = [side for side, part in enumerate(parts) if part not in self.stored.document.origin.inherited]
        if self.strategy.in_time_order:
            new = np.flatnonzero(sides == NEW)
            self._by_time(sides, own, len(parts))
            if self.new_to is not None and (sides[new] != parts.index(self.new_to)).any():
                raise RefusedError(
                    "time_would_leak",
                    f"Not all new rows belong in {self.new_to} by their times.",
                    f"Leave out {flag('new_to')}.",
                )
            return sides
        self.ties.follow(sides, axis)
        if self.new_to is not None:
            sides[sides == NEW] = parts.index(self.new_to)
        elif self.way is NewRows.BY_TIME:
            self._by_time(sides, own, len(parts))
        else:
            self._by_sizes(sides, parts, own)
        return sides

    def _extended(self, position: int, part: str, is_held: Mask) -> Indices:
        """A part with its new rows: in ascending order if it was, and otherwise after the drawn order."""
        locked = self.stored.splits.indices(position, part)
        if (locked[1:] > locked[:-1]).all():
            return np.flatnonzero(is_held)
        old = self.targets[locked]
        return np.concatenate([old[old >= 0], self.rng.permutation(np.flatnonzero(is_held & self.is_new))])

    def split(self, position: int) -> Draw:
        splits, entry = self.stored.splits, self.stored.document.splits[position]
        parts = in_part_order(entry.sizes)
        sides = self.place(splits.sides(position, parts), parts, entry.name)
        draw = draw_like(entry, {})
        for side, part in enumerate(parts):
            is_rest = splits.form(position, part) is None and not (sides == len(parts)).any()
            draw.parts[part] = REST if is_rest else self._extended(position, part, sides == side)
        return draw

    def folds(
        self,
        splits: SplitSet,
        positions: Sequence[int],
        held: str,
        axis: str,
        scope: Mask,
        shared: Mapping[str, Shared],
    ) -> list[Draw]:
        """One set of folds, which cover the rows in `scope`."""
        count = len(positions)
        sides = np.where(scope, self.carried_sides(fold_sides(splits, positions, held)), OUT)
        self.ties.follow(sides, axis, count + bool((sides == count).any()))
        if self.way is NewRows.KNOWN_GROUPS and (strays := int(np.count_nonzero(sides == NEW))):
            raise no_sound_update(self.stored, f"{counted(strays, 'new row')} would need new splits")
        self.fill(sides, range(count), lambda _: [1] * count)
        labels = np.where(sides < 0, count, sides).astype(label_type(count))
        covered = np.count_nonzero(labels < count) + sum(len(part.rows) for part in shared.values())
        is_whole = covered == len(self.in_play) or splits is not self.stored.splits
        draws, labelling = [], Labelling(labels)
        for fold, position in enumerate(positions):
            entry, inner = splits.splits[position], splits.inner(position)
            parts: dict[str, Rows] = {"train": REST, held: Labelled(labelling, fold), **shared}
            draw = Draw(entry.name, parts, entry.repeat, entry.fold)
            if inner is not None or not is_whole:
                train = (labels < count) & (labels != fold)
                draw.parts["train"] = REST if is_whole else np.flatnonzero(train)
                draw.inner = (
                    self.folds(inner, range(len(inner.splits)), "val", inner_axis(entry.name), train, {})
                    if inner
                    else []
                )
            draws.append(draw)
        return draws

    def cross_validation(self, held: str) -> list[Draw]:
        """Parts that are set aside take their new rows first, and are the same in every repeat."""
        splits, aside = self.stored.splits, aside_parts(self.stored)
        if self.new_to is not None and not aside:
            raise OptionError(f"{flag('new_to')} does not fit folds: each row is held out once. Leave it out.")
        scope, shared = np.zeros(len(self.is_new), bool), {}
        scope[self.in_play] = True
        if aside:
            sides = self.place(aside_sides(self.stored), ["train", *aside], ASIDE)
            scope = sides == 0
            shared = {part: Shared(self._extended(0, part, sides == side)) for side, part in enumerate(aside, 1)}
        draws: dict[int, Draw] = {}
        for repeat, positions in repeats_of(splits).items():
            draws |= dict(
                zip(positions, self.folds(splits, positions, held, folds_axis(repeat), scope, shared), strict=True)
            )
        return [draws[position] for position in sorted(draws)]
