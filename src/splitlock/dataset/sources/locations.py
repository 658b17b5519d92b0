"""What the user gives as data: paths, paths or tables named by part, or a folder that holds the parts."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from splitlock.dataset.formats import BY_EXTENSION
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import is_litter, is_url, reading, shown
from splitlock.dataset.sources.layout import split_name
from splitlock.dataset.sources.yolo import yolo_layout
from splitlock.errors import OptionError
from splitlock.phrases import flag, names
from splitlock.rows import in_part_order, part_name

_USUAL_PART = re.compile(
    r"(?:instances_)?(train|training|val|valid|validation|dev|test|testing)(?:[0-9]{4}|-[0-9]+-of-[0-9]+)?",
    re.IGNORECASE,
)


class NamedPaths(list[tuple[str, str]]):
    """Paths with the part of each. Unlike in a dict, a part may have several."""


def tables_by_part(data: object) -> dict[str, Any]:
    """The members of a `DatasetDict`, or of a dict of frames. Empty for any other data."""
    is_parts = isinstance(data, Mapping) and all(
        framework_of(table) and (hasattr(table, "columns") or hasattr(table, "features")) for table in data.values()
    )
    return {str(name): table for name, table in data.items()} if is_parts and isinstance(data, Mapping) else {}


def _is_location(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _items(data: object) -> list[tuple[str | None, str]]:
    """Each path in `data`, with the part that it is named for. Empty for data in memory."""
    if isinstance(data, NamedPaths):
        return list(data)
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
    """The pairs in train=a.csv test=b.csv, or in such a dict. Tables in memory have an empty path."""
    if len(tables := tables_by_part(data)) > 1:
        return [(name, "") for name in tables]
    items = _items(data)
    named = [(name, path) for name, path in items if name is not None]
    if 0 < len(named) < len(items):
        raise OptionError("Name every file by its part, as in train=a.csv test=b.csv, or none of them.")
    return named


def locations_of(data: object) -> list[str]:
    """The absolute paths or URLs that `data` names. Empty for data in memory."""
    return [path if is_url(path) else absolute(path) for _, path in _items(data)]


def absolute(path: str) -> str:
    """Links stay as typed, since they may point elsewhere on another machine. Only `..` follows the link before it."""
    steps = Path(os.path.expanduser(path)).absolute().parts  # noqa: PTH111
    settled = max((place + 1 for place, step in enumerate(steps) if step == ".."), default=1)
    return str(Path(os.path.realpath(Path(*steps[:settled])), *steps[settled:]))


def below(path: Path, folder: Path) -> str | None:
    """The way down from `folder` to `path`, if there is one. The disk is asked, since it may ignore letter case."""
    for above in (path, *path.parents):
        with suppress(OSError):
            if above == folder or above.samefile(folder):
                return path.relative_to(above).as_posix()
    return None


def _entries_by_part(folder: Path) -> tuple[list[tuple[str, Path]], list[str]]:
    """The subfolders or tables that are named after a part, and the names of the others."""
    with reading(str(folder)):
        entries = sorted(entry for entry in folder.iterdir() if not is_litter(entry.name))
    if (folder / "dataset_dict.json").exists():
        return [(entry.name, entry) for entry in entries if entry.is_dir()], []
    named, others = [], []
    for entry in entries:
        stem, extension, _ = (entry.name, "", None) if entry.is_dir() else split_name(entry.name)
        if (match := _USUAL_PART.fullmatch(stem)) is not None:
            named.append((match[1], entry))
        elif entry.is_dir() or extension in BY_EXTENSION:
            others.append(entry.name)
    return named, others


def with_parts(data: Any) -> Any:
    """A folder that holds train, val and test, as if each had been named by its part. Other data is left as it is."""
    locations = locations_of(data)
    if len(locations) != 1 or named_locations(data) or is_url(locations[0]):
        return data
    if yolo_layout(locations[0], ReadOptions()):
        raise OptionError(
            f"{shown(locations[0])} is YOLO data, whose parts are in a column. Pass {flag('column', 'split')}."
        )
    if not os.path.isdir(folder := Path(locations[0])):  # noqa: PTH112
        return data
    is_coco = any(folder.glob("annotations/instances_*.json"))
    named, others = _entries_by_part(folder / "annotations" if is_coco else folder)
    if len({part_name(name) for name, _ in named}) < 2:
        return data
    if others and not is_coco:
        raise OptionError(
            f"{shown(locations[0])} holds {names(others, 3)} beside its parts. Name each part, as in "
            f"{named[0][0]}={shown(str(named[0][1]))}."
        )
    order = in_part_order(dict.fromkeys(part_name(name) for name, _ in named))
    return NamedPaths(
        sorted(((name, str(path)) for name, path in named), key=lambda pair: order.index(part_name(pair[0])))
    )
