"""What the audit collects while the data is read: hashes of folded text and rounded numbers, and a sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from splitlock.dataset.canonical.cells import BINARY, MISSING, Cells
from splitlock.dataset.fingerprint import row_hashing
from splitlock.limits import MAX_PARTS
from splitlock.rows import Array, Hashes, Indices, Mask
from splitlock.similarity.folding import folded

_SAMPLED_CELLS = 1_000_000
_SAMPLED_ROWS = 20_000
_PLAIN = "text or numbers"


def _forms(tags: Array) -> Iterator[tuple[str, int, int]]:
    """Each form of value in a column, with its first and last row. Values of two forms are never equal."""
    if tags[0] and tags[-1] and tags.max() < BINARY:
        yield _PLAIN, 0, len(tags) - 1
        return
    masks = {_PLAIN: (tags != MISSING) & (tags < BINARY), "bytes": tags == BINARY, "nested values": tags > BINARY}
    for form, is_held in masks.items():
        if len(rows := np.flatnonzero(is_held)):
            yield form, int(rows[0]), int(rows[-1])


@dataclass
class Observed:
    count: int
    folding: Hashes | None = None
    """What folding case and spaces adds to each row's hash. None if it changes nothing."""
    rounding: Hashes | None = None
    """The same for rounding fractions to single precision."""
    steps: dict[str, tuple[Indices, Hashes]] = field(default_factory=dict)
    """For each column that hardly ever changes, the rows at which a value starts, and its hash."""
    filled: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    """For each column and form of value, the first and last row that has such a value."""
    rows: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    sample: dict[str, Cells] = field(default_factory=dict)


@dataclass(frozen=True)
class Observer:
    folded: list[str]
    sampled: list[str]
    rows: int | None
    """None where the number of rows is not known yet. Later rows are then sampled ever more thinly."""
    of_parts: Sequence[str] = ()
    """The columns to watch for what parts that were saved apart can differ in, though their rows are the same."""

    def __call__(self, columns: Mapping[str, Cells], hashes: Mapping[str, Hashes], start: int) -> Observed:
        found = Observed(count := len(next(iter(hashes.values()), ())))
        for name in self.folded:
            if name in columns and (cells := folded(columns[name])) is not None:
                change = (row_hashing.cell_hashes(cells) - hashes[name]) * row_hashing.column_factor(name)
                found.folding = change if found.folding is None else found.folding + change
        for name in columns.keys() & self.of_parts:
            if (coarse := row_hashing.coarse_hashes(columns[name], hashes[name])) is not hashes[name]:
                change = (coarse - hashes[name]) * row_hashing.column_factor(name)
                found.rounding = change if found.rounding is None else found.rounding + change
            if np.count_nonzero(changes := hashes[name][1:] != hashes[name][:-1]) <= MAX_PARTS:
                firsts = np.append(0, np.flatnonzero(changes) + 1)
                found.steps[name] = firsts + start, hashes[name][firsts]
        for name, cells in columns.items():
            for form, first, last in _forms(cells.tags):
                found.filled[name, form] = start + first, start + last

        rows = np.flatnonzero(self._is_sampled(np.arange(start, start + count), self.rows or start + count))
        found.rows = rows + start
        for name in self.sampled:
            found.sample[name] = (
                columns[name].as_words(hashes[name], rows) if name in columns else Cells.missing(len(rows))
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


def changes_of(observed: Sequence[Observed], kind: Literal["folding", "rounding"]) -> Hashes | None:
    found = [getattr(batch, kind) for batch in observed]
    if all(changes is None for changes in found):
        return None
    batches = zip(observed, found, strict=True)
    return np.concatenate([np.zeros(batch.count, np.uint64) if own is None else own for batch, own in batches])
