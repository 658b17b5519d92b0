"""Locking splits that were made elsewhere."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from splitlock.columns import id_columns
from splitlock.creating import warn
from splitlock.dataset.canonical.cells import SPACES
from splitlock.dataset.canonical.values import ITEM_SEPARATOR
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.layout import split_name
from splitlock.errors import DataError, OptionError, VerificationError
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import id_values, ids_of
from splitlock.interop.foreign import Foreign, read_foreign
from splitlock.interop.options import ImportOptions
from splitlock.loader.access import Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.record import LockedDataset, lock_dataset, open_dataset, seal_splits
from splitlock.locking.roles import Roles, exact_names
from splitlock.manifest.stored import StoredManifest, StrPath
from splitlock.manifest.text import Json
from splitlock.phrases import counted, listed, names, quoted
from splitlock.rows import REST, Array, Draw, Indices, Rows, complement, runs_of, validation_part
from splitlock.strategies.imported import IMPORTED

_GUARD = re.compile(f"(?<![^{ITEM_SEPARATOR}])'")


def _row_numbers(ids: list[str], base: int, rows: int) -> list[list[int]]:
    if odd := [id for id in ids if not re.fullmatch(r"-?[0-9]{1,18}", id)]:
        raise DataError(
            f"The splits list {names(odd, 3)}, which are not row numbers. Name the column of ids with --key."
        )
    numbers = [int(id) - base for id in ids]
    if outside := sorted({number + base for number in numbers if not 0 <= number < rows}):
        hint = (
            "If rows are counted from 1, as in R, pass --base 1."
            if outside == [rows]
            else "If they are ids, pass --key."
        )
        raise DataError(
            f"The splits list the rows {listed(outside, len(outside))}, and the data has rows {base} to "
            f"{rows - 1 + base}. {hint}"
        )
    return [[number] for number in numbers]


def _rows_by_id(found: Scan, column: str) -> dict[str, list[int]]:
    """Each id's rows. A key A+B may also be spelled with a +, and a file of a table by its stem, if only one is."""
    rows: dict[str, list[int]] = {}
    for row, id in enumerate(ids_of(id_values(found, column)).tolist()):
        rows.setdefault(id, []).append(row)
    rows.pop("", None)
    is_file = not found.dataset.source.reader and any(column == file.path for file in found.dataset.file_columns)
    others: dict[str, list[str]] = {}
    for id in rows if is_file or "+" in column else ():
        others.setdefault(split_name(id)[0] if is_file else id.replace(ITEM_SEPARATOR, "+"), []).append(id)
    return {other: rows[ids[0]] for other, ids in others.items() if len(ids) == 1} | rows


def _rows_of_ids(ids: list[str], found: Scan, columns: list[str]) -> tuple[list[list[int]], str]:
    """Each id's rows, and the last column that was needed. A stem stands for an image and its annotation."""
    spelled = [unicodedata.normalize("NFC", id.strip(SPACES)) for id in ids]
    matches: list[list[int]] = [[]] * len(ids)
    for column in columns:
        rows = _rows_by_id(found, column)
        # An apostrophe is what keeps a spreadsheet from running an exported id as a formula.
        matches = [
            known or rows.get(id) or rows.get(_GUARD.sub("", id)) or rows.get(id.removeprefix("./"), [])
            for id, known in zip(spelled, matches, strict=True)
        ]
        if all(matches):
            return matches, column
    unknown = list(dict.fromkeys(id for id, match in zip(ids, matches, strict=True) if not match))
    raise DataError(
        f"{counted(len(unknown), 'id')} of the splits {'is' if len(unknown) == 1 else 'are'} not in "
        f"{names(columns)}: {names(unknown)}. Check --key and --data; for row numbers, pass --base 0."
    )


def _matches(
    foreign: Foreign, locked: LockedDataset, columns: list[str], options: ImportOptions
) -> tuple[list[list[int]], str | None]:
    """The rows of each id, and the column that they were found in. None for row numbers."""
    found, key = locked.scan, locked.lock.key
    if options.base is not None and (foreign.are_rows is False or options.group):
        raise OptionError("--base is for row numbers, and these splits are matched by id. Leave it out.")
    if (
        foreign.are_rows
        or options.base is not None
        or not columns
        or (foreign.are_numbers and not (key or options.group))
    ):
        matches = _row_numbers(foreign.ids, options.base or 0, found.rows)
        if foreign.witness:
            name, places, values = foreign.witness
            held = ids_of(found.values[name])[np.array(matches)[places, 0]]
            if any(value not in (id, f"'{id}") for value, id in zip(values, held, strict=True)):
                raise DataError(
                    f"The table's {quoted(name)} is not that of the data at those rows. "
                    f"If the data is in another order, pass --key {quoted(name)}; if rows count from 1, --base 1."
                )
        return matches, None
    matches, column = _rows_of_ids(foreign.ids, found, columns)
    could_be_rows = foreign.are_numbers and not options.group and all(0 <= int(id) < found.rows for id in foreign.ids)
    if could_be_rows and any([int(id)] != rows for id, rows in zip(foreign.ids, matches, strict=True)):
        raise OptionError(
            f"The numbers could be rows or values of {quoted(column)}. Pass --base 0 for rows, "
            f"or --group {quoted(column)} for values."
        )
    return matches, column


