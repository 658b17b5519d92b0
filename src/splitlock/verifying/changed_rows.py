"""Naming the single rows or files that changed."""

from dataclasses import replace

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import id_values, ids_of, paths_and_contents, row_hashes_of
from splitlock.identity.matching import match
from splitlock.manifest.side_file import RowHashes, unmask_paths
from splitlock.phrases import counted, listed, quoted
from splitlock.report import Check

_MOST_NAMED = 1000


def with_changed_rows(check: Check, old: RowHashes, found: Scan, identity: Identity) -> Check:
    """A failed check of the data, with the rows that were added, removed, edited or renamed."""
    new = row_hashes_of(found, identity)
    matching = match(old, new)
    if old.keys is None and matching.is_in_order:
        matching.pair_in_place()
    kept = np.flatnonzero(matching.sources >= 0)
    rows = {"added": matching.added, "removed": matching.removed}
    rows["edited"] = kept[old.rows[matching.sources[kept]] != new.rows[kept]]
    if old.keys is not None and new.keys is not None:
        rows["renamed"] = kept[old.keys[matching.sources[kept]] != new.keys[kept]]
    file = identity.row_file
    column = file.path if file else identity.key
    ids = ids_of(id_values(found, column)) if column else None
    old_paths = unmask_paths(old, matching.targets, *paths_and_contents(found)) if file else None
    said, details = [], dict(check.details)
    for change, which in rows.items():
        known = old_paths if change == "removed" else ids
        numbers = details[f"{change}_rows"] = which[:_MOST_NAMED].tolist()
        labels = [f"row {row}" for row in numbers]
        if known is not None:
            details[f"{change}_{'files' if file else 'keys'}"] = [known[row] for row in numbers]
            labels = [quoted(known[row]) if file else f"row {row} ({quoted(known[row])})" for row in numbers]
        if len(which):
            said.append(f"{counted(len(which), identity.noun)} {change}: {listed(labels, len(which))}.")
    # A file's columns and position mean nothing to its owner.
    message = " ".join(said if file and said else [check.message, *said])
    step = "Restore the data, or follow it with `splitlock update`." if said and column else check.next_step
    return replace(check, message=message, next_step=step, details=details)
