"""Refusing a frame whose rows were sorted or shuffled since it was read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import permutations
from operator import mul
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.checks.rereading import plan_for
from splitlock.dataset import buffers, mixing
from splitlock.dataset.cells import NUMBER, Cells
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.encoding import Spelling, encode, own_kind, simplified
from splitlock.dataset.readers.memory import column_of, columns_of, converting
from splitlock.dataset.scan import scan
from splitlock.errors import DataError, VerificationError
from splitlock.manifest.models import Dataset as Record
from splitlock.phrases import names
from splitlock.rows import Hashes, Indices, repeated

_MOST_RELABELLED = 7
_STEP = 1 << 16
_CHEAP_KINDS = ("number", "float32", "time")


def _hashes(values: Any, kind: str, spelling: Spelling) -> tuple[Hashes, Cells]:
    """A column's coarse hashes, and its first cells."""
    column = column_of(values)
    hashes, first = np.empty(len(column), np.uint64), Cells.missing(0)
    for start in range(0, len(column), _STEP):
        part = column.slice(start, _STEP)
        part = buffers.whole(part) if isinstance(part, pa.ChunkedArray) else part
        hashes[start : start + _STEP] = mixing.coarse_hashes(encode(part, kind, spelling))
        if not start:
            part = simplified(part[:1000])
            is_plain = part.null_count < len(part) and not pa.types.is_union(part.type)
            first = encode(part, own_kind(part) if is_plain and kind == "text" else kind, spelling)
    return hashes, first


def _counts_up(cells: Cells) -> bool:
    return bool((cells.tags == NUMBER).all() and (np.diff(cells.words.view(np.float64)) == 1).all())


def _all_distinct(hashes: Hashes) -> bool:
    return not len(repeated(hashes[:4096])) and not len(repeated(hashes))


def _is_relabelled(hashes: Hashes, recorded: str) -> bool:
    """Whether classes of equal size traded names, which keeps a column's values and not their order."""
    values = np.unique(hashes[:4096])
    # Classes that come in one run each look the same relabelled as sorted.
    if len(values) > _MOST_RELABELLED or np.count_nonzero(hashes[1:] != hashes[:-1]) < len(values):
        return False
    places = [mixing.sequence_sum((hashes == value).astype(np.uint64)) for value in values]
    totals = (sum(map(mul, renamed, places)) % mixing.MODULUS for renamed in permutations(values.tolist()))
    return any(total >> 32 == int(recorded[8:], 16) for total in totals)


def _varying_within_ties(moved: dict[str, Hashes], in_order: Hashes) -> dict[str, Hashes]:
    """Rows can only have traded places with rows that the unchanged columns do not tell apart."""
    order = np.argsort(in_order)
    tied = in_order[order[1:]] == in_order[order[:-1]]
    return {name: hashes for name, hashes in moved.items() if (hashes[order[1:]] != hashes[order[:-1]])[tied].any()}


def check_order(record: Record, data: Any, orders: Mapping[str, str | None], remedy: str) -> None:
    """`orders` is what each column's hashes must add up to. The same values in another order give a sort away."""
    held = columns_of(data) or {}
    held = {name.casefold(): values for name, values in held.items()} | held
    missing = record.read.get("missing")
    spelling = Spelling(missing=tuple(missing) if isinstance(missing, list) else ())
    in_order: Hashes | None = None
    moved: dict[str, Hashes] = {}
    other_text: list[str] = []
    confirmed = compared = 0
    for name, kind in sorted(record.content.kinds.items(), key=lambda column: column[1] not in _CHEAP_KINDS):
        values, recorded = held.get(name, held.get(name.casefold())), orders.get(name)
        if values is None or recorded is None:
            continue
        try:
            with converting():
                hashes, first = _hashes(values, kind, spelling)
        except DataError:
            continue
        found = mixing.Order(hashes).hex()
        compared += 1
        # A row number that was made again after a shuffle is in order, and proves nothing.
        if found == recorded and not _counts_up(first):
            hashes *= mixing.column_factor(name)
            in_order = hashes if in_order is None else np.add(in_order, hashes, out=hashes)
            confirmed += 1
            # Unchanged columns that tell all rows apart leave no room for a reordering.
            if confirmed.bit_count() == 1 and not moved and _all_distinct(in_order):
                return
        elif found[:8] != recorded[:8]:
            if kind in ("text", "time") and first.tags.any() and not (first.tags == NUMBER).any():
                other_text.append(name)
        elif found != recorded and len(moved) < 3 and not _is_relabelled(hashes, recorded):
            moved[name] = hashes
    if moved := moved if in_order is None or not moved else _varying_within_ties(moved, in_order):
        verb = "holds" if len(moved) == 1 else "hold"
        problem = (
            f"was sorted or shuffled after reading: {names(list(moved))} {verb} the locked values in another order"
        )
    elif not confirmed and compared > 2 and len(other_text) > 1:
        # Encoding and scaling leave numbers. Text that is still text, in other amounts, is other rows.
        problem = f"has other rows than those locked: no column has the locked values, not even {names(other_text, 3)}"
    else:
        return
    raise VerificationError(f"The data {problem}, so positions would give other rows. {remedy}")


@dataclass(frozen=True)
class _OrderOf:
    rows: Indices

    def __call__(self, cells: Mapping[str, Cells], _: object, start: int) -> tuple[int, dict[str, mixing.Order]]:
        first, last = np.searchsorted(self.rows, [start, start + len(next(iter(cells.values())))]).tolist()
        rows = self.rows[first:last] - start
        return first, {name: mixing.Order(mixing.coarse_hashes(column)[rows]) for name, column in cells.items()}


def orders_of(record: Record, dataset: Dataset, rows: Indices) -> dict[str, str]:
    """What `check_order` needs for some of the rows, which takes a pass over the dataset."""
    totals: dict[str, mixing.Order] = defaultdict(mixing.Order)
    for first, orders in scan(dataset, replace(plan_for(record, dataset), observer=_OrderOf(rows))).observed:
        for name, order in orders.items():
            totals[name].add(order, first)
    return {name: total.hex() for name, total in totals.items()}
