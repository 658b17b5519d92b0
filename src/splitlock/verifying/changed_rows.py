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
from splitlock.phrases import counted, listed, quoted
from splitlock.report import Check

_MOST_NAMED = 1000


def _old_paths(stored: StoredManifest, old: Ledger, found: Scan, identity: Identity) -> Ledger:
    """The ledger that has the locked paths, if there is one. The cache holds none."""
    side = side_ledger(stored) if identity.files and old.paths is None else None
    whole = opened(side, found, identity) if side else old
    return whole if whole.paths else old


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
    message = " ".join(said if identity.row_file and said else [check.message, *said])
    step = "Restore the data, or follow it with `splitlock update`." if said and column else check.next_step
    return replace(check, message=message, next_step=step, details=details)
