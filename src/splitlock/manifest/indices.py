"""Stored index lists back to arrays, on demand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from splitlock.errors import ManifestError
from splitlock.manifest import bits, models
from splitlock.manifest.models import Bitmask, InnerSplit, Label, Packed, Ranges, RowList, Same, SplitRecord
from splitlock.manifest.text import Json
from splitlock.rows import Array, Indices, Mask, complement, count_codes, label_type, runs_of, stable_order

# With more labels than this, one sort is cheaper than a pass over all rows for each label.
_FEW_LABELS = 32


def _unpack(text: str, width: int, count: int) -> Array:
    try:
        return bits.unpack(text, width, count)
    except ValueError as error:
        raise ManifestError(f"a packed list cannot be decoded: {error}") from None


def bounds_of(form: Ranges) -> tuple[Indices, Indices]:
    pairs = np.array(form.ranges, np.int64).reshape(-1, 2)
    if (pairs[:, 0] > pairs[:, 1]).any():
        raise ManifestError("a range ends before it starts")
    return pairs[:, 0], pairs[:, 1]


def decode_list(form: RowList, rows: int) -> Indices:
    return decode_narrow(form, rows).astype(np.int64, copy=False)


def decode_narrow(form: RowList, rows: int) -> Array:
    """The rows in any integer type, for a caller that only marks or counts them."""
    if isinstance(form, list):
        return np.array(form, np.int64)
    if isinstance(form, Packed):
        return _unpack(form.packed, form.bits, form.count)
    if isinstance(form, Bitmask):
        return np.flatnonzero(_unpack(form.mask, 1, rows).view(bool))
    starts, stops = bounds_of(form)
    if (stops - starts).sum() > rows:
        raise ManifestError("its ranges hold more rows than the dataset")
    return runs_of(starts, stops - starts)


class LabelTable:
    def __init__(self, labels: Array) -> None:
        self.labels = labels
        if labels.max() > len(labels) + 1:
            raise ManifestError("a label is larger than the number of rows")

    @cached_property
    def counts(self) -> Indices:
        return count_codes(self.labels)

    @cached_property
    def _by_label(self) -> tuple[Indices, Indices]:
        return stable_order(self.labels, len(self.counts)), np.cumsum(self.counts)

    def size(self, label: int) -> int:
        return int(self.counts[label]) if label < len(self.counts) else 0

    def rows(self, label: int) -> Indices:
        if len(self.counts) <= _FEW_LABELS or label >= len(self.counts):
            return np.flatnonzero(self.labels == label)
        order, ends = self._by_label
        return order[ends[label] - self.counts[label] : ends[label]].copy()


@dataclass(frozen=True, eq=False)
class Blocks:
    """A division of the rows that several splits are made of, so that they can be compared in one pass."""

    codes: Array
    count: int


class SplitSet:
    """The splits of a manifest, or the inner splits of one of them."""

    def __init__(self, splits: Sequence[InnerSplit], rows: int, excluded: Indices) -> None:
        self.splits = splits
        self.rows = rows
        self.excluded = excluded
        self._tables: dict[int, LabelTable] = {}
        self._blocks: tuple[object, Blocks] | None = None

    @classmethod
    def of(cls, document: models.Document) -> SplitSet:
        rows = document.dataset.rows
        return cls(document.splits, rows, decode_list(document.dataset.dropped, rows))

    @classmethod
    def of_packed(cls, packed: Sequence[Json], rows: int, dropped: Indices) -> SplitSet:
        """The splits that `pack_splits` gave, before they are in a manifest."""
        return cls([SplitRecord.model_validate(split) for split in packed], rows, dropped)

    def inner(self, position: int) -> SplitSet | None:
        split = self.splits[position]
        if not isinstance(split, SplitRecord) or not split.inner:
            return None
        return SplitSet(split.inner, self.rows, complement(self.rows, [self.indices(position, "train")]))

    def walk(self) -> Iterator[tuple[str, SplitSet, int]]:
        """Every split and inner split: its full name, its set and its position there."""
        for position, split in enumerate(self.splits):
            yield split.name, self, position
            if (inner := self.inner(position)) is not None:
                yield from ((f"{split.name}/{name}", inner, place) for name, _, place in inner.walk())

    def table(self, position: int) -> LabelTable:
        if position not in self._tables:
            labels = self.splits[position].labels if position < len(self.splits) else None
            if labels is None:
                raise ManifestError(f"split {position} has no labels to refer to")
            self._tables[position] = LabelTable(_unpack(labels.packed, labels.bits, self.rows))
        return self._tables[position]

    def form(self, position: int, part: str) -> RowList | Label | None:
        """How a part is stored, with a reference followed. None stands for the rest."""
        form: models.IndexList | None = self.splits[position].indices[part]
        if isinstance(form, Same):
            form = self.splits[form.same_as].indices.get(part) if form.same_as < position else None
            if form is None or isinstance(form, Same | str):
                raise ManifestError("same_as does not name an earlier split that lists this part")
        return None if isinstance(form, str) else form

    def mask(self, position: int, part: str) -> Mask:
        form = self.form(position, part)
        if isinstance(form, Label):
            mask: Mask = self.table(form.of).labels == form.label
        elif form is None:
            mask = np.ones(self.rows, bool)
            mask[self.excluded] = False
            for other in self.splits[position].indices.keys() - {part}:
                mask &= ~self.mask(position, other)
        else:
            mask = np.zeros(self.rows, bool)
            mask[decode_narrow(form, self.rows)] = True
        return mask

    def indices(self, position: int, part: str) -> Indices:
        form = self.form(position, part)
        if form is None:
            return np.flatnonzero(self.mask(position, part))
        if isinstance(form, Label):
            return self.table(form.of).rows(form.label)
        return decode_list(form, self.rows)

    def sides(self, position: int, parts: Sequence[str]) -> Array:
        """For each row, the place in `parts` of the part that holds it, or `len(parts)` for none."""
        sides = np.full(self.rows, len(parts), np.int16)
        for place, part in enumerate(parts):
            if part in self.splits[position].indices:
                sides -= self.mask(position, part) * np.int16(len(parts) - place)
        return sides

    def blocks(self, position: int, parts: Sequence[str]) -> tuple[Blocks, Indices]:
        """The same as `sides`, as blocks of rows and the side of each. Consecutive folds share their blocks."""
        forms = {part: self.form(position, part) for part in self.splits[position].indices}
        labels = {part: form for part, form in forms.items() if isinstance(form, Label)}
        if len(owners := {form.of for form in labels.values()}) != 1:
            return Blocks(self.sides(position, parts), len(parts) + 1), np.arange(len(parts) + 1)
        listed = {part: form for part, form in forms.items() if form is not None and part not in labels}
        table = self.table(*owners)
        count = len(table.counts)
        if self._blocks is None or self._blocks[0] != (owners, list(listed.items())):
            # After the labels come one block for each listed part, and one for the rows that are not available.
            codes = table.labels
            if listed or len(self.excluded):
                codes = codes.astype(label_type(count + len(listed)))
                for code, rows in enumerate([*(self.indices(position, part) for part in listed), self.excluded], count):
                    codes[rows] = code
            self._blocks = (owners, list(listed.items())), Blocks(codes, count + len(listed) + 1)
        rest = next((parts.index(part) for part, form in forms.items() if form is None), len(parts))
        sides = np.array([*[rest] * count, *map(parts.index, listed), len(parts)])
        for part, form in labels.items():
            sides[:count][form.label : form.label + 1] = parts.index(part)
        return self._blocks[1], sides

    def spread(self, position: int, edges: Indices) -> dict[str, Indices]:
        """How many rows of each part lie between consecutive edges, without expanding the parts."""
        counts: dict[str, Indices] = {}
        rest = np.diff(edges) - np.diff(np.searchsorted(self.excluded, edges))
        for part in self.splits[position].indices:
            form = self.form(position, part)
            if isinstance(form, Ranges):
                starts, stops = bounds_of(form)
                below = [np.clip(edge - starts, 0, stops - starts).sum() for edge in edges]
                counts[part] = np.diff(below)
            elif isinstance(form, list):
                counts[part] = np.diff(np.searchsorted(np.unique(form), edges))
            elif form is not None:
                mask = self.mask(position, part)
                counts[part] = np.array([np.count_nonzero(mask[start:stop]) for start, stop in pairwise(edges)])
        rest = rest - sum(counts.values())
        return {part: counts.get(part, rest) for part in self.splits[position].indices}
