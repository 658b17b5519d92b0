"""The pairs that a search keeps, with a bound on their number."""

import numpy as np

from splitlock.rows import NO_ROWS, Array, Indices, Mask

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Shortlist:
    """Collects pairs of items, each with a distance from 0 to 255, and keeps each pair once.

    A pair costs the weights of its two items. Once the pairs cost more than `budget`, every item keeps only its
    closest few, and at least one. Whether an item has a neighbour, and which items are connected, then mostly
    survive although the list of pairs does not. The items that lost a pair are marked in `crowded`.
    """

    def __init__(self, weights: Array, budget: float) -> None:
        self.crowded: Mask = np.zeros(len(weights), bool)
        self._weights, self._budget = weights, budget
        self._bits = len(weights).bit_length()
        # A pair is one integer: its lower item, its higher item and its distance.
        if 2 * self._bits + 8 > 63:
            raise OverflowError("a pair of items does not fit in an integer")
        self._kept: Indices = NO_ROWS
        self._waiting: list[Indices] = []

    def pack(self, one: Indices, other: Indices, distance: Array) -> Indices:
        """Prepare pairs for `add`. Threads may call this."""
        packed: Indices = (np.minimum(one, other) << self._bits | np.maximum(one, other)) << 8 | distance
        return packed

    def add(self, packed: Indices) -> None:
        self._waiting.append(packed)
        if sum(map(len, self._waiting)) > max(1 << 21, len(self._kept)):
            self._merge()

    def pairs(self) -> tuple[Indices, Indices, Indices]:
        """Return the lower items, the higher items and the distances. A pair that came twice has its least distance."""
        self._merge()
        return self._unpacked()

    def _unpacked(self) -> tuple[Indices, Indices, Indices]:
        return self._kept >> (self._bits + 8), self._kept >> 8 & ((1 << self._bits) - 1), self._kept & 255

    def _merge(self) -> None:
        merged = np.concatenate([self._kept, *self._waiting])
        self._waiting.clear()
        merged.sort()
        self._kept = merged[np.diff(merged >> 8, prepend=-1) != 0]
        left, right, distance = self._unpacked()
        costs = self._weights[left] + self._weights[right]
        if costs.sum() > self._budget:
            ranks = np.minimum(self._ranks(left, distance), self._ranks(right, distance))
            affordable = np.searchsorted(np.cumsum(np.bincount(ranks, costs)), self._budget, side="right")
            dropped = ranks >= max(1, affordable)
            self.crowded[left[dropped]] = self.crowded[right[dropped]] = True
            self._kept = self._kept[~dropped]

    def _ranks(self, owners: Indices, distance: Indices) -> Indices:
        """Rank each pair among those of its owner, closest first."""
        # Ties are broken by a hash of the pair. Broken by position, they would leave islands of nearby rows.
        spare = 63 - self._bits - 8
        ties = (self._kept.view(np.uint64) * _ODD >> np.uint64(64 - spare)).view(np.int64)
        order = np.argsort((owners << 8 | distance) << spare | ties, kind="stable")
        counts = np.bincount(owners)
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
        return ranks
