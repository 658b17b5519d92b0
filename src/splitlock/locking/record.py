"""The `dataset` block of a manifest: from data to it, and from it back to how the data is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from blake3 import blake3

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.byte_hash import listing_hash
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import check_key
from splitlock.identity.ledger import Ledger
from splitlock.identity.ledger_files import fits_layout_1, ledger_bytes
from splitlock.identity.marking import contents_of, ledger_from, marking_plan
from splitlock.locking.read_record import read_record
from splitlock.locking.roles import Roles, exact_names
from splitlock.locking.suspects import odd_rows
from splitlock.manifest.models import DatasetRecord
from splitlock.manifest.packing import PLAIN_UP_TO, pack_list, pack_splits
from splitlock.manifest.stored import StoredManifest, seal
from splitlock.manifest.text import Json
from splitlock.phrases import counted, flag, names
from splitlock.rows import Draw

_MOST_LISTED_FILES = 100


@dataclass
class LockedDataset:
    """A dataset that has been read for a new manifest."""

    scan: Scan
    lock: LockOptions
    roles: Roles
    notes: list[str] = field(default_factory=list)
    parts: Sequence[str] = ()
    """The part that each location stands for, if the locations are named."""


def open_dataset(data: Any, read: ReadOptions, lock: LockOptions, executor: Any) -> tuple[Dataset, LockOptions]:
    """The dataset, and `lock` with its columns spelled as the data spells them."""
    dataset = Dataset(Source(data, read, executor), read, ignored=lock.ignore, hashing=True)
    dataset.check_options_apply()
    ignore = tuple(dict.fromkeys(dataset.column(name, "ignore") for name in lock.ignore))
    for file in Identity.of_dataset(dataset, None).files:
        if {file.path, file.content} & set(ignore):
            raise DataError(f"A file is identified by its path and content. Take them out of {flag('ignore')}.")
    return dataset, exact_names(lock, dataset, ignore).model_copy(update={"ignore": ignore})


def lock_of(record: DatasetRecord, found: Scan) -> LockOptions:
    """How a manifest locked its data. A column that was added since must not drop more rows."""
    columns = [column.name for column in record.content.columns if column.name in found.columns]
    # Layout 1 does not say whether a folder's side file was asked for, so it counts as the default.
    is_old_folder = bool(Identity.of_record(record).files) and record.ledger is None
    has_grown = "*" in record.drop_missing and len(found.columns) > len(columns)
    is_default = record.ledger == "masked" or (is_old_folder and record.tracked)
    return LockOptions(
        key=record.key,
        ignore=tuple(record.ignore),
        drop_missing=tuple(columns if has_grown else record.drop_missing),
        track_rows=None if is_default else record.tracked is not None,
    )


def lock_dataset(
    dataset: Dataset, lock: LockOptions, roles: Roles, kinds: Mapping[str, str] | None = None
) -> LockedDataset:
    plan = ScanPlan(kinds or {}, dataset.spelling, frozenset(lock.ignore), frozenset(lock.drop_missing), orders=True)
    return checked_dataset(scan(dataset, marking_plan(roles.identity, roles.plan(dataset, plan))), lock, roles)


def checked_dataset(found: Scan, lock: LockOptions, roles: Roles) -> LockedDataset:
    """Refuse a scan that cannot be locked, and note what is odd in one that can."""
    dataset = found.dataset
    if len(found.dropped) == found.rows:
        raise DataError(
            f"All {found.rows:,} rows of {dataset.source.shown} are dropped. Narrow {flag('drop_missing')}."
        )
    if lock.key:
        check_key(found, lock.key)
    notes = [] if roles.identity.row_file else odd_rows(found)
    if found.blank_rows:
        notes.append(
            f"Dropped {counted(found.blank_rows, 'row')} with no values. Each keeps its position and is in no part."
        )
    if descriptions := dataset.source.descriptions:
        notes.append(
            f"Locked but in no part, as a description of the dataset: {names(descriptions)}. "
            f"{flag('glob', '*')} makes every file a sample."
        )
    return LockedDataset(found, lock, roles, notes)


def _content(found: Scan) -> Json:
    unused = () if len(found.dropped) else ("kept_order",)
    columns = [
        {"name": name, **{key: value for key, value in column._asdict().items() if key not in unused}}
        for name, column in found.columns.items()
    ]
    return {
        "digest": found.digest,
        "columns": columns,
        "unordered": row_hashing.unordered_digest(found.row_hashes),
        "ranges": "".join(row_hashing.range_digests(found.row_hashes, row_hashing.range_size(found.rows))),
    }


def _bytes(source: Source, are_listed: bool) -> Json:
    """The record of the files' bytes. Hashes that mask a side file are its secret, so then they are not listed."""
    hashes = source.hashed(sha256=True)
    listing = listing_hash(source.files, hashes)
    files = {"files": [found._asdict() for found in hashes]} if are_listed and len(hashes) <= _MOST_LISTED_FILES else {}
    return {
        "size": listing.size,
        "count": len(hashes),
        **files,
        "listing_blake3": listing.blake3,
        "listing_sha256": listing.sha256,
    }


def _ledger_files(locked: LockedDataset, ledger: Ledger | None) -> tuple[bytes | None, str | None, bytes | None]:
    """The side file, its kind if it has layout 2, and the ledger for the user's cache."""
    found, roles, identity, is_asked = locked.scan, locked.roles, locked.roles.identity, locked.lock.track_rows
    if not (is_asked or identity.key or identity.files):
        return None, None, None
    groups = [columns for columns in roles.groups if columns[0] not in roles.arrays]
    ledger = ledger or ledger_from(found, identity, groups, roles.telling_columns(found))
    cached = None if is_asked else ledger_bytes(replace(ledger, paths=None), [])
    if is_asked is False or not (is_asked or identity.files):
        return None, None, cached
    side_file = ledger_bytes(ledger, contents_of(found, identity), is_masked=not is_asked)
    return side_file, None if fits_layout_1(ledger) else "open" if is_asked else "masked", cached


def seal_splits(
    locked: LockedDataset,
    strategy: Json,
    seed: int,
    origin: Json,
    draws: list[Draw],
    *,
    plain: bool = False,
    features: Sequence[str] = (),
    packed: list[Json] | None = None,
    ledger: Ledger | None = None,
) -> StoredManifest:
    """The manifest of these draws. An update passes its own `ledger`, and the draws already `packed`."""
    found, lock, source = locked.scan, locked.lock, locked.scan.dataset.source
    identity = locked.roles.identity
    side_file, layout, cached = _ledger_files(locked, ledger)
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
        "ledger": layout,
        "bytes": source.files and _bytes(source, are_listed=not (side_file and identity.files)),
    }
    dataset = {
        "rows": found.rows,
        "read": read_record(found.dataset),
        **{name: value for name, value in optional.items() if value},
        "content": _content(found),
    }
    splits = packed or pack_splits(draws, found.rows, found.dropped, plain)
    return seal(
        {"strategy": strategy, "seed": seed, "origin": origin, "dataset": dataset, "splits": splits}, side_file, cached
    )
