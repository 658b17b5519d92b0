"""Locking splits that were made elsewhere."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.columns import id_columns
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.dataset.sources.locations import locations_of
from splitlock.errors import DataError, OptionError, VerificationError, warn
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import id_hashes, id_values, ids_of
from splitlock.interop.foreign import Foreign, Listed, from_table, read_foreign, valid_part
from splitlock.interop.frames import FrameMatcher
from splitlock.interop.id_rows import rows_of_listed
from splitlock.interop.in_memory import FORMAT, MemorySplits, splits_given
from splitlock.interop.options import ImportOptions
from splitlock.keywords import with_keywords
from splitlock.loader.access import DataAccess, Verified
from splitlock.loader.manifest import Manifest
from splitlock.locking.arrays import column_equal_to
from splitlock.locking.record import LockedDataset, lock_dataset, open_dataset, seal_splits
from splitlock.locking.roles import Roles, exact_names
from splitlock.manifest.stored import StoredManifest
from splitlock.manifest.text import Json
from splitlock.phrases import command, counted, flag, listed, quoted, speaks_in_flags
from splitlock.rows import REST, Draw, Indices, Rows, complement, sorted_hashes, validation_part
from splitlock.strategies.imported import IMPORTED


def checked_parts(
    parts: Mapping[str, Indices], found: Scan, name: str, column: str | None, resampled: bool
) -> dict[str, Rows]:
    """The parts without dropped rows, given that none overlap. Messages name a row by its value in `column`."""
    sides = np.full(found.rows, -1, np.int16)
    sides[found.dropped] = len(parts)

    def named(rows: Indices) -> str:
        rows, ids = np.unique(rows), None if column is None else ids_of(id_values(found, column))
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
                f"pass {flag('resampled', True)} if it is one."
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


def _with_rest(parts: dict[str, Indices], rest: str, found: Scan) -> dict[str, Indices]:
    name = valid_part(rest, flag("rest"))
    if len(parts.get(name, ())):
        raise OptionError(f"{flag('rest', rest)}: the splits already list {name}. Name another part, or leave it out.")
    if not len(others := complement(found.rows, [*parts.values(), found.dropped])):
        raise OptionError(f"{flag('rest', rest)}: the splits list every row, so none is left for {name}. Leave it out.")
    return parts | {name: others}


def _check_groups(parts: Mapping[str, Indices], found: Scan, group: str, where: str) -> None:
    """Groups are recorded as kept together, and later rows follow them, so none may lie in two parts."""
    rows = np.concatenate(list(parts.values()))
    sides = np.repeat(np.arange(len(parts)), [len(own) for own in parts.values()])
    values = id_values(found, group)
    order, groups = sorted_hashes(id_hashes(values)[rows])
    if (is_parted := (groups[1:] == groups[:-1]) & (np.diff(sides[order]) != 0) & (groups[1:] != 0)).any():
        parted = np.unique(ids_of(values)[rows[order[1:][is_parted]]])
        raise DataError(
            f"In {where}, {counted(len(parted), 'value')} of {quoted(group)} lie in two parts: "
            f"{listed(map(quoted, parted), len(parted))}. Leave out {flag('group')}, and audit with it."
        )


def _draws(splits: list[Listed], locked: LockedDataset, column: str | None, options: ImportOptions) -> list[Draw]:
    """`splits` hold rows by now, and `column` is the one whose ids named them."""
    found, draws = locked.scan, []
    is_used = np.zeros(found.rows, bool)
    if not any(len(rows) for split in splits for rows in split.parts.values()):
        raise DataError("The splits list no rows. Check them.")
    for split in splits:
        numbers = {"repeat": split.repeat, "fold": split.fold}
        steps = [f"{word}-{number}" for word, number in numbers.items() if number is not None]
        name = "-".join(steps) or "imported"
        where = name if steps else "the split"
        parts = _with_rest(split.parts, options.rest, found) if options.rest else split.parts
        draws.append(
            Draw(name, checked_parts(parts, found, where, column, options.resampled), split.repeat, split.fold)
        )
        if options.group and options.group != column:
            _check_groups(parts, found, options.group, where)
        for rows in parts.values():
            is_used[rows] = True
    is_used[found.dropped] = True
    if len(unused := np.flatnonzero(~is_used)):
        note = f"{counted(len(unused), 'row')} of the data {'is' if len(unused) == 1 else 'are'} in no part."
        if not any("train" in split.parts for split in splits):
            note += f" To train on them, pass {flag('rest', 'train')}."
        elif not column and unused[0] == 0 and not options.base:
            note += f" If rows are counted from 1, pass {flag('base', 1)}."
        locked.notes.append(note)
    return draws


def _strategy(format: str, group: str | None, resampled: bool) -> Json:
    params = {"source": format, **({"group": [group]} if group else {})}
    return {"name": IMPORTED.name, "version": IMPORTED.version, "params": params} | (
        {"resampled": True} if resampled else {}
    )


def _frame_matcher(locked: LockedDataset, resampled: bool) -> FrameMatcher:
    """Rows are recognised through a manifest, so one with all rows in train stands in until the parts are known."""
    dataset = locked.scan.dataset
    whole = seal_imported(locked, _strategy(FORMAT, None, False), 0, [Draw("imported", {"train": REST})], False)
    return FrameMatcher(locked.scan, DataAccess(whole, Verified(dataset.source, dataset.options)).selector, resampled)


def _read_listed(splits: Any, candidates: list[str], shared: list[str], rest: str | None) -> Foreign | None:
    """The splits in files or in a table. None for other objects."""
    if isinstance(splits, Mapping) and locations_of(splits):
        return read_foreign([f"{part}={os.fspath(path)}" for part, path in splits.items()], candidates, shared, rest)
    if isinstance(splits, str | os.PathLike):
        return read_foreign([os.fspath(splits)], candidates, shared, rest)
    # A list of words is a part for each row, unless the words are files.
    if isinstance(splits, list | tuple) and len(paths := locations_of(splits[:100])) == len(set(paths)) > 0:
        return read_foreign([os.fspath(path) for path in splits], candidates, shared, rest)
    return from_table(splits, candidates, shared, rest) if hasattr(splits, "columns") else None


def import_manifest(splits: Any, data: Any, given: dict[str, Any]) -> tuple[Manifest, StoredManifest, list[str]]:
    read, lock = ReadOptions.parse(ReadOptions.extract(given)), LockOptions.parse(LockOptions.extract(given))
    groups = given.pop("group") if len(getattr(given.get("group"), "shape", ())) == 1 else None
    options = ImportOptions.parse(given)
    dataset, lock = open_dataset(data, read, lock, None)
    if groups is not None:
        whole = lock_dataset(dataset, lock, Roles(Identity.of_dataset(dataset, lock.key))).scan
        options = options.model_copy(update={"group": column_equal_to(groups, "group", whole)})
    if isinstance(splits, str) and splits in dataset.names and not Path(splits).exists():
        remedy = command(
            "create",
            *(["predefined", "DATA"] if speaks_in_flags() else ["data", "'predefined'"]),
            flag("column", splits),
        )
        raise OptionError(f"{quoted(splits)} is a column of the data, not a file of splits. Lock it with {remedy}.")
    options, identity = exact_names(options, dataset, lock.ignore), Identity.of_dataset(dataset, lock.key)
    by_name = [name for name in identity.path_columns if name not in ("folder", "split", *lock.ignore)]
    candidates = [named] if (named := options.group or lock.key) else by_name
    foreign = _read_listed(
        splits, candidates, [name for name in dataset.names if name not in lock.ignore], options.rest
    )
    parts = None if foreign else splits_given(splits)
    kept = [*candidates, *(foreign.witness[:1] if foreign and foreign.witness else ())]
    locked = lock_dataset(
        dataset, lock, Roles(identity, groups=tuple(id_columns(name, dataset.names) for name in kept))
    )
    memory = MemorySplits(
        locked.scan,
        candidates,
        lock.key,
        options,
        cache(lambda: _frame_matcher(locked, options.resampled)),
    )
    if parts:
        found, column = memory.of_parts(parts)
    else:
        foreign = foreign or memory.of_folds(splits)
        options = options.model_copy(update={"rest": None}) if foreign.has_placed_rest else options
        matched = rows_of_listed(foreign, locked.scan, candidates, options, lock.key)
        found, column = matched.splits(foreign), matched.column
    # Rows that one id stands for are a group, which later rows must follow.
    group = next((name for name in (options.group, column) if name not in (None, lock.key, "path")), None)
    strategy = _strategy(foreign.format if foreign else FORMAT, group, options.resampled)
    sealed = seal_imported(locked, strategy, 0, _draws(found, locked, column, options), options.plain)
    return Manifest(sealed, Verified(dataset.source, dataset.options)), sealed, locked.notes


@with_keywords(lambda: [ImportOptions, LockOptions, ReadOptions])
def import_splits(sources: Any, data: Any, **options: Any) -> Manifest:
    """Lock splits that were made elsewhere, and return their manifest, not yet saved.

    `sources` is a dict of parts that hold positions, masks, ids or the frames themselves; a list of (train, test)
    pairs; an array with each row's fold; a table of splits; or the files that `splitlock import` reads.
    What could stand for other rows is refused. Keywords mirror the options of `splitlock import`.
    """
    manifest, _, notes = import_manifest(sources, data, options)
    warn(notes)
    return manifest
