"""What makes a row the same row, and two rows copies of each other."""

from collections.abc import Iterable

import numpy as np

from splitlock.dataset import mixing
from splitlock.dataset.cells import TEXT, Cells
from splitlock.dataset.scan import Scan
from splitlock.dataset.values import Values
from splitlock.errors import DataError
from splitlock.manifest.tracking import Tracked, mask_paths
from splitlock.phrases import counted, quoted
from splitlock.rows import Array, Hashes, Indices, repeated


def value_hashes(scan: Scan, without: Iterable[str | None]) -> Hashes:
    """Each row's hash without some columns; each file's by its bytes alone."""
    if scan.dataset.source.is_folder:
        return scan.hashes["content"]
    hashes = scan.row_hashes
    for name in set(without):
        if name is not None:
            hashes = hashes - scan.hashes[name] * mixing.column_factor(name)
    return hashes


def id_hashes(values: Values) -> Hashes:
    return values.spread(mixing.cell_hashes(Cells.of_bytes(TEXT, values.text)))


def ids_of(values: Values) -> Array:
    """Each row's id, as text."""
    return values.spread(np.array(values.text.to_pylist(), object))


def copies(hashes: Hashes) -> Indices | None:
    """For each row, the number of its set of identical rows, or -1. None if no row has a copy."""
    again = repeated(hashes)
    again = again[again != 0]
    if not len(again):
        return None
    # Most rows are ruled out by their low bits, which is far cheaper than a search.
    bits = min(26, len(again).bit_length() + 6)
    sieve = np.zeros(1 << bits, bool)
    sieve[(again & ((1 << bits) - 1)).view(np.int64)] = True
    rows = np.flatnonzero(sieve[(hashes & ((1 << bits) - 1)).view(np.int64)])
    rows = rows[np.argsort(hashes[rows])]
    places = np.searchsorted(again, hashes[rows]).clip(max=len(again) - 1)
    numbers = np.full(len(hashes), -1, np.int32)
    numbers[rows] = np.where(again[places] == hashes[rows], places, -1)
    return numbers  # type: ignore[return-value]


def check_key(scan: Scan, key: str) -> None:
    values = scan.values[key]
    hashes = id_hashes(values)
    in_play = np.ones(scan.rows, bool)
    in_play[scan.dropped] = False
    if len(empty := np.flatnonzero((hashes == 0) & in_play)):
        raise DataError(
            f"The key {quoted(key)} is missing in {counted(len(empty), 'row')} (first: row {empty[0]:,}). "
            "Fill it in, or leave those rows out with --drop-missing."
        )
    if len(again := repeated(hashes[in_play])):
        first: dict[str, int] = {}
        rows = np.flatnonzero(np.isin(hashes, again[:100], kind="sort") & in_play)
        for row, id in zip(rows.tolist(), ids_of(values)[rows], strict=True):
            if first.setdefault(id, row) != row:
                raise DataError(
                    f"The key {quoted(key)} is {quoted(id)} in rows {first[id]:,} and {row:,}. A key must identify "
                    "one row; for an id that rows share, use --group."
                )


def paths_and_contents(scan: Scan) -> tuple[list[str], list[str]]:
    source = scan.dataset.source
    return [file.name for file in source.files], [found.blake3 for found in source.hashed(False)]


def tracked_of(scan: Scan, key: str | None) -> Tracked:
    if not scan.dataset.source.is_folder:
        return Tracked(value_hashes(scan, [key]), id_hashes(scan.values[key]) if key else None)
    keys = id_hashes(scan.values[key or "path"])
    return Tracked(value_hashes(scan, []), keys, mask_paths(*paths_and_contents(scan)))
