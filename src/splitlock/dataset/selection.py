"""One parallel pass that yields some rows of a dataset, in file order and in bounded memory."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np

from splitlock import progress
from splitlock.dataset.arrow_rows import by_dictionary, take_rows
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.readers.pieces import Piece, Unparsed, changed_or_damaged
from splitlock.dataset.readers.quotes import SPACE, line_ends
from splitlock.dataset.sources.files import check_unchanged
from splitlock.dataset.tasks import Runner, running
from splitlock.rows import Indices

T = TypeVar("T")
_Sized = Iterator[tuple[Indices, T, int]]
"""Batches, each with its rows and its size in bytes."""

_HELD_BY_A_TASK = 48 << 20


@dataclass(frozen=True)
class _Lines:
    """Where the rows of unparsed text lie. Each line starts with the line end before it."""

    unparsed: Unparsed
    offsets: Indices
    rows: Indices
    """The lines that are not empty."""

    def parsed(self, places: Indices) -> list[Table]:
        chunk = self.unparsed.chunk
        lines = buffers.from_bytes(self.offsets, chunk.content(), text=False)
        text = buffers.to_bytes(buffers.take(lines, self.rows[places]))[1]
        return self.unparsed.parse(replace(chunk, length=len(text), held=text.data))


def _lines_of(unparsed: Unparsed) -> _Lines | None:
    """None where a line may hold only blanks, since only the parser knows whether that is a row."""
    text = np.frombuffer(unparsed.chunk.content(), np.uint8)
    ends = line_ends(text, unparsed.quote_edges)
    starts, stops = np.r_[0, ends + 1], np.r_[ends, len(text)]
    rows = np.flatnonzero(stops > starts)
    if ((text[starts[rows]] <= SPACE) & (text[stops[rows] - 1] <= SPACE)).any():
        return None
    return _Lines(unparsed, np.r_[0, stops], rows)


def _counted(piece: Piece, may_skip: bool) -> tuple[Piece, _Lines | None]:
    """The piece with its number of rows, which is found without parsing where that can be done."""
    lines = _lines_of(piece.unparsed) if may_skip and piece.unparsed else None
    return (replace(piece, rows=len(lines.rows)), lines) if lines else (piece.loaded(), None)


@dataclass(frozen=True)
class _Task(Generic[T]):
    columns: Collection[str] | None
    finish: Callable[[Table, Piece], T]

    def __call__(self, piece: Piece, lines: _Lines | None, start: int, rows: Indices) -> _Sized[T]:
        """`start` is the piece's first row, and `rows` are those that are wanted of it."""
        held = piece.rows
        if lines is not None:
            piece, held = replace(piece, load=partial(lines.parsed, rows - start)), len(rows)
        elif self.columns is not None and piece.load_columns is not None:
            piece = replace(piece, load=partial(piece.load_columns, self.columns))
        places = rows - start if lines is None else np.arange(len(rows))
        done = 0
        for table in chain.from_iterable(map(by_dictionary, piece.tables())):
            first, last = np.searchsorted(places, [done, done + len(table)])
            if first < last:
                cut = self._cut(table, places[first:last] - done)
                yield rows[first:last], self.finish(cut, piece), cut.get_total_buffer_size()
            done += len(table)
        if done != held:
            raise changed_or_damaged()

    def _cut(self, table: Table, places: Indices) -> Table:
        if self.columns is not None:
            table = table.select([name for name in table.column_names if name in self.columns])
        if len(places) == len(table) or not table.num_columns:
            return table.slice(0, len(places))
        return take_rows(table, places)


def _next_few(batches: _Sized[T]) -> tuple[list[tuple[Indices, T]], _Sized[T] | None]:
    """Some batches, and the rest if there may be any. One piece can be a row group of gigabytes."""
    found, held = [], 0
    for rows, batch, size in batches:
        found.append((rows, batch))
        if (held := held + size) > _HELD_BY_A_TASK:
            return found, batches
    return found, None


def _submitted(dataset: Dataset, rows: Indices | None, task: _Task[T], runner: Runner) -> Iterator[tuple[Piece, Any]]:
    counting = (
        (piece, runner.submit(_counted, piece, rows is not None) if piece.rows is None else None)
        for _, piece in dataset.pieces()
    )
    start, done, total = 0, 0, sum(file.size for file in dataset.source.files)
    for piece, counted in runner.ahead(counting):
        piece, lines = (piece, None) if counted is None else counted.result()
        stop = start + (piece.rows or 0)
        wanted = np.arange(start, stop) if rows is None else rows[slice(*np.searchsorted(rows, [start, stop]))]
        if len(wanted):
            yield piece, runner.submit(_next_few, task(piece, lines, start, wanted))
        start, done = stop, done + piece.size
        progress.report("Reading", done, total)
    if rows is not None and len(rows) and rows[-1] >= start:
        raise changed_or_damaged()


def selected(
    dataset: Dataset,
    rows: Indices | None,
    columns: Collection[str] | None,
    finish: Callable[[Table, Piece], T],
) -> Iterator[tuple[Indices, T]]:
    """Batches of `rows`, which ascend and do not repeat. None stands for all rows, or for all columns.

    Each batch comes as its row numbers and what `finish` made of its table, on a worker thread. The table is as the
    reader gave it, so delimited text has no types yet, and a table of records may lack columns.
    """
    files = dataset.source.files
    try:
        with running(None) as runner:
            for piece, task in runner.ahead(_submitted(dataset, rows, _Task(columns, finish), runner)):
                own = piece.unparsed.chunk.file if piece.unparsed else piece.file
                while task is not None:
                    batches, rest = task.result()
                    task = rest and runner.submit(_next_few, rest)
                    # The caller may train on a batch long before the pass ends.
                    check_unchanged([own] if own else files[:1])
                    yield from batches
    except Exception:
        # A file that is being written also explains any error that reading it raised.
        check_unchanged(files)
        raise
    check_unchanged(files)
