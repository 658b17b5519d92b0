"""The rows that another tool's row numbers or ids stand for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.values import ITEM_SEPARATOR, normalised
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.sources.layout import split_name
from splitlock.errors import DataError, OptionError
from splitlock.identity.hashes import hash_texts, id_hashes, id_values
from splitlock.identity.lookup import PathLookup, path_steps
from splitlock.interop.foreign import Foreign, Listed
from splitlock.interop.options import ImportOptions
from splitlock.phrases import counted, flag, listed, names, quoted
from splitlock.rows import NO_ROWS, Array, Hashes, Indices, runs_of, sorted_hashes

_RESPELLINGS: tuple[Callable[[Arrow], Arrow], ...] = (
    lambda ids: ids,
    # An apostrophe is what keeps a spreadsheet from running an exported id as a formula.
    lambda ids: pc.replace_substring_regex(ids, f"(^|{ITEM_SEPARATOR})'", r"\1"),
    lambda ids: pc.replace_substring_regex(ids, r"^\./", ""),
)


@dataclass(frozen=True)
class IdRows:
    """The rows of id i are `rows[starts[i] : starts[i] + counts[i]]`."""

    rows: Indices
    starts: Indices
    counts: Indices
    column: str | None = None
    """The column that the ids were found in, or the last of several. None for row numbers."""

    def of(self, places: Array) -> Indices:
        counts, starts = self.counts[places], self.starts[places]
        return self.rows[starts if (counts == 1).all() else runs_of(starts, counts)]

    def splits(self, foreign: Foreign) -> list[Listed]:
        """The splits, with rows in place of ids."""
        return [
            replace(split, parts={part: self.of(places) for part, places in split.parts.items()})
            for split in foreign.splits
        ]


def _texts(ids: Arrow) -> Arrow:
    return ids.cast(pa.large_string())


def _whole_numbers(ids: Arrow) -> Indices:
    if not pa.types.is_integer(ids.type) and not (is_number := buffers.matches(ids, "-?[0-9]{1,18}")).all():
        odd = buffers.take(ids, np.flatnonzero(~is_number))
        shown = listed(map(quoted, odd[:3].to_pylist()), len(odd), 3)
        raise DataError(
            f"The splits list {shown}, which are not row numbers. Name the column of ids with {flag('key')}."
        )
    return buffers.to_numpy(ids.cast(pa.int64()), np.int64)


def _check_witness(foreign: Foreign, found: Scan, rows: Indices) -> None:
    if foreign.witness is None:
        return
    name, places, values = foreign.witness
    held = id_hashes(found.values[name])[rows[places]]
    if not np.logical_or.reduce([hash_texts(respell(values)) == held for respell in _RESPELLINGS]).all():
        raise DataError(
            f"The table's {quoted(name)} is not that of the data at those rows. If the data is in another order, "
            f"pass {flag('key', name)}; if rows count from 1, {flag('base', 1)}."
        )


def _as_row_numbers(foreign: Foreign, found: Scan, base: int) -> IdRows:
    rows = _whole_numbers(foreign.ids) - base
    if len(outside := np.unique(rows[(rows < 0) | (rows >= found.rows)]) + base):
        hint = (
            f"If rows are counted from 1, as in R, pass {flag('base', 1)}."
            if outside.tolist() == [found.rows]
            else f"If they are ids, pass {flag('key')}."
        )
        raise DataError(
            f"The splits list the rows {listed(outside, len(outside))}, and the data has rows {base} to "
            f"{found.rows - 1 + base}. {hint}"
        )
    in_play = found.rows - len(found.dropped)
    if len(rows) and rows.max() < in_play < found.rows and np.isin(found.dropped, rows).any():
        raise DataError(
            f"The splits list no row past the first {in_play:,}, so they may count the rows without the "
            f"{len(found.dropped):,} dropped ones. Give ids, or numbers that count every row of the data."
        )
    _check_witness(foreign, found, rows)
    return IdRows(rows, np.arange(len(rows)), np.ones(len(rows), np.int64))


def _is_file(found: Scan, column: str) -> bool:
    return any(column == file.path for file in found.dataset.file_columns)


def _as_locked_paths(found: Scan, column: str, ids: Arrow) -> Arrow:
    """Paths as the dataset spells them. A list may spell them from the root, or from any folder above the data."""
    paths = [path or "" for path in found.values[column].text.to_pylist()]
    rows = PathLookup(paths, [len(path_steps(path)) or 1 for path in paths]).rows_of(ids.to_pylist())
    return buffers.strings([paths[row] if row >= 0 else "" for row in rows.tolist()])


def _spellings(found: Scan, column: str) -> Iterator[tuple[Indices, Hashes]]:
    """The rows in the order of their ids' hashes, and those hashes.

    Then the same for a second spelling, where only one id has it: A+B with a +, and a table's file by its stem.
    """
    values = id_values(found, column)
    own = id_hashes(values)
    yield sorted_hashes(own)
    if _is_file(found, column) and not found.dataset.source.reader:
        text = buffers.strings([split_name(id or "")[0] for id in values.text.to_pylist()])
    elif "+" in column:
        text = pc.replace_substring(values.text, ITEM_SEPARATOR, "+")
    else:
        return
    order, ordered = sorted_hashes(values.spread(hash_texts(text)))
    is_shared = (ordered[1:] == ordered[:-1]) & (own[order][1:] != own[order][:-1])
    is_clear = ~np.isin(ordered, ordered[1:][is_shared])
    yield order[is_clear], ordered[is_clear]


def _as_ids(ids: Arrow, found: Scan, columns: list[str]) -> IdRows:
    """A stem stands for an image and its annotation, so later columns are tried for what earlier ones lack."""
    spelled = normalised(_texts(ids))
    rows, starts, counts = NO_ROWS, np.zeros(len(ids), np.int64), np.zeros(len(ids), np.int64)
    for column in columns:
        respellings = list(_RESPELLINGS)
        if _is_file(found, column):
            respellings.append(partial(_as_locked_paths, found, column))
        for order, known in _spellings(found, column):
            for respell in respellings:
                if len(unknown := np.flatnonzero(counts == 0)):
                    text = spelled if len(unknown) == len(ids) else buffers.take(spelled, unknown)
                    # Searching for hashes in ascending order keeps to the processor's cache.
                    places, wanted = sorted_hashes(hash_texts(respell(text)))
                    first, unknown = np.searchsorted(known, wanted), unknown[places]
                    starts[unknown] = len(rows) + first
                    counts[unknown] = (np.searchsorted(known, wanted, "right") - first) * (wanted != 0)
            rows = np.concatenate([rows, order])
            if counts.all():
                return IdRows(rows, starts, counts, column)
    lacking = buffers.take(_texts(ids), np.flatnonzero(counts == 0)).unique()
    shown = listed((quoted(id or "") for id in lacking[:5].to_pylist()), len(lacking))
    raise DataError(
        f"{counted(len(lacking), 'id')} of the splits {'is' if len(lacking) == 1 else 'are'} not in "
        f"{names(columns)}: {shown}. Check {flag('key')} and {flag('data')}; for row numbers, pass {flag('base', 0)}."
    )


def _could_be_rows(foreign: Foreign, found: Scan) -> bool:
    if not foreign.are_numbers:
        return False
    numbers = _whole_numbers(foreign.ids)
    return bool(((numbers >= 0) & (numbers < found.rows)).all())


def rows_of_listed(
    foreign: Foreign, found: Scan, columns: list[str], options: ImportOptions, key: str | None
) -> IdRows:
    """Numbers are rows unless the user names a column of ids. Where they could then be either, they are refused."""
    if options.base is not None and foreign.are_rows is False:
        raise OptionError(f"{flag('base')} is for row numbers, and these splits are matched by id. Leave it out.")
    if options.base == 0 and foreign.base:
        raise OptionError(f"The table says that its rows count from 1. Leave out {flag('base', 0)}.")
    is_named = bool(key or options.group)
    if foreign.are_rows or options.base is not None or not columns or (foreign.are_numbers and not is_named):
        return _as_row_numbers(foreign, found, foreign.base if options.base is None else options.base)
    try:
        matched = _as_ids(foreign.ids, found, columns)
    except DataError:
        # One stale id must not turn a list of ids into rows, but a list of all row numbers is no such list.
        if _could_be_rows(foreign, found) and len(foreign.ids.unique()) == found.rows:
            return _as_row_numbers(foreign, found, 0)
        raise
    if not options.group and _could_be_rows(foreign, found):
        rows = matched.of(np.arange(len(foreign.ids)))
        if not np.array_equal(rows, _whole_numbers(foreign.ids)):
            raise OptionError(
                f"The numbers could be rows or values of {quoted(matched.column)}. Pass {flag('base', 0)} for rows, "
                f"or {flag('group', matched.column)} for values."
            )
    return matched
