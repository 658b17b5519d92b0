"""The user's cache folder."""

import os
from contextlib import suppress
from pathlib import Path


def cache_folder() -> Path | None:
    """None if the cache is off, cannot be made, or could be written by another user."""
    if (chosen := os.environ.get("SPLITLOCK_CACHE")) == "off":
        return None
    try:
        folder = Path(chosen or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "splitlock")
        with suppress(OSError):
            folder.mkdir(0o700, parents=True)
        status = folder.stat()
    except (OSError, RuntimeError):
        return None
    is_shared = hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if is_shared else folder
