"""The sizes, classes and times of new splits, as lines of text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from splitlock.cli.terminal import say, say_table
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import counted
from splitlock.rows import in_part_order

if TYPE_CHECKING:
    from splitlock.drawing.recipe import DrawResult

SHOWN_SPLITS = 12


_SHOWN_CLASSES = 8


def say_sizes(stored: StoredManifest, asked: Mapping[str, int]) -> None:
    splits = stored.document.splits
    total = stored.document.dataset.rows - len(stored.splits.excluded)
    parts = in_part_order({part for split in splits for part in split.sizes})
    shown = splits[:SHOWN_SPLITS]
    # A bootstrap's train counts a row as often as it was drawn, and its test holds all the others.
    unused = [0 if stored.document.strategy.resampled else total - sum(split.sizes.values()) for split in shown]
    rows = [["split", *parts, *["(unused)"] * any(unused)]]
    for split, left in zip(shown, unused, strict=True):
        sizes = [*(split.sizes.get(part, 0) for part in parts), *[left] * any(unused)]
        rows.append([split.name, *(f"{size:,} ({size / max(1, total):.1%})" for size in sizes)])
    if any(split.sizes.get(part) != size for split in splits for part, size in asked.items()):
        rows.append(
            ["asked", *(f"{asked[part]:,} ({asked[part] / total:.1%})" if part in asked else "" for part in parts)]
        )
        rows[-1] += [""] * any(unused)
    say_table(rows)
    if len(splits) > SHOWN_SPLITS:
        say(f"  and {counted(len(splits) - SHOWN_SPLITS, 'more split')}")
    if splits[0].inner:
        say(f"  each with {counted(len(splits[0].inner), 'inner fold')}")


def say_contents(stored: StoredManifest, drawn: DrawResult) -> None:
    """The classes of the first split, and each part's span of time."""
    from splitlock.drawing.shares import class_shares, time_bounds

    sampled, splits = drawn.sampled, stored.document.splits
    params = stored.document.strategy.params
    counts_rows = params.get("shuffle") and params.get("size_by") == "rows" and (drawn.asked or "folds" in params)
    if sampled.sample.groups and not sampled.classes and counts_rows:
        say("  Sizes count rows. scikit-learn's count groups: --size-by groups gives its split.")
    if sampled.classes:
        shares = class_shares(sampled, stored.splits, 0)
        present = int(np.count_nonzero(shares.overall))
        shown = np.sort(np.argsort(-shares.overall, kind="stable")[: min(present, _SHOWN_CLASSES)])
        rows = [["class" + (f" ({splits[0].name})" if len(splits) > 1 else ""), "all", *shares.parts]]
        for code in shown.tolist():
            cells = (f"{share:.1%}" for share in (shares.overall[code], *shares.shares[:, code]))
            rows.append([sampled.classes.name(code)[:40], *cells])
        say()
        say_table(rows)
        if present > len(shown):
            say(
                f"  and {counted(present - len(shown), 'more class')}; "
                f"all within {shares.deviation:.2f} points of their overall share"
            )
    if timeline := sampled.timeline:
        rows = [["split", "part", "from", "to"]]
        for position, split in enumerate(splits[:SHOWN_SPLITS]):
            for part, bounds in time_bounds(sampled, stored.splits, position).items():
                rows.append([split.name, part, *map(timeline.spell, bounds)])
        say()
        say_table(rows, left=4)
