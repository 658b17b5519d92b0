"""Settling a column's kind: which spellings of a value count as that value."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from splitlock.dataset.canonical import buffers, encoding, numbers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import NUMBER
from splitlock.dataset.canonical.encoding import NUMERIC_KINDS, Spelling
from splitlock.rows import Mask

SETTLING_ROWS = 1000


def _kind_of_text(text: Arrow, spelling: Spelling, typed: bool) -> str:
    text = pc.ascii_trim(text, " \t")
    if typed:
        # A format with types could have stored 1.10 as a number, and chose not to.
        if buffers.matches(text, numbers.INTEGER_PATTERN).all():
            return "digits"
    elif buffers.matches(numbers.with_point(text, spelling.decimal), numbers.NUMBER_PATTERN).all():
        return "number"
    for kind in ("boolean", "time"):
        if encoding.parsed(text[:1], kind, None).tags.all() and encoding.parsed(text, kind, None).tags.all():
            return kind
    return "text"


def _evidence(array: Arrow, spelling: Spelling, typed: bool, first_only: bool) -> list[tuple[int, str]]:
    """The kinds of the values in `array`, each with the row where it first shows."""
    array = encoding.simplified(encoding.uuids_as_text(array))
    if array.null_count == len(array):
        return []
    if types.is_union(array.type):
        return [
            (int(rows[row]), kind)
            for rows, child in encoding.alternatives(array)
            for row, kind in _evidence(child, spelling, typed, first_only)
        ]
    if not encoding.is_text(array):
        own = encoding.own_kind(array)
        rows = np.flatnonzero(encoding.encode(array, own, spelling).tags)
        return [(int(row), own) for row in rows[:1]]
    rows = np.flatnonzero(~encoding.is_blank_or_na(encoding.without_missing_marks(array, spelling)))
    values = buffers.take(array, rows[:1] if first_only else rows)
    return [(int(row), _kind_of_text(values, spelling, typed)) for row in rows[:1]]


def kind_of_rows(arrays: Iterable[tuple[Arrow, bool]], spelling: Spelling) -> str | None:
    """The kind that all values share, or text. Each array comes with whether its format has types."""
    found = {kind for array, typed in arrays for _, kind in _evidence(array, spelling, typed, False)}
    if len(found) <= 1:
        return found.pop() if found else None
    return "number" if found <= {*NUMERIC_KINDS} else "text"


def hold_numbers(columns: Sequence[Any], spelling: Spelling) -> tuple[Mask, Mask]:
    """For chunked columns of untyped text: true only where `kind_of_rows` gives number, and where one is a fraction.

    All are parsed in one call, since the cost of a call is most of the work on a wide table.
    """
    text = pa.concat_arrays([chunk for column in columns for chunk in column.chunks])
    cells = encoding.encode(text, "number", spelling)
    are_numbers = cells.tags.reshape(len(columns), -1).max(axis=1) == NUMBER
    values = cells.words.view(np.float64).reshape(len(columns), -1)
    return are_numbers, are_numbers & (values != np.floor(values)).any(axis=1)


def kind_of_first_value(array: Arrow, spelling: Spelling, typed: bool) -> str | None:
    """For a column with no value in the first rows. One value decides, so batch sizes do not matter."""
    found = _evidence(array, spelling, typed, True)
    return min(found)[1] if found else None
