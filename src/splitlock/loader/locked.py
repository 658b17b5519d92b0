"""The locked dataset, as far as selecting rows needs it: ids, paths and columns, each read once and on demand."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.columns import column_holding, id_columns
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.canonical.encoding import Spelling
from splitlock.dataset.canonical.values import Values
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint import row_hashing
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.fingerprint.worker import Observer, ScanPlan
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.byte_hash import FileHash
from splitlock.dataset.sources.named_files import NamedFiles
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError, OptionError, SplitlockError, VerificationError
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import id_hashes, id_values
from splitlock.identity.ledger_files import ledger_of
from splitlock.identity.lookup import IdLookup, PathLookup, group_ids
from splitlock.loader.evidence.vectors import ORDINAL_KINDS, Vector, floats_of
from splitlock.loader.given import at_both_ends
from splitlock.locking.rereading import reread, unchanged_columns
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import names
from splitlock.rows import Array, Hashes, Indices, complement

# These bound the memory that the columns take: of a wider dataset, those at both ends are compared.
_MOST_COLUMNS = 128
_MOST_CELLS = 100_000_000


class Reachable(Protocol):
    """The way to a manifest's data."""

    stored: StoredManifest

    @property
    def is_checked(self) -> bool: ...
    @property
    def memory(self) -> Any: ...
    def at_hand(self) -> tuple[Source, ReadOptions] | None: ...
    def checked_source(self) -> Source: ...


class _UnreadFiles(NamedFiles):
    """Stands in for the files that rows name, in a pass that needs none of their contents."""

    def contents(self, folder: str, names: Iterable[str]) -> tuple[dict[str, str], dict[str, DataError]]:
        return {}, {}


@dataclass(frozen=True)
class _Converter:
    """Turns each column of a batch into an array."""

    kinds: Mapping[str, str]
    as_hashes: bool

    def __call__(self, cells: Mapping[str, Cells], _hashes: object, _start: int) -> dict[str, Array]:
        return {
            name: row_hashing.coarse_hashes(column) if self.as_hashes else floats_of(column, self.kinds[name])
            for name, column in cells.items()
        }


def _ending_numbers(ids: Values) -> Array | None:
    """The number that each row's id ends in, or -1. None if no id ends in one."""
    endings = pc.struct_field(pc.extract_regex(ids.text, "(?P<number>[0-9]{1,15})$"), "number")
    if endings.null_count == len(endings):
        return None
    numbers = buffers.to_numpy(endings.cast(pa.float64()), np.float64)
    return ids.spread(np.where(buffers.validity(endings), numbers, -1))


