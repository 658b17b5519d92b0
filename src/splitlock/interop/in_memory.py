"""Splits that are Python objects: positions, masks, ids, frames, pairs, or an array of folds."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.columns import find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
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
from splitlock.locking.arrays import rows_of_labels, rows_of_values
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


def _is_index(value: Any) -> bool:
    return framework_of(value) == "pandas" and hasattr(value, "get_indexer")


def _arrow(values: Any) -> Arrow:
    with converting():
        column = column_of(values)
        return buffers.whole(column) if isinstance(column, pa.ChunkedArray) else column


def splits_given(splits: Any) -> list[dict[str, Any]] | None:
    """Each split's parts. None if `splits` has one value for each row."""
    if not isinstance(splits, Iterable):
        hint = " For a splitter, use from_splitter." if hasattr(splits, "split") else ""
        raise OptionError(f"A {type(splits).__name__} does not hold splits. {_FORMS}{hint}")
    if hasattr(splits, "shape") and _is_flat(splits):
        return None
    items = [splits] if isinstance(splits, Mapping) else list(islice(splits, MAX_SPLITS + 1))
    if items and not _is_collection(items[0]) and _is_collection(splits):
        return None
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

    def of_folds(self, folds: Any) -> Foreign:
        """Numbers are folds, in which -1 is always train. Words such as train and test are parts."""
        rows, values = rows_of_values(folds, self.found, "The array of folds", _LIST_HINT), _arrow(folds)
        if pa.types.is_boolean(values.type):
            raise OptionError('A mask does not say which part it marks. Pass {"train": ~mask, "test": mask}.')
        return from_table({"row": rows, "fold": values}, [], [])

    def _is_frame(self, value: Any) -> bool:
        """A column of the data, such as y_train, stands for its rows. A column of ids is a list of them."""
        if not _is_flat(value):
            return True
        name = getattr(value, "name", None)
        if len(value) >= self.found.rows - len(self.found.dropped):
            return False  # No part has all rows, so this is a mask, which pandas names after the column it tests.
        own = None if _is_index(value) or name is None else find_column(str(name), self.found.columns)
        return own is not None and own not in self.columns

    def _exact_rows(self, part: str, value: Any, items: Arrow) -> Indices | None:
        """The rows of a mask or of a pandas index, which can be read in one way only."""
        if pa.types.is_boolean(items.type):
            if items.null_count:
                raise DataError(f"The mask of {part} has missing values. Fill them in.")
            return rows_of_values(value, self.found, f"The mask of {part}")[buffers.to_mask(items)]
        is_id = getattr(value, "name", None) is not None and find_column(str(value.name), self.columns)
        if not _is_index(value) or is_id:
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

    def _ids(self, part: str, items: Arrow) -> Arrow:
        if items.null_count:
            raise DataError(f"The list of {part} has missing values. Leave them out.")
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
                    named.add(find_column(str(getattr(split[part], "name", "")), self.columns) is not None)
        foreign = from_lists(FORMAT, lists)
        foreign.are_rows = False if named == {True} else None
        foreign.are_numbers &= foreign.are_rows is None
        found, column = foreign.splits, None
        if len(foreign.ids):
            if foreign.are_numbers and self.options.base is None and not self.options.group:
                self._check_not_labels(buffers.to_numpy(foreign.ids, np.int64))
            matched = rows_of_listed(foreign, self.found, self.columns, self.options, self.key)
            found, column = matched.splits(foreign), matched.column
        for split, listed, own in zip(splits, found, settled, strict=True):
            listed.parts = {part: (own | listed.parts)[part] for part in split}
        return found, column


def _plain(value: Any) -> Any:
    """A set has no order of its own, and a MultiIndex is a frame of its levels."""
    value = taking.unwrapped(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=lambda item: (str(type(item)), item))
    return value.to_frame(index=False) if _is_index(value) and value.nlevels > 1 else value
