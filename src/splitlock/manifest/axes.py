"""The ways in which a manifest gives each row a side. A hold-out has one axis, and so has each set of folds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from splitlock.manifest.indices import SplitSet, decode_list
from splitlock.manifest.models import Label
from splitlock.manifest.stored import StoredManifest
from splitlock.rows import NO_ROWS, Array, Indices, Mask, in_part_order

ASIDE, PARENT = "/aside", "/parent"


def folds_axis(repeat: int | None) -> str:
    return f"/folds-{repeat or 0}"


def inner_axis(split: str) -> str:
    return f"{split}/inner"


def repeats_of(splits: SplitSet) -> dict[int | None, list[int]]:
    """The positions of each repeat's folds."""
    repeats: dict[int | None, list[int]] = defaultdict(list)
    for position, split in enumerate(splits.splits):
        repeats[split.repeat].append(position)
    return repeats


def aside_parts(stored: StoredManifest) -> list[str]:
    """The parts that all folds set aside."""
    return in_part_order(stored.document.splits[0].sizes.keys() - {"train", stored.document.strategy.cover})


def _sides(rows: int, parts: Sequence[Indices]) -> Indices:
    sides = np.full(rows, len(parts))
    for side, held in enumerate(parts):
        sides[held] = side
    return sides


def fold_sides(splits: SplitSet, positions: Sequence[int], held: str) -> Indices:
    return _sides(splits.rows, [splits.indices(position, held) for position in positions])


def aside_sides(stored: StoredManifest) -> Indices:
    splits = stored.splits
    folded = np.concatenate([splits.indices(0, part) for part in ("train", stored.document.strategy.cover or "")])
    return _sides(splits.rows, [folded, *(splits.indices(0, part) for part in aside_parts(stored))])


def parent_sides(stored: StoredManifest) -> Indices:
    """For a carved manifest: 0 for the part that it split, and from 1 the parts that it inherited."""
    origin, splits = stored.document.origin, stored.splits
    inherited = (
        splits.indices(0, part) if part in splits.splits[0].sizes else NO_ROWS
        for part in in_part_order(origin.inherited)
    )
    return _sides(splits.rows, [decode_list(origin.pool or [], splits.rows), *inherited])


def axes(stored: StoredManifest) -> Iterator[tuple[str, Array]]:
    """Each axis by name, with each row's side. Sides count from 0, and one more is for the rows in no part."""
    splits, cover = stored.splits, stored.document.strategy.cover
    if stored.document.origin.pool is not None:
        yield PARENT, parent_sides(stored)
    if cover:
        if aside_parts(stored):
            yield ASIDE, aside_sides(stored)
        for repeat, positions in repeats_of(splits).items():
            yield folds_axis(repeat), fold_sides(splits, positions, cover)
    for position, split in enumerate(stored.document.splits):
        if not cover:
            yield split.name, splits.sides(position, in_part_order(split.sizes))
        if (inner := splits.inner(position)) is not None:
            yield inner_axis(split.name), fold_sides(inner, range(len(inner.splits)), "val")


def _hold_labelled(splits: SplitSet, positions: Iterable[int], held: Mapping[str, Mask]) -> None:
    """Mark the rows of splits that are stored as labels, with one pass for each set of folds."""
    for blocks, run in groupby((splits.blocks(position, list(held)) for position in positions), itemgetter(0)):
        holds = np.zeros((len(held) + 1, blocks.count), bool)
        for _, sides in run:
            holds[sides, np.arange(blocks.count)] = True
        for is_held, has_block in zip(held.values(), holds, strict=False):
            rows = np.flatnonzero(~is_held)
            is_held[rows] = has_block[blocks.codes[rows]]


def rows_by_part(splits: SplitSet) -> dict[str, Mask]:
    """The rows that each part holds in some split. The cost follows the listed rows, and not the rest."""
    parts = in_part_order({part for split in splits.splits for part in split.sizes})
    held = {part: np.zeros(splits.rows, bool) for part in parts}
    labelled = {
        position
        for position, split in enumerate(splits.splits)
        if any(isinstance(form, Label) and len(splits.table(form.of).counts) < 256 for form in split.indices.values())
    }
    _hold_labelled(splits, sorted(labelled), held)
    listed: dict[str, Array] = {}
    rests: dict[str, int] = defaultdict(int)
    for position, split in enumerate(splits.splits):
        if position in labelled:
            continue
        lists = {
            part: splits.indices(position, part) for part in split.sizes if splits.form(position, part) is not None
        }
        for part, rows in lists.items():
            held[part][rows] = True
        for rest in split.sizes.keys() - lists.keys():
            rests[rest] += 1
            if rest not in listed:
                listed[rest] = np.zeros(splits.rows, np.int32)
            for rows in lists.values():
                listed[rest][rows] += 1
    for part, times in listed.items():
        held[part] |= times < rests[part]
        held[part][splits.excluded] = False
    return held


def count_by_part(parts: Mapping[str, Mask], rows: Indices) -> dict[str, int]:
    return {part: count for part, held in parts.items() if (count := int(np.count_nonzero(held[rows])))}
