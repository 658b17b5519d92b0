"""The canonical form of a column's values. docs/format.md specifies it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import Array, Hashes, Indices, Mask

MISSING, NUMBER, TEXT, BOOLEAN, TIME, TIME_NS, ZONED, ZONED_NS, BINARY, LIST, STRUCT = range(11)

# What pandas reads as missing.
NA_SPELLINGS = (
    *("NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)
SPACES = " \t\r\n\u00a0"

_NO_BYTES = np.empty(0, np.uint8)


@dataclass(slots=True)
class Cells:
    """A tag, a 64-bit word and some bytes for each cell. A cell with bytes has their length as its word."""

    tags: Array
    words: Hashes
    data: Array = field(default_factory=lambda: _NO_BYTES)
    offsets: Array | None = None

    def __len__(self) -> int:
        return len(self.tags)

    @classmethod
    def missing(cls, count: int) -> Cells:
        return cls(np.zeros(count, np.uint8), np.zeros(count, np.uint64))

    @classmethod
    def of_words(cls, tag: int | Array, values: Array, present: Mask) -> Cells:
        words = values.view(np.uint64)
        tags = present.view(np.uint8) * np.asarray(tag, np.uint8)
        return cls(tags, words if present.all() else words * present)

    @classmethod
    def of_bytes(cls, tag: int, array: Arrow, present: Mask | None = None) -> Cells:
        offsets, data = buffers.to_bytes(array)
        lengths = offsets[1:] - offsets[:-1]
        present = lengths > 0 if present is None else present
        return cls(present.view(np.uint8) * np.uint8(tag), lengths.astype(np.uint64), data, offsets)

    @classmethod
    def concat(cls, parts: Sequence[Cells]) -> Cells:
        tags = np.concatenate([part.tags for part in parts])
        words = np.concatenate([part.words for part in parts])
        if not any(len(part.data) for part in parts):
            return cls(tags, words)
        offsets = buffers.offsets_of(np.concatenate([part.lengths() for part in parts]))
        return cls(tags, words, np.concatenate([part.data for part in parts]), offsets)

    def lengths(self) -> Array:
        return np.zeros(len(self), np.int64) if self.offsets is None else np.diff(self.offsets)

    def slice(self, start: int, stop: int) -> Cells:
        tags, words = self.tags[start:stop], self.words[start:stop]
        if self.offsets is None:
            return Cells(tags, words)
        offsets = self.offsets[start : stop + 1]
        return Cells(tags, words, self.data[offsets[0] : offsets[-1]], offsets - offsets[0])

    def copy(self) -> Cells:
        offsets = None if self.offsets is None else self.offsets.copy()
        return Cells(self.tags.copy(), self.words.copy(), self.data.copy(), offsets)

    def byte_array(self, text: bool = False) -> Arrow:
        offsets = np.zeros(len(self) + 1, np.int32) if self.offsets is None else self.offsets
        return buffers.from_bytes(offsets, self.data, text=text)

    def take(self, indices: Array) -> Cells:
        if not len(self.data):
            return Cells(self.tags[indices], self.words[indices])
        offsets, data = buffers.to_bytes(buffers.take(self.byte_array().cast("large_binary"), indices))
        return Cells(self.tags[indices], self.words[indices], data, offsets)

    def replaced(self, rows: Indices, others: Cells) -> Cells:
        """`rows` ascend."""
        if len(rows) in (0, len(self)):
            return others if len(rows) else self
        sources = np.arange(len(self))
        sources[rows] = np.arange(len(self), len(self) + len(rows))
        return Cells.concat([self, others]).take(sources)

    def as_words(self, hashes: Hashes, rows: Indices | None = None) -> Cells:
        """These rows without their bytes. Text is compared as categories, for which its hash will do."""
        chosen = np.s_[:] if rows is None else rows
        tags, words = self.tags[chosen], self.words[chosen]
        return Cells(tags, np.where(tags == TEXT, hashes[chosen], words) if len(self.data) else words)

    def serialised(self) -> Arrow:
        """Each cell as its tag, word and bytes, which is how a list or a struct holds it."""
        heads = np.empty(len(self), [("tag", "u1"), ("word", "<u8")])
        heads["tag"], heads["word"] = self.tags, self.words
        fixed = buffers.from_bytes(np.arange(len(self) + 1, dtype=np.int64) * 9, heads, text=False)
        return buffers.joined(fixed, self.byte_array(), text=False) if len(self.data) else fixed
