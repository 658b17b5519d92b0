"""The check of a dataset's content."""

from dataclasses import replace
from typing import Any

from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.source import Source
from splitlock.errors import VerificationError
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import row_hashes_of
from splitlock.locking.locating import locate, recorded_options
from splitlock.locking.rereading import Extend, plan_for, reread, unchanged_columns
from splitlock.manifest.side_file import tracked_rows
from splitlock.manifest.stored import StoredManifest
from splitlock.verifying.byte_check import DataCheck
from splitlock.verifying.changed_rows import with_changed_rows
from splitlock.verifying.diagnosis import diagnose


def read_old(stored: StoredManifest, old: Any, executor: Any, extend: Extend | None = None) -> Scan:
    """The data that the manifest locked, which the user has kept."""
    record, options = stored.document.dataset, recorded_options(stored)
    found = reread(record, locate(stored, old, options, executor), options, extend)
    if (check := diagnose(stored, found)).status == "failed":
        raise VerificationError(f"--old is not the data that was locked. {check.message} Give the locked version.")
    return found


def check_content(
    stored: StoredManifest,
    source: Source,
    options: ReadOptions,
    extend: Extend | None = None,
    old: Any = None,
    hashing: bool = False,
) -> DataCheck:
    record = stored.document.dataset
    if extend is None:
        # Digests alone settle a match. The hashes that explain a mismatch cost a second pass, only then.
        found = reread(record, source, options, lambda _, plan: replace(plan, digests_only=True, keep=frozenset()))
        differs = found.rows != record.rows or len(unchanged_columns(record, found)) < len(record.content.columns)
        if differs or diagnose(stored, found).status == "failed":
            found = scan(found.dataset, plan_for(record, found.dataset))
    else:
        found = reread(record, source, options, extend, hashing)
    check, identity = diagnose(stored, found), Identity.of_record(record)
    is_comparable = identity == Identity.of_dataset(found.dataset, record.key)
    if check.status == "failed" and is_comparable and check.code not in ("columns_removed", "columns_renamed"):
        before = (
            tracked_rows(stored) if old is None else row_hashes_of(read_old(stored, old, source.executor), identity)
        )
        if before is not None:
            check = with_changed_rows(check, before, found, identity)
    return DataCheck(check, source, found.dataset.options, found)
