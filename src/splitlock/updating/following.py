"""Which of today's rows are locked rows. A key, a path, equal content or the user's word decides, and nothing else."""

from dataclasses import dataclass

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.hashes import hashes_of, id_values
from splitlock.identity.ledger import COPIES, KEY, VALUES, Marks, joined_marks, mark, marks_of
from splitlock.identity.matching import Matching, among, match, rekeyed_rows
from splitlock.identity.numbering import is_numbering
from splitlock.manifest.axes import axes
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted, flag, quoted
from splitlock.rows import NO_ROWS, Hashes, Indices, runs_of
from splitlock.updating.refusal import RefusedError
from splitlock.updating.versions import Versions


def _give_old() -> str:
    return f"Pass the locked version as {flag('old', 'DATA')}, or from git as {flag('old', 'REV:PATH')}."


def _if_in_place() -> str:
    return f"If no row moved, pass {flag('in_place', True)}."


def _give_key() -> str:
    return (
        f"If a column of the locked data identifies each row, "
        f"name it with {flag('key', 'COL')} and {flag('old', 'DATA')}."
    )


@dataclass(frozen=True)
class Followed:
    sources: Indices
    """For each row of today, its locked row, or -1."""
    returned: Indices
    """For each row of today, its entry among the ledger's former rows, or -1."""
    edited: Indices
    """The locked rows, at today's positions, whose values changed."""
    is_exact: bool = True
    """False if `edited` is all rows that could have changed, because there is no ledger to tell."""


def _ambiguous(message: str, next_step: str) -> RefusedError:
    return RefusedError("ambiguous_rows", message, next_step)


def _mixed(stored: StoredManifest, rows: Indices, hashes: Hashes) -> Indices:
    """Two of the locked `rows` that have one hash and different sides, if there are any."""
    order = np.argsort(hashes, kind="stable")
    rows, is_tied = rows[order], hashes[order][1:] == hashes[order][:-1]
    for _, sides in axes(stored) if is_tied.any() else ():
        for place in np.flatnonzero(is_tied & (sides[rows[1:]] != sides[rows[:-1]]))[:1]:
            return rows[place : place + 2]
    return NO_ROWS


def _followed(versions: Versions, sources: Indices, removed: Indices = NO_ROWS) -> Followed:
    """A source past the locked rows is a place in `removed`, the rows that the ledger remembers."""
    rows, ledger = versions.record.rows, versions.ledger
    returned = np.append(removed, -1)[np.where(sources >= rows, sources - rows, -1)]
    sources = np.where(sources < rows, sources, -1)
    if ledger is not None:
        return Followed(
            sources, returned, np.flatnonzero((sources >= 0) & (ledger.values[sources] != versions.marks[VALUES]))
        )
    if not versions.edited_columns:
        return Followed(sources, returned, NO_ROWS)
    ranges = np.array(versions.diagnosis.details.get("ranges") or [(0, rows - 1)])
    return Followed(sources, returned, runs_of(ranges[:, 0], ranges[:, 1] + 1 - ranges[:, 0]), is_exact=False)


def _in_place(versions: Versions) -> Followed | None:
    """The locked rows at their locked positions, if the columns that did not change prove it, or the user says so."""
    record, today, ledger = versions.record, versions.today, versions.ledger
    if today.rows < record.rows or versions.diagnosis.code == "reordered":
        return None
    edited = set(versions.edited_columns)
    if not edited <= set(versions.changed) and (versions.changed or ledger is None):
        return None
    sources = np.r_[np.arange(record.rows), np.full(today.rows - record.rows, -1)]
    removed = ledger.former.removed if ledger else NO_ROWS
    if ledger and len(removed):
        places = match(marks_of(ledger.former.marks, removed), marks_of(versions.marks, sources < 0)).sources
        sources[record.rows :] = np.where(places < 0, -1, record.rows + places)
    followed = _followed(versions, sources, removed)
    if versions.asked.in_place or not len(followed.edited):
        return followed
    # Edited rows that the other columns do not tell apart could have traded places, with each other or with a new row.
    hashes = versions.hashes_in(today, record.content.kinds.keys() - edited - versions.numbering)
    could_be_new = among(hashes[followed.edited], hashes[record.rows :]).any()
    return None if could_be_new or len(_mixed(versions.stored, followed.edited, hashes[followed.edited])) else followed


