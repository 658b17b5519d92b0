"""Finding the text in a dataset's rows, nested text too, and telling it from labels, dates and stock phrases."""

import ast
import json
import math
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from splitlock.columns import column_holding
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.canonical.cells import NA_SPELLINGS
from splitlock.dataset.canonical.encoding import alternatives, is_text, simplified, text_cells
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fields import ITEM, pick, values_in
from splitlock.dataset.fingerprint.row_hashing import cell_hashes
from splitlock.dataset.readers.objects import from_objects
from splitlock.errors import DataError
from splitlock.rows import Hashes, Indices, Mask
from splitlock.similarity.batches import batches, in_threads
from splitlock.similarity.folding import folded

_JUDGED_VALUES = 1000
_LONG_VALUE = 12
_SENTENCE_WORDS = 5
_MOST_CATEGORIES = 20
_MOST_REPEATS = 10
_SHORTEST_LATER_TURN = 32
_RECORD_STARTS = ('[{"', "[{'", '{"', "{'")
_SPEAKER_MEMBERS = ("role", "from")
_USERS, _SYSTEMS = ("user", "human", "prompter"), ("system", "developer")


@dataclass(frozen=True)
class TextField:
    """The texts of one column or nested field. A row may have none, or several if it holds a conversation."""

    name: str
    is_prose: bool
    """Whether the texts are made of words. Long codes, such as URLs, are alike without being near-copies."""
    rows: Indices
    """The row of each text, ascending."""
    exact: Hashes
    folded: Hashes
    """The hashes with letter case and spaces folded."""
    texts: Arrow | None
    """None if they are not prose, or if there were too many to keep."""
    stock: "TextField | None" = None
    """The texts that were left out because very many rows have them, if any were."""

    @property
    def stock_phrases(self) -> int:
        return len(self.stock.rows) if self.stock else 0

    def where(self, kept: Mask) -> "TextField":
        if kept.all():
            return self
        texts = None if self.texts is None else self.texts.filter(buffers.from_numpy(kept))
        return replace(self, rows=self.rows[kept], exact=self.exact[kept], folded=self.folded[kept], texts=texts)


class _Leaf(NamedTuple):
    name: str
    is_user: bool
    """A user's turns are a field apart from the replies, which have other habits and another template."""
    rows: Indices
    texts: Arrow
    is_list: bool = False


class _Look(NamedTuple):
    is_prose: bool
    is_sentences: bool


def _holds_text(type: Any) -> bool:
    if isinstance(type, pa.BaseExtensionType):
        return _holds_text(type.storage_type)
    if types.is_dictionary(type):
        return _holds_text(type.value_type)
    is_plain = type in (pa.string(), pa.large_string(), pa.string_view())
    return is_plain or any(_holds_text(type.field(place).type) for place in range(type.num_fields))


def _joined(items: Arrow, lengths: Indices) -> Arrow:
    items = buffers.from_bytes(*buffers.to_bytes(items)).cast(pa.large_string())
    lists = pa.LargeListArray.from_arrays(buffers.from_numpy(buffers.offsets_of(lengths)), items)
    return pc.binary_join(lists, buffers.strings([" "])[0])


def _members(name: str, structs: Arrow, rows: Indices, is_user: bool) -> Iterator[_Leaf]:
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
                yield from _leaves(f"{name}.{member}", held, rows[places], by_user)


def _leaves(name: str, array: Arrow, rows: Indices, is_user: bool = False) -> Iterator[_Leaf]:
    """Yield the texts at every depth of these values. A list of plain texts, such as tokens, is one text."""
    if not len(array) or not _holds_text(array.type):
        return
    array = simplified(array)
    if is_text(array):
        present = (np.diff(buffers.to_bytes(array)[0]) > 0) & ~buffers.is_in(array, NA_SPELLINGS)
        if present.any():
            texts = array if present.all() else array.filter(buffers.from_numpy(present))
            yield _Leaf(name, is_user, rows[present], texts.cast(pa.large_string()))
    elif types.is_union(array.type):
        for places, child in alternatives(array):
            yield from _leaves(name, child, rows[places], is_user)
    elif types.is_struct(array.type):
        # The name that is stored beside a file's bytes is not what the row says.
        yield from () if "bytes" in array.type.names else _members(name, array, rows, is_user)
    elif hasattr(array, "flatten"):
        lengths = buffers.to_numpy(pc.list_value_length(array).cast(pa.int64()), np.int64) * buffers.validity(array)
        if is_text(items := simplified(array.flatten())):
            yield from (leaf._replace(is_list=True) for leaf in _leaves(name, _joined(items, lengths), rows, is_user))
        else:
            yield from _leaves(f"{name}[]", items, np.repeat(rows, lengths), is_user)


