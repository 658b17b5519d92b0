"""The pairs that a search keeps, with a bound on their number."""

import numpy as np

from splitlock.dataset.fingerprint.row_hashing import GOLDEN
from splitlock.errors import DataError
from splitlock.rows import NO_ROWS, Array, Indices, Mask
from splitlock.similarity.connected import lowest_connected

MAX_ITEMS = 100_000_000
"""A pair is stored as one integer, which must hold its lower item, its higher item and its distance."""

_BEYOND_ANY_DISTANCE = 256


class Shortlist:
    """Collects pairs of items, each with a distance from 0 to 255, and keeps each pair once.

    A pair costs the weights of its two items. Once the pairs cost more than `budget`, only the closest few of each
    item are kept, with those that hold a group together. Which items have a neighbour, and which are connected, then
    survive although the list of pairs does not. The items that lost a pair are marked in `crowded`.
    """

    def __init__(self, weights: Array, budget: float) -> None:
        if len(weights) > MAX_ITEMS:
            raise DataError(
                f"There are {len(weights):,} different values to compare, and the limit is {MAX_ITEMS:,}. "
                "Search a part of the data."
            )
        self.crowded: Mask = np.zeros(len(weights), bool)
        self._weights, self._budget = weights, budget
        self._bits = len(weights).bit_length()
        self._kept: Indices = NO_ROWS
        self._waiting: list[Indices] = []
        self._waiting_pairs = 0
        # The last thinning leaves these, so that pairs which it would have dropped can be turned away at once.
        self._closest_dropped = np.full(len(weights), _BEYOND_ANY_DISTANCE, np.int16)
        self._groups: Indices | None = None

    def pack(self, one: Indices, other: Indices, distance: Array) -> Indices:
        """Prepare pairs for `add`. Threads may call this."""
        packed: Indices = (np.minimum(one, other) << self._bits | np.maximum(one, other)) << 8 | distance
        return packed

    def add(self, packed: Indices) -> None:
        if self._groups is not None:
            left, right, distance = self._unpack(packed)
            closer = distance < np.maximum(self._closest_dropped[left], self._closest_dropped[right])
            packed = packed[closer | (self._groups[left] != self._groups[right])]
        self._waiting.append(packed)
        self._waiting_pairs += len(packed)
        if self._waiting_pairs > max(1 << 21, 2 * len(self._kept)):
            self._merge()

    def pairs(self) -> tuple[Indices, Indices, Indices]:
        """Return the lower items, the higher items and the distances. A pair that came twice has its least distance."""
        self._merge()
        return self._unpack(self._kept)

    def _unpack(self, packed: Indices) -> tuple[Indices, Indices, Indices]:
        return packed >> (self._bits + 8), packed >> 8 & ((1 << self._bits) - 1), packed & 255

    def _merge(self) -> None:
        merged = np.concatenate([self._kept, *self._waiting])
        self._waiting, self._waiting_pairs = [], 0
        merged.sort()
        self._kept = merged[np.diff(merged >> 8, prepend=-1) != 0]
        left, right, distance = self._unpack(self._kept)
        costs = self._weights[left] + self._weights[right]
        if costs.sum() > self._budget:
            self._thin(left, right, distance, costs)

    def _thin(self, left: Indices, right: Indices, distance: Indices, costs: Array) -> None:
        # Pairs are taken closest first. Ties go by a hash of the pair, or else the first rows would get them all.
        ties = (self._kept.view(np.uint64) * np.uint64(GOLDEN) >> np.uint64(56)).astype(np.uint16)
        order = np.argsort(distance.astype(np.uint16) << 8 | ties, kind="stable")
        left, right, distance, costs = left[order], right[order], distance[order], costs[order]
        ranks = np.minimum(_earlier_equals(left), _earlier_equals(right))
        # Half of the budget is left free, so that the next few pairs do not call for thinning again.
        affordable = np.searchsorted(np.cumsum(np.bincount(ranks, costs)), self._budget / 2, side="right")
        kept = ranks < max(1, int(affordable))

        # Each group of the kept pairs takes back its closest pair to another, until no dropped pair joins two.
        count = len(self._weights)
        groups, joining = lowest_connected(count, left[kept], right[kept]), np.flatnonzero(~kept)
        while len(joining := joining[groups[left[joining]] != groups[right[joining]]]):
            closest = np.full(count, len(kept))
            for ends in (left, right):
                np.minimum.at(closest, groups[ends[joining]], joining)
            closest = closest[closest < len(kept)]
            kept[closest] = True
            groups = lowest_connected(count, groups[left[closest]], groups[right[closest]])[groups]

        for ends in (left[~kept], right[~kept]):
            self.crowded[ends] = True
            np.minimum.at(self._closest_dropped, ends, distance[~kept].astype(np.int16))
        self._kept, self._groups = self._kept[np.sort(order[kept])], groups


def _earlier_equals(values: Indices) -> Indices:
    """Count, for each value, how often it came before."""
    positions, bits = np.arange(len(values)), len(values).bit_length()
    order = np.sort(values << bits | positions) & ((1 << bits) - 1)
    counts = np.bincount(values)
    earlier = np.empty(len(values), np.int64)
    earlier[order] = positions - np.repeat(np.cumsum(counts) - counts, counts)
    return earlier
