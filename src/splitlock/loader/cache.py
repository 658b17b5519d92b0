"""A memory of large datasets that verified, so that each worker and restart need not hash them again.

An entry is an empty file named by a hash of the manifest's digest and each data file's size, mtime, ctime and
inode. Creating one is atomic, so concurrent use needs no lock.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from splitlock.cache import cache_folder
from splitlock.dataset.sources.files import STAMPS_SHOW_EVERY_EDIT, File

_LARGE = 16 << 20
_MANY = 1000


def _has_settled(file: File) -> bool:
    """A file written within one tick of its clock could be written again with no trace."""
    changed = file.stamp[2]
    return time.time_ns() - changed > (50_000_000 if changed % 10**9 else 2 * 10**9)


def entry_for(digest: str, files: list[File]) -> Path | None:
    """Where a pass of these files is, or would be, noted. None if they are not to be cached."""
    if not STAMPS_SHOW_EVERY_EDIT:
        return None
    if sum(file.size for file in files) < _LARGE and len(files) < _MANY:
        return None
    if not all(file.stamp and _has_settled(file) for file in files) or (folder := cache_folder()) is None:
        return None
    return folder / hashlib.sha256(ascii((digest, [tuple(file) for file in files])).encode()).hexdigest()


def of_same_bytes(entry: Path) -> Path:
    """The entry for files that passed by their bytes, and so read as the manifest says."""
    return entry.with_suffix(".bytes")


def is_known(entry: Path | None) -> bool:
    return entry is not None and os.path.isfile(entry)  # noqa: PTH113


def remember(entry: Path) -> None:
    with suppress(OSError):
        entry.touch(0o600)
