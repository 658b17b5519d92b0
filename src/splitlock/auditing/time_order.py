"""The check that train is earlier than the other parts."""

from collections.abc import Collection
from typing import Any

import numpy as np

from splitlock.auditing.crossings import DETAILED_SPLITS, MOST_EXAMPLES
from splitlock.drawing.sampling import PreparedSample
from splitlock.drawing.shares import time_bounds
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.models import Document
from splitlock.phrases import counted
from splitlock.report import Check, failed, not_run, passed
from splitlock.rows import validation_part
from splitlock.strategies.registry import recorded_strategy


def untimed_parts(document: Document) -> list[str]:
    """The inherited parts, unless they too were cut by time: a carved recipe promises nothing about them."""
    return (
        []
        if any(recorded_strategy(rule)[0].in_time_order for rule in document.origin.rules)
        else document.origin.inherited
    )


def check_time(sampled: PreparedSample, splits: SplitSet, exempt: Collection[str]) -> Check:
    timeline, times = sampled.timeline, sampled.sample.times
    assert timeline is not None
    assert times is not None
    known = timeline.ticks.copy()
    if times.until is not None:
        known[slice(None) if sampled.pool is None else sampled.pool] = np.maximum(times.ticks, times.until)
    findings: list[dict[str, Any]] = []
    warnings: list[str] = []
    compared = False
    for name, owner, position in splits.walk():
        bounds = time_bounds(sampled, owner, position)
        pairs = [("train", part) for part in bounds if part != "train"] + [(validation_part(bounds) or "", "test")]
        for earlier, later in (pair for pair in pairs if set(pair) <= bounds.keys() - set(exempt)):
            compared = True
            rows, start = owner.indices(position, earlier), bounds[later][0]
            late = rows[known[rows] > start]
            if times.until is not None:
                late = rows[(known[rows] > start) | ((known[rows] == start) & (timeline.ticks[rows] < start))]
            if len(late):
                finding = {"split": name, "part": earlier, "before": later, "starts": timeline.spell(start)}
                findings.append(finding | {"count": len(late), "rows": np.sort(late)[:MOST_EXAMPLES].tolist()})
            elif bounds[earlier][1] == start and not warnings:
                warnings.append(f"In {name}, {earlier} and {later} both have rows at {timeline.spell(start)}.")
        if len(findings) >= DETAILED_SPLITS:
            break
    if not compared:
        return not_run("time", "nothing_to_compare", "No split has both a train part and another.")
    if not findings:
        return passed("time", "time_ordered", "No training row is later than a held-out row.", warnings)
    first = findings[0]
    message = (
        f"In {first['split']}, {first['part']} has {counted(first['count'], 'row')} later than the start of "
        f"{first['before']} ({first['starts']}), such as row {first['rows'][0]}."
    )
    return failed("time", "time_leaks", message, "Draw the split with `splitlock create time`.", findings=findings)
