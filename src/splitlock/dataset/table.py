"""A dataset's rows as one Arrow table."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.cells import BOOLEAN, MISSING, NUMBER, TIME, ZONED
from splitlock.dataset.canonical.encoding import Spelling, encode, spell, without_missing_marks
from splitlock.dataset.canonical.numbers import INTEGER_PATTERN
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.sources.files import check_unchanged


def _typed(text: Arrow, kind: str, spelling: Spelling) -> Arrow:
    """Text as its kind's own type, if every value fits that type."""
    cells = encode(text, kind, spelling)
    present = cells.tags != MISSING
    tags = set(np.flatnonzero(np.bincount(cells.tags)).tolist()) - {MISSING}
    if tags == {NUMBER}:
        values = cells.words.view(np.float64)
        is_whole = buffers.matches(text, INTEGER_PATTERN)[present].all()
        return buffers.from_numpy(values.astype(np.int64) if is_whole else values, present)
    if tags == {BOOLEAN}:
        return buffers.from_numpy(cells.words.astype(bool), present)
    if tags in ({TIME}, {ZONED}):
        return buffers.from_numpy(cells.words, present, pa.timestamp("us", "UTC" if ZONED in tags else None))
    if kind == "number" and buffers.matches(text, "0|-?[1-9][0-9]{0,17}|-?[1-8][0-9]{18}")[present].all():
        return buffers.take(text, np.arange(len(text)), present).cast(pa.int64())
    return buffers.take(without_missing_marks(text, spelling), np.arange(len(text)), present)


def _column(parts: list[Arrow]) -> Arrow:
    try:
        tables = [table_of({"": part}) for part in parts]
        column = pa.concat_tables(tables, promote_options="permissive").column(0)
        if not pa.types.is_union(column.type):
            # Selecting rows joins the chunks, which 32-bit offsets cannot hold past 2 GB.
            return column.cast(pa.large_string()) if column.type == pa.string() and column.nbytes > 1 << 30 else column
    except pa.ArrowException:
        pass
    return pa.chunked_array([spell(encode(part, "text", Spelling())).cast(pa.large_string()) for part in parts])


def read_table(dataset: Dataset, kinds: Mapping[str, str] | None) -> Table:
    """With `kinds`, delimited text gets types. Without, it stays as it is spelled."""
    pieces = [(table, piece) for _, piece in dataset.pieces() for table in piece.tables() if len(table)]
    check_unchanged(dataset.source.files)
    found = [dict(zip(table.column_names, map(buffers.whole, table.columns), strict=True)) for table, _ in pieces]
    columns = {}
    for name in dict.fromkeys(name for arrays in found for name in arrays):
        parts = [arrays.get(name, pa.nulls(len(table))) for arrays, (table, _) in zip(found, pieces, strict=True)]
        columns[name] = _column(parts)
        if kinds is not None and not any(piece.is_typed(name) for _, piece in pieces):
            kind = kinds.get(name) or dataset.kind_of(name) or "text"
            columns[name] = _typed(buffers.whole(columns[name]), kind, dataset.spelling)
    return table_of(columns)
