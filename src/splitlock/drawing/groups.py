"""Rows that must stay together."""

from collections.abc import Sequence

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.copies import copy_hashes, copy_sets
from splitlock.locking.roles import Roles
from splitlock.locking.suspects import near_twins
from splitlock.phrases import counted, quoted
from splitlock.rows import Indices
from splitlock.strategies.sample import Codes


def _note_spellings(scan: Scan, name: str, pool: Indices | None, notes: list[str]) -> None:
    levels = scan.values[name].levels
    if levels.has_missing:
        missing = levels.missing_rows()
        if count := int(np.count_nonzero(missing if pool is None else missing[pool])):
            notes.append(f"The group {quoted(name)} is missing in {counted(count, 'row')}. Those rows stay together.")
    notes += near_twins(levels, "groups", name)


def id_codes(scan: Scan, columns: Sequence[str], pool: Indices | None) -> Codes:
    """One id, of one column or of several together."""
    found = [Codes(levels.codes, len(levels)) for levels in (scan.values[name].levels for name in columns)]
    codes = found[0] if pool is None else found[0].subset(pool)
    for other in found[1:]:
        codes = codes.crossed(other if pool is None else other.subset(pool))
    return codes


def linked(one: Codes, other: Codes) -> Codes:
    """Rows that share a code in either, directly or through other rows."""
    # Each row joins its code in `one` to that of the first row with its code in `other`.
    left = one.values.astype(np.int64)
    right = left[other.order[other.starts]][other.values]
    roots = np.arange(one.count)
    while len(apart := np.flatnonzero(left != right)):
        left, right = left[apart], right[apart]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        left, right = roots[left], roots[right]
    return Codes.dense(roots[one.values], one.count)


def duplicate_codes(scan: Scan, roles: Roles, pool: Indices | None) -> Codes:
    """Identical rows share a code. Codes follow first rows, so no hash value decides a draw."""
    hashes = copy_hashes(scan, roles.identity, roles.part_columns)
    hashes = hashes if pool is None else hashes[pool]
    firsts = np.arange(len(hashes))
    if (sets := copy_sets(hashes)) is not None:
        rows = np.flatnonzero(sets >= 0)
        lowest = np.full(int(sets.max()) + 1, len(hashes))
        np.minimum.at(lowest, sets[rows], rows)
        firsts[rows] = lowest[sets[rows]]
    return Codes.dense(firsts, len(firsts))


def groups_of(scan: Scan, roles: Roles, pool: Indices | None, notes: list[str]) -> Codes | None:
    for name in dict.fromkeys(name for columns in roles.groups for name in columns):
        _note_spellings(scan, name, pool, notes)
    found = [id_codes(scan, columns, pool) for columns in roles.groups]
    if roles.group_duplicates:
        found.append(duplicate_codes(scan, roles, pool))
    groups = found[0] if found else None
    for other in found[1:]:
        groups = groups and linked(groups, other)
    return groups
