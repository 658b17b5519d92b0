"""Some rows of a dataset as one Arrow table or as batches, with one type for each column."""

from __future__ import annotations

import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from blake3 import blake3

from splitlock.dataset.arrow_rows import by_dictionary, take_rows, with_one_dictionary
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.column_types import Seen, as_type, seen_in_typed, with_type, without_marked
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.readers.pieces import Piece
from splitlock.dataset.selection import selected
from splitlock.dataset.tasks import running
from splitlock.rows import Array, Indices

# Up to this size all rows settle the types. Of a larger dataset, the first rows and the wanted ones do.
_SMALL = 16 << 20
_MANY_ROWS = 1 << 16

Survey = dict[str, Seen]
"""What has been seen in each column, which settles its type."""


@dataclass
class _Batch:
    arrays: dict[str, Arrow] = field(default_factory=dict)
    seen: Survey = field(default_factory=dict)


def _added(survey: Survey, batches: Iterable[_Batch]) -> Survey:
    survey = dict(survey)
    for batch in batches:
        for name, seen in batch.seen.items():
            survey[name] = survey.get(name, Seen()) + seen
    return survey


def _distinct(rows: Indices) -> tuple[Indices, Indices | None]:
    """The rows ascending and once each, and the place of each given row among those, unless it is the same."""
    if (rows[1:] > rows[:-1]).all():
        return rows, None
    is_wanted = np.zeros(rows.max() + 1, bool)
    is_wanted[rows] = True
    ascending, places = np.flatnonzero(is_wanted), np.empty(len(is_wanted), np.uint32)
    places[ascending] = np.arange(len(ascending))
    return ascending, places[rows].astype(np.int64)


