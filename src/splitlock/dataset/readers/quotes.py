"""Where the quoted cells of delimited text are.

Arrow lets a quote that never closes swallow the rest of a file, and cannot say where a record ends
without parsing it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from splitlock.rows import NO_ROWS, Array, Indices, Mask

LF, CR, SPACE = b"\n\r "
# Text is searched in blocks that fit the processor's cache.
_BLOCK = 1 << 19


def _control_characters(block: Array) -> Indices:
    """They are rare, so they are first looked for eight bytes at a time."""
    found = np.zeros(-(-len(block) // 8), np.uint64)
    np.less_equal(block, CR, out=found.view(bool)[: len(block)])
    words = np.flatnonzero(found != 0)
    places = np.flatnonzero(found[words].view(bool))
    return np.asarray(words[places >> 3] * 8 + (places & 7))


def line_ends(text: Array, quote_edges: Indices = NO_ROWS) -> Indices:
    """The place of each CR and LF outside of quoted cells."""
    blocks = range(0, len(text), _BLOCK)
    ends: Indices = np.concatenate([NO_ROWS, *(_control_characters(text[at : at + _BLOCK]) + at for at in blocks)])
    is_end = (text[ends] == LF) | (text[ends] == CR)
    if len(quote_edges):
        is_end &= np.searchsorted(quote_edges, ends) & 1 == 0
    return np.asarray(ends[is_end])


def filled_lines(ends: Indices, length: int) -> tuple[Indices, Indices]:
    """The start and stop of each line that is not empty, in a text of this length with these line ends."""
    starts, stops = np.r_[0, ends + 1], np.r_[ends, length]
    return starts[stops > starts], stops[stops > starts]


class Dialect(NamedTuple):
    sep: str
    """One character, and a space if one follows each separator."""
    quote: str | None

    @property
    def sep_byte(self) -> int:
        return ord(self.sep[0])

    @property
    def is_spaced(self) -> bool:
        return len(self.sep) > 1


class Quotes:
    """The quoting of text that starts at the start of a record."""

    def __init__(self, text: bytes | memoryview, dialect: Dialect) -> None:
        self.bytes: Array = np.frombuffer(text, np.uint8)
        self.dialect = dialect
        self.edges: Indices = NO_ROWS
        """Where quoted cells open and close, in turn."""
        self.stray: int | None = None
        """The first quoted cell that goes on after its closing quote."""
        self.has_escapes = False
        if dialect.quote:
            # Often only the header is quoted, or nothing is.
            stop = text.rfind(dialect.quote.encode()) + 1 if isinstance(text, bytes) else len(text)
            self._scan(np.flatnonzero(self.bytes[:stop] == ord(dialect.quote)))

    def _is_boundary(self, positions: Indices) -> Mask:
        """`positions` ascend, and the first and the last may lie just outside the text."""
        found = self.bytes.take(positions, mode="clip")
        is_boundary: Mask = (found == self.dialect.sep_byte) | (found == LF) | (found == CR)
        is_boundary[:1] |= positions[:1] < 0
        is_boundary[-1:] |= positions[-1:] >= len(self.bytes)
        return is_boundary

    def _scan(self, positions: Indices) -> None:
        if self._is_boundary(positions[::2] - 1).all() and self._is_boundary(positions[1::2] + 1).all():
            # Each quote opens or closes a cell, as in most files that have any.
            self.edges = positions
            return
        apart = np.diff(positions) > 1
        if apart.all():
            starts, ends = positions, positions + 1
        else:
            starts, ends = positions[np.r_[True, apart]], positions[np.r_[apart, True]] + 1
        opens_cell = self._is_boundary(starts - 1)
        if self.dialect.is_spaced:
            before = [self.bytes.take(starts - back, mode="clip") for back in (1, 2)]
            opens_cell |= (before[0] == SPACE) & (before[1] == self.dialect.sep_byte)
        # An even run of quotes changes nothing. An odd run at the start of a cell flips the state; anywhere
        # else it either closes a cell or is plain text, and leaves the state outside in both cases.
        odd = ((ends - starts) & 1).astype(bool)
        flips = np.cumsum(odd & opens_cell, dtype=np.int32)
        inside = ((flips - np.maximum.accumulate(flips * (odd & ~opens_cell))) & 1).astype(bool)
        was_inside = np.r_[False, inside[:-1]]
        self.has_escapes = bool((was_inside & (ends - starts > 1)).any())
        self.edges = starts[inside != was_inside]
        stray = ~inside & (was_inside | opens_cell) & ~self._is_boundary(ends)
        if stray.any():
            run = int(stray.argmax())
            opened = self.edges[np.searchsorted(self.edges, starts[run]) - 1] if was_inside[run] else starts[run]
            self.stray = int(opened)

    @property
    def unclosed(self) -> int | None:
        return int(self.edges[-1]) if len(self.edges) % 2 else None

    def is_outside(self, positions: Indices) -> Mask:
        return np.asarray(np.searchsorted(self.edges, positions) & 1 == 0)

    def separators(self) -> Indices:
        return np.flatnonzero(self.bytes == self.dialect.sep_byte)

    def records(self, quoted: bool = True) -> tuple[Indices, Indices, Indices]:
        """The start, stop and number of cells of each record; of each line, if quotes do not count."""
        ends, separators = line_ends(self.bytes), self.separators()
        if quoted:
            ends, separators = ends[self.is_outside(ends)], separators[self.is_outside(separators)]
        starts, stops = filled_lines(ends, len(self.bytes))
        return starts, stops, np.diff(np.searchsorted(separators, np.r_[0, stops])) + 1

    def cells(self, start: int, stop: int) -> list[bytes]:
        """The cells of one record."""
        quote, text = (self.dialect.quote or "").encode(), self.bytes[start:stop].tobytes()
        if not quote or quote not in text:
            return [cell.strip(b" ") for cell in text.split(self.dialect.sep[0].encode())]
        cuts = np.flatnonzero(self.bytes[start:stop] == self.dialect.sep_byte) + start
        bounds = [start - 1, *cuts[self.is_outside(cuts)].tolist(), stop]
        cells = []
        for before, end in pairwise(bounds):
            cell = text[before + 1 - start : end - start].strip(b" ")
            is_quoted = quote and len(cell) > 1 and cell.startswith(quote) and cell.endswith(quote)
            cells.append(cell[1:-1].replace(quote * 2, quote) if is_quoted else cell)
        return cells
