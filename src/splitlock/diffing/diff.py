"""What changed between two manifests. It needs no data."""

import os
import subprocess
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.errors import ManifestError, OptionError
from splitlock.identity.matching import match, rekeyed_rows
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.moves import Move, moves, paired_splits
from splitlock.manifest.side_file import side_path, tracked_rows
from splitlock.manifest.stored import StoredManifest, StrPath, from_bytes, read
from splitlock.phrases import printable, quoted
from splitlock.rows import Indices


@dataclass
class Diff:
    """What changed between two manifests."""

    old: str
    new: str
    same: bool = False
    is_new: bool = False
    """Whether the manifest is absent from the git revision."""
    recipe: dict[str, list[Any]] = field(default_factory=dict)
    """Each setting that changed, with its old and new value."""
    dataset: dict[str, Any] = field(default_factory=dict)
    compared_by: str | None = None
    """position, update, key, most columns or tracked rows. None if rows cannot be compared."""
    splits_added: list[str] = field(default_factory=list)
    splits_removed: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether it is certain that no row changed sides."""
        moved = any(move.source is not None for move in self.moves)
        return self.is_new or (self.compared_by is not None and not moved and not self.splits_removed)

    @property
    def test_to_train(self) -> int:
        """How many rows went from test to train, over all splits."""
        return sum(move.rows for move in self.moves if (move.source, move.target) == ("test", "train"))

    def to_dict(self) -> dict[str, Any]:
        """The diff as `--json` prints it."""
        moved = sum(move.rows for move in self.moves) if self.compared_by else None
        return {
            "ok": self.ok,
            "moved": moved,
            "test_to_train": self.test_to_train if self.compared_by else None,
            **asdict(self),
        }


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


def _correspondence(
    old: StoredManifest, new: StoredManifest, changes: dict[str, Any]
) -> tuple[str | None, Indices | slice, Indices | slice]:
    """How rows can be compared, and the rows of each manifest that are the same rows."""
    one, other = old.document.dataset, new.document.dataset
    common = set(one.content.kinds) & set(other.content.kinds)
    changed, first = set(changes.get("columns_changed", ())), slice(min(one.rows, other.rows))
    if one.rows == other.rows and common and not changed:
        return "position", first, first
    orders = {column.name: column.order for column in one.content.columns}
    # A column that holds its old values in another order points to a reordering, not to edits.
    permuted = [
        c
        for c in other.content.columns
        if c.name in changed and c.order[:8] == orders[c.name][:8] and c.order != orders[c.name]
    ]
    is_edited_in_place = one.rows == other.rows and not permuted
    before, after = tracked_rows(old), tracked_rows(new)
    is_update = new.document.origin.kind == "updated" and new.document.origin.parent == old.document.digest
    same_columns = not {"columns_added", "columns_removed"} & changes.keys()
    by_key = before and after and before.keys is not None and after.keys is not None and one.key == other.key
    if before and after and by_key:
        matching = match(before, after)
    elif is_update and new.document.origin.aligned:
        return "update", first, first
    elif is_edited_in_place and one.key in common - changed:
        return "key", first, first
    elif before and after and same_columns and one.key == other.key:
        matching = match(before, after)
    elif is_edited_in_place and 2 * len(changed) < len(common):
        return "most columns", first, first
    else:
        return None, first, first
    removed, added = len(matching.removed), len(matching.added)
    # Rows that vanished and appeared may be edited rows, unless a key or the update itself ruled that out.
    is_doubtful = (2 * removed > one.rows and 2 * added > other.rows) if by_key else bool(removed and added)
    if before and after and not is_update and (is_doubtful or len(rekeyed_rows(matching, before, after))):
        return None, first, first
    kept = np.flatnonzero(matching.sources >= 0)
    changes |= {"rows_added": added, "rows_removed": removed}
    return "tracked rows" if len(kept) else None, matching.sources[kept], kept


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except (OSError, ValueError):
        raise OptionError("--against needs git on the PATH, and a revision. Or give two files.") from None


def _committed(path: Path, revision: str) -> StoredManifest | None:
    found = _git(path.parent, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    if found.returncode:
        reason = printable(found.stderr.decode(errors="replace").strip()) or "git does not know it"
        raise ManifestError(
            f"Cannot read the revision {quoted(revision)}: {reason}. Check the name, or fetch it first."
        )
    tree = found.stdout.decode().strip()

    def content(name: str) -> bytes | None:
        shown = _git(path.parent, "cat-file", "blob", f"{tree}:./{name}")
        return None if shown.returncode else shown.stdout

    # Only a listing that works and lacks the file proves it new; a failed read proves nothing.
    listing = _git(path.parent, "--literal-pathspecs", "ls-tree", tree, "--", path.name)
    if not listing.returncode and not listing.stdout:
        return None
    stored = from_bytes(content(path.name) or b"", f"{revision}:{path.name}")
    digest = stored.document.dataset.tracked
    return replace(stored, side_file=content(side_path(path, digest).name)) if digest else stored


def diff(old: StrPath, new: StrPath | None = None, *, against: str | None = None) -> Diff:
    """Compare two manifests, or one with its version at a git revision. `.ok` says that no row changed sides."""
    if (new is None) == (against is None):
        raise OptionError("Give two manifests, or one manifest and --against GIT_REF.")
    after = read(old if new is None else new)
    result = Diff(os.fspath(old) if against is None else f"{against}:{old}", os.fspath(old if new is None else new))
    check_integrity(after, result.new).require()
    before = read(old) if against is None else _committed(after.path or Path(old), against)
    if before is None:
        return replace(result, is_new=True)
    check_integrity(before, result.old).require()
    if before.document.digest == after.document.digest:
        return replace(result, same=True, compared_by="position")

    was, now = _settings(before), _settings(after)
    result.recipe = {name: [was.get(name), now.get(name)] for name in was | now if was.get(name) != now.get(name)}
    result.dataset = _dataset_changes(before, after)
    result.compared_by, survivors, today = _correspondence(before, after, result.dataset)
    pairs = paired_splits(before.splits, after.splits)
    paired_old, paired_new = {name for name, _ in pairs}, {name for _, name in pairs}
    result.splits_removed = [name for name, *_ in before.splits.walk() if name not in paired_old]
    result.splits_added = [name for name, *_ in after.splits.walk() if name not in paired_new]
    untouched = result.compared_by == "position" and before.raw["splits"] == after.raw["splits"]
    if result.compared_by and not (untouched and np.array_equal(before.splits.excluded, after.splits.excluded)):
        result.moves = moves(before.splits, after.splits, survivors, today)
    return result
