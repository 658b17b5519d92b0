"""Unsigned integers of one width, packed end to end, least significant bit first, as base64."""

import numpy as np

from splitlock.rows import Array, label_type

_RUN = 1 << 14
"""So many words fit the processor's cache."""


def width_for(largest: int) -> int:
    return max(1, largest.bit_length())


def pack(values: Array, bits: int) -> str:
    from pybase64 import b64encode_as_string

    if bits == 1:
        return b64encode_as_string(np.packbits(values, bitorder="little").tobytes())
    # Eight values fill exactly `bits` bytes, so each of the eight places has one fixed shift.
    runs = []
    for start in range(0, len(values), 8 * _RUN):
        run = values[start : start + 8 * _RUN]
        words = np.zeros((-(-len(run) // 8), -(-bits // 8)), "<u8")
        for place in range(8):
            column = run[place::8].astype(np.uint64)
            word, shift = divmod(place * bits, 64)
            words[: len(column), word] |= column << shift
            if shift + bits > 64:
                words[: len(column), word + 1] |= column >> (64 - shift)
        runs.append(words.view(np.uint8)[:, :bits].tobytes()[: _length(len(run), bits)])
    return b64encode_as_string(b"".join(runs))


def unpack(text: str, bits: int, count: int) -> Array:
    """Raises ValueError, before anything is allocated, unless `text` holds just `count` values."""
    from pybase64 import b64decode

    raw = b64decode(text, validate=True)
    if len(raw) != _length(count, bits):
        raise ValueError(f"it has {len(raw):,} bytes, and {count:,} values need {_length(count, bits):,}")
    if bits == 1:
        return np.unpackbits(np.frombuffer(raw, np.uint8), count=count, bitorder="little")
    values = np.empty((-(-count // 8), 8), label_type((1 << bits) - 1))
    for start in range(0, len(values), _RUN):
        run, padded = values[start : start + _RUN], raw[start * bits : (start + _RUN) * bits] + bytes(bits + 8)
        if bits <= 8:
            run[:] = _spread_to_bytes(np.ndarray(len(run), "<u8", padded, 0, (bits,)), bits).reshape(-1, 8)
            continue
        for place in range(8):
            offset, shift = divmod(place * bits, 8)
            words: Array = np.ndarray(len(run), "<u8", padded, offset, (bits,))
            run[:, place] = words >> shift
        run &= (1 << bits) - 1
    return values.reshape(-1)[:count]


def _spread_to_bytes(words: Array, bits: int) -> Array:
    """Give a byte to each of the eight values at the low end of every word, by moving halves apart three times."""
    words = words.copy()
    for values in (4, 2, 1):
        lower = sum(((1 << values * bits) - 1) << start for start in range(0, 64, 16 * values))
        upper = words << values * (8 - bits)
        upper &= lower << 8 * values
        words &= lower
        words |= upper
    return words.view(np.uint8)


def _length(count: int, bits: int) -> int:
    return -(-count * bits // 8)
