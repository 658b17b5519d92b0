"""The check of what a recipe promises about time: that train comes first, in all or in each series, or is purged."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from splitlock.auditing.crossings import DETAILED_SPLITS, MOST_EXAMPLES
from splitlock.drawing.sampling import PreparedSample
from splitlock.manifest.indices import SplitSet
from splitlock.manifest.models import Document, StrategyRecord
from splitlock.phrases import command, counted, flag, typed
from splitlock.report import Check, failed, not_run, passed
from splitlock.rows import Indices, Mask, in_part_order, validation_part
from splitlock.strategies.declaration import Purge
from splitlock.strategies.durations import Length, length_of, widened
from splitlock.strategies.purged import touching
from splitlock.strategies.registry import recorded_strategy
from splitlock.strategies.sample import Times

_NEVER = np.iinfo(np.int64).max


def _series_of(record: StrategyRecord) -> set[str]:
    strategy, params = recorded_strategy(record)
    return set(getattr(params, strategy.series)) if strategy.series else set()


def untimed_parts(document: Document) -> list[str]:
    """The inherited parts, unless they too were cut by time: a carved recipe promises nothing about them."""
    series = _series_of(document.strategy)
    cuts = [(rule, strategy) for rule in document.origin.rules if (strategy := recorded_strategy(rule)[0]).holds_out]
    is_timed = all(strategy.in_time_order and _series_of(rule) <= series for rule, strategy in cuts)
    return [] if is_timed else document.origin.inherited


def _is_known_late(ticks: Indices, known: Indices, starts: Indices) -> Mask:
    """Whether each row's label is known only once the later part has begun. A row at that very time is only tied."""
    return np.asarray((known > starts) | ((known == starts) & (ticks < starts)))


@dataclass
class _Comparison:
    """Compares parts, which are given as rows of the sample, and gathers what it finds."""

    sampled: PreparedSample
    allows_midnight: bool
    findings: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    midnight_warnings: list[str] = field(default_factory=list)

    @cached_property
    def times(self) -> Times:
        """Without a column of times, file order is time."""
        sample, pool = self.sampled.sample, self.sampled.pool
        return sample.times or Times(np.arange(sample.rows) if pool is None else pool, 1)

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.times.ticks, kind="stable")

    def spell(self, tick: int) -> str:
        return self.sampled.timeline.spell(int(tick)) if self.sampled.timeline else f"row {tick}"

    def parts(self, splits: SplitSet, position: int) -> dict[str, Mask]:
        pool = slice(None) if self.sampled.pool is None else self.sampled.pool
        masks = {part: splits.mask(position, part)[pool] for part in in_part_order(splits.splits[position].sizes)}
        return {part: mask for part, mask in masks.items() if mask.any()}

    def _found(self, finding: dict[str, Any], rows: Indices) -> None:
        shown = rows[:MOST_EXAMPLES] if self.sampled.pool is None else self.sampled.pool[rows[:MOST_EXAMPLES]]
        self.findings.append(finding | {"count": len(rows), "rows": shown.tolist()})

    def later_than(self, earlier: Mask, later: Mask) -> int:
        """How many rows of `earlier` come after the first of `later`, in whatever series."""
        return int(np.count_nonzero(earlier & (self.times.ticks > self.times.ticks[later].min())))

    def check_order(self, name: str, parts: dict[str, Mask], earlier: str, later: str) -> None:
        times, series, rows = self.times, self.sampled.sample.series, np.flatnonzero(parts[earlier])
        ticks, held = times.ticks[rows], times.ticks[parts[later]]
        starts = np.broadcast_to(held.min(), len(rows))
        if series is not None:
            firsts = np.full(series.count, _NEVER)
            np.minimum.at(firsts, series.values[parts[later]], held)
            starts = firsts[series.values[rows]]
        is_late = ticks > starts
        if times.until is not None:
            is_known_late = _is_known_late(ticks, times.known[rows], starts)
            is_late |= _is_known_late(ticks, times.until[rows], starts) if self.allows_midnight else is_known_late
            if (count := int(np.count_nonzero(is_known_late & ~is_late))) and not self.midnight_warnings:
                self.midnight_warnings.append(
                    f"In {name}, {earlier} has {counted(count, 'row')} whose label is known on the day that {later} "
                    f"starts, and perhaps after it has. {command('create')} now leaves such rows out."
                )
        if is_late.any():
            start = self.spell(starts[is_late.argmax()])
            self._found({"split": name, "part": earlier, "before": later, "starts": start}, rows[is_late])
        elif len(tied := ticks[ticks == starts]) and not self.warnings:
            self.warnings.append(f"In {name}, {earlier} and {later} both have rows at {self.spell(tied[0])}.")

    def gap_of(self, purge: Purge) -> Length:
        """A gap in rows is left to the replay, since it no longer holds once rows are removed."""
        gap = length_of("gap", purge.gap or "0", True, self.times.scale)
        return Length() if gap.rows else gap

    def check_purged(self, name: str, parts: dict[str, Mask], held: str, purge: Purge) -> None:
        times, gap = self.times, self.gap_of(purge)
        places = np.flatnonzero(parts[held][self._order])
        # The held-out rows are parted into blocks where the most training rows lie between them.
        between = np.diff(np.cumsum(parts["train"][self._order])[places])
        cuts = np.flatnonzero(between)
        cuts = np.sort(cuts[np.argsort(-between[cuts], kind="stable")[: purge.blocks - 1]])
        is_touching = np.zeros(len(times.ticks), bool)
        for block in np.split(self._order[places], cuts + 1):
            is_touching |= touching(times, *widened(int(times.ticks[block[0]]), int(times.known[block].max()), gap))
        if len(rows := np.flatnonzero(is_touching & parts["train"])):
            self._found({"split": name, "part": "train", "touches": held}, rows)


