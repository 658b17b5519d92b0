"""How many rows are in another part than before."""

from dataclasses import dataclass

import numpy as np

from splitlock.manifest.indices import SplitSet
from splitlock.rows import Indices, count_codes, in_part_order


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


def moves(old: SplitSet, new: SplitSet, survivors: Indices | slice, today: Indices | slice) -> list[Move]:
    """`survivors` are rows of `old`, and `today` the same rows in `new`. Test to train comes first."""
    before, after = ({name: (owner, place) for name, owner, place in splits.walk()} for splits in (old, new))
    found = []
    for old_name, new_name in paired_splits(old, new):
        (one, old_place), (other, new_place) = before[old_name], after[new_name]
        parts = in_part_order(one.splits[old_place].sizes.keys() | other.splits[new_place].sizes.keys())
        was, now = one.sides(old_place, parts)[survivors], other.sides(new_place, parts)[today]
        changed, named = was != now, [*parts, None]
        counts = count_codes(was[changed].astype(np.int64) * len(named) + now[changed])
        for code in np.flatnonzero(counts).tolist():
            found.append(Move(new_name, named[code // len(named)], named[code % len(named)], int(counts[code])))
    return sorted(found, key=lambda move: (move.target != "train", move.source != "test"))
