"""Fast 64-bit hashes of cells and rows. They explain a failure and never grant a pass."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from blake3 import blake3

from splitlock.dataset.canonical.cells import NUMBER, Cells
from splitlock.rows import Array, Hashes, runs_of

GOLDEN = 0x9E3779B97F4A7C15
MODULUS = 1 << 64

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_STEP = 1 << 16
_WORDS_IN_A_CALL = 1 << 16


def mix(values: Hashes) -> Hashes:
    """The SplitMix64 finaliser, in place. It keeps 0 as 0, so a missing cell adds nothing."""
    scratch = values >> 30
    values ^= scratch
    values *= 0xBF58476D1CE4E5B9
    values ^= np.right_shift(values, 27, out=scratch)
    values *= 0x94D049BB133111EB
    values ^= np.right_shift(values, 31, out=scratch)
    return values


def _byte_sums(offsets: Array, data: Array) -> Hashes:
    """For each cell, the sum over its 8-byte words of mix(word * odd multiple of GOLDEN)."""
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    words: Array = np.ndarray(len(data) + 1, "<u8", padded, 0, (1,))
    starts, lengths = offsets[:-1].astype(np.intp), np.diff(offsets).astype(np.intp)
    sums = np.zeros(len(starts), np.uint64)
    place = 0
    # Word by word while most cells have one more, then whatever is left of the longer cells at once.
    while place < 32 and 2 * np.count_nonzero(lengths > 0) > len(lengths):
        word = words[np.minimum(starts, len(data))]
        word &= _LOW_BYTES.take(lengths, mode="clip")
        word *= (2 * place + 1) * GOLDEN % MODULUS
        sums += mix(word)
        starts += 8
        lengths -= 8
        place += 1
    longer = np.flatnonzero(lengths > 0)
    counts = (lengths[longer] + 7) // 8
    # A few cells at a time, so that the arrays stay in the processor's cache.
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _WORDS_IN_A_CALL)) + 1
    for cells, own in zip(np.split(longer, cuts), np.split(counts, cuts), strict=True) if len(longer) else ():
        ends = np.cumsum(own)
        places = runs_of(np.full(len(cells), place), own)
        word = words[np.repeat(starts[cells] - 8 * place, own) + (places << 3)]
        word[ends - 1] &= _LOW_BYTES[lengths[cells] - 8 * (own - 1)]
        factors = places.view(np.uint64)
        factors *= 2 * GOLDEN % MODULUS
        factors += GOLDEN
        word *= factors
        sums[cells] += np.add.reduceat(mix(word), ends - own)
    return sums


def cell_hashes(cells: Cells) -> Hashes:
    values: Hashes
    if len(cells) and (tag := int(cells.tags[0])) == cells.tags.min() == cells.tags.max():
        values = cells.words + np.uint64(tag * GOLDEN % MODULUS)
    else:
        values = cells.tags * np.uint64(GOLDEN)
        values += cells.words
    if cells.offsets is not None and len(cells.data):
        values += _byte_sums(cells.offsets, cells.data)
    return mix(values)


def coarse_hashes(cells: Cells, exact: Hashes | None = None) -> Hashes:
    """Cell hashes with fractions rounded to float32.

    pandas does not parse the last digits of a float exactly, and a frame that it read must still be
    recognised by the order check.
    """
    is_number = cells.tags == NUMBER
    if is_number.any():
        values = cells.words.view(np.float64)
        with np.errstate(all="ignore"):
            fractional = is_number & (values != np.rint(values))
            if fractional.any():
                words = np.add(values.astype(np.float32), 0.0, dtype=np.float64)
                if not fractional.all():
                    np.copyto(words, values, where=~fractional)
                return cell_hashes(Cells(cells.tags, words.view(np.uint64), cells.data, cells.offsets))
    return cell_hashes(cells) if exact is None else exact


@lru_cache(1 << 16)
def column_factor(name: str) -> np.uint64:
    """A row's hash is the sum of its cell hashes, each times this for its column."""
    return np.uint64(int.from_bytes(blake3(name.encode()).digest(8), "little") | 1)


@cache
def _powers() -> Hashes:
    factors = np.full(_STEP, GOLDEN, np.uint64)
    factors[0] = 1
    return np.cumprod(factors)


@lru_cache(64)
def _power(exponent: int) -> int:
    return pow(GOLDEN, exponent, MODULUS)


def shifted(sequence: int, start: int) -> int:
    """What a `sequence_sum` comes to if its hashes start at this position."""
    return sequence * _power(start) % MODULUS


def sequence_sum(hashes: Hashes) -> int:
    """The sum of hashes[i] * GOLDEN**i, which changes with their order."""
    total = 0
    for start in range(0, len(hashes), _STEP):
        part = hashes[start : start + _STEP]
        total += shifted(int(np.dot(part, _powers()[: len(part)])), start)
    return total % MODULUS


class Order(NamedTuple):
    """An order-free and an order-dependent sum of a run of hashes. Runs add up end to end."""

    bag: int = 0
    sequence: int = 0

    @classmethod
    def of(cls, hashes: Hashes) -> "Order":
        return cls(int(np.add.reduce(hashes)), sequence_sum(hashes))

    @classmethod
    def of_each(cls, runs: Hashes) -> list["Order"]:
        """For each row of a matrix. Short ones are summed in one call."""
        if runs.shape[1] > _STEP:
            return list(map(cls.of, runs))
        return list(map(cls, runs.sum(axis=1).tolist(), (runs @ _powers()[: runs.shape[1]]).tolist()))

    def followed_by(self, other: "Order", start: int) -> "Order":
        return Order((self.bag + other.bag) % MODULUS, (self.sequence + shifted(other.sequence, start)) % MODULUS)

    def hex(self) -> str:
        return f"{self.bag >> 32:08x}{self.sequence >> 32:08x}"


NO_ORDER = Order()


def range_size(rows: int) -> int:
    """The smallest power of two, from 8, that cuts the rows into at most 64 ranges."""
    return max(8, 1 << ((rows - 1) // 64).bit_length())


def range_digests(row_hashes: Hashes, size: int) -> list[str]:
    starts = range(0, len(row_hashes), size)
    return [f"{sequence_sum(row_hashes[start : start + size]) >> 32:08x}" for start in starts]


def unordered_digest(row_hashes: Hashes) -> str:
    # Mixed once more: a plain sum would not notice two rows trading one cell.
    slices = np.array_split(row_hashes, 1 + len(row_hashes) // _STEP)
    return f"{sum(int(mix(part.copy()).sum()) for part in slices) % MODULUS:016x}"
