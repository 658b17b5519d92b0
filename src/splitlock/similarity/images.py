"""Near-duplicate images: those whose 64-bit DCT hashes differ in few bits, mirrored or not.

Similarity is 1 less a fortieth for each bit that differs. The threshold 0.8 therefore allows 8 bits, 0.9 allows 4 and
1 allows none. Unrelated images differ in about 32.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, combinations
from math import comb

import numpy as np

from splitlock.rows import Array, Hashes, Indices, Mask
from splitlock.similarity.batches import even_batches, in_threads
from splitlock.similarity.buckets import Entries, search_tables
from splitlock.similarity.decoding import Source, UndecodableError, decoding, grey_square
from splitlock.similarity.identical import distinct_rows
from splitlock.similarity.matches import Matches, Pairs
from splitlock.similarity.scope import check_threshold, checked_sides, sides_of_items
from splitlock.similarity.shortlist import Shortlist

DEFAULT_THRESHOLD = Fraction(4, 5)
LOWEST_THRESHOLD = Fraction(7, 10)

# These bound the pairs of hashes that are compared in each table, and the pairs of images that are kept.
BASE_LOOKS, LOOKS_PER_IMAGE = 2_000_000, 60
BASE_PAIRS, PAIRS_PER_IMAGE = 2_000_000, 10

_BITS_AT_ZERO = 40
_SIDE = 32
_FLAT = 2
"""An image is blank if its thumbnail spans no more grey levels than this."""
_DETAIL_AGREEMENT = 0.4
"""The cosine that the detail of two images must reach."""

# The hash has the lowest 8 x 8 frequencies, and the detail has the rest of the lowest 16 x 16. The cosines are whole
# numbers, so every sum is exact and no machine rounds differently.
_FREQUENCIES = np.arange(16)
_COSINES = np.rint(4096 * np.cos(np.pi * np.outer(_FREQUENCIES, np.arange(_SIDE) + 0.5) / _SIDE))
_IS_DETAIL = np.maximum.outer(_FREQUENCIES, _FREQUENCIES) >= 8
# Mirroring an image changes the sign of its odd horizontal frequencies.
_MIRROR = np.tile(1 - 2 * (_FREQUENCIES % 2), (16, 1)).astype(np.int8)


@dataclass(frozen=True, eq=False)
class ImageHashes:
    """All that is needed of some images to compare them."""

    hashes: Hashes
    """Two columns: the hash of each image, and that of its mirror image."""
    detail: Array
    """The finer frequencies, which the hash leaves out, scaled to bytes."""
    usable: Mask
    unreadable: dict[int, str]

    def take(self, rows: Indices) -> "ImageHashes":
        failed = np.flatnonzero(np.isin(rows, list(self.unreadable))).tolist()
        unreadable = {place: self.unreadable[rows[place]] for place in failed}
        return ImageHashes(self.hashes[rows], self.detail[rows], self.usable[rows], unreadable)

    @classmethod
    def concat(cls, parts: Sequence["ImageHashes"]) -> "ImageHashes":
        starts = accumulate((len(part.usable) for part in parts), initial=0)
        return cls(
            np.concatenate([part.hashes for part in parts]),
            np.concatenate([part.detail for part in parts]),
            np.concatenate([part.usable for part in parts]),
            {
                start + row: why
                for part, start in zip(parts, starts, strict=False)
                for row, why in part.unreadable.items()
            },
        )


def _hash_bits(spectra: Array) -> Hashes:
    low = spectra[:, :8, :8].reshape(-1, 64)
    return np.packbits(low > np.sort(low, axis=1)[:, 31:32], axis=1).view("<u8").ravel()


def hash_images(sources: Sequence[Source | None]) -> ImageHashes:
    """Decode and hash images on threads. None stands for a row without an image."""
    count = len(sources)
    hashes, usable = np.zeros((count, 2), np.uint64), np.zeros(count, bool)
    detail = np.zeros((count, int(_IS_DETAIL.sum())), np.int8)

    def hash_batch(batch: slice) -> dict[int, str]:
        greys, reasons = np.zeros((batch.stop - batch.start, _SIDE, _SIDE)), {}
        for row in range(batch.start, batch.stop):
            try:
                if (source := sources[row]) is not None:
                    greys[row - batch.start] = grey_square(source, _SIDE)
            except UndecodableError as error:
                reasons[row] = str(error)
        usable[batch] = np.ptp(greys, axis=(1, 2)) > _FLAT
        spectra = _COSINES @ greys @ _COSINES.T
        hashes[batch, 0], hashes[batch, 1] = _hash_bits(spectra), _hash_bits(spectra * _MIRROR)
        fine = spectra[:, _IS_DETAIL]
        detail[batch] = np.rint(127 * fine / np.abs(fine).max(axis=1, keepdims=True, initial=1))
        return reasons

    with decoding():
        reasons = list(in_threads("Reading images", hash_batch, even_batches(count, 32)))
    return ImageHashes(hashes, detail, usable, {row: why for batch in reasons for row, why in batch.items()})


def most_bits_apart(threshold: Fraction) -> int:
    return int(_BITS_AT_ZERO * (1 - threshold))


def _tables(count: int, radius: int) -> list[np.uint64]:
    """Return masks of bits, such that two hashes within `radius` bits agree in the whole of at least one.

    If the bits are dealt into `radius + whole` blocks, at least `whole` blocks have no difference. A higher `whole`
    means more tables to sort but smaller buckets, so the cheapest for this many hashes is taken.
    """

    def cost(whole: int) -> int:
        blocks = radius + whole
        return comb(blocks, whole) * (10_000 + 2 * count + (count * count >> 64 * whole // max(1, blocks) + 1))

    whole = min(range(7), key=cost)
    blocks = [sum(1 << bit for bit in range(first, 64, radius + whole)) for first in range(radius + whole)]
    return [np.uint64(sum(chosen)) for chosen in combinations(blocks, whole)]


def _confirmed_bits(images: ImageHashes, left: Indices, right: Indices) -> Array:
    """Return the bits in which pairs differ, counting only an orientation in which their detail agrees too.

    Among a million unrelated images, hundreds of pairs have close hashes by chance. Their detail is still unrelated.
    """
    bits = np.bitwise_count(images.hashes[left][:, :, None] ^ images.hashes[right][:, None, :])
    # The sums stay below 2 ** 24, so they are exact in single precision.
    one, other = images.detail[left].astype(np.float32), images.detail[right].astype(np.float32)
    needed = _DETAIL_AGREEMENT * np.sqrt(np.vecdot(one, one).astype(np.float64) * np.vecdot(other, other))
    plain = np.where(np.vecdot(one, other) >= needed, np.minimum(bits[:, 0, 0], bits[:, 1, 1]), 64)
    other *= _MIRROR[_IS_DETAIL]
    mirrored = np.where(np.vecdot(one, other) >= needed, np.minimum(bits[:, 0, 1], bits[:, 1, 0]), 64)
    least: Array = np.minimum(plain, mirrored)
    return least


def similar_images(
    images: Sequence[Source | None] | ImageHashes,
    threshold: Fraction = DEFAULT_THRESHOLD,
    *,
    sides: Array | None = None,
) -> Matches:
    """Find the images that look the same, though resized, recompressed, brightened or mirrored.

    Crops and shifted views are not found. Flat images match nothing, and files that cannot be decoded are named in the
    result. Rows with the same code in `sides` are not compared.
    """
    check_threshold(threshold, LOWEST_THRESHOLD, "images")
    hashed = images if isinstance(images, ImageHashes) else hash_images(images)
    sides = checked_sides(sides, len(hashed.usable))
    items, rows = distinct_rows(np.hstack([hashed.hashes.view(np.int8), hashed.detail]), hashed.usable)
    count, radius = len(rows), most_bits_apart(threshold)

    hashes = hashed.hashes[rows].ravel()
    entries = Entries(
        np.repeat(np.arange(count), 2),
        np.repeat(sides_of_items(items, count, sides), 2),
        lambda one, other: np.bitwise_count(hashes[one] ^ hashes[other]),
        radius,
    )
    found = Shortlist(np.ones(count, np.int64), 2 * (BASE_PAIRS + PAIRS_PER_IMAGE * count))
    looks = BASE_LOOKS + LOOKS_PER_IMAGE * count
    search_tables("Comparing images", entries, _tables(len(hashes), radius), lambda mask: hashes & mask, looks, found)

    left, right, bits = found.pairs()
    for batch in even_batches(len(left), 1 << 11):
        bits[batch] = _confirmed_bits(hashed, rows[left[batch]], rows[right[batch]])
    links = Pairs(left, right, (_BITS_AT_ZERO - bits) / _BITS_AT_ZERO).at(bits <= radius)
    return Matches(threshold, items, links, sides, found.crowded, hashed.unreadable)
