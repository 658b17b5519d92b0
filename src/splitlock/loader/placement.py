"""Which locked row each given row is, once that is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splitlock.errors import OptionError
from splitlock.phrases import counted, quoted
from splitlock.rows import Array, Indices


@dataclass(eq=False)
class Placement:
    total: int
    """The number of locked rows."""
    rows: Indices | None = None
    """The locked row of each given row, negative for a dropped one. None if they are all rows, in order."""
    by: str | None = None
    """Set where the given rows only have the ids of locked rows, in this column, and may be any number of each."""
    representatives: Indices | None = None
    """With `by`: for each locked row, the row in `rows` that stands for its id, negative for a dropped row."""

    @cached_property
    def _places(self) -> Indices:
        assert self.rows is not None
        places = np.full(self.total, -1)
        known = np.flatnonzero(self.rows >= 0)
        places[self.rows[known]] = known
        return places

    @cached_property
    def to_locked_order(self) -> Indices:
        """The given rows that are locked ones, in the locked order. They must not repeat."""
        places: Indices = self._places[self._places >= 0]
        return places

    @cached_property
    def is_in_order(self) -> bool:
        rows = None if self.rows is None else self.rows[self.rows >= 0]
        return rows is None or bool((rows[1:] > rows[:-1]).all())

    def positions(self, part: Indices) -> Indices:
        """Where a part's rows are in the given data: in the part's order, or with `by` in their own."""
        if self.rows is None:
            return part
        if self.by is None:
            places: Indices = self._places[part]
            return places[places >= 0]
        is_in = np.zeros(self.total, bool)
        is_in[part] = True
        return np.flatnonzero(self.spread(is_in, False))

    def spread(self, sides: Array, nowhere: object) -> Array:
        """From the side of each locked row to that of each given row."""
        if self.rows is None:
            return sides
        if (others := self.representatives) is not None:
            crossing = np.unique(others[(others >= 0) & (sides != sides[others])])
            if len(crossing):
                raise OptionError(
                    f"{quoted(self.by)} does not say which part a row is in: rows that share its value lie in "
                    f"different parts, for {counted(len(crossing), 'value')} (one is in row {crossing[0]:,}). "
                    "Select by the key, or by a column that the split is grouped by."
                )
        return np.where(self.rows >= 0, sides[np.maximum(self.rows, 0)], np.array(nowhere, sides.dtype))
