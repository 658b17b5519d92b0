"""The side file of row hashes, which lets verify, diff and update follow single rows."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from blake3 import blake3

from splitlock.errors import ManifestError
from splitlock.manifest.stored import StoredManifest
from splitlock.rows import Hashes, Indices

_MAGIC = b"splitlock rows 1"
_HEAD = struct.Struct("<16sQII")
_MOST_LOCKS = 64


@dataclass(frozen=True)
class RowHashes:
    rows: Hashes
    """Of each row's values without its key; of each file's bytes."""
    keys: Hashes | None
    masked_paths: bytes = b""

    def to_bytes(self) -> bytes:
        arrays = [self.rows] if self.keys is None else [self.rows, self.keys]
        head = _HEAD.pack(_MAGIC, len(self.rows), len(arrays), len(self.masked_paths))
        return b"".join([head, *(array.astype("<u8").tobytes() for array in arrays), self.masked_paths])

    @classmethod
    def from_bytes(cls, content: bytes, rows: int) -> RowHashes:
        magic, count, arrays, masked = _HEAD.unpack_from(content.ljust(_HEAD.size)[: _HEAD.size])
        end = _HEAD.size + 8 * count * arrays
        if magic != _MAGIC or count != rows or arrays not in (1, 2) or len(content) != end + masked:
            raise ManifestError("The side file of row hashes is malformed. Restore it from git.")
        hashes = np.frombuffer(content, "<u8", count * arrays, _HEAD.size).reshape(arrays, count)
        return cls(hashes[0], hashes[1] if arrays == 2 else None, content[end:])


def _xor(content: bytes, secret: bytes) -> bytes:
    stream = blake3(secret, derive_key_context="splitlock 1 paths").digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


def _lock_rows(rows: int) -> range:
    return range(0, rows, -(-rows // _MOST_LOCKS))


def mask_paths(paths: list[str], contents: list[str]) -> bytes:
    """File names often hold patient ids, so only someone who has the files may read them back."""
    key = blake3("\0".join(paths + contents).encode()).digest()
    locks = [_xor(key, f"{paths[row]}\0{contents[row]}".encode()) for row in _lock_rows(len(paths))]
    return b"".join(locks) + _xor("\0".join(paths).encode(), key)


def unmask_paths(tracked: RowHashes, today: Indices, paths: list[str], contents: list[str]) -> list[str] | None:
    """The locked paths. `today` has each old row's place among today's files, or -1.

    None if no file that holds the key is left.
    """
    locks = _lock_rows(len(tracked.rows))
    for lock, old_row in enumerate(locks):
        if (row := int(today[old_row])) >= 0:
            secret = f"{paths[row]}\0{contents[row]}".encode()
            key = _xor(tracked.masked_paths[32 * lock : 32 * lock + 32], secret)
            found = _xor(tracked.masked_paths[32 * len(locks) :], key).decode(errors="replace").split("\0")
            if len(found) == len(tracked.rows) and found[old_row] == paths[row]:
                return found
    return None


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
            if path.stat().st_size > 4096 * (stored.document.dataset.rows + 1):
                raise ManifestError(f"{path} is too large for this manifest. Restore it from git.")
            content = path.read_bytes()
        except OSError as error:
            raise ManifestError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    if content is not None and blake3(content).hexdigest() != digest:
        raise ManifestError(
            f"The side file *{side_suffix(digest)} is not the one that was locked. Restore it from git."
        )
    return content


def tracked_rows(stored: StoredManifest) -> RowHashes | None:
    content = side_content(stored)
    return None if content is None else RowHashes.from_bytes(content, stored.document.dataset.rows)
