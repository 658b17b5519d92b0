"""One record for each format that is read. It holds all that other code knows of that format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileColumn:
    """A column that names files, and the column that holds the BLAKE3 of their bytes."""

    path: str
    content: str


@dataclass(frozen=True)
class Reader:
    name: str
    function: str = ""
    """Reads one file, as `module.function` in `readers/`. It is named, so that checking bytes imports no parser."""
    extensions: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    """The read options that it honours, besides those that apply to all data."""
    is_streamed: bool = False
    """Whether a file is read from start to end, so that it can be hashed in the same pass."""
    has_late_columns: bool = False
    """Whether a column may first appear in any row."""
    sample_extensions: tuple[str, ...] = ()
    """The extensions of files that are as often one sample as one shard of a table."""
    has_class_trees: bool = False
    """Whether files of this format in subfolders may be one sample each, sorted by class."""
    row_file: FileColumn | None = None
    """Set where each row is one file."""


FILES = Reader("files", options=("pattern",), row_file=FileColumn("path", "content"))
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
            ("encoding",),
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
        FILES,
    )
}
BY_EXTENSION = {extension: reader for reader in READERS.values() for extension in reader.extensions}
