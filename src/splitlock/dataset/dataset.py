"""A dataset opened for reading: its pieces, its first rows and its column names."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

from splitlock.dataset import buffers
from splitlock.dataset.buffers import Table
from splitlock.dataset.byte_hash import Hasher
from splitlock.dataset.encoding import Spelling
from splitlock.dataset.files import File
from splitlock.dataset.formats import extension_of, format_of, partitions_of
from splitlock.dataset.kinds import SETTLING_ROWS, kind_of_rows
from splitlock.dataset.options import Format, ReadOptions
from splitlock.dataset.readers.arrays import read_npy, read_npz
from splitlock.dataset.readers.columnar import read_arrow, read_parquet
from splitlock.dataset.readers.delimited import read_delimited
from splitlock.dataset.readers.folder import table_of_files
from splitlock.dataset.readers.memory import read_memory
from splitlock.dataset.readers.pieces import Piece, Reading, in_memory
from splitlock.dataset.readers.records import read_json
from splitlock.dataset.readers.workbook import read_workbook
from splitlock.dataset.source import Source
from splitlock.errors import DataError, OptionError
from splitlock.phrases import flag, names, quoted

READERS: dict[Format, Callable[[Reading], Iterator[Piece]]] = {
    "csv": read_delimited,
    "parquet": read_parquet,
    "json": read_json,
    "arrow": read_arrow,
    "npy": read_npy,
    "npz": read_npz,
    "xlsx": read_workbook,
}
# Read from start to end, so that they are hashed in the same pass.
STREAMED = ("csv", "json")

_APPLIES_TO = {
    "sep": {"csv"},
    "quote": {"csv"},
    "decimal": {"csv"},
    "encoding": {"csv", "json"},
    "skip_rows": {"csv", "xlsx"},
    "header": {"csv", "xlsx"},
    "sheet": {"xlsx"},
    "pattern": {"files"},
}
_LFS = b"version https://git-lfs.github.com/spec/"


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())


def _check_present(file: File) -> None:
    if not file.size and not file.is_remote:
        raise DataError(f"{file.shown} is empty. Give a file with rows.")
    if extension_of(file) in (".zip", ".xz", ".tar", ".tgz", ".7z", ".pkl", ".pickle"):
        raise DataError(f"{file.shown} is an archive or a pickle, which is not read. Unpack it, or save it as Parquet.")
    if len(_LFS) < file.size < 1024:
        with file.open() as stream:
            if stream.read(len(_LFS)) == _LFS:
                raise DataError(f"{file.shown} is a Git LFS pointer, not the data. Run: git lfs pull")


class Dataset:
    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        *,
        ignored: Collection[str] = (),
        hashing: bool = False,
        trusting: bool = False,
    ) -> None:
        """With `hashing`, a pass also hashes the files. With `trusting`, a digest will judge what is read."""
        self.source = source
        self.options = options
        self.ignored = ignored
        self.hashing = hashing
        self.trusting = trusting
        self.formats: list[Format] = (
            ["files"] if source.is_folder else [format_of(file, options) for file in source.files]
        )
        self.spelling = Spelling(options.decimal if "csv" in self.formats else None, options.missing)
        self.sep: str | None = None
        self._started: Iterator[tuple[int, Piece]] | None = None

    def check_options_apply(self) -> None:
        for name, formats in _APPLIES_TO.items():
            if getattr(self.options, name) is not None and formats.isdisjoint(self.formats):
                raise OptionError(f"{flag(name)} does not apply to {self.source.shown}. Leave it out.")
        if self.options.glob and not any(file.name for file in self.source.files):
            raise OptionError(f"--glob selects files in a folder, and {self.source.shown} is none.")

    def _read(self) -> Iterator[tuple[int, Piece]]:
        source = self.source
        if source.memory is not None:
            yield from ((0, piece) for piece in read_memory(source.memory, self.ignored))
        elif source.is_folder:
            table = table_of_files(source.files, source.hashed(self.hashing), self.options.pattern)
            for origin in range(len(source.locations)):
                part = table.slice(source.origins.index(origin), source.origins.count(origin))
                yield from ((origin, piece) for piece in in_memory(part))
        else:
            for place, (file, origin, format) in enumerate(
                zip(source.files, source.origins, self.formats, strict=True)
            ):
                _check_present(file)
                hasher = Hasher(sha256=True) if self.hashing and format in STREAMED else None
                reading = Reading(file, self.options, hasher, self.trusting)
                constants = partitions_of(file)
                for piece in READERS[format](reading):
                    self.sep = self.sep or reading.sep
                    yield origin, replace(piece, constants=constants, file=file if format != "json" else None)
                if hasher:
                    source.remember([place], [hasher.result(file)])

    def pieces(self) -> Iterator[tuple[int, Piece]]:
        """Each piece, with the place of the location that it came from."""
        started, self._started = self._started, None
        return started or self._read()

    @cached_property
    def head(self) -> list[tuple[Table, Piece]]:
        """The first rows. What was parsed to get them serves the next pass too."""
        head: list[tuple[Table, Piece]] = []
        seen = []
        wanted = SETTLING_ROWS
        pieces = self._read()
        for origin, piece in pieces:
            piece = piece.loaded() if piece.rows is None else piece
            seen.append((origin, piece))
            for table in piece.tables():
                head.append((table.slice(0, wanted), piece))
                wanted -= len(head[-1][0])
                if not wanted:
                    self._started = chain(seen, pieces)
                    return head
        if wanted == SETTLING_ROWS:
            has_header = any(table.num_columns for table, _ in head)
            problem = "has a header but no rows" if has_header else "has no rows"
            raise DataError(f"{self.source.shown} {problem}. Give data with rows.")
        self._started = iter(seen)
        return head

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for table, _ in self.head for name in table.column_names))

    def kind_of(self, name: str) -> str | None:
        """None where the first rows hold no value."""
        arrays = (
            (buffers.whole(table.column(name)), piece.is_typed(name))
            for table, piece in self.head
            if table.schema.get_field_index(name) >= 0
        )
        return kind_of_rows(arrays, self.spelling)

    def find(self, wanted: str) -> str | None:
        """The column that a user means: letter case, spaces and underscores aside."""
        if wanted in self.names:
            return wanted
        alike = [name for name in self.names if _folded(name) == _folded(wanted)]
        if len(alike) > 1:
            raise OptionError(f"{quoted(wanted)} could be any of the columns {names(alike)}. Spell it exactly.")
        return alike[0] if alike else None

    def column(self, wanted: str, option: str) -> str:
        if self.find(wanted) is None and "json" in self.formats:
            # A key may first turn up on the last line.
            later = (name for _, piece in self._read() for table in piece.tables() for name in table.column_names)
            self.names = list(dict.fromkeys(chain(self.names, later)))
        if (name := self.find(wanted)) is not None:
            return name
        from difflib import get_close_matches

        nearest = get_close_matches(wanted, self.names, 3, 0.5)
        offer = f"Did you mean {names(nearest)}?" if nearest else f"It has {names(self.names, 12)}."
        if len(self.names) == 1 and "csv" in self.formats:
            offer += " If it has more columns, pass --sep, or --skip-rows for a title."
        raise OptionError(f"{flag(option)}: {self.source.shown} has no column {quoted(wanted)}. {offer}")
