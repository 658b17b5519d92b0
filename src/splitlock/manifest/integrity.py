"""The checks that need no data."""

from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import command, counted
from splitlock.report import Check, Report, failed, not_run, passed

RESTORE = f"Restore the manifest from git, or draw it again with {command('create')}."


def _digest(stored: StoredManifest) -> Check:
    if stored.true_digest == stored.document.digest:
        return passed("digest", "digest_matches", "The manifest is as it was written.")
    return failed("digest", "digest_mismatch", "The manifest was edited after it was written.", RESTORE)


def _invariants(stored: StoredManifest) -> Check:
    if problem := stored.broken_invariant():
        return failed("invariants", "invariant_broken", f"The splits are unsound: {problem}.", RESTORE)
    covered = ", folds cover each row once" if stored.document.strategy.cover else ""
    splits = counted(len(stored.document.splits), "split")
    return passed("invariants", "invariants_hold", f"{splits}: rows in range, sizes agree, parts disjoint{covered}.")


def check_integrity(stored: StoredManifest, name: str) -> Report:
    shape = passed("format", "format_valid", f"Manifest version {stored.document.schema_version}.")
    return Report(name, stored.document.digest, [shape, _digest(stored), _invariants(stored)])


def after_failure(name: str) -> Check:
    return not_run(name, "earlier_failure", "An earlier check failed.")