def _of_locked_rows(matching: Matching, rows: int) -> Matching:
    """The matching without the removed rows, which are numbered after the `rows` locked ones."""
    return Matching(np.where(matching.sources < rows, matching.sources, -1), rows)


def _doubt_about_keys(versions: Versions, old: Marks, matching: Matching) -> str | None:
    """Why the keys may have been given out anew."""
    new, today, key = versions.marks, versions.today, versions.roles.identity.key or ""
    kept = np.flatnonzero(matching.sources >= 0)
    is_edited = old[VALUES][matching.sources[kept]] != new[VALUES][kept]
    if not is_edited.any():
        return None
    rekeyed = rekeyed_rows(matching, old[VALUES], new[VALUES])
    if not len(rekeyed) and versions.old and versions.changed:
        others = versions.record.content.kinds.keys() - {*versions.changed, *versions.roles.identity.key_columns}
        locked = _of_locked_rows(matching, versions.record.rows)
        rekeyed = rekeyed_rows(locked, hashes_of(versions.old, others), hashes_of(today, others))
    if not len(rekeyed) and not is_edited.all():
        return None
    only_counts = is_numbering(id_values(today, key).text)
    # Where rows are often equal by chance, so is an edited row with another.
    if len(rekeyed) and (only_counts or versions.telling):
        return (
            f"In {counted(len(rekeyed), 'row')} (first: row {rekeyed[0]}) the key is that of one locked row, and the "
            "values are those of another."
        )
    return (
        f"The key {quoted(key)} only counts the rows, and no row has the values that it had." if only_counts else None
    )


def _without_key(marks: Marks) -> Marks:
    return {name: hashes for name, hashes in marks.items() if name != KEY}


def _by_key(versions: Versions, old: Marks, matching: Matching) -> Matching | Followed:
    asked = versions.asked
    if asked.trust_key or (doubt := _doubt_about_keys(versions, old, matching)) is None:
        return matching
    if (followed := _in_place(versions)) is not None:
        return followed
    if asked.no_edits:
        by_content = match(_without_key(old), versions.marks, versions.record.rows)
        if (by_content.sources >= 0).any():
            return by_content
    raise _ambiguous(
        f"{doubt} The keys may have been numbered anew.",
        f"If each key still stands for the same row, pass {flag('trust_key', True)}. If no row was edited, "
        f"{flag('no_edits', True)} follows "
        "them by content.",
    )


def _pair_by_other_columns(versions: Versions, before: Scan, matching: Matching) -> bool:
    """Pair rows that are equal in all but the columns named as changed. False if that leaves a row's side in doubt."""
    others = versions.record.content.kinds.keys() - set(versions.changed) - (before.hashes.keys() & versions.numbering)
    # The lowest bit is set, because rows may have no other columns and the hash 0 pairs with nothing.
    old, new = np.zeros(matching.old_rows, np.uint64), versions.hashes_in(versions.today, others) | np.uint64(1)
    gone = matching.removed[matching.removed < before.rows]
    old[gone] = hashes_of(before, others)[gone] | np.uint64(1)
    suspects = matching.added[among(new[matching.added], old[gone])]
    gone = gone[among(old[gone], new[suspects])]
    if len(_mixed(versions.stored, gone, old[gone])):
        return False
    matching.pair_rest(old, new)
    # A row that is left over could be the edited one, unless it is a copy of the row that took its place.
    values, is_paired = versions.marks[VALUES][suspects], matching.sources[suspects] >= 0
    return bool(among(values[~is_paired], values[is_paired]).all())


