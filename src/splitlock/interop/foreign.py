"""Reading other tools' split files into lists of ids, which are not yet matched to rows."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splitlock.columns import find_column, id_columns
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.canonical.values import Values
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.scan import scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.files import natural_order, reading
from splitlock.dataset.sources.locations import named_locations
from splitlock.dataset.sources.source import Source
from splitlock.errors import DataError, OptionError
from splitlock.identity.hashes import id_hashes, id_values
from splitlock.interop.options import ROW_COLUMNS
from splitlock.limits import MAX_MANIFEST_BYTES
from splitlock.phrases import flag, names, quoted
from splitlock.rows import NO_ROWS, Array, Indices, Mask, is_part_name, part_name, repeated
from splitlock.strategies.params import check_split_count
from splitlock.strategies.predefined import unsettled_fold
from splitlock.strategies.sample import Codes

_ROW_COLUMNS = (*ROW_COLUMNS, "rowid", "index", "idx", "indices", "position")
_PART_COLUMNS = ("part", "split", "set", "subset", "partition", "type", "data")
_USUAL_PARTS = {"train", "test", "holdout", "heldout", "val", "valid", "validation", "dev"}
# rsample's words.
_PART_NAMES = {"analysis": "train", "assessment": "test"}


@dataclass
class Listed:
    """One split. Each part is places in the source's list of ids."""

    parts: dict[str, Array]
    repeat: int | None = None
    fold: int | None = None


@dataclass
class Foreign:
    format: str
    ids: Arrow
    """Texts or whole numbers."""
    splits: list[Listed]
    are_rows: bool | None = None
    """Whether the ids are row numbers. None if the file does not say."""
    base: int = 0
    """The number of the first row, if the file says so."""
    are_numbers: bool = False
    """Whether they were given as numbers, which could be either."""
    has_placed_rest: bool = False
    """Whether the option `rest` has been used up, for the fold -1."""
    witness: tuple[str, Array, Arrow] | None = None
    """A column of the data that a table of row numbers has too: its name, and each line's id and value."""


def valid_part(text: str, where: str) -> str:
    name = part_name(text)
    if not is_part_name(name):
        raise DataError(
            f"{where} names a part {quoted(text)}. A part's name is letters, digits, '-' and '_', such as train."
        )
    return _PART_NAMES.get(name, name)


def _text(path: str) -> str:
    with reading(path):
        if Path(path).stat().st_size > MAX_MANIFEST_BYTES or not Path(path).is_file():
            raise DataError(f"{path} is not a file of at most {MAX_MANIFEST_BYTES >> 20:,} MiB. Check the path.")
        return Path(path).read_text("utf-8-sig")


def from_lists(format: str, splits: list[dict[str, Arrow]]) -> Foreign:
    listed, start = [], 0
    for fold, split in enumerate(splits):
        parts = {}
        for part, items in split.items():
            parts[part] = np.arange(start, start := start + len(items))
        listed.append(Listed(parts, fold=fold if len(splits) > 1 else None))
    lists = [items for split in splits for items in split.values() if len(items)]
    are_numbers = all(pa.types.is_integer(items.type) for items in lists)
    kind = pa.int64() if are_numbers else pa.large_string()
    ids = pa.concat_arrays([items.cast(kind) for items in lists]) if lists else buffers.from_numpy(NO_ROWS)
    return Foreign(format, ids, listed, are_numbers=are_numbers)


def _from_id_files(files: list[tuple[str, str]]) -> Foreign:
    texts: dict[str, list[str]] = {}
    for name, path in files:
        texts.setdefault(valid_part(name, path), []).append(_text(path))
    parts = {}
    for part, own in texts.items():
        lines = pc.utf8_trim_whitespace(pc.split_pattern(buffers.strings(own), "\n").flatten())
        parts[part] = buffers.take(lines, np.flatnonzero(buffers.lengths(lines)))
    return from_lists("ids", [parts])


def _json_ids(ids: list[int | str], path: str) -> Arrow:
    with reading(path):
        if set(map(type, ids)) == {int} and max(map(abs, ids)) < 10**18:  # type: ignore[arg-type]
            return buffers.from_numpy(np.array(ids, np.int64))
        return buffers.strings(list(map(str, ids)))


