"""Masking bytes so that only someone who has a dataset's files can read them. File names often hold patient ids."""

import struct
from collections import Counter
from collections.abc import Iterable

import numpy as np
from blake3 import blake3

_MOST_LOCKS = 64
_LOCK = struct.Struct("<8s32s")
_EMPTY_FILE = blake3().hexdigest()


def _xor(content: bytes, secret: bytes, layout: int) -> bytes:
    stream = blake3(secret, derive_key_context=f"splitlock {layout} paths").digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


def masked(plain: bytes, contents: list[str]) -> tuple[int, bytes]:
    """The number of locks, and the locks followed by the masked bytes. Any one lock's file opens them."""
    key = blake3(plain + "".join(contents).encode()).digest()
    counts = Counter(contents)
    # A file that is empty or occurs twice, such as a blank mask, may be one that anyone can make.
    secrets = [content for content in contents if counts[content] == 1 and content not in ("", _EMPTY_FILE)]
    secrets = secrets or [content for content in counts if content not in ("", _EMPTY_FILE)]
    locks = [
        _xor(bytes(8) + key, secret.encode(), 2) for secret in secrets[:: 1 + (len(secrets) - 1) // _MOST_LOCKS or 1]
    ]
    return len(locks), b"".join(locks) + _xor(plain, key, 2)


def unmasked(content: bytes, locks: int, contents: list[str]) -> bytes | None:
    """None if none of the files with these `contents` opens a lock."""
    by_tag = dict(_LOCK.iter_unpack(content[: locks * _LOCK.size]))
    for secret in map(str.encode, contents):
        tag = blake3(secret, derive_key_context="splitlock 2 paths").digest(8)
        if tag in by_tag:
            return _xor(content[locks * _LOCK.size :], _xor(tag + by_tag[tag], secret, 2)[8:], 2)
    return None


def unmasked_version_1(content: bytes, rows: int, files: Iterable[tuple[int, str, str]]) -> list[str] | None:
    """The paths in a side file of layout 1. Each of `files` is a locked row, and its path and content today."""
    step = -(-rows // _MOST_LOCKS)
    for row, path, file_content in files:
        if row % step == 0:
            key = _xor(content[32 * (row // step) :][:32], f"{path}\0{file_content}".encode(), 1)
            found = _xor(content[32 * -(-rows // step) :], key, 1).decode(errors="replace").split("\0")
            if len(found) == rows and found[row] == path:
                return found
    return None
