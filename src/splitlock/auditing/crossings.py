"""The splits in which rows that belong together are in different parts."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from splitlock.manifest.crossing import Clusters, Crossing
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, flag
from splitlock.rows import Array, Indices, in_part_order

DETAILED_SPLITS = 100
MOST_EXAMPLES = 20


def clusters_of_lowest(lowest: Indices) -> Clusters:
    """The groups of more than one row, given the lowest row of each row's group."""
    is_shared = np.bincount(lowest, minlength=len(lowest)) > 1
    return Clusters(np.where(is_shared[lowest], (np.cumsum(is_shared) - 1)[lowest], -1))


def unmet_warnings(parts: Sequence[str]) -> list[str]:
    return [f"Nothing in {part} could be compared with another part." for part in parts]


def crossing_splits(clusters: Clusters, splits: SplitSet) -> tuple[list[dict[str, Any]], int]:
    """The first splits in which clusters cross, in detail, and how many such splits there are."""
    found: list[dict[str, Any]] = []
    total = 0
    for name, owner, position in splits.walk():
        if len(crossing := Crossing(clusters, owner, position)):
            total += 1
            if total <= DETAILED_SPLITS:
                examples = crossing.examples(MOST_EXAMPLES if total <= 10 else 3)
                found.append({"split": name, "count": len(crossing), "rows": crossing.rows, "examples": examples})
    return found, total


def splits_that_part(clusters: Clusters, splits: SplitSet) -> Iterator[tuple[str, list[str], Array]]:
    """Yield each split in which some cluster crosses: its name, its parts, and each row's place among those."""
    for name, owner, position in splits.walk() if clusters.count else ():
        if len(Crossing(clusters, owner, position)):
            parts = in_part_order(owner.splits[position].sizes)
            yield name, parts, owner.sides(position, parts)


def which_splits(first: dict[str, Any], total: int, splits: SplitSet) -> str:
    if len(splits.splits) == 1:
        return ""
    return f" in {first['split']}" + (f" (and some in {counted(total - 1, 'other split')})" if total > 1 else "")


def advice(options: Sequence[str]) -> str:
    """What to do about copies, given the options that would keep them together."""
    removal = f"the held-out rows that {flag('pairs', 'FILE')} lists."
    return (
        f"Draw again with {' '.join(dict.fromkeys(options))}, or remove {removal}" if options else f"Remove {removal}"
    )
