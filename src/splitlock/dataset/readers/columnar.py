"""Parquet, and Arrow IPC files and streams (Feather)."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.readers.pieces import BATCH_ROWS, Piece, Reading, batch_rows, column_names, in_memory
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
    return table.rename_columns(column_names(table.column_names))


def _parquet(source: Any, metadata: Any = None) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(source, metadata=metadata, buffer_size=1 << 20, pre_buffer=False)


def _row_groups(file: File, metadata: Any, groups: list[int], step: int) -> Iterator[Table]:
    with _native(file) as source:
        for batch in _parquet(source, metadata).iter_batches(step, groups, use_threads=False):
            yield _without_saved_index(pa.Table.from_batches([batch]))


def read_parquet(reading: Reading) -> Iterator[Piece]:
    file = reading.file
    with _native(file) as source:
        parquet = _parquet(source)
        metadata = parquet.metadata
        if not metadata.num_rows:
            yield from in_memory(_without_saved_index(pa.Table.from_batches([], parquet.schema_arrow)))
            return
    groups: list[int] = []
    rows = size = 0
    for place in range(metadata.num_row_groups):
        group = metadata.row_group(place)
        groups, rows, size = [*groups, place], rows + group.num_rows, size + group.total_byte_size
        if rows and (rows >= BATCH_ROWS or size > 64 << 20 or place == metadata.num_row_groups - 1):
            # Encoded pages can be far smaller than the values that they hold.
            step = batch_rows(rows, max(size, rows * metadata.num_columns * 4))
            load = partial(_row_groups, file, metadata, groups, step)
            if rows <= _LARGEST_TASK:
                yield Piece(load, rows, size=file.size * rows // metadata.num_rows)
            else:
                for table in load():
                    yield from in_memory(table, file.size * len(table) // metadata.num_rows)
            groups, rows, size = [], 0, 0


def read_arrow(reading: Reading) -> Iterator[Piece]:
    with _native(reading.file) as source:
        is_file = source.read(6) == b"ARROW1"
        source.seek(0)
        reader = pa.ipc.open_file(source) if is_file else pa.ipc.open_stream(source)
        batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
        held: list[Any] = []
        rows = size = 0
        for batch in batches:
            # The file's own offsets are trusted by every later step.
            batch.validate(full=True)
            held, rows, size = [*held, batch], rows + len(batch), size + batch.get_total_buffer_size()
            if rows >= BATCH_ROWS or size > 32 << 20 or len(held) == 1024:
                yield from in_memory(_without_saved_index(pa.Table.from_batches(held)), size)
                held, rows, size = [], 0, 0
        yield from in_memory(_without_saved_index(pa.Table.from_batches(held, reader.schema)), size)
