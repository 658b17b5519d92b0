"""Collapsing identical values into items, so that copies cost a search nothing."""

import numpy as np
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.fingerprint.row_hashing import mix
from splitlock.rows import Array, Hashes, Indices, Mask, repeated


def _glances(values: Arrow) -> Hashes:
    """A hash of each value's length and of a few of its bytes. Values that differ in it are different."""
    offsets, data = buffers.to_bytes(values)
    lengths = np.diff(offsets).astype(np.int64)
    hashes = lengths.astype(np.uint64)
    if len(long := np.flatnonzero(lengths >= 8)):
        words: Array = np.ndarray(len(data) - 7, "<u8", data, 0, (1,))
        starts, spans, found = offsets[long], lengths[long] - 8, hashes[long]
        for third in range(4):
            found = mix(found + words[starts + spans * third // 3])
        hashes[long] = found
    return hashes


def distinct_values(values: Arrow) -> tuple[Indices, Arrow]:
    """Return the item of each value, which is -1 for a null, and the items in order of first appearance."""
    # Arrow's dictionary copies every value as it grows, so only those that might be repeated are put in it.
    present, glances = buffers.validity(values), _glances(values)
    # A glance that merely shares its low bits with a repeated one is taken too, which is cheaper than a search.
    low, sieve = (1 << 22) - 1, np.zeros(1 << 22, bool)
    sieve[repeated(glances) & low] = True
    suspects = np.flatnonzero(present & sieve[glances & low])
    codes = buffers.to_numpy(pc.dictionary_encode(buffers.take(values, suspects)).indices, np.int32)
    firsts = np.arange(len(values))
    firsts[suspects] = suspects[_first_places(codes)][codes]
    is_first = present & (firsts == np.arange(len(values)))
    items = np.where(present, (np.cumsum(is_first) - 1)[firsts], -1)
    return items, values if is_first.all() else values.filter(buffers.from_numpy(is_first))


def _first_places(codes: Array) -> Indices:
    """Where each code is first met, given codes that count from 0 in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def distinct_rows(matrix: Array, usable: Mask) -> tuple[Indices, Indices]:
    """Return the item of each row of a matrix, which is -1 unless it is usable, and the first row of each item."""
    offsets = np.arange(len(matrix) + 1) * (matrix.shape[1] * matrix.itemsize)
    data = np.ascontiguousarray(matrix).reshape(-1).view(np.uint8)
    items, _ = distinct_values(buffers.from_bytes(offsets, data, usable, text=False))
    return items, _first_places(items)
