"""Parquet, and Arrow IPC files and streams (Feather)."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.canonical.encoding import simplified
from splitlock.dataset.readers.pieces import (
    BATCH_ROWS,
    Piece,
    Reading,
    batch_rows,
    column_names,
    in_memory,
    with_clean_names,
)
from splitlock.dataset.revisions import Revisions, Rule
from splitlock.dataset.sources.files import File

# A larger row group is streamed here and shared out in batches, so that it does not occupy one worker.
_LARGEST_TASK = 4_000_000


@contextmanager
def _native(file: File) -> Iterator[Any]:
    with file.open() as stream:
        if file.is_remote:
            yield stream
        else:
            with pa.OSFile(file.location) as native:
                yield native


def _without_saved_index(table: Table) -> Table:
    """pandas stores an unnamed index as a column and does not show it as one."""
    hidden = [name for name in table.column_names if name.startswith("__index_level_")]
    table = table.drop_columns(hidden) if hidden else table
    return with_clean_names(table)


def _parquet(source: Any, metadata: Any = None, int96: str = "ns") -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(
        source, metadata=metadata, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit=int96
    )


def _has_wide_times(source: Any, metadata: Any) -> bool:
    """Whether an INT96 time is outside the years that nanoseconds can count, as Spark's 9999-12-31 is."""
    leaves = (metadata.schema.column(place) for place in range(metadata.num_columns))
    names = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
    for batch in _parquet(source, metadata, "us").iter_batches(columns=names) if names else ():
        times = list(batch.columns)
        while times:
            values = times.pop()
            if pa.types.is_nested(values.type):
                times += values.flatten() if pa.types.is_struct(values.type) else [simplified(values).flatten()]
            elif pa.types.is_timestamp(values.type):
                micros = buffers.to_numpy(values, np.int64)[buffers.validity(values)]
                if (np.abs(micros) > 2**63 // 1000).any():
                    return True
    return False


def _range_index(schema: Any, rows: int, revisions: Revisions) -> tuple[str, range] | None:
    """pandas saves an index of evenly spaced integers as a note, and not as a column."""
    with suppress(ValueError, TypeError, LookupError, OverflowError):
        (index,) = schema.pandas_metadata["index_columns"]
        values = range(index["start"], index["stop"], index["step"])
        is_column = index["name"] is not None and str(index["name"]) not in schema.names and len(values) == rows
        if is_column and max(abs(values.start), abs(values.stop)) < 2**63 and revisions.apply(Rule.RANGE_INDEX):
            return str(index["name"]), values
    return None


def _shown(tables: Iterable[Table], index: tuple[str, range] | None, start: int) -> Iterator[Table]:
    """The tables with the columns that pandas shows. `start` is the first one's place in its file."""
    for table in tables:
        if index:
            values = index[1][start : start + len(table)]
            numbers = values.start + values.step * np.arange(len(values), dtype=np.int64)
            table = table.add_column(0, index[0], buffers.from_numpy(numbers))
        start += len(table)
        yield _without_saved_index(table)


def _row_groups(
    file: File,
    metadata: Any,
    groups: list[int],
    step: int,
    int96: str,
    index: tuple[str, range] | None,
    start: int,
    wanted: Collection[str] = (),
) -> Iterator[Table]:
    with _native(file) as source:
        parquet = _parquet(source, metadata, int96)
        stored = parquet.schema_arrow.names if wanted else []
        columns = [name for name in stored if name in wanted] if column_names(stored) == stored else []
        batches = parquet.iter_batches(step, groups, columns or None, use_threads=False)
        yield from _shown((pa.Table.from_batches([batch]) for batch in batches), index, start)


def read_parquet(reading: Reading) -> Iterator[Piece]:
    file, revisions = reading.file, reading.revisions
    with _native(file) as source:
        parquet = _parquet(source)
        metadata = parquet.metadata
        # Some writers leave the footer's count at 0.
        total = sum(metadata.row_group(place).num_rows for place in range(metadata.num_row_groups))
        if not total or (not metadata.num_rows and not revisions.apply(Rule.FOOTER_ROWS)):
            yield from in_memory(_without_saved_index(pa.Table.from_batches([], parquet.schema_arrow)))
            return
        int96 = "us" if _has_wide_times(source, metadata) and revisions.apply(Rule.WIDE_TIMES) else "ns"
        index = _range_index(parquet.schema_arrow, total, revisions)
    groups: list[int] = []
    start = rows = size = 0
    for place in range(metadata.num_row_groups):
        group = metadata.row_group(place)
        groups, rows, size = [*groups, place], rows + group.num_rows, size + group.total_byte_size
        if rows and (rows >= BATCH_ROWS or size > 64 << 20 or place == metadata.num_row_groups - 1):
            # Encoded pages can be far smaller than the values that they hold.
            step = batch_rows(rows, max(size, rows * metadata.num_columns * 4))
            load = partial(_row_groups, file, metadata, groups, step, int96, index, start)
            if rows <= _LARGEST_TASK:
                yield Piece(load, rows, size=file.size * rows // total, load_columns=load)
            else:
                for table in load():
                    yield from in_memory(table, file.size * len(table) // total)
            groups, start, rows, size = [], start + rows, 0, 0


def _ipc(source: Any) -> Any:
    is_file = source.read(6) == b"ARROW1"
    source.seek(0)
    return pa.ipc.open_file(source) if is_file else pa.ipc.open_stream(source)


def stored_schema(file: File, is_parquet: bool) -> Any:
    """The file's own schema, with the notes that its writer left there."""
    with _native(file) as source:
        return _parquet(source).schema_arrow if is_parquet else _ipc(source).schema


def read_arrow(reading: Reading) -> Iterator[Piece]:
    with _native(reading.file) as source:
        reader = _ipc(source)
        is_file = hasattr(reader, "get_batch")
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        has_note = is_file and b'"range", "name": "' in (reader.schema.metadata or {}).get(b"pandas", b"")
        total = sum(len(reader.get_batch(place)) for place in range(reader.num_record_batches)) if has_note else 0
        index = _range_index(reader.schema, total, reading.revisions) if has_note else None
        for table, size in _joined(batches, reader.schema):
            yield from in_memory(next(_shown([table], index, 0)), size)
            index = index and (index[0], index[1][len(table) :])


def _joined(batches: Iterable[Any], schema: Any) -> Iterator[tuple[Table, int]]:
    """Small batches as larger tables, each with its size."""
    held: list[Any] = []
    rows = size = 0
    for batch in batches:
        # The file's own offsets are trusted by every later step.
        batch.validate(full=True)
        held, rows, size = [*held, batch], rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= BATCH_ROWS or size > 32 << 20 or len(held) == 1024:
            yield pa.Table.from_batches(held), size
            held, rows, size = [], 0, 0
    yield pa.Table.from_batches(held, schema), size
