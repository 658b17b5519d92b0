"""Rows that must stay together."""

from collections.abc import Sequence

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.copies import copy_hashes, copy_sets
from splitlock.locking.roles import Roles
from splitlock.locking.suspects import near_twins
from splitlock.phrases import counted, flag, quoted
from splitlock.rows import Indices
from splitlock.similarity.connected import first_rows, lowest_connected
from splitlock.strategies.sample import Codes


def _note_spellings(scan: Scan, name: str, pool: Indices | None, notes: list[str], is_series: bool = False) -> None:
    levels = scan.values[name].levels
    if levels.has_missing:
        missing = levels.missing_rows()
        if count := int(np.count_nonzero(missing if pool is None else missing[pool])):
            noun, fate = ("series", "are one series") if is_series else ("group", "stay together")
            notes.append(f"The {noun} {quoted(name)} is missing in {counted(count, 'row')}. Those rows {fate}.")
    notes += near_twins(levels, "series" if is_series else "groups", name)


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
    return Codes.dense(lowest_connected(one.count, left, right)[one.values], one.count)


def codes_of_sets(sets: Indices) -> Codes:
    """A code for each set, and for each row in none. Codes follow first rows, so no hash value decides a draw."""
    return Codes.dense(first_rows(sets), len(sets))


def duplicate_codes(scan: Scan, roles: Roles, pool: Indices | None) -> Codes:
    """The groups that --group-duplicates makes in version 1: rows that are identical in all but the key."""
    hashes = copy_hashes(scan, roles.identity, roles.part_columns)
    hashes = hashes if pool is None else hashes[pool]
    sets = copy_sets(hashes)
    return Codes(np.arange(len(hashes)), len(hashes)) if sets is None else codes_of_sets(sets)


def groups_of(scan: Scan, roles: Roles, pool: Indices | None, notes: list[str]) -> Codes | None:
    for name in dict.fromkeys(name for columns in roles.groups for name in columns):
        _note_spellings(scan, name, pool, notes)
    found = [id_codes(scan, columns, pool) for columns in roles.groups]
    if roles.group_duplicates:
        found.append(duplicate_codes(scan, roles, pool))
    if roles.similar is not None:
        found.append(Codes.dense(roles.similar if pool is None else roles.similar[pool], scan.rows))
    groups = found[0] if found else None
    for other in found[1:]:
        groups = groups and linked(groups, other)
    return groups


def series_of(scan: Scan, roles: Roles, pool: Indices | None, notes: list[str]) -> Codes | None:
    for name in roles.series:
        _note_spellings(scan, name, pool, notes, is_series=True)
    return id_codes(scan, roles.series, pool) if roles.series else None


def value_name(scan: Scan, columns: Sequence[str], row: int) -> str:
    return "+".join(levels.name(int(levels.codes[row])) for levels in (scan.values[name].levels for name in columns))


def chain_note(scan: Scan, roles: Roles, groups: Codes | None, pool: Indices | None) -> str | None:
    """Where several --group columns chain most rows into one group, the values that link the most."""
    if len(roles.groups) < 2 or groups is None or 2 * groups.sizes.max() <= len(groups.values):
        return None
    ids = [id_codes(scan, columns, pool) for columns in roles.groups]
    if max(codes.sizes.max() for codes in ids) == groups.sizes.max():
        return None
    found = []
    for place, codes in enumerate(ids):
        for other_place, other in enumerate(ids):
            meetings = codes.crossed(other)
            reach = np.bincount(codes.values[meetings.order[meetings.starts]])
            for code in np.argsort(-reach, kind="stable")[:3].tolist():
                row = int(codes.order[codes.starts[code]])
                found.append((int(reach[code]), place, other_place, row if pool is None else int(pool[row])))
    said = [
        f"{quoted(value_name(scan, roles.groups[place], row))} of {quoted('+'.join(roles.groups[place]))} "
        f"joins {reach:,} values of {quoted('+'.join(roles.groups[other]))}"
        for reach, place, other, row in sorted(found, key=lambda entry: -entry[0])[:3]
        if reach > 1
    ]
    return (
        f"The {flag('group')} columns chain {groups.sizes.max():,} of {len(groups.values):,} rows into one group: "
        f"{'; '.join(said)}. Remove the rows of such values, group by one column, or write A+B for one id of two."
    )


def lone_groups(scan: Scan, roles: Roles, pool: Indices | None) -> list[str]:
    """The --group ids whose every value is seen once, and that therefore keep nothing together."""
    rows = scan.rows if pool is None else len(pool)
    return ["+".join(columns) for columns in roles.groups if id_codes(scan, columns, pool).count == rows]
