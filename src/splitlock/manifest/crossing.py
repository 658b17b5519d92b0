"""Counting by part, at a cost that follows the listed rows and not the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splitlock.manifest.indices import SplitSet
from splitlock.rows import Array, Indices, in_part_order


@dataclass
class Clusters:
    """Sets of rows that belong together. A row in none has -1."""

    numbers: Array

    @cached_property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    def sizes(self, rows: Indices | slice) -> Indices:
        numbers = self.numbers[rows]
        return np.bincount(numbers[numbers >= 0], minlength=self.count)

    @cached_property
    def totals(self) -> Indices:
        return self.sizes(slice(None))


class Crossing:
    """The clusters that have rows in more than one part of a split."""

    def __init__(self, clusters: Clusters, splits: SplitSet, position: int) -> None:
        self.clusters, self.splits, self.position = clusters, splits, position
        parts = in_part_order(splits.splits[position].sizes)
        listed = {part: splits.indices(position, part) for part in parts if splits.form(position, part) is not None}
        if sum(map(len, listed.values())) * 8 > clusters.count or len(splits.excluded):
            touched = np.arange(clusters.count)
            counts = {part: clusters.sizes(rows) for part, rows in listed.items()}
        else:
            numbers = {part: clusters.numbers[rows] for part, rows in listed.items()}
            touched = np.unique(np.concatenate([np.zeros(1, np.int64), *numbers.values()]).clip(0))
            places = {part: np.searchsorted(touched, held[held >= 0]) for part, held in numbers.items()}
            counts = {part: np.bincount(held, minlength=len(touched)) for part, held in places.items()}
        for part in parts - listed.keys():
            left_out = clusters.sizes(splits.excluded) if len(splits.excluded) else 0
            counts[part] = clusters.totals[touched] - left_out - sum(counts.values())
        crosses = sum((held > 0).astype(np.int16) for held in counts.values()) > 1
        self.crossing: Indices = touched[crosses]
        self.rows = {part: int(counts[part][crosses].sum()) for part in parts}
        """How many rows of each part are in such clusters."""

    def __len__(self) -> int:
        return len(self.crossing)

    def examples(self, most: int) -> list[dict[str, list[int]]]:
        """For the first clusters by row, their first rows in each part."""
        wanted = np.zeros(self.clusters.count + 1, bool)
        wanted[self.crossing] = True
        rows = np.flatnonzero(wanted[self.clusters.numbers])
        numbers = self.clusters.numbers[rows]
        chosen = list(dict.fromkeys(numbers[: 200 * most].tolist()))[:most]
        rows = rows[np.isin(numbers, chosen)]
        parts = list(self.rows)
        sides, numbers = self.splits.sides(self.position, parts)[rows], self.clusters.numbers[rows]
        found = [
            {part: rows[(numbers == number) & (sides == side)][:5].tolist() for side, part in enumerate(parts)}
            for number in chosen
        ]
        return [{part: held for part, held in example.items() if held} for example in found]
