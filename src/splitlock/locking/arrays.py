"""Arrays that a caller gives in place of columns, as in stratify=y."""

from collections.abc import Callable, Collection, Iterable, Mapping, MutableMapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from splitlock.columns import array_name, find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.values import Values
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.readers.memory import column_of, columns_of, converting
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError, OptionError
from splitlock.identity.hashes import id_hashes
from splitlock.locking.record import LockedDataset
from splitlock.locking.roles import AnyOptions
from splitlock.options import items_of
from splitlock.phrases import quoted
from splitlock.rows import Array, Hashes, Indices, complement, sorted_hashes

_MOST_NAMES = 20_000
_MOST_NUMBERED = 32
_FEW_VALUES = 20


def rows_of_labels(index: Any, found: Scan) -> Indices | None:
    """The rows that a pandas index stands for: those of the frame that is locked, or of the file as pandas reads it."""
    data: Any = found.dataset.source.memory
    if framework_of(data) == "pandas":
        rows = data.index.get_indexer(index) if data.index.is_unique else None
    else:
        rows = index.to_numpy(np.int64) if index.dtype.kind in "iu" and not index.hasnans else None
    return rows.astype(np.int64) if rows is not None and ((rows >= 0) & (rows < found.rows)).all() else None


def rows_of_values(values: Any, found: Scan, what: str, hint: str = "") -> Indices:
    """The row that each value is about, where there is one for every row. A pandas Series goes by its index."""
    count = values.shape[0] if hasattr(values, "shape") else len(values)
    if count not in (found.rows, found.rows - len(found.dropped)):
        raise DataError(
            f"{what} has {count:,} values, and the data has {found.rows:,} rows. Give one for each row.{hint}"
        )
    rows = np.arange(count) if count == found.rows else complement(found.rows, [found.dropped])
    index = getattr(values, "index", None) if framework_of(values) == "pandas" else None
    data: Any = found.dataset.source.memory
    if index is None or (framework_of(data) == "pandas" and index.equals(data.index[rows])):
        return rows
    labelled = rows_of_labels(index, found)
    is_plain = index.dtype.kind in "iu" and np.array_equal(index, np.arange(count))
    if labelled is not None and np.array_equal(np.sort(labelled), rows):
        if not is_plain or np.array_equal(labelled, rows):
            return labelled
    elif is_plain:
        return rows
    raise DataError(
        f"{what} has a pandas index that is not the data's, so it may be in another order. "
        "If it is in the data's order, pass its .to_numpy()."
    )


def named_column(values: Any, columns: Collection[str]) -> str | None:
    """The column that a Series is named after. pandas and Polars give that name to whatever is computed from it."""
    name = getattr(values, "name", None)
    return None if name is None else find_column(str(name), columns)


def check_function_of(values: Array, hashes: Hashes, column: str, what: str) -> None:
    """Values that were computed from a column are equal wherever it is, unless they come from a reordered frame."""
    order, ordered = sorted_hashes(hashes)
    if ((ordered[1:] == ordered[:-1]) & (ordered[1:] != 0) & (np.diff(values[order]) != 0)).any():
        raise DataError(
            f"{what} is named after {quoted(column)}, yet differs between rows that are equal there, so it may come "
            "from a frame that was sorted or shuffled. If it is in the data's order, pass its .to_numpy()."
        )


def _is_name(value: object) -> bool:
    return isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)


def _names_and_arrays(value: Any) -> list[Any]:
    """A list without repeats names columns, if it is of texts or is short. Any other has a value for each row."""
    if _is_name(value) or isinstance(value, set | frozenset) or getattr(value, "ndim", 1) == 0:
        return [value]
    if getattr(value, "ndim", 1) == 2 or hasattr(value, "columns"):
        return list(columns.values() if (columns := columns_of(value)) else np.asarray(value).T)
    is_series = framework_of(value) in ("pandas", "polars") and not hasattr(value, "get_indexer")
    if is_series or (hasattr(value, "__len__") and len(value) > _MOST_NAMES):
        return [value]
    items = items_of(value)
    has_repeats = len(items) > 2 and all(map(_is_name, items)) and len(set(map(str, items))) < len(items)
    is_long = len(items) > _MOST_NUMBERED and not all(isinstance(item, str) for item in items)
    return [value] if has_repeats or is_long else items


def take_arrays(given: MutableMapping[str, Any], options: Iterable[str]) -> dict[str, Any]:
    """Put a name in place of each array that these options were given, and return the arrays by those names."""
    arrays = {}
    for option in (option for option in options if given.get(option) is not None):
        items = _names_and_arrays(given[option])
        for place, item in enumerate(items):
            if not _is_name(item) and hasattr(item, "__len__") and not isinstance(item, set | frozenset):
                items[place] = array_name(option, place + 1)
                arrays[items[place]] = item
        given[option] = items
    return arrays


