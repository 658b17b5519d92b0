"""A dataset opened for reading: its pieces, its first rows and its column names."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from itertools import chain

from splitlock.columns import find_column, require_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.canonical.encoding import Spelling
from splitlock.dataset.canonical.kinds import SETTLING_ROWS, kind_of_rows
from splitlock.dataset.formats import FILES, READERS
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.readers.folder import table_of_files
from splitlock.dataset.readers.memory import read_memory
from splitlock.dataset.readers.pieces import Piece, Reading, in_memory
from splitlock.dataset.sources.byte_hash import Hasher
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.layout import extension_of, partitions_of, reader_of
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError, OptionError
from splitlock.phrases import flag

_LFS = b"version https://git-lfs.github.com/spec/"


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
        allow_ambiguous: bool = False,
    ) -> None:
        """With `hashing`, a pass over the rows also hashes the files' bytes.

        With `allow_ambiguous`, a file that could be read in two ways is not refused. That is safe when the result is
        compared with a digest.
        """
        self.source = source
        self.options = options
        self.ignored = ignored
        self.hashing = hashing
        self.allow_ambiguous = allow_ambiguous
        self.readers = [FILES] if source.row_file else [reader_of(file, options) for file in source.files]
        self.spelling = Spelling(options.decimal if self.takes("decimal") else None, options.missing)
        self.sep: str | None = None
        self._started: Iterator[tuple[int, Piece]] | None = None

    def takes(self, option: str) -> bool:
        """Whether the reader of some file honours this read option."""
        return any(option in reader.options for reader in self.readers)

    def check_options_apply(self) -> None:
        for name in dict.fromkeys(name for reader in READERS.values() for name in reader.options):
            if getattr(self.options, name) is not None and not self.takes(name):
                raise OptionError(f"{flag(name)} does not apply to {self.source.shown}. Leave it out.")
        if self.options.glob and not any(file.name for file in self.source.files):
            raise OptionError(f"--glob selects files in a folder, and {self.source.shown} is none.")

    def _read(self) -> Iterator[tuple[int, Piece]]:
        source = self.source
        if source.memory is not None:
            yield from ((0, piece) for piece in read_memory(source.memory, self.ignored))
        elif source.row_file:
            table = table_of_files(source.files, source.hashed(self.hashing), self.options.pattern)
            for origin in range(len(source.locations)):
                part = table.slice(source.origins.index(origin), source.origins.count(origin))
                yield from ((origin, piece) for piece in in_memory(part))
        else:
            for place, (file, origin, reader) in enumerate(
                zip(source.files, source.origins, self.readers, strict=True)
            ):
                _check_present(file)
                hasher = Hasher(sha256=True) if self.hashing and reader.is_streamed else None
                reading = Reading(file, self.options, hasher, self.allow_ambiguous)
                constants = partitions_of(file)
                module, function = reader.function.split(".")
                for piece in getattr(import_module(f"splitlock.dataset.readers.{module}"), function)(reading):
                    self.sep = self.sep or reading.sep
                    yield origin, replace(piece, constants=constants, file=None if reader.has_late_columns else file)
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

    def column(self, wanted: str, option: str) -> str:
        if find_column(wanted, self.names) is None and any(reader.has_late_columns for reader in self.readers):
            # A key may first turn up on the last line.
            later = (name for _, piece in self._read() for table in piece.tables() for name in table.column_names)
            self.names = list(dict.fromkeys(chain(self.names, later)))
        is_one_column = len(self.names) == 1 and self.takes("sep")
        hint = " If it has more columns, pass --sep, or --skip-rows for a title." if is_one_column else ""
        return require_column(wanted, self.names, option, self.source.shown, hint)
