"""The form in which texts are compared.

A text is put in NFKC and lower case. Each run of other characters than letters, marks and digits becomes one space,
each CJK character becomes a word, and there is a space at both ends.

Python does the normalising, because Arrow's tables change with its release and some releases decompose for every
form. Characters that are newer than Unicode 14 are left as they are, so that every Python gives the same result.
"""

import re
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa

from splitlock.dataset import buffers
from splitlock.dataset.buffers import Arrow
from splitlock.rows import Array
from splitlock.similarity.batches import batches, in_threads
from splitlock.similarity.unicode14 import UNASSIGNED

_SPACE, _END = ord(" "), ord("\n")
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


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _beyond_ascii(texts: Arrow) -> tuple[Array, Array]:
    """Return the offsets and bytes of texts that are folded and spaced, but may still have runs of separators."""
    points = code_points(texts)
    if new := "".join(map(chr, np.unique(points[_members(UNASSIGNED).take(points)]).tolist())):
        known = re.compile(f"[^{new}]+")
        folded = [known.sub(lambda run: _folded(run[0]), text) for text in texts.to_pylist()]
    else:
        folded = list(map(_folded, texts.to_pylist()))
    points = _points("".join(folded))
    roles = _roles(points)
    points = np.where(roles == _SEPARATOR, _SPACE, points)
    # Each text ends in a space. Marking that space shows where the text ends once it is in UTF-8 again.
    points[np.cumsum(list(map(len, folded))) - 1] = _END
    if len(words := np.flatnonzero(roles == _WORD)):
        points = np.repeat(points, np.where(roles == _WORD, 3, 1))
        words += 2 * np.arange(len(words))
        points[words] = points[words + 2] = _SPACE
    data = np.frombuffer(str(points.astype("<u4", copy=False).data, "utf-32-le").encode(), np.uint8)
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


def normal_form(texts: Arrow) -> Arrow:
    """Return each text of an array or a column in normal form, or null if it is missing or nothing is left of it."""
    pieces = []
    for chunk in texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]:
        chunk = chunk.cast(pa.large_string())
        lengths = np.diff(buffers.to_bytes(chunk)[0])
        pieces += [chunk[batch] for batch in batches(lengths + 2, 1 << 19)]
    return pa.concat_arrays([buffers.strings([]), *in_threads("Reading texts", _normalised, pieces)])
