"""Writing a manifest and its side file, together or not at all."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from splitlock.errors import ManifestError, OutputError
from splitlock.limits import MAX_MANIFEST_BYTES
from splitlock.manifest import text
from splitlock.manifest.hints import hint_to
from splitlock.manifest.ledger_cache import write_cached
from splitlock.manifest.packing import too_large
from splitlock.manifest.side_file import side_content, side_path
from splitlock.manifest.stored import StoredManifest, read
from splitlock.output import holds, write_file
from splitlock.phrases import flag


def _side_file_of(path: Path) -> Path | None:
    if not any(path.parent.glob(f"{glob.escape(path.stem)}.*.rows")):
        return None
    try:
        digest = read(path).document.dataset.tracked
    except ManifestError:
        return None
    return side_path(path, digest) if digest else None


def save(
    stored: StoredManifest, path: Path, locations: Sequence[str], force: bool, kept_hints: Sequence[str] = ()
) -> StoredManifest:
    """Write `stored` with hints to `locations`, which are absolute paths or URLs, or else with `kept_hints`."""
    target = Path(os.path.realpath(path))
    hints = [hint_to(location, target.parent) for location in locations] or list(kept_hints)
    dataset = {key: value for key, value in stored.raw["dataset"].items() if key != "path"}
    raw = {**stored.raw, "dataset": {"path": hints, **dataset} if hints and all(hints) else dataset}
    content = text.render(raw)
    if len(content) > MAX_MANIFEST_BYTES:
        raise too_large(f"Use fewer repeats, or {flag('sorted', True)}.")
    if not force and os.path.lexists(path) and not holds(path, content):
        raise OutputError(f"{path} already exists and differs. Pass {flag('force', True)} to replace it.")

    digest, rows = stored.document.dataset.tracked, side_content(stored)
    if stored.ledger_for_cache is not None:
        write_cached(stored.document.digest, stored.ledger_for_cache)
    old_side = _side_file_of(target)
    new_side = side_path(target, digest) if digest and rows is not None else None
    is_new = new_side is not None and not new_side.exists()
    try:
        if new_side is not None and rows is not None:
            write_file(new_side, rows, force=True)
        write_file(path, content, force)
    except BaseException:
        # Another writer may have won with a manifest that has the same side file.
        if new_side is not None and is_new and _side_file_of(target) != new_side:
            with suppress(OSError):
                new_side.unlink()
        raise
    if old_side is not None and old_side != new_side:
        with suppress(OSError):
            old_side.unlink()
    record = stored.document.dataset.model_copy(update={"path": raw["dataset"].get("path", [])})
    return replace(stored, raw=raw, document=stored.document.model_copy(update={"dataset": record}), path=target)
