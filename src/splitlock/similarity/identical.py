"""Collapsing identical values into items, so that copies cost a search nothing."""

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import Array, Indices, Mask


def distinct_values(values: Arrow) -> tuple[Indices, Arrow]:
    """Return the item of each value, which is -1 for a null, and the items in order of first appearance."""
    encoded = pc.dictionary_encode(values)
    items = buffers.to_numpy(encoded.indices, np.int32).astype(np.int64)
    items[~buffers.validity(encoded.indices)] = -1
    return items, encoded.dictionary


def distinct_rows(matrix: Array, usable: Mask) -> tuple[Indices, Indices]:
    """Return the item of each row of a matrix, which is -1 unless it is usable, and the first row of each item."""
    offsets = np.arange(len(matrix) + 1) * (matrix.shape[1] * matrix.itemsize)
    data = np.ascontiguousarray(matrix).reshape(-1).view(np.uint8)
    items, _ = distinct_values(buffers.from_bytes(offsets, data, usable, text=False))
    return items, np.flatnonzero(np.diff(np.maximum.accumulate(items), prepend=-1))
