"""The content digest: a tree of BLAKE3 over fixed blocks of rows, so that any worker can hash any block."""

from __future__ import annotations

from collections.abc import Mapping

from blake3 import blake3

from splitlock.dataset.canonical.cells import Cells

BLOCK_ROWS = 4096


def _block_digest(cells: Cells, start: int, stop: int) -> bytes:
    words, tags = cells.words[start:stop].astype("<u8", copy=False), cells.tags[start:stop]
    # In one piece, BLAKE3 hashes more of a short block side by side.
    hasher = blake3(b"".join([words.data, tags.data]))
    if cells.offsets is not None:
        hasher.update(cells.data[cells.offsets[start] : cells.offsets[stop]].data)
    return hasher.digest()


class Blocks:
    """One column from row `start` on: digests of its whole blocks, and the cells at either end."""

    def __init__(self, start: int) -> None:
        self.start = self.stop = start
        self.lead: list[Cells] = []
        """The cells of a block that began before `start`, which only the run before this one can finish."""
        self.digests = bytearray()
        self.open: list[Cells] = []
        """The cells of the last block, while it is not full."""

    def add(self, cells: Cells) -> None:
        def kept(start: int, stop: int) -> Cells:
            # Copied, so that a few cells do not keep their whole batch alive.
            return cells if stop - start == count else cells.slice(start, stop).copy()

        count = len(cells)
        first = min(-self.stop % BLOCK_ROWS, count)
        if first:
            in_lead = self.stop - self.stop % BLOCK_ROWS < self.start
            (self.lead if in_lead else self.open).append(kept(0, first))
            if (self.stop + first) % BLOCK_ROWS == 0:
                self._close()
        last = count - (count - first) % BLOCK_ROWS
        for start in range(first, last, BLOCK_ROWS):
            self.digests += _block_digest(cells, start, start + BLOCK_ROWS)
        if last < count:
            self.open.append(kept(last, count))
        self.stop += count

    def _close(self) -> None:
        if self.open:
            block = self.open[0] if len(self.open) == 1 else Cells.concat(self.open)
            self.digests += _block_digest(block, 0, len(block))
            self.open = []

    def pad(self, stop: int) -> None:
        """A column that some rows do not have is missing there."""
        while self.stop < stop:
            self.add(Cells.missing(min(stop - self.stop, 64 * BLOCK_ROWS)))

    def extend(self, other: Blocks) -> None:
        if other.stop == other.start:
            return
        self.pad(other.start)
        for cells in other.lead:
            self.add(cells)
        if other.stop > self.stop:
            self.digests += other.digests
            self.open, self.stop = other.open, other.stop

    def digest(self, rows: int) -> str:
        self.pad(rows)
        self._close()
        return blake3(self.digests).hexdigest()


def content_digest(rows: int, columns: Mapping[str, str]) -> str:
    hasher = blake3(rows.to_bytes(8, "little"))
    for name in sorted(columns):
        raw = name.encode()
        hasher.update(len(raw).to_bytes(8, "little") + raw + bytes.fromhex(columns[name]))
    return hasher.hexdigest()
