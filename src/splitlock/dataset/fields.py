"""Nested fields: `meta.source`, `messages[].content` and `messages[0].content`.

A *way* is what follows the column's name, such as `[0].content`. Where it leads nowhere, the value is missing.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from splitlock.columns import split_field
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.encoding import alternatives, simplified
from splitlock.rows import Array

ITEM = re.compile(r"\[(-?[0-9]{1,9})?\]")


def _is_list(type: Any) -> bool:
    return bool(types.is_nested(type) and hasattr(type, "value_type"))


def _member(way: str, members: Collection[str]) -> tuple[str, str] | None:
    """The member that a way starts with, and the rest of the way. A member's own name may hold a dot."""
    if not way.startswith("."):
        return None
    return (way[1:], "") if way[1:] in members else split_field(way[1:], members)


def _values(structs: Arrow, name: str) -> Arrow:
    """A member of each struct. Arrow's own `flatten` aborts the process on a member of mixed types."""
    values = structs.field(structs.type.names.index(name))
    return buffers.masked(values, buffers.validity(structs)) if structs.null_count else values


def _lists(offsets: Array, items: Arrow, like: Arrow) -> Arrow:
    absent = buffers.from_numpy(~buffers.validity(like))
    return pa.LargeListArray.from_arrays(buffers.from_numpy(offsets), items, mask=absent)


def _merged(parts: list[tuple[Array, Arrow]], length: int) -> Arrow:
    """One array from the values that each type of a mixed column gave for its rows."""
    return buffers.merged([(rows, values) for rows, values in parts if values.null_count < len(values)], length)


def pick(array: Arrow, way: str) -> Arrow:
    """Each row's value at the end of a way. With `[]` it is one flat list, however many lists the way crosses."""
    if not way:
        return array
    if types.is_map(array.type) and way.startswith("."):
        keys = [key for key in pick(array, "[].key").flatten().unique().to_pylist() if isinstance(key, str)]
        member = _member(way, keys)
        return pick(pc.map_lookup(array, member[0], "last"), member[1]) if member else pa.nulls(len(array))
    array = simplified(array)
    if types.is_union(array.type):
        return _merged([(rows, pick(child, way)) for rows, child in alternatives(array)], len(array))
    if types.is_struct(array.type) and (member := _member(way, array.type.names)):
        return pick(_values(array, member[0]), member[1])
    if not _is_list(array.type) or not (item := ITEM.match(way)):
        return pa.nulls(len(array))
    lengths, rest = buffers.list_lengths(array), way[item.end() :]
    offsets = buffers.offsets_of(lengths)
    if item[1] is not None:
        places = int(item[1]) + lengths * (int(item[1]) < 0)
        return pick(buffers.take(array.flatten(), offsets[:-1] + places, (places >= 0) & (places < lengths)), rest)
    items = pick(array.flatten(), rest)
    if "[]" in rest and _is_list(items.type):
        offsets, items = buffers.offsets_of(buffers.list_lengths(items))[offsets], items.flatten()
    return _lists(offsets, items, array)


def without(array: Arrow, way: str) -> Arrow:
    """The values with the field at the end of a way made missing. The way names no single item of a list."""
    if not way:
        return pa.nulls(len(array))
    array = simplified(array)
    if types.is_union(array.type):
        return _merged([(rows, without(child, way)) for rows, child in alternatives(array)], len(array))
    if types.is_struct(array.type) and (member := _member(way, array.type.names)):
        members = [
            without(array.field(place), member[1]) if name == member[0] else array.field(place)
            for place, name in enumerate(array.type.names)
        ]
        return pa.StructArray.from_arrays(members, array.type.names, mask=buffers.from_numpy(~buffers.validity(array)))
    if _is_list(array.type) and way.startswith("[]"):
        return _lists(buffers.offsets_of(buffers.list_lengths(array)), without(array.flatten(), way[2:]), array)
    return array


def ways_into(array: Arrow) -> Iterator[str]:
    """Every way into these values, with `[]` for the items of a list."""
    if types.is_map(array.type):
        for key in pick(array, "[].key").flatten().unique().to_pylist():
            yield from (f".{key}{way}" for way in ("", *ways_into(pick(array, "[].value").flatten())))
        return
    array = simplified(array)
    if types.is_union(array.type):
        yield from (way for _, child in alternatives(array) for way in ways_into(child))
    elif types.is_struct(array.type):
        for place, name in enumerate(array.type.names):
            yield from (f".{name}{way}" for way in ("", *ways_into(array.field(place))))
    elif _is_list(array.type):
        yield from (f"[]{way}" for way in ("", *ways_into(array.flatten())))


@dataclass(frozen=True)
class _Names:
    """A schema's names, without the cost of listing them for each column of a wide table."""

    schema: Any

    def __contains__(self, name: object) -> bool:
        return bool(self.schema.get_field_index(name) >= 0)


def values_in(table: Table, name: str) -> Arrow:
    """A column or a nested field of a table. It is all missing if the table lacks it."""
    if (place := table.schema.get_field_index(name)) >= 0:
        return buffers.whole(table.column(place))
    field = split_field(name, _Names(table.schema))
    return pick(buffers.whole(table.column(field[0])), field[1]) if field else pa.nulls(len(table))
