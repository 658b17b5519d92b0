"""What a search is asked for: how similar two rows must be, and which pairs of rows matter.

Each row has a side, and two rows of one side are not compared. A row on the side `ANY` is compared with every row.
"""

from fractions import Fraction

import numpy as np

from splitlock.errors import OptionError
from splitlock.rows import Array, Indices, Mask

ANY = -1


def involving(new: Mask) -> Indices:
    """Return the sides that restrict a search to pairs with at least one new row."""
    return np.where(new, ANY, 0)


def checked_sides(sides: Array | None, rows: int) -> Indices:
    if sides is None:
        return np.full(rows, ANY)
    if sides.shape != (rows,) or (sides < ANY).any():
        raise ValueError(f"each of the {rows} rows needs a side, which is ANY or a code from 0")
    return sides.astype(np.int64)


def sides_of_items(items: Indices, count: int, sides: Indices) -> Indices:
    """Return the side of each item. One whose rows lie on several sides must be compared with everything."""
    present = items >= 0
    items, sides = items[present], sides[present]
    found = np.full(count, ANY)
    found[items] = sides
    found[items[found[items] != sides]] = ANY
    return found


def check_threshold(threshold: Fraction, lowest: Fraction, data: str) -> None:
    if not lowest <= threshold <= 1:
        raise OptionError(
            f"The threshold {float(threshold):g} cannot be used for {data}. Choose one from {float(lowest):g} to 1."
        )
