"""The ledger as bytes, in the two layouts that docs/format.md specifies."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from splitlock.errors import ManifestError
from splitlock.identity.ledger import COPIES, KEY, PATH, VALUES, Former, Ledger, Marks, joined_marks
from splitlock.identity.masking import masked, unmasked, unmasked_version_1
from splitlock.manifest.ledger_cache import read_cached
from splitlock.manifest.models import DatasetRecord
from splitlock.manifest.side_file import side_content
from splitlock.manifest.stored import StoredManifest
from splitlock.rows import Array

_HEAD_1, _MAGIC_1 = struct.Struct("<16sQII"), b"splitlock rows 1"
_HEAD_2, _MAGIC_2 = struct.Struct("<16sQ"), b"splitlock rows 2"
_NEVER_MASKED = (VALUES, COPIES)
_MALFORMED = "The side file is malformed. Restore it from git."


class _Contents(BaseModel):
    """The table of contents of layout 2."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
    former: NonNegativeInt
    open: list[str]
    masked: list[str]
    copy_columns: list[str]
    axes: list[str]
    locks: NonNegativeInt


def fits_layout_1(ledger: Ledger) -> bool:
    return ledger.marks.keys() <= {VALUES, KEY} and not len(ledger.former)


def _packed(arrays: Iterable[Array], dtype: str) -> bytes:
    return b"".join(array.astype(dtype, copy=False).data for array in arrays)


def ledger_bytes(ledger: Ledger, contents: list[str], is_masked: bool = False) -> bytes:
    """`contents` are the BLAKE3 of the rows' files, which mask the paths. `is_masked` masks ids and groups too."""
    if fits_layout_1(ledger):
        arrays = [ledger.marks[name] for name in (VALUES, KEY) if name in ledger.marks]
        return _HEAD_1.pack(_MAGIC_1, len(ledger.values), len(arrays), 0) + _packed(arrays, "<u8")
    marks, former = joined_marks(ledger.marks, ledger.former.marks), ledger.former
    hidden = sorted(name for name in marks if is_masked and name not in _NEVER_MASKED)
    shown, axes = sorted(marks.keys() - set(hidden)), sorted(former.sides)
    secret = _packed(map(marks.__getitem__, hidden), "<u8") + "\0".join(ledger.paths or []).encode()
    locks, secret = masked(secret, contents) if contents else (0, b"")
    table = _Contents(
        former=len(former), open=shown, masked=hidden, copy_columns=list(ledger.copy_columns), axes=axes, locks=locks
    )
    head = table.model_dump_json().encode()
    head += b" " * (-len(head) % 8)
    places = _packed([former.serials, *map(former.side, axes)], "<i4")
    return b"".join(
        [_HEAD_2.pack(_MAGIC_2, len(head)), head, _packed(map(marks.__getitem__, shown), "<u8"), places, secret]
    )


def _marks(content: bytes, start: int, names: Sequence[str], count: int) -> Marks:
    return dict(
        zip(names, np.frombuffer(content, "<u8", count * len(names), start).reshape(len(names), count), strict=True)
    )


def _layout_1(content: bytes, record: DatasetRecord) -> Ledger:
    _, rows, arrays, paths = _HEAD_1.unpack_from(content)
    end = _HEAD_1.size + 8 * rows * arrays
    if rows != record.rows or len(content) != end + paths:
        raise ValueError
    ledger = Ledger(_marks(content, _HEAD_1.size, (VALUES, KEY if record.key else PATH)[:arrays], rows))

    def unmask(today: list[str], contents: list[str]) -> Ledger | None:
        from splitlock.identity.hashes import hash_strings

        row_of = dict(zip(ledger.values.tolist(), range(rows), strict=True))
        files = zip((row_of.get(found, -1) for found in hash_strings(contents).tolist()), today, contents, strict=True)
        names = unmasked_version_1(content[end:], rows, (file for file in files if file[0] >= 0))
        return None if names is None else replace(ledger, paths=names)

    return replace(ledger, unmask=unmask) if paths else ledger


def _layout_2(content: bytes, rows: int) -> Ledger:
    start = _HEAD_2.size + _HEAD_2.unpack_from(content)[1]
    table = _Contents.model_validate_json(content[_HEAD_2.size : start])
    count = rows + table.former
    marks = _marks(content, start, table.open, count)
    start += 8 * count * len(marks)
    places = np.frombuffer(content, "<i4", table.former * (1 + len(table.axes)), start)
    serials, *sides = places.astype(np.int64).reshape(1 + len(table.axes), table.former)

    def ledger(marks: Marks) -> Ledger:
        former = Former(
            {name: found[rows:] for name, found in marks.items()}, serials, dict(zip(table.axes, sides, strict=True))
        )
        return Ledger({name: found[:rows] for name, found in marks.items()}, tuple(table.copy_columns), former)

    def unmask(_: list[str], contents: list[str]) -> Ledger | None:
        if (plain := unmasked(content[start + places.nbytes :], table.locks, contents)) is None:
            return None
        with _parsing():
            paths = plain[8 * count * len(table.masked) :].decode().split("\0")
            if len(paths) != rows:
                raise ValueError
            return replace(ledger(marks | _marks(plain, 0, table.masked, count)), paths=paths)

    if len(content) < start + places.nbytes + 40 * table.locks:
        raise ValueError
    return replace(ledger(marks), unmask=unmask if table.locks else None, has_all_marks=not table.masked)


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, struct.error):
        raise ManifestError(_MALFORMED) from None


def _parsed(content: bytes, record: DatasetRecord) -> Ledger:
    with _parsing():
        ledger = _layout_1(content, record) if content.startswith(_MAGIC_1) else _layout_2(content, record.rows)
    if VALUES not in ledger.marks or not content.startswith((_MAGIC_1, _MAGIC_2)):
        raise ManifestError(_MALFORMED)
    return ledger


def side_ledger(stored: StoredManifest) -> Ledger | None:
    """The ledger beside the manifest, which is the same on every machine."""
    content = side_content(stored)
    return None if content is None else _parsed(content, stored.document.dataset)


def cached_ledger(stored: StoredManifest) -> Ledger | None:
    content = stored.ledger_for_cache or read_cached(stored.document.digest)
    return None if content is None else _parsed(content, stored.document.dataset)


def ledger_of(stored: StoredManifest) -> Ledger | None:
    """The fullest ledger that can be read without the data."""
    side = side_ledger(stored)
    return side if side and side.has_all_marks else cached_ledger(stored) or side
