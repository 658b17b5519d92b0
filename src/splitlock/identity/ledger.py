"""The ledger: what recognises each row that was ever placed, and the sides of those that are gone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from splitlock.rows import NO_ROWS, Hashes, Indices, Mask

Marks = dict[str, Hashes]
"""Hashes that recognise rows, one for each row under each name. 0 stands for none, or for unknown."""

VALUES, KEY, PATH, SAMPLE, COPIES, GROUP = "values", "key", "path", "sample", "copies", "group "
"""The names of marks. A group's mark is named `GROUP` and its columns."""

EARLIER_STATE = -1
"""The serial of a former entry that is not a removed row, but a row as it was before an edit."""


def marks_of(marks: Marks, rows: Indices | Mask) -> Marks:
    return {name: hashes[rows] for name, hashes in marks.items()}


def mark(marks: Marks, name: str) -> Hashes:
    """One mark. Copies are judged by all values unless they have a mark of their own. Any other may be unknown."""
    return marks.get(name, marks[VALUES] if name == COPIES else np.zeros(len(marks[VALUES]), np.uint64))


def joined_marks(*runs: Marks) -> Marks:
    return {
        name: np.concatenate([mark(run, name) for run in runs]) for name in dict.fromkeys(n for r in runs for n in r)
    }


@dataclass(frozen=True)
class Former:
    """Rows that were removed, and held-out rows as they were before an edit."""

    marks: Marks = field(default_factory=lambda: {VALUES: np.empty(0, np.uint64)})
    serials: Indices = field(default_factory=lambda: NO_ROWS)
    sides: dict[str, Indices] = field(default_factory=dict)
    """Their side on each axis of the manifest. -1 if that axis was added after they left."""

    def __len__(self) -> int:
        return len(self.serials)

    @property
    def removed(self) -> Indices:
        return np.flatnonzero(self.serials != EARLIER_STATE)

    def side(self, axis: str) -> Indices:
        return self.sides[axis] if axis in self.sides else np.full(len(self), -1)

    def select(self, rows: Indices) -> Former:
        return Former(marks_of(self.marks, rows), self.serials[rows], {axis: s[rows] for axis, s in self.sides.items()})

    def plus(self, other: Former) -> Former:
        sides = {axis: np.concatenate([self.side(axis), other.side(axis)]) for axis in self.sides | other.sides}
        return Former(joined_marks(self.marks, other.marks), np.concatenate([self.serials, other.serials]), sides)


@dataclass(frozen=True)
class Ledger:
    marks: Marks
    """Of the locked rows, by position. Their sides are in the manifest."""
    copy_columns: tuple[str, ...] = ()
    """The columns of the `COPIES` mark, if there is one."""
    former: Former = field(default_factory=Former)
    paths: list[str] | None = None
    """The locked rows' files, where they can be read."""
    unmask: Callable[[list[str], list[str]], Ledger | None] | None = None
    """Set while a part is masked. Given today's paths and contents, it returns the whole ledger if it can."""
    has_all_marks: bool = True

    @property
    def values(self) -> Hashes:
        """Each row's hash without its key."""
        return self.marks[VALUES]

    @property
    def ids(self) -> Hashes | None:
        """The hash of each row's key, or else of its path."""
        return self.marks.get(KEY, self.marks.get(PATH))
