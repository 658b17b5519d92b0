"""Which row of today's data is which row of the locked data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from splitlock.identity.ledger import COPIES, KEY, PATH, SAMPLE, VALUES, Marks, mark
from splitlock.rows import Hashes, Indices, Mask, repeated, sorted_hashes


def pair(old: Hashes, new: Hashes) -> Indices:
    """For each of `new`, the place of its equal in `old`, or -1. Copies pair up in order."""
    if np.array_equal(old, new[: len(old)]):
        return np.concatenate([np.arange(len(old)), np.full(len(new) - len(old), -1)])
    (old_order, old), (new_order, new) = sorted_hashes(old), sorted_hashes(new)
    places = np.searchsorted(old, new)
    if (new[1:] == new[:-1]).any():
        places += np.arange(len(new)) - np.searchsorted(new, new)
    inside = places.clip(max=len(old) - 1)
    paired = np.empty(len(new), np.int64)
    paired[new_order] = np.where((places < len(old)) & (old[inside] == new), old_order[inside], -1)
    return paired


def _could_be_among(hashes: Hashes, few: Hashes) -> Indices:
    """The places of the hashes that share their low bits with one of `few`. That is far cheaper than a search."""
    low = (1 << min(26, len(few).bit_length() + 6)) - 1
    sieve = np.zeros(low + 1, bool)
    sieve[(few & low).view(np.int64)] = True
    return np.flatnonzero(sieve[(hashes & low).view(np.int64)])


def found_among(hashes: Hashes, ascending: Hashes) -> tuple[Indices, Indices]:
    """The places of the hashes that are among `ascending`, which is not empty, and the place of each there."""
    rows = _could_be_among(hashes, ascending)
    order, ordered = sorted_hashes(hashes[rows])
    places = np.searchsorted(ascending, ordered).clip(max=len(ascending) - 1)
    is_found = ascending[places] == ordered
    return rows[order[is_found]], places[is_found]


def among(hashes: Hashes, others: Hashes) -> Mask:
    """`np.isin`, which is slow where either side is long."""
    found = np.zeros(len(hashes), bool)
    if len(others) > len(hashes):
        others = others[_could_be_among(others, hashes)]
    if len(others):
        found[found_among(hashes, np.sort(others))[0]] = True
    return found


def occurs_once(hashes: Hashes) -> Mask:
    return ~among(hashes, repeated(hashes))


@dataclass
class Matching:
    sources: Indices
    """For each row of today, its locked row, or -1."""
    old_rows: int

    @property
    def added(self) -> Indices:
        return np.flatnonzero(self.sources < 0)

    @property
    def targets(self) -> Indices:
        """For each locked row, its row of today, or -1."""
        targets = np.full(self.old_rows + 1, -1)
        targets[self.sources] = np.arange(len(self.sources))
        return targets[:-1]

    @property
    def removed(self) -> Indices:
        return np.flatnonzero(self.targets < 0)

    @property
    def is_in_order(self) -> bool:
        return bool((np.diff(self.sources[self.sources >= 0]) > 0).all())

    def pair_rest(self, old: Hashes, new: Hashes) -> None:
        """Pair the rows that are still unmatched where `old` equals `new`, and is not 0."""
        added, removed = self.added, self.removed
        added, removed = added[new[added] != 0], removed[old[removed] != 0]
        places = pair(old[removed], new[added])
        self.sources[added[places >= 0]] = removed[places[places >= 0]]

    def pair_in_place(self, old: Hashes, new: Hashes) -> None:
        """Pair rows that vanished with rows that appeared between the same neighbours, where `old` equals `new`."""
        old, new = old.copy(), new.copy()
        for hashes, rows in ((old, self.removed), (new, self.added)):
            hashes[rows] += (rows - np.arange(len(rows)) + 1).astype(np.uint64)
        self.pair_rest(old, new)


def _by_content(old: Hashes, new: Hashes) -> Matching:
    matching = Matching(pair(old, new), len(old))
    if matching.is_in_order:
        return matching
    # Where a row has gained or lost a copy, its neighbours may tell which one that is.
    has_copies = among(new, np.concatenate([repeated(old), repeated(new)]))
    placed = Matching(np.where(has_copies, -1, matching.sources), len(old))
    if not placed.is_in_order:
        return matching
    placed.pair_in_place(old, new)
    # A row with no values has the hash 0, and is matched like any other.
    placed.pair_rest(old | np.uint64(1), new | np.uint64(1))
    return placed


def match(old: Marks, new: Marks, locked: int | None = None) -> Matching:
    """By key, else by file, else by content. Only equal marks pair rows, and never marks that are merely alike.

    `old` may go on past the `locked` rows, with rows that were removed earlier.
    """
    if KEY in old and KEY in new:
        matching = Matching(pair(old[KEY], new[KEY]), len(old[KEY]))
    elif PATH in old and PATH in new:
        matching = Matching(pair(old[PATH] + old[VALUES], new[PATH] + new[VALUES]), len(old[PATH]))
    else:
        matching = replace(_by_content(old[VALUES][:locked], new[VALUES]), old_rows=len(old[VALUES]))
    steps: list[Callable[[Marks], Hashes]] = [lambda marks: marks[VALUES] * occurs_once(marks[VALUES])]
    if KEY not in old or KEY not in new:
        # Content comes before the path, since files are renamed and numbered anew more often than swapped.
        steps += [lambda marks: mark(marks, COPIES), lambda marks: mark(marks, PATH)]
    if PATH in old and PATH in new:
        steps.append(lambda marks: mark(marks, SAMPLE))
    for step in steps:
        if len(matching.added) and len(matching.removed):
            matching.pair_rest(step(old), step(new))
    return matching


def rekeyed_rows(matching: Matching, old: Hashes, new: Hashes) -> Indices:
    """Rows whose key stands for one locked row, while their values are those of another whose values are gone."""
    is_unchanged = (matching.sources >= 0) & (old[matching.sources] == new)
    edited = np.flatnonzero((matching.sources >= 0) & ~is_unchanged)
    is_gone = np.ones(len(old), bool)
    is_gone[matching.sources[is_unchanged]] = False
    suspects = edited[among(new[edited], old[is_gone])]
    return suspects[~among(new[suspects], repeated(old))] if len(suspects) else suspects
