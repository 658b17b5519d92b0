"""JSON Lines through Arrow's parser, wherever its reading is sure to be the same as Python's."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.numbers import EXACT_BELOW
from splitlock.dataset.readers.quotes import filled_lines, line_ends
from splitlock.limits import MAX_NESTING
from splitlock.rows import Indices

# Arrow's parser recurses without a limit. This much is safe on any thread's stack.
_SAFE_DEPTH = 200
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_DATE = re.compile(r"[0-9]{4}-")
# This bit is all that tells [ from {, and ] from }.
_CURLY = 0x20


def _depth(line: bytes) -> int:
    marks = np.frombuffer(_STRING.sub(b"", line), np.uint8) | _CURLY
    return int(np.cumsum((marks == ord("{")).astype(np.int32) - (marks == ord("}"))).max(initial=0))


def _record_lines(text: bytes) -> tuple[Indices, Indices] | None:
    """The starts and stops of the lines. None unless each is between braces, so that no record can span two lines."""
    data = np.frombuffer(text, np.uint8)
    starts, stops = filled_lines(line_ends(data), len(data))
    is_odd = (data[starts] != ord("{")) | (data[stops - 1] != ord("}"))
    for line in np.flatnonzero(is_odd).tolist():
        spelled = text[starts[line] : stops[line]].strip(b" \t")
        if spelled[:1] + spelled[-1:] != b"{}":
            return None
    if (stops - starts).max(initial=0) > _SAFE_DEPTH:
        opened = np.diff(np.searchsorted(np.flatnonzero(data | _CURLY == ord("{")), np.r_[0, stops]))
        if any(_depth(text[starts[line] : stops[line]]) > _SAFE_DEPTH for line in np.flatnonzero(opened > _SAFE_DEPTH)):
            return None
    return (starts, stops) if len(starts) else None


def _dates_in(value: Any) -> Any:
    """A type that names only the texts in `value` that Arrow might take for dates. None if there are none."""
    if isinstance(value, dict):
        fields = [(key, type) for key, member in value.items() if (type := _dates_in(member)) is not None]
        return pa.struct(fields) if fields else None
    if isinstance(value, list):
        type = _dates_in(value[0]) if value else None
        return None if type is None else pa.list_(type)
    return pa.string() if isinstance(value, str) and _DATE.match(value) else None


def _without_times(type: Any) -> Any:
    if pa.types.is_struct(type):
        return pa.struct([(field.name, _without_times(field.type)) for field in type])
    if pa.types.is_list(type):
        return pa.list_(_without_times(type.value_type))
    return pa.string() if pa.types.is_timestamp(type) else type


def _leaves(values: Arrow, depth: int = 0) -> Iterator[tuple[Arrow, int]]:
    yield values, depth
    if pa.types.is_list(values.type):
        yield from _leaves(values.values, depth + 1)
    for place in range(values.type.num_fields if pa.types.is_struct(values.type) else 0):
        yield from _leaves(values.field(place), depth + 1)


def _is_exact(column: Any) -> bool:
    """Beside fractions, Arrow rounds a long integer."""
    return all(
        depth < MAX_NESTING
        and not (pa.types.is_floating(values.type) and not (pc.max(pc.abs(values)).as_py() or 0) < EXACT_BELOW)
        for chunk in column.chunks
        for values, depth in _leaves(chunk)
    )


def parse_with_arrow(text: bytes) -> Table | None:
    """None where Python must read the text: it is not valid, mixes types in one place, or holds a long integer."""

    def read(type: Any) -> Table:
        sizes = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
        options = pyarrow.json.ParseOptions(explicit_schema=None if type is None else pa.schema(list(type)))
        return pyarrow.json.read_json(pa.BufferReader(text), sizes, options)

    if (lines := _record_lines(text)) is None:
        return None
    starts, stops = lines
    try:
        first = json.loads(text[starts[0] : stops[0]])
        table = read(_dates_in(first))
        table = table.select(list(dict.fromkeys([*first, *table.column_names])))
        found = pa.struct(list(table.schema))
        if (plain := _without_times(found)) != found:
            table = read(plain)
        table.validate(full=True)
    except (pa.ArrowException, ValueError, KeyError):
        return None
    return table if len(table) == len(starts) and table.num_columns and all(map(_is_exact, table.columns)) else None
