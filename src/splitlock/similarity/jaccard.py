"""The exact Jaccard similarity of pairs of texts."""

from fractions import Fraction

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import NO_ROWS, Array, Indices
from splitlock.similarity.batches import batches, in_threads
from splitlock.similarity.matches import Pairs
from splitlock.similarity.normal_form import code_points

GRAM = 5


def _gram_codes(points: Array, bits: int) -> Indices:
    """Number the gram that starts at each position within `bits` bits. Different grams never share a number."""
    width = int(points.max()).bit_length()
    codes, used = points[: 1 - GRAM].astype(np.int64), width
    for step in range(1, GRAM):
        if used + width > bits:
            distinct, codes = np.unique(codes, return_inverse=True)
            used = len(distinct).bit_length()
        codes <<= width
        codes |= points[step : len(codes) + step]
        used += width
    return codes


def _overlaps(texts: Arrow, lengths: Indices, left: Indices, right: Indices) -> tuple[Indices, Indices]:
    """Count the grams that are in both texts of each pair, and those that are in either."""
    count = len(left)
    both = np.stack([left, right], axis=1).ravel()
    sizes = lengths[both]
    # A key holds a pair, a gram and which of the two texts has it. Sorting then puts shared grams side by side.
    shift = 63 - count.bit_length()
    keys = _gram_codes(code_points(buffers.take(texts, both)), shift - 1)
    keys <<= 1
    number = np.arange(2 * count)
    keys |= np.repeat(number >> 1 << shift | number & 1, sizes)[: len(keys)]
    # Grams that reach into the next text sort to the end, where they are cut off.
    keys[np.cumsum(sizes[:-1])[:, None] - np.arange(1, GRAM)] = count << shift
    keys.sort()
    edges = buffers.offsets_of(sizes[::2] + sizes[1::2] - 2 * (GRAM - 1))
    change = keys[1 : edges[-1]] ^ keys[: edges[-1] - 1]
    shared = np.add.reduceat(change == 1, edges[:-1], dtype=np.int32)
    repeated = np.add.reduceat(change <= 1, edges[:-1], dtype=np.int32)
    return shared.astype(np.int64), np.diff(edges) - repeated


def similar_pairs(texts: Arrow, lengths: Indices, left: Indices, right: Indices, threshold: Fraction) -> Pairs:
    """Keep the pairs that reach the threshold. The texts are in normal form, and have `lengths` of at least `GRAM`."""
    work = batches(lengths[left] + lengths[right], 1 << 16)
    counts = in_threads("Checking texts", lambda batch: _overlaps(texts, lengths, left[batch], right[batch]), work)
    shared, either = map(np.concatenate, zip((NO_ROWS, NO_ROWS), *counts, strict=True))
    # Python's integers cannot overflow, whatever the threshold's denominator is.
    sizes, size_of_pair = np.unique(either, return_inverse=True)
    needed = np.array([-(-size * threshold.numerator // threshold.denominator) for size in sizes.tolist()], np.int64)
    return Pairs(left, right, shared / either).at(shared >= needed[size_of_pair])
