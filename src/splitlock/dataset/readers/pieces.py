"""What readers yield: runs of rows that any worker can load."""

from __future__ import annotations

import codecs
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.options import WHITESPACE, ReadOptions
from splitlock.dataset.revisions import Revisions
from splitlock.dataset.sources.byte_hash import Hasher
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.layout import compression_of, reader_of
from splitlock.errors import DataError
from splitlock.limits import MAX_RECORD_BYTES
from splitlock.phrases import flag
from splitlock.rows import Indices

CHUNK_BYTES = 8 << 20
BATCH_ROWS = 1 << 17
_BATCH_BYTES = 32 << 20


class Unparsed(NamedTuple):
    """Text with one row a line, so that lines can be left out before it is parsed."""

    chunk: Chunk
    parse: Callable[[Chunk], list[Table]]
    quote_edges: Indices
    """Where quoted cells open and close, in turn. A line end within one ends no row."""


@dataclass(frozen=True)
class Piece:
    load: Callable[[], Iterable[Table]]
    rows: int | None = None
    """None where only parsing tells."""
    typed: bool = True
    """Whether the format tells text from numbers."""
    constants: dict[str, str] = field(default_factory=dict)
    """Columns with one value, from the file's path."""
    size: int = 0
    """The share of the file's bytes, for progress."""
    file: File | None = None
    """Set for a file whose rows all have the same columns, which the other files must have too."""
    folder: str = ""
    """Where the names of files in these rows start from, with a separator at its end."""
    unparsed: Unparsed | None = None
    load_columns: Callable[[Collection[str]], Iterable[Table]] | None = None
    """Like `load`, but it may leave out the columns that are not named."""

    @classmethod
    def of_table(cls, table: Table, size: int = 0, typed: bool = True) -> Piece:
        """Rows that are in memory already."""
        return cls(partial(iter, [table]), len(table), typed, size=size)

    def __getstate__(self) -> dict[str, Any]:
        # A remote worker parses all lines.
        return {**vars(self), "unparsed": None}

    def tables(self) -> Iterator[Table]:
        for table in self.load():
            for name, value in self.constants.items():
                if name not in table.column_names:
                    table = table.append_column(name, buffers.repeat(value, len(table)))
            yield table

    def is_typed(self, column: str) -> bool:
        return self.typed and column not in self.constants

    def loaded(self) -> Piece:
        tables = list(self.load())
        return replace(self, load=partial(iter, tables), rows=sum(map(len, tables)), unparsed=None)


@dataclass
class Reading:
    """One pass over one file."""

    file: File
    options: ReadOptions
    hasher: Hasher | None = None
    """Sees every byte of a file that is read from start to end."""
    allow_ambiguous: bool = False
    """Whether to read a file that could be read in two ways, because the result is compared with a digest."""
    revisions: Revisions = field(default_factory=Revisions)
    folder: str = ""
    """Where the names of files start from. A reader may find a better place than the file's own folder."""
    is_one_of_several: bool = False
    sep: str | None = None
    """The separator that the reader found."""


