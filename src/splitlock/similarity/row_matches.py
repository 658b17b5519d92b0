"""The result of a search in terms of a dataset's rows, each of which may hold several texts or none."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from splitlock.rows import Indices, Mask
from splitlock.similarity.connected import lowest_connected
from splitlock.similarity.matches import Matches, Pairs


def rows_joined_by(codes: Indices, rows: Indices, count: int) -> Indices:
    """Return, for each of `count` rows, the lowest row that shared codes join it to. A code of -1 joins nothing."""
    rows, codes = rows[codes >= 0], codes[codes >= 0]
    holders = np.empty(int(codes.max(initial=-1)) + 1, np.int64)
    holders[codes] = rows
    return lowest_connected(count, rows, holders[codes])


@dataclass(frozen=True, eq=False)
class RowMatches:
    """Two rows are similar when any value of one is similar to any value of the other."""

    matches: Matches
    """It numbers the values that were searched, where this class numbers the rows."""
    rows: Indices
    """The row of each value."""
    count: int
    """The number of rows in the dataset."""

    def rows_with(self, values: Mask) -> Mask:
        found = np.zeros(self.count, bool)
        found[self.rows[values]] = True
        return found

    @property
    def compared(self) -> Mask:
        return self.rows_with(self.matches.items >= 0)

    def pairs(self) -> Iterator[Pairs]:
        """Yield the similar pairs of rows. A pair comes once for each two of its values that are similar."""
        for left, right, similarity in self.matches.pairs():
            found = Pairs(self.rows[left], self.rows[right], similarity)
            yield found.at(found.left != found.right)

    def lowest_similar(self, threshold: Fraction | None = None) -> Indices:
        """Return, for each row, the lowest row that a chain of similar rows joins it to. It names the row's group."""
        return rows_joined_by(self.matches.groups(threshold), self.rows, self.count)
