"""One record for each format that is read. It holds all that other code knows of that format."""

from collections.abc import Iterable
from typing import NamedTuple


class FileColumn(NamedTuple):
    """A column that names files, and the column that holds the BLAKE3 of their bytes."""

    path: str
    content: str

    @classmethod
    def named(cls, path: str) -> "FileColumn":
        """A column that --files names."""
        return cls(path, f"{path}:content")


class Reader(NamedTuple):
    name: str
    function: str = ""
    """Reads one file, as `module.function` in `readers/`. It is named, so that checking bytes imports no parser."""
    extensions: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    """The read options that it honours, besides those that apply to all data."""
    is_streamed: bool = False
    """Whether a file is read from start to end, so that it can be hashed in the same pass."""
    reads_all_files: bool = False
    """Whether the function is given the whole `Source` instead, because a row is not within one file."""
    has_late_columns: bool = False
    """Whether a column may first appear in any row."""
    sample_extensions: tuple[str, ...] = ()
    """The extensions of files that are as often one sample as one shard of a table."""
    has_class_trees: bool = False
    """Whether files of this format in subfolders may be one sample each, sorted by class."""
    row_file: FileColumn | None = None
    """Set where each row is one file, which its path identifies."""
    path_columns: tuple[str, ...] = ()
    """The columns that say only where that file is."""
    pattern_column: str | None = None
    """The column that --pattern searches."""


_FILE = FileColumn("path", "content")
_PATH_COLUMNS = ("path", "folder", "stem")
FILES = Reader(
    "files",
    "folder.read_folder",
    reads_all_files=True,
    row_file=_FILE,
    path_columns=_PATH_COLUMNS,
    pattern_column="path",
)
COCO = Reader(
    "coco", "coco.read_coco", options=("images",), row_file=_FILE, path_columns=_PATH_COLUMNS, pattern_column="path"
)
YOLO = Reader(
    "yolo",
    "yolo.read_yolo",
    reads_all_files=True,
    row_file=_FILE,
    path_columns=(*_PATH_COLUMNS, "split"),
    pattern_column="path",
)
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
READERS = {
    reader.name: reader
    for reader in (
        Reader(
            "csv",
            "delimited.read_delimited",
            (".csv", ".tsv", ".tab", ".psv"),
            ("tsv",),
            ("sep", "quote", "decimal", "encoding", "skip_rows", "header"),
            is_streamed=True,
            has_class_trees=True,
        ),
        Reader("parquet", "columnar.read_parquet", (".parquet", ".pq", ".parq")),
        Reader(
            "json",
            "records.read_json",
            (".jsonl", ".ndjson", ".json"),
            ("jsonl", "ndjson"),
            ("encoding", "records"),
            is_streamed=True,
            has_late_columns=True,
            sample_extensions=(".json",),
        ),
        Reader("arrow", "columnar.read_arrow", (".arrow", ".feather", ".ipc", ".arrows"), ("feather",)),
        Reader("npy", "arrays.read_npy", (".npy",), sample_extensions=(".npy",)),
        Reader("npz", "arrays.read_npz", (".npz",), sample_extensions=(".npz",)),
        Reader(
            "xlsx",
            "workbook.read_workbook",
            _WORKBOOKS,
            (),
            ("skip_rows", "header", "sheet"),
            sample_extensions=_WORKBOOKS,
        ),
        Reader(
            "lines",
            "lines.read_lines",
            (),
            ("libsvm",),
            ("encoding", "skip_rows"),
            is_streamed=True,
            pattern_column="text",
        ),
        Reader("arff", "arff.read_arff", (".arff",), (), ("encoding",), is_streamed=True, sample_extensions=(".arff",)),
        COCO,
        YOLO,
        FILES,
    )
}
BY_EXTENSION = {extension: reader for reader in READERS.values() for extension in reader.extensions}


def file_columns_of(reader: Reader | None, named: Iterable[str], images: object) -> tuple[FileColumn, ...]:
    """The file columns of a dataset, given its format and the options --files and --no-images."""
    if reader and reader.row_file and images is not False:
        return (reader.row_file,)
    return tuple(map(FileColumn.named, dict.fromkeys(named)))
