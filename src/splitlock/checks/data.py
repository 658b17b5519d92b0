"""Finding a manifest's dataset, and the check of its bytes. Content is read only if the bytes differ."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from splitlock.checks.report import Check, failed, passed
from splitlock.dataset.byte_hash import listing_hash
from splitlock.dataset.files import check_unchanged, is_url
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.source import Source, named_locations
from splitlock.errors import DataError, ManifestError, MissingDataError, OptionError, OutputError
from splitlock.manifest.stored import Stored, StrPath
from splitlock.manifest.tracking import side_suffix
from splitlock.phrases import counted, names, printable
from splitlock.rows import part_name

if TYPE_CHECKING:
    from splitlock.dataset.scan import Scan

CLI_REMEDY = "Pass --data PATH (in Python, data=) to say where it is, or --no-data to check the manifest alone."


@dataclass
class Match:
    check: Check
    source: Source
    options: ReadOptions
    """How the data reads today."""
    scan: Scan | None = None


def recorded_options(stored: Stored, overrides: Mapping[str, Any] | None = None) -> ReadOptions:
    try:
        recorded = ReadOptions.parse(stored.document.dataset.read)
    except OptionError as error:
        raise ManifestError(f"The manifest's dataset.read is not valid: {error}") from None
    return ReadOptions.parse({**recorded.recorded(), **overrides}) if overrides else recorded


def _in_recorded_order(stored: Stored, data: Any) -> Any:
    """Files that are named by part go by their names, in whatever order they are given."""
    named, parts = named_locations(data), [source.part for source in stored.document.dataset.sources]
    if not named or not parts:
        return data
    paths: dict[str, list[str]] = {}
    for name, path in named:
        paths.setdefault(part_name(name), []).append(path)
    if sorted(parts) != sorted(part_name(name) for name, _ in named):
        raise OptionError(f"The manifest has one file for each of {names(parts)}. Name the files by those parts.")
    return [paths[part].pop(0) for part in parts]


def locate(stored: Stored, data: Any, options: ReadOptions, executor: Any, remedy: str = CLI_REMEDY) -> Source:
    """The data that the user names, or else what the manifest's hint points to on this machine."""
    if data is not None:
        return Source(_in_recorded_order(stored, data), options, executor)
    hints = stored.document.dataset.path
    if not hints or stored.path is None:
        raise MissingDataError(
            f"The manifest does not say where its data is: it was made from data in memory. {remedy}"
        )
    for hint in hints:
        # A manifest may come from a stranger, and on Windows an absolute path can reach the network.
        if is_url(hint) or PureWindowsPath(hint).anchor or "\0" in hint:
            raise MissingDataError(f"The data is at {printable(hint)}, which is read only if you name it. {remedy}")
    try:
        return Source([stored.path.parent / hint for hint in hints], options, executor)
    except MissingDataError as error:
        raise MissingDataError(f"{str(error).removesuffix(' Check the path.')} {remedy}") from None


def check_is_not_input(stored: Stored, data: Any, path: StrPath, is_folder: bool = False) -> None:
    """Refuse an output that would replace the manifest or its data, --force or not."""
    with suppress(DataError):
        locate(stored, data, recorded_options(stored), None).check_outside(path, is_folder)
    tracked = stored.document.dataset.tracked
    is_side_file = tracked and os.fspath(path).endswith(side_suffix(tracked))
    if is_side_file or (stored.path and stored.path.is_relative_to(os.path.realpath(path))):
        raise OutputError(f"Writing {path} would replace the manifest or its side file. Choose another path.")


def has_same_bytes(stored: Stored, source: Source, sha256: bool = False) -> bool:
    recorded = stored.document.dataset.bytes
    sizes = [file.size for file in source.files]
    if recorded is None or len(sizes) != recorded.count or (all(sizes) and sum(sizes) != recorded.size):
        return False
    hashes = source.hashed(sha256)
    if not source.is_folder:
        check_unchanged(source.files)
    listing = listing_hash(source.files, hashes)
    pairs = list(zip(hashes, recorded.files, strict=False))
    if listing.blake3 != recorded.listing_blake3 or any(found.blake3 != file.blake3 for found, file in pairs):
        return False
    return not sha256 or (
        listing.sha256 == recorded.listing_sha256 and all(found.sha256 == file.sha256 for found, file in pairs)
    )


def same_bytes(stored: Stored, source: Source, how: str = "") -> Check:
    rows = counted(stored.document.dataset.rows, "file" if source.is_folder else "row")
    return passed("data", "same_bytes", f"Same bytes{how}: {source.named}, {rows}.")


def strictly(check: Check) -> Check:
    """What a match of content comes to when the same bytes are demanded."""
    if check.status != "passed" or check.code == "same_bytes":
        return check
    code = "bytes_differ" if check.code == "same_content" else check.code
    step = "Restore the file, leave out --strict, or lock the new bytes with `splitlock update`."
    return failed("data", code, f"{check.message} --strict demands the same bytes.", step, **check.details)


def check_data(stored: Stored, source: Source, options: ReadOptions, old: Any = None) -> Match:
    if options == recorded_options(stored) and has_same_bytes(stored, source):
        return Match(same_bytes(stored, source), source, options)
    from splitlock.checks.content import check_content

    return check_content(stored, source, options, old=old)
