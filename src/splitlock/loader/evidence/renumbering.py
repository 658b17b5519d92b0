"""Whether the ids of groups were numbered anew, as `factorize` and `LabelEncoder` do to whole numbers."""

from collections.abc import Iterable

import numpy as np

from splitlock.loader.evidence.vectors import Vector
from splitlock.rows import Indices

_CONVINCING_ROWS = 8


def sizes_were_traded(claimed: Indices, locked: Indices) -> bool:
    """Whether the groups have the locked sizes, but under other ids. Both arrays hold each row's group."""
    ours, theirs = (np.bincount(groups[groups >= 0], minlength=len(locked)) for groups in (claimed, locked))
    return int((ours != theirs).sum()) > 2 and np.array_equal(np.sort(ours), np.sort(theirs))


def _owners(given: Vector, locked: Vector, groups: Indices) -> Indices | None:
    """For each given row, the one group that has its value, or -1. None if it has values that no locked row has."""
    known, counts = locked.levels
    if not len(known) or not np.isin(given.levels[0], known).all():
        return None
    starts, by_value = np.cumsum(counts) - counts, groups[locked.order]
    lowest, highest = np.minimum.reduceat(by_value, starts), np.maximum.reduceat(by_value, starts)
    owners: Indices = np.r_[np.where(lowest == highest, lowest, -1), -1]
    return owners[np.searchsorted(known, given.values)]


def values_were_traded(claimed: Indices, groups: Indices, pairs: Iterable[tuple[Vector, Vector]]) -> bool:
    """Whether some column's values belong to other groups than the ids say, and to the same one for each id.

    `pairs` are given columns with the locked ones of their names. Another table's values would match at random.
    """
    for given, locked in pairs:
        if (owners := _owners(given, locked, groups)) is None:
            continue
        is_told = (owners >= 0) & (claimed >= 0)
        ours, theirs = claimed[is_told], owners[is_told]
        links = len(np.unique(ours * len(groups) + theirs))
        is_one_to_one = links == len(np.unique(ours)) == len(np.unique(theirs))
        if is_one_to_one and np.count_nonzero(ours != theirs) >= _CONVINCING_ROWS:
            return True
    return False
