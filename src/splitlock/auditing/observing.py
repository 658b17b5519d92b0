"""What the audit collects while the data is read: hashes for duplicates, and a sample for distributions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.cells import NA_SPELLINGS, TEXT, Cells
from splitlock.dataset.canonical.encoding import encode, spell
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint import row_hashing
from splitlock.rows import Hashes, Indices

_SAMPLED_CELLS = 1_000_000
_SAMPLED_ROWS = 20_000


def folded(cells: Cells) -> Cells | None:
    """Text in lower case, trimmed, with each run of spaces as one. None if that changes nothing."""
    if not len(cells.data) or (cells.tags > TEXT).any():
        return None
    text = cells.byte_array(text=True)
    if cells.data.max() < 128:
        text = pc.ascii_lower(text) if ((cells.data - np.uint8(ord("A"))) < 26).any() else text
        text = pc.ascii_trim_whitespace(text) if cells.data.min() <= 32 else text
    else:
        text = pc.utf8_trim_whitespace(pc.utf8_lower(pc.replace_substring(text, "\u00a0", " ")))
    offsets, data = buffers.to_bytes(text)
    if len(data) and data.min() <= 32:
        data = np.maximum(data, 32)
        extra = np.flatnonzero((data[1:] == 32) & (data[:-1] == 32))
        if len(extra):
            data, offsets = np.delete(data, extra), offsets - np.searchsorted(extra, offsets)
    if np.array_equal(data, cells.data):
        return None
    found, is_text = Cells.of_bytes(TEXT, buffers.from_bytes(offsets, data)), cells.tags == TEXT
    return Cells(
        np.where(is_text, found.tags, cells.tags),
        np.where(is_text, found.words, cells.words),
        found.data,
        found.offsets,
    )


def free_text_columns(dataset: Dataset, candidates: list[str]) -> list[str]:
    """Columns whose first rows hold sentences, most of them distinct."""
    found = []
    for name in candidates:
        arrays = [buffers.whole(table[name]) for table, _ in dataset.head if table.schema.get_field_index(name) >= 0]
        spelled = (spell(encode(array, "text", dataset.spelling)).to_pylist() for array in arrays)
        texts = [text for batch in spelled for text in batch if text and text not in NA_SPELLINGS]
        # Chinese and Japanese sentences have no spaces.
        wordy = sum(len(text.split(None, 2)) > 2 or len(text.encode()) - len(text) > 16 for text in texts)
        if texts and 2 * wordy >= len(texts) and 4 * len(set(texts)) >= len(texts):
            found.append(name)
    return found


@dataclass
class Observed:
    exact: list[Hashes] = field(default_factory=list)
    folded: list[Hashes] = field(default_factory=list)
    rows: Indices | None = None
    sample: dict[str, Cells] = field(default_factory=dict)


@dataclass(frozen=True)
class Observer:
    views: list[list[str]]
    """Each entry is columns on which rows are compared together."""
    sampled: list[str]
    rows: int

    def __call__(self, columns: Mapping[str, Cells], hashes: Mapping[str, Hashes], start: int) -> Observed:
        count = len(next(iter(hashes.values()), ()))
        found = Observed()
        loose: dict[str, Hashes] = {}
        for view in self.views:
            exact_sum, folded_sum = np.zeros(count, np.uint64), np.zeros(count, np.uint64)
            for name in (name for name in view if name in columns):
                if name not in loose:
                    cells = folded(columns[name])
                    loose[name] = hashes[name] if cells is None else row_hashing.cell_hashes(cells)
                factor = row_hashing.column_factor(name)
                exact_sum += hashes[name] * factor
                folded_sum += loose[name] * factor
            if len(view) == 1 and view[0] in columns and not (columns[view[0]].tags > TEXT).any():
                # Rows that lack a text are not copies of each other.
                absent = buffers.is_in(columns[view[0]].byte_array(text=True), NA_SPELLINGS)
                exact_sum[absent] = folded_sum[absent] = 0
            found.exact.append(exact_sum)
            found.folded.append(exact_sum if np.array_equal(exact_sum, folded_sum) else folded_sum)

        wanted = min(_SAMPLED_ROWS, max(500, _SAMPLED_CELLS // max(1, len(self.sampled))))
        lots = row_hashing.mix(np.arange(start + 1, start + count + 1, dtype=np.uint64))
        rows = np.flatnonzero(lots <= min(row_hashing.MODULUS - 1, row_hashing.MODULUS * wanted // self.rows))
        found.rows = rows + start
        for name in self.sampled:
            cells = columns[name].take(rows) if name in columns else Cells.missing(len(rows))
            # Text is compared as categories, for which its hash will do.
            words = np.where(cells.tags == TEXT, hashes[name][rows], cells.words) if len(cells.data) else cells.words
            found.sample[name] = Cells(cells.tags, words)
        return found