def _record(text: str | None) -> Any:
    for parse in (json.loads, ast.literal_eval) if text and text.startswith(_RECORD_STARTS) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # NumPy puts no comma between the records of an array.
            return parse(str(text).replace("}\n {", "},\n {") if parse is ast.literal_eval else str(text))
    return text


def _unspelled(values: Arrow) -> Arrow:
    """A CSV file spells a conversation as JSON or as Python prints it. It is read as if it had been stored nested."""
    if not is_text(plain := simplified(values)):
        return values
    glanced = plain[:: 1 + len(plain) // 20].to_pylist()
    if not any(text and text.startswith(_RECORD_STARTS) for text in glanced):
        return values
    with warnings.catch_warnings(action="ignore"), suppress(DataError):
        return from_objects(list(map(_record, plain.to_pylist())))
    return values


def _in_row_order(leaves: Sequence[_Leaf]) -> _Leaf:
    if len(leaves) == 1:
        return leaves[0]
    rows = np.concatenate([leaf.rows for leaf in leaves])
    order = np.argsort(rows, kind="stable")
    texts = buffers.take(pa.concat_arrays([leaf.texts for leaf in leaves]), order)
    return leaves[0]._replace(rows=rows[order], texts=texts)


def _without_short_turns(leaf: _Leaf) -> _Leaf:
    """Later turns such as "Thank you" say nothing about which conversation they are from."""
    kept = (np.diff(leaf.rows, prepend=-1) > 0) | (np.diff(buffers.to_bytes(leaf.texts)[0]) >= _SHORTEST_LATER_TURN)
    return (
        leaf if kept.all() else leaf._replace(rows=leaf.rows[kept], texts=leaf.texts.filter(buffers.from_numpy(kept)))
    )


def lies_in(name: str, outers: Iterable[str]) -> bool:
    return any(name == outer.removesuffix("[]") or name.startswith((f"{outer}.", f"{outer}[")) for outer in outers)


def _look_of(leaf: _Leaf) -> _Look | None:
    """Judge a field by its first values. None if they are labels, dates or short codes."""
    values = leaf.texts[:_JUDGED_VALUES]
    count, distinct, size = len(values), len(values.unique()), len(buffers.to_bytes(values)[1])
    starts = pc.utf8_slice_codeunits(values, 0, 100).to_pylist()
    # Chinese, Japanese and Thai have no spaces, so every six bytes beyond one for each character count as a word.
    words = np.array([max(len(text.split()), (len(text.encode()) - len(text)) // 6) for text in starts])
    data = np.frombuffer("".join(starts).encode(), np.uint8)
    letters = np.count_nonzero((data > 127) | ((data | 32) - np.uint8(ord("a")) < 26)) / len(data)
    is_prose = 2 * np.count_nonzero(words >= 3) >= count and letters >= 1 / 3
    is_sentences = is_prose and words.mean() >= _SENTENCE_WORDS
    is_long = size >= _LONG_VALUE * count and letters >= 1 / 4
    is_varied = distinct > _MOST_CATEGORIES or _MOST_REPEATS * distinct >= count
    # A short list holds a row's labels.
    if is_sentences or ((is_prose or is_long) and is_varied and not leaf.is_list):
        return _Look(bool(is_prose), bool(is_sentences))
    return None


def holds_sentences(dataset: Dataset, name: str) -> bool:
    """Whether a column's first values are sentences."""
    leaves = (
        leaf for table, _ in dataset.head for leaf in _leaves(name, values_in(table, name), np.arange(len(table)))
    )
    look = next(map(_look_of, leaves), None)
    return look is not None and look.is_sentences


def _are_categories(field: TextField, look: _Look) -> bool:
    ordered = np.sort(field.exact)
    count, distinct = len(ordered), 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if distinct <= _MOST_CATEGORIES:
        return bool(distinct * (_MOST_REPEATS // 2 if look.is_sentences and distinct > 5 else 2) < count)
    return bool(_MOST_REPEATS * distinct < count and not look.is_sentences)


def _without_stock_phrases(fields: list[TextField]) -> list[TextField]:
    """Leave out the texts, such as a refusal, that far more rows have than is usual, where those rows say more."""
    if len(fields) == 1 and (np.diff(fields[0].rows) > 0).all():
        return fields
    stock = []
    for field in fields:
        _, places, counts = np.unique(field.folded, return_inverse=True, return_counts=True)
        stock.append((counts > _MOST_REPEATS * np.median(counts))[places])
    says_more = np.zeros(1 + max(int(field.rows[-1]) for field in fields), bool)
    for field, is_stock in zip(fields, stock, strict=True):
        says_more[field.rows[~is_stock]] |= field.is_prose
    left_out = [is_stock & says_more[field.rows] for field, is_stock in zip(fields, stock, strict=True)]
    return [
        replace(field.where(~out), stock=field.where(out) if out.any() else None)
        for field, out in zip(fields, left_out, strict=True)
    ]


def _hashes(texts: Arrow) -> tuple[Hashes, Hashes]:
    cells = text_cells(texts)
    exact, loose = cell_hashes(cells), folded(cells)
    return exact, exact if loose is None else cell_hashes(loose)


def numbered_tables(dataset: Dataset) -> Iterator[tuple[int, Table]]:
    """Read a dataset again, and yield each table with the number of its first row."""
    dataset.hashing, start = False, 0
    for _, piece in dataset.pieces():
        for table in piece.tables():
            if len(table):
                yield start, table
            start += len(table)
    dataset.source.check_unchanged()


class _Finder:
    """Says which texts a table holds. It judges each field once, by the first values that it meets."""

    def __init__(self, columns: Collection[str], wanted: Sequence[str], ignored: Collection[str], joins: bool) -> None:
        self.columns, self.wanted, self.ignored, self.joins = columns, wanted, ignored, joins and len(wanted) > 1
        self.looks: dict[tuple[str, bool], _Look | None] = {}

    def is_asked_for(self, name: str) -> bool:
        return self.joins or any(name == wanted.removesuffix("[]") for wanted in self.wanted)

    def _all_leaves(self, start: int, table: Table) -> Iterator[_Leaf]:
        rows = np.arange(start, start + len(table))
        for name in self.wanted or self.columns:
            # The way to every item is walked from the column, so that the speaker of each turn is seen.
            root = name if any(ITEM.findall(name)) else column_holding(name, self.columns)
            for leaf in _leaves(root, _unspelled(values_in(table, root)), rows):
                if lies_in(leaf.name, [name]) and not lies_in(leaf.name, self.ignored):
                    yield leaf

    def leaves(self, start: int, table: Table) -> Iterator[_Leaf]:
        found: dict[tuple[str, bool], list[_Leaf]] = defaultdict(list)
        for leaf in self._all_leaves(start, table):
            found[(" + ".join(self.wanted), False) if self.joins else (leaf.name, leaf.is_user)].append(leaf)
        for key, leaves in found.items():
            leaf = _in_row_order(leaves)
            if self.joins:
                rows, lengths = np.unique(leaf.rows, return_counts=True)
                leaf = _Leaf(*key, rows, _joined(leaf.texts, lengths))
            if key not in self.looks:
                self.looks[key] = _Look(True, True) if self.is_asked_for(leaf.name) else _look_of(leaf)
            if self.looks[key]:
                yield _without_short_turns(leaf)


def read_text_fields(
    dataset: Dataset,
    kinds: Mapping[str, str],
    wanted: Sequence[str] = (),
    ignored: Collection[str] = (),
    most_texts: float = math.inf,
    most_bytes: float = math.inf,
    joins: bool = False,
) -> list[TextField]:
    """Read the fields that hold text, among the columns whose kinds are given.

    With `joins`, several `wanted` ones make one text. Prose is kept only while it stays within the two limits. Hashes
    are always kept.
    """
    columns = [name for name, kind in kinds.items() if kind in ("text", "nested") and name not in ignored]
    named = [name for name in wanted if column_holding(name, kinds) in columns]
    finder = _Finder(columns, named, ignored, joins)
    if wanted and not named:
        return []
    if not wanted and all(kinds[name] == "text" for name in columns):
        # Most tables hold no text, and their first rows show it, which spares reading them again.
        is_any = any(True for table, _ in dataset.head for _ in finder.leaves(0, table))
        if not is_any and all((name, False) in finder.looks for name in columns):
            return []
        finder.looks.clear()

    pieces: dict[tuple[str, bool], list[tuple[Indices, Hashes, Hashes]]] = defaultdict(list)
    prose: dict[tuple[str, bool], list[Arrow]] = defaultdict(list)
    count = size = 0
    for start, table in numbered_tables(dataset):
        for name, is_user, rows, texts, _ in finder.leaves(start, table):
            lengths = np.diff(buffers.to_bytes(texts)[0])
            runs = batches(lengths, 1 << 20)
            hashed = in_threads("Reading texts", _hashes, [texts[run] for run in runs])
            pieces[name, is_user] += [(rows[run], *hashes) for run, hashes in zip(runs, hashed, strict=True)]
            if (look := finder.looks[name, is_user]) and look.is_prose:
                count, size = count + len(texts), size + int(lengths.sum())
                prose[name, is_user].append(texts)
            if count > most_texts or size > most_bytes:
                prose.clear()

    fields = []
    for key, held in pieces.items():
        look, texts = finder.looks[key], pa.chunked_array(prose[key]) if key in prose else None
        assert look is not None
        rows, exact, loose = map(np.concatenate, zip(*held, strict=True))
        field = TextField(key[0], look.is_prose, rows, exact, loose, texts)
        if finder.is_asked_for(field.name) or not _are_categories(field, look):
            fields.append(field)
    return _without_stock_phrases(fields) if fields else []
