"""The columns that say which row a row is."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from splitlock.columns import id_columns
from splitlock.dataset.formats import READERS, FileColumn, Reader, file_columns_of
from splitlock.dataset.options import ReadOptions
from splitlock.manifest.models import DatasetRecord

if TYPE_CHECKING:
    from splitlock.dataset.dataset import Dataset
    from splitlock.dataset.fingerprint.worker import ScanPlan


class Identity(NamedTuple):
    """A row is its key, else its file, else its content. Other code asks this, and never how the data is stored."""

    key: str | None = None
    key_columns: tuple[str, ...] = ()
    """The columns of the key, which has several if it is A+B."""
    files: tuple[FileColumn, ...] = ()
    """The columns that name files whose bytes are locked. The first is the sample itself, and decides copies."""
    row_file: FileColumn | None = None
    """Set where each row is one file, so that its path identifies it. It is also the first of `files`."""
    path_columns: tuple[str, ...] = ()
    """The columns that say only where the first file is: its path, and what is derived from that."""

    @classmethod
    def _of(
        cls,
        key: str | None,
        columns: Collection[str],
        reader: Reader | None,
        files: tuple[FileColumn, ...],
        pattern: str,
    ) -> Identity:
        row_file = reader.row_file if reader and files else None
        own = reader.path_columns if reader and row_file else [file.path for file in files[:1]]
        path_columns = (*own, *re.compile(pattern).groupindex) if files else ()
        return cls(key, id_columns(key, columns) if key else (), files, row_file, path_columns)

    @classmethod
    def of_dataset(cls, dataset: Dataset, key: str | None) -> Identity:
        columns = dataset.names if key else ()
        return cls._of(key, columns, dataset.source.reader, dataset.file_columns, dataset.options.pattern or "")

    @classmethod
    def of_record(cls, record: DatasetRecord) -> Identity:
        options = ReadOptions.of_record(record.read)
        reader = READERS.get(options.format or "")
        files = file_columns_of(reader, options.files, options.images)
        return cls._of(record.key, record.content.kinds, reader, files, options.pattern or "")

    @property
    def id(self) -> str | None:
        """The column whose values name the rows, if there is one."""
        return self.key or (self.row_file.path if self.row_file else None)

    @property
    def noun(self) -> str:
        """What messages call a row."""
        return "file" if self.row_file else "row"

    def copy_columns(self, columns: Iterable[str], ignored: Collection[str]) -> list[str]:
        """The columns in which two rows must agree to be copies."""
        if self.files:
            return [self.files[0].content]
        return [name for name in columns if name not in self.key_columns and name not in ignored]

    def plan(self, plan: ScanPlan) -> ScanPlan:
        """`plan`, keeping what tells rows apart."""
        key = set(self.key_columns)
        kept, hashed = key | {file.path for file in self.files}, key | {file.content for file in self.files}
        return replace(plan, keep=plan.keep | kept, keep_hashes=plan.keep_hashes | hashed)
