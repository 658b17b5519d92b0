"""MinHash signatures of texts, and how to search them for a given threshold.

Two signatures agree in a slot about as often as the texts' Jaccard similarity. They only propose candidates, so a
flaw here could lose a pair but never invent one. A signature depends on its own text alone, and every constant is
fixed, so the same pairs are proposed on every machine and whatever else is in the dataset.
"""

import hashlib
from collections.abc import Iterator
from fractions import Fraction
from math import comb

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import Array, Hashes, Indices
from splitlock.similarity.batches import batches, in_threads
from splitlock.similarity.jaccard import GRAM
from splitlock.similarity.normal_form import code_points

SLOTS = 128
_EMPTY = 0xFFFF
_MULTIPLIER = 0x9E3779B1

# The bands and the radius may each lose this share of the pairs that are exactly at the threshold. They are worked
# out as if there were fewer slots, because those of a short text are not quite independent.
_LOST = 1e-4
_INDEPENDENT_SLOTS = 96


def _shuffled_slots(seed: int) -> list[int]:
    """Shuffle by a hash, since NumPy does not promise that its generators stay the same."""
    keys = np.frombuffer(hashlib.shake_128(b"%d" % seed).digest(4 * SLOTS), "<u4").tolist()
    return sorted(range(SLOTS), key=keys.__getitem__)


_SHIFTS = [shift for shift in _shuffled_slots(-1) if shift]


def _gram_hashes(points: Array) -> Array:
    """Hash the 5-gram that starts at each position, but for the last four."""
    hashes = points[: 1 - GRAM].astype(np.uint32)
    for step in range(1, GRAM):
        hashes *= _MULTIPLIER
        hashes += points[step : len(hashes) + step]
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        hashes ^= hashes >> 15
        hashes *= multiplier
    return hashes


def _signatures(texts: Arrow, lengths: Indices) -> Array:
    """Return a byte for each slot and text. Each gram is hashed once, and its top bits choose its slot."""
    count = len(lengths)
    hashes = _gram_hashes(code_points(texts))
    cells = (hashes >> 25).astype(np.intp)
    cells *= count
    cells += np.repeat(np.arange(count), lengths)[: len(cells)]
    # Grams that reach into the next text go to a spare cell.
    cells[np.cumsum(lengths[:-1])[:, None] - np.arange(1, GRAM)] = SLOTS * count
    hashes &= (1 << 25) - 1
    least: Array = np.full(SLOTS * count + 1, 1 << 25, np.uint32)
    np.minimum.at(least, cells, hashes)
    least = least[:-1].reshape(SLOTS, count)
    filled = (least.astype(np.uint16) % 511) | (least >> 25).astype(np.uint16) * _EMPTY

    # An empty slot borrows from the first filled one in a fixed sequence. The number of the attempt goes in the high
    # bits, so that taking the minimum keeps the first success.
    twice, borrowed = np.concatenate([filled, filled]), np.empty_like(filled)
    for attempt, shift in enumerate(_SHIFTS):
        if attempt % 4 == 0 and filled.max() < _EMPTY:
            break
        np.minimum(filled, np.bitwise_or(twice[shift : shift + SLOTS], (attempt + 1) << 9, out=borrowed), out=filled)
    filled *= 0x9E37
    signatures: Array = (filled >> 8).astype(np.uint8)
    return signatures


class Signatures:
    """The signatures of some texts, which are numbered by their place in `chosen`.

    It is fastest when `chosen` is in order of length, as only batches of short texts then have many slots to fill.
    """

    def __init__(self, texts: Arrow, lengths: Indices, chosen: Indices) -> None:
        self._slots = np.empty((SLOTS, len(chosen)), np.uint8)
        # Two bits of each slot are kept again, text by text, so that comparing two texts reads little memory.
        self._bits = np.empty((len(chosen), 4), np.uint64)

        def sign(batch: slice) -> None:
            self._slots[:, batch] = slots = _signatures(buffers.take(texts, chosen[batch]), lengths[chosen[batch]])
            top = (slots >> 6).reshape(4, SLOTS // 4, -1)
            self._bits[batch].view(np.uint8)[:] = (top[0] + top[1] * 4 + top[2] * 16 + top[3] * 64).T

        list(in_threads("Hashing texts", sign, batches(lengths[chosen] + SLOTS, 1 << 18)))

    def keys(self, band: list[int]) -> Hashes:
        keys = np.zeros((self._slots.shape[1], 8), np.uint8)
        for byte, slot in enumerate(band):
            keys[:, byte] = self._slots[slot]
        return keys.view("<u8").ravel()

    def distance(self, one: Indices, other: Indices) -> Array:
        """Count the slots whose two bits differ."""
        bits = self._bits.take(one, axis=0)
        bits ^= self._bits.take(other, axis=0)
        bits |= bits >> 1
        bits &= 0x5555555555555555
        counts = np.bitwise_count(bits)
        distance: Array = counts[:, 0] + counts[:, 1] + counts[:, 2] + counts[:, 3]
        return distance


def _binomial(chance: float) -> list[float]:
    slots = _INDEPENDENT_SLOTS
    return [comb(slots, hits) * chance**hits * (1 - chance) ** (slots - hits) for hits in range(slots + 1)]


def radius(threshold: Fraction) -> int:
    """Return the distance that the signatures of similar texts all but never exceed."""
    # Two bits of different values are the same one time in four.
    beyond = 1 - np.cumsum(_binomial(0.75 * (1 - float(threshold))))
    return -(-int(np.argmax(beyond <= _LOST)) * SLOTS // _INDEPENDENT_SLOTS)


def bands(threshold: Fraction) -> Iterator[list[int]]:
    """Yield sets of slots, until similar texts all but always agree in the whole of one."""
    width = min(8, int(9 * threshold))
    agreeing = np.array([comb(hits, width) / comb(_INDEPENDENT_SLOTS, width) for hits in range(_INDEPENDENT_SLOTS + 1)])
    lost = np.array(_binomial(float(threshold)))
    seed = 0
    while True:
        slots = _shuffled_slots(seed := seed + 1)
        for start in range(0, SLOTS - width + 1, width):
            yield slots[start : start + width]
            lost *= 1 - agreeing
            if lost.sum() <= _LOST:
                return
