"""Selecting rows from Arrow data, whose own `take` fails on the string views that Polars writes."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from splitlock.dataset.canonical import buffers
from splitlock.rows import Indices, Mask


def _without_view(leaf: Any) -> Any:
    return (
        pa.large_string() if types.is_string_view(leaf) else pa.large_binary() if types.is_binary_view(leaf) else leaf
    )


def _without_views(type: Any) -> Any:
    return buffers.with_leaves(type, _without_view)


def _with_wide_codes(leaf: Any) -> Any:
    return pa.dictionary(pa.int32(), leaf.value_type, leaf.ordered) if types.is_dictionary(leaf) else leaf


def _has_dictionary(type: Any) -> bool:
    return bool(buffers.without_dictionaries(type) != type)


def take_rows(data: Any, rows: Indices, valid: Mask | None = None) -> Any:
    """The rows of a table, a batch or an array, with the types that it had. Null where `valid` is false."""
    if hasattr(data, "schema"):
        own = data.schema
        plain = pa.schema([field.with_type(_without_views(field.type)) for field in own], own.metadata)
    else:
        own, plain = data.type, _without_views(data.type)
    return buffers.take(data, rows, valid) if plain == own else buffers.take(data.cast(plain), rows, valid).cast(own)


def by_dictionary(table: Any) -> list[Any]:
    """The table in runs that each have one dictionary for a column. Two may hold more values than their codes can."""
    if any(map(_has_dictionary, table.schema.types)) and len(batches := table.to_batches()) > 1:
        return [pa.Table.from_batches([batch]) for batch in batches]
    return [table]


def with_one_dictionary(column: Any) -> Any:
    """A chunked column whose categories are joined: with wider codes if need be, and as plain values if they cannot."""
    if not _has_dictionary(column.type):
        return column
    for type in column.type, buffers.with_leaves(column.type, _with_wide_codes):
        with suppress(pa.ArrowException):
            return column.cast(type).unify_dictionaries()
    return column.cast(buffers.without_dictionaries(column.type))
