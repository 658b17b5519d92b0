"""Unsigned integers of one width, packed end to end, least significant bit first, as base64."""

import binascii

import numpy as np

from splitlock.rows import Array, label_type

_RUN = 1 << 14
"""So many words fit the processor's cache."""


def width_for(largest: int) -> int:
    return max(1, largest.bit_length())


def pack(values: Array, bits: int) -> str:
    if bits == 1:
        return _base64(np.packbits(values, bitorder="little").tobytes())
    # Eight values fill exactly `bits` bytes, so each of the eight places has one fixed shift.
    words = np.zeros((-(-len(values) // 8), -(-bits // 8)), "<u8")
    for place in range(8):
        column = values[place::8].astype(np.uint64)
        word, shift = divmod(place * bits, 64)
        words[: len(column), word] |= column << shift
        if shift + bits > 64:
            words[: len(column), word + 1] |= column >> (64 - shift)
    return _base64(words.view(np.uint8)[:, :bits].tobytes()[: _length(len(values), bits)])


def unpack(text: str, bits: int, count: int) -> Array:
    """Raises ValueError, before anything is allocated, unless `text` holds just `count` values."""
    raw = binascii.a2b_base64(text, strict_mode=True)
    if len(raw) != _length(count, bits):
        raise ValueError(f"it has {len(raw):,} bytes, and {count:,} values need {_length(count, bits):,}")
    if bits == 1:
        return np.unpackbits(np.frombuffer(raw, np.uint8), count=count, bitorder="little")
    groups = -(-count // 8)
    padded = raw + bytes(bits + 8)
    if bits <= 8:
        return _spread_to_bytes(np.ndarray(groups, "<u8", padded, 0, (bits,)).copy(), bits)[:count]
    values = np.empty((groups, 8), label_type((1 << bits) - 1))
    for place in range(8):
        offset, shift = divmod(place * bits, 8)
        words: Array = np.ndarray(groups, "<u8", padded, offset, (bits,))
        values[:, place] = words >> shift
    values &= (1 << bits) - 1
    return values.reshape(-1)[:count]


def _spread_to_bytes(words: Array, bits: int) -> Array:
    """Give a byte to each of the eight values at the low end of every word, by moving halves apart three times."""
    for run in np.split(words, range(_RUN, len(words), _RUN)):
        for values in (4, 2, 1):
            lower = sum(((1 << values * bits) - 1) << start for start in range(0, 64, 16 * values))
            upper = run << values * (8 - bits)
            upper &= lower << 8 * values
            run[:] = run & lower | upper
    return words.view(np.uint8)


def _length(count: int, bits: int) -> int:
    return -(-count * bits // 8)


def _base64(raw: bytes) -> str:
    return binascii.b2a_base64(raw, newline=False).decode()
