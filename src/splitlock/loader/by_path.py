"""Placing given rows by the files that they name. Libraries list a folder in their own order, and skip files."""

from pathlib import PurePosixPath

import numpy as np

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.encoding import is_text
from splitlock.errors import MissingDataError, VerificationError
from splitlock.identity.lookup import DROPPED, UNKNOWN, PathLookup, path_steps
from splitlock.loader.evidence.recorded import order_of
from splitlock.loader.given import WIDEST, Column, Given
from splitlock.loader.locked import LockedData
from splitlock.loader.placement import Placement
from splitlock.phrases import command, counted, names
from splitlock.rows import Indices


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _text_columns(given: Given) -> list[Column]:
    """Hugging Face keeps the path of an image or a sound in a field of its column."""
    columns = (column.subfield("path") or column for column in given.columns[:WIDEST])
    return [column for column in columns if column.glimpse is not None and is_text(column.glimpse)]


def _values(column: Column) -> list[str | None]:
    return [] if column.arrow is None else list(column.arrow.to_pylist())


class PathMatcher:
    def __init__(self, locked: LockedData) -> None:
        self._locked = locked

    def _lookup(self, file_column: str, column: Column) -> PathLookup | None:
        """Without the dataset, a list of all the files stands in for it, if the manifest's hashes bear that out."""
        locked = self._locked
        try:
            return locked.paths(file_column)
        except MissingDataError:
            paths = [path_steps(path or "") for path in _values(column)]
            order = locked.recorded_orders(None).get(file_column)
            for start in range(min(map(len, paths), default=0)):
                listed = sorted("/".join(path[start:]) for path in paths)
                if order_of(buffers.strings(listed), "text", locked.spelling) == order:
                    return PathLookup(listed, [name.count("/") + 1 for name in listed])
            is_path = [len(path) > 1 and bool(_suffix(path[-1])) for path in paths[:16]]
            if locked.identity.row_file and all(is_path):
                raise
            return None

    def _path_columns(self, given: Given, only: str | None) -> list[tuple[str, Column, PathLookup]]:
        """The given columns that name locked files, each with the locked column that names those."""
        found: list[tuple[str, Column, PathLookup]] = []
        for file in self._locked.identity.files:
            for column in sorted(_text_columns(given), key=lambda column: column.name != file.path):
                if only in (None, file.path) and (lookup := self._lookup(file.path, column)):
                    rows = lookup.rows_of(list(filter(None, column.glimpse.to_pylist())))  # type: ignore[union-attr]
                    if (rows != UNKNOWN).any() or (given.lists_files and "samples" in column.label and not found):
                        found.append((file.path, column, lookup))
        return found

    def _is_as_locked(self, given: Given) -> bool:
        """Whether it has the first file column just as the dataset does, so that positions hold."""
        locked = self._locked
        column = given.find(name := locked.identity.files[0].path)
        if column is None or column.arrow is None or name not in locked.kinds:
            return False
        return order_of(column.arrow, locked.kinds[name], locked.spelling) == locked.recorded_orders(None)[name]

    def place(self, given: Given, wanted: Indices | None, by: str | None = None) -> Placement | None:
        """None if the data names no locked file. With `by`, any of the files may be there, any number of times."""
        locked = self._locked
        if (by is None and self._is_as_locked(given)) or not (found := self._path_columns(given, by)):
            return None
        name, column, lookup = found[0]
        paths = _values(column)
        rows = lookup.rows_of(paths)
        same_file = lookup.representatives.copy()
        if len(locked.dropped):
            # A file is stood for by a row in play, if any names it.
            chosen = np.full(len(same_file), DROPPED)
            chosen[same_file[locked.in_play]] = locked.in_play
            same_file = chosen[same_file]
            rows = np.where(rows >= 0, chosen[rows], rows)
            same_file[locked.dropped] = DROPPED
            rows[[place for place, path in enumerate(paths) if not path]] = DROPPED
        if unknown := [paths[place] or "" for place in np.flatnonzero(rows == UNKNOWN)]:
            raise VerificationError(
                f"The data lists {counted(len(unknown), 'file')} that the manifest does not: {names(unknown, 3)}. "
                f"Point it at the locked files, or run {command('update')}."
            )
        total = locked.record.rows
        if by is not None:
            return Placement(total, rows, name, same_file)
        needed = locked.in_play if wanted is None else wanted
        counts = np.bincount(rows[rows >= 0], minlength=total)
        self._check_complete(found, needed[counts[same_file[needed]] == 0], paths)
        if (same_file[locked.in_play] != locked.in_play).any():
            # Several rows name one file. In the locked sequence, the other columns must tell those rows apart.
            is_table = np.array_equal(rows[rows >= 0], same_file[needed])
            return None if is_table else Placement(total, rows, name, same_file)
        if again := [lookup.names[row] for row in np.flatnonzero(counts > 1)]:
            raise VerificationError(
                f"The data repeats {counted(len(again), 'file')}: {names(again, 3)}. "
                f"To select from repeated rows, pass by={name!r}."
            )
        return Placement(total, rows)

    def _check_complete(
        self, found: list[tuple[str, Column, PathLookup]], absent: Indices, paths: list[str | None]
    ) -> None:
        """A folder may hold files of other types than the data lists, and masks that it lists in another column."""
        name, _, lookup = found[0]
        if len(absent) and self._locked.identity.row_file:
            for _, column, _ in found[1:]:
                absent = np.setdiff1d(absent, lookup.rows_of(_values(column)))
            suffixes = {_suffix(path) for path in paths if path}
            absent = absent[np.array([_suffix(lookup.names[row]) in suffixes for row in absent], bool)]
        if lacking := [lookup.names[row] for row in absent]:
            raise VerificationError(
                f"The data lacks {counted(len(absent), 'locked file')}: {names(lacking, 3)}. "
                f"Give all of them, or pass by={name!r} to select from some."
            )
