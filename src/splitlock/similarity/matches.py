"""The result of a search, and what callers need from it: pairs of rows, neighbours of training rows, and groups."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from splitlock.rows import Array, Indices, Mask
from splitlock.similarity.batches import even_batches, members_of_ranges
from splitlock.similarity.connected import first_rows, lowest_connected
from splitlock.similarity.scope import ANY


class Pairs(NamedTuple):
    """Pairs of rows, or of items, as three arrays of one length."""

    left: Indices
    right: Indices
    similarity: Array

    def at(self, chosen: Array | slice) -> "Pairs":
        return Pairs(self.left[chosen], self.right[chosen], self.similarity[chosen])


@dataclass(frozen=True, eq=False)
class Matches:
    """Which rows are similar to which.

    Identical rows are one item, and only pairs of items are stored, so a million copies of a text cost no pairs.
    """

    threshold: Fraction
    items: Indices
    """The item of each row, or -1 for a row that matches nothing because it is blank or unreadable."""
    links: Pairs
    """The similar pairs of different items, each once."""
    sides: Indices
    """The side of each row. Rows of one side were not compared."""
    crowded_items: Mask
    """The items that had more candidates than the bound on work allows."""
    unreadable: Mapping[int, str] = field(default_factory=dict)
    """The rows whose file could not be decoded, each with the reason."""
    template: tuple[str, ...] = ()
    """The passages that were left out of every text because most texts have them, in normal form."""

    @property
    def crowded(self) -> Mask:
        """The rows that met a bound. A pair is missing for that reason only if both of its rows did."""
        return self._of_rows(self.crowded_items, False)

    @property
    def blank(self) -> Mask:
        """The rows with nothing to compare: empty or missing values, flat images, zero or non-finite vectors."""
        blank = self.items < 0
        blank[list(self.unreadable)] = False
        return blank

    def pairs(self, batch: int = 1 << 18) -> Iterator[Pairs]:
        """Yield each similar pair of rows on different sides once, with the lower row on the left.

        A batch has at most `batch` pairs, or the partners of one row if those are more.
        """
        # With rows sorted by item and side, a row's partners in an item are the runs before and after its own side.
        width = int(self.sides.max(initial=ANY)) + 2
        rows = np.flatnonzero(self.items >= 0)
        keys = self.items[rows] * width + self.sides[rows] + 1
        order = np.argsort(keys, kind="stable")
        rows, keys = rows[order], keys[order]
        starts = np.searchsorted(keys, np.arange(len(self.crowded_items) + 1) * width)

        def between(own: Indices, first: Indices, stop: Indices, similarity: Array) -> Iterator[Pairs]:
            for chosen, other in members_of_ranges(first, stop - first, batch):
                if len(other):
                    one, two = rows[own[chosen]], rows[other]
                    yield Pairs(np.minimum(one, two), np.maximum(one, two), similarity[chosen])

        for block in even_batches(len(rows), batch):
            own = np.arange(block.start, block.stop)
            first = np.where(keys[own] % width, np.searchsorted(keys, keys[own], side="right"), own + 1)
            yield from between(own, first, starts[keys[own] // width + 1], np.ones(len(own)))

        left, right, similarity = self.links
        for link, own in members_of_ranges(starts[left], np.diff(starts)[left], batch):
            side, first, stop = keys[own] % width, starts[right[link]], starts[right[link] + 1]
            before, after = (
                np.where(side, np.searchsorted(keys, right[link] * width + side + step), first) for step in (0, 1)
            )
            yield from between(own, first, before, similarity[link])
            yield from between(own, after, stop, similarity[link])

    def neighbours(self, train: Mask, among: Mask | None = None) -> Pairs:
        """Pair each row outside `train` that has a similar row in `train` with the closest such row.

        The rows are on the left and their neighbours on the right, closest pairs first, and ties by row.
        `among` limits the rows on the left, for example to one held-out part.
        """
        asked = ~train if among is None else among & ~train
        if (np.intersect1d(self.sides[train], self.sides[asked]) != ANY).any():
            raise ValueError("the search did not compare these rows with the training rows, as they share a side")
        trained = np.flatnonzero(train & (self.items >= 0))
        none = len(self.items)
        first = np.full(len(self.crowded_items), none)
        np.minimum.at(first, self.items[trained], trained)

        left, right, similarity = self.links
        item, row, score = np.r_[left, right], first[np.r_[right, left]], np.r_[similarity, similarity]
        item, row, score = item[row < none], row[row < none], score[row < none]
        best = np.where(first < none, 1.0, -1.0)
        np.maximum.at(best, item, score)
        closest = (score == best[item]) & (first[item] == none)
        np.minimum.at(first, item[closest], row[closest])

        rows = np.flatnonzero(asked & self._of_rows(first < none, False))
        found = Pairs(rows, first[self.items[rows]], best[self.items[rows]])
        return found.at(np.argsort(-found.similarity, kind="stable"))

    def groups(self, threshold: Fraction | None = None) -> Indices:
        """Return a code for each row, shared by rows that are identical or joined by a chain of pairs.

        Codes count from 0 in the order of each group's first row. `threshold` may raise that of the search.
        """
        if threshold is not None and threshold < self.threshold:
            raise ValueError("the search kept no pair below its own threshold")
        links = self.links.at(self.links.similarity >= float(threshold or self.threshold))
        roots = self._of_rows(lowest_connected(len(self.crowded_items), links.left, links.right), -1)
        firsts = first_rows(roots)
        codes: Indices = (np.cumsum(firsts == np.arange(len(roots))) - 1)[firsts]
        return codes

    def _of_rows(self, of_items: Array, otherwise: int) -> Array:
        # Rows without an item have -1, which picks the value that is appended.
        return np.append(of_items, np.array(otherwise, of_items.dtype))[self.items]
