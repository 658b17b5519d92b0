"""Selecting rows from Arrow data, whose own `take` fails on the string views that Polars writes."""

from typing import Any

import pyarrow as pa
from pyarrow import types

from splitlock.dataset.canonical import buffers
from splitlock.rows import Indices, Mask


def _without_views(type: Any) -> Any:
    if types.is_string_view(type):
        return pa.large_string()
    if types.is_binary_view(type):
        return pa.large_binary()
    if types.is_struct(type):
        return pa.struct([field.with_type(_without_views(field.type)) for field in type])
    if types.is_list(type) or types.is_large_list(type) or types.is_fixed_size_list(type):
        item = type.value_field.with_type(_without_views(type.value_type))
        return pa.large_list(item) if types.is_large_list(type) else pa.list_(item, getattr(type, "list_size", -1))
    return type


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
    if any(types.is_dictionary(type) for type in table.schema.types) and len(batches := table.to_batches()) > 1:
        return [pa.Table.from_batches([batch]) for batch in batches]
    return [table]


def with_one_dictionary(column: Any) -> Any:
    """A chunked column of categories, with wider codes if its own cannot count the values of all chunks."""
    try:
        return column.unify_dictionaries()
    except pa.ArrowInvalid:
        return column.cast(pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered)).unify_dictionaries()
