"""JSON Lines, and JSON arrays of records."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from splitlock.columns import split_field
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.readers.fast_json import parse_with_arrow
from splitlock.dataset.readers.objects import table_of, table_of_records
from splitlock.dataset.readers.pieces import (
    Chunk,
    Piece,
    Reading,
    Unparsed,
    not_utf8,
    text_blocks,
    whole_lines,
    with_clean_names,
)
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.layout import extension_of
from splitlock.errors import DataError
from splitlock.limits import MAX_NESTING
from splitlock.phrases import flag, names, quoted
from splitlock.rows import NO_ROWS

_ARRAY_BATCH = 1 << 14


def is_document(reading: Reading, first: bytes) -> bool:
    """Whether the file that starts so is one JSON value, and not one record a line."""
    if reading.options.records or first.lstrip().startswith(b"["):
        return True
    return extension_of(reading.file) == ".json" and not _has_lines(first) and not _is_lone_line(reading, first)


def _is_lone_line(reading: Reading, first: bytes) -> bool:
    """A shard of JSON Lines may have one record. By itself, such a file is more likely an object of columns."""
    return reading.is_one_of_several and len(first.strip().splitlines()) == 1 and b"[{" not in first.replace(b" ", b"")


def read_json(reading: Reading) -> Iterator[Piece]:
    blocks = text_blocks(reading)
    first = next(blocks, b"")
    offset = len(BOM_UTF8) if first.startswith(BOM_UTF8) else 0
    first = first[offset:]
    file, options = reading.file, reading.options
    if not first.strip():
        first += b"".join(blocks)
    if not first.strip():
        if reading.is_one_of_several:
            return
        raise DataError(f"{file.shown} is empty. Give a file with rows.")
    if is_document(reading, first):
        text = b"".join([first, *blocks])
        yield from _read_array(Chunk(file, options, offset, len(text), text))
        return
    for text in whole_lines(chain([first], blocks), file):
        chunk = Chunk(file, options, offset, len(text), text)
        yield Piece(partial(_parse_lines, chunk), size=len(text), unparsed=Unparsed(chunk, _parse_lines, NO_ROWS))
        offset += len(text)


def read_document(reading: Reading) -> Any:
    text = b"".join(text_blocks(reading)).removeprefix(BOM_UTF8)
    return _loads(Chunk(reading.file, reading.options, 0, len(text), text), text, 0)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(record, dict) for record in value)


def _lists_of_records(value: object, prefix: str, depth: int) -> Iterator[str]:
    for key, member in value.items() if isinstance(value, dict) and depth else ():
        if member and _is_records(member):
            yield prefix + key
        yield from _lists_of_records(member, f"{prefix}{key}.", depth - 1)


def records_in(document: Any, file: File, path: str | None) -> list[dict[str, Any]]:
    """The list of records that a document is, or that it holds at `path`. It is the document's own list."""
    found, rest = document, path
    while rest and isinstance(found, dict):
        key, way = split_field(rest, found) or (rest, "")
        found, rest = found.get(key), way.removeprefix(".")
    if not rest and _is_records(found):
        return found  # type: ignore[no-any-return]
    problem = f"has no list of records at {quoted(path)}" if path else "is not an array of records"
    if offered := list(_lists_of_records(document, "", 4)):
        raise DataError(f"{file.shown} {problem}. Name its list with {flag('records')}: {names(offered, 8)}.")
    raise DataError(
        f"{file.shown} {problem}. Save it as [{{...}}, {{...}}] (in pandas, orient='records') "
        "or as JSON Lines (.jsonl)."
    )


def _has_lines(text: bytes) -> bool:
    lines = [line.strip() for line in text.splitlines()[:100] if line.strip()]
    return len(lines) > 1 and lines[0].endswith(b"}") and lines[1].startswith(b"{")


def _loads(chunk: Chunk, text: bytes, start: int) -> Any:
    try:
        return json.loads(text.decode())
    except UnicodeDecodeError as error:
        raise not_utf8(chunk.file, chunk.line(start + error.start)) from None
    except json.JSONDecodeError as error:
        line, problem = chunk.line(start) + error.lineno - 1, error.msg.lower()
    except (RecursionError, ValueError):
        line, problem = chunk.line(start), f"a huge number, or more than {MAX_NESTING} levels of nesting"
    raise DataError(f"Line {line:,} of {chunk.file.shown} is not valid JSON: {problem}. Mend that line.")


def _table(records: list[dict[str, Any]]) -> list[Table]:
    # A table with no columns cannot tell its length, and records without keys are still rows.
    table = table_of_records(records) if any(records) else table_of({"": pa.nulls(len(records))}).select([])
    return [with_clean_names(table)]


def _read_array(chunk: Chunk) -> Iterator[Piece]:
    records = records_in(_loads(chunk, bytes(chunk.content()), 0), chunk.file, chunk.options.records)
    for start in range(0, len(records), _ARRAY_BATCH):
        batch = records[start : start + _ARRAY_BATCH]
        size = chunk.length * len(batch) // len(records)
        yield Piece(partial(iter, _table(batch)), len(batch), size=size)


def _parse_lines(chunk: Chunk) -> list[Table]:
    text = bytes(chunk.content())
    if (table := parse_with_arrow(text)) is not None:
        return [with_clean_names(table)]
    records = []
    start = 0
    # Bytes split at CR and LF alone; text would also split at U+2028.
    for line in text.splitlines(keepends=True):
        if not line.isspace():
            records.append(_loads(chunk, line.rstrip(), start))
            if not isinstance(records[-1], dict):
                raise DataError(
                    f"Line {chunk.line(start):,} of {chunk.file.shown} is not a record. Make it one: {{...}}."
                )
        start += len(line)
    return _table(records)
