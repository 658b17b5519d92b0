"""Where a row is, in the user's own terms: a file and its own row, or a path."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.sources.files import shown
from splitlock.identity.columns import Identity
from splitlock.identity.copies import paths_of
from splitlock.rows import Array, Indices


class Places:
    def __init__(self, scan: Scan, identity: Identity, parts: Sequence[str]) -> None:
        self._scan, self._identity, self._parts = scan, identity, parts
        self.starts = np.cumsum([0, *scan.rows_by_location[:-1]])
        """The first row of each file or table."""

    @cached_property
    def _paths(self) -> Array | None:
        return np.array(paths_of(self._scan, self._identity), object) if self._identity.files else None

    @cached_property
    def sources(self) -> list[str]:
        """A short name for each file or table that was given. Folders are left out, as reports are passed on."""
        paths = [PurePath(shown(location)) for location in self._scan.dataset.source.locations]
        for depth in (1, 2, 3):
            if len(set(found := ["/".join(path.parts[-depth:]) for path in paths])) == len(paths):
                break
        return found or list(self._parts) or [""] * len(self.starts)

    def _origins(self, rows: Indices) -> Indices:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def own_rows(self, rows: Indices) -> Indices:
        """Each row's number within the file or table that it came from."""
        own: Indices = rows - self.starts[self._origins(rows)]
        return own

    def files(self, rows: Indices) -> Array:
        """The file that each row is or names, or else the one that holds it."""
        return np.array(self.sources, object)[self._origins(rows)] if self._paths is None else self._paths[rows]

    def parts_tell_files(self, parts: Sequence[str]) -> bool:
        """Whether a part and a row's own number are enough to find it."""
        return self._paths is None and (len(self.starts) == 1 or sorted(self._parts) == sorted(parts))

    def name(self, row: int, part: str | None = None) -> str:
        rows = np.array([row])
        file, own = str(self.files(rows)[0]), int(self.own_rows(rows)[0])
        if self._paths is None or not file:
            if len(self.starts) == 1 or not file:
                return f"{part} row {row}" if part else f"row {row}"
            file = f"{file} row {own}"
        return file if part is None or part in re.split(r"[\W_]", file.lower()) else f"{file} ({part})"

    def of_examples(self, examples: Sequence[dict[str, list[int]]]) -> list[list[str]]:
        """For each example of a crossing, where its first row in each part is."""
        return [[self.name(rows[0], part) for part, rows in example.items()] for example in examples]
