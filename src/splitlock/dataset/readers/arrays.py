"""NumPy's .npy and .npz files. Pickled objects are never loaded."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.readers.objects import from_array, table_of, table_of_array
from splitlock.dataset.readers.pieces import Piece, Reading, batch_rows, with_clean_names
from splitlock.dataset.sources.files import reading as guarded
from splitlock.errors import DataError
from splitlock.phrases import listed, quoted
from splitlock.rows import Array


def _table(values: Array | Mapping[str, Array]) -> list[Table]:
    if isinstance(values, Mapping):
        table = table_of({name: from_array(column) for name, column in values.items()})
    else:
        table = table_of_array(values)
    return [with_clean_names(table)]


def array_pieces(values: Array, where: str) -> Iterator[Piece]:
    if not values.ndim:
        raise DataError(f"{where} is a single value. Give an array with one item for each row.")
    step = batch_rows(len(values), 8 * values.size)
    for start in range(0, len(values), step):
        part = values[start : start + step]
        yield Piece(partial(_table, part), len(part), size=part.nbytes)


def common_length(lengths: Mapping[str, int | None], where: str) -> int:
    distinct = set(lengths.values())
    if len(distinct) != 1 or None in distinct:
        found = (f"{quoted(name)} has {'no rows' if size is None else size}" for name, size in lengths.items())
        raise DataError(
            f"The columns of {where} differ in length: {listed(found, len(lengths)) or 'there are none'}. "
            "Give arrays with one item for each row."
        )
    return distinct.pop() or 0


def read_npy(reading: Reading) -> Iterator[Piece]:
    file = reading.file
    with file.open() as stream:
        if file.is_remote:
            values = np.lib.format.read_array(stream, allow_pickle=False)
        else:
            values = np.asarray(np.lib.format.open_memmap(file.location, "r"))
    with guarded(file.location):
        yield from array_pieces(values, file.shown)


def read_npz(reading: Reading) -> Iterator[Piece]:
    with reading.file.open() as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        columns = {name: np.asarray(archive[name]) for name in archive.files}
    rows = common_length({name: len(a) if a.ndim else None for name, a in columns.items()}, reading.file.shown)
    step = batch_rows(rows, 8 * sum(column.size for column in columns.values()))
    for start in range(0, rows, step):
        part = {name: column[start : start + step] for name, column in columns.items()}
        yield Piece(partial(_table, part), min(step, rows - start), size=reading.file.size * step // rows)
