"""Any Arrow array to cells, under its column's kind."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from splitlock.dataset.canonical import buffers, instants, numbers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import (
    BINARY,
    BOOLEAN,
    LIST,
    MISSING,
    NA_SPELLINGS,
    NUMBER,
    STRUCT,
    TEXT,
    TIME,
    ZONED_NS,
    Cells,
)
from splitlock.errors import DataError
from splitlock.phrases import flag
from splitlock.rows import Indices, Mask

NUMERIC_KINDS = ("number", "float32", "digits")
CELLS_IN_A_CALL = 1 << 16
"""Each call has a fixed cost, so short columns are best encoded together, up to this many cells."""
_NESTED = "inside a list or a struct, where every value keeps its own type"


class Spelling(NamedTuple):
    """How the file spells values."""

    decimal: str | None = None
    missing: tuple[str, ...] = ()


def is_text(array: Arrow) -> bool:
    return bool(array.type in (pa.string(), pa.large_string()))


def simplified(array: Arrow) -> Arrow:
    """The same values without the encodings that say nothing about them."""
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        return simplified(array.storage)
    if types.is_dictionary(type):
        return simplified(array.dictionary).take(array.indices)
    if types.is_run_end_encoded(type):
        return simplified(pc.run_end_decode(array))
    if types.is_string_view(type):
        return array.cast(pa.large_string())
    if types.is_binary_view(type) or types.is_fixed_size_binary(type):
        return array.cast(pa.large_binary())
    if types.is_map(type):
        entry = pa.struct([("key", type.key_type), ("value", type.item_type)])
        return array.cast(pa.list_(entry))
    if types.is_time(type):
        text = array.cast(pa.time64("ns")).cast(pa.string())
        return pc.replace_substring_regex(text, r"\.?0*$", "")
    if types.is_duration(type):
        zeros = {"s": 9, "ms": 6, "us": 3, "ns": 0}[type.unit]
        text = pc.replace_substring_regex(
            array.cast(pa.int64()).cast(pa.string()), "^(.*)$", r"\1" + "0" * zeros + "ns"
        )
        return pc.replace_substring_regex(text, "^0+ns$", "0ns")
    return array


def own_kind(array: Arrow) -> str:
    """The kind that an array's type has by itself."""
    type = array.type
    if types.is_float32(type):
        return "float32"
    if types.is_integer(type) or types.is_floating(type) or types.is_decimal(type):
        return "number"
    if types.is_timestamp(type) or types.is_date(type):
        return "time"
    if types.is_boolean(type):
        return "boolean"
    if type in (pa.binary(), pa.large_binary()):
        return "binary"
    if types.is_nested(type):
        return "nested"
    if is_text(array):
        return "text"
    raise DataError(f"Values of type {type} cannot be locked. Leave the column out with {flag('ignore')}.")


def alternatives(union: Arrow) -> list[tuple[Indices, Arrow]]:
    """For each type in a column of mixed types: its rows, and their values."""
    codes = buffers.to_numpy(union, np.int8)
    places = np.arange(len(union))
    if union.type.mode == "dense" and len(union):
        places = np.frombuffer(union.buffers()[2], np.int32, len(union), union.offset * 4)
    rows = [np.flatnonzero(codes == code) for code in union.type.type_codes]
    return [(found, buffers.take(union.field(field), places[found])) for field, found in enumerate(rows)]


def is_uuid(array: Arrow) -> bool:
    return getattr(array.type, "extension_name", None) == "arrow.uuid"


