"""Whether a given column follows a locked one row by row: unchanged, scaled or recoded.

A column can seem to follow by its layout alone. Whatever a frame is sorted by rises with the row number, and a
counter within each group repeats like the years of a panel. So apart from equal values, and values on a line with
uneven gaps, following counts only where the layout could not have brought it about.
"""

import numpy as np

from splitlock.loader.evidence.vectors import Vector
from splitlock.rows import Array, Mask

_CONVINCING_BITS = 24
_FEWEST_TURNS = 6
_SAMPLE = 256


def turns(values: Array) -> Mask:
    """For each value but the ends, whether the values turn from rising to falling there, or back."""
    rising = values[1:] > values[:-1]
    turning: Mask = rising[1:] != rising[:-1]
    return turning


def runs(values: Array) -> tuple[Array, Array]:
    """Where each run of equal values starts, and its value."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])
    return starts, values[starts]


def is_periodic(values: Array) -> bool:
    starts, run_values = runs(values)
    # The first run may be cut short, so a period is measured from the second.
    periods = starts[run_values == run_values[1]][1:17] - starts[1] if len(starts) > 1 else []
    return any(2 * period <= len(values) and (values[period:] == values[:-period]).all() for period in periods)


def is_irregular(values: Array) -> bool:
    """Whether these are neither sorted nor periodic, so that no usual reordering would give the same sequence."""
    values = values[values == values]
    return int(turns(runs(values)[1]).sum()) >= _FEWEST_TURNS and not is_periodic(values)


def _comparable(given: Array, locked: Array) -> Mask | None:
    """The rows where both have a value. Gaps may have been filled or made, but must not have moved."""
    has_given, has_locked = given == given, locked == locked
    both: Mask = has_given & has_locked
    count = np.count_nonzero(both)
    is_one_sided = count in (np.count_nonzero(has_given), np.count_nonzero(has_locked))
    return both if is_one_sided else None


def _is_near(given: Array, expected: Array, slack: float) -> bool:
    return bool(((np.abs(given - expected) <= slack) | (given == expected)).all())


def _line(given: Array, locked: Array) -> tuple[float, float] | None:
    """The slope and offset of the line through the lowest and the highest locked value."""
    low, high = int(locked.argmin()), int(locked.argmax())
    if given[low] == given[high] or locked[low] == locked[high]:
        return None
    slope = float((given[high] - given[low]) / (locked[high] - locked[low]))
    return slope, float(given[low] - slope * locked[low])


def _is_on_line(given: Array, locked: Array, slack: float, locked_slack: float) -> bool:
    if (line := _line(given, locked)) is None:
        return False
    return _is_near(given, locked * line[0] + line[1], 4 * (slack + abs(line[0]) * min(locked_slack, 1e-7)))


def follows_plainly(given: Vector, locked: Vector, is_time: bool) -> bool:
    """Whether it is unchanged or scaled, which can be seen without sorting."""
    if given.is_ordinal != locked.is_ordinal:
        return False
    for step in dict.fromkeys([1 + len(given.values) // _SAMPLE, 1]):
        ours, theirs = given.values[::step], locked.values[::step]
        if (both := _comparable(ours, theirs)) is None:
            return False
        ours, theirs = (ours, theirs) if both.all() else (ours[both], theirs[both])
        is_equal = _is_near(ours, theirs, given.tolerance)
        if not is_equal and not given.is_ordinal:
            return False
        is_constant = not len(ours) or (theirs.min() == theirs.max() and ours.min() == ours.max())
        if not (is_equal or is_constant or _is_on_line(ours, theirs, given.tolerance, locked.tolerance)):
            return False
    if is_constant or (given.counts_rows and not (is_time and is_equal)):
        return False
    if is_equal:
        return True
    # Uneven gaps between many values are a fingerprint, which no other column or order has.
    gaps = np.diff(np.unique(ours[: 64 * _SAMPLE]))
    return len(gaps) >= 4 and bool(np.abs(gaps - gaps[::-1]).max() > 32 * given.tolerance)


def _relation(given: Array, locked: Array, slack: float) -> tuple[bool, bool]:
    """Of rows by locked value: whether the given values are a function of those, and whether a monotone one."""
    steps = np.where(given[1:] == given[:-1], 0, np.diff(given))
    if (np.abs(steps[locked[1:] == locked[:-1]]) > slack).any():
        return False, False
    return True, bool((steps >= -slack).all() or (steps <= slack).all())


def _bits(given: Array, chosen: Array) -> float:
    """How unlikely the values of these rows are, had they been drawn from the column at random."""
    distinct, counts = np.unique(given, return_counts=True)
    return float(-np.log2(counts[np.searchsorted(distinct, given[chosen[:1024]])] / len(given)).sum())


def is_same_partition(given: Vector, locked: Vector) -> bool:
    """Whether the same rows are tied in both."""
    ours, theirs = given.values[locked.order], locked.values[locked.order]
    is_function = _relation(ours, theirs, given.tolerance)[0] and bool((ours == ours).all())
    return is_function and len(np.unique(ours)) == len(locked.levels[0])


def follows_recoded(given: Vector, locked: Vector) -> bool:
    """Whether it is a monotone function of the locked column, or gives each of its classes one value."""
    slack, has_sizes = given.tolerance, given.is_ordinal and locked.is_ordinal
    has_ties = len(locked.levels[0]) < len(locked.order)
    for is_whole in (False, True):
        rows = locked.order if is_whole else locked.probes
        rows = rows[given.values[rows] == given.values[rows]]
        is_function, is_monotone = _relation(given.values[rows], locked.values[rows], slack)
        is_monotone &= has_sizes
        if not is_function or not (is_monotone or has_ties):
            return False
    if len(rows) < 2 or (both := _comparable(given.values, locked.values)) is None:
        return False
    ours, theirs = given.values[both], locked.values[both]
    starts, run_values = runs(ours)
    if len(starts) < 2 or is_periodic(ours):
        return False
    if is_monotone and is_irregular(ours) and _bits(ours, starts[1:-1][turns(run_values)]) >= _CONVINCING_BITS:
        return True
    # A class that comes back after other values, with the value that it had before, is unlikely to do so by chance.
    is_return = np.ones(len(theirs), bool)
    is_return[np.unique(theirs, return_index=True)[1]] = False
    if _bits(ours, starts[is_return[starts]]) >= _CONVINCING_BITS:
        # Rows that are copies of each other are tied in every column, which says nothing of the other rows.
        return 2 * int(is_return.sum()) >= len(theirs)
    # Classes that lie in one run each could have traded places, unless the lengths of the runs rule that out.
    lengths = np.diff(np.r_[starts, len(ours)])
    is_uneven = len(np.unique(lengths)) == len(lengths) or is_irregular(lengths)
    return is_uneven and 2 * len(starts) <= len(ours) and is_same_partition(given, locked)
