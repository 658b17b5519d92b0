"""The files that a table's cells name: where they are, and the hash of their bytes."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from blake3 import blake3

from splitlock.dataset.sources.byte_hash import FileHash, hash_all, listing_hash
from splitlock.dataset.sources.files import File, find_files, is_url, reading, stamp_of
from splitlock.dataset.sources.refusals import check_no_pointer
from splitlock.errors import DataError, MissingDataError
from splitlock.phrases import flag, quoted

# A URL, or a path that Windows would look for on the network.
ELSEWHERE = re.compile(r"://|^\s*[/\\]{2}|\0")


def _spellings(name: str) -> Iterable[str]:
    """A table may have been typed, or written on another system."""
    plain = name.strip().replace("\\", "/")
    return dict.fromkeys([plain, unicodedata.normalize("NFC", plain), unicodedata.normalize("NFD", plain)])


def _status(folder: str, name: str) -> tuple[str, os.stat_result]:
    location = name if os.path.isabs(name) else folder + name  # noqa: PTH117
    try:
        return location, os.stat(location)  # noqa: PTH116
    except FileNotFoundError:
        for other in (os.path.join(folder, spelling) for spelling in _spellings(name)):  # noqa: PTH118
            if os.path.exists(other):  # noqa: PTH110
                return other, os.stat(other)  # noqa: PTH116
        raise


def find_named(folder: str, name: str) -> tuple[str, list[File]]:
    """The location that a cell names, and its file, or the files below it. `folder` ends with a separator."""
    if ELSEWHERE.search(name):
        raise DataError(
            f"{quoted(name)} is not a local path, and a table cannot have a URL read. Use {flag('root')} for that."
        )
    if is_url(folder):
        return folder + name, find_files(folder + name, ())
    try:
        location, status = _status(folder, name)
    except OSError:
        with reading(os.path.join(folder, name)):  # noqa: PTH118
            raise
    if stat.S_ISREG(status.st_mode):
        return location, [File(location, "", status.st_size, stamp_of(status))]
    return location, find_files(location, ())


class NamedFiles:
    """Each file is looked up and hashed once, however many rows name it and however often they are read."""

    def __init__(self, executor: Any) -> None:
        self.executor = executor
        self.files: list[File] = []
        """Every file that has been hashed."""
        self._contents: dict[str, dict[str, str]] = {}
        self._problems: dict[str, dict[str, DataError]] = {}

    def contents(self, folder: str, names: Iterable[str]) -> tuple[dict[str, str], dict[str, DataError]]:
        """The BLAKE3 of what each name stands for, and the error of each name that cannot be read."""
        contents, problems = self._contents.setdefault(folder, {}), self._problems.setdefault(folder, {})
        found: dict[str, list[File]] = {}
        for name in dict.fromkeys(names):
            if name and name not in contents and name not in problems:
                try:
                    found[name] = files = find_named(folder, name)[1]
                    check_no_pointer(files)
                except DataError as error:
                    found.pop(name, None)
                    problems[name] = error
        try:
            self._hash(found, contents)
        except DataError:
            # One by one, to learn which name the file belongs to.
            for name, files in found.items():
                try:
                    self._hash({name: files}, contents)
                except DataError as error:
                    problems[name] = error
        return contents, problems

    def _hash(self, found: dict[str, list[File]], contents: dict[str, str]) -> None:
        every = [file for files in found.values() for file in files]
        hashes: Sequence[FileHash] = hash_all(every, False, self.executor)
        start = 0
        for name, files in found.items():
            is_folder = bool(files[0].name)
            own = listing_hash(files, hashes[start : start + len(files)]) if is_folder else hashes[start]
            contents[name] = own.blake3
            start += len(files)
        self.files += every


def content_of_several(contents: Sequence[str]) -> str:
    """The hash of a cell that lists several files. It is missing if any of them is."""
    return blake3("".join(contents).encode()).hexdigest() if all(contents) else ""


def unreadable(name: str, column: str, row: int, error: DataError) -> DataError:
    start = f"Row {row:,} names {quoted(name)} in {quoted(column)}."
    if isinstance(error, MissingDataError):
        return DataError(
            f"{start} {error.problem} Restore it, or say with {flag('root', 'DIR')} which folder the names start from."
        )
    return DataError(f"{start} {error}")
