"""The ids and hashes by which rows are recognised."""

from collections.abc import Collection, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc

from splitlock.columns import id_columns
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.cells import TEXT, Cells
from splitlock.dataset.canonical.values import ITEM_SEPARATOR, Kept, Values
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.errors import DataError
from splitlock.phrases import counted, flag, quoted
from splitlock.rows import Array, Hashes, repeated

_RUN = 1 << 15
_ID_HASHES: WeakKeyDictionary[Values, Hashes] = WeakKeyDictionary()


def hashes_of(scan: Scan, columns: Collection[str], first: int | None = None) -> Hashes:
    """The hash of each row, or of the `first` rows, in these columns.

    The scan must have kept the hashes of these columns, or else of all others.
    """
    if len(columns) == 1 and (only := next(iter(columns))) in scan.hashes:
        return scan.hashes.first(only, first) * row_hashing.column_factor(only)
    others = (scan.hashes.keys() & scan.hashed_columns) - set(columns)
    hashes = scan.row_hashes[:first].copy() if others else scan.row_hashes[:first]
    for name in others:
        own, factor = scan.hashes.first(name, first), row_hashing.column_factor(name)
        for start in range(0, len(hashes), _RUN):
            hashes[start : start + _RUN] -= own[start : start + _RUN] * factor
    return hashes


def has_equal_rows(scan: Scan, columns: Collection[str]) -> bool:
    """Whether two rows agree in these columns. It needs half the memory of finding them."""
    hashes = hashes_of(scan, columns)
    return len(repeated(hashes, in_place=not np.may_share_memory(hashes, scan.row_hashes))) > 0


def hash_texts(texts: Arrow) -> Hashes:
    """The hash of each id, given as canonical text. An empty or null one has the hash 0."""
    cells, hashes = Cells.of_bytes(TEXT, texts), np.empty(len(texts), np.uint64)
    # A run that fits the processor's cache is hashed much faster than the whole.
    for start in range(0, len(texts), _RUN):
        hashes[start : start + _RUN] = row_hashing.cell_hashes(cells.slice(start, start + _RUN))
    return hashes


def hash_strings(texts: Sequence[str]) -> Hashes:
    return hash_texts(buffers.strings(texts))


def joined_ids(texts: Sequence[Arrow]) -> Arrow:
    """The ids of A+B from the text of each column. They are joined by a unit separator, and null where any is empty."""
    is_whole = np.logical_and.reduce([buffers.lengths(text) > 0 for text in texts])
    separator = buffers.strings([ITEM_SEPARATOR])[0]
    joined = pc.binary_join_element_wise(*(text.cast(separator.type) for text in texts), separator)
    return buffers.masked(joined, is_whole)


def id_values(scan: Scan, name: str) -> Values:
    """The values of an id, which may be A+B."""
    if name not in scan.values:
        columns = [scan.values[column] for column in id_columns(name, scan.values)]
        texts = [buffers.take(column.text, column.spread(np.arange(len(column.cells)))) for column in columns]
        cells = Cells.of_bytes(TEXT, joined_ids(texts))
        scan.values[name] = Values(name, "text", [Kept(cells, np.arange(scan.rows))])
    return scan.values[name]


def id_hashes(values: Values) -> Hashes:
    """Each row's id hash, read-only. It is computed once, for the key's check, the ledger and matching."""
    if values not in _ID_HASHES:
        _ID_HASHES[values] = values.spread(hash_texts(values.text))
        _ID_HASHES[values].flags.writeable = False
    return _ID_HASHES[values]


def ids_of(values: Values) -> Array:
    """Each row's id, as text."""
    return values.spread(np.array(values.text.to_pylist(), object))


def check_key(scan: Scan, key: str) -> None:
    values = id_values(scan, key)
    hashes = id_hashes(values)
    in_play = np.ones(scan.rows, bool)
    in_play[scan.dropped] = False
    if len(empty := np.flatnonzero((hashes == 0) & in_play)):
        raise DataError(
            f"The key {quoted(key)} is missing in {counted(len(empty), 'row')} (first: row {empty[0]:,}). "
            f"Fill it in, or leave those rows out with {flag('drop_missing')}."
        )
    if len(again := repeated(hashes[in_play])):
        first: dict[str, int] = {}
        rows = np.flatnonzero(np.isin(hashes, again[:100], kind="sort") & in_play)
        for row, id in zip(rows.tolist(), ids_of(values)[rows], strict=True):
            if first.setdefault(id, row) != row:
                raise DataError(
                    f"The key {quoted(key)} is {quoted(id)} in rows {first[id]:,} and {row:,}. A key must identify "
                    f"one row; for an id that rows share, use {flag('group')}."
                )