def _from_json(path: str) -> Foreign:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise DataError(f"{path} has one key twice in an object. Remove one.")
        return dict(pairs)

    with reading(path):
        document = json.loads(_text(path), object_pairs_hook=unique)
    if isinstance(document, dict) and document and all(isinstance(split, dict) for split in document.values()):
        document = [document[name] for name in sorted(document, key=natural_order)]
    splits = []
    for split in document if isinstance(document, list) else [document]:
        if isinstance(split, list) and len(split) == 2:
            split = {"train": split[0], "test": split[1]}
        lists = split if isinstance(split, dict) else {}
        if not lists or not all(isinstance(ids, list) and set(map(type, ids)) <= {int, str} for ids in lists.values()):
            raise DataError(
                f'{path} does not hold splits. Expected {{"train": [...], "test": [...]}} of row numbers or ids, '
                "or a list of those."
            )
        splits.append({valid_part(part, path): _json_ids(ids, path) for part, ids in lists.items()})
        if len(splits[-1]) < len(lists):
            raise DataError(f"{path} names one part twice: {names(list(lists))}. Remove one.")
    check_split_count(len(splits), path)
    return from_lists("json", splits)


@dataclass
class _Column:
    codes: Array
    distinct: Arrow

    @classmethod
    def of(cls, cells: Arrow) -> _Column:
        encoded = cells.dictionary_encode(null_encoding="encode")
        return cls(buffers.to_numpy(encoded.indices, np.int32).astype(np.int64), encoded.dictionary)

    @classmethod
    def of_values(cls, values: Values, rows: Array) -> _Column:
        cells = values.spread(np.arange(len(values.cells)))[rows]
        # Ids that are all different need no dictionary, which costs several times as much as seeing that they are.
        if 2 * len(values.cells) > len(rows) and not len(repeated(id_hashes(values)[rows])):
            return cls(np.arange(len(rows)), buffers.take(values.text, cells))
        used = Codes.dense(cells, len(values.cells))
        column = cls.of(buffers.take(values.text, np.flatnonzero(np.bincount(cells))))
        return cls(column.codes[used.values], column.distinct)

    @cached_property
    def values(self) -> list[str]:
        return [value or "" for value in self.distinct.to_pylist()]

    @property
    def has_empty(self) -> bool:
        return not buffers.lengths(self.distinct).all()

    def numbered(self) -> Codes:
        """Values in natural order, so that 1-based folds and Fold01 work too."""
        order = sorted(range(len(self.values)), key=lambda place: natural_order(self.values[place]))
        return Codes(np.argsort(order)[self.codes], len(order))

    def marked(self, test: Callable[[str], bool]) -> Mask:
        return np.array(list(map(test, self.values)), bool)[self.codes]

    def parts(self, name: Callable[[str], str]) -> _Parts:
        distinct, codes = np.unique(list(map(name, self.values)), return_inverse=True)
        return _Parts(codes[self.codes], distinct.tolist())


@dataclass
class _Parts:
    """The part of each line, as a place in `names`."""

    codes: Array
    names: list[str]

    def lines_of(self, lines: Indices) -> dict[str, Indices]:
        """These lines by their part."""
        codes = self.codes[lines]
        return {self.names[code]: lines[codes == code] for code in np.flatnonzero(np.bincount(codes))}


def _assigned(pool: Array, folds: Array, aside: dict[str, Array], repeat: int | None) -> list[Listed]:
    """The splits of a pool in which each id has one fold. Fold -1 is always train."""
    held = "fold" if "val" in aside else "val" if aside else "test"
    return [
        Listed({"train": pool[folds != code], held: pool[folds == code], **aside}, repeat, fold)
        for fold, code in enumerate(np.unique(folds[folds >= 0]))
    ]


def _lines_by(codes: Codes) -> list[Indices]:
    return [np.arange(len(codes.values))] if codes.count == 1 else np.split(codes.order, codes.starts[1:])


