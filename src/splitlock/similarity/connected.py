"""The connected parts of a graph."""

import numpy as np

from splitlock.rows import Indices


def lowest_connected(count: int, left: Indices, right: Indices) -> Indices:
    """Return, for each item, the lowest item that a chain of links joins it to."""
    roots = np.arange(count)
    while len(apart := np.flatnonzero(left != right)):
        left, right = left[apart], right[apart]
        np.minimum.at(roots, np.maximum(left, right), np.minimum(left, right))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        left, right = roots[left], roots[right]
    return roots


def first_rows(sets: Indices) -> Indices:
    """Return, for each row, the lowest row of its set. A row whose set is -1 is alone."""
    firsts, rows = np.arange(len(sets)), np.flatnonzero(sets >= 0)
    lowest = np.full(int(sets.max(initial=-1)) + 1, len(sets))
    np.minimum.at(lowest, sets[rows], rows)
    firsts[rows] = lowest[sets[rows]]
    return firsts
