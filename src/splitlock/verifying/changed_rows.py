"""Naming the single rows or files that changed."""

from dataclasses import replace

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import id_values, ids_of
from splitlock.identity.ledger import COPIES, KEY, PATH, VALUES, Ledger
from splitlock.identity.ledger_files import side_ledger
from splitlock.identity.marking import ledger_from, opened, value_hashes
from splitlock.identity.matching import match
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import command, counted, listed, quoted
from splitlock.report import Check
from splitlock.rows import NO_ROWS, Indices

_MOST_NAMED = 1000


def _old_paths(stored: StoredManifest, old: Ledger, found: Scan, identity: Identity) -> Ledger:
    """The ledger that has the locked paths, if there is one. The cache holds none."""
    side = side_ledger(stored) if identity.files and old.paths is None else None
    whole = opened(side, found, identity) if side else old
    return whole if whole.paths else old


def _changed_files(
    found: Scan, identity: Identity, edited: Indices, replaced: Indices | None, columns: list[str] | None
) -> tuple[dict[str, int], Indices]:
    """The named files that are known to have other bytes, each with its first row, and all the rows that name one.

    `replaced` are the rows whose first file differs, and `columns` those that were edited, where that is known.
    """
    file = next((file for file in identity.files if columns == [file.content]), None)
    rows = edited if file else NO_ROWS if replaced is None else np.intersect1d(edited, replaced)
    names = ids_of(id_values(found, (file or identity.files[0]).path))
    first_rows: dict[str, int] = {}
    for row in rows.tolist():
        first_rows.setdefault(names[row], row)
    return first_rows, rows


def with_changed_rows(check: Check, stored: StoredManifest, old: Ledger, found: Scan) -> Check:
    """A failed check of the data, with the rows that were added, removed, edited or renamed."""
    identity = Identity.of_record(stored.document.dataset)
    old = _old_paths(stored, old, found, identity)
    marks = ledger_from(found, identity, (), ()).marks
    marks[VALUES] = value_hashes(found, identity, stored.document.dataset.content.kinds)
    # Without the scan's other hashes, copies are judged by all values on both sides.
    was, now = (
        {name: held for name, held in both.items() if identity.files or name != COPIES} for both in (old.marks, marks)
    )
    matching = match(was, now)
    if old.ids is None and matching.is_in_order:
        # This only words the report: a row between unchanged neighbours is called edited, not removed and added.
        matching.pair_in_place(np.zeros_like(old.values), np.zeros_like(now[VALUES]))
    kept = np.flatnonzero(matching.sources >= 0)
    rows = {"added": matching.added, "removed": matching.removed}
    rows["edited"] = kept[old.values[matching.sources[kept]] != now[VALUES][kept]]
    if old.ids is not None:
        rows["renamed"] = kept[old.ids[matching.sources[kept]] != now[KEY if KEY in was else PATH][kept]]
    file = identity.files[0] if identity.files else None
    column = file.path if file else identity.key
    ids = ids_of(id_values(found, column)) if column else None
    said, details = [], dict(check.details)
    if file and not identity.row_file:
        # The hash of a row's first file is its mark for copies, unless the masked part could not be opened.
        is_replaced = was[COPIES][matching.sources[kept]] != now[COPIES][kept] if COPIES in was else None
        replaced = None if is_replaced is None else kept[is_replaced]
        changed, explained = _changed_files(found, identity, rows["edited"], replaced, details.get("edited"))
        rows["edited"] = np.setdiff1d(rows["edited"], explained)
        details["changed_files"] = list(changed)[:_MOST_NAMED]
        if changed:
            named = listed((f"{quoted(name)} (row {row})" for name, row in changed.items()), len(changed))
            said.append(f"{counted(len(changed), 'file')} changed: {named}.")
        if len(rows["edited"]) and len(identity.files) > 1 and ids is not None:
            # Any of a row's files may be the one that changed.
            others = [ids_of(id_values(found, other.path)) for other in identity.files[1:]]
            details["other_files"] = [own[row] for row in rows["edited"][:_MOST_NAMED] for own in others]
            ids[rows["edited"]] = [", ".join(own[row] for own in (ids, *others)) for row in rows["edited"]]
    for change, which in rows.items():
        known = old.paths if change == "removed" else ids
        numbers = details[f"{change}_rows"] = which[:_MOST_NAMED].tolist()
        labels = [f"row {row}" for row in numbers]
        if known is not None:
            details[f"{change}_{'files' if file else 'keys'}"] = [known[row] for row in numbers]
            labels = [
                quoted(known[row]) if identity.row_file else f"row {row} ({quoted(known[row])})" for row in numbers
            ]
        if len(which):
            said.append(f"{counted(len(which), identity.noun)} {change}: {listed(labels, len(which))}.")
    # A file's columns and position mean nothing to its owner.
    is_only_files = details.get("changed_files") and not any(map(len, rows.values()))
    message = " ".join(said if (identity.row_file or is_only_files) and said else [check.message, *said])
    step = f"Restore the data, or follow it with {command('update')}." if said and column else check.next_step
    return replace(check, message=message, next_step=step, details=details)
