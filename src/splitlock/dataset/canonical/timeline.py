"""Time columns as integers, from dates as people spell them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers, instants
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import MISSING, NUMBER, TIME, ZONED, ZONED_NS, Cells
from splitlock.dataset.canonical.encoding import is_blank_or_na, spell
from splitlock.dataset.canonical.instants import DAY, SECOND, ZONE, Fields
from splitlock.dataset.canonical.numbers import EXACT_BELOW, INT64_PATTERN
from splitlock.dataset.canonical.values import Values
from splitlock.errors import DataError, OptionError
from splitlock.phrases import flag, quoted
from splitlock.rows import Array, Indices, Mask

_CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]{1,9}))?)?)?"
    rf" ?(?P<half>(?i:am|pm))? ?(?:{ZONE}|UTC|GMT)?"
)
_AND_CLOCK = rf"(?:(?:T|,? +){_CLOCK})?"
_YEAR, _DAY = "(?P<year>[0-9]{4}|[0-9]{2})", "(?P<day>[0-9]{1,2})"
_YEAR_FIRST = rf"(?P<year>[0-9]{{4}})[-/.](?P<month>[0-9]{{1,2}})(?:[-/.]{_DAY}{_AND_CLOCK})?"
_DAY_OR_MONTH_FIRST = rf"{_DAY}[-/.](?P<month>[0-9]{{1,2}})[-/.](?P<year>[0-9]{{4}}){_AND_CLOCK}"
_NAMED = (
    rf"{_DAY}\.?[- ](?P<name>[A-Za-z]{{3,9}})\.?,?[- ]{_YEAR}{_AND_CLOCK}",
    rf"(?P<name>[A-Za-z]{{3,9}})\.? {_DAY},? {_YEAR}{_AND_CLOCK}",
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_EPOCH = datetime(1970, 1, 1)


class Timeline(NamedTuple):
    ticks: Indices
    present: Mask
    scale: int | None
    """None for dates, in microseconds. For numbers, the ticks in one unit; 0 if only their order counts."""
    is_zoned: bool = False

    def spell(self, tick: int) -> str:
        if self.scale is None:
            cell = Cells.of_words(TIME, np.array([tick], np.int64), np.ones(1, bool))
            return str(instants.spell_times(cell)[0].as_py()).replace("T", " ")
        if not self.scale:
            return f"time no. {tick + 1:,}"
        return str(tick // self.scale) if tick % self.scale == 0 else repr(tick / self.scale)


def _dated(fields: Fields, swapped: bool = False) -> tuple[Array, Mask]:
    year, month = fields.number("year"), fields.number("month")
    day = np.where(fields.has("day"), fields.number("day"), 1)
    if fields.has("name").any():
        short = pc.utf8_slice_codeunits(pc.ascii_lower(fields.text("name")), 0, 3)
        found = pc.index_in(short, value_set=buffers.strings(_MONTHS).cast(short.type))
        month = (buffers.to_numpy(found, np.int32) + 1) * buffers.validity(found)
    is_short = buffers.lengths(fields.text("year")) == 2
    if (is_short & (year >= 50) & (year < 69)).any():
        raise DataError("A year from 50 to 68 could be in either century. Write the years with four digits.")
    year = np.where(is_short, year + np.where(year < 69, 2000, 1900), year)
    date, is_date = instants.midnight(year, *((day, month) if swapped else (month, day)))
    clock, is_clock = fields.clock()
    return date + clock, is_date & is_clock


def _unix_seconds(text: Arrow) -> tuple[Array, Mask]:
    """Python's strptime lacks %s. Eleven digits reach the year 5138, so milliseconds do not fit by mistake."""
    valid = buffers.matches(text, r"-?[0-9]{1,11}(?:\.[0-9]+)?")
    seconds = buffers.to_numpy(buffers.masked(text, valid).cast(pa.float64()), np.float64)
    return np.rint(np.where(valid, seconds, 0) * SECOND).astype(np.int64), valid


def _with_format(text: Arrow, time_format: str) -> tuple[Array, Mask]:
    if time_format == "%s":
        return _unix_seconds(text)
    ticks, valid = np.zeros(len(text), np.int64), np.zeros(len(text), bool)
    for place, cell in enumerate(text.to_pylist()):
        try:
            moment = datetime.strptime(cell.strip(), time_format)
        except ValueError:
            continue
        except re.error:
            raise OptionError(f"{flag('time_format', time_format)} is not a format like %d/%m/%Y.") from None
        naive = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        ticks[place], valid[place] = (naive - _EPOCH) // timedelta(microseconds=1), True
    return ticks, valid


