"""Refusing a frame whose rows were sorted or shuffled since it was read."""

from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.dataset import buffers, mixing
from splitlock.dataset.cells import NUMBER
from splitlock.dataset.encoding import Spelling, encode
from splitlock.dataset.readers.memory import column_of, columns_of
from splitlock.errors import DataError, VerificationError
from splitlock.manifest.models import Dataset as Record
from splitlock.phrases import names
from splitlock.rows import Hashes

_STEP = 1 << 16
_CHEAP_KINDS = ("number", "float32", "time")


def _hashes(values: Any, kind: str, spelling: Spelling) -> tuple[Hashes, bool]:
    """A column's coarse hashes, and whether it just counts up."""
    column = column_of(values)
    hashes = np.empty(len(column), np.uint64)
    is_counter = False
    for start in range(0, len(column), _STEP):
        part = column.slice(start, _STEP)
        cells = encode(buffers.whole(part) if isinstance(part, pa.ChunkedArray) else part, kind, spelling)
        hashes[start : start + _STEP] = mixing.coarse_hashes(cells)
        if not start:
            is_counter = bool((cells.tags == NUMBER).all() and (np.diff(cells.words.view(np.float64)) == 1).all())
    return hashes, is_counter


def _all_distinct(hashes: Hashes) -> bool:
    for part in (hashes[:4096], hashes):
        ordered = np.sort(part)
        if (ordered[1:] == ordered[:-1]).any():
            return False
    return True


def check_order(record: Record, data: Any, without_dropped: bool) -> None:
    """A column that holds its recorded values in another order gives a reordering away."""
    held = columns_of(data) or {}
    held = {name.casefold(): values for name, values in held.items()} | held
    missing = record.read.get("missing")
    spelling = Spelling(missing=tuple(missing) if isinstance(missing, list) else ())
    in_order: Hashes | None = None
    moved: dict[str, Hashes] = {}
    confirmed = 0
    for column in sorted(record.content.columns, key=lambda column: column.kind not in _CHEAP_KINDS):
        values = held.get(column.name, held.get(column.name.casefold()))
        recorded = column.kept_order if without_dropped else column.order
        if values is None or recorded is None:
            continue
        try:
            hashes, is_counter = _hashes(values, column.kind, spelling)
        except (DataError, pa.ArrowException):
            continue
        found = mixing.Order(hashes).hex()
        # A row number that was made again after a shuffle is in order, and proves nothing.
        if found == recorded and not is_counter:
            hashes *= mixing.column_factor(column.name)
            in_order = hashes if in_order is None else np.add(in_order, hashes, out=hashes)
            confirmed += 1
            # Unchanged columns that tell all rows apart leave no room for a reordering.
            if confirmed.bit_count() == 1 and not moved and _all_distinct(in_order):
                return
        elif found != recorded and found[:8] == recorded[:8] and len(moved) < 3:
            moved[column.name] = hashes
    if moved and in_order is not None:
        # Rows can only have traded places with rows that the unchanged columns do not tell apart. If those
        # agree in the other columns too, it is the values that changed: labels 0 and 1 swapped, say.
        order = np.argsort(in_order)
        tied = in_order[order[1:]] == in_order[order[:-1]]
        moved = {
            name: hashes for name, hashes in moved.items() if (hashes[order[1:]] != hashes[order[:-1]])[tied].any()
        }
    if moved:
        raise VerificationError(
            f"The data was sorted or shuffled after reading: {names(list(moved))} "
            f"{'holds' if len(moved) == 1 else 'hold'} the locked values in another order, so positions would "
            "give other rows. Take the part first, and reorder it afterwards."
        )
