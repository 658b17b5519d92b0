"""Ledgers that are not kept beside their manifests, in the user's cache. The manifest has no trace of them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from blake3 import blake3

from splitlock.cache import cache_folder

MOST_BYTES = 2 << 30


def _folder() -> Path | None:
    return folder / "ledgers" if (folder := cache_folder()) else None


def _checksum(digest: str, content: bytes | memoryview) -> bytes:
    return blake3(digest.encode()).update(content).digest()


def read_cached(digest: str) -> bytes | None:
    """The ledger of the manifest with this digest. One that is damaged, or is another's, counts as absent."""
    with suppress(OSError):
        if folder := _folder():
            path = folder / digest.removeprefix("sha256:")
            content = path.read_bytes()
            if content[-32:] == _checksum(digest, memoryview(content)[:-32]):
                with suppress(OSError):
                    path.touch()
                return content[:-32]
    return None


def drop_cached(digests: Iterable[str]) -> None:
    if folder := _folder():
        for digest in digests:
            with suppress(OSError):
                (folder / digest.removeprefix("sha256:")).unlink()


def write_cached(digest: str, content: bytes) -> None:
    """Keep a ledger, and drop those that were used longest ago to stay under the cap. A failure is no error."""
    with suppress(OSError):
        if len(content) < MOST_BYTES and (folder := _folder()):
            folder.mkdir(0o700, exist_ok=True)
            # A torn write fails its checksum, so the file needs no draft and no sync.
            with (folder / digest.removeprefix("sha256:")).open("wb") as file:
                file.writelines([content, _checksum(digest, content)])
            total = 0
            for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime_ns):
                if (total := total + max(entry.stat().st_size, 1 << 20)) > MOST_BYTES:
                    Path(entry.path).unlink()
