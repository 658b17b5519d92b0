"""Whether a given column holds the values of a locked one, but in other rows.

Each test proposes which locked value each given value stands for, and does so only where a column that merely looks
alike would hardly pass it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from splitlock.loader.evidence.following import is_irregular, is_same_partition
from splitlock.loader.evidence.vectors import Vector
from splitlock.rows import Array, Indices, Mask

MOST_CLASSES = 20
"""A column with more distinct values is not taken for class labels, which are often renumbered."""

_END_VALUES = 32
_UNEVEN_GAPS = 16
_ODDS = 50
_PAIRED_ROWS = 96


@dataclass(frozen=True)
class Displaced:
    locked: Vector
    values: Array
    """The locked value that each given row stands for, or NaN."""
    moved: Indices
    """The rows where that is not the locked row's own."""
    may_be_lag: bool
    """Whether values were lost and none was multiplied, as in a lag and unlike in a sort or a resample."""


def _nearest(known: Array, values: Array, slack: float | Array) -> tuple[Indices, Mask]:
    """The place of the nearest known value, and whether it is near enough."""
    above = np.minimum(np.searchsorted(known, values), len(known) - 1)
    below = np.maximum(above - 1, 0)
    places = np.where(np.abs(known[below] - values) < np.abs(known[above] - values), below, above)
    return places, (np.abs(known[places] - values) <= slack) | (known[places] == values)


def _uneven_gaps(values: Array, places: Indices, slack: float) -> int:
    """At how many of these places the gaps on either side differ. On a full grid, any value would find a match."""
    inner = places[(places > 0) & (places < len(values) - 1)]
    return int(np.count_nonzero(np.abs(values[inner + 1] + values[inner - 1] - 2 * values[inner]) > 16 * slack))


