"""Which rows of the dataset the frames of a split are, such as X_train and X_test: by key, index or content."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.columns import find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.readers.memory import converting
from splitlock.errors import DataError
from splitlock.loader.evidence.following import is_irregular
from splitlock.loader.evidence.recorded import value_hashes
from splitlock.loader.evidence.vectors import kind_of
from splitlock.loader.findings import Verdict
from splitlock.loader.given import Column, Given, given_of
from splitlock.loader.request import Request
from splitlock.loader.selecting import Selector
from splitlock.locking.arrays import check_function_of, rows_of_labels
from splitlock.phrases import counted, listed, names
from splitlock.rows import Array, Hashes, Indices, sorted_hashes

_REMEDY = "Keep the key in the frames, or give each part's positions. For a pandas index that is sound, pass X.index."


def _is_among(wanted: Hashes, known: Hashes, may_repeat: bool) -> bool:
    """Whether each value is among the known ones, and no more often. Both are in ascending order."""
    places = np.searchsorted(known, wanted)
    if not may_repeat:
        places += np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    return bool((places < len(known)).all() and (known[places] == wanted).all())


def _combined(columns: Mapping[str, Hashes]) -> Hashes:
    return reduce(np.add, (hashes * row_hashing.column_factor(name) for name, hashes in columns.items()))


def _numbers(column: Column) -> Array | None:
    array = column.arrow
    if array is None or not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
        return None
    return buffers.to_numpy(array.cast(pa.float64(), safe=False), np.float64)


def _counts_along(column: Column, places: Array) -> bool:
    """Whether it rises evenly with `places`, as a row counter does, also one that was scaled."""
    if (numbers := _numbers(column)) is None or not len(places) or not np.ptp(places):
        return False
    low, high = places.argmin(), places.argmax()
    with np.errstate(all="ignore"):
        step = (numbers[high] - numbers[low]) / (places[high] - places[low])
        return bool(np.abs(numbers - numbers[low] - step * (places - places[low])).max() < abs(step) / 8)


def _lies_in_blocks(column: Column) -> bool:
    """Whether each value fills one run of rows. Blocks look the same after they have traded places."""
    if not column.is_flat or (array := column.arrow) is None or pa.types.is_union(array.type):
        return False
    codes = buffers.to_numpy(array.dictionary_encode(null_encoding="encode").indices, np.int32)
    return bool((np.diff(codes) >= 0).all() and 2 * codes.max(initial=0) < len(codes))


def _counter(column: Column, rows: Indices, total: int) -> Array | None:
    """Its numbers, if they could have been made by counting at most `total` rows."""
    numbers = _numbers(column)
    if numbers is None or not len(numbers) or not (numbers == np.floor(numbers)).all() or np.ptp(numbers) >= total:
        return None
    return numbers if len(np.unique(numbers)) == len(np.unique(rows)) else None


def _stacked_column(columns: list[Column]) -> Column:
    def load() -> Any:
        tables = [pa.Table.from_arrays([column.arrow], ["values"]) for column in columns]
        with converting():
            return pa.concat_tables(tables, promote_options="permissive").column(0)

    return Column(columns[0].label, columns[0].name, load)


def _stacked(tables: list[Given]) -> Given:
    """The parts end to end, in the columns that they all have. A whole dataset shows a wrong order best."""
    by_label = [{column.label: column for column in table.columns} for table in tables]
    shared = [
        label for label in by_label[0] if all(label in own and own[label].glimpse is not None for own in by_label)
    ]
    return Given(
        sum(table.length for table in tables),
        [_stacked_column([own[label] for own in by_label]) for label in shared],
        has_more=any(table.has_more or len(table.columns) > len(shared) for table in tables),
        lists_files=any(table.lists_files for table in tables),
    )


@dataclass
class FrameMatcher:
    """Each way of matching must agree with the frames' other columns, by the same test of order as `take` uses."""

    found: Scan
    selector: Selector
    may_repeat: bool

    def rows_of(self, frames: Mapping[str, Any]) -> dict[str, Indices]:
        tables = [given_of(frame) for frame in frames.values()]
        lengths = [table.length for table in tables]
        table = _stacked([table for table in tables if table.length] or tables)
        if (rows := self._by_id(table)) is None and (rows := self._by_index(frames.values(), table)) is None:
            rows = self._by_content(table, np.repeat(np.arange(len(lengths)), lengths))
        return {part: own[own >= 0] for part, own in zip(frames, np.split(rows, np.cumsum(lengths)[:-1]), strict=True)}

    def _verdict(self, table: Given, rows: Indices, places: Array, allows_lags: bool) -> Verdict:
        """Whether the table holds these rows, which were found by `places`: an index, or an id that counts rows.

        Such numbers may have been given out after a sort, and then whatever was sorted by rises with them. The test
        of order discounts that only where it can see it, so the shuffle of the split is undone first.
        """
        order = np.argsort(places, kind="stable")
        order = order[rows[order] >= 0]
        table = table.keeping(column for column in table.columns if not _counts_along(column, places)).at(order)
        if len(order) < self.found.rows - len(self.found.dropped):
            # Sampling makes even blocks uneven, and uneven ones would count as proof.
            table = table.keeping(column for column in table.columns if not _lies_in_blocks(column))
        return self.selector.order.check(table, rows[order], allows_lags).verdict

    def _check_others(self, table: Given, used: Collection[Column], rows: Indices) -> None:
        others = table.keeping(column for column in table.columns if column not in used)
        counters = [numbers for one in used if (numbers := _counter(one, rows, self.found.rows)) is not None]
        verdict = self._verdict(others, rows, counters[0] if counters else rows, allows_lags=True)
        if verdict.outcome == "fails":
            raise DataError(
                f"The frames' columns disagree on which rows they hold: {verdict.labels[0]} has the values of other "
                f"rows than {listed((column.label for column in used), len(used), 3)}, which may have been "
                f"numbered anew. {_REMEDY}"
            )
        if verdict.outcome != "holds" and others.columns and len(counters) == len(used):
            raise DataError(
                f"Only {next(iter(used)).label} says which rows the frames hold, and it counts rows, so it may have "
                "been numbered anew. If it was not, give that column of each part in place of the frames."
            )

    def _by_id(self, table: Given) -> Indices | None:
        identity = self.selector.locked.identity
        key = [column for name in identity.key_columns if (column := table.find(name))]
        if key and len(key) == len(identity.key_columns):
            rows = self.selector.place(table.keeping(key), Request(by=identity.key)).rows
            assert rows is not None
            self._check_others(table, key, rows)
            return rows
        if not identity.files or not (table.lists_files or table.find(identity.files[0].path)):
            return None
        placement = self.selector.place(table, Request(by=identity.files[0].path))
        others = placement.representatives
        # Where several rows name one file, its path does not say which is meant.
        is_shared = others is not None and ((others >= 0) & (others != np.arange(len(others)))).any()
        return None if is_shared else placement.rows

    def _by_index(self, frames: Collection[Any], table: Given) -> Indices | None:
        """An index that was reset after a sort or a filter looks like any other, so the values must prove it."""
        found = [rows_of_labels(one.index, self.found) if framework_of(one) == "pandas" else None for one in frames]
        if any(rows is None for rows in found):
            return None
        rows = np.concatenate([rows for rows in found if rows is not None])
        verdict = self._verdict(table, rows, rows, allows_lags=False)
        if verdict.outcome == "cannot tell":
            # A sorted column proves nothing, so it must not stand in the way of those that do.
            order = np.argsort(rows)
            table = table.keeping(
                one for one in table.columns if (numbers := _numbers(one)) is None or is_irregular(numbers[order])
            )
            verdict = self._verdict(table, rows, rows, allows_lags=False)
        if verdict.outcome != "holds":
            return None
        if verdict.tells_rows_apart:
            # The test of order stops at its first proof, which the layout of a panel can imitate.
            others = table.keeping(column for column in table.columns if column.label not in verdict.labels)
            return None if self._verdict(others, rows, rows, allows_lags=True).outcome == "fails" else rows
        proving = {one.label: self._hashes(one, None) for one in table.columns if one.label in verdict.labels}
        return rows if 2 * len(np.unique(_combined(proving))) > len(rows) else None

    def check_computed_from(self, column: str, values: Array, rows: Indices, what: str) -> None:
        if column in self._locked:
            check_function_of(values, self._locked[column][rows], column, what)

    def _hashes(self, column: Column, locked_kind: str | None) -> Hashes:
        spelling = self.selector.locked.spelling
        return value_hashes(column.arrow, kind_of(column.arrow, locked_kind, spelling), spelling)

    @cached_property
    def _locked(self) -> dict[str, Hashes]:
        return self.selector.locked.column_hashes()

    @cached_property
    def _sorted(self) -> dict[str, Hashes]:
        return {name: np.sort(hashes) for name, hashes in self._locked.items()}

    def _unchanged(self, column: Column) -> tuple[str, Hashes] | None:
        """The one locked column that holds this column's values, and those values."""
        own = find_column(column.name, self._locked) if column.name else None
        try:
            hashes = self._hashes(column, self.selector.locked.kinds.get(own or ""))
        except DataError:
            return None
        wanted = np.sort(hashes)
        fitting = [
            name
            for name in ([own] if own else self._locked)
            if all(_is_among(some, self._sorted[name], self.may_repeat) for some in (wanted[:64], wanted))
        ]
        return (fitting[0], hashes) if len(fitting) == 1 else None

    def _by_content(self, table: Given, sides: Indices) -> Indices:
        matched = {one: pair for one in table.columns if one.arrow is not None and (pair := self._unchanged(one))}
        if not matched:
            raise DataError(
                "Nothing shows which rows the frames hold: they have no key, no index that their values bear out, "
                f"and no column with values as they are in the data. {_REMEDY}"
            )
        rows = self._paired(dict(matched.values()), sides)
        self._check_others(table, matched, rows)
        return rows

    def _paired(self, columns: Mapping[str, Hashes], sides: Indices) -> Indices:
        """The locked row of each given one. Equal rows are dealt out in order, where that cannot matter."""
        order, known = sorted_hashes(_combined({name: self._locked[name] for name in columns}))
        places, wanted = sorted_hashes(_combined(columns))
        first, stop = np.searchsorted(known, wanted), np.searchsorted(known, wanted, "right")
        own_first, own_stop = np.searchsorted(wanted, wanted), np.searchsorted(wanted, wanted, "right")
        picks = first + (0 if self.may_repeat else np.arange(len(wanted)) - own_first)
        if lacking := int(np.count_nonzero(picks >= stop)):
            raise DataError(
                f"The frames hold {counted(lacking, 'row')} that the data lacks or has less often, going by "
                f"{names(list(columns))}. Check that they are parts of this data, and that they do not overlap."
            )
        # It cannot matter among exact copies, nor where all the equal rows go to one part.
        changes = np.r_[0, np.cumsum(np.diff(self.found.row_hashes[order]) != 0)]
        are_copies = changes[first] == changes[stop - 1]
        is_whole = (own_stop - own_first == stop - first) & (sides[places[own_first]] == sides[places[own_stop - 1]])
        if doubtful := int(np.count_nonzero(~are_copies & (~is_whole | self.may_repeat))):
            raise DataError(
                f"{counted(doubtful, 'row')} of the frames could each be several rows of the data, which are equal in "
                f"{names(list(columns))} and differ elsewhere. {_REMEDY}"
            )
        rows = np.empty(len(wanted), np.int64)
        rows[places] = order[picks]
        return rows
