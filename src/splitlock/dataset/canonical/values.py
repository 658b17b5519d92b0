"""The values of a column that has a role, made from its canonical cells so that formats cannot differ."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import BOOLEAN, LIST, MISSING, NUMBER, SPACES, TEXT, TIME, Cells
from splitlock.dataset.canonical.encoding import Spelling, alternatives, encode, simplified, spell
from splitlock.dataset.canonical.numbers import NUMBER_PATTERN
from splitlock.rows import Array, Hashes, Indices, Mask, label_type, repeated

ITEM_SEPARATOR = "\x1f"


class Kept(NamedTuple):
    """One batch: its distinct cells, and which of them each row holds."""

    distinct: Cells
    codes: Array
    is_list: bool = False


def _distinct(cells: Cells, hashes: Hashes) -> tuple[Indices, Array]:
    """A row for each distinct cell, and each row's place among them."""
    # Different hashes prove that the cells differ, as ids do, many times sooner than a dictionary.
    if len(hashes) and not len(repeated(hashes[:1024])) and not len(repeated(hashes)):
        return np.arange(len(cells)), np.arange(len(cells), dtype=label_type(len(cells)))
    tag = cells.tags.max(initial=0)
    if not ((cells.tags == tag) | (cells.tags == MISSING)).all():
        keys = cells.serialised()
    elif tag == TEXT:
        keys = cells.byte_array()
    elif len(cells.data):
        keys = cells.serialised()
    else:
        keys = buffers.from_numpy(cells.words, cells.tags != MISSING)
    encoded = keys.dictionary_encode(null_encoding="encode")
    codes = buffers.to_numpy(encoded.indices, np.int32)
    rows = np.empty(len(encoded.dictionary), np.int64)
    rows[codes] = np.arange(len(codes))
    return rows, codes.astype(label_type(len(rows)))


def label_sets(array: Arrow) -> Cells:
    """Each list as its items with a separator between them. A plain value is a list of one."""
    array = simplified(array)
    if pa.types.is_union(array.type):
        rows, children = zip(*alternatives(array), strict=True)
        return Cells.concat(list(map(label_sets, children))).take(np.argsort(np.concatenate(rows)))
    if not hasattr(array, "offsets") and not pa.types.is_fixed_size_list(array.type):
        return Cells.of_bytes(TEXT, spell(encode(array, "text", Spelling())))
    counts = buffers.list_lengths(array)
    items = spell(encode(array.flatten(), "text", Spelling())).cast(pa.large_string())
    spelled = pa.LargeListArray.from_arrays(buffers.from_numpy(buffers.offsets_of(counts)), items)
    return Cells.of_bytes(TEXT, pc.binary_join(spelled, buffers.strings([ITEM_SEPARATOR])[0]))


def keep(cells: Cells, array: Arrow, hashes: Hashes) -> tuple[Kept, Indices]:
    """The batch, and a row for each of its distinct cells. `hashes` are those of the cells, or empty."""
    rows, codes = _distinct(cells, hashes)
    if (cells.tags == LIST).any():
        return Kept(label_sets(buffers.take(simplified(array), rows)), codes, is_list=True), rows
    return Kept(cells.copy() if len(rows) == len(cells) else cells.take(rows), codes), rows


def normalised(text: Arrow) -> Arrow:
    """Trimmed and in NFC: what people would call the same label or id."""
    text = pc.utf8_trim(text, SPACES)
    if buffers.to_bytes(text)[1].max(initial=0) < 0xCC:
        return text
    # Some Arrow releases decompose for every form, so this goes through Python.
    return buffers.strings([unicodedata.normalize("NFC", value or "") for value in text.to_pylist()])


