"""The ids and hashes by which rows are recognised."""

from collections.abc import Collection, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc

from splitlock.columns import id_columns
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.cells import TEXT, Cells
from splitlock.dataset.canonical.values import ITEM_SEPARATOR, Kept, Values
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.errors import DataError
from splitlock.phrases import counted, flag, quoted
from splitlock.rows import Array, Hashes, repeated

_RUN = 1 << 15
_ID_HASHES: WeakKeyDictionary[Values, Hashes] = WeakKeyDictionary()


def hashes_of(scan: Scan, columns: Collection[str]) -> Hashes:
    """Each row's hash in these columns. The scan must have kept the hashes of these, or else of all others."""
    if len(columns) == 1 and (only := next(iter(columns))) in scan.hashes:
        return scan.hashes[only] * row_hashing.column_factor(only)
    hashes = scan.row_hashes
    for name in (scan.hashes.keys() & scan.hashed_columns) - set(columns):
        hashes = hashes - scan.hashes[name] * row_hashing.column_factor(name)
    return hashes


def text_hashes(texts: Sequence[str]) -> Hashes:
    return row_hashing.cell_hashes(Cells.of_bytes(TEXT, buffers.strings(texts)))


def id_values(scan: Scan, name: str) -> Values:
    """The values of an id. Those of A+B are joined by a unit separator, and are missing where any column is."""
    if name not in scan.values:
        columns = [scan.values[column] for column in id_columns(name, scan.values)]
        texts = [buffers.take(column.text, column.spread(np.arange(len(column.cells)))) for column in columns]
        is_whole = np.logical_and.reduce([np.diff(buffers.to_bytes(text)[0]) > 0 for text in texts])
        separator = buffers.strings([ITEM_SEPARATOR])[0]
        joined = pc.binary_join_element_wise(*(text.cast(separator.type) for text in texts), separator)
        rows = np.arange(scan.rows)
        scan.values[name] = Values(
            name, "text", [Kept(Cells.of_bytes(TEXT, buffers.take(joined, rows, is_whole)), rows)]
        )
    return scan.values[name]


def id_hashes(values: Values) -> Hashes:
    """Each row's id hash, read-only. It is computed once, for the key's check, the ledger and matching."""
    if values not in _ID_HASHES:
        cells = Cells.of_bytes(TEXT, values.text)
        # A run that fits the processor's cache is hashed much faster than the whole.
        runs = [row_hashing.cell_hashes(cells.slice(start, start + _RUN)) for start in range(0, len(cells), _RUN)]
        _ID_HASHES[values] = values.spread(np.concatenate(runs))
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
