"""Recognising edited rows without a key. Each looks like one row removed and one added."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from splitlock.checks.matching import Matching, pair
from splitlock.checks.replay import roles_of
from splitlock.checks.rereading import plan_for
from splitlock.dataset import mixing
from splitlock.dataset.cells import Cells
from splitlock.dataset.scan import Scan, scan
from splitlock.manifest.stored import Stored
from splitlock.rows import Array, Hashes, Indices


@dataclass(frozen=True)
class _CellsOf:
    """Collects the cell hashes of a few rows."""

    rows: Indices
    columns: Sequence[str]

    def __call__(self, _: Mapping[str, Cells], hashes: Mapping[str, Hashes], start: int) -> Array:
        count = len(next(iter(hashes.values())))
        first, last = np.searchsorted(self.rows, [start, start + count])
        absent = np.zeros(count, np.uint64)
        return np.column_stack([hashes.get(name, absent)[self.rows[first:last] - start] for name in self.columns])


def _cells(stored: Stored, found: Scan, rows: Indices, columns: Sequence[str]) -> Array:
    plan = replace(plan_for(stored.document.dataset, found.dataset), observer=_CellsOf(rows, columns))
    return np.concatenate(scan(found.dataset, plan).observed)


def tells_apart(hashes: Array) -> bool:
    """Whether most rows have a value of their own."""
    return 2 * (int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1) > len(hashes)


def pair_edited(stored: Stored, matching: Matching, before: Scan, after: Scan, columns: Sequence[str]) -> bool:
    """Pair rows by their other cells, then by their place. Returns whether an edit of any one column would show."""
    removed, added = matching.removed, matching.added
    first_rows = np.arange(min(1000, before.rows))
    rows = np.union1d(first_rows, removed)
    old, new = _cells(stored, before, rows, columns), _cells(stored, after, added, columns)
    first, old = old[: len(first_rows)], old[np.searchsorted(rows, removed)]
    factors = np.array([mixing.column_factor(name) for name in columns])
    sums = [cells @ factors for cells in (first, old, new)]

    best, agreement = np.full(len(added), -1), np.zeros(len(added), np.int64)
    is_thorough = True
    for at, factor in enumerate(factors):
        alone = [cells[:, at] for cells in (first, old, new)]
        others = [total - cells * factor for total, cells in zip(sums, alone, strict=True)]
        is_thorough &= tells_apart(others[0])
        for _, old_clues, new_clues in (clues for clues in (alone, others) if tells_apart(clues[0])):
            places = pair(old_clues, new_clues)
            agreed = np.where((places >= 0) & (new_clues != 0), (old[places] == new).sum(axis=1), 0)
            best, agreement = np.where(agreed > agreement, places, best), np.maximum(agreed, agreement)
    order = np.argsort(-agreement, kind="stable")
    order = order[2 * agreement[order] >= len(columns)]
    _, firsts = np.unique(best[order], return_index=True)
    matching.sources[added[order[firsts]]] = removed[best[order[firsts]]]

    if matching.is_in_order and 2 * len(matching.removed) < before.rows:
        # A row of another group in the same place is another row, and follows its own group.
        grouping = {name for id in roles_of(stored.document).groups for name in id}
        weights = factors * np.array([name in grouping for name in columns])
        still_removed, still_added = np.searchsorted(removed, matching.removed), np.searchsorted(added, matching.added)
        matching.pair_in_place(old[still_removed] @ weights, new[still_added] @ weights)
    return is_thorough
