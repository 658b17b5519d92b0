"""Numbers as cells. Text is a number only under this grammar, and only if a double loses nothing of it."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import NUMBER, TEXT, Cells
from splitlock.rows import Array, Mask

NUMBER_PATTERN = r"[+-]?(?:(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"
INTEGER_PATTERN = r"0|-?[1-9][0-9]*"
INT64_PATTERN = r"0|-?[1-9][0-9]{0,17}|-?[1-8][0-9]{18}"
"""Integers that are sure to fit 64 bits."""
EXACT_BELOW = 2**53

_MOST_DIGITS = 17
_SWAP_MARKS = np.frombuffer(bytes.maketrans(b".,", b",."), np.uint8)


def float_cells(values: Array, present: Mask) -> Cells:
    # Adding zero turns -0.0 into 0.0, which is what an integer column would hold.
    with np.errstate(invalid="ignore"):
        values = np.add(values, 0.0, dtype=np.float64)
    return Cells.of_words(NUMBER, values, present & (values == values))


def integer_cells(array: Arrow) -> Cells:
    values = buffers.to_numpy(array, str(array.type))
    present = buffers.validity(array)
    cells = Cells.of_words(NUMBER, values.astype(np.float64), present)
    if values.itemsize < 8 or -EXACT_BELOW < int(values.min(initial=0)) <= values.max(initial=0) < EXACT_BELOW:
        return cells
    long = np.flatnonzero(np.abs(cells.words.view(np.float64)) >= EXACT_BELOW)
    return cells.replaced(long, Cells.of_bytes(TEXT, buffers.take(array, long).cast(pa.string())))


def spell_decimals(array: Arrow) -> Arrow:
    """Decimals in plain digits, without trailing zeros."""
    text = array.cast(pa.string())
    if pc.any(pc.match_substring(text, "E")).as_py():
        text = buffers.strings(["" if value is None else f"{value:f}" for value in array.to_pylist()])
    return pc.replace_substring_regex(text, r"(\.[0-9]*[1-9])0+$|\.0+$", r"\1")


def decimal_cells(array: Arrow) -> Cells:
    """A decimal is exact, so one that a double would round stays text."""
    text = spell_decimals(array)
    values, is_number = parse_numbers(text, None)
    for row in np.flatnonzero(is_number & (buffers.lengths(text) > 15)):
        is_number[row] = Decimal(repr(float(values[row]))) == Decimal(text[int(row)].as_py())
    others = np.flatnonzero(~is_number)
    return float_cells(values, is_number).replaced(others, Cells.of_bytes(TEXT, buffers.take(text, others)))


def with_point(text: Arrow, decimal: str | None) -> Arrow:
    if decimal != ",":
        return text
    offsets, data = buffers.to_bytes(text)
    return buffers.from_bytes(offsets, _SWAP_MARKS[data])


def _cast(offsets: Array, data: Array, valid: Mask) -> Array:
    text = buffers.from_bytes(offsets, data, None if valid.all() else valid)
    return buffers.to_numpy(text.cast(pa.float64()), np.float64)


def _look_plain(offsets: Array, data: Array, lengths: Array) -> Mask:
    """Cells on which Arrow's cast agrees with our grammar, if it accepts them at all."""
    starts = offsets[:-1].astype(np.intp)
    plain: Mask = lengths > 0
    if data.max() > ord("9"):
        # One NA would fail the cast of the whole batch.
        plain &= data.take(starts + lengths - 1, mode="clip") <= ord("9")
    first = data.take(starts, mode="clip")
    signed = first < ord(".")
    if signed.any():
        starts += signed
        first = data.take(starts, mode="clip")
    zeros = np.flatnonzero(first == ord("0"))
    digit_next = data.take(starts[zeros] + 1, mode="clip") - np.uint8(ord("0")) < 10
    if digit_next.any():
        zeros = zeros[digit_next]
        plain[zeros[lengths[zeros] - signed[zeros] > 1]] = False
    return plain


def parse_numbers(text: Arrow, decimal: str | None) -> tuple[Array, Mask]:
    """The value of each cell, and whether it is a number."""
    text = with_point(text, decimal)
    offsets, data = buffers.to_bytes(text)
    lengths = offsets[1:] - offsets[:-1]
    if not len(data):
        return np.zeros(len(text)), np.zeros(len(text), bool)
    is_number = _look_plain(offsets, data, lengths)
    try:
        values = _cast(offsets, data, is_number)
    except pa.ArrowInvalid:
        values, is_number = np.zeros(len(text)), np.zeros(len(text), bool)
    if not is_number.all() and len(others := np.flatnonzero(~is_number & (lengths > 0))):
        trimmed = pc.ascii_trim(buffers.take(text, others), " \t")
        is_number[others] = buffers.matches(trimmed, NUMBER_PATTERN)
        values = values.copy()
        values[others] = _cast(*buffers.to_bytes(trimmed), is_number[others])

    is_long = lengths.max() > _MOST_DIGITS
    if is_long or not -EXACT_BELOW < values.min() <= values.max() < EXACT_BELOW:
        size = np.abs(values)
        is_number &= size == size  # Arrow also takes nan(ind)
        doubtful = size >= EXACT_BELOW
        if is_long:
            # From 1 up, one of the characters left is the point, or else the number is doubtful by its size.
            left = buffers.lengths(pc.ascii_ltrim(text, "+-0."))
            doubtful |= left - (size >= 1) > _MOST_DIGITS
        if len(rows := np.flatnonzero(doubtful & is_number)):
            is_number[rows] = _fit_doubles(pc.ascii_trim(buffers.take(text, rows), " \t"), values[rows])
    return values, is_number


def _fit_doubles(text: Arrow, values: Array) -> Mask:
    short = buffers.matches(text, r"[+-]?[1-9](?:\.[0-9]{0,16})?[eE][+-]?[0-9]+")
    fits: Mask = short & (np.abs(values) < EXACT_BELOW)
    rows = np.flatnonzero(~fits & ~buffers.matches(text, r"[+-]?[0-9]+"))
    fits[rows] = list(map(_is_a_double, buffers.take(text, rows).to_pylist()))
    return fits


def _is_a_double(cell: str) -> bool:
    """Whether a long spelling is just some program's print of a double."""
    value = float(cell)
    if np.isinf(value):
        return not any(map(str.isdigit, cell))
    digits = _digits(cell)
    if len(digits) <= _MOST_DIGITS and abs(value) < EXACT_BELOW:
        return True
    prints = (repr(value), f"{value:.{len(digits) - 1}e}")
    return digits.rstrip("0") in (_digits(spelled).rstrip("0") for spelled in prints)


def _digits(cell: str) -> str:
    return re.split("[eE]", cell)[0].replace(".", "").lstrip("+-0")


def as_float32_was(values: Array) -> Array:
    """Undo the shortening of a float32 that was saved as text: 0.1 stood for 0.10000000149."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = values.astype(np.float32)
    printed = buffers.to_numpy(buffers.from_numpy(narrow).cast(pa.string()).cast(pa.float64()), np.float64)
    return np.where(printed == values, narrow, values)


def spell_numbers(values: Array) -> Arrow:
    """Whole numbers in digits, and others in their shortest form."""
    whole = (np.abs(values) < EXACT_BELOW) & (values == np.floor(values))
    if whole.all():
        return buffers.from_numpy(values.astype(np.int64)).cast(pa.large_string())
    pairs = zip(values.tolist(), whole.tolist(), strict=True)
    return buffers.strings([str(int(value)) if is_whole else repr(value) for value, is_whole in pairs])
