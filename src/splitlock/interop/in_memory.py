"""Splits that are Python objects: positions, masks, ids, frames, pairs, or an array of folds."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.encoding import simplified
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.readers.memory import column_of, converting
from splitlock.errors import DataError, OptionError
from splitlock.identity.lookup import id_texts
from splitlock.interop.foreign import Foreign, Listed, from_lists, from_table, valid_part
from splitlock.interop.frames import FrameMatcher
from splitlock.interop.id_rows import rows_of_listed
from splitlock.interop.options import ImportOptions
from splitlock.limits import MAX_SPLITS
from splitlock.loader import taking
from splitlock.loader.evidence.vectors import kind_of
from splitlock.locking.arrays import named_column, rows_of_labels, rows_of_values
from splitlock.phrases import flag, names
from splitlock.rows import Array, Indices
from splitlock.strategies.params import check_split_count

FORMAT = "memory"
_LIST_HINT = ' For a list of rows or ids, name its part, as in {"test": rows}.'
_FORMS = (
    'Give a dict such as {"train": X_train, "test": X_test}, a list of (train, test) pairs, an array with each '
    "row's fold, or the path of a file of splits."
)


def _is_collection(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _is_flat(value: Any) -> bool:
    """Whether it is a sequence of single values."""
    if hasattr(value, "shape"):
        return len(value.shape) == 1 and not getattr(getattr(value, "dtype", None), "names", None)
    if framework_of(value) in ("torch", "datasets") or isinstance(value, Mapping):
        return framework_of(value) == "datasets" and not hasattr(value, "select")
    return not any(map(_is_collection, islice(value, 1)))


def _is_part(value: Any) -> bool:
    """Whether it is rows, as each half of what train_test_split returns is, and not a split."""
    is_pair = isinstance(value, list | tuple) and not _is_flat(value)
    return _is_collection(value) and not is_pair and not isinstance(value, Mapping)


def _is_index(value: Any) -> bool:
    return framework_of(value) == "pandas" and hasattr(value, "get_indexer")


def _arrow(values: Any) -> Arrow:
    with converting():
        column = column_of(values)
        return simplified(buffers.whole(column) if isinstance(column, pa.ChunkedArray) else column)


def splits_given(splits: Any) -> list[dict[str, Any]] | None:
    """Each split's parts. None if `splits` has one value for each row."""
    if not isinstance(splits, Iterable):
        hint = " For a splitter, use from_splitter." if hasattr(splits, "split") else ""
        raise OptionError(f"A value of type {type(splits).__name__} does not hold splits. {_FORMS}{hint}")
    if hasattr(splits, "shape") and _is_flat(splits):
        return None
    items = [splits] if isinstance(splits, Mapping) else list(islice(splits, MAX_SPLITS + 1))
    if items and not _is_collection(items[0]) and _is_collection(splits):
        return None
    if len(items) == 2 and all(map(_is_part, items)):
        items = [items]
    check_split_count(len(items), "The list")
    found = []
    for item in items:
        is_pair = isinstance(item, list | tuple) and len(item) == 2
        parts = dict(zip(("train", "test"), item, strict=True)) if is_pair else item
        if not isinstance(parts, Mapping) or not parts or not all(map(_is_collection, parts.values())):
            raise OptionError(f"The splits are in no known form. {_FORMS}")
        found.append({valid_part(str(name), "The dict"): value for name, value in parts.items()})
        if len(found[-1]) < len(parts):
            raise OptionError(f"The dict names one part twice: {names(list(parts))}. Remove one.")
    if not found:
        raise OptionError(f"There are no splits. A generator can be read only once. {_FORMS}")
    return found


