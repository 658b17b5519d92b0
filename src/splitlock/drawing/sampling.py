"""From the columns that were kept to the arrays that a strategy sees."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.instants import DAY, ZONE
from splitlock.dataset.canonical.timeline import Timeline, parse_dates, timeline_of
from splitlock.dataset.canonical.values import ITEM_SEPARATOR
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.groups import groups_of, id_codes, series_of
from splitlock.drawing.strata import Classes, classes_of
from splitlock.errors import DataError, OptionError
from splitlock.identity.hashes import id_values
from splitlock.locking.roles import Roles
from splitlock.phrases import counted, flag, names
from splitlock.rows import Indices
from splitlock.strategies.declaration import Purge
from splitlock.strategies.sample import Codes, Named, Sample, Times


class PreparedSample(NamedTuple):
    """A sample, the rows that it stands for (None for all), and the means to describe it."""

    sample: Sample
    pool: Indices | None
    classes: Classes | None
    timeline: Timeline | None
    purge: Purge | None = None
    """What the recipe promises of these times, if that is not that train comes first."""


def _ticks(timeline: Timeline, columns: tuple[str, ...], pool: Indices | None) -> Indices:
    rows = np.arange(len(timeline.ticks)) if pool is None else pool
    if len(absent := rows[~timeline.present[rows]]):
        raise DataError(
            f"The time in {names(columns)} is missing in {counted(len(absent), 'row')} (first: row {absent[0]:,}). "
            f"Fill it in, or leave those rows out with {flag('drop_missing')}."
        )
    return timeline.ticks if pool is None else timeline.ticks[pool]


def _times(scan: Scan, roles: Roles, timeline: Timeline, pool: Indices | None) -> Times:
    time_format = scan.dataset.options.time_format
    until = None
    if roles.until:
        ends = timeline_of([scan.values[roles.until]], time_format)
        if timeline.scale == 0 or (ends.scale is None, ends.is_zoned) != (timeline.scale is None, timeline.is_zoned):
            raise DataError(
                f"{flag('until', roles.until)} cannot be compared with {flag('time')}. Give two numbers, or two dates "
                "that both have a time zone or both lack one."
            )
        until = _ticks(ends, (roles.until,), pool)
        if timeline.scale and ends.scale and timeline.scale != ends.scale:
            until = np.clip(np.rint(until * (timeline.scale / ends.scale)), -(2.0**62), 2.0**62).astype(np.int64)

        # A date stands for its whole day, which may be that of the row's own time.
        slack = DAY if timeline.scale is None and not (until % DAY).any() else 0
        if len(early := np.flatnonzero(until + slack < _ticks(timeline, roles.time, pool))):
            raise DataError(
                f"{flag('until', roles.until)} is earlier than {flag('time')} in {counted(len(early), 'row')}. It is "
                "when a row's label is known, not a duration."
            )

    def tick_of(text: str) -> int:
        if timeline.is_zoned and not re.search(f":[0-9.]+ ?(?:{ZONE}|UTC|GMT)$", text):
            raise OptionError(
                f"The times have a time zone, and {flag('cutoff', text)} has none. Add one, as in "
                "2024-01-31T00:00+01:00."
            )
        return int(parse_dates(buffers.strings([text]), time_format, flag("cutoff"))[0])

    return Times(_ticks(timeline, roles.time, pool), timeline.scale, until, tick_of)


def named_ids(scan: Scan, columns: tuple[str, ...], pool: Indices | None) -> Named:
    """The text of an id, with a unit separator between the columns of a composite one."""
    codes = id_codes(scan, columns, pool)
    rows = np.empty(codes.count, np.int64)
    rows[codes.values] = np.arange(len(codes.values)) if pool is None else pool
    levels = [scan.values[name].levels for name in columns]
    texts = [buffers.take(column.text, column.codes[rows]).to_pylist() for column in levels]
    return Named(codes, texts[0] if len(texts) == 1 else list(map(ITEM_SEPARATOR.join, zip(*texts, strict=True))))


def named_keys(scan: Scan, key: str, pool: Indices | None) -> Named:
    """Keys are all distinct, so sorting them into levels would be wasted."""
    values = id_values(scan, key)
    codes = values.spread(np.arange(len(values.cells)))
    return Named(Codes(codes if pool is None else codes[pool], len(values.cells)), values.text.to_pylist())


def sample_of(scan: Scan, roles: Roles, pool: Indices | None, notes: list[str]) -> PreparedSample:
    classes = classes_of(scan, roles, pool, notes) if roles.stratify else None
    columns = [scan.values[name] for name in roles.time]
    timeline = timeline_of(columns, scan.dataset.options.time_format) if columns else None
    sample = Sample(
        scan.rows if pool is None else len(pool),
        strata=classes.strata if classes else None,
        labels=classes.labels if classes else None,
        groups=groups_of(scan, roles, pool, notes),
        class_name=classes.name if classes else str,
        unlabelled=classes.unlabelled if classes else 0,
        series=series_of(scan, roles, pool, notes),
        are_bins=bool(classes and classes.bins),
        times=_times(scan, roles, timeline, pool) if timeline else None,
    )
    purge = roles.purge if roles.purge and roles.purge.time == roles.time else None
    return PreparedSample(sample, pool, classes, timeline, purge)


def ungrouped_sample(scan: Scan, roles: Roles) -> PreparedSample:
    """The classes and times of all rows in play, without the cost of finding their groups."""
    return sample_of(scan, replace(roles, groups=(), group_duplicates=False), scan.pool, [])
