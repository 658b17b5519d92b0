"""What each part holds: its classes and its span of time. Create's summary and the audit both show these."""

from typing import NamedTuple

import numpy as np

from splitlock.drawing.sampling import PreparedSample
from splitlock.manifest.indices import SplitSet
from splitlock.rows import Array, count_codes, in_part_order, label_type


class Shares(NamedTuple):
    parts: list[str]
    rows: Array
    """Distinct rows in each part."""
    counts: Array
    """Parts by classes."""
    overall: Array
    """Each class's share of all rows in play."""

    @property
    def shares(self) -> Array:
        return self.counts / np.maximum(1, self.rows)[:, None]

    @property
    def deviation(self) -> float:
        """The largest gap between a class's share of a part and of the whole, in percentage points."""
        return float(100 * np.abs(self.shares - self.overall)[self.rows > 0].max(initial=0))


def class_shares(sampled: PreparedSample, splits: SplitSet, position: int) -> Shares:
    sample = sampled.sample
    parts = in_part_order(splits.splits[position].sizes)
    sides = splits.sides(position, parts)
    sides = sides if sampled.pool is None else sides[sampled.pool]
    if sample.labels is not None:
        owners, classes, count = sides[sample.labels.rows], sample.labels.labels, sample.labels.count
    else:
        assert sample.strata is not None
        owners, classes, count = sides, sample.strata.values, sample.strata.count
    cells = (len(parts) + 1) * count
    narrow = label_type(cells)
    counts = count_codes(owners.astype(narrow) * narrow.type(count) + classes.astype(narrow), cells).reshape(-1, count)
    rows = counts.sum(axis=1) if sample.labels is None else count_codes(sides, len(parts) + 1)
    held = np.flatnonzero(rows[:-1])
    return Shares([parts[place] for place in held], rows[held], counts[held], counts.sum(axis=0) / sample.rows)


def time_bounds(sampled: PreparedSample, splits: SplitSet, position: int) -> dict[str, tuple[int, int]]:
    """The first and last tick of each part."""
    assert sampled.timeline is not None
    bounds = {}
    for part in in_part_order(splits.splits[position].sizes):
        rows = splits.indices(position, part)
        ticks = sampled.timeline.ticks[rows][sampled.timeline.present[rows]]
        if len(ticks):
            bounds[part] = int(ticks.min()), int(ticks.max())
    return bounds
