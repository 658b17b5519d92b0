"""Writing some rows of a table in the format that they came in."""

import csv
import json
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.csv

from splitlock.dataset.arrow_rows import take_rows
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.options import WHITESPACE
from splitlock.dataset.readers.arff import header_and_rows
from splitlock.dataset.readers.columnar import stored_schema
from splitlock.dataset.readers.delimited import bodies, spelled_rows
from splitlock.dataset.readers.lines import example_lines
from splitlock.dataset.readers.pieces import Reading, numbered_lines, text_blocks
from splitlock.dataset.readers.records import is_document, read_document, records_in
from splitlock.dataset.row_reader import RowReader
from splitlock.dataset.sources.layout import extension_of, partitions_of
from splitlock.errors import DataError
from splitlock.interop.gathering import gather
from splitlock.phrases import quoted
from splitlock.rows import Array, Indices

Outputs = Mapping[Path, Indices]
"""Files to write, each with its rows."""


@dataclass(frozen=True)
class TableWriter:
    extension: str
    write: Callable[[Outputs], None]
    keeps_partitions: bool = True
    """Whether the columns that come from folder names, such as year=2024, are written with the rows."""


def _each(write: Callable[[Indices, Path], None]) -> Callable[[Outputs], None]:
    def write_all(outputs: Outputs) -> None:
        for path, rows in outputs.items():
            write(rows, path)

    return write_all


def _readings(dataset: Dataset) -> Iterator[Reading]:
    files = dataset.source.files
    return (
        Reading(file, dataset.options, None, True, dataset.source.revisions, is_one_of_several=len(files) > 1)
        for file in files
        if file.size or file.is_remote
    )


def _ended(lines: Iterable[str]) -> list[str]:
    return [line if line.endswith(("\n", "\r")) else line + "\n" for line in lines]


def _of_lines(extension: str, head: list[str], batches: Callable[[], Iterable[list[str]]], total: int) -> TableWriter:
    def write(outputs: Outputs) -> None:
        gather("".join(_ended(head)).encode(), map(buffers.strings, map(_ended, batches())), total, outputs)

    return TableWriter(extension, write, keeps_partitions=False)


def json_text(value: Any) -> bytes:
    # Half of a surrogate pair can only be written as the escape that it was read from.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def _holds_document(reading: Reading) -> bool | None:
    """None for a blank file."""
    first = next(text_blocks(reading), b"").removeprefix(BOM_UTF8)
    return is_document(reading, first) if first.strip() else None


def _records(reading: Reading) -> list[dict[str, Any]]:
    return records_in(read_document(reading), reading.file, reading.options.records)


def _json(dataset: Dataset, extension: str, total: int) -> TableWriter:
    """JSON Lines stay the same lines. An array stays an array, within the first file's object if it had one."""
    readings = [(reading, _holds_document(reading)) for reading in _readings(dataset)]

    def batches() -> Iterator[list[str]]:
        for reading, is_whole in readings:
            if is_whole:
                yield [json_text(record).decode() for record in _records(reading)]
            else:
                yield from ([line for _, line in batch] for batch in numbered_lines(reading))

    documents = [reading for reading, is_whole in readings if is_whole]
    if not documents or any(is_whole is False for _, is_whole in readings):
        return _of_lines(".jsonl" if extension == ".json" else extension, [], batches, total)
    document = read_document(documents[0])
    own = records_in(document, documents[0].file, dataset.options.records)
    records = [*own, *(record for reading in documents[1:] for record in _records(reading))]

    def write(rows: Indices, path: Path) -> None:
        own[:] = [records[row] for row in rows.tolist()]
        path.write_bytes(json_text(document))

    return TableWriter(extension, _each(write), keeps_partitions=False)


def _lines(dataset: Dataset, extension: str, total: int) -> TableWriter:
    return _of_lines(extension, [], lambda: chain.from_iterable(map(example_lines, _readings(dataset))), total)


def _arff(dataset: Dataset, extension: str, total: int) -> TableWriter:
    headers, rows = zip(*map(header_and_rows, _readings(dataset)), strict=True)
    declared = {
        tuple(line.strip() for _, line in header if line.lstrip().lower().startswith("@attr")) for header in headers
    }
    if len(declared) > 1:
        return _parquet(dataset, extension, total)
    head = [line for _, line in headers[0]]
    return _of_lines(extension, head, lambda: ([line for _, line in own] for own in rows), total)


def _delimited(dataset: Dataset, extension: str, total: int) -> TableWriter:
    """The same lines, unless the shards differ in their columns or separators, or their folders add columns."""
    if dataset.options.sep == WHITESPACE:
        header = dataset.options.header is not False
        files = [[line for lines in example_lines(reading) for line in lines] for reading in _readings(dataset)]
        lines = [line for own in files for line in own[header:]]
        if len(lines) == total and len({tuple(own[0].split()) for own in files if header}) <= 1:
            return _of_lines(extension, files[0][:header], lambda: [lines], total)
        return _rewritten(dataset)
    starts = (next(bodies(reading)) for reading in _readings(dataset))
    first = next(starts)
    head, dialect, names = first.header, first.dialect, first.names
    if any(map(partitions_of, dataset.source.files)) or any(
        (body.dialect, body.names) != (dialect, names) for body in starts
    ):
        return _rewritten(dataset)

    def write(outputs: Outputs) -> None:
        gather(head, map(spelled_rows, chain.from_iterable(map(bodies, _readings(dataset)))), total, outputs)

    return TableWriter(".tsv" if dialect.sep[0] == "\t" else ".csv", write)


