"""Dates and times as cells: typed ones, and ISO 8601 text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import TIME, TIME_NS, ZONED, ZONED_NS, Cells
from splitlock.rows import Array, Mask

SECOND = 1_000_000
DAY = 86_400 * SECOND

CLOCK = r"(?P<hour>[0-9]{2})(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:\.(?P<fraction>[0-9]{1,9}))?)?)?"
ZONE = r"(?P<zone>Z|(?P<sign>[+-])(?P<zone_hour>[0-9]{2})(?::?(?P<zone_minute>[0-9]{2}))?)"
ISO = rf"(?P<year>[0-9]{{4}})-(?P<month>[0-9]{{2}})-(?P<day>[0-9]{{2}})(?:[T ]{CLOCK}{ZONE}?)?"

_MICROSECONDS = {"s": SECOND, "ms": 1000, "us": 1}


def _cells(micro: Array, nano: Array | None, zoned: bool | Mask, present: Mask) -> Cells:
    """Microseconds since 1970, or nanoseconds for a time that needs them."""
    tags = np.where(zoned, ZONED, TIME)
    if nano is not None and nano.any():
        tags = tags + (nano > 0)
        micro = np.where(nano > 0, micro * 1000 + nano, micro)
    return Cells.of_words(tags, micro, present)


def typed_time_cells(array: Arrow) -> Cells:
    present = buffers.validity(array)
    if pa.types.is_date32(array.type):
        return _cells(buffers.to_numpy(array, np.int32).astype(np.int64) * DAY, None, False, present)
    ticks = buffers.to_numpy(array, np.int64)
    unit, zoned = getattr(array.type, "unit", "ms"), getattr(array.type, "tz", None) is not None
    if unit == "ns":
        micro = ticks // 1000
        return _cells(micro, ticks - micro * 1000, zoned, present)
    return _cells(ticks * _MICROSECONDS[unit], None, zoned, present)


class Fields:
    """The named groups of a pattern in each cell."""

    def __init__(self, text: Arrow, pattern: str) -> None:
        self.found = pc.extract_regex(text, f"^[ \\t]*(?:{pattern})[ \\t]*$")
        self.matched = buffers.validity(self.found)

    def text(self, name: str) -> Arrow:
        if self.found.type.get_field_index(name) < 0:
            return buffers.from_bytes(np.zeros(len(self.found) + 1, np.int32), b"")
        return buffers.from_bytes(*buffers.to_bytes(pc.struct_field(self.found, name)))

    def has(self, name: str) -> Mask:
        return buffers.lengths(self.text(name)) > 0

    def number(self, name: str) -> Array:
        pad = pc.utf8_rpad if name == "fraction" else pc.utf8_lpad
        digits = pad(self.text(name), width=9 if name == "fraction" else 1, padding="0")
        return buffers.to_numpy(digits.cast(pa.int64()), np.int64)

    def clock(self) -> tuple[Array, Mask]:
        """Microseconds since midnight UTC, and whether each is a real time of day."""
        hour, minute, second, zone_hour, zone_minute = map(
            self.number, ("hour", "minute", "second", "zone_hour", "zone_minute")
        )
        valid = (hour < 24) & (minute < 60) & (second < 60) & (zone_hour < 24) & (zone_minute < 60)
        afternoon = buffers.is_in(pc.ascii_lower(self.text("half")), ["pm"])
        hour = np.where(self.has("half"), hour % 12 + 12 * afternoon, hour)
        east = (zone_hour * 60 + zone_minute) * np.where(buffers.is_in(self.text("sign"), ["-"]), -1, 1)
        micro = ((hour * 60 + minute - east) * 60 + second) * SECOND + self.number("fraction") // 1000
        return micro, valid & self.matched


def midnight(year: Array, month: Array, day: Array) -> tuple[Array, Mask]:
    """Microseconds since 1970, and whether each is a real date."""
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    first, following = (start.astype("M8[D]").view(np.int64) for start in (months, months + np.timedelta64(1, "M")))
    return (first + day - 1) * DAY, (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)


def parse_times(text: Arrow) -> Cells:
    """Each ISO 8601 cell as a time; every other cell as missing."""
    offsets, data = buffers.to_bytes(text)
    present = np.diff(offsets) >= len("2000-01-01")
    if not present.any():
        return Cells.missing(len(text))
    candidates = buffers.from_bytes(offsets, data, present)
    first = re.fullmatch(ISO, candidates[int(present.argmax())].as_py())
    if first and len(first["fraction"] or "") <= 6:
        # Arrow's cast takes the same grammar, but fails as a whole on one cell in another form.
        try:
            return typed_time_cells(candidates.cast(pa.timestamp("us", "UTC" if first["zone"] else None)))
        except pa.ArrowInvalid:
            pass
    fields = Fields(candidates, ISO)
    year, nano = fields.number("year"), fields.number("fraction") % 1000
    (day, is_date), (clock, is_clock) = midnight(year, *map(fields.number, ("month", "day"))), fields.clock()
    fits = (nano == 0) | ((year > 1677) & (year < 2262))
    return _cells(day + clock, nano, fields.has("zone"), is_date & is_clock & fits)


def microseconds(cells: Cells) -> Array:
    ticks = cells.words.view(np.int64)
    return np.where((cells.tags == TIME_NS) | (cells.tags == ZONED_NS), ticks // 1000, ticks)


def spell_times(cells: Cells) -> Arrow:
    spelled = []
    for tag, ticks in zip(cells.tags.tolist(), cells.words.view(np.int64).tolist(), strict=True):
        text = str(np.datetime64(ticks, "ns") if tag in (TIME_NS, ZONED_NS) else np.datetime64(ticks, "us"))
        text = text.rstrip("0").rstrip(".")
        spelled.append(text + "Z" if tag in (ZONED, ZONED_NS) else text.removesuffix("T00:00:00"))
    return buffers.strings(spelled)
