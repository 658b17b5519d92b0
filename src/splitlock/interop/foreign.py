"""Reading other tools' split files into lists of ids, still as text."""

from __future__ import annotations

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.files import reading
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.scan import scan
from splitlock.dataset.source import Source, named_locations
from splitlock.dataset.tally import Plan
from splitlock.errors import DataError, OptionError
from splitlock.limits import MAX_MANIFEST_BYTES
from splitlock.phrases import names, quoted
from splitlock.rows import Array, is_part_name
from splitlock.strategies.params import check_split_count
from splitlock.strategies.predefined import part_name
from splitlock.strategies.sample import Codes

_ROW_COLUMNS = ("row", "rowid", "index", "idx", "indices", "position")
_PART_COLUMNS = ("part", "split", "set", "subset", "partition", "type", "data")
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
    ids: list[str]
    splits: list[Listed]
    are_rows: bool | None = None
    """Whether the ids are row numbers. None if the file does not say."""


def _part(text: str, where: str) -> str:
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


def _from_lists(format: str, splits: list[dict[str, list[str]]]) -> Foreign:
    ids: list[str] = []
    listed = []
    for fold, split in enumerate(splits):
        parts = {}
        for part, items in split.items():
            parts[part] = np.arange(len(ids), len(ids) + len(items))
            ids += items
        listed.append(Listed(parts, fold=fold if len(splits) > 1 else None))
    return Foreign(format, ids, listed)


def _from_id_files(files: list[tuple[str, str]]) -> Foreign:
    parts: dict[str, list[str]] = {}
    for name, path in files:
        parts.setdefault(_part(name, path), []).extend(filter(None, map(str.strip, _text(path).split("\n"))))
    return _from_lists("ids", [parts])


def _from_json(path: str) -> Foreign:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise DataError(f"{path} has one key twice in an object. Remove one.")
        return dict(pairs)

    with reading(path):
        document = json.loads(_text(path), object_pairs_hook=unique)
    if isinstance(document, dict) and document and all(isinstance(split, dict) for split in document.values()):
        document = list(document.values())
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
        splits.append({_part(part, path): list(map(str, ids)) for part, ids in lists.items()})
        if len(splits[-1]) < len(lists):
            raise DataError(f"{path} names one part twice: {names(list(lists))}. Remove one.")
    check_split_count(len(splits), path)
    return _from_lists("json", splits)


@dataclass
class _Column:
    codes: Array
    values: list[str]

    @classmethod
    def of(cls, cells: list[str]) -> _Column:
        places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
        return cls(np.array([places[cell] for cell in cells], np.int64), list(places))

    def numbered(self) -> Codes:
        """Values in natural order, so that 1-based folds and Fold01 work too."""
        keys = [
            [int(step) if place % 2 else step for place, step in enumerate(re.split(r"([0-9]{1,18})", value))]
            for value in self.values
        ]
        ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
        return Codes(ranks[self.codes], len(keys))


def _from_columns(format: str, columns: dict[str, _Column], are_rows: bool, where: str) -> Foreign:
    ids, part, fold, repeat = columns["id"], columns.get("part"), columns.get("fold"), columns.get("repeat")
    for role, column in columns.items():
        if "" in column.values:
            raise DataError(f"{where} has a row with no {role}. Fill it in.")
    none = Codes(np.zeros(len(ids.codes), np.int64), 1)
    folds, repeats = fold.numbered() if fold else none, repeat.numbered() if repeat else none
    splits = repeats.crossed(folds)
    check_split_count(splits.count, where)
    parts = [_part(value, where) for value in part.values] if part else []
    listed = []
    for code in range(splits.count):
        rows = splits.rows_of(np.array([code]))
        if part is not None:
            named = np.array(parts)[part.codes[rows]]
            lists = {name: ids.codes[rows[named == name]] for name in dict.fromkeys(parts)}
        elif fold is not None and fold.values[fold.codes[rows[0]]] == "-1":
            continue
        else:
            others = (repeats.values == repeats.values[rows[0]]) & (splits.values != code)
            lists = {"train": ids.codes[others], "test": ids.codes[rows]}
        numbers = int(repeats.values[rows[0]]), int(folds.values[rows[0]])
        listed.append(Listed(lists, numbers[0] if repeats.count > 1 else None, numbers[1] if folds.count > 1 else None))
    return Foreign(format, ids.values, listed, are_rows)


def _from_arff(path: str) -> Foreign:
    lines = [line for line in map(str.strip, _text(path).split("\n")) if line and not line.startswith("%")]
    start = next((place for place, line in enumerate(lines) if line.lower() == "@data"), len(lines))
    declared = (re.match(r"@attribute\s+['\"]?(\w+)", line.lower()) for line in lines[:start])
    header = [match[1] for match in declared if match]
    with reading(path):
        rows = list(csv.reader(lines[start + 1 :], quotechar="'", skipinitialspace=True))
    if not rows or not {"type", "rowid"} <= set(header) or any(len(row) != len(header) for row in rows):
        raise DataError(f"{path} is not OpenML's datasplits.arff: each row needs a type, rowid, repeat and fold.")
    found = {name: _Column.of([row[place].strip(' "') for row in rows]) for place, name in enumerate(header)}
    if "sample" in found and len(found["sample"].values) > 1:
        raise DataError(f"{path} is of a learning-curve task, with several samples in each fold. Keep one sample.")
    roles = {"id": "rowid", "part": "type", "fold": "fold", "repeat": "repeat"}
    return _from_columns("openml", {role: found[name] for role, name in roles.items() if name in found}, True, path)


def _from_table(path: str, keys: list[str]) -> Foreign:
    dataset = Dataset(Source(path, ReadOptions()), ReadOptions(), trusting=True)

    def first(candidates: tuple[str, ...] | list[str]) -> str | None:
        return next(filter(None, map(dataset.find, candidates)), None)

    key = first(keys) or (first(["key", "id"]) if keys else None)
    roles = {"id": key or first(_ROW_COLUMNS), "fold": first(["fold"]), "repeat": first(["repeat"])}
    roles["part"] = first([name for name in _PART_COLUMNS if dataset.find(name) != roles["id"]])
    if not roles["id"] or not (roles["part"] or roles["fold"]):
        raise DataError(
            f"{path} has the columns {names(dataset.names, 8)}. A table of splits needs 'row', or the column "
            "that --key names, and 'part' or 'fold'."
        )
    wanted = {role: name for role, name in roles.items() if name}
    found = scan(dataset, Plan({}, dataset.spelling, keep=frozenset(wanted.values())))
    rows = np.delete(np.arange(found.rows), found.dropped)
    columns = {}
    for role, name in wanted.items():
        levels = found.values[name].levels
        used, codes = np.unique(levels.codes[rows], return_inverse=True)
        spelled = levels.text.to_pylist()
        columns[role] = _Column(codes, [spelled[code] for code in used.tolist()])
    return _from_columns("table", columns, key is None, path)


def read_foreign(sources: list[str], keys: list[str]) -> Foreign:
    """`keys` are the columns of the data that can identify a row."""
    if named := named_locations(sources):
        return _from_id_files(named)
    if sources and all(Path(path).suffix.lower() in (".txt", ".lst", "") for path in sources):
        return _from_id_files([(Path(path).stem, path) for path in sources])
    if len(sources) != 1:
        raise OptionError("Give one file of splits, or a text file of ids for each part: train=a.txt test=b.txt.")
    suffix = Path(sources[0]).suffix.lower()
    if suffix == ".arff":
        return _from_arff(sources[0])
    return _from_json(sources[0]) if suffix == ".json" else _from_table(sources[0], keys)
