"""Update: match the rows, place the new ones, prove that no survivor moved, and only then write."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.auditing.time_order import check_time, untimed_parts
from splitlock.columns import require_column
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.sources.source import Source
from splitlock.drawing.sampling import sample_of
from splitlock.errors import OutputError
from splitlock.identity.matching import Matching
from splitlock.locking.locating import locate, read_overrides, recorded_options
from splitlock.locking.record import LockedDataset, lock_dataset, lock_of, seal_splits
from splitlock.locking.rereading import reread
from splitlock.locking.roles import roles_of
from splitlock.manifest.indices import decode_list
from splitlock.manifest.integrity import after_failure, check_integrity
from splitlock.manifest.moves import moves
from splitlock.manifest.packing import PLAIN_UP_TO, pack_list
from splitlock.manifest.saving import save
from splitlock.manifest.side_file import side_content
from splitlock.manifest.stored import StoredManifest, StrPath, read
from splitlock.phrases import counted, names, quoted
from splitlock.report import Check, Report, failed, passed
from splitlock.rows import NO_ROWS, REST, Indices, complement, expand
from splitlock.strategies.declaration import NewRows
from splitlock.strategies.registry import recorded_strategy
from splitlock.updating.following import follow
from splitlock.updating.inheritance import inherited_rows
from splitlock.updating.options import UpdateOptions
from splitlock.updating.placing import Placer
from splitlock.updating.refusal import REDRAW, RefusedError
from splitlock.updating.rules import updated_draws
from splitlock.verifying.byte_check import has_same_bytes
from splitlock.verifying.diagnosis import diagnose


def _relock(stored: StoredManifest, found: Scan, changed: list[str]) -> LockedDataset:
    record, roles, source = stored.document.dataset, roles_of(stored.document), found.dataset.source
    if gone := sorted((roles.columns | set(record.drop_missing)) - {"*"} - found.columns.keys()):
        raise RefusedError(
            "column_needed", f"The recipe uses {names(gone)}, which the data no longer has.", "Restore the column."
        )
    dataset = Dataset(source, found.dataset.options, ignored=record.ignore, hashing=True, allow_ambiguous=True)
    kinds = {
        column.name: column.kind
        for column in record.content.columns
        if column.kind != "empty" and column.name not in changed
    }
    locked = lock_dataset(dataset, lock_of(record, found), roles, kinds)
    if len(record.sources) == len(source.locations):
        locked.parts = [part.part for part in record.sources]
    return locked


def _check_no_moves(stored: StoredManifest, updated: StoredManifest, survivors: Indices, today: Indices) -> None:
    if [name for name, *_ in stored.splits.walk()] != [name for name, *_ in updated.splits.walk()]:
        raise RefusedError("no_sound_update", "The data now gives other splits.", REDRAW)
    for move in moves(stored.splits, updated.splits, survivors, today)[:1]:
        raise RefusedError(
            "rows_would_move",
            f"{counted(move.rows, 'surviving row')} would move from {move.source or 'no part'} to "
            f"{move.target or 'no part'} in {quoted(move.split)}.",
            f"Restore those rows. Or: {REDRAW}",
        )
    for old, new in zip(stored.document.splits, updated.document.splits, strict=True):
        for part in (part for part, size in old.sizes.items() if size and not new.sizes.get(part)):
            raise RefusedError("no_sound_update", f"No row of {part} in {quoted(old.name)} is left.", REDRAW)


def _updated(stored: StoredManifest, locked: LockedDataset, matching: Matching, new_to: str | None) -> StoredManifest:
    document, found = stored.document, locked.scan
    targets = matching.targets
    targets[stored.splits.excluded] = -1
    survivors = np.flatnonzero(targets >= 0)
    if len(lost := np.intersect1d(targets[survivors], found.dropped, assume_unique=True)):
        raise RefusedError(
            "rows_would_move",
            f"{counted(len(lost), 'surviving row')} would now be dropped for missing values (first: row {lost[0]}).",
            "Restore the values, or delete those rows.",
        )
    in_play = complement(found.rows, [found.dropped])
    is_new = np.zeros(found.rows, bool)
    is_new[complement(found.rows, [found.dropped, targets[survivors]])] = True
    sampled = sample_of(found, roles_of(document), in_play, [])
    strategy, params = recorded_strategy(document.strategy)
    way = strategy.new_rows(params)
    # Each update has its own stream, and the same update always gives the same bytes.
    rng = np.random.RandomState([document.seed, int(document.digest[-8:], 16)])
    claimed = inherited_rows(document, locked, is_new, new_to)
    placer = Placer(stored, targets, is_new, in_play, sampled.sample, params.sizes(), new_to, rng, claimed)
    lost_rows = document.dataset.rows - len(stored.splits.excluded) - len(survivors)
    draws = updated_draws(placer, locked, sampled, way, lost_rows)

    aligned = np.array_equal(matching.sources[: matching.old_rows], np.arange(matching.old_rows))
    origin = {**stored.raw["origin"], "kind": "updated", "parent": document.digest, "aligned": aligned}
    if document.origin.pool is not None:
        pool = targets[decode_list(document.origin.pool, document.dataset.rows)]
        inherited = (draws[0].parts.get(part, REST) for part in document.origin.inherited)
        taken = [expand(rows) for rows in inherited if rows is not REST]
        own = np.setdiff1d(np.flatnonzero(is_new), np.concatenate([NO_ROWS, *taken]))
        origin["pool"] = pack_list(np.union1d(pool[pool >= 0], own), found.rows)
    listed = [len(form) for split in document.splits for form in split.indices.values() if isinstance(form, list)]
    is_plain = sum(listed) > PLAIN_UP_TO and len(listed) == sum(len(split.indices) for split in document.splits)
    is_ruled = way is NewRows.DRAWN_AGAIN
    is_unchanged = aligned and found.rows == document.dataset.rows and not is_new.any() and not is_ruled
    updated = seal_splits(
        locked,
        stored.raw["strategy"],
        document.seed,
        origin,
        draws,
        plain=is_plain,
        features=document.dataset.features,
        unchanged=stored.raw["splits"] if is_unchanged else None,
    )
    if not is_unchanged:
        _check_no_moves(stored, updated, survivors, targets[survivors])
    if sampled.timeline and (order := check_time(sampled, updated.splits, untimed_parts(document))).status == "failed":
        raise RefusedError("time_would_leak", order.message, f"Mend the times. Or: {REDRAW}")
    return updated


def _outcome(stored: StoredManifest, updated: StoredManifest, matching: Matching, dry_run: bool) -> Check:
    added, removed = len(matching.added), len(matching.removed)
    before, after = stored.document.splits[0].sizes, updated.document.splits[0].sizes
    sizes = ", ".join(f"{part} {before.get(part, 0):,} -> {size:,}" for part, size in after.items())
    where = f" in {updated.document.splits[0].name}" if len(updated.document.splits) > 1 else ""
    message = (
        f"{counted(matching.old_rows - removed, 'row')} kept their sides, {added:,} added, {removed:,} removed. "
        f"Sizes{where}: {sizes}." + (" Nothing was written (--dry-run)." if dry_run else "")
    )
    details = {"kept": matching.old_rows - removed, "added": added, "removed": removed, "sizes": after}
    return passed(
        "update",
        "would_update" if dry_run else "updated",
        message,
        (),
        **details,
        parent=stored.document.digest,
        digest=updated.document.digest,
    )


def _write(stored: StoredManifest, updated: StoredManifest, source: Source, path: StrPath) -> None:
    source.check_outside(path)
    if read(path).document.digest != stored.document.digest:
        raise OutputError(f"{path} was changed by someone else meanwhile. Run the update again.")
    save(updated, Path(path), source.locations, force=True)


def update(path: StrPath, data: Any = None, *, old: Any = None, executor: Any = None, **options: Any) -> Report:
    """Follow changed data, so that no surviving row changes sides.

    Keywords mirror the options of `splitlock update`. A refusal is a report that is not `ok`, and writes nothing.
    """
    asked = UpdateOptions.parse(UpdateOptions.extract(options))
    stored = read(path)
    report = check_integrity(stored, os.fspath(path))
    if not report.ok:
        return replace(report, checks=[*report.checks, after_failure("update")])
    record = stored.document.dataset
    changed = [require_column(name, record.content.kinds, "changed", "the manifest") for name in asked.changed]
    read_options = recorded_options(stored, read_overrides(options))
    source = locate(stored, data, read_options, executor, "Pass --data PATH (in Python, data=) to say where it is.")
    found = reread(
        record, source, read_options, lambda _, plan: replace(plan, keep_hashes=plan.keep_hashes | set(changed)), True
    )
    diagnosis = diagnose(stored, found)
    is_whole = not record.tracked or side_content(stored) is not None
    if diagnosis.code == "same_content" and is_whole and (not source.files or has_same_bytes(stored, source)):
        if data is not None and source.locations and not asked.dry_run:
            _write(stored, stored, source, path)
        report.checks.append(passed("update", "up_to_date", "The data is as it was locked."))
        return report
    try:
        matching = follow(stored, found, diagnosis, changed, old, asked)
        updated = _updated(stored, _relock(stored, found, changed), matching, asked.new_to)
    except RefusedError as refusal:
        report.checks.append(failed("update", refusal.code, refusal.message, refusal.next_step))
        return report
    if not asked.dry_run:
        _write(stored, updated, source, path)
        report.digest = updated.document.digest
    report.checks.append(_outcome(stored, updated, matching, asked.dry_run))
    return report