def _pairs(parts: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each part with one that should come after it."""
    pairs = [*(("train", part) for part in parts if part != "train"), (validation_part(parts) or "", "test")]
    return (pair for pair in pairs if set(pair) <= set(parts))


def _folded_part(splits: SplitSet) -> str:
    """The held-out part that changes from split to split, unlike one that was inherited."""
    parts = [part for part in splits.splits[0].sizes if part != "train" and part in splits.splits[-1].sizes]
    return next(
        (part for part in parts if (splits.mask(0, part) != splits.mask(len(splits.splits) - 1, part)).any()), ""
    )


def _last(parts: Collection[str], exempt: Collection[str]) -> str:
    return [part for part in parts if part not in exempt][-1]


def _failure(findings: list[dict[str, Any]], is_by_series: bool) -> Check:
    first = findings[0]
    if "touches" in first:
        problem = f"whose span touches a block of {first['touches']} or its gap"
        recipe = [typed("kfold"), flag("time", "COL")]
    else:
        problem = f"later than the start of {first['before']}{' in their series' * is_by_series} ({first['starts']})"
        recipe = [typed("time"), *[flag("per", "COL")] * is_by_series]
    rows = counted(first["count"], "row")
    message = f"In {first['split']}, {first['part']} has {rows} {problem}, such as row {first['rows'][0]}."
    return failed(
        "time", "time_leaks", message, f"Draw the split with {command('create', *recipe)}.", findings=findings
    )


def check_time(
    sampled: PreparedSample, splits: SplitSet, exempt: Collection[str], allows_midnight: bool = False
) -> Check:
    """The parts in `exempt` may come at any time, and the check says that it left them out.

    Version 1 of a strategy took a label that has only a date to be known at midnight. With `allows_midnight`, what
    follows from that is a warning and not a failure.
    """
    comparison = _Comparison(sampled, allows_midnight)
    purge, is_by_series = sampled.purge, sampled.sample.series is not None
    folded = _folded_part(splits) if purge else ""
    compared: dict[str, None] = {}
    unchecked: dict[str, int] = {}
    across = 0
    for name, owner, position in splits.walk():
        parts = comparison.parts(owner, position)
        for earlier, later in _pairs(parts):
            if earlier in exempt or later in exempt:
                if earlier == "train" and later in exempt:
                    unchecked[later] = max(unchecked.get(later, 0), comparison.later_than(parts["train"], parts[later]))
                continue
            compared |= {later: None} if earlier == "train" else {}
            if purge and (earlier, later) == ("train", folded):
                comparison.check_purged(name, parts, later, purge)
                continue
            comparison.check_order(name, parts, earlier, later)
            if is_by_series and earlier == "train" and sampled.timeline and later == _last(parts, exempt):
                across = max(across, comparison.later_than(parts["train"], parts[later]))
        if len(comparison.findings) >= DETAILED_SPLITS:
            break
    if comparison.findings:
        return _failure(comparison.findings, is_by_series)
    if not compared:
        return not_run("time", "nothing_to_compare", "No split has both a train part and another.")

    said, most = [], "up to " if len(splits.splits) > 1 else ""
    details: dict[str, Any] = {"compared": list(compared), "not_compared": list(unchecked)}
    if purge and folded in compared:
        gap = f" or the gap of {purge.gap} around it" if comparison.gap_of(purge) else ""
        said.append(f"No training row's span touches a block of {folded}{gap}.")
    if ordered := " or ".join(part for part in compared if part != folded):
        said.append(
            f"{'Within each series, no' if is_by_series else 'No'} training row is later than a row of {ordered}."
        )
    if is_by_series and sampled.timeline:
        details["later_than_other_series"] = across
        said.append(
            f"Training rows later than a {list(compared)[-1]} row of another series: {most * bool(across)}{across:,}."
        )
    warnings = [*comparison.warnings, *comparison.midnight_warnings]
    for part, count in unchecked.items():
        said.append(f"The inherited {part} was not compared, since it was not cut by these times.")
        warnings += [f"train has {most}{counted(count, 'row')} later than the start of {part}."] * bool(count)
    return passed("time", "time_purged" if folded in compared else "time_ordered", " ".join(said), warnings, **details)