def _mapped(count: int, bits: int) -> Array:
    """The system takes a mapped block back when it is freed. Other memory would stay with the allocator."""
    block = mmap.mmap(-1, count * bits // 8, access=mmap.ACCESS_COPY)
    if advice := getattr(mmap, "MADV_HUGEPAGE", None):
        with suppress(OSError):
            block.madvise(advice)
    return np.frombuffer(block, f"u{bits // 8}")


@dataclass
class RowReader:
    dataset: Dataset
    kinds: Mapping[str, str] | None
    """With the locked kinds, delimited text gets types. Without, it stays as it is spelled."""
    columns: Sequence[str] | None = None
    surveys: dict[bytes, Survey] = field(default_factory=dict)
    """What earlier calls of `batches` found in the same files, so that later epochs need only one pass."""

    def _kind(self, name: str) -> str:
        return (self.kinds or {}).get(name) or self.dataset.kind_of(name) or "text"

    def _batch(self, before: Survey, table: Table, piece: Piece) -> _Batch:
        batch = _Batch()
        for name, column in zip(table.column_names, table.columns, strict=True):
            if self.columns is not None and name not in self.columns:
                continue
            array = buffers.whole(column)
            if self.kinds is None or piece.is_typed(name):
                if self.kinds is not None:
                    array = without_marked(array, self._kind(name), self.dataset.spelling)
                batch.arrays[name], batch.seen[name] = array, seen_in_typed(array)
            else:
                typed = with_type(array, self._kind(name), self.dataset.spelling, before.get(name, Seen()))
                batch.arrays[name], batch.seen[name] = typed
        return batch

    def _pass(self, rows: Indices | None, before: Survey) -> Iterator[tuple[Indices, _Batch]]:
        return selected(self.dataset, rows, self.columns, partial(self._batch, before))

    @property
    def _is_small(self) -> bool:
        return 0 < sum(file.size for file in self.dataset.source.files) <= _SMALL

    def _first_survey(self) -> Survey:
        head = (self._batch({}, run, piece) for table, piece in self.dataset.head for run in by_dictionary(table))
        survey = _added({}, head)
        return self._surveyed(None, survey) if self._is_small else survey

    def _surveyed(self, rows: Indices | None, before: Survey) -> Survey:
        return _added(before, (batch for _, batch in self._pass(rows, before)))

    def _schema(self, survey: Survey) -> Any:
        names = self.columns or {**survey, **(self.kinds or {})}
        return pa.schema([(name, survey.get(name, Seen()).common_type(self._kind(name))) for name in names])

    def _gathered(self, rows: Indices | None, before: Survey) -> list[tuple[Indices, _Batch]]:
        """All batches, with each column's numbers moved into one block of memory."""
        if rows is None or len(rows) < _MANY_ROWS:
            return list(self._pass(rows, before))
        blocks: dict[tuple[str, int], Array] = {}
        batches, start = [], 0
        pa.default_memory_pool().release_unused()
        for own, batch in self._pass(rows, before):
            for name, array in batch.arrays.items():
                if (
                    array.type != pa.null()
                    and pa.types.is_primitive(array.type)
                    and (bits := array.type.bit_width) in (32, 64)
                ):
                    if (name, bits) not in blocks:
                        blocks[name, bits] = _mapped(len(rows), bits)
                    values = blocks[name, bits][start : start + len(own)]
                    values[:] = buffers.to_numpy(array, values.dtype)
                    valid = buffers.validity(array) if array.null_count else None
                    batch.arrays[name] = buffers.from_numpy(values, valid, array.type)
            batches.append((own, batch))
            start += len(own)
        return batches

    def table(self, rows: Indices | None) -> Table:
        """The rows in their own order, or all for None. Beside them, it holds a few batches and columns at a time."""
        ascending, places = (None, None) if rows is None else _distinct(rows)
        before = self._first_survey()
        batches = self._gathered(ascending, before)
        survey = _added(before, (batch for _, batch in batches))
        if any(
            seen.tags and batch.arrays[name].type != survey[name].type_of_text(self._kind(name))
            for _, batch in batches
            for name, seen in batch.seen.items()
        ):
            # A late value changed a column's type, and the text of the other rows is gone.
            batches.clear()
            batches += self._gathered(ascending, survey)

        def joined(name: str, type: Any) -> Arrow:
            # Arrow would keep the memory of the columns before this one for some time.
            pa.default_memory_pool().release_unused()
            parts = [as_type(batch.arrays.pop(name, pa.nulls(len(own))), type, name) for own, batch in batches]
            column = with_one_dictionary(pa.chunked_array(parts, type))
            if type == pa.string() and column.nbytes > 1 << 30:
                # Selecting rows joins the chunks, which 32-bit offsets cannot hold past 2 GB.
                column = column.cast(pa.large_string())
            return column if places is None else take_rows(column, places)

        schema = self._schema(survey)
        with running(None) as runner:
            return table_of(
                dict(zip(schema.names, runner.executor.map(joined, schema.names, schema.types), strict=True))
            )

    def _whole_survey(self, ascending: Indices) -> Survey:
        """Only a pass over the rows tells their types beforehand, unless one file declares them."""
        key = blake3(repr(self.columns).encode() + ascending.tobytes()).digest()
        if key not in self.surveys:
            survey, formats = self._first_survey(), [reader.name for reader in self.dataset.readers]
            is_settled = self._is_small or formats in (["parquet"], ["arrow"])
            self.surveys[key] = survey if is_settled else self._surveyed(ascending, survey)
        return self.surveys[key]

    def batches(self, rows: Indices) -> Iterator[Any]:
        """Record batches of one schema, in file order. A row that is listed several times comes as often."""
        ascending, places = _distinct(rows)
        repeats = None if places is None or len(rows) == len(ascending) else np.bincount(places)
        survey = self._whole_survey(ascending)
        schema, done = self._schema(survey), 0
        for own, batch in self._pass(ascending, survey):
            arrays = [as_type(batch.arrays.get(one.name, pa.nulls(len(own))), one.type, one.name) for one in schema]
            found = pa.RecordBatch.from_arrays(arrays, schema=schema)
            if repeats is not None:
                found = take_rows(found, np.repeat(np.arange(len(own)), repeats[done : done + len(own)]))
            done += len(own)
            yield found
