"""One Arrow type for each column, where the file has none or its batches differ."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.arrow_rows import take_rows
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import BOOLEAN, MISSING, NUMBER, TEXT, TIME, ZONED, Cells
from splitlock.dataset.canonical.encoding import Spelling, encode, is_text, simplified, spell, without_missing_marks
from splitlock.dataset.canonical.numbers import EXACT_BELOW, INT64_PATTERN, INTEGER_PATTERN
from splitlock.dataset.readers.objects import table_of
from splitlock.errors import DataError
from splitlock.phrases import quoted


@dataclass(frozen=True)
class Seen:
    """What some batches held in one column. Those of further batches can be added."""

    tags: frozenset[int] = frozenset()
    """The sorts of value in cells that the file gives no type."""
    is_whole: bool = True
    """Whether all those cells are spelled as integers that fit 64 bits."""
    stored: tuple[Any, ...] = ()
    """The types of the batches that have one."""
    has_long_numbers: bool = False
    """Whether one of those holds an integer or a decimal that a double could round."""

    def __add__(self, other: Seen) -> Seen:
        return Seen(
            self.tags | other.tags,
            self.is_whole and other.is_whole,
            (*self.stored, *(type for type in other.stored if type not in self.stored)),
            self.has_long_numbers or other.has_long_numbers,
        )

    def type_of_text(self, kind: str) -> Any:
        """The kind's own type, if every value fits it."""
        if self.is_whole and (kind == "number" or self.tags == {NUMBER}):
            return pa.int64()
        own = {NUMBER: pa.float64(), BOOLEAN: pa.bool_(), TIME: pa.timestamp("us"), ZONED: pa.timestamp("us", "UTC")}
        return own.get(min(self.tags), pa.string()) if len(self.tags) == 1 else pa.string()

    def common_type(self, kind: str) -> Any:
        """A type that all the batches fit. Text is the last resort."""
        types = [*self.stored, *([self.type_of_text(kind)] if self.tags or not self.stored else [])]
        if not all(pa.types.is_dictionary(type) or type == pa.null() for type in types):
            types = [type.value_type if pa.types.is_dictionary(type) else type for type in types]
        with suppress(pa.ArrowException):
            type = pa.unify_schemas([pa.schema([("", type)]) for type in types], promote_options="permissive")[0].type
            if not pa.types.is_union(type) and not (self.has_long_numbers and pa.types.is_floating(type)):
                return type
        return pa.large_string()


def seen_in_typed(array: Arrow) -> Seen:
    is_wide = array.type in (pa.int64(), pa.uint64())
    ends: Iterable[int | None] = pc.min_max(array).as_py().values() if is_wide else ()
    is_long = any(abs(end or 0) > EXACT_BELOW for end in ends) or getattr(array.type, "precision", 0) > 15
    return Seen(stored=(array.type,), has_long_numbers=is_long)


def without_marked(array: Arrow, kind: str, spelling: Spelling) -> Arrow:
    """Typed values, with null for those that the lock takes for missing, such as -999."""
    if not spelling.missing:
        return array
    is_kept = encode(array, kind, spelling).tags == encode(array, kind, Spelling(spelling.decimal)).tags
    return array if is_kept.all() else take_rows(array, np.arange(len(array)), is_kept)


def _is_whole(text: Arrow, cells: Cells, tags: frozenset[int]) -> bool:
    if tags == {NUMBER}:
        data = buffers.to_bytes(text)[1]
        has_only_digits = ((data - np.uint8(ord("0")) < 10) | (data == ord("-"))).all()
        return bool(has_only_digits or buffers.matches(text, INTEGER_PATTERN)[cells.tags != MISSING].all())
    return tags <= {NUMBER, TEXT} and bool(buffers.matches(text, INT64_PATTERN)[cells.tags != MISSING].all())


def with_type(text: Arrow, kind: str, spelling: Spelling, before: Seen) -> tuple[Arrow, Seen]:
    """Text in the type that fits both it and what was seen before."""
    cells = encode(text, kind, spelling)
    present = cells.tags != MISSING
    tags = frozenset(tag for tag in range(1, cells.tags.max(initial=0) + 1) if (cells.tags == tag).any())
    may_be_whole = before.is_whole and (kind == "number" or tags <= {NUMBER})
    seen = Seen(tags, may_be_whole and _is_whole(text, cells, tags))
    type, valid = (before + seen).type_of_text(kind), None if present.all() else present
    if type == pa.string() or TEXT in tags:
        # An integer too long for a double is held as text.
        text = without_missing_marks(text, spelling)
        return (text if valid is None else buffers.masked(text, valid)).cast(type), seen
    if type == pa.bool_():
        return buffers.from_numpy(cells.words.astype(bool), valid), seen
    words = cells.words.view(np.float64).astype(np.int64) if type == pa.int64() else cells.words
    return buffers.from_numpy(words, valid, type), seen


def _has_nested_values(type: Any) -> bool:
    return (
        any(pa.types.is_nested(field.type) for field in type) if pa.types.is_union(type) else pa.types.is_nested(type)
    )


def as_type(array: Arrow, type: Any, name: str) -> Arrow:
    """A batch's column in the type that `common_type` gave. As text, nested values are JSON."""
    if array.type == type:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), type)
    if not pa.types.is_dictionary(type) and (pa.types.is_dictionary(array.type) or array.type == pa.string_view()):
        return as_type(simplified(array), type, name)
    if type in (pa.string(), pa.large_string()):
        if _has_nested_values(array.type):
            values = array.to_pylist()
            texts = [
                one if isinstance(one, str) else json.dumps(one, ensure_ascii=False, default=str) for one in values
            ]
            is_present = np.array([one is not None for one in values])
            return buffers.masked(buffers.strings(texts), is_present).cast(type)
        if is_text(array):
            return array.cast(type)
        cells = encode(array, "text", Spelling())
        return buffers.masked(spell(cells), cells.tags != MISSING).cast(type)
    try:
        tables = [table_of({"": pa.nulls(0, type)}), table_of({"": array})]
        return pa.concat_tables(tables, promote_options="permissive").column(0).chunks[-1]
    except pa.ArrowException:
        raise DataError(
            f"Column {quoted(name)} has values of type {array.type} that do not fit {type}, which its other rows need. "
            "Save the column with one type in all files, or read the others with columns=."
        ) from None