def _lines(distinct: Array, known: Array, tolerance: float) -> Iterator[tuple[Array, float]]:
    """The given values as they were before scaling, for each scaling that some of them bear out, with its slack.

    Their lowest and highest must be among the lowest and highest known values. The very ends may be filled gaps.
    """
    count = min(_END_VALUES, len(known) // 2)
    lows, highs = np.repeat(known[:count], count), np.tile(known[-count:], count)
    probes = distinct[np.linspace(2, len(distinct) - 3, 12).astype(np.int64)]
    for first, last in ((0, -1), (1, -2), (-1, 0), (-2, 1)):
        slopes = (highs - lows) / (distinct[last] - distinct[first])
        offsets, misses = lows - slopes * distinct[first], np.zeros(len(lows))
        for probe in probes:
            misses += ~_nearest(known, probe * slopes + offsets, 4 * tolerance * np.abs(slopes))[1]
            slopes, offsets, misses = slopes[misses <= 1], offsets[misses <= 1], misses[misses <= 1]
            if not len(slopes):
                break
        for best in np.argsort(misses, kind="stable")[:2]:
            yield distinct * slopes[best] + offsets[best], 4 * tolerance * abs(slopes[best])


def _by_values(given: Vector, locked: Vector, whole: Vector) -> Iterator[Array]:
    """Its values are those of the locked column in any amounts, as they are or scaled."""
    distinct, known = given.levels[0], whole.levels[0]
    if given.is_ordinal != locked.is_ordinal or len(known) <= MOST_CLASSES:
        return
    is_id = given.name == locked.name and len(known) == len(whole.values)
    candidates: Iterator[tuple[Array, float]] = iter([(distinct, given.tolerance)])
    is_sized_alike = len(locked.levels[0]) / 4 <= len(distinct) <= 1.1 * len(known) + 2
    for is_scaled in (False, True):
        if is_scaled and given.is_ordinal and is_sized_alike and len(distinct) > _UNEVEN_GAPS:
            candidates = _lines(distinct[np.isfinite(distinct)], known[np.isfinite(known)], given.tolerance)
        for values, slack in candidates:
            if len(values) != len(distinct):
                return
            places, is_known = _nearest(known, values, slack)
            found = np.flatnonzero(is_known)
            if not given.is_ordinal or (is_id and not is_scaled):
                support = len(found)
            else:
                support = min(_uneven_gaps(known, places[found], slack), _uneven_gaps(values, found, slack))
                support *= is_sized_alike and support >= _UNEVEN_GAPS
            if support and len(distinct) - len(found) <= 1 + support // 8:
                yield np.where(is_known, known[places], np.nan)


def _odds_of_counts(counts: Indices) -> float:
    """Roughly the odds against another column having classes of just these sizes."""
    sizes, times = np.unique(counts, return_counts=True)
    if len(sizes) == 1:
        return 1.0
    # The number of rows fixes one of the sizes, given the others.
    factors = np.maximum(sizes, 2 * np.sqrt(times))
    return float(np.exp(np.minimum(np.log(np.delete(factors, np.argmax(sizes * times))).sum(), 99)))


def _by_counts(given: Vector, locked: Vector, tried: int) -> Iterator[Array]:
    """Its values come in the same amounts as the locked ones, which survives any recoding."""
    (distinct, counts), (known, known_counts) = given.levels, locked.levels
    has_own_name = given.name == locked.name
    has_sizes = given.is_ordinal and locked.is_ordinal
    if len(distinct) == len(known) + 1 and (gaps := len(given.order) - len(locked.order)) in counts:
        # Gaps were filled with a value of their own, such as the mean.
        for fill in np.flatnonzero(counts == gaps)[:: 1 + len(counts) // 64] if gaps > 1 else []:
            if (np.delete(counts, fill) == known_counts).all() and np.count_nonzero(known_counts > 1) >= 3:
                yield np.insert(known, fill, np.nan)
    if len(distinct) != len(known):
        return
    is_equal = bool(_nearest(known, distinct, given.tolerance)[1].all())
    for step in (1, -1) if has_sizes else (1,):
        if (counts == known_counts[::step]).all():
            scaled = (distinct - distinct[0]) / (distinct[-1] - distinct[0]) * (known[-1] - known[0]) * step
            slack = 4 * given.tolerance * (known[-1] - known[0]) / (distinct[-1] - distinct[0])
            is_on_line = has_sizes and bool((np.abs(scaled + known[::step][0] - known[::step]) <= slack).all())
            gaps_differ = _uneven_gaps(known, np.arange(len(known)), slack) >= 3
            ties_agree = has_sizes and len(known) > MOST_CLASSES and np.count_nonzero(counts != np.median(counts)) >= 3
            if (is_equal and step == 1) or ties_agree or (is_on_line and (gaps_differ or len(known) > MOST_CLASSES)):
                yield known[::step]
                break
    has_same_classes = 4 * len(known) <= len(locked.order) and (np.sort(counts) == np.sort(known_counts)).all()
    is_telling = has_same_classes and (has_own_name or _odds_of_counts(counts) >= _ODDS * tried)
    # Classes of one size are paired at random here, so those that only got new names must not get this far.
    if is_telling and not is_same_partition(given, locked):
        meaning = np.empty(len(known))
        meaning[np.argsort(counts, kind="stable")] = known[np.argsort(known_counts, kind="stable")]
        yield meaning


def _by_one_class(given: Vector, locked: Vector) -> Iterator[tuple[Vector, Array]]:
    """Under the locked name, it marks as many rows as one class has, as `label == "ill"` does."""
    counts, (known, known_counts) = given.levels[1], locked.levels
    if given.name == locked.name and len(counts) == 2 < len(known) <= MOST_CLASSES:
        marks = [(side, locked.values == value) for side in (0, 1) for value in known[known_counts == counts[side]]]
        if not any((mark == (given.values == given.levels[0][side])).all() for side, mark in marks):
            for side, mark in marks:
                yield Vector(locked.name, mark.astype(np.float64), True), np.array([1.0 - side, side])


def _displaced(given: Vector, locked: Vector, meaning: Array) -> Displaced | None:
    """`meaning` is the locked value that each distinct given value stands for. None if the rows are in place."""
    places = np.minimum(np.searchsorted(given.levels[0], given.values), len(meaning) - 1)
    values = np.where(given.values == given.values, meaning[places], np.nan)
    differs = (values != locked.values) & (locked.values == locked.values)
    moved = np.flatnonzero(differs & (values == values))
    known, known_counts = locked.levels
    places, is_known = _nearest(known, meaning, 0.0)
    surplus = np.bincount(places[is_known], given.levels[1][is_known], len(known)) - known_counts
    is_all_there = bool((surplus >= 0).all())
    # Corrections change a few values to new ones, or to one value such as the median. Moving rows does neither.
    arrived, strange = (len(np.unique(given.values[rows])) for rows in (moved, differs & (values != values)))
    if (arrived < 1 or not is_all_there) and (arrived < 4 or strange > 1 + arrived // 4):
        return None
    return Displaced(locked, values, moved, not is_all_there and int((surplus > 0).sum()) <= 2)


def displacements(given: Vector, locked: Vector, whole: Vector, tried: int) -> Iterator[Displaced]:
    """`whole` is the locked column of all rows, and `tried` is how many given columns get this test."""
    if min(len(given.levels[0]), len(locked.levels[0])) < 2:
        return
    if len(locked.levels[0]) <= MOST_CLASSES and is_same_partition(given, locked):
        return
    proposals = [(locked, meaning) for meaning in _by_counts(given, locked, tried)]
    proposals += _by_one_class(given, locked)
    for reference, meaning in proposals or ((locked, meaning) for meaning in _by_values(given, locked, whole)):
        if found := _displaced(given, reference, meaning):
            yield found


def _pattern(values: Array, is_ordinal: bool) -> bytes | None:
    """What a monotone map keeps of some values, or what any recoding keeps of classes. None if it says too little."""
    _, first, ranks = np.unique(values, return_index=True, return_inverse=True)
    if len(first) <= MOST_CLASSES or not is_ordinal:
        ranks = first[ranks]
    changes = np.count_nonzero(ranks[1:] != ranks[:-1])
    return ranks.tobytes() if changes >= _UNEVEN_GAPS and is_irregular(ranks) else None


def _untied_rows(vector: Vector) -> Indices:
    counts = vector.levels[1]
    places = (np.cumsum(counts) - 1)[counts == 1]
    rows: Indices = vector.order[places[:: 1 + len(places) // _PAIRED_ROWS]]
    return rows


def by_paired_ranks(given: Vector, others: Sequence[Vector], locked: Sequence[Vector]) -> Iterator[Displaced]:
    """Sorted by itself, it puts another given column in the order that a locked column puts another locked one."""
    counts = given.levels[1]
    alike = [one for one in locked if one.is_ordinal and np.array_equal(one.levels[1], counts)]
    if not given.is_ordinal or not alike:
        return
    rows = _untied_rows(given)
    patterns = {_pattern(other.values[rows], other.is_ordinal) for other in others if other is not given} - {None}
    for reference in alike if patterns else []:
        rows = _untied_rows(reference)
        is_paired = any(_pattern(other.values[rows], other.is_ordinal) in patterns for other in locked)
        if is_paired and (found := _displaced(given, reference, reference.levels[0])):
            yield found
