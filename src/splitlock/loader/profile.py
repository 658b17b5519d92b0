"""What the order check can only learn from the dataset itself, at the cost of a pass over it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import scan
from splitlock.locking.rereading import plan_for
from splitlock.manifest.models import DatasetRecord
from splitlock.rows import Hashes, Indices

_SKETCH = 1024


def _lowest(*hashes: Hashes) -> Hashes:
    ordered = np.sort(np.concatenate(hashes))
    distinct: Hashes = ordered[np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)]]
    return distinct[:_SKETCH].copy()


@dataclass
class Profile:
    """One column of some chosen rows. Its lowest hashes are a fair sample of its distinct values."""

    order: row_hashing.Order
    chosen: Hashes
    everywhere: Hashes

    def sample_of(self, hashes: Hashes) -> Hashes:
        return _lowest(hashes[hashes <= self.everywhere[-1]] if len(self.everywhere) == _SKETCH else hashes)

    def is_untransformed(self, sample: Hashes) -> bool:
        """Whether these are all values of the dataset. A missing one is, since readers differ on those."""
        return bool(sample.any() and np.isin(sample[sample != 0], self.everywhere, kind="sort").all())

    def strays(self, sample: Hashes) -> int:
        """How many of these values only other rows than the chosen have."""
        return len(np.setdiff1d(sample[sample != 0], self.chosen))


@dataclass(frozen=True)
class _Profiler:
    rows: Indices

    def __call__(self, cells: Mapping[str, Cells], _: object, start: int) -> tuple[int, dict[str, Profile]]:
        first, last = np.searchsorted(self.rows, [start, start + len(next(iter(cells.values())))]).tolist()
        profiles = {}
        for name, column in cells.items():
            hashes = row_hashing.coarse_hashes(column)
            chosen = hashes[self.rows[first:last] - start]
            profiles[name] = Profile(row_hashing.Order(chosen), _lowest(chosen), _lowest(hashes))
        return first, profiles


def profiles_of(record: DatasetRecord, dataset: Dataset, rows: Indices) -> dict[str, Profile]:
    totals: dict[str, Profile] = {}
    for first, profiles in scan(dataset, replace(plan_for(record, dataset), observer=_Profiler(rows))).observed:
        for name, part in profiles.items():
            total = totals.setdefault(name, Profile(row_hashing.Order(), part.chosen, part.everywhere))
            total.order.add(part.order, first)
            total.chosen, total.everywhere = (
                _lowest(total.chosen, part.chosen),
                _lowest(total.everywhere, part.everywhere),
            )
    return totals
