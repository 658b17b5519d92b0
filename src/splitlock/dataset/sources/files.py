"""The files of a dataset: finding them, in one order on every system, and opening them."""

import fnmatch
import glob
import io
import os
import re
import stat
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

from splitlock.errors import DataError, MissingDataError, SplitlockError, import_extra
from splitlock.phrases import flag, names, printable, without_credentials

_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r", "@eadir"}
_WILDCARD = re.compile(r"[*?[]")

STAMPS_SHOW_EVERY_EDIT = os.name != "nt"
"""On Windows ctime is the time of creation, so an edit that keeps size and mtime leaves the stamp as it was."""


class File(NamedTuple):
    location: str
    """An absolute path or a URL."""
    name: str
    """The path below the folder that was given, in NFC. Empty for a file that was named itself."""
    size: int
    stamp: tuple[int, ...]
    """What changes when a local file is written."""

    @property
    def is_remote(self) -> bool:
        return is_url(self.location)

    @property
    def shown(self) -> str:
        return shown(self.location)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with reading(self.location):
            if self.is_remote:
                system, path = _remote(self.location)
                # A server that knows no ranges answers with the whole file, which then serves as it is.
                is_web = self.location.startswith(("http://", "https://")) and self.size != 1
                answer = system.cat_file(path, start=0, end=1) if is_web else b""
                with io.BytesIO(answer) if len(answer) > 1 else system.open(path, "rb") as stream:
                    yield stream
            else:
                with open(self.location, "rb") as stream:  # noqa: PTH123
                    yield stream


def is_url(location: str) -> bool:
    return "://" in location


def shown(location: str) -> str:
    if is_url(location):
        return printable(without_credentials(location))
    return printable(location.removeprefix(str(Path.cwd()) + os.sep))


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Turn whatever a library raises for a bad file into our error."""
    try:
        yield
    except (SplitlockError, MemoryError):
        raise
    except Exception as error:
        # fsspec reports every failed request as a missing file, and gives the true failure as its cause.
        cause = (error.__cause__ or error) if is_url(location) else error
        if isinstance(status := getattr(cause, "status", None), int) and status not in (404, 410):
            remedy = (
                "Try again later." if status >= 500 or status == 429 else "Check the address and your access to it."
            )
            raise DataError(f"The server of {shown(location)} answered with HTTP {status}. {remedy}") from None
        if type(cause).__module__.startswith("aiohttp") and status is None:
            raise DataError(
                f"Cannot reach the server of {shown(location)} ({type(cause).__name__}). Check the address."
            ) from None
        if isinstance(error, FileNotFoundError):
            raise MissingDataError(f"There is no data at {shown(location)}.") from None
        # A remote library's own message may repeat a secret from the URL.
        reason = type(error).__name__ if is_url(location) else getattr(error, "strerror", None) or error
        raise DataError(
            f"Cannot read {shown(location)}: {printable(str(reason)[:300]).rstrip('.')}. Check that it is whole and "
            f"readable, and that its extension (or {flag('format')}) is right."
        ) from None


def _remote(url: str) -> tuple[Any, str]:
    fsspec = import_extra("fsspec", "remote", "Reading a URL")
    if url.startswith("s3://"):
        import_extra("s3fs", "s3", "Reading from S3")
    try:
        system, path = fsspec.url_to_fs(url)
    except ImportError as error:
        raise DataError(f"Cannot read {shown(url)}: {error}") from None
    return system, path


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def _walk(folder: str, prefix: str, above: frozenset[tuple[int, int]], files: list[File]) -> list[File]:
    status = Path(folder).stat()
    if (status.st_dev, status.st_ino) in above:
        raise DataError(f"{shown(folder)} links back to a folder that holds it. Remove the link.")
    with os.scandir(folder) as entries:
        # Records that are made in order lie in order in memory, which suits the processor's cache in later passes.
        for entry in sorted(entries, key=attrgetter("name")):
            if is_litter(entry.name):
                continue
            try:
                # On Windows the entry's own status has no inode, and may be out of date.
                found = os.stat(entry.path)  # noqa: PTH116
            except OSError as error:
                raise DataError(
                    f"Cannot read {shown(entry.path)}: {error.strerror}. If it is a broken link, mend it."
                ) from None
            if stat.S_ISREG(found.st_mode):
                files.append(File(entry.path, prefix + entry.name, found.st_size, stamp_of(found)))
            elif stat.S_ISDIR(found.st_mode):
                _walk(entry.path, f"{prefix}{entry.name}/", above | {(status.st_dev, status.st_ino)}, files)
    return files


def glob_root(location: str) -> str:
    """The folder above a pattern's first wildcard."""
    wildcard = _WILDCARD.search(location)
    return re.sub(r"[^/\\]*$", "", location[: wildcard.start()]) if wildcard else location


