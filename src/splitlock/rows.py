"""Sets of row positions, in shapes that need not be expanded.

Strategies produce these and the manifest packs them, so neither knows of the other.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

Indices = np.ndarray[Any, np.dtype[np.int64]]
Mask = np.ndarray[Any, np.dtype[np.bool_]]
Hashes = np.ndarray[Any, np.dtype[np.uint64]]
Array = np.ndarray[Any, np.dtype[Any]]

PART_PATTERN = r"^[a-z][a-z0-9_-]{0,63}$"
FOLD = "fold"
"""What carved folds call the rows that they hold out, where the parent has taken the names val and test."""
NO_ROWS: Indices = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Labelling:
    """One label for each row. The parts that are cut from one labelling are stored as one table."""

    labels: Array

    @cached_property
    def counts(self) -> Indices:
        return count_codes(self.labels)


@dataclass(frozen=True, slots=True)
class Labelled:
    """The rows that have the label `value`, ascending."""

    labelling: Labelling
    value: int


@dataclass(frozen=True, eq=False, slots=True)
class Shared:
    """Rows that several splits hold in the same part, and that are stored once."""

    rows: Indices


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    stop: int


class Rest:
    """The rows being split that are in no other part, ascending."""


REST = Rest()
Rows = Indices | Labelled | Shared | Span | Rest


@dataclass(slots=True)
class Draw:
    """One split."""

    name: str
    parts: dict[str, Rows]
    repeat: int | None = None
    fold: int | None = None
    features: Indices | None = None
    inner: list[Draw] = field(default_factory=list)


def expand(rows: Rows) -> Indices:
    if isinstance(rows, Labelled):
        return np.flatnonzero(rows.labelling.labels == rows.value)
    if isinstance(rows, Span):
        return np.arange(rows.start, rows.stop, dtype=np.int64)
    if isinstance(rows, Rest):
        raise TypeError("the rest has no meaning without the other parts")
    return rows.rows if isinstance(rows, Shared) else rows


def complement(count: int, taken: Iterable[Indices]) -> Indices:
    free = np.ones(count, bool)
    for rows in taken:
        free[rows] = False
    return np.flatnonzero(free)


def in_part_order(parts: Iterable[str]) -> list[str]:
    """Train, val, the others by name, then test. JSON objects have no order of their own."""
    return sorted(parts, key=lambda part: ({"train": 0, "val": 1, "test": 3}.get(part, 2), part))


def validation_part(parts: Iterable[str]) -> str | None:
    """The part meant for tuning, under any of its usual names."""
    present = set(parts)
    return next((name for name in ("val", "valid", "validation", "dev") if name in present), None)


def held_out_part(parts: Iterable[str], inherited: Collection[str]) -> str:
    """The part that each of several splits holds out for itself. Only without one does an inherited val serve."""
    own = set(parts) - set(inherited)
    named = next((name for name in ("test", *[FOLD] * bool(inherited)) if name in own), None)
    return validation_part(own) or named or validation_part(parts) or "test"


def part_name(text: str) -> str:
    """A part's name from data or a file name, which may not be a valid one."""
    name = re.sub(r"\s+", "_", text.strip().lower())
    return {"training": "train", "testing": "test"}.get(name, name)


def is_part_name(name: str) -> bool:
    return re.fullmatch(PART_PATTERN, name) is not None


def label_type(count: int) -> np.dtype[Any]:
    """The narrowest type for labels 0..count. NumPy sorts 8 and 16 bits by radix."""
    return np.min_scalar_type(count)


def count_codes(codes: Array, count: int = 0) -> Indices:
    """`np.bincount`, which is slow for narrow codes: it first widens them all to 64 bits."""
    count = max(count, int(codes.max(initial=0)) + 1)
    if codes.itemsize > 2:
        return np.bincount(codes, minlength=count)
    counts = np.zeros(count, np.int64)
    for start in range(0, len(codes), 1 << 18):
        part = codes[start : start + (1 << 18)]
        if count > 24:
            counts += np.bincount(part, minlength=count)
        else:
            counts += [np.count_nonzero(part == code) for code in range(count)]
    return counts


def stable_order(codes: Array, count: int) -> Indices:
    """`argsort(kind="stable")` of codes below `count`, by radix passes of 16 bits."""
    if count <= 1 << 16:
        return np.argsort(codes.astype(label_type(count - 1), copy=False), kind="stable")
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    return order[stable_order(codes[order] >> 16, (count >> 16) + 1)]


def runs_of(starts: Array, lengths: Array) -> Indices:
    """`arange(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths, dtype=np.int64)
    positions = np.repeat(starts - (ends - lengths), lengths)
    positions += np.arange(len(positions))
    return positions


def repeated(hashes: Hashes, *, in_place: bool = False) -> Hashes:
    """The hashes that occur more than once, ascending. With `in_place`, `hashes` are left sorted."""
    ordered = hashes if in_place else hashes.copy()
    ordered.sort()
    again: Hashes = ordered[1:][ordered[1:] == ordered[:-1]]
    return again[np.r_[True, again[1:] != again[:-1]]] if len(again) else again


def sorted_hashes(hashes: Hashes) -> tuple[Indices, Hashes]:
    """A stable order of the hashes, and the hashes in it."""
    # A plain sort is several times faster than an argsort, so each position rides in the low bits of its hash.
    low = np.uint64((1 << len(hashes).bit_length()) - 1)
    keys = (hashes & ~low) | np.arange(len(hashes), dtype=np.uint64)
    keys.sort()
    order = (keys & low).view(np.int64)
    ordered = hashes[order]
    if (ordered[1:] < ordered[:-1]).any():
        mended = np.argsort(ordered, kind="stable")
        return order[mended], ordered[mended]
    return order, ordered
