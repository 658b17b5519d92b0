"""Arrow arrays to and from NumPy, through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas wherever it is installed, which would double the
time of a small job.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.rows import Array, Mask

Arrow = Any
"""An Arrow array."""
Table = Any


def _bitmap(mask: Mask | None) -> Any:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))


def _bits(buffer: Any, array: Arrow) -> Mask:
    skipped, offset = divmod(array.offset, 8)
    packed = np.frombuffer(buffer, np.uint8, offset=skipped)
    return np.unpackbits(packed, count=offset + len(array), bitorder="little")[offset:].view(bool)


def from_numpy(values: Array, valid: Mask | None = None, type: Any = None) -> Arrow:
    data = _bitmap(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(type or pa.from_numpy_dtype(values.dtype), len(values), [_bitmap(valid), data])


def to_numpy(array: Arrow, dtype: Any) -> Array:
    """The values of a fixed-width array, with anything at all where it is null."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def validity(array: Arrow) -> Mask:
    return _bits(array.buffers()[0], array) if array.null_count else np.ones(len(array), bool)


def to_mask(array: Arrow) -> Mask:
    """True where a boolean array is true, and not null."""
    if not len(array):
        return np.empty(0, bool)
    values = _bits(array.buffers()[1], array)
    return values & validity(array) if array.null_count else values


def from_bytes(offsets: Array, data: Any, valid: Mask | None = None, text: bool = True) -> Arrow:
    if offsets.dtype == np.int32:
        type = pa.string() if text else pa.binary()
    else:
        type = pa.large_string() if text else pa.large_binary()
    buffers = [_bitmap(valid), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(type, len(offsets) - 1, buffers)


def to_bytes(array: Arrow) -> tuple[Array, Array]:
    """The offsets, from 0, and the bytes of a string or binary array. Null is empty."""
    if not len(array):
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    dtype = np.dtype(np.int64 if array.type in (pa.large_string(), pa.large_binary()) else np.int32)
    _, offset_buffer, data_buffer = array.buffers()
    offsets = np.frombuffer(offset_buffer, dtype, len(array) + 1, array.offset * dtype.itemsize)
    if array.null_count and np.diff(offsets)[~validity(array)].any():
        return to_bytes(pc.coalesce(array, strings([""]).cast(array.type)[0]))
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return offsets - offsets[0] if offsets[0] else offsets, data


def lengths(text: Arrow) -> Array:
    """The number of bytes in each value of a string or binary array."""
    return np.diff(to_bytes(text)[0])


def list_lengths(lists: Arrow) -> Array:
    """The number of items in each list. A null list has none."""
    counts: Array = to_numpy(pc.list_value_length(lists).cast(pa.int64()), np.int64) * validity(lists)
    return counts


def offsets_of(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def binaries(values: Sequence[bytes], text: bool = False) -> Arrow:
    offsets = offsets_of(np.fromiter(map(len, values), np.int64, len(values)))
    return from_bytes(offsets, b"".join(values), text=text)


def strings(values: Sequence[str]) -> Arrow:
    return binaries(list(map(str.encode, values)), text=True)


def take(array: Arrow, indices: Array, valid: Mask | None = None) -> Arrow:
    return array.take(from_numpy(indices, valid))


def masked(array: Arrow, valid: Mask) -> Arrow:
    """The array with null wherever `valid` is false."""
    return take(array, np.arange(len(array)), valid)


def merged(parts: Sequence[tuple[Array, Arrow]], length: int) -> Arrow:
    """One array from the rows and values of each part, and null elsewhere. Several parts give a union."""
    codes, places = np.full(length, len(parts), np.int8), np.zeros(length, np.int32)
    for code, (rows, _) in enumerate(parts):
        codes[rows], places[rows] = code, np.arange(len(rows))
    if len(parts) <= 1:
        return take(parts[0][1], places, codes == 0) if parts else pa.nulls(length)
    children = [*(values for _, values in parts), pa.nulls(1)]
    return pa.UnionArray.from_dense(from_numpy(codes), from_numpy(places), children)


def repeat(text: str, count: int) -> Arrow:
    return pa.repeat(strings([text])[0], count)


def is_in(text: Arrow, values: Sequence[str]) -> Mask:
    return to_mask(pc.is_in(text, value_set=strings(values).cast(text.type)))


def matches(text: Arrow, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def joined(*texts: Arrow, text: bool = True) -> Arrow:
    """The arrays' values end to end, row by row."""
    type = pa.large_string() if text else pa.large_binary()
    return pc.binary_join_element_wise(*(part.cast(type) for part in texts), strings([""]).cast(type)[0])


def with_leaves(type: Any, change: Callable[[Any], Any]) -> Any:
    """The type with `change` applied to it, or else to whatever its lists and structs hold."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(with_leaves(field.type, change)) for field in type])
    if pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type):
        item = type.value_field.with_type(with_leaves(type.value_type, change))
        return pa.large_list(item) if pa.types.is_large_list(type) else pa.list_(item, getattr(type, "list_size", -1))
    return change(type)


def without_dictionaries(type: Any) -> Any:
    return with_leaves(type, lambda leaf: leaf.value_type if pa.types.is_dictionary(leaf) else leaf)


def whole(column: Any) -> Arrow:
    """A table's column as one array."""
    if column.num_chunks == 1:
        return column.chunk(0)
    if (plain := without_dictionaries(column.type)) != column.type:
        column = column.cast(plain)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0)
