"""Columns as float64, so that a number, a time and a text are all compared in one way."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splitlock.dataset.canonical import buffers, instants
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import BOOLEAN, MISSING, NA_SPELLINGS, NUMBER, TEXT, TIME, ZONED_NS, Cells
from splitlock.dataset.canonical.encoding import NUMERIC_KINDS, Spelling, encode, is_text
from splitlock.dataset.canonical.kinds import SETTLING_ROWS, kind_of_rows
from splitlock.dataset.fingerprint import row_hashing
from splitlock.rows import Array, Hashes, Indices

ORDINAL_KINDS = (*NUMERIC_KINDS, "time", "boolean")
BATCH = 1 << 16

_LONG_INTEGER = 16
_PROBES = 128


def floats_of(cells: Cells, kind: str) -> Array:
    """NaN where a value is missing. A value that has no size, such as a text, is stood for by its hash."""
    tags = cells.tags
    if (tags == NUMBER).all():
        return cells.words.view(np.float64).copy()
    values = (row_hashing.cell_hashes(cells) >> np.uint64(11)).astype(np.float64)
    absent = tags == MISSING
    if kind in ORDINAL_KINDS:
        values = np.where(tags == NUMBER, cells.words.view(np.float64), values)
        values = np.where(tags == BOOLEAN, cells.words, values)
        values = np.where((tags >= TIME) & (tags <= ZONED_NS), instants.microseconds(cells), values)
        # Among numbers, a text such as "?" marks a gap. An integer too long for a double is held as text too.
        absent |= (tags == TEXT) & (cells.words < _LONG_INTEGER)
    elif len(cells.data):
        absent |= (tags == TEXT) & buffers.is_in(cells.byte_array(), NA_SPELLINGS)
    values[absent] = np.nan
    return values


def kind_of(array: Arrow, locked_kind: str | None, spelling: Spelling) -> str:
    """How to read a given column. Text is read as the locked column of its name was, and numbers stay numbers."""
    own = kind_of_rows([(array.slice(0, SETTLING_ROWS), False)], spelling) or "text"
    return locked_kind if locked_kind and is_text(array) and own == "text" else own


def bits_of(values: Array) -> Hashes:
    """Equal values get equal words, NaN included."""
    return np.where(values == values, values + 0.0, np.nan).view(np.uint64)


@dataclass(eq=False)
class Vector:
    name: str | None
    values: Array
    is_ordinal: bool
    """Whether the values have sizes, and not just identities."""

    @classmethod
    def of(cls, name: str | None, array: Arrow, kind: str, spelling: Spelling) -> Vector:
        values = np.empty(len(array))
        for start in range(0, len(array), BATCH):
            values[start : start + BATCH] = floats_of(encode(array.slice(start, BATCH), kind, spelling), kind)
        return cls(name, values, kind in ORDINAL_KINDS)

    def at(self, rows: Indices) -> Vector:
        return Vector(self.name, self.values[rows], self.is_ordinal)

    @cached_property
    def order(self) -> Indices:
        """The rows that have a value, by that value."""
        return np.argsort(self.values)[: np.count_nonzero(self.values == self.values)]

    @cached_property
    def levels(self) -> tuple[Array, Indices]:
        """The distinct values, ascending, and how many rows have each."""
        distinct, counts = np.unique(self.values[self.values == self.values], return_counts=True)
        return distinct, counts

    @cached_property
    def probes(self) -> Indices:
        """A few rows by value, with tied ones among them: enough to rule out most columns as followers of this."""
        order = self.order
        ties = np.flatnonzero(self.values[order[1:]] == self.values[order[:-1]])
        ties = ties[:: 1 + len(ties) // _PROBES]
        spread = np.arange(0, len(order), 1 + len(order) // _PROBES)
        rows: Indices = order[np.unique(np.r_[ties, ties + 1, spread])]
        return rows

    @cached_property
    def tolerance(self) -> float:
        """How far rounding may have moved a value."""
        if not self.is_ordinal:
            return 0.0
        finite = self.values[np.isfinite(self.values)]
        some = finite[:: 1 + len(finite) // 1024]
        with np.errstate(over="ignore"):
            is_narrow = bool((some.astype(np.float32) == some).all() and (some != np.rint(some)).any())
        return float(np.abs(finite).max(initial=0)) * (5e-7 if is_narrow else 1e-12)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it moves by one fixed step, as row numbers do. Those are made anew after any reordering."""
        values = self.values
        if not self.is_ordinal or len(values) < 2:
            return False
        step, slack = values[1] - values[0], 4 * self.tolerance
        return all(bool((np.abs(np.diff(part) - step) <= slack).all()) for part in (values[:64], values))
