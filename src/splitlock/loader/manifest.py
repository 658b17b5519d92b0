"""Loading a manifest. Nothing here ever draws."""

import copy
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.dataset.sources.files import is_url
from splitlock.errors import NoSuchPartError, NoSuchSplitError
from splitlock.keywords import with_keywords
from splitlock.lines import Line, Printed
from splitlock.loader.access import DataAccess, Remembered, Unverified, Verified
from splitlock.loader.request import Request
from splitlock.loader.split import Parts, Splits
from splitlock.loader.splitter import Splitter, splitter_of
from splitlock.locking.locating import data_of, read_overrides
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.stored import ManifestOrPath, StoredManifest, StrPath, stored_of
from splitlock.phrases import counted
from splitlock.rows import Array, Indices, held_out_part


class Manifest(Parts, Printed):
    """Locked splits. `train`, `take` and the like are shorthand, where every split has the same such part."""

    def __init__(self, stored: StoredManifest, state: Unverified | Verified) -> None:
        self._access = DataAccess(stored, state)
        self._shared: dict[str, Indices] = {}

    def __repr__(self) -> str:
        document = self._access.stored.document
        return (
            f"<splitlock manifest: {document.strategy.name}, {counted(len(self.splits), 'split')}, {self.digest[:19]}>"
        )

    def lines(self) -> Iterator[Line]:
        from splitlock.manifest.view import Summary

        return Summary(*stored_of(self)).lines()

    def __getstate__(self) -> dict[str, Any]:
        return {"_access": self._access, "_shared": {}}

    def __contains__(self, part: object) -> bool:
        return all(part in split for split in self.splits)

    def __getitem__(self, part: str) -> Indices:
        if not isinstance(part, str) or part not in self._shared:
            rows = self.splits[0][part]
            if not all(np.array_equal(split[part], rows) for split in self.splits):
                raise NoSuchPartError(
                    f"The {len(self.splits):,} splits each have their own {part}. Choose one, as in m.splits[0]."
                )
            self._shared[part] = rows
        return self._shared[part]

    def _part_names(self) -> Array:
        first = self.splits[0]._part_names()
        if not all(np.array_equal(split._part_names(), first) for split in self.splits[1:]):
            raise NoSuchPartError(
                f"The {len(self.splits):,} splits each have their own parts. Choose one, as in m.splits[0], "
                "or use fold_of."
            )
        return first

    def fold_of(self, data: Any, *, by: str | None = None, repeat: int = 0, check_order: bool = True) -> Indices:
        """The fold that holds out each row of `data`, or -1 for a row that none does, such as one set aside.

        Rows are recognised as in `take`. `repeat` chooses among repeated folds.
        """
        folds = self._folds(repeat)
        return self._access.selector.place_whole(data, Request(by, check_order)).spread(folds, -1)

    def _folds(self, repeat: int) -> Indices:
        stored = self._access.stored
        entries = stored.document.splits
        if len(entries) == 1:
            raise NoSuchSplitError("The manifest has one split and no folds. Use part_of.")
        positions = [position for position, entry in enumerate(entries) if (entry.repeat or 0) == repeat]
        if not positions:
            last = max(entry.repeat or 0 for entry in entries)
            raise NoSuchSplitError(f"There is no repeat {repeat!r}: they are numbered 0 to {last}.")
        folds = np.full(self.rows, -1)
        for fold, position in enumerate(positions):
            rows = self.splits[position][held_out_part(entries[position].sizes, stored.document.origin.inherited)]
            if (folds[rows] >= 0).any():
                raise NoSuchSplitError(
                    "Some rows are held out by several splits, so they have no one fold. Use m.splits[i].part_of."
                )
            folds[rows] = fold
        return folds

    @property
    def splits(self) -> Splits:
        """The splits, as a sequence."""
        return Splits(self._access)

    @property
    def digest(self) -> str:
        """The manifest's SHA-256, to log with a run."""
        return self._access.stored.document.digest

    @property
    def seed(self) -> int:
        """The seed that the splits were drawn with."""
        return self._access.stored.document.seed

    @property
    def recipe(self) -> dict[str, Any]:
        """The strategy and its settings, under the names of `create`'s keywords, to log with a run."""
        document = self._access.stored.document
        locking = document.dataset.model_dump(include={"key", "ignore", "drop_missing"}, exclude_defaults=True)
        return {
            "strategy": document.strategy.name,
            **copy.deepcopy(document.strategy.params),
            **locking,
            "seed": self.seed,
        }

    @property
    def rows(self) -> int:
        """The number of rows in the dataset, dropped ones included."""
        return self._access.stored.document.dataset.rows

    @property
    def dropped(self) -> Indices:
        """The rows that were left out before splitting."""
        return self._access.stored.splits.excluded.copy()

    @property
    def feature_names(self) -> list[str]:
        """The columns that a bootstrap drew its features from."""
        return list(self._access.stored.document.dataset.features)

    @cached_property
    def cv(self) -> Splitter:
        """A splitter for scikit-learn's `cv=`, which never shows a set-aside test part."""
        return splitter_of(self._access, self._access.stored.splits, range(len(self.splits)))

    def to_dict(self) -> dict[str, Any]:
        """The manifest's JSON, as a copy."""
        return copy.deepcopy(self._access.stored.raw)

    def save(self, path: StrPath, force: bool = False) -> None:
        """Write the manifest, whole or not at all. Replacing a different file needs `force`."""
        from splitlock.manifest.saving import save

        access = self._access
        stored = access.stored
        if isinstance(access.state, Remembered):
            access.state.source.check_outside(path)
            locations = access.state.source.locations
        else:
            folder = stored.path.parent if stored.path else Path()
            locations = [hint if is_url(hint) else str(folder / hint) for hint in stored.document.dataset.path]
        access.stored = save(stored, Path(path), locations, force)


@with_keywords(list)
def load(path: ManifestOrPath, data: Any = None, verify: bool = True, *, root: StrPath | None = None) -> Manifest:
    """Open a manifest, check it, and check its dataset.

    `data` is where the dataset is now, or the dataset in memory. With `verify=False` the dataset is not checked;
    the manifest always is. `root` is where the files that a table names are now.
    """
    stored, name = stored_of(path)
    check_integrity(stored, name).require()
    data, overrides = data_of(path, data, {} if root is None else read_overrides({"root": os.fspath(root)}))
    manifest = Manifest(stored, Unverified(data))
    manifest._access.overrides = overrides
    if verify:
        manifest._access.verify()
    return manifest
