"""Finding a manifest's side file, which holds its ledger."""

from pathlib import Path

from blake3 import blake3

from splitlock.errors import ManifestError
from splitlock.manifest.stored import StoredManifest


def side_suffix(digest: str) -> str:
    # Named by content: the new side file is complete before the manifest starts to refer to it.
    return f".{digest[:12]}.rows"


def side_path(manifest: Path, digest: str) -> Path:
    return manifest.with_name(manifest.stem + side_suffix(digest))


def side_content(stored: StoredManifest) -> bytes | None:
    """The side file's bytes. None if rows are not tracked or the file is absent."""
    digest = stored.document.dataset.tracked
    content = stored.side_file
    if digest is None or (content is None and stored.path is None):
        return None
    if content is None and stored.path is not None:
        # A renamed manifest still finds its side file.
        candidates = [side_path(stored.path, digest), *stored.path.parent.glob("*" + side_suffix(digest))]
        path = next((path for path in candidates if path.is_file()), None)
        if path is None:
            return None
        try:
            if path.stat().st_size > 4096 * (max(stored.document.dataset.rows, stored.document.origin.issued) + 1) * (
                1 + len(stored.document.origin.updates)
            ):
                raise ManifestError(f"{path} is too large for this manifest. Restore it from git.")
            content = path.read_bytes()
        except OSError as error:
            raise ManifestError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    if content is not None and blake3(content).hexdigest() != digest:
        raise ManifestError(
            f"The side file *{side_suffix(digest)} is not the one that was locked. Restore it from git."
        )
    return content
