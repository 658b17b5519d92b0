"""Where a dataset is. Nothing here parses it, so a check of bytes needs no table engine."""

import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from splitlock.dataset.formats import COCO, FILES, YOLO, Reader
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.revisions import Revisions, Rule
from splitlock.dataset.sources.byte_hash import FileHash, hash_all
from splitlock.dataset.sources.coco import coco_files
from splitlock.dataset.sources.descriptions import descriptions_among, is_cache
from splitlock.dataset.sources.files import File, check_unchanged, find_files, is_litter, is_url, selects, shown
from splitlock.dataset.sources.layout import shards_in
from splitlock.dataset.sources.locations import below, locations_of, named_locations, tables_by_part
from splitlock.dataset.sources.named_files import NamedFiles
from splitlock.dataset.sources.refusals import store_error
from splitlock.dataset.sources.yolo import Layout, yolo_layout
from splitlock.errors import DataError, OutputError
from splitlock.phrases import flag, listed


class Source:
    """Files, or one object in memory."""

    def __init__(
        self, data: Any, options: ReadOptions, executor: Any = None, revisions: Revisions | None = None
    ) -> None:
        self.executor = executor
        self.options = options
        self.revisions = revisions or Revisions()
        self.locations = locations_of(data)
        self.memory = None if self.locations else data
        self.origin_count = len(self.locations or tables_by_part(data)) or 1
        """The number of locations, or of tables in memory."""
        self.files: list[File] = []
        self.origins: list[int] = []
        """For each file, the location that it came from."""
        self.named_files = NamedFiles(executor)
        self.layout: Layout | None = None
        """Set for YOLO data."""
        self.descriptions: list[str] = []
        """The paths of the rows that are locked but are no samples, such as a README in a folder of images."""
        readers = set()
        for origin, location in enumerate(self.locations):
            reader, found = self._find(location)
            readers.add(reader)
            self.files += found
            self.origins += [origin] * len(found)
        if len(readers) > 1:
            raise DataError(f"{self.shown} mixes tables and folders of files. Pass {flag('format')} to settle it.")
        self.reader = readers.pop() if readers else None
        """Set where the layout settles the format. Otherwise each file is a table, in a format of its own."""
        self.row_file = FILES.row_file if self.reader is FILES else None
        """Set where `files` are the rows."""
        self.hashes: list[FileHash | None] = [None] * len(self.files)
        if len(self.locations) > 1:
            self._check_distinct()
        is_by_part = Rule.PART_FOLDERS in self.revisions.applied or bool(named_locations(data))
        could_have = self.row_file is not None and len(self.locations) > 1 and is_by_part
        self.has_part_folders = could_have and self.revisions.apply(Rule.PART_FOLDERS)
        """Whether each path starts with the folder of a part, which is then no class."""

    def _find(self, location: str) -> tuple[Reader | None, list[File]]:
        if layout := yolo_layout(location, self.options):
            if len(self.locations) > 1:
                raise DataError(
                    f"{shown(location)} is a whole YOLO dataset. Give it alone, or pass {flag('format', 'files')}."
                )
            self.layout = layout
            return YOLO, layout.files
        found = find_files(location, self.options.glob)
        if annotations := coco_files(location, found, self.options):
            return COCO, annotations
        if not self.options.files and (error := store_error(location, found)) and self.revisions.apply(Rule.REFUSALS):
            raise error
        if (shards := shards_in(location, found, self.options, self.revisions)) is not None:
            return None, shards
        descriptions = set(descriptions_among(found, self.options, self.revisions))
        found = [file for file in found if not (descriptions and is_cache(file) and file in descriptions)]
        places = [place for place, file in enumerate(found) if file in descriptions] if descriptions else []
        if len(self.locations) > 1 or not found[0].name:
            # Several folders: each one's name is part of its files' paths.
            base = shown(location).replace(os.sep, "/").rstrip("/").rpartition("/")[2]
            found = [file._replace(name=f"{base}/{file.name}".rstrip("/")) for file in found]
        self.descriptions += [found[place].name for place in places]
        return FILES, found

    @property
    def samples(self) -> list[File]:
        """The file of each row, where those are among `files`."""
        return [sample.image for sample in self.layout.samples] if self.layout else self.files

    def folder_of(self, file: File | None) -> str:
        """The folder that a table lies in, with a separator at its end. For data in memory, the working folder."""
        if file is not None and file.is_remote:
            return file.location.partition("?")[0].rpartition("/")[0] + "/"
        return os.path.join(Path(file.location).parent if file else Path.cwd(), "")  # noqa: PTH118

    def _first_folder(self) -> str:
        return self.folder_of(self.files[0] if self.files else None)

    def start_of_names(self, options: ReadOptions, file: File | None) -> str:
        """The folder that the file names in a table start from."""
        return self._root(options) or self.folder_of(file)

    def _root(self, options: ReadOptions) -> str | None:
        """Where --root is on this machine. A recorded one is relative to the first table's folder."""
        if options.root is None:
            return None
        folder = self._first_folder()
        if is_url(options.root) or (is_url(folder) and not Path(options.root).is_absolute()):
            return (options.root if is_url(options.root) else folder + options.root).removesuffix(".").rstrip("/") + "/"
        return os.path.join(os.path.normpath(Path(folder, options.root)), "")  # noqa: PTH118

    def portable_root(self, options: ReadOptions) -> str | None:
        """--root as a manifest records it. None if no relative path leads there from the table."""
        root, folder = self._root(options), self._first_folder()
        if root is None or is_url(root) or is_url(folder):
            return root.removeprefix(folder).rstrip("/") or "." if root and root.startswith(folder) else None
        try:
            return Path(os.path.relpath(root, folder)).as_posix()
        except ValueError:  # another drive, on Windows
            return None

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
        if below(real, target) is not None:
            return True
        if not real.exists():
            return any(fnmatch(str(target), pattern) for pattern in (location, location.replace("**/", "")))
        if (name := below(target, real)) is None:
            return False
        return (is_folder or not self.options.glob or selects(self.options.glob, name)) and not any(
            map(is_litter, name.split("/"))
        )

    def check_outside(self, path: str | os.PathLike[str], is_folder: bool = False) -> None:
        """Refuse an output that would replace data, or become part of it."""
        target = Path(os.path.realpath(path))
        local = [location for location in self.locations if not is_url(location)]
        inode = target.stat().st_ino if os.path.isfile(target) else None  # noqa: PTH113
        is_data = inode is not None and any(
            inode in file.stamp and target.samefile(file.location) for file in (*self.files, *self.named_files.files)
        )
        local += {file.location.removesuffix(file.name) for file in self.named_files.files if file.name}
        local += {str(Path(file.location).parent) for file in self.samples} if self.layout else ()
        if self.layout or self.reader is COCO:
            # Only the annotations say what belongs to such a dataset, so its folder may hold other files.
            local = [
                path for path in local if path not in self.locations or Path(path).resolve().is_relative_to(target)
            ]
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
        self.remember(places, hash_all([self.files[place] for place in places], sha256, self.executor))
        return list(filter(None, self.hashes))