def _parts_in(fold: _Column, where: str, rest: str | None) -> _Parts:
    """For a table with no column of parts. A word among fold numbers is a part; words alone, as A and B, are folds."""
    numbered = {value for value in fold.values if re.search("[0-9]", value)}
    # A spreadsheet may spell -1 as (1), which must not become one more fold.
    if odd := sorted(value for value in numbered - {"-1"} if re.fullmatch(r"\W+[0-9.]+\W*|[0-9]+\W+", value)):
        raise DataError(f"{where} has the fold {names(odd)}. Number folds from 0, with a plain -1 for a row in none.")

    if len(fold.values) == len(numbered) == 1:
        raise DataError(f"{where} has the one fold {names(fold.values)}. It takes two to split.")
    if "-1" in numbered and rest not in (None, "train", "test"):
        raise OptionError(f"The fold -1 is train or test. Pass {flag('rest', 'train')} or {flag('rest', 'test')}.")

    def part_of(value: str) -> str:
        if value == "-1" and rest:
            return rest
        is_part = value not in numbered if numbered else value.lower() in _USUAL_PARTS
        return valid_part(value, where) if is_part else "train"

    parts = fold.parts(part_of)
    # Beside rows that are named test, -1 cannot stand for those.
    if "-1" in numbered and not rest and len(parts.names) == 1 and len(fold.values) > 2:
        raise unsettled_fold(int(fold.marked("-1".__eq__).sum()))
    return parts


def _from_columns(
    format: str, columns: dict[str, _Column], are_rows: bool, where: str, rest: str | None = None
) -> Foreign:
    ids, part, fold, repeat = columns["id"], columns.get("part"), columns.get("fold"), columns.get("repeat")
    for role in ("id", "part", "repeat", *([] if part else ["fold"])):
        if role in columns and columns[role].has_empty:
            raise DataError(f"{where} has a row with no {role}. Fill it in.")
    none = Codes(np.zeros(len(ids.codes), np.int64), 1)
    folds, repeats = fold.numbered() if fold else none, repeat.numbered() if repeat else none
    check_split_count(repeats.crossed(folds).count, where)
    is_unfolded = part is None and fold is not None and "-1" in fold.values
    if part is not None:
        parts = part.parts(lambda value: valid_part(value, where))
    else:
        assert fold is not None
        parts = _parts_in(fold, where, rest)
    no_fold = fold.marked(lambda value: value.lower() in ("", "-1", "train")) if fold else none.values > 0
    numbers = np.where(no_fold, -1, folds.values)

    listed = []
    for number, lines in enumerate(_lines_by(repeats)):
        name = number if repeats.count > 1 else None
        is_once = len(ids.codes) == len(ids.distinct) or not len(repeated(ids.codes[lines].astype(np.uint64)))
        if folds.count > 1 and (is_once or part is None):
            # The part whose lines are in several folds is the one that is cross-validated, whatever its name.
            by_part = parts.lines_of(lines)
            # In train, one fold beside rows in none is a hold-out.
            folded = [
                one
                for one, own in by_part.items()
                if np.count_nonzero(np.bincount(numbers[own] + 1)[one != "train" :]) > 1
            ]
            if len(folded) > 1 and "train" not in folded:
                raise DataError(f"{where} has folds in each of {names(folded)}. Name the one to cross-validate train.")
            if folded:
                pool = by_part.pop("train" if "train" in folded else folded[0])
                if "train" in by_part:
                    pool = np.sort(np.r_[pool, by_part.pop("train")])
                if (numbers[by_part.get("val", NO_ROWS)] >= 0).any() or "fold" in by_part:
                    raise DataError("The table has both folds and a val part. Keep one of the two.")
                aside = {one: ids.codes[own] for one, own in by_part.items()}
                listed += _assigned(ids.codes[pool], numbers[pool], aside, name)
                continue
        within = Codes.dense(none.values[lines] if is_once else folds.values[lines], folds.count)
        for code, held in enumerate(_lines_by(within)):
            lists = {one: ids.codes[own] for one, own in parts.lines_of(lines[held]).items()}
            listed.append(Listed(lists, name, code if within.count > 1 else None))
    names_ = {name for split in listed for name in split.parts}
    for split in listed:
        split.parts |= dict.fromkeys(sorted(names_ - split.parts.keys()), NO_ROWS)
    return Foreign(format, ids.distinct, listed, are_rows, has_placed_rest=is_unfolded)