def parse_dates(text: Arrow, time_format: str | None, where: str) -> Array:
    """Microseconds for each cell. Day or month first is decided by the cells as a whole, or not at all."""
    iso = instants.parse_times(text)
    ticks, valid = instants.microseconds(iso), iso.tags != MISSING
    if time_format:
        formatted, fits = _with_format(text, time_format)
        ticks, valid = np.where(fits, formatted, ticks), valid | fits
    elif not valid.all():
        for pattern in (_YEAR_FIRST, *_NAMED):
            found, fits = _dated(Fields(text, pattern))
            ticks, valid = np.where(fits, found, ticks), valid | fits
        fields = Fields(text, _DAY_OR_MONTH_FIRST)
        readings = [_dated(fields, swapped) for swapped in (False, True)]
        whole = [found for found, fits in readings if (fits == fields.matched).all()]
        if len(whole) == 2 and len(differ := np.flatnonzero((whole[0] != whole[1]) & fields.matched)):
            example = text[int(differ[0])].as_py()
            mark = next(character for character in example if character in "-/.")
            raise DataError(
                f"{where} has dates like {quoted(example)}, and none that settles whether the day or the month is "
                f"first. Pass {flag('time_format')}, such as '%d{mark}%m{mark}%Y' or '%m{mark}%d{mark}%Y'."
            )
        found, fits = max(readings, key=lambda reading: int(reading[1].sum()))
        ticks, valid = np.where(fits, found, ticks), valid | fits
    if not valid.all() and time_format == "%s":
        raise DataError(
            f"{where} has {quoted(text[int(valid.argmin())].as_py())}, which is not a time in Unix seconds. For "
            f"milliseconds, leave out {flag('time_format')} and give lengths in them: a day is 86400000."
        )
    if not valid.all():
        advice = f"does not fit {flag('time_format')}" if time_format else "is not a date like the others"
        raise DataError(
            f"{where} has {quoted(text[int(valid.argmin())].as_py())}, which {advice}. Pass {flag('time_format')} as "
            "strptime spells it, such as '%d/%m/%y %H:%M', or mend the value."
        )
    return ticks


def _scaled(values: Array) -> tuple[Array, int]:
    """Decimal fractions as exact integers, so that windows add up without rounding."""
    largest = float(np.abs(values).max(initial=0))
    if not largest < 2**62:
        raise DataError("A time is infinite or too large. Mend it.")
    scale = 1
    while scale < 10**9 and largest * scale * 10 < EXACT_BELOW / 4:
        scale *= 10
    return np.rint(values * scale).astype(np.int64), scale


def _check_not_months(values: Array, where: str) -> None:
    """2020.10 and 10.2020 are numbers to every reader, and sort wrongly as such."""
    whole, fraction = np.divmod(np.rint(values.clip(0, 1e4) * 1e4), 1e4)
    months = {*range(1000, 10_000, 1000), 1100, 1200}
    is_year_first = ((whole >= 1900) & (whole < 2100)).all() and {1100, 1200} <= set(fraction[:10_000]) <= months
    is_month_first = ((whole >= 1) & (whole <= 12) & (fraction >= 1900) & (fraction < 2100)).all()
    if len(values) > 1 and (is_year_first or is_month_first):
        raise DataError(f"{where} looks like months and years joined by a point. Write them as 2020-10.")


def _one_column(values: Values, time_format: str | None, as_clock: bool = False) -> Timeline:
    cells, where = values.cells, f"Column {quoted(values.name)}"
    present = cells.tags != MISSING
    tags = cells.tags[present]
    scale: int | None = None
    if ((tags >= TIME) & (tags <= ZONED_NS)).all():
        if (tags >= ZONED).any() and (tags < ZONED).any():
            raise DataError(f"{where} has times with and without a time zone. Give all of them one.")
        ticks = instants.microseconds(cells)
    elif (tags == NUMBER).all() and (as_clock or not time_format):
        _check_not_months(cells.words[present].view(np.float64), where)
        ticks, scale = _scaled(cells.words.view(np.float64))
    else:
        encoded = spell(cells).dictionary_encode()
        text, codes = encoded.dictionary, buffers.to_numpy(encoded.indices, np.int32)
        rows = np.flatnonzero(~is_blank_or_na(text))
        found, known = np.zeros(len(text), np.int64), np.zeros(len(text), bool)
        text, known[rows] = buffers.take(text, rows), True
        if not time_format and buffers.matches(text, INT64_PATTERN + "|[0-9]{2,4}").all():
            found[rows], scale = buffers.to_numpy(text.cast(pa.int64()), np.int64), 1
        elif as_clock and (clock := Fields(text, _CLOCK).clock())[1].all():
            found[rows] = clock[0]
        else:
            found[rows] = parse_dates(text, time_format, where)
        ticks, present = found[codes], known[codes]
    return Timeline(values.spread(ticks), values.spread(present), scale, bool(np.isin(tags, [ZONED, ZONED_NS]).any()))


def timeline_of(columns: Sequence[Values], time_format: str | None) -> Timeline:
    """One column; a date and an hour; or numbers such as a year and a month, which give only an order."""
    first = _one_column(columns[0], time_format)
    others = [_one_column(values, None, as_clock=True) for values in columns[1:]]
    if not others:
        return first
    present = np.logical_and.reduce([first.present, *(other.present for other in others)])
    if first.scale is not None:
        table = np.column_stack([first.ticks, *(other.ticks for other in others)])
        return Timeline(np.unique(table, axis=0, return_inverse=True)[1].reshape(-1), present, 0)
    if len(others) > 3:
        raise OptionError(f"{flag('time')} takes a date, then at most an hour, a minute and a second.")
    ticks = first.ticks
    for values, other, unit in zip(columns[1:], others, (3600 * SECOND, 60 * SECOND, SECOND), strict=False):
        offset = other.ticks if other.scale is None else np.rint(other.ticks / other.scale * unit).astype(np.int64)
        if ((offset[present] < 0) | (offset[present] > DAY)).any():
            raise DataError(
                f"Column {quoted(values.name)} is not a time of day. After a date, {flag('time')} takes hours from 0 "
                "to 24, or times like 13:30."
            )
        ticks = ticks + offset
    return Timeline(ticks, present, None, first.is_zoned)
