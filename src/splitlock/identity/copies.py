"""Finding rows that are copies of each other. Create, update and audit all use this."""

from collections.abc import Collection

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import hashes_of
from splitlock.rows import Hashes, Indices, repeated


def copy_hashes(scan: Scan, identity: Identity, ignored: Collection[str]) -> Hashes:
    """A hash for each row, which its copies share."""
    return hashes_of(scan, identity.copy_columns(scan.columns, ignored))


def copy_sets(hashes: Hashes) -> Indices | None:
    """For each row, the number of its set of identical rows, or -1. None if no row has a copy."""
    again = repeated(hashes)
    again = again[again != 0]
    if not len(again):
        return None
    # Most rows are ruled out by their low bits, which is far cheaper than a search.
    bits = min(26, len(again).bit_length() + 6)
    sieve = np.zeros(1 << bits, bool)
    sieve[(again & ((1 << bits) - 1)).view(np.int64)] = True
    rows = np.flatnonzero(sieve[(hashes & ((1 << bits) - 1)).view(np.int64)])
    rows = rows[np.argsort(hashes[rows])]
    places = np.searchsorted(again, hashes[rows]).clip(max=len(again) - 1)
    numbers = np.full(len(hashes), -1, np.int32)
    numbers[rows] = np.where(again[places] == hashes[rows], places, -1)
    return numbers  # type: ignore[return-value]
