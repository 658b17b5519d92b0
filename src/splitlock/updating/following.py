"""Which of today's rows survive from the locked data, refusing where that is ambiguous."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from splitlock.checks.content import read_old
from splitlock.checks.matching import Matching, match, pair, rekeyed_rows
from splitlock.checks.report import Check
from splitlock.checks.rereading import plan_for, unchanged_columns
from splitlock.dataset import mixing
from splitlock.dataset.cells import Cells
from splitlock.dataset.scan import Scan, scan
from splitlock.drawing.identity import copies, tracked_of, value_hashes
from splitlock.manifest.stored import Stored
from splitlock.manifest.tracking import Tracked, tracked_rows
from splitlock.phrases import counted, names
from splitlock.rows import Array, Hashes, Indices, in_part_order
from splitlock.updating.refusal import RefusedError

_GIVE_OLD = "Pass the locked version as --old DATA. To avoid that in future, create with --key COL --track-rows."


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


def _pair_edited(stored: Stored, matching: Matching, before: Scan, after: Scan, columns: Sequence[str]) -> None:
    """Without a key, an edited row looks like one removed and one added. Its other cells give it away."""
    removed, added = matching.removed, matching.added
    first_rows = np.arange(min(1000, before.rows))
    rows = np.union1d(first_rows, removed)
    old, new = _cells(stored, before, rows, columns), _cells(stored, after, added, columns)
    telling = [place for place, cells in enumerate(old[: len(first_rows)].T) if 2 * len(np.unique(cells)) > len(cells)]
    old = old[np.searchsorted(rows, removed)]
    factors = np.array([mixing.column_factor(name) for name in columns])
    old_sums, new_sums = old @ factors, new @ factors
    clues = [(old[:, place], new[:, place]) for place in telling]
    if len(columns) >= 3:
        clues += [(old_sums - old[:, at] * factor, new_sums - new[:, at] * factor) for at, factor in enumerate(factors)]

    best, agreement = np.full(len(added), -1), np.zeros(len(added), np.int64)
    for old_clues, new_clues in clues:
        places = pair(old_clues, new_clues)
        agreed = np.where((places >= 0) & (new_clues != 0), (old[places] == new).sum(axis=1), 0)
        best, agreement = np.where(agreed > agreement, places, best), np.maximum(agreed, agreement)
    order = np.argsort(-agreement, kind="stable")
    order = order[2 * agreement[order] >= len(columns)]
    _, firsts = np.unique(best[order], return_index=True)
    matching.sources[added[order[firsts]]] = removed[best[order[firsts]]]


def _check_copies(stored: Stored, matching: Matching, old: Tracked) -> None:
    """If one of several identical rows is gone and they were on different sides, nobody knows which."""
    sets = copies(old.rows)
    if sets is None:
        return
    targets = matching.targets
    shrunk = np.intersect1d(sets[(targets < 0) & (sets >= 0)], sets[targets >= 0])
    rows = np.flatnonzero(np.isin(sets, shrunk))
    rows = rows[np.argsort(sets[rows], kind="stable")]
    for _, splits, position in stored.splits.walk() if len(rows) else ():
        sides = splits.sides(position, in_part_order(splits.splits[position].sizes))[rows]
        for place in np.flatnonzero((sides[1:] != sides[:-1]) & (sets[rows[1:]] == sets[rows[:-1]]))[:1]:
            raise RefusedError(
                "ambiguous_rows",
                f"The locked rows {rows[place]} and {rows[place + 1]} are identical and on different sides, and "
                "fewer copies are left. Which one survives cannot be told.",
                "Restore the row, or draw again with --key or --group-duplicates.",
            )


def follow(stored: Stored, found: Scan, diagnosis: Check, changed: Sequence[str], old: Any) -> Matching:
    record = stored.document.dataset
    locked = list(record.content.kinds)
    if unnamed := [name for name in locked if name not in found.columns and name not in changed]:
        raise RefusedError(
            "unnamed_change",
            diagnosis.message,
            f"Restore the data, or accept it by naming {names(unnamed)} with --changed.",
        )
    stable = [name for name in locked if name not in changed]
    if not stable or record.key in changed:
        raise RefusedError(
            "ambiguous_rows",
            "--changed leaves nothing that identifies a row.",
            "Leave the key, or some column, unchanged.",
        )

    before = (
        None
        if old is None
        else read_old(
            stored,
            old,
            found.dataset.source.executor,
            lambda _, plan: replace(plan, keep_hashes=plan.keep_hashes | set(changed)),
        )
    )
    tracked = tracked_rows(stored) if before is None else tracked_of(before, record.key)
    if tracked is not None and tracked.keys is not None:
        today = tracked_of(found, record.key)
        matching = match(tracked, today)
        if len(rekeyed := rekeyed_rows(matching, tracked, today)):
            raise RefusedError(
                "ambiguous_rows",
                f"In {counted(len(rekeyed), 'row')} (first: row {rekeyed[0]}) the key is that of one locked row and "
                "the values are those of another. The keys seem to have been numbered anew.",
                "Give each row its old key again.",
            )
        return matching
    if (
        found.rows >= record.rows
        and set(stable) <= set(unchanged_columns(record, found))
        and diagnosis.code != "reordered"
    ):
        return Matching(np.r_[np.arange(record.rows), np.full(found.rows - record.rows, -1)], record.rows)
    if tracked is None or (changed and before is None):
        step = diagnosis.next_step if diagnosis.code == "columns_edited" and not changed else None
        raise RefusedError(
            "rows_unknown",
            f"{diagnosis.message} The manifest alone cannot say which rows survive.",
            f"{step} Or: {_GIVE_OLD}" if step else _GIVE_OLD,
        )

    if before is not None:
        tracked = Tracked(value_hashes(before, changed), None)
    matching = match(tracked, Tracked(value_hashes(found, changed), None))
    if len(matching.removed) and len(matching.added):
        if before is not None:
            _pair_edited(stored, matching, before, found, stable)
        elif not matching.is_in_order or len(replace(matching, sources=matching.sources.copy()).pair_in_place()):
            raise RefusedError(
                "ambiguous_rows",
                f"{counted(len(matching.removed), 'row')} vanished and {len(matching.added):,} appeared. "
                "Without a key, "
                "those may be edited rows, which must keep their sides.",
                _GIVE_OLD,
            )
    _check_copies(stored, matching, tracked)
    return matching
