"""Exporting each part in the form of its source: a table, a tree of links to files, or both."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.formats import COCO
from splitlock.dataset.sources.byte_hash import hash_file
from splitlock.dataset.sources.files import check_unchanged, find_files
from splitlock.dataset.sources.layout import split_name
from splitlock.errors import DataError, OptionError, OutputError
from splitlock.interop.detection import SplitWriter, coco_writer, yolo_writer
from splitlock.interop.links import Tree, is_absolute, plain_name
from splitlock.interop.tables import partitions_of_rows, table_writer
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import flag, names
from splitlock.rows import Indices, in_part_order, is_part_name

_LISTING = ".splitlock-export"


def _hash_of(path: Path) -> str:
    return hash_file(find_files(str(path), ())[0], sha256=False).blake3


def _contents(folder: Path, prefix: str = "") -> dict[str, str]:
    """Everything below a folder, hidden or not, each with a value that changes if it is replaced."""
    found = {}
    for entry in sorted(folder.iterdir()):
        name = prefix + entry.name
        if entry.is_symlink():
            found[name] = "link"
        elif entry.is_dir():
            found |= _contents(entry, f"{name}/") or {f"{name}/": "folder"}
        else:
            found[name] = _hash_of(entry) if entry.is_file() else "special"
    return found


def check_is_replaceable(folder: Path) -> None:
    """Even --force replaces only what an export wrote, and what has not been edited since."""
    try:
        listing = json.loads((folder / _LISTING).read_bytes())
        # The first release listed names alone.
        written = {**(listing if isinstance(listing, dict) else dict.fromkeys(listing)), _LISTING: None}
    except (OSError, ValueError, TypeError):
        written = {}
    present = _contents(folder) if written else dict.fromkeys(sorted(entry.name for entry in folder.iterdir()), "")
    emptied = {f"{above.as_posix()}/" for name in written for above in Path(name).parents}
    if others := [
        name for name, now in present.items() if written.get(name, "new") not in (now, None) and name not in emptied
    ]:
        raise OutputError(
            f"{folder} holds {names(others, 3)}, which no export wrote as it is now, and is never replaced. "
            "Move that away, or choose a new folder."
        )


def _folder_writer(dataset: Dataset, tree: Tree, is_by_part: bool) -> SplitWriter:
    files = dataset.source.files

    def write(folder: Path, parts: Mapping[str, Indices]) -> None:
        for part, rows in parts.items():
            for file in (files[row] for row in rows.tolist()):
                # The folder of the part that a file came from is no class.
                tree.link(file.location, folder / part, file.name.split("/", 1)[-1] if is_by_part else file.name)

    return write


def _table_writer(dataset: Dataset, tree: Tree, total: int) -> SplitWriter:
    """PART.csv, or a folder PART/ where the rows lie in partitions."""
    writer = table_writer(dataset, total)
    partitions = None if writer.keeps_partitions else partitions_of_rows(dataset)

    def write(folder: Path, parts: Mapping[str, Indices]) -> None:
        outputs = {}
        for part, rows in parts.items():
            if partitions is None:
                outputs[tree.new_file(folder, part + writer.extension)] = rows
                continue
            for below in dict.fromkeys(partitions[rows]):
                path = tree.new_file(folder / part, f"./{below}/part{writer.extension}")
                outputs[path] = rows[partitions[rows] == below]
        writer.write(outputs)

    return write


def _table_and_files_writer(dataset: Dataset, tree: Tree, total: int) -> SplitWriter:
    """A folder for each part, in which the table's unchanged names lead to the part's own files."""
    writer, source = table_writer(dataset, total), dataset.source
    if not writer.keeps_partitions and partitions_of_rows(dataset) is not None:
        raise OptionError(f"Rows in partition folders cannot be laid out with their files. Use {flag('to', 'table')}.")
    columns = [list(dataset.files_of_rows(file.path)) for file in dataset.file_columns]
    every = {name: plain_name(name) for column in columns for files in column for name, _ in files}
    # Where names start with ../, the table lies that many folders deep.
    depth = max((plain.split("/").count("..") for plain in every.values()), default=0)
    start = Path(source.start_of_names(dataset.options, source.files[0] if source.files else None))
    base = "/".join(start.parts[1:][len(start.parts) - 1 - depth :]) or "."
    absolute = [plain for plain in every.values() if is_absolute(plain)]
    try:
        common = os.path.commonpath([Path(plain).parent for plain in absolute]) if absolute else ""
    except ValueError:
        raise DataError(f"The files that {source.shown} names lie on different drives. Move them to one.") from None
    places = {
        name: os.path.relpath(plain, common) if is_absolute(plain) else f"{base}/{plain}"
        for name, plain in every.items()
    }
    stem = split_name(Path(source.files[0].shown).name)[0] if len(source.files) == 1 else "metadata"

    def write(folder: Path, parts: Mapping[str, Indices]) -> None:
        table = f"{base}/{stem}{writer.extension}"
        writer.write({tree.new_file(folder / part, table): rows for part, rows in parts.items()})
        for part, rows in parts.items():
            for name, location in dict.fromkeys(
                file for column in columns for row in rows.tolist() for file in column[row]
            ):
                tree.link(location, folder / part, places[name])

    return write


def _writer(stored: StoredManifest, dataset: Dataset, tree: Tree) -> SplitWriter:
    source = dataset.source
    if source.layout:
        return yolo_writer(source.layout, tree, stored.document.strategy.cover == "test")
    if source.reader is COCO:
        return coco_writer(dataset, tree)
    if source.row_file:
        return _folder_writer(dataset, tree, len(stored.document.dataset.sources) == len(source.locations) > 1)
    return (_table_and_files_writer if dataset.file_columns else _table_writer)(
        dataset, tree, stored.document.dataset.rows
    )


def write_parts(stored: StoredManifest, dataset: Dataset, draft: Path, final: Path) -> None:
    splits = stored.document.splits
    write = _writer(stored, dataset, Tree(draft, final))
    # A split's name may come from a stranger, and here it becomes a path.
    is_safe = all(is_part_name(split.name) for split in splits)
    for position, split in enumerate(splits):
        folder = Path() if len(splits) == 1 else Path(split.name if is_safe else f"split-{position}")
        (draft / folder).mkdir(parents=True)
        parts = {part: stored.splits.indices(position, part) for part in in_part_order(split.sizes)}
        if dataset.source.reader and any(len(np.unique(rows)) < len(rows) for rows in parts.values()):
            raise OptionError(
                f"A folder cannot hold one file twice, as this bootstrap does. Use {flag('to', 'table')}."
            )
        write(folder, parts)
    check_unchanged(dataset.source.files)
    (draft / _LISTING).write_text(json.dumps(_contents(draft)), "ascii")
