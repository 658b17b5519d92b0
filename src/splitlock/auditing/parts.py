"""Parts that come without a manifest: files or tables named by part, or a folder that holds them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from splitlock.auditing.options import AuditOptions
from splitlock.auditing.planning import Planner
from splitlock.auditing.scanning import Scanned
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.formats import BY_EXTENSION
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.readers.pieces import Piece
from splitlock.dataset.row_reader import RowReader
from splitlock.dataset.sources.files import is_url
from splitlock.dataset.sources.layout import compression_of, split_name
from splitlock.dataset.sources.locations import NamedPaths, locations_of, named_locations, tables_by_part, with_parts
from splitlock.dataset.sources.source import Source
from splitlock.dataset.sources.yolo import yolo_layout
from splitlock.errors import DataError, OptionError
from splitlock.identity.columns import Identity
from splitlock.limits import MAX_PARTS
from splitlock.locking.roles import Roles
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.packing import pack_splits
from splitlock.phrases import names, quoted
from splitlock.rows import Array, Draw, Rows, Span, in_part_order, is_part_name, part_name

_HOW = "Give a manifest, a folder that holds train and test, or each part by name, as in train=a.csv test=b.csv."
_YOLO_PARTS = "split"
_SMALL_FILES, _KEPT_BYTES = 64 << 20, 256 << 20
_TEXT_BYTES = 32
"""A column with more bytes than this in a row is likely to be read again, for its text."""


class _UnevenDataset(Dataset):
    """Files that need not have the same columns. Small ones that hold text are decoded once for all passes."""

    _pieces: list[tuple[int, Piece]] | None = None
    _room = _KEPT_BYTES

    @property
    def _has_late_columns(self) -> bool:
        return True

    def _remembering(self, piece: Piece) -> Piece:
        kept: list[Table] = []

        def load() -> Iterable[Table]:
            if kept or self._room <= 0:
                return kept or piece.load()
            first = list(islice(tables := iter(piece.load()), 1))
            if not any(column.nbytes > _TEXT_BYTES * len(column) for table in first for column in table.columns):
                return chain(first, tables)
            kept[:] = [*first, *tables]
            self._room -= sum(table.nbytes for table in kept)
            return kept

        return replace(piece, load=load)

    def _as_stored(self, hashing: bool = False) -> Iterator[tuple[int, Piece]]:
        files = self.source.files
        is_small = sum(file.size for file in files) <= _SMALL_FILES and not any(map(compression_of, files))
        if hashing or self.source.executor or self.source.reader or not files or not is_small:
            return super()._as_stored(hashing)
        self._pieces = self._pieces or [(origin, self._remembering(piece)) for origin, piece in super()._as_stored()]
        return iter(self._pieces)

    def pieces(self) -> Iterator[tuple[int, Piece]]:
        return ((origin, replace(piece, file=None)) for origin, piece in super().pieces())


def _paths_in(data: Any) -> list[str]:
    """The paths that one part is given by. A list of texts has none, though other functions would take it for paths."""
    items = data if isinstance(data, list | tuple) else [data]
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    first = os.fspath(items[0])
    is_table = split_name(first)[1] in BY_EXTENSION
    is_path = items is not data or is_table or isinstance(items[0], os.PathLike) or os.path.exists(first)  # noqa: PTH110
    return list(map(os.fspath, items)) if is_path else []


def _as_table(name: str, data: Any, read: ReadOptions, ignored: tuple[str, ...]) -> Any:
    if data is None:
        raise OptionError(f"The part {quoted(name)} is None. Give a path or a table, or leave it out.")
    if isinstance(data, list | tuple) and data and isinstance(data[0], str) and not _paths_in(data):
        data = {"text": data}
    if tables_by_part({name: data}):
        return data
    source = Source(data, read)
    if source.reader:
        raise OptionError(f"{name} is a folder of files, and another part is in memory. Give a path for every part.")
    return RowReader(Dataset(source, read, ignored=ignored), {}).table(None)


def open_parts(data: Any, read: ReadOptions, ignored: tuple[str, ...], executor: Any) -> tuple[Dataset, list[str]]:
    """Return all parts as one dataset, and the part of each location. YOLO data has its parts in a column instead."""
    if isinstance(data, Mapping) and all(paths := list(map(_paths_in, data.values()))):
        data = NamedPaths((str(name), path) for name, held in zip(data, paths, strict=True) for path in held)
    elif isinstance(data, Mapping):
        data = {name: _as_table(str(name), held, read, ignored) for name, held in data.items()}
    locations = locations_of(data)
    is_yolo = len(locations) == 1 and not is_url(locations[0]) and yolo_layout(locations[0], read) is not None
    data = data if is_yolo else with_parts(data)
    parts = [part_name(name) for name, _ in named_locations(data)]
    if not is_yolo and not 2 <= len(set(parts)) <= MAX_PARTS:
        raise OptionError(f"An audit compares from 2 to {MAX_PARTS} parts, and {len(set(parts))} were named. {_HOW}")
    if odd := [part for part in parts if not is_part_name(part)]:
        raise OptionError(f"{names(odd)} cannot name a part. Use a word such as train or test_2.")
    dataset = _UnevenDataset(Source(data, read, executor), read, ignored=ignored)
    if dataset.source.files or read.files:
        dataset.check_options_apply()
    return dataset, parts


def _split(found: Scan, codes: Array, parts: list[str]) -> SplitSet:
    codes = codes.astype(np.int16)
    codes[found.dropped] = -1
    rows: dict[str, Rows] = {}
    for part in in_part_order(set(parts)):
        held = np.flatnonzero(np.array([*(own == part for own in parts), False])[codes])
        if not len(held):
            raise DataError(f"The part {quoted(part)} has no rows. Give it some, or leave it out.")
        rows[part] = Span(int(held[0]), int(held[-1]) + 1) if held[-1] - held[0] < len(held) else held
    packed = pack_splits([Draw("parts", rows)], found.rows, found.dropped, plain=False)
    return SplitSet.of_packed(packed, found.rows, found.dropped)


def scan_parts(dataset: Dataset, parts: list[str], options: AuditOptions) -> Scanned:
    roles = Roles(Identity.of_dataset(dataset, None), part_columns=() if parts else (_YOLO_PARTS,))
    planner = Planner(options, roles, None, None, bool(parts))
    ignored = frozenset(dataset.column(name, "ignore") for name in options.ignore)
    found = scan(dataset, planner.extend(dataset, ScanPlan({}, dataset.spelling, ignored)))
    if parts:
        splits = _split(found, np.repeat(np.arange(len(parts)), found.rows_by_location), parts)
        return Scanned(splits, found, planner, ignored, parts)
    levels = found.values[_YOLO_PARTS].levels
    held = [part_name(name) for name in levels.text.to_pylist()]
    if len(held) < 2 or not all(map(is_part_name, held)):
        raise OptionError(f"The images of {dataset.source.shown} are not divided into parts. {_HOW}")
    return Scanned(_split(found, levels.codes, held), found, planner, ignored, [])


def is_manifest_path(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike) or named_locations(given) or os.path.isdir(given):  # noqa: PTH112
        return False
    extension = split_name(os.fspath(given))[1]
    return extension == ".json" or extension not in {*BY_EXTENSION, ".yaml", ".yml"}