def batch_rows(rows: int, size: int) -> int:
    return max(1, min(BATCH_ROWS, _BATCH_BYTES * rows // max(size, 1)))


def in_memory(table: Table, size: int = 0) -> Iterator[Piece]:
    table = with_clean_names(table)
    # A slice reports the size of all that it was cut from.
    step = max(min(256, BATCH_ROWS), batch_rows(len(table), table.get_total_buffer_size()))
    for start in range(0, len(table) or 1, step):
        part = table.slice(start, step)
        yield Piece.of_table(part, size * len(part) // max(len(table), 1))


def column_names(header: Sequence[str]) -> list[str]:
    """Trimmed, with unnamed and repeated columns named as pandas names them."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for place, cell in enumerate(header):
        name = base = unicodedata.normalize("NFC", cell.replace("\r\n", "\n").replace("\r", "\n")).strip()
        if not base:
            name = base = f"Unnamed: {place}"
        while name in names:
            repeats[base] = repeats.get(base, 0) + 1
            name = f"{base}.{repeats[base]}"
        names[name] = None
    return list(names)


def with_clean_names(table: Table) -> Table:
    return table.rename_columns(column_names(table.column_names)) if table.num_columns else table


class _Watched:
    """A stream that shows its bytes to a hasher."""

    closed = False

    def __init__(self, stream: Any, hasher: Hasher | None) -> None:
        self.stream, self.hasher = stream, hasher

    def read(self, size: int) -> bytes:
        block: bytes = self.stream.read(size)
        if self.hasher:
            self.hasher.update(block)
        return block

    def close(self) -> None:
        self.closed = True


def text_blocks(reading: Reading) -> Iterator[bytes]:
    """A text file as UTF-8, decompressed, in blocks that may end anywhere. Runs of blanks that separate become tabs."""
    blocks = decoded_blocks(reading)
    if reading.options.sep != WHITESPACE or "sep" not in reader_of(reading.file, reading.options).options:
        return blocks
    return (_with_tabs(text, reading.options.quote or '"') for text in whole_lines(blocks, reading.file))


def _with_tabs(text: bytes, quote: str) -> bytes:
    mark = re.escape(quote.encode())
    text = re.sub(rb"(?<![^\r\n])[ \t]++|(?<![ \t])[ \t]++(?![^\r\n])", b"", text)
    if quote == "none" or quote.encode() not in text:
        return re.sub(rb"[ \t]+", b"\t", text)
    cell = rb"(?<![^ \t\r\n])(%b(?:[^%b\r\n]|%b%b)*+%b)|[ \t]+" % ((mark,) * 5)
    return re.sub(cell, lambda match: match[1] or b"\t", text)


def whole_lines(blocks: Iterable[bytes], file: File) -> Iterator[bytes]:
    """The same text without its BOM, in blocks that end where a line does."""
    held, is_first = b"", True
    for block in chain(filter(None, blocks), [b""]):
        block, is_last, is_first = block.removeprefix(codecs.BOM_UTF8) if is_first else block, not block, False
        # A carriage return at the very end may be half of a line end.
        cut = block.rfind(b"\n") + 1
        cut = block.rfind(b"\r", cut, -1) + 1 or cut
        if cut or (is_last and held):
            yield b"".join([held, memoryview(block)[:cut]])
            held = block[cut:]
        elif len(held := held + block) > MAX_RECORD_BYTES:
            raise DataError(f"A line of {file.shown} is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")


def numbered_lines(reading: Reading) -> Iterator[list[tuple[int, str]]]:
    """Batches of a file's lines, each with its number and its line end. Blank lines are left out."""
    first = 1
    for text in whole_lines(decoded_blocks(reading), reading.file):
        if first == 1 and b"\0" in text[:4]:
            raise not_utf8(reading.file, 1)
        try:
            text.decode()
        except UnicodeDecodeError as error:
            raise not_utf8(reading.file, first + count_lines(text[: error.start])) from None
        # Bytes split at CR and LF alone; text would also split at U+2028.
        lines = text.splitlines(keepends=True)
        yield [(number, line.decode()) for number, line in enumerate(lines, first) if not line.isspace()]
        first += len(lines)


def decoded_blocks(reading: Reading) -> Iterator[bytes]:
    file, encoding = reading.file, reading.options.encoding
    with file.open() as raw:
        stream: Any = _Watched(raw, reading.hasher)
        if compression := compression_of(file):
            stream = pa.CompressedInputStream(pa.PythonFile(stream, "r"), compression)
        blocks: Iterator[bytes] = iter(partial(stream.read, CHUNK_BYTES), b"")
        if encoding:
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
        try:
            yield from blocks
        except UnicodeError:
            raise DataError(
                f"{file.shown} is not in {encoding}. Pass its own encoding to {flag('encoding')}."
            ) from None


def changed_or_damaged() -> DataError:
    """The error for pieces that do not hold the rows that were counted."""
    return DataError("The data changed while it was read, or is damaged. Check it, then run again.")


def not_utf8(file: File, line: int) -> DataError:
    return DataError(
        f"Line {line:,} of {file.shown} is not UTF-8 text. Pass its encoding, such as {flag('encoding', 'latin-1')}, "
        f"cp1252 or utf-16, or {flag('format')} if it is not a text file."
    )


def count_lines(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


@dataclass
class Chunk:
    """Whole lines of a text file."""

    file: File
    options: ReadOptions
    offset: int
    length: int
    held: bytes | memoryview | None

    def __getstate__(self) -> dict[str, Any]:
        # A remote worker reads its own share, unless that takes decoding the file from its start.
        seekable = not compression_of(self.file) and not self.options.encoding and self.options.sep != WHITESPACE
        return {**vars(self), "held": None if seekable else bytes(self.content())}

    def content(self) -> bytes | memoryview:
        if self.held is not None:
            return self.held
        with self.file.open() as stream:
            stream.seek(self.offset)
            return stream.read(self.length)

    def line(self, position: int) -> int:
        """The line number of a byte. Counted on demand, as only an error needs it."""
        left, lines, previous = self.offset + position, 1, b""
        for block in text_blocks(Reading(self.file, self.options)):
            lines += count_lines(block[:left]) - (previous == b"\r" and block[:1] == b"\n")
            left, previous = left - len(block), block[-1:]
            if left <= 0:
                break
        return lines
