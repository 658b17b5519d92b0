"""Exporting each part as a data file, or as a tree of links to a folder's files."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.sources.files import is_litter
from splitlock.dataset.table import read_table
from splitlock.errors import OptionError, OutputError
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import names
from splitlock.rows import is_part_name

_LISTING = ".splitlock-export"


def _contents(folder: Path) -> list[str]:
    paths = (Path(root, name) for root, _, files in os.walk(folder) for name in files if not is_litter(name))
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def check_is_replaceable(folder: Path) -> None:
    """Even --force replaces only what an export wrote."""
    try:
        written = set(json.loads((folder / _LISTING).read_bytes()))
    except (OSError, ValueError, TypeError):
        written = set()
    others = [name for name in _contents(folder) if name not in written]
    if others or (not written and any(folder.iterdir())):
        raise OutputError(
            f"{folder} holds {names(others, 3) or 'hidden files'}, which no export wrote, and is never replaced. "
            "Choose a new folder."
        )


def _link(location: str, link: Path, final: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        link.symlink_to(os.path.relpath(location, final.parent))
    except (OSError, ValueError):  # Windows allows links only in developer mode
        shutil.copyfile(location, link)


def _write_part(table: Table, dataset: Dataset, stem: Path) -> None:
    if not dataset.readers or any("sep" not in reader.options for reader in dataset.readers):
        from pyarrow import parquet

        parquet.write_table(table, f"{stem}.parquet")
        return
    sep, header = (dataset.sep or ",")[0], dataset.options.header is not False
    path = f"{stem}.tsv" if sep == "\t" else f"{stem}.csv"
    try:
        # Arrow quotes either every text or none. A lone empty cell needs quotes to be a row.
        quoting = "none" if table.num_columns > 1 else "needed"
        pyarrow.csv.write_csv(
            table, path, pyarrow.csv.WriteOptions(include_header=header, delimiter=sep, quoting_style=quoting)
        )
    except pa.ArrowInvalid:
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(include_header=header, delimiter=sep))


def write_parts(stored: StoredManifest, dataset: Dataset, draft: Path, final: Path) -> None:
    source, splits = dataset.source, stored.document.splits
    if source.row_file and source.files[0].is_remote:
        raise OptionError("Remote files cannot be linked. Use --to table, which lists their paths.")
    table = None if source.row_file else read_table(dataset, None)
    final = Path(os.path.realpath(final))
    # A split's name may come from a stranger, and here it becomes a path.
    is_safe = all(is_part_name(split.name) for split in splits)
    for position, split in enumerate(splits):
        folder = Path() if len(splits) == 1 else Path(split.name if is_safe else f"split-{position}")
        (draft / folder).mkdir(parents=True)
        for part in split.sizes:
            rows = stored.splits.indices(position, part)
            if table is not None:
                _write_part(buffers.take(table, rows), dataset, draft / folder / part)
                continue
            if len(np.unique(rows)) < len(rows):
                raise OptionError("A folder cannot hold one file twice, as this bootstrap does. Use --to table.")
            for file in (source.files[row] for row in rows.tolist()):
                _link(file.location, draft / folder / part / file.name, final / folder / part / file.name)
    (draft / _LISTING).write_text(json.dumps(_contents(draft)), "ascii")
