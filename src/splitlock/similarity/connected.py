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
