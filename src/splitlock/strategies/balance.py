"""Placing groups, or rows with several labels, so that parts have the right sizes and like shares.

Groups are never cut. The heaviest are placed greedily, the others are dealt out evenly, and a bounded search
of moves and swaps improves the result. Scores are integers, so every machine makes the same choices.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from splitlock.errors import OptionError
from splitlock.phrases import counted
from splitlock.rows import Array, Indices, label_type, stable_order
from splitlock.strategies.sample import Sample
from splitlock.strategies.sizes import apportion

_GREEDY = 512
_SEARCHED = 8192
_SCORED_CLASSES = 256
_CANDIDATES = 48
_MOST_STEPS = 2500
_STEPS_AFTER_STUCK = 300
_SIZE_WEIGHT = 2


class Units(NamedTuple):
    """What is placed: a group, or else a row. Each entry says that a unit has `counts` rows of a class."""

    sizes: Indices
    rows: Indices
    owners: Indices
    classes: Array
    counts: Indices

    @classmethod
    def of(cls, sample: Sample, by_groups: bool) -> Units:
        groups = sample.groups
        rows = np.ones(sample.rows, np.int64) if groups is None else groups.sizes
        if sample.labels is not None:
            owners, classes, kinds = sample.labels.rows, sample.labels.labels, sample.labels.count
        elif sample.strata is not None:
            owners, classes, kinds = np.arange(sample.rows), sample.strata.values, sample.strata.count
        else:
            owners, classes, kinds = np.empty(0, np.int64), np.empty(0, np.int64), 1
        counts = np.ones(len(owners), np.int64)
        if groups is not None:
            pairs = groups.values[owners].astype(np.int64) * kinds + classes
            pairs, counts = np.unique(pairs, return_counts=True)
            owners, classes = np.divmod(pairs, kinds)
        return cls(np.ones_like(rows) if by_groups else rows, rows, owners, classes, counts)


def classes_of_groups(sample: Sample) -> Array:
    """A group counts as its commonest class; of equals, the last."""
    units = Units.of(sample, by_groups=False)
    order = np.lexsort((units.counts, units.owners))
    last = np.diff(units.owners[order], append=-1) != 0
    return np.asarray(units.classes[order][last])


def _sums(keys: Array, weights: Indices, length: int) -> Indices:
    # Row counts are far below 2**53, so these float sums are exact.
    return np.bincount(keys, weights, length).astype(np.int64)


class _Scores:
    """A unit as a vector: its size, and for each common class its rows beyond the overall share."""

    def __init__(self, units: Units) -> None:
        self.units = units
        self.totals = _sums(units.classes, units.counts, 1)
        self.by_frequency = np.argsort(-self.totals, kind="stable")
        scored = self.by_frequency[: min(_SCORED_CLASSES, int(np.count_nonzero(self.totals)))]
        self.width = len(scored)
        self.columns = np.full(len(self.totals), self.width)
        self.columns[scored] = np.arange(self.width)
        rows = int(units.rows.sum())
        # As fine a fixed point as keeps the products of vectors within 63 bits.
        self.one = 1 << max(0, min(8, (48 - (rows * int(units.rows.max())).bit_length()) // 2))
        self.shares = self.totals[scored] * self.one // rows
        self.size_unit = _SIZE_WEIGHT * self.one * (rows // int(units.sizes.sum()))

    def summed(self, slots: Indices, count: int) -> Array:
        """The vectors of the units in each of `count` slots. A unit in slot `count` is left out."""
        units, width = self.units, self.width
        cells = slots[units.owners] * (width + 1) + self.columns[units.classes]
        vectors = _sums(cells, units.counts, (count + 1) * (width + 1)).reshape(count + 1, width + 1) * self.one
        vectors[:, :width] -= _sums(slots, units.rows, count + 1)[:, None] * self.shares
        vectors[:, width] = _sums(slots, units.sizes, count + 1) * self.size_unit
        return vectors[:count]

    def vectors(self, chosen: Indices) -> Array:
        slots = np.full(len(self.units.sizes), len(chosen))
        slots[chosen] = np.arange(len(chosen))
        return self.summed(slots, len(chosen))

    def rarest(self) -> Indices:
        """For each unit, the rank of its rarest class."""
        ranks = np.argsort(self.by_frequency)
        rarest = np.zeros(len(self.units.sizes), np.int64)
        np.maximum.at(rarest, self.units.owners, ranks[self.units.classes] + 1)
        return rarest


def _place_greedily(
    vectors: Array, sizes: Indices, room: Indices, residuals: Array, empty: Array, rng: np.random.RandomState
) -> Indices:
    """Parts fill in step with each other, so that each gets its share of the large units."""
    parts = np.empty(len(sizes), np.int64)
    shares = (np.maximum(room, 0) << 16) // max(1, int(np.maximum(room, 0).sum()))
    room, residuals, empty = room.copy(), residuals.copy(), empty.copy()
    residuals[:, -1] = 0
    for place, vector in enumerate(vectors):
        residuals[:, -1] -= vector[-1] * shares >> 16
        # Without this noise the largest unit would go to the largest part under every seed.
        costs = residuals @ vector + rng.randint(0, vector[-1], len(room), np.int64) * vector[-1]
        allowed = empty if np.count_nonzero(empty) >= len(sizes) - place else room >= min(sizes[place], room.max())
        part = parts[place] = np.flatnonzero(allowed)[costs[allowed].argmin()]
        residuals[part] += vector
        room[part] -= sizes[place]
        empty[part] = False
    return parts


def _deal(count: int, room: Indices, rng: np.random.RandomState) -> Indices:
    """`count` parts in proportion to `room`, each spread evenly through the sequence."""
    counts = np.array(apportion(np.maximum(room, 0).tolist() if room.max() > 0 else [1] * len(room), count))
    parts = np.repeat(np.arange(len(room)), counts)
    turns = np.arange(count) - np.repeat(np.cumsum(counts) - counts, counts)
    phases = rng.randint(0, 1 << 30, len(room), np.int64)
    return parts[np.argsort(((turns << 30) + phases[parts]) // counts[parts], kind="stable")]


class _Search:
    def __init__(
        self, vectors: Array, parts: Indices, residuals: Array, targets: Indices, members: Indices, may_move: bool
    ) -> None:
        # The last vector is nothing: to swap with it is to move.
        self.vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])
        self.norms = (self.vectors**2).sum(axis=1)
        self.parts, self.residuals, self.members, self.may_move = parts, residuals, members, may_move
        # A row more or less changes a small part's shares most.
        self.weights = np.minimum(16, (2 * targets.max() + targets) // np.maximum(1, 2 * targets))

    def costs(self) -> list[int]:
        capped = np.clip(self.residuals, -(2**25), 2**25)
        return list(((capped**2).sum(axis=1) * self.weights).tolist())

    def candidates(self, part: int, pull: Array, weight: int, rng: np.random.RandomState) -> Indices:
        found = np.flatnonzero(self.parts == part)
        if len(found) > _CANDIDATES:
            found = found[rng.randint(0, len(found), 5 * _CANDIDATES, np.int64)]
            alone = weight * self.norms[found] - 2 * (self.vectors[found] @ pull)
            half = _CANDIDATES // 2
            found = np.concatenate([found[:half], found[half:][np.argsort(alone[half:], kind="stable")[:half]]])
        return found

    def exchange(self, one: int, other: int, given: int, taken: int) -> None:
        for unit, source, target in ((given, one, other), (taken, other, one)):
            if unit < len(self.parts):
                self.parts[unit] = target
                self.residuals[source] -= self.vectors[unit]
                self.residuals[target] += self.vectors[unit]
                self.members[source] -= 1
                self.members[target] += 1

    def improve(self, one: int, other: int, rng: np.random.RandomState) -> bool:
        """Make the best of some moves and swaps between two parts, if it helps."""
        weight = int(self.weights[one] + self.weights[other])
        pull = self.weights[one] * self.residuals[one] - self.weights[other] * self.residuals[other]
        given, taken = self.candidates(one, pull, weight, rng), self.candidates(other, -pull, weight, rng)
        if self.may_move and self.members[other] > 1:
            given = np.append(given, len(self.parts))
        if self.may_move and self.members[one] > 1:
            taken = np.append(taken, len(self.parts))
        if not len(given) or not len(taken):
            return False
        out, back = self.vectors[given], self.vectors[taken]
        changes = (-2 * weight) * (out @ back.T)
        changes += (weight * self.norms[given] - 2 * (out @ pull))[:, None]
        changes += weight * self.norms[taken] + 2 * (back @ pull)
        row, column = divmod(int(changes.argmin()), len(taken))
        if changes[row, column] >= 0:
            return False
        self.exchange(one, other, int(given[row]), int(taken[column]))
        return True

    def shake(self, rng: np.random.RandomState) -> None:
        for given, taken in rng.randint(0, len(self.parts), (3, 2), np.int64).tolist():
            self.exchange(int(self.parts[given]), int(self.parts[taken]), given, taken)

    def pairs(self, rng: np.random.RandomState) -> list[tuple[int, int]]:
        count = len(self.members)
        if count <= 10:
            return list(combinations(range(count), 2))
        worst = np.argsort(self.costs(), kind="stable")[::-1][:45].tolist()
        steps = rng.randint(1, count, len(worst), np.int64).tolist()
        return [(part, (part + step) % count) for part, step in zip(worst, steps, strict=True)]

    def run(self, close_enough: Array, rng: np.random.RandomState) -> Indices:
        best, best_cost = self.parts.copy(), sum(self.costs())
        steps = _MOST_STEPS
        while steps > 0 and (np.abs(self.residuals) >= close_enough).any():
            pairs = self.pairs(rng)
            improved = [self.improve(one, other, rng) for one, other in pairs]
            steps -= len(pairs)
            if (cost := sum(self.costs())) < best_cost:
                best, best_cost = self.parts.copy(), cost
            if not any(improved):
                steps = min(steps, _STEPS_AFTER_STUCK)
                if len(self.parts) <= _GREEDY:
                    self.shake(rng)
        return best if sum(self.costs()) > best_cost else self.parts


def balance(units: Units, sizes: list[int], rng: np.random.RandomState, fixed: Indices | None = None) -> Array:
    """A part for each unit, aiming at `sizes`. Units with a `fixed` part of 0 or more keep it."""
    count, targets = len(sizes), np.array(sizes, np.int64)
    if fixed is None and len(units.sizes) < count:
        raise OptionError(
            f"There {'is' if len(units.sizes) == 1 else 'are'} only {counted(len(units.sizes), 'group')} for "
            f"{count:,} parts or folds. Ask for fewer, or group by a finer column."
        )
    parts = np.full(len(units.sizes), count) if fixed is None else np.where(fixed < 0, count, fixed)
    free = rng.permutation(np.flatnonzero(parts == count))
    if not len(free):
        return parts
    scores = _Scores(units)

    def room() -> Indices:
        return targets - _sums(parts, units.sizes, count + 1)[:count]

    # Heaviest first, but only by powers of two, so that the seed decides among units of like size.
    octaves = np.frexp(units.rows[free])[1]
    free = free[stable_order(octaves.max() - octaves, 64)]
    is_uneven = bool(units.sizes[free].max() > 1)
    heavy, light = np.split(free, [max(_GREEDY, 2 * count) if is_uneven else 0])
    if len(heavy):
        empty = np.bincount(parts, minlength=count + 1)[:count] == 0
        parts[heavy] = _place_greedily(
            scores.vectors(heavy), units.sizes[heavy], room(), scores.summed(parts, count), empty, rng
        )
    if len(light):
        light = light[stable_order(scores.rarest()[light], len(scores.totals) + 1)]
        parts[light] = _deal(len(light), room(), rng)

    spread = -(-len(light) // max(_SEARCHED, 16 * count))
    searched = np.concatenate([heavy, light[:: max(1, spread)]])
    held = scores.summed(parts, count)
    whole = sum(sizes)
    ideal = np.array([[total * size // whole for total in held.sum(axis=0).tolist()] for size in sizes])
    search = _Search(
        scores.vectors(searched), parts[searched], held - ideal, targets, np.bincount(parts, minlength=count), is_uneven
    )
    close_enough = np.append(np.full(scores.width, scores.one * 3 // 5 + 1), scores.size_unit // 2 + 1)
    parts[searched] = search.run(close_enough, rng)
    return parts.astype(label_type(count))


def balance_rows(sample: Sample, sizes: list[int], by_groups: bool, rng: np.random.RandomState) -> Array:
    """A part for each row."""
    parts = balance(Units.of(sample, by_groups), sizes, rng)
    return parts if sample.groups is None else parts[sample.groups.values]
