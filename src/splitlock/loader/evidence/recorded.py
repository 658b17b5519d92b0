"""What hashes alone can show of a column's order, without the dataset.

A recorded order is sixteen hexadecimal digits. The first eight depend on which values a column holds, and the last
eight on their sequence.
"""

from itertools import permutations, product
from math import factorial, prod

import numpy as np

from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.encoding import Spelling, encode
from splitlock.dataset.fingerprint import row_hashing
from splitlock.loader.evidence.displacement import MOST_CLASSES
from splitlock.loader.evidence.following import is_irregular
from splitlock.loader.evidence.vectors import BATCH, Vector
from splitlock.rows import Hashes

_MOST_RENAMINGS = 5040


def value_hashes(array: Arrow, kind: str, spelling: Spelling) -> Hashes:
    """The hashes that the manifest's orders were made from."""
    hashes = np.empty(len(array), np.uint64)
    for start in range(0, len(array), BATCH):
        hashes[start : start + BATCH] = row_hashing.coarse_hashes(encode(array.slice(start, BATCH), kind, spelling))
    return hashes


def order_of(array: Arrow, kind: str, spelling: Spelling) -> str:
    """What a manifest would record for this column."""
    return row_hashing.Order.of(value_hashes(array, kind, spelling)).hex()


def rank_hashes(vector: Vector) -> Hashes | None:
    """None where the ranks would prove nothing."""
    if not vector.is_ordinal or not is_irregular(vector.values):
        return None
    return row_hashing.mix(np.searchsorted(vector.levels[0], vector.values).astype(np.uint64) + np.uint64(1))


def may_be_renamed(hashes: Hashes, recorded: str) -> bool:
    """Whether classes of equal size may have traded names, which keeps a column's values and not their sequence."""
    if len(np.unique(hashes[:4096])) > MOST_CLASSES:
        return False
    values, counts = np.unique(hashes, return_counts=True)
    groups = [values[counts == count].tolist() for count in np.unique(counts)]
    if prod(factorial(min(len(group), 8)) for group in groups) > _MOST_RENAMINGS:
        return len(values) <= MOST_CLASSES
    sums = [row_hashing.sequence_sum((hashes == value).astype(np.uint64)) for group in groups for value in group]
    for renamed in product(*map(permutations, groups)):
        names = (name for group in renamed for name in group)
        total = sum(name * part for name, part in zip(names, sums, strict=True)) % row_hashing.MODULUS
        if total >> 32 == int(recorded[8:], 16):
            return True
    return False
