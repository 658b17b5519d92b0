"""The form in which texts are compared.

A text is put in NFKC and lower case. Each run of other characters than letters, marks and digits becomes one space,
each CJK character becomes a word, and there is a space at both ends.

Python does the normalising, because Arrow's tables change with its release and some releases decompose for every
form. Characters that are newer than Unicode 14 are left as they are, so that every Python gives the same result.
"""

import unicodedata
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.rows import Array
from splitlock.similarity.batches import batches, in_threads
from splitlock.similarity.unicode14 import UNASSIGNED

_SPACE, _END = ord(" "), ord("\n")
# Unicode will never assign this code point, so it can stand in for newer characters while a text is normalised.
_INERT = 0xFFFF
_ASCII = bytes(byte if byte > 127 or chr(byte).isalnum() else _SPACE for byte in range(256)).lower()

# These are the blocks of Han characters, kana, Bopomofo and Hangul.
_CJK = "1100-11FF 3005-3007 3040-31FF 3400-4DBF 4E00-9FFF AC00-D7FF F900-FAFF 20000-3FFFF"
# A character that is newer than Unicode 14 counts as a letter, unless it is in a block of symbols and emoji.
_SYMBOLS = "2000-2BFF 1F000-1FBFF"
_UNKNOWN, _SEPARATOR, _LETTER, _WORD = range(4)


@cache
def _members(ranges: str) -> Array:
    members = np.zeros(0x110000, bool)
    for span in ranges.split():
        first, _, last = span.partition("-")
        members[int(first, 16) : int(last or first, 16) + 1] = True
    return members


@cache
def _known_roles() -> Array:
    """The role of each code point. It is filled in as characters are met, since all of them would take too long."""
    return np.zeros(0x110000, np.uint8)


def _roles(points: Array) -> Array:
    known = _known_roles()
    for point in np.unique(points[known.take(points) == _UNKNOWN]).tolist():
        new = _members(UNASSIGNED)[point]
        kept = not _members(_SYMBOLS)[point] if new else unicodedata.category(chr(point))[0] in "LMN"
        known[point] = _SEPARATOR if not kept else _WORD if _members(_CJK)[point] else _LETTER
    return known.take(points)


def _points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def code_points(texts: Arrow) -> Array:
    """Return the characters of all the texts, end to end."""
    data = buffers.to_bytes(texts)[1]
    return data if data.max(initial=0) < 128 else _points(str(data.data, "utf-8"))


def _text(points: Array) -> str:
    return str(points.astype("<u4", copy=False).data, "utf-32-le")


def _folded(texts: Arrow) -> tuple[Array, Array]:
    """Return the characters of the texts in NFKC and lower case, and where each text ends."""
    points = code_points(texts)
    new = _members(UNASSIGNED).take(points)
    masked = _text(np.where(new, _INERT, points))
    edges = buffers.offsets_of(buffers.to_numpy(pc.utf8_length(texts), np.int64)).tolist()
    folded = [unicodedata.normalize("NFKC", masked[start:stop]).lower() for start, stop in pairwise(edges)]
    result = _points("".join(folded)).copy()
    result[result == _INERT] = points[new]
    return result, np.cumsum(list(map(len, folded)))


def _beyond_ascii(texts: Arrow) -> tuple[Array, Array]:
    """Return the offsets and bytes of texts that are folded and spaced, but may still have runs of separators."""
    points, ends = _folded(texts)
    roles = _roles(points)
    points[roles == _SEPARATOR] = _SPACE
    # Each text ends in a space. Marking that space shows where the text ends once it is in UTF-8 again.
    points[ends - 1] = _END
    if len(words := np.flatnonzero(roles == _WORD)):
        points = np.repeat(points, np.where(roles == _WORD, 3, 1))
        words += 2 * np.arange(len(words))
        points[words] = points[words + 2] = _SPACE
    data = np.frombuffer(_text(points).encode(), np.uint8)
    return np.append(0, np.flatnonzero(data == _END) + 1), data


def _normalised(texts: Arrow) -> Arrow:
    space = buffers.strings([" "])[0]
    texts = buffers.joined(space, buffers.from_bytes(*buffers.to_bytes(texts)), space)
    offsets, data = buffers.to_bytes(texts)
    if data.max() > 127:
        offsets, data = _beyond_ascii(texts)
    data = np.frombuffer(data.tobytes().translate(_ASCII), np.uint8)
    surplus = data == _SPACE
    surplus[1:] &= data[:-1] == _SPACE
    surplus[offsets[:-1]] = False
    offsets = offsets - np.searchsorted(np.flatnonzero(surplus), offsets)
    return buffers.from_bytes(offsets, data[~surplus], np.diff(offsets) > 1)


def normal_form(*columns: Arrow) -> Arrow:
    """Return each text of some arrays or columns in normal form, or null if it is missing or nothing is left of it."""
    pieces = []
    for chunk in (chunk for texts in columns for chunk in getattr(texts, "chunks", [texts])):
        chunk = chunk.cast(pa.large_string())
        lengths = buffers.lengths(chunk)
        pieces += [chunk[batch] for batch in batches(lengths + 2, 1 << 19)]
    return pa.concat_arrays([buffers.strings([]), *in_threads("Reading texts", _normalised, pieces)])
