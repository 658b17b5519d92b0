"""The check of a dataset's content."""

from typing import Any

from splitlock.dataset.fingerprint.scan import scan
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.source import Source
from splitlock.identity.columns import Identity
from splitlock.locking.rereading import Extend, digests_only, is_unchanged, plan_for, reread
from splitlock.manifest.stored import StoredManifest
from splitlock.verifying.byte_check import DataCheck
from splitlock.verifying.diagnosis import diagnose

_WITHOUT_ROWS = ("columns_removed", "columns_renamed", "files_missing")
"""The failures that a list of changed rows would add nothing to."""


def check_content(
    stored: StoredManifest,
    source: Source,
    options: ReadOptions,
    extend: Extend | None = None,
    old: Any = None,
    hashing: bool = False,
) -> DataCheck:
    """Compare the cells with the record. `extend` keeps more in the scan, and `old` data helps name changed rows."""
    record = stored.document.dataset
    if extend is None:
        # Digests alone settle a match. The hashes that explain a mismatch cost a second pass, only then.
        found = reread(record, source, options, digests_only)
        if not is_unchanged(record, found) or diagnose(stored, found).status == "failed":
            found = scan(found.dataset, plan_for(record, found.dataset))
    else:
        found = reread(record, source, options, extend, hashing)
    check, identity = diagnose(stored, found), Identity.of_record(record)
    is_comparable = identity == Identity.of_dataset(found.dataset, record.key)
    if check.status == "failed" and is_comparable and check.code not in _WITHOUT_ROWS:
        from splitlock.identity.ledger_files import ledger_of
        from splitlock.identity.marking import ledger_from
        from splitlock.verifying.changed_rows import with_changed_rows
        from splitlock.verifying.old_data import read_old

        before = (
            ledger_of(stored) if old is None else ledger_from(read_old(stored, old, source.executor), identity, (), ())
        )
        if before is not None:
            check = with_changed_rows(check, stored, before, found)
    return DataCheck(check, source, found.dataset.options, found)
