"""The hashes that a scan keeps, which are most of its memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from splitlock.dataset.canonical.values import Values
from splitlock.rows import Hashes

_MOST_RESERVED = 1 << 27


class GrowingHashes:
    """The hashes of batch after batch, in one array.

    Joining them at the end would take twice the memory, since the system seldom gets small arrays back. Room that is
    reserved and never filled costs none.
    """

    def __init__(self, expected: int) -> None:
        self._room = np.empty(min(expected + expected // 4, _MOST_RESERVED), np.uint64)
        self.array: Hashes = self._room[:0]

    def drain(self, parts: list[Hashes]) -> None:
        start = len(self.array)
        stop = start + sum(map(len, parts))
        if stop > len(self._room):
            self._room = np.empty(2 * stop, np.uint64)
            self._room[:start] = self.array
        if parts:
            np.concatenate(parts, out=self._room[start:stop])
        self.array = self._room[:stop]
        parts.clear()


@dataclass
class CellHashes:
    """The hashes of a column whose values are kept too: one for each of its `cells`, and not for each row."""

    values: Values
    hashes: Hashes


class KeptHashes(Mapping[str, Hashes]):
    """By column, a hash for each row. Those of a column of classes are seldom asked for, so they are spread late."""

    def __init__(self, columns: Mapping[str, Hashes | CellHashes]) -> None:
        self._columns = dict(columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> Hashes:
        hashes = self._columns[name] = self.first(name, None)
        return hashes

    def first(self, name: str, rows: int | None) -> Hashes:
        kept = self._columns[name]
        return kept.values.spread(kept.hashes, rows) if isinstance(kept, CellHashes) else kept[:rows]

    def replaced(self, columns: Mapping[str, Hashes]) -> "KeptHashes":
        return KeptHashes({**self._columns, **columns})