def _rewritten(dataset: Dataset) -> TableWriter:
    table, header = RowReader(dataset, None).table(None), dataset.options.header is not False
    sep = "\t" if dataset.sep == WHITESPACE else (dataset.sep or ",")[0]
    options = partial(pyarrow.csv.WriteOptions, include_header=header, delimiter=sep)
    has_blank_line = table.num_columns == 1 and buffers.matches(buffers.whole(table.column(0)), r"\s*").any()

    def write(rows: Indices, path: Path) -> None:
        part = take_rows(table, rows)
        try:
            # Arrow quotes either every text or none. A lone empty cell needs quotes to be a row.
            pyarrow.csv.write_csv(part, str(path), options(quoting_style="needed" if has_blank_line else "none"))
        except pa.ArrowInvalid:
            pyarrow.csv.write_csv(part, str(path), options())

    def write_with_own_quote(rows: Indices, path: Path) -> None:
        """Arrow knows only the double quote."""
        quote = None if dataset.options.quote == "none" else dataset.options.quote
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(
                file, delimiter=sep, quotechar=quote, quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
            )
            try:
                writer.writerows([table.column_names] * header)
                for batch in take_rows(table, rows).to_batches(1 << 16):
                    writer.writerows(zip(*batch.to_pydict().values(), strict=True))
            except csv.Error:
                raise DataError(
                    f"A cell of {dataset.source.shown} cannot be written between {quoted(sep)} without quotes. "
                    "Save the shards with one separator, or get the rows from read()."
                ) from None

    is_usual = dataset.options.quote in (None, '"')
    return TableWriter(".tsv" if sep == "\t" else ".csv", _each(write if is_usual else write_with_own_quote))


def _typed_table(dataset: Dataset) -> Table:
    """With the source's notes on its columns: the names of classes, and types such as pandas' integers with gaps."""
    table, formats = RowReader(dataset, None).table(None), {reader.name for reader in dataset.readers}
    if formats not in ({"parquet"}, {"arrow"}):
        return table
    schema = stored_schema(dataset.source.files[0], formats == {"parquet"})
    notes = {key: note for key, note in (schema.metadata or {}).items() if key in (b"huggingface", b"geo")}
    with suppress(ValueError, TypeError, LookupError):
        # An index describes the whole table, and a named one has become a column.
        columns = [one for one in schema.pandas_metadata["columns"] if one["field_name"] in table.column_names]
        notes[b"pandas"] = json.dumps({**schema.pandas_metadata, "columns": columns, "index_columns": []}).encode()
    return table.replace_schema_metadata(notes or None)


def _parquet(dataset: Dataset, extension: str, total: int) -> TableWriter:
    from pyarrow import parquet

    table = _typed_table(dataset)
    return TableWriter(".parquet", _each(lambda rows, path: parquet.write_table(take_rows(table, rows), path)))


def _arrow(dataset: Dataset, extension: str, total: int) -> TableWriter:
    table = _typed_table(dataset).unify_dictionaries()
    with dataset.source.files[0].open() as stream:
        new = pa.ipc.new_file if stream.read(6) == b"ARROW1" else pa.ipc.new_stream

    def write(rows: Indices, path: Path) -> None:
        with new(str(path), table.schema) as writer:
            writer.write_table(take_rows(table, rows))

    return TableWriter(extension, _each(write))


def _arrays(dataset: Dataset, extension: str, total: int) -> TableWriter:
    is_archive = dataset.readers[0].name == "npz"
    shards: list[dict[str, Array]] = []
    for file in dataset.source.files:
        with file.open() as stream:
            loaded = np.load(stream, allow_pickle=False)
            shards.append(dict(loaded) if is_archive else {"": loaded})
    shapes = {tuple((name, array.dtype, array.shape[1:]) for name, array in shard.items()) for shard in shards}
    if len(shapes) > 1:
        return _parquet(dataset, extension, total)
    arrays = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}

    def write(rows: Indices, path: Path) -> None:
        chosen: dict[str, Any] = {name: array[rows] for name, array in arrays.items()}
        with path.open("wb") as file:
            np.savez(file, **chosen) if is_archive else np.save(file, chosen[""])

    return TableWriter(extension, _each(write), keeps_partitions=False)


_WRITERS = {
    "csv": _delimited,
    "json": _json,
    "lines": _lines,
    "arff": _arff,
    "arrow": _arrow,
    "npy": _arrays,
    "npz": _arrays,
}


def table_writer(dataset: Dataset, total: int) -> TableWriter:
    """`total` is the number of rows. Spreadsheets, data in memory and shards of several formats become Parquet."""
    options = dataset.options.model_copy(update={"files": (), "pattern": None})
    stored = Dataset(dataset.source, options, ignored=dataset.ignored, allow_ambiguous=True)
    formats = {reader.name for reader in stored.readers}
    if len(formats) != 1:
        return _parquet(stored, "", total)
    extension = extension_of(stored.source.files[0])
    is_plain = extension[1:].isalnum() and extension.isascii()
    return _WRITERS.get(formats.pop(), _parquet)(stored, extension if is_plain else ".txt", total)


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
