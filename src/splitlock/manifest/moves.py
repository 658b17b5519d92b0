"""How many rows are in another part than before."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from splitlock.manifest.indices import Blocks, SplitSet
from splitlock.rows import Array, Indices, in_part_order, label_type


@dataclass(frozen=True)
class Move:
    split: str
    source: str | None
    """None stands for no part."""
    target: str | None
    rows: int


def paired_splits(old: SplitSet, new: SplitSet) -> list[tuple[str, str]]:
    """Splits are paired by name; a lone split with a lone split, whatever their names."""
    before, after = [name for name, *_ in old.walk()], {name for name, *_ in new.walk()}
    if len(before) == len(after) == 1:
        return [(before[0], after.pop())]
    return [(name, name) for name in before if name in after]


def _overlaps(old: Array, new: Array, old_count: int, new_count: int) -> tuple[Array, Array, Indices]:
    """Each pair of codes that some rows have, and how many have it."""
    kind = label_type(old_count * new_count)
    pairs = old.astype(kind) * kind.type(new_count) + new.astype(kind, copy=False)
    if len(pairs) < max(old_count * new_count, 1 << 12):
        found, counts = np.unique(pairs, return_counts=True)
    else:
        counts = _count_bytes(pairs) if pairs.itemsize == 1 else np.bincount(pairs.astype(np.int64))
        found, counts = np.flatnonzero(counts), counts[counts > 0]
    return found // new_count, found % new_count, counts


def _count_bytes(codes: Array) -> Indices:
    """`np.bincount` takes the same time for two bytes as for one, so they are counted in twos."""
    even = len(codes) // 2 * 2
    twos = np.bincount(codes[:even].view(np.uint16), minlength=1 << 16).reshape(256, 256)
    counts: Indices = twos.sum(axis=0) + twos.sum(axis=1) + np.bincount(codes[even:], minlength=256)
    return counts


def moves(old: SplitSet, new: SplitSet, survivors: Indices | slice, today: Indices | slice) -> list[Move]:
    """`survivors` are rows of `old`, and `today` the same rows in `new`. Test to train comes first."""

    @lru_cache(maxsize=2)
    def overlaps(one: Blocks, other: Blocks) -> tuple[Array, Array, Indices]:
        return _overlaps(one.codes[survivors], other.codes[today], one.count, other.count)

    before, after = ({name: (owner, place) for name, owner, place in splits.walk()} for splits in (old, new))
    found = []
    for old_name, new_name in paired_splits(old, new):
        (one, old_place), (other, new_place) = before[old_name], after[new_name]
        parts = in_part_order(one.splits[old_place].sizes.keys() | other.splits[new_place].sizes.keys())
        (old_blocks, was), (new_blocks, now) = one.blocks(old_place, parts), other.blocks(new_place, parts)
        old_codes, new_codes, rows = overlaps(old_blocks, new_blocks)
        named = [*parts, None]
        counts = np.zeros((len(named), len(named)), np.int64)
        np.add.at(counts, (was[old_codes], now[new_codes]), rows)
        found += [
            Move(new_name, named[source], named[target], int(counts[source, target]))
            for source, target in np.argwhere(counts).tolist()
            if source != target
        ]
    return sorted(found, key=lambda move: (move.target != "train", move.source != "test"))
