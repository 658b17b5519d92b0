"""What crosses between parts: copies, groups and time."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from splitlock.drawing.sampling import PreparedSample
from splitlock.drawing.shares import time_bounds
from splitlock.identity.copies import copy_sets
from splitlock.manifest.crossing import Clusters, Crossing
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.models import Document
from splitlock.phrases import counted, listed, names, quoted
from splitlock.report import Check, failed, not_run, passed
from splitlock.rows import Hashes, validation_part
from splitlock.strategies.registry import recorded_strategy

DETAILED_SPLITS = 100
_EXAMPLES = 20


def _crossings(clusters: Clusters, splits: SplitSet) -> tuple[list[dict[str, Any]], int]:
    """The first splits in which clusters cross, in detail, and how many such splits there are."""
    found: list[dict[str, Any]] = []
    total = 0
    for name, owner, position in splits.walk():
        if len(crossing := Crossing(clusters, owner, position)):
            total += 1
            if total <= DETAILED_SPLITS:
                examples = crossing.examples(_EXAMPLES if total <= 10 else 3)
                found.append({"split": name, "count": len(crossing), "rows": crossing.rows, "examples": examples})
    return found, total


def _where(first: dict[str, Any], total: int, splits: SplitSet) -> str:
    if len(splits.splits) == 1:
        return ""
    return f" in {first['split']}" + (f" (and some in {counted(total - 1, 'other split')})" if total > 1 else "")


def _example(rows: dict[str, list[int]]) -> str:
    return " = ".join(f"{part} row {held[0]}" for part, held in rows.items())


def check_duplicates(
    views: Iterable[tuple[str, list[str], Hashes, Hashes]], splits: SplitSet, must_pass: bool
) -> Check:
    """Each view is what a copy is called, the columns compared, and their exact and folded hashes."""
    warnings: list[str] = []
    findings: list[dict[str, Any]] = []
    compared, said = [], None
    for noun, columns, exact, folded in views:
        compared.append(columns)
        counts = {}
        for how, hashes in (("exact", exact), ("folded", folded)):
            if how == "folded" and np.array_equal(exact, folded):
                break
            sets = copy_sets(hashes)
            found, total = ([], 0) if sets is None else _crossings(Clusters(sets), splits)
            if found:
                counts[how] = found[0], total
                findings += [{"on": columns, "what": noun, "match": how, **finding} for finding in found]
        if not counts:
            continue
        first, total = counts.get("folded") or counts["exact"]
        # Whole rows that are copies only by this text need not be told twice.
        if len(compared) == 2 and findings[0]["what"] == "row" and (first["rows"], first["examples"]) == said:
            warnings.pop(0)
        said = first["rows"], first["examples"]
        exactly = (
            counts["exact"][0]["count"] if "exact" in counts and counts["exact"][0]["split"] == first["split"] else 0
        )
        how = "" if exactly == first["count"] else f", with case and spaces folded ({exactly:,} exactly)"
        on = f" in {names(columns)}" if noun != "row" and noun != "file" else ""
        rows = ", ".join(f"{count:,} in {part}" for part, count in first["rows"].items() if count)
        warnings.append(
            f"{counted(first['count'], f'distinct {noun}' if noun == 'row' else noun)}{on} shared between "
            f"parts{_where(first, total, splits)}{how}. Rows: {rows}. "
            f"For example: {listed(map(_example, first['examples']), first['count'], 3)}."
        )
    details = {"compared": compared, "findings": findings}
    if not warnings:
        return passed("duplicates", "no_duplicates", "No row has a copy in another part.", (), **details)
    step = "Draw with --group-duplicates, or --group on that column, or remove the copies."
    if must_pass:
        return failed("duplicates", "duplicates_cross", " ".join(warnings), step, **details)
    return Check(
        "duplicates", "passed", "duplicates_cross", "Some rows have copies in other parts.", step, warnings, details
    )


def check_groups(ids: Iterable[tuple[str, Clusters, Callable[[int], str]]], splits: SplitSet) -> Check:
    """Each id is its name, its groups, and the means to name the group of a row."""
    said, findings, checked = [], [], []
    for name, clusters, group_of in ids:
        checked.append(name)
        found, total = _crossings(clusters, splits)
        for finding in found:
            finding["groups"] = [group_of(next(iter(rows.values()))[0]) for rows in finding["examples"]]
            findings.append({"group": name, **finding})
        if found:
            first = found[0]
            said.append(
                f"{counted(first['count'], 'group')} of {quoted(name)} on more than one "
                f"side{_where(first, total, splits)}: "
                f"{listed(map(quoted, first['groups']), first['count'])}."
            )
    if said:
        return failed("groups", "groups_cross", " ".join(said), "Draw the split again with --group.", findings=findings)
    return passed("groups", "groups_whole", f"No group of {names(checked)} is in two parts.")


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
                findings.append(finding | {"count": len(late), "rows": np.sort(late)[:_EXAMPLES].tolist()})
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
