"""Where a dataset is. Nothing here parses it, so a check of bytes needs no table engine."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from splitlock import progress
from splitlock.dataset.formats import FILES
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.byte_hash import FileHash, hash_file, submit_hashing
from splitlock.dataset.sources.files import File, check_unchanged, find_files, is_litter, is_url, selects, shown
from splitlock.dataset.sources.layout import shards_in
from splitlock.dataset.tasks import running
from splitlock.errors import DataError, OptionError, OutputError
from splitlock.phrases import listed


def _is_location(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _items(data: object) -> list[tuple[str | None, str]]:
    """Each path in `data`, with the part that it is named for. Empty for data in memory."""
    if isinstance(data, Mapping):
        if not all(map(_is_location, data.values())):
            return []
        return [(str(name), os.fspath(path)) for name, path in data.items()]
    items: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    if not all(map(_is_location, items)):
        return []
    found: list[tuple[str | None, str]] = []
    for path in map(os.fspath, items):
        named = re.fullmatch(r"([A-Za-z][\w-]*)=(.+)", path)
        # A hive partition such as year=2024 looks the same, but exists.
        is_named = named and not os.path.lexists(re.split(r"[/\\]", path)[0])
        found.append((named[1], named[2]) if named and is_named else (None, path))
    return found


def named_locations(data: object) -> list[tuple[str, str]]:
    """The pairs in train=a.csv test=b.csv, or in such a dict."""
    items = _items(data)
    named = [(name, path) for name, path in items if name is not None]
    if 0 < len(named) < len(items):
        raise OptionError("Name every file by its part, as in train=a.csv test=b.csv, or none of them.")
    return named


def locations_of(data: object) -> list[str]:
    """The absolute paths or URLs that `data` names. Empty for data in memory."""
    return [path if is_url(path) else _absolute(path) for _, path in _items(data)]


def _absolute(path: str) -> str:
    """The last link is not followed: git-annex and DVC keep the extension on the link alone."""
    folder, name = os.path.split(os.path.expanduser(path).rstrip("/" + os.sep) or path)  # noqa: PTH111
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))  # noqa: PTH118


class Source:
    """Files, or one object in memory."""

    def __init__(self, data: Any, options: ReadOptions, executor: Any = None) -> None:
        self.executor = executor
        self.globs = options.glob
        self.locations = locations_of(data)
        self.memory = None if self.locations else data
        self.files: list[File] = []
        self.origins: list[int] = []
        """For each file, the location that it came from."""
        kinds = set()
        for origin, location in enumerate(self.locations):
            found = find_files(location, options.glob)
            shards = shards_in(location, found, options)
            kinds.add(shards is None)
            if shards is None and (len(self.locations) > 1 or not found[0].name):
                # Several folders: each one's name is part of its files' paths.
                base = shown(location).replace(os.sep, "/").rstrip("/").rpartition("/")[2]
                found = [file._replace(name=f"{base}/{file.name}".rstrip("/")) for file in found]
            self.files += shards or found
            self.origins += [origin] * len(shards or found)
        self.hashes: list[FileHash | None] = [None] * len(self.files)
        self.row_file = FILES.row_file if True in kinds else None
        """Set where each file is one row."""
        if len(kinds) > 1:
            raise DataError(f"{self.shown} mixes tables and folders of files. Pass --format to settle it.")
        if len(self.locations) > 1:
            self._check_distinct()

    def _check_distinct(self) -> None:
        seen: set[str] = set()
        for file in self.files:
            identity = file.name if self.row_file else file.location
            if identity in seen:
                raise DataError(
                    f"{file.shown} is given twice, or under a name that another file has. "
                    "Give each file once, and each folder a name of its own."
                )
            seen.add(identity)

    @property
    def shown(self) -> str:
        return listed(map(shown, self.locations), len(self.locations), 3) or "the data in memory"

    @property
    def named(self) -> str:
        """Without folders, for reports that are passed on."""
        return listed((Path(shown(location)).name for location in self.locations), len(self.locations), 3) or self.shown

    def _would_change(self, location: str, target: Path, is_folder: bool) -> bool:
        real = Path(os.path.realpath(location))
        if real.is_relative_to(target):
            return True
        if not real.exists():
            return any(fnmatch(str(target), pattern) for pattern in (location, location.replace("**/", "")))
        if not target.is_relative_to(real):
            return False
        name = target.relative_to(real).as_posix()
        return (is_folder or not self.globs or selects(self.globs, name)) and not any(map(is_litter, name.split("/")))

    def check_outside(self, path: str | os.PathLike[str], is_folder: bool = False) -> None:
        """Refuse an output that would replace data, or become part of it."""
        target = Path(os.path.realpath(path))
        local = [location for location in self.locations if not is_url(location)]
        inode = target.stat().st_ino if os.path.isfile(target) else None  # noqa: PTH113
        is_data = inode is not None and any(
            inode in file.stamp and target.samefile(file.location) for file in self.files
        )
        if is_data or any(self._would_change(location, target, is_folder) for location in local):
            raise OutputError(
                f"Writing {path} would change the dataset itself ({self.shown}). Choose a path outside of it."
            )

    def check_unchanged(self) -> None:
        """Refuse a table that was written to while it was read. A file that is a row is read only once."""
        if not self.row_file:
            check_unchanged(self.files)

    def unhashed(self, sha256: bool) -> list[int]:
        return [place for place, found in enumerate(self.hashes) if not found or (sha256 and not found.sha256)]

    def remember(self, places: Iterable[int], hashes: Iterable[FileHash]) -> None:
        for place, found in zip(places, hashes, strict=True):
            self.hashes[place] = found

    def hashed(self, sha256: bool) -> list[FileHash]:
        """The hash of each file, computed at most once."""
        places = self.unhashed(sha256)
        files = [self.files[place] for place in places]
        found: list[FileHash] = []
        if len(files) == 1 and self.executor is None:
            found = [hash_file(files[0], sha256)]
        elif files:
            with running(self.executor) as runner:
                for task in runner.ahead(submit_hashing(files, sha256, runner)):
                    found += task.result()
                    progress.report("Hashing", len(found), len(files))
        self.remember(places, found)
        return list(filter(None, self.hashes))
