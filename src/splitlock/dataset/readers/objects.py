"""Python and NumPy values to Arrow, with no value changed to suit its neighbours."""

import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.numbers import EXACT_BELOW
from splitlock.errors import DataError
from splitlock.limits import MAX_NESTING
from splitlock.phrases import flag
from splitlock.rows import Array

_ALIKE: tuple[tuple[Any, str], ...] = (
    (bool | np.bool_, "bool"),
    (dt.timedelta | np.timedelta64, "duration"),
    (int | np.integer, "int"),
    (np.float32, "float32"),
    (float | np.floating, "float"),
    (str | PurePath | UUID, "text"),
    (bytes | bytearray, "bytes"),
    (Decimal, "decimal"),
    (dt.datetime, "datetime"),
    (np.datetime64, "datetime64"),
    (dt.date, "date"),
    (dt.time, "clock"),
    (list | tuple | np.ndarray, "list"),
    (set | frozenset, "set"),
    (Mapping, "mapping"),
)


def _family(kind: type) -> str:
    if kind.__name__ in ("NoneType", "NAType", "NaTType"):
        return "null"
    for kinds, family in _ALIKE:
        if issubclass(kind, kinds):
            return family
    raise DataError(f"Values of type {kind.__name__} cannot be locked. Leave the column out with ignore=.")


def _of_family(family: str, values: Sequence[Any], depth: int) -> Arrow:
    if family == "null":
        return pa.nulls(len(values))
    if family in ("bool", "float", "float32"):
        return buffers.from_numpy(np.array(values, family))
    if family == "int":
        return buffers.from_numpy(np.array(values, np.int64))
    if family in ("text", "long"):
        try:
            return buffers.strings(list(map(str, values)))
        except UnicodeEncodeError:
            raise DataError("A text holds half of a surrogate pair, which is not Unicode. Mend it.") from None
    if family == "bytes":
        return buffers.binaries(values)
    if family in ("list", "set"):
        items = [item for value in values for item in (sorted(value, key=str) if family == "set" else value)]
        offsets = buffers.offsets_of(np.fromiter(map(len, values), np.int64, len(values)))
        return pa.LargeListArray.from_arrays(buffers.from_numpy(offsets), from_objects(items, depth + 1))
    if family == "mapping":
        keys = list(dict.fromkeys(key for value in values for key in value))
        fields = [from_objects([value.get(key) for value in values], depth + 1) for key in keys] or [
            pa.nulls(len(values))
        ]
        return pa.StructArray.from_arrays(fields, _names(keys) or [""])
    if family == "datetime64":
        return from_array(np.array(values))
    if family == "nano":
        return pa.array([value.value for value in values], pa.timestamp("ns", values[0].tzinfo and "UTC"))
    return pa.array(values, pa.timestamp("us", "UTC") if family == "zoned" else None)


def _names(keys: Sequence[Any]) -> list[str]:
    return list(_of_family("text", keys, 0).to_pylist())


def _refined(family: str, value: Any) -> str:
    if family == "int" and not -(2**63) <= value < 2**63:
        return "long"
    if family == "datetime":
        if getattr(value, "nanosecond", 0):
            return "nano"
        return "zoned" if value.tzinfo else family
    return "null" if family == "decimal" and value.is_nan() else family


def from_objects(values: Sequence[Any], depth: int = 0) -> Arrow:
    """A plain array where all values have one type, and otherwise a union of them."""
    if depth > MAX_NESTING:
        raise DataError(
            f"A value is nested more than {MAX_NESTING} levels deep. Leave the column out with {flag('ignore')}."
        )
    families = {kind: _family(kind) for kind in set(map(type, values))}
    found = set(families.values())
    if (
        depth
        and families.keys() == {int, float}
        and all(type(value) is float or abs(value) < EXACT_BELOW for value in values)
    ):
        # Such as the corners of boxes. The cells are the same, and a union is slow and of little use to a reader.
        found = {"float"}
    if len(found) <= 1 and not found & {"datetime", "decimal"}:
        try:
            return _of_family(found.pop() if found else "null", values, depth)
        except OverflowError:
            pass
    rows: dict[str, list[int]] = {}
    for row, value in enumerate(values):
        rows.setdefault(_refined(families[type(value)], value), []).append(row)
    rows.pop("null", None)
    parts = [
        (np.array(held), _of_family(family, [values[row] for row in held], depth)) for family, held in rows.items()
    ]
    return buffers.merged(parts, len(values))


def from_array(values: Array) -> Arrow:
    """One cell for each item along the first axis."""
    if values.ndim > 1:
        items = from_array(values.reshape(values.shape[0] * values.shape[1], *values.shape[2:]))
        offsets = np.arange(len(values) + 1, dtype=np.int64) * values.shape[1]
        return pa.LargeListArray.from_arrays(buffers.from_numpy(offsets), items)
    if isinstance(values, np.ma.MaskedArray):
        return buffers.masked(from_array(values.data), ~np.ma.getmaskarray(values))
    dtype = values.dtype
    if dtype.names:
        return pa.StructArray.from_arrays([from_array(values[name]) for name in dtype.names], dtype.names)
    if dtype.kind == "c":
        return pa.StructArray.from_arrays([from_array(values.real), from_array(values.imag)], ["real", "imag"])
    if dtype.kind in "mM":
        unit = "ns" if np.datetime_data(dtype)[0] == "ns" else "us"
        ticks = values.astype(f"{dtype.kind}8[{unit}]").view(np.int64)
        return buffers.from_numpy(ticks, ~np.isnat(values), (pa.timestamp if dtype.kind == "M" else pa.duration)(unit))
    if dtype.kind in "biuf" and dtype.itemsize <= 8:
        return buffers.from_numpy(values.astype(dtype.newbyteorder("="), copy=False))
    return from_objects(values.tolist())


def table_of_array(values: Array) -> Table:
    """A matrix has the columns 0, 1, ..., as it would in a CSV file without a header."""
    if values.ndim == 1 and values.dtype.names:
        return table_of({name: from_array(values[name]) for name in values.dtype.names})
    if values.ndim == 2:
        columns = np.asfortranarray(values) if type(values) is not np.ma.MaskedArray else values
        return table_of({str(place): from_array(columns[:, place]) for place in range(values.shape[1])})
    return table_of({"0": from_array(values)})


def table_of_records(records: Sequence[Mapping[Any, Any]]) -> Table:
    keys = dict.fromkeys(key for record in records for key in record)
    columns = (from_objects([record.get(key) for record in records]) for key in keys)
    return table_of(dict(zip(_names(list(keys)), columns, strict=True)))


def table_of(columns: Mapping[str, Arrow]) -> Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))