@dataclass(frozen=True)
class Levels:
    """A column as codes into its distinct values, ascending. A missing value has the last code."""

    codes: Array
    cells: Cells
    merged: bool = False
    """Whether some spellings differed only in spaces or Unicode form."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def has_missing(self) -> bool:
        return bool(self.cells.tags[-1] == MISSING)

    @property
    def numbers(self) -> Array | None:
        """The distinct values without the missing one, if all are numbers."""
        present = self.cells.tags != MISSING
        if (self.cells.tags[present] == NUMBER).all():
            return np.asarray(self.cells.words[present].view(np.float64))
        return None

    @cached_property
    def text(self) -> Arrow:
        return spell(self.cells)

    def name(self, code: int) -> str:
        return str(spell(self.cells.slice(code, code + 1))[0].as_py()) or "(missing)"

    def missing_rows(self) -> Mask:
        return self.codes == (len(self) - 1 if self.has_missing else len(self))  # type: ignore[no-any-return]


def _text_ranks(text: Arrow, as_numbers: bool) -> Indices:
    encoded = text.dictionary_encode()
    distinct = encoded.dictionary
    order = buffers.to_numpy(pc.sort_indices(distinct), np.int64)
    lengths = buffers.lengths(distinct)
    if as_numbers and (buffers.matches(distinct, NUMBER_PATTERN) | (lengths == 0)).all():
        # Integers too long for a double: those that round alike are told apart by their digits.
        values = buffers.to_numpy(buffers.take(distinct, order, lengths[order] > 0).cast(pa.float64()), np.float64)
        values = np.where(lengths[order] > 0, values, 0)
        order = order[np.lexsort((np.arange(len(order)) * np.where(values < 0, -1, 1), values))]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return ranks[buffers.to_numpy(encoded.indices, np.int32)]


class Values:
    """A column that a scan kept. Each batch holds its distinct cells once, so work is done by cell and not by row."""

    def __init__(self, name: str, kind: str, parts: list[Kept]) -> None:
        self.name = name
        self.kind = kind
        self.is_list = any(part.is_list for part in parts)
        self._parts = parts

    def spread(self, per_cell: Array, limit: int | None = None) -> Array:
        """Turn an array with one value for each of `cells` into one with a value for each row, up to `limit`."""
        count = sum(len(part.codes) for part in self._parts)
        rows = np.empty(count if limit is None else min(count, limit), per_cell.dtype)
        start = first = 0
        for part in self._parts:
            stop, last = min(start + len(part.codes), len(rows)), first + len(part.distinct)
            rows[start:stop] = per_cell[first:last].take(part.codes[: stop - start])
            start, first = stop, last
        return rows

    @cached_property
    def cells(self) -> Cells:
        """Every value of the column, some more than once."""
        return Cells.concat([part.distinct for part in self._parts])

    @cached_property
    def text(self) -> Arrow:
        """Each of `cells` as trimmed text in NFC, which is how ids are compared."""
        return normalised(spell(self.cells))

    @cached_property
    def levels(self) -> Levels:
        cells, merged = self.cells, False
        tags = set(np.flatnonzero(np.bincount(cells.tags)).tolist()) - {MISSING}
        if tags == {NUMBER} and self.kind != "digits":
            ranks = np.unique(cells.words.view(np.float64), return_inverse=True)[1]
        elif tags in ({TIME}, {BOOLEAN}):
            ranks = np.unique(cells.words.view(np.int64), return_inverse=True)[1]
        else:
            raw, text = spell(cells), self.text
            merged = not text.equals(raw) and len(text.unique()) < len(raw.unique())
            ranks = _text_ranks(text, as_numbers=self.kind == "number")
            cells = Cells.of_bytes(TEXT, text)
        ranks = np.where(cells.tags == MISSING, len(cells), ranks)
        used = np.zeros(len(cells) + 1, bool)
        used[ranks] = True
        dense = (np.cumsum(used) - 1)[ranks]
        rows = np.empty(int(used.sum()), np.int64)
        rows[dense] = np.arange(len(cells))
        return Levels(self.spread(dense.astype(label_type(len(rows)))), cells.take(rows), merged)
