"""Copying chosen lines of a text dataset to files, in any order, in bounded memory.

One pass deals the lines into runs. A run is a stretch of one output that is small enough to be put in order in memory,
and it waits in a scratch file until the pass is over.
"""

import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.errors import DataError
from splitlock.rows import Array, Indices

RUN_BYTES = 16 << 20
# Every batch is dealt to every run, so with more runs the time would grow with the square of the size.
_MOST_RUNS = 256


@dataclass
class _Run:
    rows: Indices
    """Ascending."""
    places: Array
    """For each line of the output, its place in `rows`."""
    spans: list[tuple[int, int]] = field(default_factory=list)
    """The offset and size of each of its stretches in the scratch file."""
    lengths: list[Array] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Indices) -> "_Run":
        order = np.argsort(rows)
        places = np.empty(len(rows), np.int32)
        places[order] = np.arange(len(rows), dtype=np.int32)
        return cls(rows[order], places)

    def text(self, scratch: IO[bytes]) -> Array:
        offsets = buffers.offsets_of(np.concatenate(self.lengths))
        data, filled = np.empty(offsets[-1], np.uint8), 0
        for offset, size in self.spans:
            scratch.seek(offset)
            filled += scratch.readinto(data[filled : filled + size].data)  # type: ignore[attr-defined]
        return buffers.to_bytes(buffers.take(buffers.from_bytes(offsets, data, text=False), self.places))[1]


def _among(lines: Arrow, start: int, ascending: Indices) -> tuple[Array, Array]:
    first, last = np.searchsorted(ascending, np.array([start, start + len(lines)], ascending.dtype))
    return buffers.to_bytes(buffers.take(lines, ascending[first:last] - start))


def _append(path: Path, text: Array) -> None:
    # There may be more outputs than files that can be open at once.
    with path.open("ab") as file:
        file.write(text.data)


def gather(head: bytes, batches: Iterable[Arrow], total: int, outputs: Mapping[Path, Indices]) -> None:
    """Write `head` and then its rows to each output. `batches` holds all `total` lines, each with its line end."""
    batches = filter(len, batches)
    first = next(batches)
    step = max(1, RUN_BYTES * len(first) // first.nbytes, total // _MOST_RUNS)
    in_order = {path: rows for path, rows in outputs.items() if (rows[1:] >= rows[:-1]).all()}
    runs = {
        path: [_Run.of(rows[start : start + step]) for start in range(0, len(rows), step)]
        for path, rows in outputs.items()
        if path not in in_order
    }
    for path in outputs:
        path.write_bytes(head)

    def deal(lines: Arrow, start: int) -> None:
        for path, rows in in_order.items():
            _append(path, _among(lines, start, rows)[1])
        for run in chain.from_iterable(runs.values()):
            offsets, data = _among(lines, start, run.rows)
            run.spans.append((scratch.tell(), scratch.write(data.data)))
            run.lengths.append(np.diff(offsets).astype(np.int32))

    # The scratch file lies beside the outputs, since the system's own folder for such files may be in memory.
    with tempfile.TemporaryFile(dir=next(iter(outputs)).parent) as scratch, ThreadPoolExecutor(1) as writer:
        start, writing = len(first), writer.submit(deal, first, 0)
        for lines in batches:
            writing.result()
            start, writing = start + len(lines), writer.submit(deal, lines, start)
        writing.result()
        if start != total:
            raise DataError(f"The data has {start:,} lines to copy, not {total:,}. Check that it is not being written.")
        for path, own in runs.items():
            for run in own:
                text = run.text(scratch)
                writing.result()
                writing = writer.submit(_append, path, text)
        writing.result()
