"""Finding the manifests in a folder."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeGuard

from splitlock.errors import ManifestError
from splitlock.manifest.stored import NotAManifestError, StoredManifest, StrPath, read


def json_files(folder: StrPath) -> Iterator[str]:
    """The files at any depth that could be manifests. Hidden folders are left out."""
    for root, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (str(Path(root, name)) for name in sorted(files) if name.lower().endswith(".json"))


def is_folder(source: object) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def manifests_in(folder: StrPath) -> dict[str, StoredManifest]:
    """Each manifest by its path. Other tools' JSON files are passed over, and a damaged manifest is an error."""
    found = {}
    for path in json_files(folder):
        with suppress(NotAManifestError):
            found[path] = read(path)
    return found


def manifests_beside(stored: StoredManifest) -> Iterator[StoredManifest]:
    """The readable manifests in the same folder."""
    for path in sorted(stored.path.parent.glob("*.json")) if stored.path else ():
        # A dataset may lie there too, and need not be parsed to be passed over.
        with suppress(ManifestError, OSError), path.open("rb") as file:
            if path != stored.path and re.search(rb'"(schema_version|dataset)"', file.read(4096)):
                yield read(path)
