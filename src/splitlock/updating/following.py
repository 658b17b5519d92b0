"""Which of today's rows survive from the locked data, refusing where that is ambiguous."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.columns import Identity
from splitlock.identity.copies import copy_sets
from splitlock.identity.hashes import hashes_of, id_values, row_hashes_of, value_hashes
from splitlock.identity.matching import Matching, match, rekeyed_rows
from splitlock.locking.rereading import unchanged_columns
from splitlock.manifest.side_file import RowHashes, tracked_rows
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted, names
from splitlock.report import Check
from splitlock.rows import Indices, in_part_order
from splitlock.updating.edits import pair_edited, tells_apart
from splitlock.updating.options import UpdateOptions
from splitlock.updating.refusal import RefusedError
from splitlock.verifying.content import read_old

_GIVE_OLD = "Pass the locked version as --old DATA. To avoid that in future, create with --key COL --track-rows."
_IN_PLACE = "If no row moved, pass --in-place. "


def _ambiguous(message: str, next_step: str) -> RefusedError:
    return RefusedError("ambiguous_rows", message, next_step)


def _check_copies(stored: StoredManifest, matching: Matching, old: RowHashes) -> None:
    """If one of several identical rows is gone and they were on different sides, nobody knows which."""
    sets = copy_sets(old.rows)
    if sets is None:
        return
    targets = matching.targets
    shrunk = np.intersect1d(sets[(targets < 0) & (sets >= 0)], sets[targets >= 0])
    rows = np.flatnonzero(np.isin(sets, shrunk))
    rows = rows[np.argsort(sets[rows], kind="stable")]
    for _, splits, position in stored.splits.walk() if len(rows) else ():
        sides = splits.sides(position, in_part_order(splits.splits[position].sizes))[rows]
        for place in np.flatnonzero((sides[1:] != sides[:-1]) & (sets[rows[1:]] == sets[rows[:-1]]))[:1]:
            raise _ambiguous(
                f"The locked rows {rows[place]} and {rows[place + 1]} are identical and on different sides, and "
                "fewer copies are left. Which one survives cannot be told.",
                "Restore the row, or draw again with --key or --group-duplicates.",
            )


@dataclass
class _Versions:
    """The locked data, as far as it is known, and today's."""

    stored: StoredManifest
    before: Scan | None
    after: Scan
    changed: Sequence[str]
    identity: Identity

    @cached_property
    def whole(self) -> tuple[RowHashes, RowHashes] | None:
        old = tracked_rows(self.stored) if self.before is None else row_hashes_of(self.before, self.identity)
        return None if old is None else (old, row_hashes_of(self.after, self.identity))

    def hashes(self, without: Sequence[str]) -> tuple[RowHashes, RowHashes] | None:
        """Both versions' rows without some columns. A side file has only whole rows."""
        if self.whole is None or self.before is None or not without:
            return self.whole
        old, new = self.whole
        old_rows, new_rows = (value_hashes(found, self.identity, without) for found in (self.before, self.after))
        return replace(old, rows=old_rows), replace(new, rows=new_rows)

    @property
    def gone(self) -> list[str]:
        return [name for name in self.changed if name not in self.after.columns]

    def in_place(self, diagnosis: Check, is_promised: bool) -> Matching | None:
        """Old rows at their old positions, if the columns that were not named prove it."""
        record, after = self.stored.document.dataset, self.after
        stable = record.content.kinds.keys() - set(self.changed)
        if after.rows < record.rows or diagnosis.code == "reordered" or stable - set(unchanged_columns(record, after)):
            return None
        matching = Matching(np.r_[np.arange(record.rows), np.full(after.rows - record.rows, -1)], record.rows)
        if not self.changed or is_promised:
            return matching
        # Rows that those columns do not tell apart could have traded places, but only where something changed.
        touched = sum(last + 1 - first for first, last in diagnosis.details.get("ranges", [(0, record.rows)]))
        unreliable = [*self.changed, record.key if self.is_keyed_by_row_number() else None]
        is_proved = 10 * touched < record.rows or tells_apart(hashes_of(after, stable - set(unreliable))[: record.rows])
        if both := self.hashes(self.gone):
            edited = int(np.count_nonzero(both[0].rows != both[1].rows[: record.rows]))
            is_proved = (is_proved or 2 * edited < record.rows) and not len(self.rekeyed(matching, *both))
        return matching if is_proved else None

    def rekeyed(self, matching: Matching, old: RowHashes, new: RowHashes) -> Indices:
        """A named edit may give a few rows the values that others had."""
        rows = rekeyed_rows(matching, old, new)
        return rows[:0] if self.changed and len(rows) <= max(2, len(old.rows) // 50) else rows

    def is_keyed_by_row_number(self) -> bool:
        key = self.stored.document.dataset.key
        return id_values(self.after, key).cells.counts_up() if key else False

    def by_key(self, old: RowHashes, new: RowHashes) -> Matching:
        matching = match(old, new)
        rekeyed = self.rekeyed(matching, old, new)
        if not len(rekeyed) and self.changed and (whole := self.hashes(self.gone)):
            rekeyed = self.rekeyed(matching, *whole)
        if len(rekeyed):
            raise _ambiguous(
                f"In {counted(len(rekeyed), 'row')} (first: row {rekeyed[0]}) the key is that of one locked row and "
                "the values are those of another. The keys seem to have been numbered anew.",
                "Give each row its old key again.",
            )
        kept = np.flatnonzero(matching.sources >= 0)
        edited = int(np.count_nonzero(old.rows[matching.sources[kept]] != new.rows[kept]))
        if 2 * edited > len(kept) and (len(matching.removed) or self.is_keyed_by_row_number()):
            raise _ambiguous(
                f"{edited:,} of {len(kept):,} keys now stand for other values, so they may have been numbered anew.",
                "Name the edited columns with --changed, and pass the locked version as --old DATA.",
            )
        return matching

    def by_content(self, old: RowHashes, new: RowHashes, no_edits: bool) -> tuple[Matching, bool]:
        """The matching, and whether an edited row would have been recognised."""
        matching, is_thorough = match(old, new), False
        if not matching.is_in_order:
            _check_copies(self.stored, matching, old)
        if self.before is not None and not no_edits:
            if self.changed and (stable := self.hashes(self.changed)) and tells_apart(stable[0].rows):
                matching.pair_rest(stable[0].rows[matching.removed], stable[1].rows[matching.added])
            if len(matching.removed) and len(matching.added):
                columns = [name for name in self.stored.document.dataset.content.kinds if name not in self.gone]
                is_thorough = pair_edited(self.stored, matching, self.before, self.after, columns)
        return matching, is_thorough


def follow(
    stored: StoredManifest, found: Scan, diagnosis: Check, changed: Sequence[str], old: Any, asked: UpdateOptions
) -> Matching:
    record, no_edits = stored.document.dataset, asked.no_edits
    if unnamed := [name for name in record.content.kinds if name not in found.columns and name not in changed]:
        step = f"Restore the data, or accept it by naming {names(unnamed)} with --changed."
        raise RefusedError("unnamed_change", diagnosis.message, step)
    if record.key in changed or record.content.kinds.keys() <= set(changed):
        raise _ambiguous("--changed leaves nothing that identifies a row.", "Leave the key, or a column, unchanged.")

    before = None
    if old is not None:
        executor, kept = found.dataset.source.executor, frozenset(changed)
        before = read_old(stored, old, executor, lambda _, plan: replace(plan, keep_hashes=plan.keep_hashes | kept))
    versions = _Versions(stored, before, found, changed, Identity.of_record(record))
    if (matching := versions.in_place(diagnosis, asked.in_place)) is not None:
        return matching
    is_keyed = versions.identity.id is not None
    both = versions.hashes(changed if is_keyed else versions.gone)
    if both is None or (changed and before is None and not is_keyed):
        step = f"{diagnosis.next_step} Or: " if diagnosis.code == "columns_edited" and not changed else ""
        step += _IN_PLACE if changed else ""
        message = f"{diagnosis.message} The manifest alone cannot say which rows survive."
        raise RefusedError("rows_unknown", message, step + _GIVE_OLD)

    matching, is_thorough = (versions.by_key(*both), True) if is_keyed else versions.by_content(*both, no_edits)
    removed, added = len(matching.removed), len(matching.added)
    is_wholesale = 2 * removed > record.rows and 2 * added > found.rows
    if removed and added and not no_edits and (is_wholesale or not is_thorough):
        raise _ambiguous(
            f"{counted(removed, 'row')} vanished and {added:,} appeared. They may be the same rows, edited, "
            "and those must keep their sides.",
            "If no row was edited, pass --no-edits. "
            + (_IN_PLACE if changed else "")
            + (_GIVE_OLD if before is None and not is_keyed else "Otherwise make one kind of change at a time."),
        )
    return matching