def _local(location: str) -> list[File]:
    if not os.path.lexists(location) and _WILDCARD.search(location):
        # The nearest folder that exists is taken literally, whatever characters its name has.
        base = next(parent for parent in Path(location).parents if parent.is_dir())
        pattern = Path(location).relative_to(base).as_posix()
        found = []
        for match in glob.glob(pattern, root_dir=base, recursive=True):  # noqa: PTH207
            name, status = Path(match).as_posix(), (base / match).stat()
            if stat.S_ISREG(status.st_mode) and not any(map(is_litter, name.split("/"))):
                found.append(File(str(base / match), name, status.st_size, stamp_of(status)))
        return found
    status = Path(location).stat()
    if stat.S_ISDIR(status.st_mode):
        return _walk(location, "", frozenset(), [])
    if not stat.S_ISREG(status.st_mode):
        raise DataError(f"{shown(location)} is not a regular file or a folder. Save the data to a file.")
    return [File(location, "", status.st_size, stamp_of(status))]


def _listed_remotely(url: str) -> list[File]:
    system, path = _remote(url)
    system.invalidate_cache()
    if "*" in path.partition("?")[0]:
        root, entries = glob_root(path), system.glob(path, detail=True)
    elif (info := system.info(path))["type"] == "directory":
        root, entries = path.rstrip("/") + "/" * bool(path), system.find(path, detail=True)
    else:
        return [File(url, "", info["size"] or 0, ())]
    inner, link, outer = url.partition("::")
    base = glob_root(inner).removesuffix("/") + "/"
    below = {name.removeprefix(root): info for name, info in entries.items() if info["type"] == "file"}
    return [
        File(base + name + link + outer, name, info["size"] or 0, ())
        for name, info in below.items()
        if not any(map(is_litter, name.split("/"))) and not name.endswith("/")
    ]


def selects(globs: Sequence[str], name: str) -> bool:
    """Letter case is ignored, as it is on some systems and must be the same on all."""
    name = name.lower()
    return any(
        fnmatch.fnmatchcase(name, pattern)
        or fnmatch.fnmatchcase(name, pattern.replace("**/", ""))
        or ("/" not in pattern and fnmatch.fnmatchcase(name.rpartition("/")[2], pattern))
        for pattern in map(str.lower, globs)
    )


def find_files(location: str, globs: Sequence[str]) -> list[File]:
    """The files that a path, folder, pattern or URL stands for, by name."""
    with reading(location):
        found = _listed_remotely(location) if is_url(location) else _local(location)
    by_name: dict[str, File] = {}
    for file in found:
        if not file.name.isascii():
            if re.search("[\ud800-\udfff]", file.name):
                raise DataError(f"The name of {file.shown} is not Unicode text. Rename the file.")
            file = file._replace(name=unicodedata.normalize("NFC", file.name))
        if (not globs or not file.name or selects(globs, file.name)) and by_name.setdefault(
            file.name, file
        ) is not file:
            raise DataError(f"Two files are named {file.shown}, in different Unicode forms. Rename one.")
    if not by_name:
        which = f" that match {names(globs)}" if globs else ""
        raise MissingDataError(f"There are no files{which} at {shown(location)}.")
    return [by_name[name] for name in sorted(by_name)]


def natural_order(name: str) -> tuple[list[str | int], str]:
    """part-2 before part-10."""
    pieces = re.split(r"([0-9]{1,30})", name)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def check_unchanged(files: Sequence[File]) -> None:
    for file in files:
        try:
            same = not file.stamp or stamp_of(Path(file.location).stat()) == file.stamp
        except OSError:
            same = False
        if not same:
            raise changed_while_read(file)


def changed_while_read(file: File) -> DataError:
    return DataError(f"{file.shown} changed while it was read. Wait until it is written, then run again.")
