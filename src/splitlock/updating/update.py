"""Update: find the locked rows in today's data, place the new ones, prove that none moved, and only then write."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.columns import column_holding, is_locked, require_column
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError, ManifestError, OptionError, OutputError
from splitlock.identity.ledger_files import side_ledger
from splitlock.keywords import with_keywords
from splitlock.loader.access import Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.locating import locate, read_overrides, recorded_options
from splitlock.manifest.folders import is_folder, manifests_in
from splitlock.manifest.integrity import after_failure, check_integrity
from splitlock.manifest.ledger_cache import drop_cached
from splitlock.manifest.lineage import ancestors, parents_first
from splitlock.manifest.saving import save
from splitlock.manifest.stored import ManifestOrPath, StoredManifest, read, stored_of
from splitlock.manifest.summary import changes_by_part
from splitlock.phrases import counted, flag, names
from splitlock.report import Check, Report, Reports, UpdateReport, failed, passed
from splitlock.updating.change import Change
from splitlock.updating.following import follow
from splitlock.updating.options import UpdateOptions
from splitlock.updating.refusal import RefusedError
from splitlock.updating.resealing import resealed
from splitlock.updating.twins import twin_notes
from splitlock.updating.versions import Versions
from splitlock.verifying.byte_check import has_same_bytes


def _check_columns(versions: Versions) -> None:
    versions.today.dataset.check_files_are_readable()
    record, present = versions.record, versions.today.columns.keys()
    if unnamed := [name for name in record.content.kinds if name not in present and name not in versions.changed]:
        step = f"Restore the data, or accept it by naming {names(unnamed)} with {flag('changed')}."
        raise RefusedError("unnamed_change", versions.diagnosis.message, step)
    if gone := sorted(
        name
        for name in {*versions.roles.columns, *versions.roles.similar_in, *record.drop_missing} - {"*"}
        if not is_locked(name, present)
    ):
        raise RefusedError(
            "column_needed", f"The recipe uses {names(gone)}, which the data no longer has.", "Restore the column."
        )


def _is_up_to_date(versions: Versions) -> bool:
    stored, asked, record, source = versions.stored, versions.asked, versions.record, versions.source
    if versions.today.digest != record.content.digest or versions.diagnosis.code != "same_content":
        return False
    side = side_ledger(stored)
    is_tracked_as_asked = bool(side) == bool(record.tracked) and (
        not asked.track_rows or bool(side and side.has_all_marks)
    )
    has_to_forget = asked.forget_removed and bool(side and len(side.former))
    is_as_asked = is_tracked_as_asked and not has_to_forget and versions.roles.identity.key == record.key
    return is_as_asked and (not source.files or has_same_bytes(stored, source))


def _outcome(change: Change, updated: StoredManifest, notes: list[str]) -> Check:
    stored, is_dry, step = change.versions.stored, change.versions.asked.dry_run, updated.raw["origin"]["updates"][-1]
    before, after = stored.document.splits[0].sizes, updated.document.splits[0].sizes
    sizes = ", ".join(f"{part} {before.get(part, 0):,} -> {size:,}" for part, size in after.items())
    where = f" in {updated.document.splits[0].name}" if len(updated.document.splits) > 1 else ""
    counts = {"kept": len(change.survivors), "added": len(change.new), "removed": len(change.removed)}
    returned = int(np.count_nonzero(change.followed.returned[change.new] >= 0))
    said = [
        f"{counted(counts['kept'], 'row')} kept their sides, {counts['added']:,} added, {counts['removed']:,} removed."
    ]
    said += [f"{returned:,} came back to the sides that they had."] if returned else []
    said += [f"{'; '.join(lines)}."] if (lines := changes_by_part(step)) else []
    more = len(updated.document.splits) - len(stored.document.splits)
    said += [f"{counted(more, 'split')} added."] if more else []
    said += [f"Sizes{where}: {sizes}.", *([f"Nothing was written ({flag('dry_run', True)})."] if is_dry else [])]
    if step.get("forgotten") and not change.versions.asked.forget_removed:
        notes.append(
            f"After this change the removed rows would not be recognised. "
            f"Later new rows need {flag('no_edits', True)} or {flag('new_to')}."
        )
    details = {
        **counts,
        "edited": len(change.followed.edited) if change.followed.is_exact else None,
        "returned": returned,
        "parts": {kind: step.get(kind, {}) for kind in ("added", "removed", "edited")},
        "columns": step.get("columns", []),
        "sizes": after,
        "parent": stored.document.digest,
        "digest": updated.document.digest,
    }
    return passed("update", "would_update" if is_dry else "updated", " ".join(said), notes, **details)


def _hint_holds(updated: StoredManifest, stored: StoredManifest) -> bool:
    """Whether the manifest's own hint leads to today's bytes. The data has then not moved, whatever copy was named."""
    try:
        return has_same_bytes(updated, locate(stored, None, recorded_options(updated), None))
    except DataError:
        return False


def _write(
    stored: StoredManifest, updated: StoredManifest, source: Source, path: Path, is_named: bool
) -> StoredManifest:
    source.check_outside(path)
    if read(path).document.digest != stored.document.digest:
        raise OutputError(f"{path} was changed by someone else meanwhile. Run the update again.")
    has_moved = is_named and not _hint_holds(updated, stored)
    return save(
        updated, path, source.locations if has_moved else (), True, () if has_moved else stored.document.dataset.path
    )


def _update(
    target: ManifestOrPath, data: Any, old: Any, executor: Any, options: dict[str, Any], others: list[StoredManifest]
) -> Report:
    """Update one manifest, and add it to `others` as it is afterwards."""
    asked = UpdateOptions.parse(UpdateOptions.extract(options))
    stored, name = stored_of(target)
    is_named, overrides = data is not None, read_overrides(options)
    if isinstance(target, Manifest):
        data, overrides = data if is_named else target._access.data, target._access.overrides | overrides
    report = UpdateReport(**vars(check_integrity(stored, name)))
    if not report.ok:
        return replace(report, checks=[*report.checks, after_failure("update")])
    kinds = stored.document.dataset.content.kinds
    changed = [require_column(column_holding(each, kinds), kinds, "changed", "the manifest") for each in asked.changed]
    read_options = recorded_options(stored, overrides)
    source = locate(stored, data, read_options, executor, f"Pass {flag('data', 'PATH')} to say where it is.")
    versions = Versions(stored, source, read_options, asked, old, changed)
    try:
        _check_columns(versions)
        if _is_up_to_date(versions):
            updated, outcome = stored, passed("update", "up_to_date", "The data is as it was locked.")
        else:
            change = Change(versions, follow(versions))
            updated, notes = resealed(change, others)
            outcome = _outcome(change, updated, [*notes, *twin_notes(change)])
    except RefusedError as refusal:
        return replace(
            report, checks=[*report.checks, failed("update", refusal.code, refusal.message, refusal.next_step)]
        )
    others.append(updated)
    if not asked.dry_run:
        if stored.path and (updated is not stored or (is_named and source.locations)):
            updated = _write(stored, updated, source, Path(name), is_named)
        if asked.forget_removed:
            drop_cached(ancestors(updated))
        if isinstance(target, Manifest):
            # All that the object has derived from its earlier rows goes with them.
            target.__dict__ = vars(Manifest(updated, Verified(source, versions.dataset.options)))
        report.digest = updated.document.digest
    return replace(report, checks=[*report.checks, outcome])


@with_keywords(lambda: [UpdateOptions, ReadOptions])
def update(
    path: ManifestOrPath, data: Any = None, *, old: Any = None, executor: Any = None, **options: Any
) -> Report | Reports:
    """Follow changed data, so that each row, its copies and its group keep their sides.

    Keywords mirror the options of `splitlock update`. A refusal is a report that is not `ok`, and writes nothing.
    A `Manifest` is changed in place, and so is its file if it has one. For a folder it updates each manifest, parents
    first, and returns their reports.
    """
    if not is_folder(path):
        return _update(path, data, old, executor, options, [])
    if not (found := manifests_in(path)):
        raise ManifestError(f"There are no manifests in {path}. Check the path.")
    if options.get("parent"):
        raise OptionError(
            f"{flag('parent')} names the parent of one manifest. In a folder, parents are found by their digests."
        )
    done: list[StoredManifest] = []
    return Reports([_update(each, data, old, executor, dict(options), done) for each in parents_first(found)])
