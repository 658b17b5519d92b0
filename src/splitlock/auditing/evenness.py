"""How alike the parts are: in size, in classes, and in every other column. These checks only warn."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splitlock.auditing.crossings import DETAILED_SPLITS
from splitlock.dataset.canonical.cells import TEXT, Cells
from splitlock.drawing.sampling import PreparedSample
from splitlock.drawing.shares import class_shares
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, listed, names, quoted
from splitlock.report import Check, not_run, passed
from splitlock.rows import Array, in_part_order

_SHOWN_CLASSES = 20
_COMPARED_SPLITS = 10
_FEWEST_ROWS = 20
_FEWEST_GROUPS = 10
"""So few groups can differ in any way by chance, so their parts are held against a draw of rows."""


def check_sizes(asked: Mapping[str, int], splits: SplitSet) -> Check:
    if not asked:
        return not_run("sizes", "nothing_asked", "The recipe asks for no part sizes in rows.")
    sizes = {}
    for part in in_part_order(asked):
        achieved = np.array([split.sizes.get(part, 0) for split in splits.splits])
        sizes[part] = {"asked": asked[part], "achieved": int(achieved[np.abs(achieved - asked[part]).argmax()])}
    said = ", ".join(f"{part} {size['achieved']:,} (asked {size['asked']:,})" for part, size in sizes.items())
    warnings = [
        f"{part} has {counted(size['achieved'], 'row')}, and {size['asked']:,} were asked for."
        for part, size in sizes.items()
        if abs(size["achieved"] - size["asked"]) > max(1, size["asked"] // 20)
    ]
    return passed("sizes", "sizes_differ" if warnings else "sizes_as_asked", f"Rows: {said}.", warnings, sizes=sizes)


def check_balance(sampled: PreparedSample, splits: SplitSet) -> Check:
    assert sampled.classes is not None
    name = sampled.classes.name
    found: list[dict[str, Any]] = []
    warnings, shown, overall = [], np.empty(0, np.int64), np.empty(0)
    for position, split in enumerate(splits.splits[:DETAILED_SPLITS]):
        shares = class_shares(sampled, splits, position)
        if not position:
            overall = shares.overall
            shown = np.argsort(-overall, kind="stable")[: min(_SHOWN_CLASSES, int(np.count_nonzero(overall)))]
        parts = {}
        for part, counts, part_shares in zip(shares.parts, shares.counts, shares.shares, strict=True):
            absent = np.flatnonzero((counts == 0) & (overall > 0))
            lacking = [name(int(code)) for code in absent[:_SHOWN_CLASSES]]
            parts[part] = {
                "shares": part_shares[shown].round(5).tolist(),
                "missing": len(absent),
                "missing_classes": lacking,
            }
            if len(absent):
                warnings.append(
                    f"{part} of {split.name} lacks {counted(len(absent), 'class')}: "
                    f"{listed(map(quoted, lacking), len(absent))}."
                )
        found.append({"split": split.name, "deviation": round(shares.deviation, 3), "parts": parts})
    total = int(np.count_nonzero(overall))
    scope = f", in the first {DETAILED_SPLITS} splits" if len(splits.splits) > DETAILED_SPLITS else ""
    message = (
        f"{counted(total, 'class')}; shares are within {max(entry['deviation'] for entry in found):.2f} points of the "
        f"whole{scope}."
    )
    details = {
        "class_count": total,
        "classes": [name(int(code)) for code in shown],
        "overall": overall[shown].round(5).tolist(),
        "splits": found,
    }
    if len(warnings) > 3:
        warnings[3:] = [f"{counted(len(warnings) - 3, 'more part')} also lack some class."]
    return passed("balance", "classes_missing" if warnings else "classes_present", message, warnings, **details)


def _ranked(cells: Cells) -> tuple[Array, bool] | None:
    """Codes for a column's values, and whether their order means anything. None for ids and free text."""
    if (cells.tags == TEXT).any():
        distinct, codes = np.unique(cells.words, return_inverse=True)
        return (codes, False) if len(distinct) <= min(200, len(codes) // 10) else None
    values = cells.words.view(np.float64) if cells.tags.max(initial=0) == 1 else cells.words.view(np.int64)
    return np.where(cells.tags > 0, np.unique(values, return_inverse=True)[1] + 1, 0), True


def _share_between(codes: Array, groups: Array, is_ordered: bool) -> float:
    """How much of a column's variation lies between groups. Categories have no variance, so they count in full."""
    if not is_ordered or not codes.var():
        return 1.0
    sizes = np.bincount(groups)
    means = np.bincount(groups, codes) / np.maximum(sizes, 1)
    return float(means[groups].var() / codes.var())


def _noise(first: Array, held: Array, groups: Array | None, between: float) -> float:
    """How far two parts differ by chance. Rows that are drawn in groups count for little more than the groups do."""
    of_rows = 1 / len(first) + 1 / len(held)
    if groups is None:
        return float(of_rows**0.5)
    of_groups = sum(float(np.square(np.bincount(groups[rows]) / len(rows)).sum()) for rows in (first, held))
    return float(((1 - between) * of_rows + between * of_groups) ** 0.5)


def _distance(one: Array, other: Array, is_ordered: bool, noise: float) -> tuple[float, float]:
    """Kolmogorov-Smirnov for ordered values, else total variation; and what chance alone would rarely pass."""
    length = int(max(one.max(), other.max())) + 1
    gaps = np.bincount(one, minlength=length) / len(one) - np.bincount(other, minlength=length) / len(other)
    if is_ordered:
        return float(np.abs(np.cumsum(gaps)).max()), 2.3 * noise
    return float(np.abs(gaps).sum() / 2), (1.5 + 0.4 * length**0.5) * noise


def check_distributions(rows: Array, sample: Mapping[str, Cells], splits: SplitSet, groups: Array | None) -> Check:
    """`sample` holds the cells of the sampled `rows`, and `groups` their groups."""
    groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
    if groups is not None and groups.max(initial=0) + 1 < _FEWEST_GROUPS:
        groups = None
    pairs = []
    for position, split in enumerate(splits.splits[:_COMPARED_SPLITS]):
        parts = in_part_order(split.sizes)
        sides = splits.sides(position, parts)[rows]
        first, *others = (np.flatnonzero(sides == side) for side in range(len(parts)))
        pairs += [
            (split.name, parts[0], part, first, held)
            for part, held in zip(parts[1:], others, strict=True)
            if min(len(first), len(held)) >= _FEWEST_ROWS
        ]
    found = []
    for name, cells in sample.items() if pairs else ():
        if (ranked := _ranked(cells)) is not None:
            codes, is_ordered = ranked
            between = 0 if groups is None else _share_between(codes, groups, is_ordered)
            distances = [
                _distance(codes[first], codes[held], is_ordered, _noise(first, held, groups, between))
                for *_, first, held in pairs
            ]
            (distance, chance), (split_name, one, other, *_) = max(
                zip(distances, pairs, strict=True), key=lambda pair: pair[0]
            )
            entry = {"column": name, "distance": round(distance, 3), "beyond_chance": distance > max(chance, 0.1)}
            found.append(entry | {"split": split_name, "parts": [one, other]})
    if not found:
        return not_run("distributions", "nothing_to_compare", "The parts are too small, or no column can be compared.")
    found = sorted(found, key=lambda entry: -entry["distance"])[:10]  # type: ignore[operator]
    top = ", ".join(f"{quoted(entry['column'])} {entry['distance']:.2f}" for entry in found[:3])
    odd = [entry["column"] for entry in found if entry["beyond_chance"]]
    drawn = "rows" if groups is None else "groups"
    warnings = [f"Parts differ by more than a random draw of {drawn} would in {names(odd)}."] if odd else []
    code = "distributions_differ" if odd else "distributions_alike"
    message = f"Largest differences between parts, from 0 to 1: {top}."
    return passed("distributions", code, message, warnings, columns=found, sampled_rows=len(rows))
