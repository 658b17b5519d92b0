"""Writing some rows of a table in the format that they came in."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.csv

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.options import WHITESPACE
from splitlock.dataset.readers.arff import header_and_rows
from splitlock.dataset.readers.lines import example_lines
from splitlock.dataset.readers.pieces import Reading, numbered_lines, text_blocks
from splitlock.dataset.readers.records import is_document, read_document, records_in
from splitlock.dataset.sources.layout import extension_of, partitions_of
from splitlock.dataset.table import read_table
from splitlock.rows import Array, Indices


@dataclass(frozen=True)
class TableWriter:
    extension: str
    write: Callable[[Indices, Path], None]
    keeps_partitions: bool = True
    """Whether the columns that come from folder names, such as year=2024, are written with the rows."""


def _readings(dataset: Dataset) -> Iterator[Reading]:
    files = dataset.source.files
    return (
        Reading(file, dataset.options, is_one_of_several=len(files) > 1)
        for file in files
        if file.size or file.is_remote
    )


def _of_lines(extension: str, head: list[str], lines: list[str]) -> TableWriter:
    def write(rows: Indices, path: Path) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            chosen = (*head, *(lines[row] for row in rows.tolist()))
            file.writelines(line if line.endswith(("\n", "\r")) else line + "\n" for line in chosen)

    return TableWriter(extension, write, keeps_partitions=False)


def json_text(value: Any) -> bytes:
    # Half of a surrogate pair can only be written as the escape that it was read from.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def _json(dataset: Dataset, extension: str) -> TableWriter:
    """JSON Lines stay the same lines. An array stays an array, within the first file's object if it had one."""
    records: list[Any] = []
    documents = []
    has_lines = False
    for reading in _readings(dataset):
        first = next(text_blocks(reading), b"").removeprefix(b"\xef\xbb\xbf")
        if first.strip() and is_document(reading, first):
            documents.append(
                (document := read_document(reading), records_in(document, reading.file, reading.options.records))
            )
            records += documents[-1][1]
        else:
            records += (line for batch in numbered_lines(reading) for _, line in batch)
            has_lines = has_lines or bool(first.strip())
    if has_lines or not documents:
        lines = [record if isinstance(record, str) else json_text(record).decode() for record in records]
        return _of_lines(".jsonl" if extension == ".json" else extension, [], lines)

    def write(rows: Indices, path: Path) -> None:
        document, own = documents[0]
        own[:] = [records[row] for row in rows.tolist()]
        path.write_bytes(json_text(document))

    return TableWriter(extension, write, keeps_partitions=False)


def _lines(dataset: Dataset, extension: str) -> TableWriter:
    return _of_lines(
        extension, [], [line for one in _readings(dataset) for lines in example_lines(one) for line in lines]
    )


def _arff(dataset: Dataset, extension: str) -> TableWriter:
    headers, rows = zip(*map(header_and_rows, _readings(dataset)), strict=True)
    declared = {
        tuple(line.strip() for _, line in header if line.lstrip().lower().startswith("@attr")) for header in headers
    }
    if len(declared) > 1:
        return _parquet(dataset, extension)
    return _of_lines(extension, [line for _, line in headers[0]], [line for own in rows for _, line in own])


def _delimited(dataset: Dataset, extension: str) -> TableWriter:
    table, header = read_table(dataset, None), dataset.options.header is not False
    if dataset.sep == WHITESPACE:
        files = [[line for lines in example_lines(reading) for line in lines] for reading in _readings(dataset)]
        lines = [line for own in files for line in own[header:]]
        if len(lines) == len(table) and len({tuple(own[0].split()) for own in files if header}) <= 1:
            return _of_lines(extension, files[0][:header], lines)
    sep = "\t" if dataset.sep == WHITESPACE else (dataset.sep or ",")[0]

    has_blank_line = table.num_columns == 1 and buffers.matches(buffers.whole(table.column(0)), r"\s*").any()

    def write(rows: Indices, path: Path) -> None:
        part, options = (
            buffers.take(table, rows),
            partial(pyarrow.csv.WriteOptions, include_header=header, delimiter=sep),
        )
        try:
            # Arrow quotes either every text or none. A lone empty cell needs quotes to be a row.
            pyarrow.csv.write_csv(part, str(path), options(quoting_style="needed" if has_blank_line else "none"))
        except pa.ArrowInvalid:
            pyarrow.csv.write_csv(part, str(path), options())

    return TableWriter(".tsv" if sep == "\t" else ".csv", write)


