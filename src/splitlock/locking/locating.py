"""Finding a manifest's dataset on this machine."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import is_url
from splitlock.dataset.sources.source import Source, named_locations
from splitlock.errors import DataError, ManifestError, MissingDataError, OptionError, OutputError
from splitlock.manifest.side_file import side_suffix
from splitlock.manifest.stored import StoredManifest, StrPath
from splitlock.phrases import names, printable
from splitlock.rows import part_name

CLI_REMEDY = "Pass --data PATH (in Python, data=) to say where it is, or --no-data to check the manifest alone."


def recorded_options(stored: StoredManifest, overrides: Mapping[str, Any] | None = None) -> ReadOptions:
    try:
        recorded = ReadOptions.parse(stored.document.dataset.read)
    except OptionError as error:
        raise ManifestError(f"The manifest's dataset.read is not valid: {error}") from None
    return ReadOptions.parse({**recorded.recorded(), **overrides}) if overrides else recorded


def _in_recorded_order(stored: StoredManifest, data: Any) -> Any:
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


def locate(stored: StoredManifest, data: Any, options: ReadOptions, executor: Any, remedy: str = CLI_REMEDY) -> Source:
    """The data that the user names, or else what the manifest's hint points to on this machine."""
    if data is not None:
        return Source(_in_recorded_order(stored, data), options, executor)
    hints = stored.document.dataset.path
    if not hints or stored.path is None:
        raise MissingDataError("The manifest does not say where its data is: it was made from data in memory.", remedy)
    for hint in hints:
        # A manifest may come from a stranger, and on Windows an absolute path can reach the network.
        if is_url(hint) or PureWindowsPath(hint).anchor or "\0" in hint:
            raise MissingDataError(f"The data is at {printable(hint)}, which is read only if you name it.", remedy)
    try:
        return Source([stored.path.parent / hint for hint in hints], options, executor)
    except MissingDataError as error:
        raise MissingDataError(error.problem, remedy) from None


def check_is_not_input(stored: StoredManifest, data: Any, path: StrPath, is_folder: bool = False) -> None:
    """Refuse an output that would replace the manifest or its data, --force or not."""
    with suppress(DataError):
        locate(stored, data, recorded_options(stored), None).check_outside(path, is_folder)
    tracked = stored.document.dataset.tracked
    is_side_file = tracked and os.fspath(path).endswith(side_suffix(tracked))
    if is_side_file or (stored.path and stored.path.is_relative_to(os.path.realpath(path))):
        raise OutputError(f"Writing {path} would replace the manifest or its side file. Choose another path.")


def read_overrides(options: dict[str, Any]) -> dict[str, Any]:
    overrides = ReadOptions.extract(options)
    for name in options:
        raise OptionError(f"There is no option {name!r} here.")
    return overrides
