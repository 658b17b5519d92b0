"""What looks like a dataset that can be read, and is not. Each is refused by its name."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from splitlock.dataset.sources.files import File, glob_root, is_url, shown
from splitlock.errors import DataError

_POINTER = b"version https://git-lfs.github.com/spec/"
# A pointer is three lines, of which only the size varies in length. Its line ends may be CRLF.
_POINTER_SIZES = range(126, 142)

_LOADING = {
    "an HDF5 file": "{name: file[name][:] for name in file}, with file = h5py.File(path)",
    "a SQLite database": "pandas.read_sql(query, sqlite3.connect(path))",
    "a zarr store": "{name: array[:] for name, array in zarr.open_group(path).arrays()}",
    "a Delta table": "deltalake.DeltaTable(path).to_pyarrow_table()",
    "a Hudi table": "pyarrow.Table.from_batches(hudi.HudiTable(path).read_snapshot())",
    "an Iceberg table": "catalog.load_table(name).scan().to_arrow(), with pyiceberg",
    "a CoNLL file": "a list with one dict for each sentence",
}
_BY_EXTENSION = {
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".h5ad"), "an HDF5 file"),
    **dict.fromkeys((".sqlite", ".sqlite3"), "a SQLite database"),
    **dict.fromkeys((".conll", ".conllu", ".iob", ".iob2"), "a CoNLL file"),
}
_BY_START = {b"\x89HDF\r\n": "an HDF5 file", b"SQLite format 3\0": "a SQLite database", b"-DOCSTART-": "a CoNLL file"}
_BY_MARKER = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    **dict.fromkeys((".zarray", ".zgroup", "zarr.json"), "a zarr store"),
}
_BY_TRACE = {
    "/_delta_log/": "a Delta table",
    "/metadata/snap-": "an Iceberg table",
    **dict.fromkeys(("/zarr.json\0", ".zarr/"), "a zarr store"),
}
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>])", re.IGNORECASE)


def not_read(location: str, what: str) -> DataError:
    why = ", whose files also hold deleted rows" if what.endswith("table") else ", which is not read"
    return DataError(
        f"{shown(location)} is {what}{why}. Save its rows as Parquet, or lock them from Python: "
        f"splitlock.create(rows, ...), where rows is {_LOADING[what]}."
    )


def _marked(folder: Path) -> str | None:
    if next(folder.glob("metadata/*.metadata.json"), None):
        return "an Iceberg table"
    return next((what for marker, what in _BY_MARKER.items() if os.path.lexists(folder / marker)), None)


def store_error(location: str, files: Sequence[File]) -> DataError | None:
    """The error for a folder that is a store, or a part of one."""
    if not files[0].name:
        return None
    if not is_url(location):
        folder = Path(location if os.path.lexists(location) else glob_root(location))
        # The user may have named the folder of a partition, or Iceberg's folder of data.
        while not (what := _marked(folder)) and ("=" in folder.name or folder.name == "data"):
            folder = folder.parent
        if what:
            return not_read(str(folder), what)
    listing = "".join(f"/{file.name}\0" for file in files)
    return next((not_read(location, what) for trace, what in _BY_TRACE.items() if trace in listing), None)


def start_error(file: File, extension: str, start: bytes) -> DataError | None:
    """The error for a file that would be read as delimited text only because nothing else claims it."""
    if what := _BY_EXTENSION.get(extension) or next(
        (_BY_START[key] for key in _BY_START if start.startswith(key)), None
    ):
        return not_read(file.location, what)
    if _WEB_PAGE.match(start):
        return DataError(
            f"{file.shown} is a web page, such as the index page of a folder, and not the data. "
            "Give the address of each data file, or a pattern such as URL/*.csv."
        )
    return None


def check_no_pointer(files: Iterable[File], sizes: range = _POINTER_SIZES) -> None:
    """Among many files, only those with the size of a plain pointer are opened."""
    for file in files:
        if file.size in sizes:
            with file.open() as stream:
                if stream.read(len(_POINTER)) == _POINTER:
                    raise DataError(f"{file.shown} is a Git LFS pointer, not the data. Run: git lfs pull")
