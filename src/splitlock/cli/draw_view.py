"""The classes and times of new splits, as lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from splitlock.lines import Line, table_lines
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.view import SHOWN_SPLITS
from splitlock.phrases import counted

if TYPE_CHECKING:
    from splitlock.drawing.recipe import DrawResult

_SHOWN_CLASSES = 8


def content_lines(stored: StoredManifest, drawn: DrawResult) -> Iterator[Line]:
    """The classes of the first split, and each part's span of time."""
    from splitlock.drawing.shares import class_shares, time_bounds

    sampled, splits = drawn.sampled, stored.document.splits
    params = stored.document.strategy.params
    counts_rows = params.get("shuffle") and params.get("size_by") == "rows" and (drawn.asked or "folds" in params)
    if sampled.sample.groups and not sampled.classes and counts_rows:
        yield Line("  Sizes count rows. scikit-learn's count groups: --size-by groups gives its split.")
    if sampled.classes:
        shares = class_shares(sampled, stored.splits, 0)
        present = int(np.count_nonzero(shares.overall))
        shown = np.sort(np.argsort(-shares.overall, kind="stable")[: min(present, _SHOWN_CLASSES)])
        rows = [["class" + (f" ({splits[0].name})" if len(splits) > 1 else ""), "all", *shares.parts]]
        for code in shown.tolist():
            cells = (f"{share:.1%}" for share in (shares.overall[code], *shares.shares[:, code]))
            rows.append([sampled.classes.name(code)[:40], *cells])
        yield Line()
        yield from table_lines(rows)
        if present > len(shown):
            yield Line(
                f"  and {counted(present - len(shown), 'more class')}; "
                f"all within {shares.deviation:.2f} points of their overall share"
            )
    if timeline := sampled.timeline:
        rows = [["split", "part", "from", "to"]]
        for position, split in enumerate(splits[:SHOWN_SPLITS]):
            for part, bounds in time_bounds(sampled, stored.splits, position).items():
                rows.append([split.name, part, *map(timeline.spell, bounds)])
        yield Line()
        yield from table_lines(rows, left=4)