def _typed_table(dataset: Dataset) -> Table:
    """With Hugging Face's description of the columns, which holds the names of classes."""
    features = (dataset.head[0][0].schema.metadata or {}).get(b"huggingface")
    return read_table(dataset, None).replace_schema_metadata({b"huggingface": features} if features else None)


def _parquet(dataset: Dataset, _: str) -> TableWriter:
    from pyarrow import parquet

    table = _typed_table(dataset)
    return TableWriter(".parquet", lambda rows, path: parquet.write_table(buffers.take(table, rows), path))


def _arrow(dataset: Dataset, extension: str) -> TableWriter:
    table = _typed_table(dataset).unify_dictionaries()
    with dataset.source.files[0].open() as stream:
        new = pa.ipc.new_file if stream.read(6) == b"ARROW1" else pa.ipc.new_stream

    def write(rows: Indices, path: Path) -> None:
        with new(str(path), table.schema) as writer:
            writer.write_table(buffers.take(table, rows))

    return TableWriter(extension, write)


def _arrays(dataset: Dataset, extension: str) -> TableWriter:
    is_archive = dataset.readers[0].name == "npz"
    shards: list[dict[str, Array]] = []
    for file in dataset.source.files:
        with file.open() as stream:
            loaded = np.load(stream, allow_pickle=False)
            shards.append(dict(loaded) if is_archive else {"": loaded})
    shapes = {tuple((name, array.dtype, array.shape[1:]) for name, array in shard.items()) for shard in shards}
    if len(shapes) > 1:
        return _parquet(dataset, extension)
    arrays = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}

    def write(rows: Indices, path: Path) -> None:
        chosen: dict[str, Any] = {name: array[rows] for name, array in arrays.items()}
        with path.open("wb") as file:
            np.savez(file, **chosen) if is_archive else np.save(file, chosen[""])

    return TableWriter(extension, write, keeps_partitions=False)


_WRITERS = {
    "csv": _delimited,
    "json": _json,
    "lines": _lines,
    "arff": _arff,
    "arrow": _arrow,
    "npy": _arrays,
    "npz": _arrays,
}


def table_writer(dataset: Dataset) -> TableWriter:
    """Spreadsheets, data in memory and shards of several formats become Parquet."""
    options = dataset.options.model_copy(update={"files": (), "pattern": None})
    stored = Dataset(dataset.source, options, ignored=dataset.ignored, allow_ambiguous=True)
    formats = {reader.name for reader in stored.readers}
    if len(formats) != 1:
        return _parquet(stored, "")
    extension = extension_of(stored.source.files[0])
    is_plain = extension[1:].isalnum() and extension.isascii()
    return _WRITERS.get(formats.pop(), _parquet)(stored, extension if is_plain else ".txt")


def partitions_of_rows(dataset: Dataset) -> Array | None:
    """For each row, the folders such as year=2024 that it lies in. None if there are none."""
    if not any(map(partitions_of, dataset.source.files)):
        return None
    folders: list[str] = []
    for _, piece in dataset.pieces():
        steps = (
            f"{quote(name, '')}={quote(value, '') or '__HIVE_DEFAULT_PARTITION__'}"
            for name, value in piece.constants.items()
        )
        folders += ["/".join(steps)] * sum(map(len, piece.tables()))
    return np.array(folders, object)
