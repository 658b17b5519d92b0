"""Refusing a frame whose rows were sorted or shuffled since it was read."""

from collections.abc import Callable, Mapping
from itertools import permutations
from operator import mul
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.columns import find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.cells import NUMBER, Cells
from splitlock.dataset.canonical.encoding import Spelling, encode, own_kind, simplified
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.readers.memory import column_of, columns_of, converting
from splitlock.errors import DataError, VerificationError
from splitlock.loader.profile import Profile
from splitlock.manifest.models import DatasetRecord
from splitlock.phrases import names
from splitlock.rows import Hashes, repeated

Profiles = Callable[[bool], Mapping[str, Profile]]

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
        hashes[start : start + _STEP] = row_hashing.coarse_hashes(encode(part, kind, spelling))
        if not start:
            part = simplified(part[:1000])
            is_plain = part.null_count < len(part) and not pa.types.is_union(part.type)
            first = encode(part, own_kind(part) if is_plain and kind == "text" else kind, spelling)
    return hashes, first


def _all_distinct(hashes: Hashes) -> bool:
    return not len(repeated(hashes[:4096])) and not len(repeated(hashes))


def _is_relabelled(hashes: Hashes, recorded: str) -> bool:
    """Whether classes of equal size traded names, which keeps a column's values and not their order."""
    values = np.unique(hashes[:4096])
    # Classes that come in one run each look the same relabelled as sorted.
    if len(values) > _MOST_RELABELLED or np.count_nonzero(hashes[1:] != hashes[:-1]) < len(values):
        return False
    places = [row_hashing.sequence_sum((hashes == value).astype(np.uint64)) for value in values]
    totals = (sum(map(mul, renamed, places)) % row_hashing.MODULUS for renamed in permutations(values.tolist()))
    return any(total >> 32 == int(recorded[8:], 16) for total in totals)


def _varying_within_ties(moved: dict[str, Hashes], in_order: Hashes) -> dict[str, Hashes]:
    """Rows can only have traded places with rows that the unchanged columns do not tell apart."""
    order = np.argsort(in_order)
    tied = in_order[order[1:]] == in_order[order[:-1]]
    return {name: hashes for name, hashes in moved.items() if (hashes[order[1:]] != hashes[order[:-1]])[tied].any()}


def _holds_other_rows(differing: Mapping[str, tuple[Hashes, bool]], profiles: Mapping[str, Profile]) -> bool:
    """Given columns that add up to other values, and whether each is still text."""
    texts = strays = 0
    for name in differing.keys() & profiles.keys():
        hashes, is_text = differing[name]
        if profiles[name].is_untransformed(sample := profiles[name].sample_of(hashes)):
            texts, strays = texts + is_text, max(strays, profiles[name].strays(sample))
    # Filling gaps changes the amounts of a column of numbers, and may hit on a value of another row.
    return texts > 1 or strays > 2


def check_order(
    record: DatasetRecord, data: Any, orders: Mapping[str, str | None], profiles: Profiles, remedy: str
) -> None:
    """`orders` is what each column's hashes must add up to. The same values in another order give a sort away.

    `profiles` is asked only when no column is unchanged, and told whether that already looks like other rows.
    """
    held = columns_of(data) or {}
    missing = record.read.get("missing")
    spelling = Spelling(missing=tuple(missing) if isinstance(missing, list) else ())
    in_order: Hashes | None = None
    moved: dict[str, Hashes] = {}
    differing: dict[str, tuple[Hashes, bool]] = {}
    confirmed = 0
    for name, kind in sorted(record.content.kinds.items(), key=lambda column: column[1] not in _CHEAP_KINDS):
        values, recorded = held.get(find_column(name, held) or ""), orders.get(name)
        if values is None or recorded is None:
            continue
        try:
            with converting():
                hashes, first = _hashes(values, kind, spelling)
        except DataError:
            continue
        found = row_hashing.Order(hashes).hex()
        # A constant is in order whatever happened, and so is a row number that was made again after a shuffle.
        if found == recorded and not first.counts_up() and hashes.min() < hashes.max():
            hashes *= row_hashing.column_factor(name)
            in_order = hashes if in_order is None else np.add(in_order, hashes, out=hashes)
            confirmed += 1
            # Unchanged columns that tell all rows apart leave no room for a reordering.
            if confirmed.bit_count() == 1 and not moved and _all_distinct(in_order):
                return
        elif found[:8] != recorded[:8]:
            is_text = kind in ("text", "time") and bool(first.tags.any()) and not (first.tags == NUMBER).any()
            if not confirmed and len(differing) < (16 if is_text else 8):
                differing[name] = hashes[:: 1 + len(hashes) // _STEP // 16].copy(), is_text
        elif found != recorded and len(moved) < 3 and not _is_relabelled(hashes, recorded):
            moved[name] = hashes
    if moved and in_order is not None:
        moved = _varying_within_ties(moved, in_order)
    if moved:
        verb = "holds" if len(moved) == 1 else "hold"
        problem = (
            f"was sorted or shuffled after reading: {names(list(moved))} {verb} the locked values in another order"
        )
    elif not confirmed and _holds_other_rows(differing, profiles(sum(text for _, text in differing.values()) > 1)):
        problem = f"has other rows than those locked, by the values of {names(list(differing), 3)}"
    else:
        return
    raise VerificationError(f"The data {problem}, so positions would give other rows. {remedy}")