def uuids_as_text(array: Arrow) -> Arrow:
    """In lower case with hyphens, as Python, SQL and CSV files spell them."""
    if not is_uuid(array):
        return array
    raw = np.frombuffer(array.storage.buffers()[1] or b"", np.uint8)[16 * array.offset :][: 16 * len(array)]
    digits = np.frombuffer(raw.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    text = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
    return buffers.from_bytes(np.arange(len(array) + 1, dtype=np.int64) * 36, text.tobytes(), buffers.validity(array))


def encode(array: Arrow, kind: str, spelling: Spelling) -> Cells:
    """The canonical cells of an array. `kind` says which texts count as numbers, times or booleans."""
    # A manifest that recorded a column of UUIDs as binary goes on reading it so.
    array = simplified(array if kind in ("binary", _NESTED) else uuids_as_text(array))
    if array.null_count == len(array):
        return Cells.missing(len(array))
    if types.is_union(array.type):
        places, children = zip(*alternatives(array), strict=True)
        parts = Cells.concat([encode(child, kind, spelling) for child in children])
        return parts.take(np.argsort(np.concatenate(places)))
    if is_text(array):
        return _without_marked_values(_from_text(array, kind, spelling), kind, spelling)
    if kind == "float32" and types.is_float64(array.type):
        array = buffers.from_numpy(numbers.as_float32_was(buffers.to_numpy(array, np.float64)), buffers.validity(array))
    own = own_kind(array)
    cells = _without_marked_values(_from_typed(array), kind if kind == "float32" else own, spelling)
    if kind in (own, _NESTED) or own in ("binary", "nested") or {own, kind} <= {*NUMERIC_KINDS}:
        return cells
    # As a CSV file would hold it, so that a column of mixed values is the same in both.
    return _from_text(spell(cells), kind, Spelling(missing=spelling.missing))


def _without_marked_values(cells: Cells, kind: str, spelling: Spelling) -> Cells:
    """A mark such as -999 or 9999-12-31 stands for its value, however that is spelled or stored."""
    if not spelling.missing or kind not in (*NUMERIC_KINDS, "time", "boolean"):
        return cells
    marks = parsed(buffers.strings([mark.replace(",", ".") for mark in spelling.missing]), kind, None)
    is_marked = np.zeros(len(cells), bool)
    for tag, word in zip(marks.tags, marks.words, strict=True):
        is_marked |= (cells.tags == tag) & (cells.words == word)
    rows = np.flatnonzero(is_marked)
    return cells.replaced(rows, Cells.missing(len(rows)))


def _from_typed(array: Arrow) -> Cells:
    type, present = array.type, buffers.validity(array)
    if types.is_integer(type):
        return numbers.integer_cells(array)
    if types.is_floating(type):
        return numbers.float_cells(buffers.to_numpy(array, f"f{type.bit_width // 8}"), present)
    if types.is_decimal(type):
        return numbers.decimal_cells(array)
    kind = own_kind(array)
    if kind == "time":
        return instants.typed_time_cells(array)
    if kind == "boolean":
        return Cells.of_words(BOOLEAN, buffers.to_mask(array).astype(np.uint64), present)
    if kind == "binary":
        return Cells.of_bytes(BINARY, array, present)
    return _from_struct(array, present) if types.is_struct(type) else _from_list(array, present)


def _from_list(array: Arrow, present: Mask) -> Cells:
    counts = buffers.list_lengths(array)
    offsets, data = buffers.to_bytes(encode(array.flatten(), _NESTED, Spelling()).serialised())
    lists = buffers.from_bytes(offsets[buffers.offsets_of(counts)], data, text=False)
    return Cells.of_bytes(LIST, lists, present)


def _from_struct(array: Arrow, present: Mask) -> Cells:
    """Fields by name. A missing field is left out, as JSON may leave it out."""
    members = [buffers.from_bytes(np.zeros(len(array) + 1, np.int64), b"", text=False)]
    for name, place in sorted((field.name, place) for place, field in enumerate(array.type)):
        cells = encode(array.field(place), _NESTED, Spelling())
        label = pa.repeat(Cells.of_bytes(TEXT, buffers.strings([name])).serialised()[0], len(array))
        member = buffers.joined(label, cells.serialised(), text=False)
        held = buffers.masked(member, present & (cells.tags != MISSING))
        members.append(buffers.from_bytes(*buffers.to_bytes(held), text=False))
    return Cells.of_bytes(STRUCT, buffers.joined(*members, text=False), present)


def text_cells(text: Arrow) -> Cells:
    cells = Cells.of_bytes(TEXT, text)
    if (cells.data == ord("\r")).any():
        return Cells.of_bytes(TEXT, pc.replace_substring(pc.replace_substring(text, "\r\n", "\n"), "\r", "\n"))
    return cells


def is_blank_or_na(text: Arrow) -> Mask:
    return buffers.is_in(pc.ascii_trim(text, " \t"), ["", *NA_SPELLINGS]) | ~buffers.validity(text)


def without_missing_marks(text: Arrow, spelling: Spelling) -> Arrow:
    if not spelling.missing:
        return text
    marked = buffers.is_in(pc.ascii_trim(text, " \t"), spelling.missing)
    return buffers.masked(text, ~marked)


def parsed(text: Arrow, kind: str, decimal: str | None) -> Cells:
    """The cells that are spelled as `kind`; every other cell as missing."""
    if kind == "time":
        return instants.parse_times(text)
    if kind == "boolean":
        lower = pc.ascii_lower(pc.ascii_trim(text, " \t"))
        true, false = buffers.is_in(lower, ["true"]), buffers.is_in(lower, ["false"])
        return Cells.of_words(BOOLEAN, true.astype(np.uint64), true | false)
    values, is_number = numbers.parse_numbers(text, decimal)
    if kind == "digits":
        # The column was stored as text, where 1.10 is not 1.1.
        is_number &= buffers.matches(text, numbers.INTEGER_PATTERN)
    return numbers.float_cells(numbers.as_float32_was(values) if kind == "float32" else values, is_number)


def _from_text(text: Arrow, kind: str, spelling: Spelling) -> Cells:
    text = without_missing_marks(text, spelling)
    if kind not in (*NUMERIC_KINDS, "time", "boolean"):
        return text_cells(text)
    cells = parsed(text, kind, spelling.decimal)
    if cells.tags.all():
        return cells
    others = np.flatnonzero(cells.tags == MISSING)
    others = others[~is_blank_or_na(buffers.take(text, others))]
    return cells.replaced(others, text_cells(buffers.take(text, others)))


def spell(cells: Cells) -> Arrow:
    """Each cell as text, empty where it is missing. Bytes and nested values come out in hexadecimal."""
    tags = cells.tags
    if ((tags == TEXT) | (tags == MISSING)).all():
        return cells.byte_array(text=True)
    rows = np.flatnonzero(tags == NUMBER)
    spelled = [(rows, numbers.spell_numbers(cells.words[rows].view(np.float64)))]
    rows = np.flatnonzero(tags == BOOLEAN)
    spelled.append((rows, buffers.take(buffers.strings(["false", "true"]), cells.words[rows])))
    rows = np.flatnonzero((tags >= TIME) & (tags <= ZONED_NS))
    spelled.append((rows, instants.spell_times(cells.take(rows))))
    rows = np.flatnonzero(tags >= BINARY)
    spelled.append((rows, buffers.strings([raw.hex() for raw in cells.take(rows).byte_array().to_pylist()])))
    for rows, text in spelled:
        cells = cells.replaced(rows, Cells.of_bytes(TEXT, text))
    return cells.byte_array(text=True)