def checked_parts(
    parts: Mapping[str, Indices], found: Scan, name: str, ids: Array | None, resampled: bool
) -> dict[str, Rows]:
    """The parts without dropped rows, given that none overlap."""
    sides = np.full(found.rows, -1, np.int16)
    sides[found.dropped] = len(parts)

    def named(rows: Indices) -> str:
        rows = np.unique(rows)
        return f"{counted(len(rows), 'row')}: " + listed(
            (row if ids is None else quoted(ids[row]) for row in rows), len(rows)
        )

    kept: dict[str, Rows] = {}
    for side, (part, rows) in enumerate(parts.items()):
        rows = kept[part] = rows[sides[rows] != len(parts)]
        if len(taken := rows[sides[rows] >= 0]):
            other = list(parts)[sides[taken[0]]]
            raise DataError(
                f"In {name}, {other} and {part} share {named(taken[sides[taken] == sides[taken[0]]])}. "
                "Parts must not overlap: leave one out."
            )
        sides[rows] = side
        if np.count_nonzero(sides == side) < len(rows) and not (resampled and part == "train"):
            again = np.flatnonzero(np.bincount(rows) > 1)
            raise DataError(
                f"In {name}, {part} repeats {named(again)}. Only a bootstrap's train may: "
                "pass --resampled if it is one."
            )
    train = kept.get("train")
    if isinstance(train, np.ndarray) and not resampled and sides.min() >= 0 and (np.diff(train) > 0).all():
        kept["train"] = REST
    return kept


def seal_imported(locked: LockedDataset, strategy: Json, seed: int, draws: list[Draw], plain: bool) -> StoredManifest:
    """Folds that cover each row once are recorded as promising that."""
    origin = {"kind": "imported"}
    if len(draws) > 1 and not strategy.get("resampled"):
        with suppress(VerificationError):
            promised = {**strategy, "cover": validation_part(draws[0].parts) or "test"}
            return seal_splits(locked, promised, seed, origin, draws, plain=plain)
    return seal_splits(locked, strategy, seed, origin, draws, plain=plain)


def _draws(
    foreign: Foreign, locked: LockedDataset, matches: list[list[int]], column: str | None, options: ImportOptions
) -> list[Draw]:
    found = locked.scan
    counts = np.array(list(map(len, matches)), np.int64)
    starts, rows = np.cumsum(counts) - counts, np.array([row for match in matches for row in match], np.int64)
    ids = None if column is None else ids_of(id_values(found, column))
    draws = []
    for split in foreign.splits:
        numbers = {"repeat": split.repeat, "fold": split.fold}
        steps = [f"{word}-{number}" for word, number in numbers.items() if number is not None]
        name = "-".join(steps) or "imported"
        parts = {part: rows[runs_of(starts[places], counts[places])] for part, places in split.parts.items()}
        checked = checked_parts(parts, found, name if steps else "the split", ids, options.resampled)
        draws.append(Draw(name, checked, split.repeat, split.fold))
    if not len(rows):
        raise DataError("The splits list no rows. Check the file.")
    if len(unused := complement(found.rows, [rows, found.dropped])):
        hint = (
            " If rows are counted from 1, pass --base 1." if not column and unused[0] == 0 and not options.base else ""
        )
        locked.notes.append(
            f"{counted(len(unused), 'row')} of the data {'is' if len(unused) == 1 else 'are'} in no part.{hint}"
        )
    return draws


def import_manifest(
    sources: Iterable[StrPath], data: Any, given: dict[str, Any]
) -> tuple[Manifest, StoredManifest, list[str]]:
    read, lock = ReadOptions.parse(ReadOptions.extract(given)), LockOptions.parse(LockOptions.extract(given))
    options = ImportOptions.parse(given)
    dataset, lock = open_dataset(data, read, lock, None)
    identity = Identity.of_dataset(dataset, lock.key)
    by_name = [name for name in identity.path_columns if name not in ("folder", "split")]
    group = exact_names(options, dataset, lock.ignore).group
    named = group or lock.key
    candidates = [named] if named else [name for name in by_name if name not in lock.ignore]
    shared = [name for name in dataset.names if name not in lock.ignore]
    foreign = read_foreign([os.fspath(source) for source in sources], candidates, shared)
    kept = [*candidates, *(foreign.witness or ())[:1]]
    locked = lock_dataset(
        dataset, lock, Roles(identity, groups=tuple(id_columns(name, dataset.names) for name in kept))
    )
    matches, column = _matches(foreign, locked, candidates, options)
    draws = _draws(foreign, locked, matches, column, options)
    # Rows that one id stands for are a group, which later rows must follow.
    groups = {"group": [column]} if column not in (None, lock.key, "path") else {}
    strategy: Json = {
        "name": IMPORTED.name,
        "version": IMPORTED.version,
        "params": {"source": foreign.format, **groups},
    }
    sealed = seal_imported(
        locked, strategy | ({"resampled": True} if options.resampled else {}), 0, draws, options.plain
    )
    return Manifest(sealed, Verified(dataset.source, dataset.options)), sealed, locked.notes


def import_splits(sources: StrPath | list[StrPath] | Mapping[str, StrPath], data: Any, **options: Any) -> Manifest:
    """Lock splits from another tool's files. Keywords mirror the options of `splitlock import`."""
    if isinstance(sources, Mapping):
        sources = [f"{part}={os.fspath(path)}" for part, path in sources.items()]
    manifest, _, notes = import_manifest(sources if isinstance(sources, list) else [sources], data, options)
    warn(notes)
    return manifest
