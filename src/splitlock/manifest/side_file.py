"""Finding a manifest's side file, which holds its ledger."""

from pathlib import Path

from blake3 import blake3

from splitlock.errors import ManifestError
from splitlock.manifest.lineage import issued
from splitlock.manifest.stored import StoredManifest

_MOST_BYTES_AN_ENTRY = 4096


def side_suffix(digest: str) -> str:
    # Named by content: the new side file is complete before the manifest starts to refer to it.
    return f".{digest[:12]}.rows"


def side_path(manifest: Path, digest: str) -> Path:
    return manifest.with_name(manifest.stem + side_suffix(digest))


def _read_beside(stored: StoredManifest, digest: str) -> bytes | None:
    if stored.path is None:
        return None
    # A renamed manifest still finds its side file.
    candidates = [side_path(stored.path, digest), *stored.path.parent.glob("*" + side_suffix(digest))]
    if (path := next((path for path in candidates if path.is_file()), None)) is None:
        return None
    # Each update may add an earlier state of each row.
    entries = (issued(stored) + 1) * (1 + len(stored.document.origin.updates))
    try:
        if path.stat().st_size > _MOST_BYTES_AN_ENTRY * entries:
            raise ManifestError(f"{path} is too large for this manifest. Restore it from git.")
        return path.read_bytes()
    except OSError as error:
        raise ManifestError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def side_content(stored: StoredManifest) -> bytes | None:
    """The side file's bytes. None if rows are not tracked or the file is absent."""
    if (digest := stored.document.dataset.tracked) is None:
        return None
    content = _read_beside(stored, digest) if stored.side_file is None else stored.side_file
    if content is not None and blake3(content).hexdigest() != digest:
        raise ManifestError(
            f"The side file *{side_suffix(digest)} is not the one that was locked. Restore it from git."
        )
    return content
