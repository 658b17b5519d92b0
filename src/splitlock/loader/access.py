"""A manifest together with the way to its data."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from splitlock.columns import find_column, require_column
from splitlock.dataset.frameworks import framework_of
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import STAMPS_SHOW_EVERY_EDIT, File, check_unchanged
from splitlock.dataset.sources.source import Source
from splitlock.errors import OptionError, SplitlockError
from splitlock.identity.columns import Identity
from splitlock.loader import cache
from splitlock.loader.findings import Findings
from splitlock.locking.locating import locate, recorded_options
from splitlock.manifest.stored import StoredManifest
from splitlock.phrases import flag, names, quoted
from splitlock.report import Report
from splitlock.verifying.byte_check import files_to_stamp
from splitlock.verifying.verify import check_data

if TYPE_CHECKING:
    from splitlock.dataset.dataset import Dataset
    from splitlock.dataset.row_reader import RowReader, Survey
    from splitlock.loader.selecting import Selector

_REMEDY = "Pass data= to say where it is, or verify=False to load the indices unchecked."


@dataclass(frozen=True)
class Unverified:
    """What the user gave as the data, which is None for wherever the manifest says."""

    data: Any


@dataclass(frozen=True)
class Remembered:
    """Files that the cache vouches for. How they read is not known until they are checked again."""

    source: Source


@dataclass(frozen=True)
class Verified(Remembered):
    """Data that has passed the check in this process, and the options with which it reads."""

    options: ReadOptions


def _snapshot_of(source: Source) -> Source | None:
    """A frame that was locked is often changed in place next. A shallow copy keeps its columns, and costs nothing."""
    data: Any = source.memory
    if framework_of(data) != "pandas" and type(data) not in (dict, list):
        return None
    snapshot = copy.copy(source)
    snapshot.memory = data.copy(deep=False) if framework_of(data) else data.copy()
    return snapshot


@dataclass
class DataAccess:
    stored: StoredManifest
    state: Unverified | Remembered
    remedy: str = _REMEDY
    overrides: dict[str, Any] = field(default_factory=dict)
    """Read options that differ on this machine."""
    findings: Findings = field(default_factory=Findings)

    def __post_init__(self) -> None:
        self._stamped: list[File] | None = None
        self._surveys: dict[bytes, Survey] = {}
        self._snapshot = _snapshot_of(self.state.source) if isinstance(self.state, Remembered) else None

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker process needs the indices, not a second copy of a frame or a cluster's client.
        locations = self.state.source.locations if isinstance(self.state, Remembered) else None
        root = self.state.options.root if isinstance(self.state, Verified) else None
        overrides = self.overrides or ({"root": root} if root else {})
        return DataAccess, (self.stored, Unverified(locations or None), self.remedy, overrides, self.findings)

    @property
    def _options(self) -> ReadOptions:
        return recorded_options(self.stored, self.overrides)

    @property
    def data(self) -> Any:
        """The data that the manifest was made from or loaded with. None stands for wherever its hint leads."""
        state = self.state
        return state.data if isinstance(state, Unverified) else state.source.locations or state.source.memory

    def verify(self, for_reading: bool = False) -> Source:
        """For reading, it must also be known how the files read, which the cache knows only of the same bytes."""
        stored, state, options = self.stored, self.state, self._options
        data = self.data
        source = locate(stored, data, options, None, self.remedy)
        files = files_to_stamp(stored, source) if source.files else None
        if STAMPS_SHOW_EVERY_EDIT and isinstance(state, Verified) and files and all(file.stamp for file in files):
            # The source that passed holds the hashes of the files that its rows name, which read() needs again.
            checked = self._stamped or [*state.source.files, *state.source.named_files.files]
            if set(files) == set(checked):
                return state.source
        self.state, self._surveys = Unverified(data), {}
        entry = cache.entry_for(stored.document.digest, files) if files else None
        if entry is not None and cache.is_known(cache.of_same_bytes(entry)):
            self.state, self._stamped = Verified(source, options), files
            return source
        if not for_reading and cache.is_known(entry):
            self.state = Remembered(source)
            return source
        match = check_data(stored, source, options)
        Report(str(stored.path or "The manifest"), "", [match.check]).require()
        if entry is not None and files:
            check_unchanged(files)
            cache.remember(cache.of_same_bytes(entry) if match.check.code == "same_bytes" else entry)
        self.state, self._stamped, self._snapshot = Verified(source, match.options), files, _snapshot_of(source)
        return source

    def at_hand(self) -> tuple[Source, ReadOptions] | None:
        """The data, if it can be found. It may not have been checked, or may have changed since."""
        state, options = self.state, self._options
        if isinstance(state, Remembered):
            return self._snapshot or state.source, state.options if isinstance(state, Verified) else options
        with suppress(SplitlockError):
            return locate(self.stored, state.data, options, None), options
        return None

    @property
    def is_checked(self) -> bool:
        return isinstance(self.state, Remembered)

    @property
    def memory(self) -> Any:
        """The data, if it is in memory and not in files."""
        is_hinted = isinstance(self.state, Unverified) and self.state.data is None
        return None if is_hinted or (found := self.at_hand()) is None else found[0].memory

    def checked_source(self) -> Source:
        """The data, which is checked now if it has not been yet."""
        return self.state.source if isinstance(self.state, Remembered) else self.verify()

    def file_locations(self, column: str | None) -> list[str]:
        """The absolute path or URL of each row's file, or "" where a row names none."""
        columns = [file.path for file in Identity.of_record(self.stored.document.dataset).files]
        if not columns:
            raise OptionError(
                "This manifest is of a table, so its rows have no paths. Use take() or read(), "
                f"or lock a column of files with {flag('files')}."
            )
        if (name := find_column(columns[0] if column is None else column, columns)) is None:
            raise OptionError(f"{quoted(column)} is not a column of locked files. Those are {names(columns)}.")
        source = self.checked_source()
        if source.row_file:
            return [file.location for file in source.files]
        return self.selector.locked.file_locations(name)

    @cached_property
    def selector(self) -> Selector:
        from splitlock.loader.selecting import Selector

        return Selector(self, self.findings)

    def check_rows(self, data: Any) -> None:
        """Refuse data that is shown not to be the locked rows in their order."""
        self.selector.check_positions(data)

    def dataset(self) -> Dataset:
        """The verified data, open for reading."""
        from splitlock.locking.rereading import open_verified

        source = self.verify(for_reading=True)
        assert isinstance(self.state, Verified)
        return open_verified(self.stored.document.dataset, source, self.state.options)

    def reader(self, columns: Sequence[str] | None) -> RowReader:
        """For these columns of the verified data, or for all."""
        from splitlock.dataset.row_reader import RowReader

        dataset, kinds = self.dataset(), self.stored.document.dataset.content.kinds
        if columns is not None:
            wanted = list(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
            if not wanted or not all(isinstance(name, str) for name in wanted):
                raise OptionError("columns takes a list of one or more names. Leave it out to read all columns.")
            known = dict.fromkeys([*dataset.names, *kinds])
            columns = list(dict.fromkeys(require_column(name, known, "columns", "the dataset") for name in wanted))
        return RowReader(dataset, kinds, columns, self._surveys)
