"""Hugging Face's Image, Audio and Video values, which hold a file's bytes or only its path."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.fields import pick
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.readers.pieces import Piece
from splitlock.dataset.sources.named_files import find_named
from splitlock.errors import DataError

# The files of this many rows are in memory together.
_ROWS = 64


def _way_to_media(type: Any) -> str | None:
    if pa.types.is_struct(type):
        return "" if set(type.names) == {"bytes", "path"} else None
    is_list = pa.types.is_list(type) or pa.types.is_large_list(type)
    return "[]" if is_list and _way_to_media(type.value_type) == "" else None


def columns_of_paths(table: Table) -> dict[str, str]:
    """The columns in which some value names a file and lacks its bytes, each with the field that has the paths."""
    found = {}
    for name, type in zip(table.column_names, table.schema.types, strict=True):
        if (way := _way_to_media(type)) is not None:
            for chunk in table.column(name).chunks:
                values = chunk.flatten() if way else chunk
                if (buffers.validity(pick(values, ".path")) & ~buffers.validity(pick(values, ".bytes"))).any():
                    found[name] = f"{name}{way}.path"
    return found


def _embedded(value: Any) -> Any:
    """As `save_to_disk` stores it: the bytes, and the file's name without its folder."""
    if isinstance(value, list):
        return list(map(_embedded, value))
    if not value or not value["path"]:
        return value
    if value["bytes"] is None:
        with find_named(os.getcwd() + os.sep, value["path"])[1][0].open() as stream:  # noqa: PTH109
            value["bytes"] = stream.read()
    return {**value, "path": os.path.basename(value["path"])}  # noqa: PTH119


def _with_bytes(table: Table, names: list[str]) -> list[Table]:
    columns: dict[str, Arrow] = dict(zip(table.column_names, table.columns, strict=True))
    for name in names:
        try:
            columns[name] = pa.array(
                list(map(_embedded, table.column(name).to_pylist())), table.schema.field(name).type
            )
        except DataError as error:
            raise DataError(f"Column {name!r} names a file that cannot be read. {error}") from None
    return [table_of(columns)]


def embedding_pieces(table: Table, names: list[str]) -> Iterator[Piece]:
    for start in range(0, len(table), _ROWS):
        part = table.slice(start, _ROWS)
        yield Piece(partial(_with_bytes, part, names), len(part))
