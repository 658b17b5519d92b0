"""What changed between two manifests, or two folders of them. It needs no data."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.diffing.pairing import committed, paired, vanished
from splitlock.diffing.report import Diff, Diffs
from splitlock.diffing.same_rows import same_rows
from splitlock.errors import ManifestError, OptionError
from splitlock.git import Revision, from_here
from splitlock.manifest.folders import is_folder, manifests_in
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.moves import moves, paired_splits
from splitlock.manifest.stored import ManifestOrPath, StoredManifest, StrPath, read, stored_of
from splitlock.phrases import flag, quoted


def _settings(stored: StoredManifest) -> dict[str, Any]:
    document, record = stored.document, stored.document.dataset
    return {
        "strategy": document.strategy.name,
        "version": document.strategy.version,
        **document.strategy.params,
        "seed": document.seed,
        "origin": document.origin.kind,
        **record.read,
        **{name: value for name in ("key", "ignore", "drop_missing") if (value := getattr(record, name))},
    }


def _dataset_changes(old: StoredManifest, new: StoredManifest) -> dict[str, Any]:
    one, other = old.document.dataset, new.document.dataset
    before, after = ({column.name: column.digest for column in record.content.columns} for record in (one, other))
    changes = {
        "rows": [one.rows, other.rows] if one.rows != other.rows else None,
        "columns_added": [name for name in after if name not in before],
        "columns_removed": [name for name in before if name not in after],
        "columns_changed": [
            name for name in before if after.get(name, before[name]) != before[name] and one.rows == other.rows
        ],
    }
    found: dict[str, Any] = {name: value for name, value in changes.items() if value}
    return found or ({"resaved": True} if one.bytes != other.bytes else {})


def _compared(result: Diff, before: StoredManifest | None, after: StoredManifest | None) -> Diff:
    given = [(stored, name) for stored, name in ((after, result.new), (before, result.old)) if stored is not None]
    with ThreadPoolExecutor(2) as threads:
        for report in threads.map(lambda pair: check_integrity(*pair), given):
            report.require()
    if before is None or after is None:
        return replace(result, is_new=before is None, is_deleted=after is None)
    if before.document.digest == after.document.digest:
        return replace(result, same=True, compared_by="position")
    was, now = _settings(before), _settings(after)
    result.recipe = {name: [was.get(name), now.get(name)] for name in was | now if was.get(name) != now.get(name)}
    result.dataset = _dataset_changes(before, after)
    pairs = paired_splits(before.splits, after.splits)
    paired_old, paired_new = {name for name, _ in pairs}, {name for _, name in pairs}
    result.splits_removed = [name for name, *_ in before.splits.walk() if name not in paired_old]
    result.splits_added = [name for name, *_ in after.splits.walk() if name not in paired_new]
    if (rows := same_rows(before, after)) is None:
        return result
    result.compared_by, result.parts = rows.how, rows.changes(before, after)
    if not rows.is_by_position:
        result.dataset.pop("columns_changed", None)
        result.dataset |= {
            "rows_added": after.splits.rows - len(rows.new),
            "rows_removed": before.splits.rows - len(rows.old),
        }
    is_untouched = rows.is_by_position and before.raw["splits"] == after.raw["splits"]
    if not (is_untouched and np.array_equal(before.splits.excluded, after.splits.excluded)):
        old, new = (slice(len(rows.old)),) * 2 if rows.is_by_position else (rows.old, rows.new)
        result.moves = moves(before.splits, after.splits, old, new)
    return result


def _against(path: StrPath | None, name: str, given: StoredManifest | None = None) -> Diff | Diffs:
    if path is None:
        raise OptionError("This manifest was never saved, so git has no version of it. Save it, or give two manifests.")
    place = Path(path).resolve()
    revision = Revision(name, place)
    files = revision.files(place)
    are_several = place.is_dir() or (not place.exists() and bool(files) and files != [place])
    if are_several:
        now = manifests_in(path)
    else:
        now = {os.fspath(path): given or read(path)} if given or place.exists() or not files else {}
    then = {
        from_here(file): stored for file in files if (stored := committed(revision, file, is_named=not are_several))
    }
    if not then and not now:
        raise ManifestError(f"There are no manifests in {path}, nor were there at {quoted(name)}. Check the path.")
    found = [
        _compared(Diff(f"{name}:{old or new}", new or old), before, now.get(new))
        for old, before, new in paired(then, now, lambda file: Path(file).resolve(), lambda: vanished(revision))
    ]
    return Diffs(found) if are_several else found[0]


def diff(old: ManifestOrPath, new: "ManifestOrPath | None" = None, *, against: str | None = None) -> Diff | Diffs:
    """Compare two manifests, or one with its version at a git revision. `.ok` says that no row changed sides.

    Each is a `Manifest` or a path. For folders it compares each manifest, and returns their diffs. One that was renamed
    is found by its data.
    """
    if (new is None) == (against is None):
        raise OptionError(f"Give two manifests, or one manifest and {flag('against', 'GIT_REF')}.")
    if new is None:
        if isinstance(old, str | os.PathLike):
            return _against(old, str(against))
        stored = stored_of(old)[0]
        return _against(stored.path, str(against), stored)
    if not (is_folder(old) and is_folder(new)):
        (before, old_name), (after, new_name) = stored_of(old), stored_of(new)
        return _compared(Diff(old_name, new_name), before, after)
    then, now = manifests_in(old), manifests_in(new)
    if not then and not now:
        raise ManifestError(f"There are no manifests in {old} or {new}. Check the paths.")
    pairs = paired(then, now, lambda file: Path(file).relative_to(old if file in then else new), dict)
    return Diffs([_compared(Diff(one or other, other or one), before, now.get(other)) for one, before, other in pairs])
