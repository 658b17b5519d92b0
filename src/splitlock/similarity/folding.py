"""Texts that differ only in letter case and spaces."""

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.cells import TEXT, Cells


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
