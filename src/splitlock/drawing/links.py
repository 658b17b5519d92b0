"""Rows that belong together although no option says so: copies, and the files of one sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splitlock.dataset.fingerprint.scan import Scan
from splitlock.drawing.groups import codes_of_sets, linked
from splitlock.identity.copies import Comparison, copy_sets, sample_rows, samples_of
from splitlock.identity.hashes import has_equal_rows, hashes_of
from splitlock.locking.roles import Roles
from splitlock.rows import Indices
from splitlock.strategies.sample import Codes


@dataclass(frozen=True)
class Links:
    """The links among all rows of a dataset. Each gives every row's set or -1, and is None if there is no set."""

    scan: Scan
    roles: Roles

    @cached_property
    def comparison(self) -> Comparison:
        return self.roles.comparison(self.scan)

    @cached_property
    def equals(self) -> Indices | None:
        """Rows that agree in the compared columns, whether or not by chance."""
        if not self.comparison.is_telling and set(self.comparison.columns) <= set(self.roles.stratify):
            return None
        if not has_equal_rows(self.scan, self.comparison.columns):
            return None
        hashes = hashes_of(self.scan, self.comparison.columns)
        if self.roles.identity.row_file:
            hashes = hashes * sample_rows(self.scan, self.roles.identity)
        return copy_sets(hashes)

    @property
    def copies(self) -> Indices | None:
        return self.equals if self.comparison.is_telling else None

    @cached_property
    def sample_names(self) -> list[str]:
        """Empty for a row that names no file."""
        samples = samples_of(self.scan, self.roles.identity)
        return [name if path else "" for path, name in zip(samples.paths, samples.names, strict=True)]

    @cached_property
    def pairs(self) -> Indices | None:
        """The files of one sample, and the rows of a table that name one file."""
        if not self.roles.identity.files:
            return None
        samples = samples_of(self.scan, self.roles.identity)
        codes, has_file = samples.codes, np.fromiter(map(bool, samples.paths), bool)
        is_paired = (np.bincount(codes, has_file) > 1)[codes] & has_file
        return np.where(is_paired, codes, -1) if is_paired.any() else None

    def joined(self, groups: Codes | None, pool: Indices | None, *, copies: bool, pairs: bool) -> Codes | None:
        """`groups` of the rows in `pool`, merged wherever a link joins two. `groups` itself if none does."""
        found = groups
        for sets in (self.copies if copies else None, self.pairs if pairs else None):
            if sets is not None:
                codes = codes_of_sets(sets if pool is None else sets[pool])
                merged = codes if found is None else linked(found, codes)
                found = merged if merged.count < (found.count if found else len(codes.values)) else found
        return found