def _by_content(versions: Versions, old: Marks, matching: Matching) -> Matching | Followed:
    rows, asked = versions.record.rows, versions.asked
    copies = mark(versions.marks, COPIES)

    def unexplained() -> tuple[int, int]:
        added = matching.added
        is_copy = among(copies[added], mark(old, COPIES))
        return int(np.count_nonzero(matching.removed < rows)), int(np.count_nonzero(~is_copy))

    if all(unexplained()) and (versions.changed or not asked.no_edits):
        if (followed := _in_place(versions)) is not None:
            return followed
        vanished, appeared = unexplained()
        found = f"{counted(vanished, 'row')} vanished and {appeared:,} appeared."
        if versions.changed and versions.old and not _pair_by_other_columns(versions, versions.old, matching):
            raise _ambiguous(
                f"{found} The columns that did not change do not tell them apart.", f"{_give_key()} {_if_in_place()}"
            )
        if all(unexplained()) and (not asked.no_edits or (versions.changed and not versions.old)):
            if not versions.changed:
                step = (
                    f"If no row was edited, pass {flag('no_edits', True)}. If some were, "
                    f"pass {flag('changed', 'COL')} and {flag('old', 'DATA')}."
                )
            elif versions.old:
                step = f"If no other column was edited, pass {flag('no_edits', True)}."
            else:
                step = _give_old()
            raise _ambiguous(
                f"{found} Without a key, nothing shows whether they are the same rows, edited.",
                f"{step} {_if_in_place()} {_give_key()}",
            )
    locked = _of_locked_rows(matching, rows)
    if not locked.is_in_order and not asked.no_edits and len(locked.removed):
        values = old[VALUES][:rows]
        shrunk = np.intersect1d(values[locked.removed], values[locked.targets >= 0])
        copied = np.flatnonzero(among(values, shrunk))
        if len(both := _mixed(versions.stored, copied, values[copied])):
            raise _ambiguous(
                f"The locked rows {both[0]} and {both[1]} are identical and on different sides, and fewer copies "
                "are left. Which one survives cannot be told.",
                f"Restore the row, or pass {flag('no_edits', True)} to keep the earlier ones.",
            )
    return matching


def _rows_unknown(versions: Versions) -> RefusedError:
    diagnosis, step = versions.diagnosis, _give_old()
    if versions.ledger is not None:
        step = f"Leave out {flag('in_place', True)}, and leave the key out of {flag('changed')}."
    if diagnosis.code == "columns_edited" and not versions.asked.in_place:
        are_named = set(versions.edited_columns) <= set(versions.changed)
        step = f"{_if_in_place()} {step}" if are_named else f"{diagnosis.next_step} Or: {step}"
    return RefusedError("rows_unknown", f"{diagnosis.message} Nothing here shows which rows are the locked ones.", step)


def follow(versions: Versions) -> Followed:
    record, identity, asked, ledger = versions.record, versions.roles.identity, versions.asked, versions.ledger
    if ledger is None or asked.in_place or set(identity.key_columns) & set(versions.changed):
        if (followed := _in_place(versions)) is not None:
            return followed
        raise _rows_unknown(versions)
    removed = ledger.former.removed
    old = joined_marks(ledger.marks, marks_of(ledger.former.marks, removed)) if len(removed) else ledger.marks
    matching = match(old, versions.marks, record.rows)
    if KEY in old and not ((old[KEY][matching.sources] == versions.marks[KEY]) & (matching.sources >= 0)).any():
        # Where no key has survived, an edited row is no more recognised than it would be without a key.
        old = _without_key(old)
        matching = match(old, versions.marks, record.rows)
    if KEY in old or not identity.files:
        outcome = (_by_key if KEY in old else _by_content)(versions, old, matching)
        if isinstance(outcome, Followed):
            return outcome
        matching = outcome
    if not (matching.sources >= 0).any() and not asked.no_edits:
        raise _ambiguous(
            f"No locked {identity.noun} is left under its key, its path or its content. They may have been "
            "renamed and edited at once.",
            f"Make one kind of change at a time, and update after each. If these are all other rows, "
            f"pass {flag('no_edits', True)}.",
        )
    return _followed(versions, matching.sources, removed)
