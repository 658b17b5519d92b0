"""Carrying splits over to today's rows, and placing the new ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from splitlock.errors import OptionError
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.models import SplitRecord
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted, names, quoted
from splitlock.rows import NO_ROWS, REST, Draw, Indices, Labelled, Labelling, Mask, Shared, in_part_order, label_type
from splitlock.strategies.balance import Units, balance
from splitlock.strategies.sample import Sample
from splitlock.strategies.sizes import apportion, resolve
from splitlock.updating.refusal import REDRAW, RefusedError

NEW, OUT = -1, -2
"""The side of a row that is yet to be placed, and of one that is dropped or in an outer split's other parts."""


@dataclass
class Placer:
    stored: StoredManifest
    targets: Indices
    """For each locked row, its row of today, or -1."""
    is_new: Mask
    in_play: Indices
    sample: Sample
    """Of the rows in play."""
    sizes: Mapping[str, str]
    """The recipe's sizes, where it has any."""
    new_to: str | None
    rng: np.random.RandomState
    claimed: Mapping[str, Indices]
    """The new rows that a parent's rule puts in each inherited part."""

    def starting_sides(self, parts: Mapping[str, Indices]) -> Indices:
        held = [np.concatenate([rows, self.claimed.get(part, NO_ROWS)]) for part, rows in parts.items()]
        return self.sides_of(held, self.in_play)

    def carried(self, splits: SplitSet, position: int, part: str) -> Indices:
        rows = self.targets[splits.indices(position, part)]
        return rows[rows >= 0]

    def sides_of(self, parts: Sequence[Indices], scope: Indices) -> Indices:
        """For each row of `scope`, its place in `parts`; `len(parts)` for a survivor that is in none."""
        sides = np.full(len(self.is_new), OUT)
        sides[scope] = np.where(self.is_new[scope], NEW, len(parts))
        for side, rows in enumerate(parts):
            sides[rows] = side
        return sides

    def follow_groups(self, sides: Indices) -> None:
        if (groups := self.sample.groups) is None:
            return
        held = sides[self.in_play]
        of_group = np.full(groups.count, NEW)
        of_group[groups.values[held >= 0]] = held[held >= 0]
        for place in np.flatnonzero((held >= 0) & (of_group[groups.values] != held))[:1]:
            other = np.flatnonzero((groups.values == groups.values[place]) & (held >= 0) & (held != held[place]))[0]
            raise RefusedError(
                "group_would_cross",
                f"Rows {self.in_play[place]} and {self.in_play[other]} are now in one group, and on different sides.",
                f"Mend the data. Or: {REDRAW}",
            )
        sides[self.in_play[held == NEW]] = of_group[groups.values[held == NEW]]

    def fill(self, sides: Indices, open_sides: Sequence[int], weights: Sequence[int]) -> None:
        """Place the new rows among `open_sides`, toward sizes in proportion to `weights`."""
        if not (sides == NEW).any():
            return
        slots = np.full(int(max(sides.max(), *open_sides)) + 3, OUT)
        slots[[*open_sides, NEW]] = [*range(len(open_sides)), NEW]
        held = slots[sides[self.in_play]]
        scope = np.flatnonzero(held != OUT)
        sample, held = self.sample.subset(scope), held[scope]
        units = Units.of(sample, self.stored.document.strategy.params.get("size_by") == "groups")
        owners = np.arange(sample.rows) if sample.groups is None else sample.groups.values
        fixed = np.empty(len(units.sizes), np.int64)
        fixed[owners] = held
        placed = balance(units, apportion(weights, int(units.sizes.sum())), self.rng, fixed)
        sides[self.in_play[scope]] = np.array(open_sides)[placed[owners]]

    def place(self, parts: Mapping[str, Indices]) -> Indices:
        """The side of every row in one split of named parts."""
        order = list(parts)
        sides = self.starting_sides(parts)
        self.follow_groups(sides)
        if self.new_to is not None:
            if self.new_to not in parts:
                raise OptionError(f"--new-to cannot be {quoted(self.new_to)}. Choose from {names(order)}.")
            sides[sides == NEW] = order.index(self.new_to)
            return sides
        origin = self.stored.document.origin
        own = [side for side, part in enumerate(order) if part not in origin.inherited]
        weights = [len(parts[order[side]]) for side in own]
        unused = int(np.count_nonzero(sides == len(order))) if origin.pool is None else 0
        if self.sizes:
            total = int(np.count_nonzero(np.isin(sides, [NEW, *own]))) + unused
            if self.stored.document.strategy.params.get("size_by") == "groups" and self.sample.groups:
                total = self.sample.groups.count
            counts = resolve(self.sizes, total, "rows", [])
            counts[origin.part or "train"] = counts.pop("train")
            if counts.keys() != {order[side] for side in own}:
                raise no_sound_update(self.stored, "its parts are not those of its recipe")
            weights, unused = [counts[order[side]] for side in own], total - sum(counts.values())
        else:
            unused = 0
        self.fill(sides, own + [len(order)] * (unused > 0), weights + [unused] * (unused > 0))
        return sides

    def extended(self, old: Indices, was_ascending: bool, sides: Indices, side: int) -> Indices:
        """A part with its new rows: in ascending order if it was, and otherwise after the drawn order."""
        new = np.flatnonzero((sides == side) & self.is_new)
        return (
            np.sort(np.concatenate([old, new])) if was_ascending else np.concatenate([old, self.rng.permutation(new)])
        )

    def split(self, position: int, sides: Indices | None = None) -> Draw:
        """One split by itself. `sides` says where rows go, if a rule has already decided."""
        splits, entry = self.stored.splits, self.stored.document.splits[position]
        parts = {part: self.carried(splits, position, part) for part in in_part_order(entry.sizes)}
        sides = self.place(parts) if sides is None else sides
        draw = Draw(entry.name, {}, entry.repeat, entry.fold)
        for side, (part, old) in enumerate(parts.items()):
            was_ascending = bool((np.diff(splits.indices(position, part)) > 0).all())
            is_rest = splits.form(position, part) is None
            draw.parts[part] = REST if is_rest else self.extended(old, was_ascending, sides, side)
        draw.features = None if entry.features is None else np.array(entry.features, np.int64)
        return draw

    def folds(
        self,
        splits: SplitSet,
        positions: Sequence[int],
        held: str,
        scope: Indices,
        shared: Mapping[str, Shared],
        may_grow: bool,
    ) -> list[Draw]:
        """One repeat, whose folds cover `scope`."""
        count = len(positions)
        sides = self.sides_of([self.carried(splits, position, held) for position in positions], scope)
        self.follow_groups(sides)
        if not may_grow and (strays := int(np.count_nonzero(sides == NEW))):
            raise no_sound_update(self.stored, f"{counted(strays, 'new row')} would need new splits")
        self.fill(sides, range(count), [1] * count)
        labels = np.where(sides < 0, count, sides).astype(label_type(count))
        is_whole = (
            np.count_nonzero(labels < count) + sum(len(part.rows) for part in shared.values()) == len(self.in_play)
            or splits is not self.stored.splits
        )
        draws, labelling = [], Labelling(labels)
        for fold, position in enumerate(positions):
            entry = splits.splits[position]
            is_listed = not is_whole or (isinstance(entry, SplitRecord) and entry.inner)
            train = np.flatnonzero((labels < count) & (labels != fold)) if is_listed else None
            draws.append(Draw(entry.name, {held: Labelled(labelling, fold), **shared}, entry.repeat, entry.fold))
            draws[-1].parts["train"] = REST if is_whole or train is None else train
            if train is not None and (inner := splits.inner(position)) is not None:
                draws[-1].inner = self.folds(inner, range(len(inner.splits)), "val", train, {}, may_grow)
        return draws

    def cross_validation(self, held: str, may_grow: bool) -> list[Draw]:
        """Parts that are set aside take their new rows first, and are the same in every repeat."""
        splits = self.stored.splits
        aside = [part for part in in_part_order(splits.splits[0].sizes) if part not in ("train", held)]
        pool = np.concatenate([self.carried(splits, 0, part) for part in ("train", held)])
        parts = {"train": pool, **{part: self.carried(splits, 0, part) for part in aside}}
        if self.new_to is not None and not aside:
            raise OptionError("--new-to does not fit folds: each row is held out once. Leave it out.")
        sides = self.place(parts) if aside else self.sides_of([pool], self.in_play)
        shared = {
            part: Shared(self.extended(parts[part], bool((np.diff(splits.indices(0, part)) > 0).all()), sides, side))
            for side, part in enumerate(aside, 1)
        }
        scope = np.flatnonzero((sides == 0) | (sides == NEW))
        repeats: dict[int | None, list[int]] = defaultdict(list)
        for position, split in enumerate(splits.splits):
            repeats[split.repeat].append(position)
        draws: dict[int, Draw] = {}
        for positions in repeats.values():
            draws |= dict(zip(positions, self.folds(splits, positions, held, scope, shared, may_grow), strict=True))
        return [draws[position] for position in sorted(draws)]


def no_sound_update(stored: StoredManifest, why: str) -> RefusedError:
    return RefusedError(
        "no_sound_update", f"{quoted(stored.document.strategy.name)} has no sound update here: {why}.", REDRAW
    )
