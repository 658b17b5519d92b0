"""Which row of today's data is which row of the locked data."""

from dataclasses import dataclass

import numpy as np

from splitlock.manifest.side_file import RowHashes
from splitlock.rows import Array, Hashes, Indices, repeated


def pair(old: Array, new: Array) -> Indices:
    """For each of `new`, the place of its equal in `old`, or -1. Copies pair up in order."""
    if not len(old):
        return np.full(len(new), -1)
    old_order, new_order = np.argsort(old, kind="stable"), np.argsort(new, kind="stable")
    old, new = old[old_order], new[new_order]
    places = np.searchsorted(old, new) + np.arange(len(new)) - np.searchsorted(new, new)
    inside = places.clip(max=len(old) - 1)
    paired = np.empty(len(new), np.int64)
    paired[new_order] = np.where((places < len(old)) & (old[inside] == new), old_order[inside], -1)
    return paired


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

    def pair_rest(self, old: Array, new: Array) -> None:
        """Pair the unmatched rows by `old` and `new`, which have one item for each."""
        added, removed = self.added, self.removed
        places = pair(old, new)
        self.sources[added[places >= 0]] = removed[places[places >= 0]]

    def pair_in_place(self, old: Hashes | int = 0, new: Hashes | int = 0, evenly: bool = True) -> None:
        """Pair rows that vanished with rows that appeared between the same neighbours, where `old` equals `new`."""
        gaps = [(rows - np.arange(len(rows))).astype(np.uint64) for rows in (self.removed, self.added)]
        before, after = gaps[0] + old, gaps[1] + new
        if evenly:
            # Where more vanished than appeared, or fewer, the order does not say which is which.
            uneven = np.concatenate([before[pair(after, before) < 0], after[pair(before, after) < 0]])
            before = np.where(np.isin(before, uneven, kind="sort"), ~before, before)
        self.pair_rest(before, after)


def _by_content(old: Hashes, new: Hashes) -> Matching:
    matching = Matching(pair(old, new), len(old))
    if matching.is_in_order:
        return matching
    # Where a row has gained or lost a copy, its neighbours may tell which one that is.
    has_copies = np.isin(new, np.concatenate([repeated(old), repeated(new)]), kind="sort")
    placed = Matching(np.where(has_copies, -1, matching.sources), len(old))
    if not placed.is_in_order:
        return matching
    placed.pair_in_place(old[placed.removed], new[placed.added], evenly=False)
    placed.pair_rest(old[placed.removed], new[placed.added])
    return placed


def match(old: RowHashes, new: RowHashes) -> Matching:
    """By key, or else by content. A file that was moved or renumbered is still the same file."""
    if old.keys is None or new.keys is None:
        return _by_content(old.rows, new.rows)
    if not old.masked_paths:
        matching = Matching(pair(old.keys, new.keys), len(old.rows))
        if len(matching.removed) and len(matching.added):
            # Values that no other row had single a row out, whatever became of its key.
            values = old.rows[matching.removed]
            values[np.isin(values, repeated(old.rows), kind="sort")] = 1
            matching.pair_rest(values, new.rows[matching.added])
        return matching
    matching = Matching(pair(old.keys + old.rows, new.keys + new.rows), len(old.rows))
    for before, after in ((old.rows, new.rows), (old.keys, new.keys)):
        matching.pair_rest(before[matching.removed], after[matching.added])
    return matching


def rekeyed_rows(matching: Matching, old: RowHashes, new: RowHashes) -> Indices:
    """Rows whose key stands for one locked row while their values are those of another, which is gone."""
    is_unchanged = (matching.sources >= 0) & (old.rows[matching.sources] == new.rows)
    edited = np.flatnonzero((matching.sources >= 0) & ~is_unchanged)
    if not len(edited):
        return edited
    distinct, firsts, counts = np.unique(old.rows, return_index=True, return_counts=True)
    is_gone = np.ones(len(old.rows), bool)
    is_gone[matching.sources[is_unchanged]] = False
    return edited[np.isin(new.rows[edited], distinct[(counts == 1) & is_gone[firsts]], kind="sort")]
