"""What the audit collects while the data is read: hashes of folded text, and a sample of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from splitlock.dataset.canonical.cells import TEXT, Cells
from splitlock.dataset.fingerprint import row_hashing
from splitlock.rows import Hashes, Indices, Mask
from splitlock.similarity.folding import folded

_SAMPLED_CELLS = 1_000_000
_SAMPLED_ROWS = 20_000


def as_words(cells: Cells, hashes: Hashes, rows: Indices | slice = slice(None)) -> Cells:
    """These rows without their bytes. Text is compared as categories, for which its hash will do."""
    tags, words = cells.tags[rows], cells.words[rows]
    return Cells(tags, np.where(tags == TEXT, hashes[rows], words) if len(cells.data) else words)


@dataclass
class Observed:
    count: int
    folding: Hashes | None = None
    """What folding case and spaces adds to each row's hash. None if it changes nothing."""
    filled: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The first and last row in which each column has a value."""
    rows: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    sample: dict[str, Cells] = field(default_factory=dict)


@dataclass(frozen=True)
class Observer:
    folded: list[str]
    sampled: list[str]
    rows: int | None
    """None where the number of rows is not known yet. Later rows are then sampled ever more thinly."""

    def __call__(self, columns: Mapping[str, Cells], hashes: Mapping[str, Hashes], start: int) -> Observed:
        found = Observed(count := len(next(iter(hashes.values()), ())))
        for name in self.folded:
            if name in columns and (cells := folded(columns[name])) is not None:
                change = (row_hashing.cell_hashes(cells) - hashes[name]) * row_hashing.column_factor(name)
                found.folding = change if found.folding is None else found.folding + change
        for name, cells in columns.items():
            if cells.tags[0] and cells.tags[-1]:
                found.filled[name] = start, start + count - 1
            elif len(filled := np.flatnonzero(cells.tags)):
                found.filled[name] = start + int(filled[0]), start + int(filled[-1])

        rows = np.flatnonzero(self._is_sampled(np.arange(start, start + count), self.rows or start + count))
        found.rows = rows + start
        for name in self.sampled:
            found.sample[name] = (
                as_words(columns[name], hashes[name], rows) if name in columns else Cells.missing(len(rows))
            )
        return found

    def _is_sampled(self, rows: Indices, total: int) -> Mask:
        wanted = min(_SAMPLED_ROWS, max(500, _SAMPLED_CELLS // max(1, len(self.sampled))))
        lots = row_hashing.mix((rows + 1).view(np.uint64))
        return lots <= min(row_hashing.MODULUS - 1, row_hashing.MODULUS * wanted // total)

    def sample(self, observed: Sequence[Observed], total: int) -> tuple[Indices, dict[str, Cells]]:
        """The sampled rows and their cells. Every row had the same chance, however the data was cut into batches."""
        rows = np.concatenate([batch.rows for batch in observed])
        kept = np.flatnonzero(self._is_sampled(rows, total))
        cells = {name: Cells.concat([batch.sample[name] for batch in observed]).take(kept) for name in self.sampled}
        return rows[kept], cells


def folding_of(observed: Sequence[Observed]) -> Hashes | None:
    if all(batch.folding is None for batch in observed):
        return None
    return np.concatenate(
        [np.zeros(batch.count, np.uint64) if batch.folding is None else batch.folding for batch in observed]
    )
