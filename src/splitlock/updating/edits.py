"""Recognising edited rows without a key. Each looks like one row removed and one added."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.identity.matching import Matching
from splitlock.locking.rereading import plan_for
from splitlock.locking.roles import roles_of
from splitlock.manifest.stored import StoredManifest
from splitlock.rows import Array, Hashes, Indices

_MOST_COMPARISONS = 2_000_000_000
_MOST_COLUMNS_TRIED = 200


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


def _cells(stored: StoredManifest, found: Scan, rows: Indices, columns: Sequence[str]) -> Array:
    plan = replace(plan_for(stored.document.dataset, found.dataset), observer=_CellsOf(rows, columns))
    return np.concatenate(scan(found.dataset, plan).observed)


def tells_apart(hashes: Array) -> bool:
    """Whether most rows have a value of their own."""
    return 2 * (int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1) > len(hashes)


def _pair_most_alike(matching: Matching, old: Array, new: Array, first: Array) -> None:
    """Pair rows that agree in half of their cells, and in more than chance would give. The best pairs go first."""
    # The bits that agreeing in a column is worth, judged by the first rows.
    repeats = [int((np.unique(cells, return_counts=True)[1] ** 2).sum()) for cells in first.T]
    bits = [(len(first) ** 2 // count).bit_length() - 1 for count in repeats]
    enough, step = len(first).bit_length() - 2, max(1, (1 << 20) // len(old))
    found: list[tuple[int, int, int]] = []
    for start in range(0, len(new), step):
        part = new[start : start + step]
        agreed, evidence = (np.zeros((len(part), len(old)), np.int32) for _ in range(2))
        for column, worth in enumerate(bits):
            is_equal = part[:, column, None] == old[:, column]
            agreed += is_equal
            evidence += is_equal * np.int32(worth)
        evidence *= (2 * agreed >= len(bits)) & (evidence >= enough)
        rows, others = np.nonzero((evidence == evidence.max(axis=1, keepdims=True)) & (evidence > 0))
        found += zip((-evidence[rows, others]).tolist(), (rows + start).tolist(), others.tolist(), strict=True)
    added, removed, taken = matching.added, matching.removed, set()
    for _, row, other in sorted(found):
        if other not in taken and matching.sources[added[row]] < 0:
            matching.sources[added[row]] = removed[other]
            taken.add(other)


def pair_edited(stored: StoredManifest, matching: Matching, before: Scan, after: Scan, columns: Sequence[str]) -> bool:
    """Pair rows by their other cells, then by their place. Returns whether any such edit would have shown."""
    first_rows = np.arange(min(1000, before.rows))
    old_rows, new_rows = np.union1d(first_rows, matching.removed), matching.added
    old, new = _cells(stored, before, old_rows, columns), _cells(stored, after, new_rows, columns)
    first = old[: len(first_rows)]

    def unmatched(old: Array, new: Array) -> tuple[Array, Array]:
        return old[np.searchsorted(old_rows, matching.removed)], new[np.searchsorted(new_rows, matching.added)]

    factors = np.array([row_hashing.column_factor(name) for name in columns])
    sums, is_thorough = [cells @ factors for cells in (first, old, new)], True
    for at, factor in enumerate(factors):
        without = [total - cells[:, at] * factor for total, cells in zip(sums, (first, old, new), strict=True)]
        is_thorough &= (is_telling := tells_apart(without[0]))
        if is_telling and len(columns) <= _MOST_COLUMNS_TRIED:
            matching.pair_rest(*unmatched(without[1], without[2]))

    comparisons = len(matching.removed) * len(matching.added) * len(columns)
    if 0 < comparisons <= _MOST_COMPARISONS:
        _pair_most_alike(matching, *unmatched(old, new), first)
    if matching.is_in_order and 2 * len(matching.removed) < before.rows:
        # A row of another group in the same place is another row, and follows its own group.
        grouping = {name for id in roles_of(stored.document).groups for name in id}
        weights = factors * np.array([name in grouping for name in columns])
        matching.pair_in_place(*(cells @ weights for cells in unmatched(old, new)))
    return is_thorough and comparisons <= _MOST_COMPARISONS
