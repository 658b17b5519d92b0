"""Near-duplicate vectors: those whose cosine is at least a threshold.

Each vector is scaled to a length of 2047 and rounded to whole numbers. Every partial sum of a product of two is then
below 2 ** 24, so single precision is exact and every machine agrees, in whatever order its library adds. The rounding
moves a cosine by about 0.0001.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from splitlock.errors import DataError
from splitlock.rows import Array, Indices, Mask
from splitlock.similarity.batches import even_batches, in_threads
from splitlock.similarity.identical import distinct_rows
from splitlock.similarity.matches import Matches, Pairs
from splitlock.similarity.scope import ANY, check_threshold, checked_sides, sides_of_items
from splitlock.similarity.shortlist import Shortlist

DEFAULT_THRESHOLD = Fraction(19, 20)
LOWEST_THRESHOLD = Fraction(1, 100)
MAX_DIMENSIONS = 1 << 20

# This bounds the pairs that are kept. Every pair is compared, so the time grows with the square of the rows.
BASE_PAIRS, PAIRS_PER_VECTOR = 2_000_000, 10

_LENGTH = 2047
_BLOCK = 1024
_OUTLINED_FROM = 0.85
"""Below this threshold, outlines rule out too few pairs to be worth their cost."""


def _rounded(vectors: Array) -> tuple[Array, Mask]:
    """Return the rounded vectors, and which of them have a direction."""
    rounded, usable = np.empty(vectors.shape, np.int16), np.empty(len(vectors), bool)

    def round_batch(batch: slice) -> None:
        values = np.array(vectors[batch], np.float64, order="C")
        largest = np.abs(values).max(axis=1)
        usable[batch] = good = np.isfinite(largest) & (largest > 0)
        values[~good] = largest[~good] = 1
        # Dividing by the largest value first keeps the squares from overflowing or vanishing.
        values /= largest[:, None]
        values *= _LENGTH / np.sqrt(np.square(values).sum(axis=1, keepdims=True))
        rounded[batch] = np.rint(values, out=values)

    list(in_threads("Reading vectors", round_batch, even_batches(len(vectors), max(1, (1 << 17) // vectors.shape[1]))))
    return rounded, usable


def _blocks(sides: Indices) -> Iterator[tuple[slice, slice]]:
    """Yield blocks of rows and columns that cover every wanted pair of vectors, which are in side order."""
    for rows in even_batches(len(sides), _BLOCK):
        side = sides[rows.start]
        first = rows.start if side == ANY else int(np.searchsorted(sides, side, side="right"))
        for start in range(first, len(sides), _BLOCK):
            yield rows, slice(start, min(start + _BLOCK, len(sides)))


def _outlines(vectors: Array) -> Array:
    """The first quarter of each vector, and then the length of the rest, rounded up.

    The product of two outlines is never below that of their vectors, so it rules out most pairs cheaply.
    """
    width = vectors.shape[1] // 4
    outlines = vectors[:, : width + 1].copy()
    outlines[:, width] = np.ceil(np.sqrt(_squares(vectors[:, width:])))
    return outlines


def _squares(vectors: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32).astype(np.float64)
    return squares


def _cosines(products: Array, one_square: Array, other_square: Array) -> Array:
    cosines: Array = products / np.sqrt(one_square * other_square)
    return cosines


def _search(vectors: Array, squares: Array, sides: Indices, threshold: float, found: Shortlist) -> None:
    # No product below this can reach the threshold, whichever two lengths it is divided by.
    floor = np.float32(threshold * squares.min(initial=_LENGTH**2) - 1)
    partners_from = np.where(sides == ANY, np.arange(len(sides)) + 1, np.searchsorted(sides, sides, side="right"))
    blocks, outlines = list(_blocks(sides)), _outlines(vectors)

    def multiply(block: tuple[slice, slice]) -> tuple[Indices, Array]:
        """Return the rows of a block that may have a partner in it, and their products."""
        rows, columns = block
        is_whole = partners_from[rows.stop - 1] <= columns.start
        unwanted = None if is_whole else np.arange(columns.start, columns.stop) < partners_from[rows, None]
        near = np.arange(rows.stop - rows.start)
        for matrix in (outlines, vectors) if threshold >= _OUTLINED_FROM else (vectors,):
            if not len(near):
                break
            products = matrix[rows][near].astype(np.float32) @ matrix[columns].astype(np.float32).T
            if unwanted is not None:
                products[unwanted[near]] = -np.inf
            reaches = products.max(axis=1) >= floor
            near, products = near[reaches], products[reaches]
        return near, products

    # The command line gives BLAS one thread, so the blocks are what runs side by side.
    for (near, products), (rows, columns) in zip(
        in_threads("Comparing vectors", multiply, blocks), blocks, strict=True
    ):
        hits = products >= floor
        if np.count_nonzero(hits) > 16 * _BLOCK and found.crowded.any():
            # The shortlist is full and would drop most of these, so each vector offers only its best.
            others = np.flatnonzero(hits.any(axis=0))
            found.crowded[near + rows.start] = found.crowded[others + columns.start] = True
            one = np.r_[np.arange(len(near)), products.argmax(axis=0)[others]]
            other = np.r_[products.argmax(axis=1), others]
        else:
            one, other = np.divmod(np.flatnonzero(hits), columns.stop - columns.start)
        products, one, other = products[one, other], near[one] + rows.start, other + columns.start
        cosines = _cosines(products, squares[one], squares[other])
        close = cosines >= threshold
        distance = (255 * (1 - cosines[close]) / (1 - threshold or 1)).astype(np.uint8)
        found.add(found.pack(one[close], other[close], distance))


def _products(vectors: Array, left: Indices, right: Indices) -> Array:
    products = np.empty(len(left))
    for batch in even_batches(len(left), max(1, (1 << 17) // vectors.shape[1])):
        products[batch] = np.vecdot(vectors[left[batch]].astype(np.float32), vectors[right[batch]].astype(np.float32))
    return products


def similar_vectors(vectors: Array, threshold: Fraction = DEFAULT_THRESHOLD, *, sides: Array | None = None) -> Matches:
    """Find the rows of a matrix whose cosine is at least `threshold`.

    A vector that is zero or has a value that is not finite matches nothing, and is among the result's blank rows.
    Rows with the same code in `sides` are not compared.
    """
    check_threshold(threshold, LOWEST_THRESHOLD, "vectors")
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf" or not 0 < vectors.shape[1] <= MAX_DIMENSIONS:
        raise DataError(
            f"The vectors have the shape {vectors.shape} and the type {vectors.dtype.name}. "
            f"Give a matrix of real numbers with one row for each example, and 1 to {MAX_DIMENSIONS:,} columns."
        )
    sides = checked_sides(sides, len(vectors))
    rounded, usable = _rounded(vectors)
    items, rows = distinct_rows(rounded, usable)
    # Items are numbered again in side order, so that whole blocks of one side can be skipped.
    item_sides = sides_of_items(items, len(rows), sides)
    order = np.argsort(item_sides, kind="stable")
    items, rounded = np.append(np.argsort(order), -1)[items], rounded[rows[order]]

    squares = _squares(rounded)
    found = Shortlist(np.ones(len(rows), np.int64), 2 * (BASE_PAIRS + PAIRS_PER_VECTOR * len(rows)))
    _search(rounded, squares, item_sides[order], float(threshold), found)
    left, right, _ = found.pairs()
    links = Pairs(left, right, _cosines(_products(rounded, left, right), squares[left], squares[right]))
    return Matches(threshold, items, links, sides, found.crowded)
