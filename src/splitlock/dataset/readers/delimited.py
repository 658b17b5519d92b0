"""CSV, TSV and other delimited text. Every cell is read as text, and no line is ever skipped unseen."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow, Table
from splitlock.dataset.options import WHITESPACE
from splitlock.dataset.readers import headers
from splitlock.dataset.readers.pieces import (
    Chunk,
    Piece,
    Reading,
    Unparsed,
    column_names,
    count_lines,
    not_utf8,
    text_blocks,
)
from splitlock.dataset.readers.quotes import LF, SPACE, Dialect, Quotes, line_ends
from splitlock.dataset.revisions import Rule
from splitlock.dataset.sources.layout import extension_of
from splitlock.dataset.sources.refusals import start_error
from splitlock.errors import DataError
from splitlock.limits import MAX_RECORD_BYTES
from splitlock.phrases import counted, flag, quoted
from splitlock.rows import Indices, runs_of

_SAMPLE_BYTES = 1 << 16
# Work per column and chunk is fixed, so a wide file needs larger chunks.
_BYTES_PER_COLUMN = 8 << 10


@dataclass(frozen=True)
class Body:
    """Whole records of a file, after its header."""

    chunk: Chunk
    quote_edges: Indices
    dialect: Dialect
    names: list[str]
    optional: int
    """The number of unnamed columns at the end, which exist only where they hold something."""
    header: bytes
    """As the file spells it, with its line end. Empty if there is none."""
    line_end: bytes


def read_delimited(reading: Reading) -> Iterator[Piece]:
    for body in bodies(reading):
        parse = partial(_parse, dialect=body.dialect, names=body.names, optional=body.optional)
        unparsed = Unparsed(body.chunk, parse, body.quote_edges)
        yield Piece(partial(parse, body.chunk), typed=False, size=body.chunk.length, unparsed=unparsed)


def _quote_of(reading: Reading) -> str | None:
    return None if reading.options.quote == "none" else reading.options.quote or '"'


def _sniffed(reading: Reading, text: bytes) -> str:
    return headers.sniff_separator(_sample(text), _quote_of(reading), extension_of(reading.file))


def own_separator(reading: Reading) -> str:
    """The separator that a file seems to have, whatever the options say."""
    return _sniffed(reading, _skip_top(reading, text_blocks(reading))[0])


def bodies(reading: Reading) -> Iterator[Body]:
    options, file = reading.options, reading.file
    blocks = text_blocks(reading)
    text, offset = _skip_top(reading, blocks)
    if (error := start_error(file, extension_of(file), text[:256])) and reading.revisions.apply(Rule.REFUSALS):
        raise error
    if not text:
        raise DataError(
            f"{file.shown} is empty"
            + (f" after {flag('skip_rows')}." if options.skip_rows else ". Give a file with rows.")
        )
    reading.sep = options.sep or _sniffed(reading, text)
    dialect = Dialect("\t" if reading.sep == WHITESPACE else reading.sep, _quote_of(reading))
    names: list[str] = []
    optional = 0
    swallowed = _Swallowed(reading)
    least = _BYTES_PER_COLUMN * _sample(text).splitlines()[0].count(dialect.sep_byte)
    for chunk, quotes in _chunks(reading, dialect, chain([text], blocks), offset, min(least, 40 << 20)):
        edges = quotes.edges
        if not names:
            header, end = _header(reading, chunk, dialect)
            names = column_names(header)
            optional = len(header) - headers.used_width(header)
            swallowed.watch(chunk, quotes, len(names))
            line_end = match[0] if (match := re.compile(rb"\r\n?|\n").search(text, end)) else b"\n"
            head = bytes(chunk.content()[:end]) + line_end if end else b""
            chunk = Chunk(file, options, chunk.offset + end, chunk.length - end, chunk.content()[end:])
            edges = edges[edges >= end] - end
        else:
            swallowed.watch(chunk, quotes, len(names))
        yield Body(chunk, edges, dialect, names, optional, head, line_end)
    swallowed.check()


def spelled_rows(body: Body) -> Arrow:
    """Each row as the file spells it, with its line end."""
    text = b"".join([body.chunk.content(), b"\n"])
    if body.line_end != b"\n":
        text = text.rstrip(b"\r\n") + body.line_end
    data = np.frombuffer(text, np.uint8)
    ends = line_ends(data, body.quote_edges)
    ends = ends[(data[ends] == LF) | (data.take(ends + 1, mode="clip") != LF)]
    offsets = np.r_[0, ends + 1]
    is_row = np.ones(len(ends), bool)
    for line in np.flatnonzero(data[offsets[:-1]] <= SPACE).tolist():
        spelled = text[offsets[line] : offsets[line + 1]]
        # A line of blanks is a row only if they are the separators of one.
        is_row[line] = (
            bool(spelled.strip(b" \t\r\n")) or 0 < spelled.count(body.dialect.sep_byte) == len(body.names) - 1
        )
    lines, rows = buffers.from_bytes(offsets, text, text=False), np.flatnonzero(is_row)
    return (
        lines.slice(rows[0], len(rows)) if len(rows) and rows[-1] - rows[0] < len(rows) else buffers.take(lines, rows)
    )


def _skip_top(reading: Reading, blocks: Iterator[bytes]) -> tuple[bytes, int]:
    """The text from the first line that counts, and how many bytes came before it."""
    skip = re.compile(
        rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*+(?:\r\n?+|\n|\Z)){%d}(?:[ ]*+(?:[\r\n]|\Z))*+"
        % (reading.options.skip_rows or 0)
    )
    text, offset = b"", 0
    for block in blocks:
        text += block
        if b"\0" in text[:2] or text.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise not_utf8(reading.file, 1)
        offset = match.end() if (match := skip.match(text)) else 0
        if len(text) - offset > _SAMPLE_BYTES or len(text) > MAX_RECORD_BYTES:
            break
    return text[offset:], offset


def _last_line_end(text: bytes, before: int) -> int:
    line_feed = text.rfind(b"\n", 0, before)
    return max(line_feed, text.rfind(b"\r", max(line_feed, 0), before))


def _sample(text: bytes) -> bytes:
    """The first lines: all of a short text, or else at least one whole line."""
    size = _SAMPLE_BYTES
    while size < len(text) and count_lines(text[:size]) < 5:
        size *= 4
    return text if size >= len(text) else text[: _last_line_end(text, size)]


def _chunks(
    reading: Reading, dialect: Dialect, blocks: Iterator[bytes], offset: int, least: int
) -> Iterator[tuple[Chunk, Quotes]]:
    """Whole records. A chunk after the first starts with a line end, which keeps Arrow from dropping a BOM."""
    held: list[bytes] = []
    wanted = least
    block: bytes | None = next(blocks)
    while block is not None:
        held.append(block)
        block = next(blocks, None)
        if block is not None and sum(map(len, held)) < wanted:
            continue
        text = b"".join(held)
        quotes = Quotes(text, dialect)
        cut = len(text) if block is None else _last_line_end(text, len(text))
        while block is not None and cut > 0 and (edge := int(np.searchsorted(quotes.edges, cut))) % 2:
            cut = _last_line_end(text, int(quotes.edges[edge - 1]))
        chunk = Chunk(reading.file, reading.options, offset, max(cut, 0), memoryview(text)[: max(cut, 0)])
        too_long = cut <= 0 and len(text) > MAX_RECORD_BYTES
        if quotes.stray is not None and quotes.stray < cut and not (reading.options.quote or reading.allow_ambiguous):
            raise _bad_quote(chunk, quotes.stray, "a quoted cell that goes on after its closing quote")
        if quotes.unclosed is not None and (block is None or too_long):
            raise _bad_quote(chunk, quotes.unclosed, "a quote that never closes")
        if too_long:
            raise DataError(
                f"Line {chunk.line(1):,} of {reading.file.shown} is over the limit of "
                f"{MAX_RECORD_BYTES >> 20} MiB. Check that the file is a table."
            )
        if cut > 0:
            yield chunk, quotes
            held, offset, wanted = [text[cut:]], offset + cut, least
        else:
            held, wanted = [text], 2 * len(text)


def _bad_quote(chunk: Chunk, position: int, problem: str) -> DataError:
    return DataError(
        f"Line {chunk.line(position):,} of {chunk.file.shown} has {problem}. If quotes are plain text in this file, "
        f"pass {flag('quote', 'none')}; otherwise mend that line."
    )


class _Swallowed:
    """Notices text that is a whole table both with its quotes and without, with different rows."""

    def __init__(self, reading: Reading) -> None:
        self.settled = bool(reading.options.quote or reading.allow_ambiguous)
        self.suspect: tuple[Chunk, int] | None = None

    def watch(self, chunk: Chunk, quotes: Quotes, columns: int) -> None:
        if self.settled or columns == 1 or not len(quotes.edges):
            return
        # Often only the header is quoted.
        stop = chunk.length if quotes.unclosed is not None else min(int(quotes.edges[-1]), chunk.length)
        ends = line_ends(quotes.bytes[:stop])
        inner = ends[~quotes.is_outside(ends)]
        if len(inner):
            _, stops, cells = quotes.records(quoted=False)
            self.settled = bool((cells[stops <= chunk.length] != columns).any())
            # A doubled quote is a CSV writer's work. Tab-separated text is rarely written by one.
            self.settled |= quotes.has_escapes and quotes.dialect.sep != "\t"
            opened = int(quotes.edges[np.searchsorted(quotes.edges, inner[0]) - 1])
            self.suspect = self.suspect or (chunk, opened)

    def check(self) -> None:
        if self.suspect and not self.settled:
            chunk, position = self.suspect
            raise DataError(
                f"A quote on line {chunk.line(position):,} of {chunk.file.shown} closes on a later line, yet "
                f"every line is a whole row. Pass {flag('quote', 'none')} to read each line as a row, "
                f"or {flag('quote', chr(34))} to read one cell of several lines."
            )


def _header(reading: Reading, chunk: Chunk, dialect: Dialect) -> tuple[list[str], int]:
    """The column names, and where the rows start."""
    text = bytes(chunk.content()[: 4 << 20])
    quotes = Quotes(_sample(text), dialect)
    starts, stops, _ = quotes.records()
    if stops[0] == len(quotes.bytes) < chunk.length:
        quotes = Quotes(text := bytes(chunk.content()), dialect)
        starts, stops, _ = quotes.records()
    rows: list[list[str]] = []
    lines = []
    first_line = chunk.line(0) if chunk.offset else 1
    for start, stop in zip(starts[: headers.SAMPLE_ROWS].tolist(), stops.tolist(), strict=False):
        if rows and (stop == len(quotes.bytes) < chunk.length or not text[start:stop].strip(b" ")):
            continue
        lines.append(first_line + count_lines(text[:start]))
        try:
            rows.append([cell.decode().strip() for cell in quotes.cells(start, stop)])
        except UnicodeDecodeError:
            raise not_utf8(reading.file, lines[-1]) from None
    if reading.options.header is False:
        unused = 0 if any(len(row) < 2 or row[-1] for row in rows) else 1
        return [*map(str, range(len(rows[0]) - unused)), *[""] * unused], 0
    if len(rows[0]) > 1 and {len(row) for row in rows[1:]} == {len(rows[0]) + 1}:
        # A separator after each row but the header; or, once the user confirms it, R's unnamed row names.
        if not any(row[-1] for row in rows[1:]):
            rows[0].append("")
        elif reading.options.header:
            rows[0].insert(0, "")
    if not reading.allow_ambiguous:
        headers.check_is_table(rows, reading.file.shown, reading.options, extension_of(reading.file))
        headers.check_title(rows, lines, reading.file.shown, reading.options)
        headers.check_header(rows, reading.file.shown, reading.options)
    return rows[0], int(stops[0])


def _parse(chunk: Chunk, dialect: Dialect, names: list[str], optional: int) -> list[Table]:
    """The last `optional` columns are left out if they are empty."""
    text = chunk.content()
    try:
        table = _arrow(_tidied(chunk, dialect, names) if dialect.is_spaced or len(names) == 1 else text, dialect, names)
    except pa.ArrowInvalid:
        table = _arrow(_tidied(chunk, dialect, names), dialect, names)
    empty = [
        name for name in names[len(names) - optional :] if not len(buffers.to_bytes(buffers.whole(table[name]))[1])
    ]
    return [table.drop_columns(empty) if 0 < len(empty) < len(names) else table]


def _arrow(text: bytes | memoryview, dialect: Dialect, names: list[str]) -> Table:
    is_ascii = np.frombuffer(text, np.uint8).max(initial=0) < 128
    return pyarrow.csv.read_csv(
        pa.BufferReader(text if len(text) else b"\n"),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 2, column_names=names),
        pyarrow.csv.ParseOptions(delimiter=dialect.sep[0], quote_char=dialect.quote or False, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[], check_utf8=not is_ascii
        ),
    )


def _tidied(chunk: Chunk, dialect: Dialect, names: list[str]) -> bytes:
    """The chunk without lines of spaces, and without a spaced dialect's spaces. Names any line that is wrong."""
    text = bytes(chunk.content())
    try:
        text.decode()
    except UnicodeDecodeError as error:
        raise not_utf8(chunk.file, chunk.line(error.start)) from None
    quotes = Quotes(text, dialect)
    starts, stops, cells = quotes.records()
    indented = np.flatnonzero((cells != len(names)) | ((cells == 1) & (quotes.bytes[starts] <= SPACE)))
    for record in indented.tolist():
        line = text[starts[record] : stops[record]]
        if not line.strip(b" \t"):
            continue
        if cells[record] != len(names):
            raise DataError(
                f"Line {chunk.line(int(starts[record])):,} of {chunk.file.shown} has "
                f"{counted(int(cells[record]), 'cell')}, where the first row has {len(names):,} (separated by "
                f"{quoted(chunk.options.sep or dialect.sep[0])}). Mend that line, or pass {flag('sep')}, "
                f"{flag('quote')} or {flag('skip_rows')} if the file is being misread, or {flag('format', 'lines')} "
                "if each line is one example."
            )
        stops[record] = starts[record]
    keep = np.ones(len(text), bool)
    keep[runs_of(starts[indented], (stops - starts)[indented])] = False
    if dialect.is_spaced:
        after = quotes.separators() + 1
        after = after[(after < len(text)) & quotes.is_outside(after - 1)]
        keep[after[quotes.bytes[after] == SPACE]] = False
    return quotes.bytes[keep].tobytes()
