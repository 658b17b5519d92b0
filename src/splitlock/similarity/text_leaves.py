"""Walking a column down to its texts, through lists, records and the turns of conversations."""

import ast
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import NA_SPELLINGS
from splitlock.dataset.canonical.encoding import alternatives, is_text, simplified
from splitlock.dataset.fields import pick
from splitlock.dataset.readers.objects import from_objects
from splitlock.errors import DataError
from splitlock.rows import Indices

_SHORTEST_LATER_TURN = 32
_RECORD_STARTS = ('[{"', "[{'", '{"', "{'")
_SPEAKER_MEMBERS = ("role", "from")
_USERS, _SYSTEMS = ("user", "human", "prompter"), ("system", "developer")


class Leaf(NamedTuple):
    """The texts at one place in a column, such as `messages[].content`, with the row of each."""

    name: str
    is_user: bool
    """A user's turns are a field apart from the replies, which have other habits and another template."""
    rows: Indices
    texts: Arrow
    is_list: bool = False


def _holds_text(type: Any) -> bool:
    if isinstance(type, pa.BaseExtensionType):
        return _holds_text(type.storage_type)
    if types.is_dictionary(type):
        return _holds_text(type.value_type)
    is_plain = type in (pa.string(), pa.large_string(), pa.string_view())
    return is_plain or any(_holds_text(type.field(place).type) for place in range(type.num_fields))


def joined_texts(items: Arrow, lengths: Indices) -> Arrow:
    items = buffers.from_bytes(*buffers.to_bytes(items)).cast(pa.large_string())
    lists = pa.LargeListArray.from_arrays(buffers.from_numpy(buffers.offsets_of(lengths)), items)
    return pc.binary_join(lists, buffers.strings([" "])[0])


def _members(name: str, structs: Arrow, rows: Indices, is_user: bool) -> Iterator[Leaf]:
    members = {member: pick(structs, f".{member}") for member in structs.type.names}
    said_by = next((one for one in _SPEAKER_MEMBERS if one in members and is_text(members[one])), None)
    turns = [(np.ones(len(rows), bool), is_user)]
    if said_by and name.endswith("[]"):
        speakers = pc.ascii_lower(members.pop(said_by))
        users = buffers.is_in(speakers, _USERS)
        turns = [(users, True), (~users & ~buffers.is_in(speakers, _SYSTEMS), False)]
    for chosen, by_user in turns:
        places = np.flatnonzero(chosen)
        for member, values in members.items():
            if _holds_text(values.type):
                held = values if chosen.all() else buffers.take(simplified(values), places)
                yield from leaves_of(f"{name}.{member}", held, rows[places], by_user)


def leaves_of(name: str, array: Arrow, rows: Indices, is_user: bool = False) -> Iterator[Leaf]:
    """Yield the texts at every depth of these values. A list of plain texts, such as tokens, is one text."""
    if not len(array) or not _holds_text(array.type):
        return
    array = simplified(array)
    if is_text(array):
        present = (buffers.lengths(array) > 0) & ~buffers.is_in(array, NA_SPELLINGS)
        if present.any():
            texts = array if present.all() else array.filter(buffers.from_numpy(present))
            yield Leaf(name, is_user, rows[present], texts.cast(pa.large_string()))
    elif types.is_union(array.type):
        for places, child in alternatives(array):
            yield from leaves_of(name, child, rows[places], is_user)
    elif types.is_struct(array.type):
        # The name that is stored beside a file's bytes is not what the row says.
        yield from () if "bytes" in array.type.names else _members(name, array, rows, is_user)
    elif hasattr(array, "flatten"):
        lengths = buffers.list_lengths(array)
        if is_text(items := simplified(array.flatten())):
            yield from (
                leaf._replace(is_list=True) for leaf in leaves_of(name, joined_texts(items, lengths), rows, is_user)
            )
        else:
            yield from leaves_of(f"{name}[]", items, np.repeat(rows, lengths), is_user)


def _record(text: str | None) -> Any:
    for parse in (json.loads, ast.literal_eval) if text and text.startswith(_RECORD_STARTS) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # NumPy puts no comma between the records of an array.
            return parse(str(text).replace("}\n {", "},\n {") if parse is ast.literal_eval else str(text))
    return text


def parsed_records(values: Arrow) -> Arrow:
    """A CSV file spells a conversation as JSON or as Python prints it. It is read as if it had been stored nested."""
    if not is_text(plain := simplified(values)):
        return values
    glanced = plain[:: 1 + len(plain) // 20].to_pylist()
    if not any(text and text.startswith(_RECORD_STARTS) for text in glanced):
        return values
    with warnings.catch_warnings(action="ignore"), suppress(DataError):
        return from_objects(list(map(_record, plain.to_pylist())))
    return values


def in_row_order(leaves: Sequence[Leaf]) -> Leaf:
    if len(leaves) == 1:
        return leaves[0]
    rows = np.concatenate([leaf.rows for leaf in leaves])
    order = np.argsort(rows, kind="stable")
    texts = buffers.take(pa.concat_arrays([leaf.texts for leaf in leaves]), order)
    return leaves[0]._replace(rows=rows[order], texts=texts)


def without_short_turns(leaf: Leaf) -> Leaf:
    """Later turns such as "Thank you" say nothing about which conversation they are from."""
    kept = (np.diff(leaf.rows, prepend=-1) > 0) | (buffers.lengths(leaf.texts) >= _SHORTEST_LATER_TURN)
    return (
        leaf if kept.all() else leaf._replace(rows=leaf.rows[kept], texts=leaf.texts.filter(buffers.from_numpy(kept)))
    )


def lies_in(name: str, outers: Iterable[str]) -> bool:
    return any(name == outer.removesuffix("[]") or name.startswith((f"{outer}.", f"{outer}[")) for outer in outers)
