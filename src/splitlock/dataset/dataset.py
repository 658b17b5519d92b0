"""A dataset opened for reading: its pieces, its first rows and its column names."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from itertools import chain, compress, islice
from typing import Any

import pyarrow as pa

from splitlock.columns import find_column, require_column
from splitlock.dataset import naming
from splitlock.dataset.added_columns import Unreadable, file_names_in, texts_in, with_contents, with_groups
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.canonical.encoding import CELLS_IN_A_CALL, Spelling
from splitlock.dataset.canonical.kinds import SETTLING_ROWS, hold_numbers, kind_of_rows
from splitlock.dataset.canonical.values import ITEM_SEPARATOR
from splitlock.dataset.fields import ITEM, values_in
from splitlock.dataset.formats import READERS, FileColumn, Reader, file_columns_of
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.readers.media import columns_of_paths
from splitlock.dataset.readers.memory import read_memory
from splitlock.dataset.readers.pieces import CHUNK_BYTES, Piece, Reading
from splitlock.dataset.sources.byte_hash import Hasher
from splitlock.dataset.sources.files import File
from splitlock.dataset.sources.layout import extension_of, partitions_of, reader_of
from splitlock.dataset.sources.locations import tables_by_part
from splitlock.dataset.sources.named_files import find_named
from splitlock.dataset.sources.refusals import check_no_pointer
from splitlock.dataset.sources.source import Source
from splitlock.dataset.tasks import in_threads
from splitlock.errors import DataError, OptionError
from splitlock.phrases import flag, quoted

OPENING_ROWS = 6000
"""So many rows stay at hand, where the pieces that hold the first ones have them."""


def _check_present(file: File) -> None:
    if not file.size and not file.is_remote:
        raise DataError(f"{file.shown} is empty. Give a file with rows.")
    if extension_of(file) in (".zip", ".xz", ".tar", ".tgz", ".7z", ".pkl", ".pickle"):
        raise DataError(f"{file.shown} is an archive or a pickle, which is not read. Unpack it, or save it as Parquet.")
    check_no_pointer([file], range(1, 1024))


def _function(reader: Reader) -> Callable[..., Any]:
    module, name = reader.function.split(".")
    function: Callable[..., Any] = getattr(import_module(f"splitlock.dataset.readers.{module}"), name)
    return function


def _lies_in(name: str, outer: str) -> bool:
    """Whether the nested field `name` is within the column or field `outer`."""
    return ITEM.sub("[]", name).startswith((f"{outer}.", f"{outer}[")) or ITEM.sub("[]", name) == outer != name


def _with_start_loaded(pieces: Iterator[tuple[int, Piece]]) -> Iterator[tuple[int, Piece]]:
    """Nothing else runs until the first rows are parsed, so the pieces after them are parsed beside them."""
    first = list(islice(pieces, 1))
    if first and first[0][1].rows is None and (size := first[0][1].size) > CHUNK_BYTES // 2:
        # The first rows of a wide table fill several large pieces.
        more = 3 if size > 2 * CHUNK_BYTES else 1
        first = list(in_threads(lambda item: (item[0], item[1].loaded()), chain(first, islice(pieces, more))))
    while first:
        yield first.pop(0)
    yield from pieces


class Dataset:
    """A source with its read options. Each pass reads the files again, and only the first rows are kept."""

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

        With `allow_ambiguous`, a file that could be read in two ways is not refused, nor a row whose file is gone.
        That is safe when the result is compared with a digest.
        """
        self.source = source
        self.options = options
        self.ignored = ignored
        self.hashing = hashing
        self.allow_ambiguous = allow_ambiguous
        whole = source.reader and source.reader.reads_all_files
        self.readers = [
            source.reader or reader_of(file, options, source.options) for file in source.files[: 1 if whole else None]
        ]
        self.spelling = Spelling(options.decimal if self.takes("decimal") else None, options.missing)
        self.separators: dict[str, None] = {}
        """The separators of the files that have been read so far."""
        self.unreadable: Unreadable = {}
        """The named files that could not be read so far."""
        self._started: Iterator[tuple[int, Piece]] | None = None

    @property
    def sep(self) -> str | None:
        """The separator of the first file that has one."""
        return next(iter(self.separators), None)

    def takes(self, option: str) -> bool:
        """Whether the reader of some file honours this read option."""
        return any(option in reader.options for reader in self.readers)

    def check_options_apply(self) -> None:
        for name in dict.fromkeys(name for reader in READERS.values() for name in reader.options):
            if getattr(self.options, name) is not None and not self.takes(name):
                raise OptionError(f"{flag(name)} does not apply to {self.source.shown}. Leave it out.")
        if self.options.root and not self.names_files:
            raise OptionError(
                f"{flag('root')} goes with {flag('files')}. Name the column of file names, or leave it out."
            )
        if self.options.pattern and self._pattern_column is None:
            raise OptionError(
                f"{flag('pattern')} searches paths, and {self.source.shown} has none. Name them with {flag('files')}."
            )
        if self.options.files and self.source.reader:
            raise OptionError(f"The files of {self.source.shown} are locked as it is. Leave out {flag('files')}.")
        if self.options.glob and not any(file.name for file in self.source.files):
            raise OptionError(f"{flag('glob')} selects files in a folder, and {self.source.shown} is none.")

    def _check_media(self, table: Table) -> None:
        """A saved Hugging Face dataset may hold only the paths of its images, whose edits would then go unseen."""
        locked = {*self.ignored, *(file.path for file in self.file_columns)}
        for column, field in columns_of_paths(table).items():
            if not {column, field} & locked:
                raise DataError(
                    f"Column {quoted(column)} of {self.source.shown} holds the paths of files, without their bytes. "
                    f"Pass {flag('files', field)} to lock those, or save the dataset with save_to_disk."
                )

    def _read_file(self, place: int, hashing: bool) -> Iterator[Piece]:
        source, file, reader = self.source, self.source.files[place], self.readers[place]
        is_shard = len(source.files) > 1
        if is_shard and file.name and file.stamp and not file.size and reader.is_streamed:
            return  # Spark writes such a file for a task that had no rows.
        _check_present(file)
        hasher = Hasher(sha256=True) if hashing and reader.is_streamed else None
        folder = source.start_of_names(self.options, file)
        reading = Reading(file, self.options, hasher, self.allow_ambiguous, source.revisions, folder, is_shard)
        constants, own = partitions_of(file), None if reader.has_late_columns else file
        for piece in _function(reader)(reading):
            if reading.sep:
                self.separators[reading.sep] = None
            yield replace(piece, constants=constants, file=own, folder=reading.folder)
        if hasher:
            source.remember([place], [hasher.result(file)])

    def _as_stored(self, hashing: bool = False) -> Iterator[tuple[int, Piece]]:
        """The pieces as the reader gives them, without the added columns."""
        source = self.source
        if source.memory is not None:
            folder = source.start_of_names(self.options, None)
            for origin, data in enumerate(tables_by_part(source.memory).values() or [source.memory]):
                # With --files, the paths are wanted as they are.
                pieces = read_memory(data, self.ignored, None if self.options.files else source.revisions)
                yield from ((origin, replace(piece, folder=folder)) for piece in pieces)
        elif self.readers[0].reads_all_files:
            yield from _function(self.readers[0])(source, hashing)
        else:
            for place, origin in enumerate(source.origins):
                yield from ((origin, piece) for piece in self._read_file(place, hashing))

    def _stored_tables(self) -> Iterator[Table]:
        return (table for _, piece in self._as_stored() for table in piece.tables())

    @cached_property
    def file_columns(self) -> tuple[FileColumn, ...]:
        """The columns that name files whose bytes are locked. The first is the sample itself."""
        named = list(self.options.files)
        first = list(islice(self._stored_tables(), 1)) if named else []
        for place, wanted in enumerate(named):
            name, _, known = naming.search(wanted, first, self._stored_tables, self._has_late_columns)
            if name is None and not self.allow_ambiguous:
                require_column(wanted, known, "files", self.source.shown)
            named[place] = name or wanted
        return file_columns_of(self.source.reader, named, self.options.images)

    @property
    def names_files(self) -> bool:
        """Whether rows name files that are not among the source's own."""
        return bool(self.file_columns) and not (self.readers and self.readers[0].reads_all_files)

    @property
    def _has_late_columns(self) -> bool:
        return any(reader.has_late_columns for reader in self.readers)

    @property
    def _pattern_column(self) -> str | None:
        if self.options.files:
            return self.file_columns[0].path
        return self.readers[0].pattern_column if self.readers else None

    def _completed(self, table: Table, piece: Piece, start: int) -> Table:
        """The table with its added columns. `start` is the number of its first row."""
        for column in self.file_columns if self.names_files else ():
            cells = file_names_in(table, column.path, self.options.missing)
            table = with_contents(table, column, cells, piece.folder, self.source.named_files, start, self.unreadable)
        if not self.allow_ambiguous:
            self.check_files_are_readable()
        if self.options.pattern and self._pattern_column:
            cells = (
                file_names_in(table, self._pattern_column, self.options.missing)
                if self.options.files
                else texts_in(table, self._pattern_column)
            )
            exempt = self.source.descriptions if self.source.reader else [""]
            table = with_groups(table, cells, self.options.pattern, set(exempt), bool(self.source.reader))
        return table

    def check_files_are_readable(self) -> None:
        if self.unreadable:
            more = f" {len(self.unreadable) - 1:,} more cannot be read either." if len(self.unreadable) > 1 else ""
            raise DataError(f"{self.unreadable[min(self.unreadable)][1]}{more}")

    def _read(self) -> Iterator[tuple[int, Piece]]:
        start = 0
        for origin, piece in self._as_stored(self.hashing):
            if self.names_files or self.options.pattern:
                tables = []
                for table in piece.tables():
                    tables.append(self._completed(table, piece, start) if len(table) else table)
                    start += len(table)
                if not any(map(len, tables)):
                    continue
                rows = sum(map(len, tables))
                piece = replace(piece, load=partial(iter, tables), rows=rows, unparsed=None, load_columns=None)
            yield origin, piece

    def pieces(self) -> Iterator[tuple[int, Piece]]:
        """Each piece, with the place of the location that it came from."""
        started, self._started = self._started, None
        return started or self._read()

    def _file_cells(self, column: str) -> Iterator[tuple[str, str]]:
        for _, piece in self._as_stored():
            for table in piece.tables():
                yield from ((piece.folder, cell) for cell in file_names_in(table, column, self.options.missing))

    def files_of_rows(self, column: str) -> Iterator[list[tuple[str, str]]]:
        """For each row, every name in a file column, with the absolute path or URL that it stands for."""
        if not self.names_files:
            yield from ([(file.name, file.location)] for file in self.source.samples)
            return
        known: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for folder, cell in self._file_cells(column):
            if (folder, cell) not in known:
                items = filter(None, cell.split(ITEM_SEPARATOR))
                known[folder, cell] = [(item, find_named(folder, item)[0]) for item in items]
            yield known[folder, cell]

    def file_locations(self, column: str | None = None) -> list[str]:
        """The absolute path or URL of each row's file, and "" where a row names none. No file is read for this."""
        paths = [file.path for file in self.file_columns]
        if not paths:
            raise OptionError(f"The rows have no files. If a column names some, lock them with {flag('files')}.")
        name = paths[0] if column is None else require_column(column, paths, "column", "the list of file columns")
        rows = list(self.files_of_rows(name))
        if any(len(files) > 1 for files in rows):
            raise OptionError(f"Some rows list several files in {quoted(name)}. Use read() to get their names.")
        return [files[0][1] if files else "" for files in rows]

    def every_file(self) -> list[File] | None:
        """The source's files and those that its rows name, as they are now, unread. None if one is gone."""
        columns = [column.path for column in self.file_columns] if self.names_files else []
        with suppress(DataError):
            cells = dict.fromkeys(cell for column in columns for cell in self._file_cells(column))
            names = ((folder, item) for folder, cell in cells for item in cell.split(ITEM_SEPARATOR) if item)
            return [*self.source.files, *(file for folder, name in names for file in find_named(folder, name)[1])]
        return None

    @cached_property
    def opening(self) -> list[tuple[Table, Piece]]:
        """The first pieces, as far as they were read for `head`. What was parsed serves the next pass too."""
        opening: list[tuple[Table, Piece]] = []
        seen = []
        rows = 0
        pieces = self._read() if self.source.executor else _with_start_loaded(self._read())
        for origin, piece in pieces:
            piece = piece.loaded() if piece.rows is None else piece
            seen.append((origin, piece))
            for table in piece.tables():
                opening.append((table, piece))
                if rows < SETTLING_ROWS and not self.allow_ambiguous and self.source.files and piece.typed:
                    self._check_media(table.slice(0, SETTLING_ROWS - rows))
                if (rows := rows + len(table)) >= OPENING_ROWS:
                    break
            if rows >= SETTLING_ROWS:
                break
        if not rows:
            has_header = any(table.num_columns for table, _ in opening)
            problem = "has a header but no rows" if has_header else "has no rows"
            raise DataError(f"{self.source.shown} {problem}. Give data with rows.")
        self._started = chain(seen, pieces)
        return opening

    def first_rows(self, count: int) -> list[tuple[Table, Piece]]:
        """`opening`, cut after this many rows."""
        first = []
        for table, piece in self.opening:
            if count > 0:
                first.append((table if len(table) <= count else table.slice(0, count), piece))
                count -= len(table)
        return first

    @cached_property
    def head(self) -> list[tuple[Table, Piece]]:
        """The rows that settle the kinds of the columns."""
        return self.first_rows(SETTLING_ROWS)

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for table, _ in self.head for name in table.column_names))

    @cached_property
    def number_columns(self) -> dict[str, bool]:
        """Columns of delimited text whose first rows are known to hold numbers, and whether one is a fraction."""
        tables = [table for table, _ in self.head]
        if any(piece.typed or piece.constants or table.schema != tables[0].schema for table, piece in self.head):
            return {}
        whole, text = pa.concat_tables(tables), pa.string()
        plain = [item for item in zip(whole.column_names, whole.columns, strict=True) if item[1].type == text]
        step = 1 + CELLS_IN_A_CALL // len(whole)

        def numbers_among(start: int) -> Iterator[tuple[str, bool]]:
            names, columns = zip(*plain[start : start + step], strict=True)
            are_numbers, have_fractions = hold_numbers(columns, self.spelling)
            return compress(zip(names, have_fractions.tolist(), strict=True), are_numbers.tolist())

        return dict(chain.from_iterable(in_threads(numbers_among, range(0, len(plain), step))))

    def kind_of(self, name: str) -> str | None:
        """The kind of a column or nested field. None where the first rows hold no value."""
        if name in self.number_columns:
            return "number"
        return kind_of_rows(
            ((values_in(table, name), piece.is_typed(name)) for table, piece in self.head), self.spelling
        )

    def column(self, wanted: str, option: str) -> str:
        """The exact name of the column or nested field that an option names."""
        if (name := find_column(wanted, self.names)) is not None:
            return name
        first = (table for table, _ in self.head)
        name, columns, known = naming.search(wanted, first, self._stored_tables, self._has_late_columns)
        self.names = list(dict.fromkeys(chain(self.names, columns)))
        if name is None:
            is_one_column = len(self.names) == 1 and self.takes("sep")
            hint = (
                f" If it has more columns, pass {flag('sep')}, or {flag('skip_rows')} for a title."
                if is_one_column
                else ""
            )
            return require_column(wanted, known, option, self.source.shown, hint)
        if name not in self.names:
            self._check_field(name, option)
        return name

    def _check_field(self, name: str, option: str) -> None:
        if option == "ignore":
            if ITEM.sub("[]", name) != name:
                raise OptionError(
                    f"{flag('ignore')} cannot leave out one item of a list. Pass {quoted(ITEM.sub('[]', name))}."
                )
            return
        for outer in (self.column(ignored, "ignore") for ignored in self.ignored):
            if _lies_in(name, outer):
                raise OptionError(
                    f"{flag(option)} uses {quoted(name)}, so it must be locked. Take {quoted(outer)} out of "
                    f"{flag('ignore')}."
                )