def _from_arff(path: str) -> Foreign:
    lines = [line for line in map(str.strip, _text(path).split("\n")) if line and not line.startswith("%")]
    start = next((place for place, line in enumerate(lines) if line.lower() == "@data"), len(lines))
    declared = (re.match(r"@attribute\s+['\"]?(\w+)", line.lower()) for line in lines[:start])
    header = [match[1] for match in declared if match]
    with reading(path):
        rows = list(csv.reader(lines[start + 1 :], quotechar="'", skipinitialspace=True))
    if not rows or not {"type", "rowid"} <= set(header) or any(len(row) != len(header) for row in rows):
        raise DataError(f"{path} is not OpenML's datasplits.arff: each row needs a type, rowid, repeat and fold.")
    found = {
        name: _Column.of(buffers.strings([row[place].strip(' "') for row in rows])) for place, name in enumerate(header)
    }
    if "sample" in found and len(found["sample"].values) > 1:
        raise DataError(f"{path} is of a learning-curve task, with several samples in each fold. Keep one sample.")
    roles = {"id": "rowid", "part": "type", "fold": "fold", "repeat": "repeat"}
    return _from_columns("openml", {role: found[name] for role, name in roles.items() if name in found}, True, path)


def from_table(table: Any, keys: list[str], shared: Sequence[str], rest: str | None) -> Foreign:
    """`table` is a path, or a table in memory."""
    dataset = Dataset(Source(table, ReadOptions()), ReadOptions(), allow_ambiguous=True)
    path = table if isinstance(table, str) else "The table of splits"

    def first(candidates: tuple[str, ...] | list[str]) -> str | None:
        return next(filter(None, (find_column(name, dataset.names) for name in candidates)), None)

    several = [[find_column(name, dataset.names) or "" for name in key.split("+")] for key in keys if "+" in key]
    key = first(keys) or next(("+".join(found) for found in several if all(found)), None)
    key = key or (first(["key", "id"]) if keys else None)
    roles = {"id": key or first(_ROW_COLUMNS), "fold": first(["fold"]), "repeat": first(["repeat"])}
    roles["part"] = first([name for name in _PART_COLUMNS if first([name]) != roles["id"]])
    if not roles["id"] or not (roles["part"] or roles["fold"]):
        raise DataError(
            f"{path} has the columns {names(dataset.names, 8)}. A table of splits needs 'row', or the column "
            f"that {flag('key')} names, and 'part' or 'fold'."
        )
    if key is None:
        roles["witness"] = next((name for name in dataset.names if name in shared and name not in roles.values()), None)
    wanted = {role: name for role, name in roles.items() if name}
    kept = frozenset(column for name in wanted.values() for column in id_columns(name, dataset.names))
    found = scan(dataset, ScanPlan({}, dataset.spelling, keep=kept))
    rows = np.delete(np.arange(found.rows), found.dropped)
    if "part" in wanted:
        # A wide export leaves the part empty for a row that is in none.
        rows = rows[id_hashes(found.values[wanted["part"]])[rows] != 0]
    columns = {role: _Column.of_values(id_values(found, name), rows) for role, name in wanted.items()}
    foreign = _from_columns("table", columns, key is None, path, rest)
    foreign.base = int(roles["id"] == ROW_COLUMNS[1])
    # Only a column of ids can vouch for row numbers: labels may have been encoded since.
    if (witness := columns.get("witness")) and len(witness.distinct) == len(foreign.ids):
        foreign.witness = wanted["witness"], columns["id"].codes, buffers.take(witness.distinct, witness.codes)
    return foreign


def read_foreign(sources: list[str], keys: list[str], columns: Sequence[str], rest: str | None) -> Foreign:
    """`columns` are those of the data, and `keys` those of them that ids can be values of."""
    if named := named_locations(sources):
        return _from_id_files(named)
    if sources and all(Path(path).suffix.lower() in (".txt", ".lst", "") for path in sources):
        return _from_id_files([(Path(path).stem, path) for path in sources])
    if len(sources) != 1:
        raise OptionError("Give one file of splits, or a text file of ids for each part: train=a.txt test=b.txt.")
    suffix = Path(sources[0]).suffix.lower()
    if suffix == ".arff":
        return _from_arff(sources[0])
    return _from_json(sources[0]) if suffix == ".json" else from_table(sources[0], keys, columns, rest)
