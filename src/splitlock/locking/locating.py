"""Finding a manifest's dataset on this machine."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.revisions import Revisions, Rule
from splitlock.dataset.sources.files import is_url
from splitlock.dataset.sources.locations import named_locations, tables_by_part, with_parts
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError, ManifestError, MissingDataError, OptionError, OutputError
from splitlock.manifest.side_file import side_suffix
from splitlock.manifest.stored import StoredManifest, StrPath
from splitlock.phrases import flag, names, printable, without_credentials
from splitlock.rows import part_name


def recorded_options(stored: StoredManifest, overrides: Mapping[str, Any] | None = None) -> ReadOptions:
    recorded = ReadOptions.of_record(stored.document.dataset.read)
    return ReadOptions.parse({**recorded.recorded(), **overrides}) if overrides else recorded


def _in_recorded_order(stored: StoredManifest, data: Any) -> Any:
    """Files or tables that are named by part go by their names, in whatever order they are given."""
    parts = [source.part for source in stored.document.dataset.sources]
    named = named_locations(with_parts(data)) if parts else []
    if not named:
        return data
    if sorted(parts) != sorted(part_name(name) for name, _ in named):
        raise OptionError(f"The manifest has one file for each of {names(parts)}. Name the files by those parts.")
    if tables := tables_by_part(data):
        return dict(sorted(tables.items(), key=lambda table: parts.index(part_name(table[0]))))
    paths: dict[str, list[str]] = {}
    for name, path in named:
        paths.setdefault(part_name(name), []).append(path)
    return [paths[part].pop(0) for part in parts]


def _source(stored: StoredManifest, data: Any, options: ReadOptions, executor: Any) -> Source:
    """The files that were locked are read by the rules of that day, and any others by today's."""
    record = stored.document.dataset
    listed = record.read.get("revised", [])
    if not isinstance(listed, list) or not set(listed) <= set(Rule):
        raise ManifestError("The manifest's dataset.read.revised names a rule that is not known. Upgrade splitlock.")
    source = Source(data, options, executor, Revisions(set(map(str, Rule)) - set(listed), set(listed)))
    files = len(source.files), sum(file.size for file in source.files)
    if source.files and (record.bytes is None or files != (record.bytes.count, record.bytes.size)):
        # What a column means stays as it is for the life of a manifest.
        source.revisions.withheld &= {Rule.PART_FOLDERS}
        if source.revisions.declined - source.revisions.withheld:
            return Source(data, options, executor, source.revisions)
    return source


def _is_local(hint: str) -> bool:
    # A manifest may come from a stranger, and on Windows an absolute path can reach the network.
    return not (is_url(hint) or PureWindowsPath(hint).anchor or "\0" in hint)


def _in_data_folder(hints: list[str]) -> Iterator[list[Path]]:
    """The places to try below SPLITLOCK_DATA: each hint whole, and then with ever fewer of its folders."""
    folder = os.environ.get("SPLITLOCK_DATA")
    steps = [[step for step in re.split(r"[/\\:\0]", hint) if step not in ("", ".", "..")] for hint in hints]
    for skipped in range(min(map(len, steps)) if folder and not is_url(folder) else 0):
        yield [Path(folder or "", *path[skipped:]) for path in steps]


def locate(stored: StoredManifest, data: Any, options: ReadOptions, executor: Any, remedy: str = "") -> Source:
    """The data that the user names, or else what the manifest's hint points to on this machine."""
    if data is not None:
        return _source(stored, _in_recorded_order(stored, data), options, executor)
    hints = stored.document.dataset.path
    remedy = remedy or (
        f"Pass {flag('data', 'PATH')} to say where it is, or {flag('no_data', True)} to check the manifest alone."
    )
    if not hints or stored.path is None:
        raise MissingDataError("The manifest does not say where its data is: it was made from data in memory.", remedy)
    if remote := [hint for hint in hints if not _is_local(hint)]:
        problem = f"The data is at {printable(remote[0])}, which is read only if you name it."
    else:
        try:
            return _source(stored, [stored.path.parent / hint for hint in hints], options, executor)
        except MissingDataError as error:
            problem = error.problem
    for paths in _in_data_folder(hints):
        with suppress(MissingDataError):
            return _source(stored, paths, options, executor)
    if folder := os.environ.get("SPLITLOCK_DATA"):
        problem += f" It is not in SPLITLOCK_DATA ({printable(without_credentials(folder))}) either."
    raise MissingDataError(problem, remedy)


def data_of(manifest: object, data: Any, overrides: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The data and read options that were given, completed with those that a `Manifest` object came with."""
    # The loader is a layer above this one, so a Manifest is known by what it holds.
    if (access := getattr(manifest, "_access", None)) is None:
        return data, dict(overrides)
    own = dict(access.overrides)
    if data is None and (held := access.at_hand()) is not None:
        source, options = held
        data = source.locations or source.memory
        own |= {"root": options.root} if options.root else {}
    return data, own | dict(overrides)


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
