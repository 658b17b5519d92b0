"""The `dataset` block of a manifest: from data to it, and from it back to how the data is read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from blake3 import blake3

from splitlock.dataset import mixing
from splitlock.dataset.byte_hash import listing_hash
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.scan import Scan, scan
from splitlock.dataset.source import Source
from splitlock.dataset.tally import Plan
from splitlock.drawing.identity import check_key, tracked_of
from splitlock.drawing.roles import Roles, exact_names
from splitlock.drawing.suspects import odd_rows
from splitlock.errors import DataError
from splitlock.manifest.models import Dataset as Record
from splitlock.manifest.packing import PLAIN_UP_TO, pack_list, pack_splits
from splitlock.manifest.stored import Stored, seal
from splitlock.manifest.text import Json
from splitlock.phrases import counted
from splitlock.rows import Draw

_MOST_LISTED_FILES = 100


@dataclass
class Locked:
    """A dataset that has been read for a new manifest."""

    scan: Scan
    lock: LockOptions
    notes: list[str] = field(default_factory=list)
    parts: Sequence[str] = ()
    """The part that each location stands for, if the locations are named."""


def open_dataset(data: Any, read: ReadOptions, lock: LockOptions, executor: Any) -> tuple[Dataset, LockOptions]:
    """The dataset, and `lock` with its columns spelled as the data spells them."""
    dataset = Dataset(Source(data, read, executor), read, ignored=lock.ignore, hashing=True)
    dataset.check_options_apply()
    ignore = tuple(dict.fromkeys(dataset.column(name, "ignore") for name in lock.ignore))
    if dataset.source.is_folder and {"path", "content"} & set(ignore):
        raise DataError("A file is identified by its path and content. Take them out of --ignore.")
    names = exact_names({"key": lock.key, "drop_missing": lock.drop_missing}, dataset, ignore)
    return dataset, lock.model_copy(update={**names, "ignore": ignore})


def lock_of(record: Record, found: Scan) -> LockOptions:
    """How a manifest locked its data. A column that was added since must not drop more rows."""
    columns = [column.name for column in record.content.columns if column.name in found.columns]
    has_grown = "*" in record.drop_missing and len(found.columns) > len(columns)
    return LockOptions(
        key=record.key,
        ignore=tuple(record.ignore),
        drop_missing=tuple(columns if has_grown else record.drop_missing),
        track_rows=record.tracked is not None,
    )


def lock_dataset(dataset: Dataset, lock: LockOptions, roles: Roles, kinds: Mapping[str, str] | None = None) -> Locked:
    plan = Plan(kinds or {}, dataset.spelling, frozenset(lock.ignore), frozenset(lock.drop_missing), orders=True)
    found = scan(dataset, roles.plan(plan, dataset.source.is_folder))
    if len(found.dropped) == found.rows:
        raise DataError(f"All {found.rows:,} rows of {dataset.source.shown} are dropped. Narrow --drop-missing.")
    if lock.key:
        check_key(found, lock.key)
    notes = [] if dataset.source.is_folder else odd_rows(found)
    if found.blank_rows:
        notes.append(
            f"Dropped {counted(found.blank_rows, 'row')} with no values. Each keeps its position and is in no part."
        )
    return Locked(found, lock, notes)


def _content(found: Scan) -> Json:
    columns = []
    for name, column in found.columns.items():
        entry = {
            "name": name,
            "kind": column.kind,
            "missing": column.missing,
            "digest": column.digest,
            "order": column.order,
        }
        columns.append(entry | {"kept_order": column.kept_order} if len(found.dropped) else entry)
    return {
        "digest": found.digest,
        "columns": columns,
        "unordered": unordered_digest(found),
        "ranges": "".join(mixing.range_digests(found.row_hashes, mixing.range_size(found.rows))),
    }


def unordered_digest(found: Scan) -> str:
    # Mixed once more: a plain sum would not notice two rows trading one cell.
    slices = np.array_split(found.row_hashes, 1 + found.rows // 65536)
    return f"{sum(int(mixing.mix(part.copy()).sum()) for part in slices) % mixing.MODULUS:016x}"


def _bytes(source: Source) -> Json:
    hashes = source.hashed(sha256=True)
    listing = listing_hash(source.files, hashes)
    files = {"files": [found._asdict() for found in hashes]} if len(hashes) <= _MOST_LISTED_FILES else {}
    return {
        "size": listing.size,
        "count": len(hashes),
        **files,
        "listing_blake3": listing.blake3,
        "listing_sha256": listing.sha256,
    }


def _read(dataset: Dataset) -> Json:
    found = {"format": dataset.formats[0]} if len(set(dataset.formats)) == 1 else {}
    return {**found, **({"sep": dataset.sep} if dataset.sep else {}), **dataset.options.recorded()}


def seal_splits(
    locked: Locked,
    strategy: Json,
    seed: int,
    origin: Json,
    draws: list[Draw],
    *,
    plain: bool = False,
    features: Sequence[str] = (),
    unchanged: list[Json] | None = None,
) -> Stored:
    """`unchanged` is the draws in the form that an earlier manifest already gave them."""
    found, lock, source = locked.scan, locked.lock, locked.scan.dataset.source
    is_tracked = source.is_folder if lock.track_rows is None else lock.track_rows
    side_file = tracked_of(found, lock.key).to_bytes() if is_tracked else None
    is_small = plain or found.rows <= PLAIN_UP_TO
    optional = {
        "key": lock.key,
        "ignore": list(lock.ignore),
        "drop_missing": list(lock.drop_missing),
        "dropped": found.dropped.tolist() if is_small else pack_list(found.dropped, found.rows),
        "sources": [
            {"part": part, "rows": rows} for part, rows in zip(locked.parts, found.rows_by_location, strict=False)
        ],
        "features": list(features),
        "tracked": side_file and blake3(side_file).hexdigest(),
        "bytes": source.files and _bytes(source),
    }
    dataset = {
        "rows": found.rows,
        "read": _read(found.dataset),
        **{name: value for name, value in optional.items() if value},
        "content": _content(found),
    }
    splits = unchanged or pack_splits(draws, found.rows, found.dropped, plain)
    return seal(
        {"strategy": strategy, "seed": seed, "origin": origin, "dataset": dataset, "splits": splits},
        side_file,
    )
