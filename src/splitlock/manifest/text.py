"""A manifest as text: strict parsing, the layout that suits git, and the digest."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from splitlock.errors import ManifestError
from splitlock.limits import MAX_NESTING
from splitlock.phrases import quoted

Json = dict[str, Any]

_compact = json.JSONEncoder(separators=(",", ":")).encode
_spaced = json.JSONEncoder(separators=(", ", ": ")).encode
_ONE_LINE_ABOVE = 200
_PIECES = 256


def _canonical(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _canonical_pieces(body: Json) -> Iterator[bytes | memoryview]:
    """The splits come a few at a time, so that a large manifest is never copied whole."""
    for place, key in enumerate(sorted(body)):
        yield (b"," if place else b"{") + _canonical(key) + b":"
        if key == "splits" and isinstance(splits := body[key], list) and splits:
            step = len(splits) // _PIECES + 1
            for start in range(0, len(splits), step):
                yield b"," if start else b"["
                yield memoryview(_canonical(splits[start : start + step]))[1:-1]
            yield b"]"
        else:
            yield _canonical(body[key])
    yield b"}"


def digest_of(document: Json) -> str:
    """SHA-256 of RFC 8785 JSON. With ASCII keys and no fractions, sorting the keys gives that form."""
    body = {key: value for key, value in document.items() if key != "digest"}
    body["dataset"] = {key: value for key, value in document["dataset"].items() if key != "path"}
    digest = hashlib.sha256()
    try:
        for piece in _canonical_pieces(body):
            digest.update(piece)
    except orjson.JSONEncodeError:
        raise ManifestError("it holds text that is not Unicode") from None
    return "sha256:" + digest.hexdigest()


def _object(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ManifestError(f"it has a duplicate key, {quoted(key)}")
            seen.add(key)
    return members


def parse(content: bytes) -> object:
    try:
        return json.loads(content, object_pairs_hook=_object)
    except RecursionError:
        raise ManifestError(f"it is nested more than {MAX_NESTING} levels deep") from None
    except json.JSONDecodeError as error:
        if marker := re.search(r"^(<{7}|={7}|>{7})", error.doc, re.MULTILINE):
            line = error.doc.count("\n", 0, marker.start()) + 1
            raise ManifestError(f"it has merge conflict markers at line {line}") from None
        if not error.doc.strip():
            raise ManifestError("it is empty") from None
        if error.doc.startswith("version https://git-lfs"):
            raise ManifestError("it is a Git LFS pointer (run: git lfs pull)") from None
        at_end = error.msg.startswith("Unterminated") or not re.search(r"[]},]", error.doc[error.pos :])
        if at_end and error.doc.lstrip().startswith("{"):
            raise ManifestError(f"it is cut short at line {error.lineno}") from None
        raise ManifestError(f"it is not JSON: {error.msg.lower().removesuffix(' at')} at line {error.lineno}") from None
    except UnicodeDecodeError:
        raise ManifestError("it is not UTF-8 text") from None
    except ValueError:
        raise ManifestError("it holds a number with thousands of digits") from None


def _lines(value: Any, key: str, indent: str) -> str:
    """One line for each setting, column and index list, so that a diff shows which of them changed."""
    inner = indent + "  "
    if isinstance(value, dict) and value and key not in ("sizes", "labels", "dropped", "pool", "serials"):
        members = (
            f"{inner}{_spaced(name)}: {_compact(item) if key == 'indices' else _lines(item, name, inner)}"
            for name, item in value.items()
        )
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        if key not in ("splits", "inner"):
            items = map(_spaced, value)
        elif len(value) > _ONE_LINE_ABOVE:
            items = map(_compact, value)
        else:
            items = map(lambda split: _lines(split, "", inner), value)  # noqa: C417
        return f"[\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}]"
    return _spaced(value)


def render(document: Json) -> bytes:
    return (_lines(document, "", "") + "\n").encode()
