"""A manifest together with the way to its data."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import File, check_unchanged
from splitlock.dataset.sources.source import Source
from splitlock.errors import OptionError, SplitlockError
from splitlock.identity.columns import Identity
from splitlock.loader import cache, taking
from splitlock.locking.locating import locate, recorded_options
from splitlock.manifest.stored import StoredManifest
from splitlock.report import Report
from splitlock.rows import Indices
from splitlock.verifying.verify import check_data

if TYPE_CHECKING:
    from splitlock.dataset.dataset import Dataset
    from splitlock.loader.profile import Profile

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


@dataclass
class DataAccess:
    stored: StoredManifest
    state: Unverified | Remembered
    remedy: str = _REMEDY

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker process needs the indices, not a second copy of a frame or a cluster's client.
        locations = self.state.source.locations if isinstance(self.state, Remembered) else None
        return DataAccess, (self.stored, Unverified(locations or None), self.remedy)

    def verify(self, use_cache: bool) -> Source:
        stored, state, options = self.stored, self.state, recorded_options(self.stored)
        data = state.data if isinstance(state, Unverified) else state.source.locations or state.source.memory
        source = locate(stored, data, options, None, self.remedy)
        is_local = bool(source.files) and all(file.stamp for file in source.files)
        if isinstance(state, Verified) and is_local and source.files == state.source.files:
            return source
        self.state = Unverified(data)
        entry = cache.entry_for(stored.document.digest, source.files) if use_cache else None
        if cache.is_known(entry):
            self.state = Remembered(source)
            return source
        match = check_data(stored, source, options)
        Report(str(stored.path or "The manifest"), "", [match.check]).require()
        if entry is not None:
            check_unchanged(source.files)
            cache.remember(entry)
        self.state = Verified(source, match.options)
        return source

    def files(self) -> list[File]:
        if not Identity.of_record(self.stored.document.dataset).files:
            raise OptionError("This manifest is of a table, so its rows have no paths. Use take() or read().")
        source = self.state.source if isinstance(self.state, Remembered) else self.verify(use_cache=True)
        if not source.row_file:
            raise OptionError("The data given is not the locked folder. Pass its path as data=.")
        return source.files

    def matches_by_path(self, data: Any) -> bool:
        return bool(Identity.of_record(self.stored.document.dataset).files and taking.listed_files(data))

    def positions(self, data: Any, rows: Indices, check_order: bool) -> Indices:
        if self.matches_by_path(data):
            return taking.positions_by_path(taking.listed_files(data), [file.name for file in self.files()], rows)
        if self.check_rows(data, check_order):
            return rows - np.searchsorted(self.stored.splits.excluded, rows)
        return rows

    def check_rows(self, data: Any, check_order: bool = True) -> bool:
        """Refuse data that is not the locked rows in their order. Returns whether it lacks the dropped rows."""
        is_short, record = taking.check_length(self.stored, data), self.stored.document.dataset
        if check_order and taking.has_names(data):
            from splitlock.loader import order

            orders = {column.name: column.kept_order if is_short else column.order for column in record.content.columns}
            remedy = "Take the part first, and change it afterwards. If only values changed, pass check_order=False."
            order.check_order(record, data, orders, lambda is_odd: self._all_profiles if is_odd else {}, remedy)
        return is_short

    @cached_property
    def _all_profiles(self) -> dict[str, Profile]:
        return self.profiles(np.arange(self.stored.document.dataset.rows))

    def profiles(self, rows: Indices) -> dict[str, Profile]:
        """Empty where the dataset is not at hand, or was not to be checked."""
        from splitlock.loader.profile import profiles_of

        with suppress(SplitlockError):
            if isinstance(self.state, Remembered) or self.state.data is not None:
                return profiles_of(self.stored.document.dataset, self.dataset(), rows)
        return {}

    def dataset(self) -> Dataset:
        """The verified data, open for reading."""
        from splitlock.dataset.dataset import Dataset

        source = self.verify(use_cache=False)
        assert isinstance(self.state, Verified)
        return Dataset(source, self.state.options, ignored=self.stored.document.dataset.ignore, allow_ambiguous=True)
