"""The rows that could still have traded places, given the columns that are known to be in order."""

import numpy as np

from splitlock.dataset.fingerprint import row_hashing
from splitlock.rows import Hashes, Indices, Mask


def _paired(classes: Hashes, words: Hashes) -> Hashes:
    return row_hashing.mix(classes * np.uint64(row_hashing.GOLDEN) + row_hashing.mix(words.copy()))


def _count(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))


class TiedRows:
    """At first all rows are tied. Each column that is in order unties those that it tells apart."""

    def __init__(self, count: int) -> None:
        self.rows: Indices = np.arange(count if count > 1 else 0)
        """The rows that are still tied with another, ascending."""
        self._classes: Hashes = np.zeros(len(self.rows), np.uint64)

    def untie(self, words: Hashes) -> None:
        """`words` stands for a column's values in all rows."""
        classes = _paired(self._classes, words[self.rows])
        order = np.argsort(classes)
        ordered = classes[order]
        same = np.flatnonzero(ordered[1:] == ordered[:-1])
        is_tied = np.zeros(len(classes), bool)
        is_tied[order[same]] = is_tied[order[same + 1]] = True
        self.rows, self._classes = self.rows[is_tied], classes[is_tied]

    def agree_in(self, tied_words: Hashes) -> bool:
        """Whether rows that are tied have equal values in a column. `tied_words` is for `rows` only."""
        return _count(_paired(self._classes, tied_words)) == _count(self._classes)

    def could_have_moved(self, rows: Indices, words: Hashes, locked_words: Hashes) -> Mask:
        """For each of `rows`, whether it is tied with a row whose locked value is the one that it holds now."""
        if not len(self.rows):
            return np.zeros(len(rows), bool)
        places = np.minimum(np.searchsorted(self.rows, rows), len(self.rows) - 1)
        locked = _paired(self._classes, locked_words[self.rows])
        is_there = np.isin(_paired(self._classes[places], words[rows]), locked, kind="sort")
        possible: Mask = (self.rows[places] == rows) & is_there
        return possible

    def sample(self) -> "TiedRows":
        """A few of the ties, on which a column that is costly to read can be tried first."""
        chosen = np.sort(np.argsort(self._classes)[:16])
        some = TiedRows(0)
        some.rows, some._classes = self.rows[chosen], self._classes[chosen]
        return some
