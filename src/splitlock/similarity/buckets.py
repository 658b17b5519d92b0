"""Finding the pairs that share a key in any of several tables, by sorting, with a bound on work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from splitlock.dataset.fingerprint.row_hashing import GOLDEN
from splitlock.rows import NO_ROWS, Array, Hashes, Indices
from splitlock.similarity.batches import in_threads, members_of_ranges
from splitlock.similarity.scope import ANY
from splitlock.similarity.shortlist import Shortlist

T = TypeVar("T")

_BATCH = 1 << 15


@dataclass(frozen=True)
class Entries:
    """What is put in buckets. An item may have several entries, as an image has one for its mirror image."""

    items: Indices
    sides: Indices
    distance: Callable[[Indices, Indices], Array]
    """A cheap distance between entries. Only pairs within `radius` are kept."""
    radius: int


def search_tables(
    task: str, entries: Entries, tables: Sequence[T], keys_of: Callable[[T], Hashes], looks: float, found: Shortlist
) -> None:
    """Add to `found` the pairs of items whose entries share a key in some table and are within the radius.

    At most about `looks` pairs are looked at in each table. One that has more gives each entry in its largest buckets
    a sample of partners, and marks their items as crowded.
    """
    count = len(entries.items)
    # An entry's place in side order is sorted in the low bits of its key, so each bucket comes out in side order.
    by_side = np.argsort(entries.sides, kind="stable")
    places = np.empty(count, np.uint64)
    places[by_side] = np.arange(count, dtype=np.uint64)
    low = np.uint64((1 << count.bit_length()) - 1)

    def search(table: T) -> tuple[Indices, Indices]:
        keys = keys_of(table)
        keys *= np.uint64(GOLDEN)
        keys &= ~low
        keys |= places
        keys.sort()
        repeats = np.zeros(count + 1, bool)
        repeats[1:-1] = keys[1:] ^ keys[:-1] <= low
        shared = np.flatnonzero(repeats[1:] | repeats[:-1])
        members = by_side[(keys[shared] & low).view(np.int64)]
        buckets = _Buckets(~repeats[shared], entries.sides[members], looks)
        packed = [NO_ROWS]
        for first, second in buckets.pairs():
            one, other = members[first], members[second]
            distance = entries.distance(one, other)
            close = np.flatnonzero(distance <= entries.radius)
            one, other, distance = entries.items[one[close]], entries.items[other[close]], distance[close]
            packed.append(found.pack(one, other, distance)[one != other])
        return np.concatenate(packed), entries.items[members[buckets.crowded]]

    for packed, crowded in in_threads(task, search, tables):
        found.add(packed)
        found.crowded[crowded] = True


def _runs(opens: Array) -> tuple[Indices, Indices]:
    """Return where the run of each position starts and stops, given the positions that open a run."""
    edges = np.append(np.flatnonzero(opens), len(opens))
    lengths = np.diff(edges)
    return np.repeat(edges[:-1], lengths), np.repeat(edges[1:], lengths)


class _Buckets:
    """The buckets of one table, end to end, each with its members in side order."""

    def __init__(self, opens: Array, sides: Indices, looks: float) -> None:
        self._start, self._stop = _runs(opens)
        own_start, self._own_stop = _runs(opens | (sides == ANY) | (np.diff(sides, prepend=ANY) != 0))
        self._partners = partners = (self._stop - self._start) - (self._own_stop - own_start)
        self._most = None
        self.crowded: Indices = NO_ROWS
        if partners.sum() // 2 > looks:
            # Allowing each member one more partner costs a look for each member that has more.
            fits = int(
                np.searchsorted(np.cumsum(len(partners) - np.cumsum(np.bincount(partners))), looks, side="right")
            )
            self._most = max(2, fits)
            self.crowded = np.flatnonzero(partners > self._most)

    def pairs(self) -> Iterator[tuple[Indices, Indices]]:
        if self._most is None:
            yield from members_of_ranges(self._own_stop, self._stop - self._own_stop, _BATCH)
            return
        # Each member takes partners at even steps around its bucket, so that it meets every other side.
        taken = np.minimum(self._partners, self._most)
        for own, step in members_of_ranges(np.zeros_like(taken), taken, _BATCH):
            partners, start, stop = self._partners[own], self._start[own], self._stop[own]
            other = self._own_stop[own] + (own + step * partners // taken[own]) % partners
            yield own, np.where(other < stop, other, other - (stop - start))