@dataclass
class MemorySplits:
    found: Scan
    columns: list[str]
    """The columns that ids can be values of."""
    key: str | None
    options: ImportOptions
    matcher: Callable[[], FrameMatcher]

    def _rows_of_values(self, given: Any, values: Arrow, what: str, hint: str = "") -> Indices:
        """The row of each value of a mask or of an array of folds. An index that was reset says nothing of them."""
        rows = rows_of_values(given, self.found, what, hint)
        if (column := named_column(given, self.found.columns)) and (np.diff(rows) > 0).all():
            codes = buffers.to_numpy(values.dictionary_encode(null_encoding="encode").indices, np.int32)
            self.matcher().check_computed_from(column, codes, rows, what)
        return rows

    def of_folds(self, folds: Any) -> Foreign:
        """Numbers are folds, and words such as train and test are parts."""
        values = _arrow(folds)
        rows = self._rows_of_values(folds, values, "The array of folds", _LIST_HINT)
        if pa.types.is_boolean(values.type):
            raise OptionError('A mask does not say which part it marks. Pass {"train": ~mask, "test": mask}.')
        return from_table({"row": rows, "fold": values}, [], [], self.options.rest)

    def _is_frame(self, value: Any) -> bool:
        """A column of the data, such as y_train, stands for its rows. A column of ids is a list of them."""
        if not _is_flat(value):
            return True
        if len(value) >= self.found.rows - len(self.found.dropped):
            return False  # No part has all rows, so this is a mask, which pandas names after the column it tests.
        own = None if _is_index(value) else named_column(value, self.found.columns)
        return own is not None and own not in self.columns

    def _exact_rows(self, part: str, value: Any, items: Arrow) -> Indices | None:
        """The rows of a mask or of a pandas index, which can be read in one way only."""
        if pa.types.is_boolean(items.type):
            if items.null_count:
                raise DataError(f"The mask of {part} has missing values. Fill them in.")
            return self._rows_of_values(value, items, f"The mask of {part}")[buffers.to_mask(items)]
        if not _is_index(value) or named_column(value, self.columns):
            return None
        rows = rows_of_labels(value, self.found)
        if rows is None and (pa.types.is_integer(items.type) or not self.columns):
            raise DataError(
                f"The index of {part} does not name rows of the data, or the data's own index has repeats. "
                f"Give positions, or ids with {flag('key')}."
            )
        return rows

    def _check_not_labels(self, numbers: Array) -> None:
        data: Any = self.found.dataset.source.memory
        if framework_of(data) == "pandas" and data.index.dtype.kind in "iu" and data.index.is_unique:
            rows = data.index.get_indexer(numbers)
            if (rows >= 0).all() and (rows != numbers).any():
                raise OptionError(
                    "The numbers could be positions or labels of the frame's index. "
                    f"Pass {flag('base', 0)} for positions, or each part as a pandas Index for labels."
                )

    def _check_not_of_a_subset(self, splits: list[Listed]) -> None:
        """What was split from X_train, or from a filtered frame, is numbered from 0 and so covers the first rows."""
        parts = [rows for split in splits for rows in split.parts.values() if len(rows)]
        rows = np.concatenate(parts)
        count = int(rows.max()) + 1
        is_cut = (np.diff(rows) >= 0).all() or len(parts) < 2
        if not is_cut and count < self.found.rows - len(self.found.dropped) and np.bincount(rows).all():
            raise OptionError(
                f"The positions cover just the first {count:,} of {self.found.rows:,} rows, so they may count the rows "
                f"of a part or of a filtered frame. Give that frame's index at those positions, as in X.index[rows]. "
                f"If they are positions in the whole data, pass {flag('base', 0)}."
            )

    def _ids(self, part: str, items: Arrow) -> Arrow:
        if items.null_count:
            raise DataError(f"The list of {part} has missing values. Leave them out.")
        if pa.types.is_integer(items.type) and len(items) == self.found.rows > 2 and len(items.unique()) <= 2:
            raise DataError(f"The list of {part} looks like a mask of 0 and 1. Give it as True and False.")
        if not len(items) or (pa.types.is_integer(items.type) and items.type != pa.uint64()):
            return items
        spelling, column = self.found.dataset.spelling, self.found.values.get(next(iter(self.columns), ""))
        return id_texts([items], [kind_of(items, column.kind if column else None, spelling)], spelling)

    def of_parts(self, splits: list[dict[str, Any]]) -> tuple[list[Listed], str | None]:
        """Each split's rows, and the column that its ids were found in."""
        settled: list[dict[str, Indices]] = []
        lists: list[dict[str, Arrow]] = []
        named = set()
        for split in splits:
            split = {part: _plain(value) for part, value in split.items()}
            frames = {part: value for part, value in split.items() if self._is_frame(value)}
            settled.append(self.matcher().rows_of(frames) if frames else {})
            lists.append({})
            for part in (part for part in split if part not in frames):
                items = _arrow(split[part])
                if (rows := self._exact_rows(part, split[part], items)) is not None:
                    settled[-1][part] = rows
                else:
                    lists[-1][part] = self._ids(part, items)
                    named.add(named_column(split[part], self.columns) is not None)
        foreign = from_lists(FORMAT, lists)
        foreign.are_rows = False if named == {True} else None
        foreign.are_numbers &= foreign.are_rows is None
        found, column = foreign.splits, None
        if len(foreign.ids):
            if foreign.are_numbers and self.options.base is None and not self.options.group:
                self._check_not_labels(buffers.to_numpy(foreign.ids, np.int64))
            matched = rows_of_listed(foreign, self.found, self.columns, self.options, self.key)
            found, column = matched.splits(foreign), matched.column
            if column is None and self.options.base is None:
                self._check_not_of_a_subset(found)
        for split, listed, own in zip(splits, found, settled, strict=True):
            listed.parts = {part: (own | listed.parts)[part] for part in split}
        return found, column


def _plain(value: Any) -> Any:
    """A set has no order of its own, and a MultiIndex is a frame of its levels."""
    value = taking.unwrapped(value)
    if isinstance(value, tuple) and value and all(getattr(member, "shape", ()) for member in value):
        if len(value) == 1:
            return value[0]  # As np.where returns it.
        if len({member.shape[1:] for member in value}) > 1:
            return {f"member {at}": member for at, member in enumerate(value)}  # As in (X_train, y_train).
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda item: (str(type(item)), item))
    return value.to_frame(index=False) if _is_index(value) and value.nlevels > 1 else value