class LockedData:
    """A column counts only if its digest is the recorded one, so nothing here rests on an earlier check."""

    def __init__(self, access: Reachable) -> None:
        self._access = access
        self.record = record = access.stored.document.dataset
        self.dropped = access.stored.splits.excluded
        self.identity = Identity.of_record(record)
        self.kinds = record.content.kinds
        missing, decimal = record.read.get("missing"), record.read.get("decimal")
        self.spelling = Spelling(
            decimal if isinstance(decimal, str) else None, tuple(missing) if isinstance(missing, list) else ()
        )
        self._columns: dict[str, Vector] | None = None
        self._was_checked = False
        self._ids: dict[str, IdLookup] = {}
        self._id_numbers: dict[str, Array | None] = {}
        self._paths: dict[str, PathLookup] = {}
        self._locations: dict[str, list[str]] = {}

    @cached_property
    def in_play(self) -> Indices:
        return complement(self.record.rows, [self.dropped])

    @property
    def is_in_memory(self) -> bool:
        return self._access.memory is not None

    def had_index(self, index: Array, rows: Indices | None) -> bool:
        """Whether the frame that was locked had this index, which then says nothing of a reordering since."""
        frame = self._access.memory
        if framework_of(frame) != "pandas" or len(frame) != self.record.rows:
            return False
        return np.array_equal(frame.index if rows is None else frame.index[rows], index)

    def recorded_orders(self, rows: Indices | None) -> dict[str, str]:
        """The manifest has orders for all rows, and for the rows in play."""
        if rows is not None and not np.array_equal(rows, self.in_play):
            return {}
        is_short = rows is not None and len(self.dropped) > 0
        orders = {
            column.name: column.kept_order if is_short else column.order for column in self.record.content.columns
        }
        return {name: order for name, order in orders.items() if order}

    def _scan(
        self, names: Collection[str], keep: Collection[str] = (), observer: Observer | None = None
    ) -> Scan | None:
        """A pass over these locked columns alone. None where the dataset is not at hand."""
        if (found := self._access.at_hand()) is None:
            return None
        source, options = found
        if self.identity.files and not any(file.content in names for file in self.identity.files):
            # Only the columns of contents need the samples to be read, which could take hours.
            source = copy.copy(source)
            source.hashes = [known or FileHash(0, "", "") for known in source.hashes]
            source.named_files = _UnreadFiles(None)

        def narrowed(dataset: Dataset, plan: ScanPlan) -> ScanPlan:
            return replace(
                plan,
                ignore=plan.ignore | ({*dataset.names, *self.kinds} - set(names)),
                identity=frozenset(names),
                keep=frozenset(keep),
                keep_hashes=frozenset(),
                drop_missing=frozenset(),
                digests_only=True,
                observer=observer,
            )

        scan = reread(self.record, source, options, narrowed)
        return scan if scan.rows == self.record.rows else None

    def _converted(self, as_hashes: bool) -> dict[str, Array]:
        contents = {file.content for file in self.identity.files}
        names = [name for name in self.kinds if name not in contents]
        most = min(_MOST_COLUMNS, max(8, _MOST_CELLS // self.record.rows))
        names = at_both_ends(names, most, most - most // 2)
        with suppress(SplitlockError):
            if (scan := self._scan(names, observer=_Converter(self.kinds, as_hashes))) is not None:
                batches = scan.observed
                return {
                    name: np.concatenate([batch.pop(name) for batch in batches])
                    for name in unchanged_columns(self.record, scan)
                    if all(name in batch for batch in batches)
                }
        return {}

    def columns(self) -> dict[str, Vector]:
        """The locked columns that can be had, which are none without the dataset."""
        # Data that was not there, or had changed, is tried again only once it has passed a check.
        if self._columns is None or (not self._columns and self._access.is_checked > self._was_checked):
            self._was_checked = self._access.is_checked
            self._columns = {
                name: Vector(name, values, self.kinds[name] in ORDINAL_KINDS)
                for name, values in self._converted(as_hashes=False).items()
            }
        return self._columns

    def column_hashes(self) -> dict[str, Hashes]:
        """For the same columns, the hash of each value, from which the manifest's orders were made."""
        return self._converted(as_hashes=True)

    def id_numbers(self, name: str) -> Array | None:
        """For each row, the number that its id is, or that a text id ends in. None if there is none to be had."""
        if (column := self.columns().get(name)) is not None and column.is_ordinal:
            return column.values
        if name not in self._id_numbers and (scan := self._verified_scan([name])) is not None:
            self._id_numbers[name] = _ending_numbers(scan.values[name])
        return self._id_numbers.get(name)

    def orders_of(self, rows: Indices | None) -> dict[str, str]:
        """What the manifest would have recorded for these rows."""
        return {
            name: row_hashing.Order.of(hashes if rows is None else hashes[rows]).hex()
            for name, hashes in self.column_hashes().items()
        }

    def _verified_scan(self, columns: Collection[str]) -> Scan | None:
        """A pass that keeps these columns or nested fields, if they are as they were locked."""
        holders = {column_holding(column, self.kinds) for column in columns}
        with suppress(SplitlockError):
            scan = self._scan(holders, keep=columns)
            if scan is not None and holders <= set(unchanged_columns(self.record, scan)):
                return scan
        return None

    def _required_scan(self, columns: Collection[str]) -> Scan:
        """Like `_verified_scan`, but it looks for the dataset where the manifest says, and raises if it fails."""
        self._access.checked_source()
        if (scan := self._verified_scan(columns)) is None:
            raise VerificationError(f"The dataset has changed in {names(list(columns))} since it was checked.")
        return scan

    def ids(self, name: str) -> IdLookup:
        """The ids in a column, or in the columns A+B. Raises if there is no way to them."""
        if name not in self._ids:
            self._ids[name] = IdLookup(self._id_hashes(name), self.dropped)
        return self._ids[name]

    def _id_hashes(self, name: str) -> Hashes:
        """The ledger costs no pass over the data, so it comes first where the data was not checked anyway."""
        columns = id_columns(name, self.kinds)
        scan = self._verified_scan(columns) if self._access.is_checked else None
        if scan is None and (hashes := self._ledger_ids(name)) is not None:
            return hashes
        return id_hashes(id_values(scan or self._verified_scan(columns) or self._required_scan(columns), name))

    def _ledger_ids(self, name: str) -> Hashes | None:
        with suppress(SplitlockError):
            if (ledger := ledger_of(self._access.stored)) is not None:
                return ledger.ids if name == self.identity.id else group_ids(ledger, name)
        return None

    def file_locations(self, column: str) -> list[str]:
        """For a dataset whose rows name their files."""
        if column not in self._locations:
            dataset = self._required_scan([column]).dataset
            if not dataset.file_columns:
                raise OptionError("The data given is not the locked folder. Pass its path as data=.")
            self._locations[column] = dataset.file_locations(column)
        return self._locations[column]

    def paths(self, column: str) -> PathLookup:
        """The files that a column names. Raises if there is no way to them."""
        if column not in self._paths:
            source = self._access.checked_source()
            if source.row_file:
                steps = [file.name.count("/") + 1 for file in source.files]
                self._paths[column] = PathLookup([file.location for file in source.files], steps)
            else:
                self._paths[column] = PathLookup(self.file_locations(column))
        return self._paths[column]
