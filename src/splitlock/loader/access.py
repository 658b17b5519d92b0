"""A manifest together with the way to its data."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from splitlock.checks.data import check_data, locate, recorded_options
from splitlock.checks.report import Report
from splitlock.dataset.files import check_unchanged
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.source import Source
from splitlock.errors import OptionError, SplitlockError
from splitlock.loader import cache, taking
from splitlock.manifest.stored import Stored
from splitlock.rows import Indices

if TYPE_CHECKING:
    from splitlock.dataset.dataset import Dataset
    from splitlock.loader.profile import Profile

_REMEDY = "Pass data= to say where it is, or verify=False to load the indices unchecked."


class Access:
    def __init__(
        self,
        stored: Stored,
        data: Any,
        source: Source | None,
        options: ReadOptions | None,
        remedy: str = _REMEDY,
    ) -> None:
        self.remedy = remedy
        self.stored = stored
        self.data = data
        self.source = source
        """The data as it last verified."""
        self.options = options

    def __getstate__(self) -> dict[str, Any]:
        # A worker process needs the indices, not a second copy of a frame or a cluster's client.
        locations = self.source.locations if self.source else None
        return {
            "stored": self.stored,
            "data": locations or None,
            "source": None,
            "options": None,
            "remedy": self.remedy,
        }

    def verify(self, use_cache: bool) -> Source:
        stored = self.stored
        options = recorded_options(stored)
        data = self.source.locations if self.source and self.source.locations else self.data
        source = locate(stored, data, options, None, self.remedy)
        is_untouched = self.source and source.files == self.source.files and all(file.stamp for file in source.files)
        if self.options is not None and source.files and is_untouched:
            return source
        entry = cache.entry_for(stored.document.digest, source.files) if use_cache else None
        self.options = None
        if not cache.is_known(entry):
            match = check_data(stored, source, options)
            Report(str(stored.path or "The manifest"), "", [match.check]).require()
            self.options = match.options
            if entry is not None:
                check_unchanged(source.files)
                cache.remember(entry)
        self.source = source
        return source

    def files(self) -> list[Any]:
        if self.stored.document.dataset.read.get("format") != "files":
            raise OptionError("This manifest is of a table, so its rows have no paths. Use take() or read().")
        source = self.source or self.verify(use_cache=True)
        if not source.is_folder:
            raise OptionError("The data given is not the locked folder. Pass its path as data=.")
        return source.files

    def matches_by_path(self, data: Any) -> bool:
        return self.stored.document.dataset.read.get("format") == "files" and bool(taking.listed_files(data))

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
            if self.source is not None or self.data is not None:
                return profiles_of(self.stored.document.dataset, self.dataset(), rows)
        return {}

    def dataset(self) -> Dataset:
        """The verified data, open for reading."""
        from splitlock.dataset.dataset import Dataset

        source = self.verify(use_cache=False)
        assert self.options is not None
        return Dataset(source, self.options, ignored=self.stored.document.dataset.ignore, trusting=True)