def _likely_columns(arrays: Mapping[str, Any], dataset: Dataset) -> dict[str, str]:
    """The columns that Series are named after. If they are right, one pass over the data is enough."""
    found = {name: named_column(values, dataset.names) for name, values in arrays.items()}
    return {name: own for name, own in found.items() if own and not find_column(own, dataset.ignored)}


class _Settled(NamedTuple):
    columns: dict[str, str]
    """The column that each array equals, if one does."""
    values: dict[str, Values]
    """The values of the other arrays."""


def _option_of(name: str) -> str:
    return name[1:].partition(" ")[0]


def _scanned(name: str, values: Any, found: Scan) -> Scan:
    """An array as a dataset of one column, with the rows of `found`."""
    rows = rows_of_values(values, found, f"The {_option_of(name)} array")
    places, is_given = np.zeros(found.rows, np.int64), np.zeros(found.rows, bool)
    places[rows], is_given[rows] = np.arange(len(rows)), True
    with converting():
        column = buffers.take(column_of(values), places, is_given)
    # The second column keeps a row without a value from counting as blank.
    is_kept = np.ones(found.rows)
    is_kept[found.dropped] = np.nan
    dataset = Dataset(Source({name: column, "kept": is_kept, "row": places}, ReadOptions()), ReadOptions())
    return scan(
        dataset, ScanPlan({}, dataset.spelling, drop_missing=frozenset(["kept"]), keep=frozenset([name]), orders=True)
    )


def _settle(arrays: Mapping[str, Any], found: Scan, likely: Mapping[str, str]) -> _Settled:
    settled, has_dropped = _Settled({}, {}), len(found.dropped) > 0
    orders = {name: column.kept_order if has_dropped else column.order for name, column in found.columns.items()}
    for name, values in arrays.items():
        own = _scanned(name, values, found)
        order = own.columns[name].kept_order if has_dropped else own.columns[name].order
        if equal := [column for column, theirs in orders.items() if theirs == order]:
            settled.columns[name] = likely[name] if likely.get(name) in equal else equal[0]
            continue
        # The first half of an order stands for the values alone. Few values could be the same by chance.
        for column in (column for column, theirs in orders.items() if theirs[:8] == order[:8]):
            if (
                column == likely.get(name)
                or own.values[name].kind == "text"
                or len(own.values[name].levels) > _FEW_VALUES
            ):
                raise DataError(
                    f"The array holds the values of {quoted(column)} in another order than the data's, so it belongs "
                    f"to other rows. Pass the column's name, {column!r}."
                )
        # Groups in another order would part what they are meant to keep together. Labels may just have been mended.
        if _option_of(name) == "group" and (source := likely.get(name, "")) in found.values:
            rows = complement(found.rows, [found.dropped])
            groups, hashes = (id_hashes(one)[rows] for one in (own.values[name], found.values[source]))
            check_function_of(groups, hashes, source, "The group array")
        settled.values[name] = own.values[name]
    return settled


def column_equal_to(values: Any, option: str, found: Scan) -> str:
    """The column that an array equals, for an option that can record only a column."""
    arrays = {array_name(option, 1): values}
    if not (columns := _settle(arrays, found, _likely_columns(arrays, found.dataset)).columns):
        raise OptionError(f"The {option} array equals no column of the data. Add it to the data, or leave it out.")
    return next(iter(columns.values()))


def _renamed(options: AnyOptions, columns: Mapping[str, str]) -> AnyOptions:
    changed = {
        option: tuple(dict.fromkeys(columns.get(name, name) for name in held))
        for option, _, held in options.column_options()
        if columns.keys() & set(held)
    }
    return options.model_copy(update=changed)


def lock_with_arrays(
    options: AnyOptions, arrays: Mapping[str, Any], dataset: Dataset, lock: Callable[[AnyOptions], LockedDataset]
) -> tuple[AnyOptions, LockedDataset]:
    """Lock the dataset. An array that equals a column is recorded as that column, so that the draw can be replayed."""
    likely = _likely_columns(arrays, dataset)
    locked = lock(_renamed(options, likely))
    settled = _settle(arrays, locked.scan, likely)
    options = _renamed(options, settled.columns)
    if settled.columns != likely:
        locked = lock(options)
    locked.scan.values.update(settled.values)
    locked.roles = replace(locked.roles, arrays=settled.values)
    return options, locked
