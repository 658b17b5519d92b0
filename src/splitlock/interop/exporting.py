"""Writing locked splits for other tools. Lists are sorted and hold no seed, so they are fit to publish."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from splitlock.columns import column_holding, find_column
from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Arrow
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.readers.objects import table_of
from splitlock.dataset.spreadsheets import as_text_cell
from splitlock.errors import OptionError
from splitlock.identity.columns import Identity
from splitlock.identity.hashes import ids_of
from splitlock.interop.folders import check_is_replaceable, write_parts
from splitlock.interop.options import ROW_COLUMNS, ExportFormat, ExportOptions
from splitlock.interop.sql import hash_expression
from splitlock.keywords import with_keywords
from splitlock.loader.access import DataAccess, Unverified
from splitlock.locking.locating import check_is_not_input, data_of
from splitlock.locking.roles import roles_of
from splitlock.manifest.axes import aside_parts, aside_sides, fold_sides, repeats_of
from splitlock.manifest.integrity import check_integrity
from splitlock.manifest.stored import ManifestOrPath, StoredManifest, StrPath, stored_of
from splitlock.output import drafting
from splitlock.phrases import flag, names, quoted
from splitlock.rows import Array, Indices, in_part_order, validation_part

_MOST_INDICES = 2_000_000_000
_MOST_COLUMNS = 10_000
_MOST_CELLS = 200_000_000
_OWN_COLUMN = re.compile("|".join([*ROW_COLUMNS, "part(_[0-9]+)?", "repeat", "fold"]))


@dataclass
class _Export:
    stored: StoredManifest
    access: DataAccess
    key: str | None
    path: Path
    base: int
    is_wide: bool

    def scanned(self, *names: str) -> Scan:
        """A pass that keeps these columns or nested fields."""
        dataset, kinds = self.access.dataset(), self.stored.document.dataset.content.kinds
        others = frozenset(dataset.names) - {column_holding(name, dataset.names) for name in names}
        return scan(dataset, ScanPlan(kinds, dataset.spelling, others, keep=frozenset(names)))

    @cached_property
    def id_columns(self) -> dict[str, Array]:
        """Each row's text in each column of the key, which has several if it is A+B."""
        if self.key is None:
            return {}
        dataset = self.access.dataset()
        wanted = [self.key] if find_column(self.key, dataset.names) else self.key.split("+")
        exact = [dataset.column(name.strip(), "key") for name in wanted]
        self.key, found = "+".join(exact), self.scanned(*exact)
        return {name: ids_of(found.values[name]) for name in exact}

    @cached_property
    def ids(self) -> Array | None:
        """In a list, the values of a key of several columns have a + between them."""
        columns = list(self.id_columns.values())
        if len(columns) <= 1:
            return columns[0] if columns else None
        whole = list(zip(*columns, strict=True))
        ids = ["+".join(values) for values in whole]
        if len(set(ids)) < len(set(whole)):
            raise OptionError(
                f"Two values of {quoted(self.key)} read alike once joined by +. Use {flag('to', 'table')}."
            )
        return np.array(ids, object)

    def splits(self) -> Iterator[tuple[int, int, dict[str, Indices]]]:
        """Each split's repeat, fold and sorted parts."""
        for position, split in enumerate(self.stored.document.splits):
            parts = {part: np.sort(self.stored.splits.indices(position, part)) for part in in_part_order(split.sizes)}
            is_numbered = split.fold is not None or split.repeat is not None
            yield split.repeat or 0, split.fold or 0 if is_numbered else position, parts

    def listed(self, parts: dict[str, Indices]) -> dict[str, list[Any]]:
        """Each part as row numbers, or as ids. An id stands for all its rows, and is listed once for each draw."""
        if (ids := self.ids) is None:
            return {part: rows.tolist() for part, rows in parts.items()}
        found = {part: set(ids[rows]) for part, rows in parts.items()}
        if sum(map(len, found.values())) > len(set().union(*found.values())):
            raise OptionError(
                f"Some values of {quoted(self.key)} are in two parts, so they cannot stand for rows. Choose another "
                f"{flag('key')}."
            )
        if not self.stored.document.strategy.resampled:
            return {part: sorted(held) for part, held in found.items()}
        return {part: self._as_drawn(ids, rows) for part, rows in parts.items()}

    def _as_drawn(self, ids: Array, rows: Indices) -> list[str]:
        distinct, counts = np.unique(rows, return_counts=True)
        draws = set(zip(ids[distinct], counts.tolist(), strict=True))
        if len(draws) > len(dict(draws)):
            raise OptionError(
                f"The bootstrap drew some rows with one value of {quoted(self.key)} more often than others, so the "
                f"values cannot stand for rows. Choose another {flag('key')}."
            )
        return sorted(id for id, count in draws for _ in range(count))


def _long_lines(export: _Export) -> Iterator[tuple[Indices, dict[str, Arrow]]]:
    """A line for each row of each part of each split."""
    for repeat, fold, parts in export.splits():
        numbers = {"repeat": repeat, "fold": fold} if len(export.stored.document.splits) > 1 else {}
        for part, rows in parts.items():
            columns = {name: np.full(len(rows), number + export.base) for name, number in numbers.items()}
            yield (
                rows,
                {"part": buffers.repeat(part, len(rows))}
                | {name: buffers.from_numpy(columns[name]) for name in columns},
            )


def _side_names(parts: list[str], sides: Array) -> Arrow:
    """Missing for the rows that are in no part."""
    return buffers.take(buffers.strings(parts), np.where(sides < len(parts), sides, 0), sides < len(parts))


def _wide_lines(export: _Export) -> Iterator[tuple[Indices, dict[str, Arrow]]]:
    """A line for each row of the data, even for one in no part, so that the table lines up with the data."""
    stored, splits = export.stored, export.stored.splits
    strategy, count = stored.document.strategy, len(splits.splits)
    if strategy.resampled:
        raise OptionError(f"One line cannot say how often a bootstrap drew its row. Leave out {flag('wide')}.")
    if strategy.cover and len(repeats_of(splits)) == 1 and count > 1:
        folds = fold_sides(splits, range(count), strategy.cover)
        columns = {
            "part": _side_names(["train", *aside_parts(stored)], aside_sides(stored)),
            "fold": buffers.from_numpy(folds + export.base, folds < count),
        }
    elif count > _MOST_COLUMNS or count * splits.rows > _MOST_CELLS:
        raise OptionError(
            f"{flag('wide')} would write a column for each of {count:,} splits, which is too much. Leave it out."
        )
    else:
        columns = {}
        for position, split in enumerate(splits.splits):
            parts = in_part_order(split.sizes)
            name = "part" if count == 1 else f"part_{position + export.base}"
            columns[name] = _side_names(parts, splits.sides(position, parts))
    yield np.arange(splits.rows), columns


def _table(export: _Export, draft: Path) -> None:
    suffix = export.path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise OptionError(
            f"{flag('to', 'table')} writes .csv, .tsv or .parquet, not {quoted(export.path.name)}. "
            f"Change {flag('output')}."
        )
    spell = str if suffix == ".parquet" else as_text_cell
    ids = {}
    for place, (name, values) in enumerate(export.id_columns.items()):
        is_plain = not _OWN_COLUMN.fullmatch(name) and as_text_cell(name) == name
        ids[name if is_plain else f"key{place or ''}"] = buffers.strings(list(map(spell, values)))
    with ExitStack() as stack:
        writer = None
        for rows, columns in (_wide_lines if export.is_wide else _long_lines)(export):
            numbers = {ROW_COLUMNS[export.base]: buffers.from_numpy(rows + export.base)}
            table = table_of(numbers | columns | {name: buffers.take(values, rows) for name, values in ids.items()})
            writer = writer or stack.enter_context(_writer(draft, suffix, table.schema))
            writer.write_table(table)


def _writer(path: Path, suffix: str, schema: Any) -> Any:
    if suffix == ".parquet":
        from pyarrow import parquet

        return parquet.ParquetWriter(path, schema)
    return pyarrow.csv.CSVWriter(
        str(path), schema, write_options=pyarrow.csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
    )


def _json(export: _Export, draft: Path) -> None:
    splits = [export.listed(parts) for _, _, parts in export.splits()]
    draft.write_bytes(json.dumps(splits if len(splits) > 1 else splits[0]).encode() + b"\n")


def _case_column(export: _Export) -> str:
    """The column of a folder that holds nnU-Net's case ids. It names a case's images CASE_0000, CASE_0001 and so on."""
    groups = [columns[0] for columns in roles_of(export.stored.document).groups if len(columns) == 1]
    found = export.scanned("stem", *groups)
    stems = ids_of(found.values["stem"])
    if not any(stem.endswith("_0000") for stem in stems):
        return "stem"
    for name in groups:
        pairs = list(zip(stems, ids_of(found.values[name]), strict=True))
        is_named = all(case in (stem, re.sub("_[0-9]{4}$", "", stem)) for stem, case in pairs)
        if is_named and any(stem != case for stem, case in pairs):
            return name
    raise OptionError(
        "Some files end in _0000, which nnU-Net takes for a channel and not for part of the case's id. Lock them "
        f"with a {flag('pattern')} group for the id, and name it with {flag('key')}. If the stems are the ids, pass "
        f"{flag('key', 'stem')}."
    )


def _nnunet(export: _Export, draft: Path) -> None:
    if export.key is None and Identity.of_record(export.stored.document.dataset).row_file:
        export.key = _case_column(export)
    if export.ids is None:
        raise OptionError(f"nnU-Net lists cases by id. Name their column with {flag('key')}.")
    splits = []
    for _, _, parts in export.splits():
        held = validation_part(parts)
        if held is None and export.stored.document.strategy.cover == "test":
            held = "test"
        if held is None or "train" not in parts:
            raise OptionError(
                "nnU-Net validates on what it is given, so it needs folds or a val part, never a set-aside test."
            )
        splits.append(export.listed({"train": parts["train"], "val": parts[held]}))
    draft.write_bytes(json.dumps(splits, indent=4).encode() + b"\n")


def _openml(export: _Export, draft: Path) -> None:
    attributes = ["type {TRAIN,TEST}", "rowid numeric", "repeat numeric", "fold numeric"]
    with draft.open("w", encoding="ascii", newline="\n") as file:
        file.write("@relation splits\n\n" + "".join(f"@attribute {line}\n" for line in attributes) + "\n@data\n")
        for repeat, fold, parts in export.splits():
            if parts.keys() != {"train", "test"}:
                raise OptionError(
                    f"OpenML has only train and test, and the manifest has {names(list(parts))}. Use "
                    f"{flag('to', 'table')}."
                )
            for part, rows in parts.items():
                file.writelines(f"{part.upper()},{row},{repeat},{fold}\n" for row in rows.tolist())


_WRITERS: dict[str, Callable[[_Export, Path], None]] = {
    "table": _table,
    "json": _json,
    "nnunet": _nnunet,
    "openml": _openml,
    "files": lambda export, draft: write_parts(export.stored, export.access.dataset(), draft, export.path),
}


def _check_target(stored: StoredManifest, data: Any, path: Path, to: str) -> None:
    check_is_not_input(stored, data, path, is_folder=to == "files")
    if path.is_dir():
        check_is_replaceable(path)


@with_keywords(lambda: [ExportOptions])
def export(
    manifest: ManifestOrPath, to: ExportFormat, path: StrPath | None = None, data: Any = None, **options: Any
) -> str | None:
    """Write a manifest's splits to `path` in another format. For `to="sql"` without a path, return the expression.

    The dataset is verified before any of it is read. Keywords mirror the options of `splitlock export`.
    """
    asked = ExportOptions.parse({"to": to, **options})
    stored, name = stored_of(manifest)
    check_integrity(stored, name).require()
    data, overrides = data_of(manifest, data, {})
    record = stored.document.dataset
    if (asked.dialect and to != "sql") or (asked.key and to in ("openml", "files", "sql")):
        raise OptionError(f"{flag('to', to)} cannot honour {flag('key' if asked.key else 'dialect')}. Leave it out.")
    if to != "table" and (asked.wide or asked.base is not None):
        raise OptionError(f"{flag('wide' if asked.wide else 'base')} goes with {flag('to', 'table')}. Leave it out.")
    expression = hash_expression(stored, asked.dialect) if to == "sql" else None
    if path is None:
        if expression is None:
            raise OptionError(f"{flag('to', to)} writes a file. Name it with {flag('output')}.")
        return expression
    listed = sum(sum(split.sizes.values()) for split in stored.document.splits)
    if expression is None and not asked.wide and listed > _MOST_INDICES:
        raise OptionError(
            f"The export would list more than {_MOST_INDICES:,} rows. Read the splits with splitlock.load."
        )
    _check_target(stored, data, Path(path), to)
    identity = Identity.of_record(record)
    key = asked.key or {"table": identity.id, "nnunet": record.key}.get(to)
    access = DataAccess(stored, Unverified(data), f"Pass {flag('data', 'PATH')} to say where it is.", overrides)
    with drafting(Path(path), asked.force) as draft:
        if expression is not None:
            draft.write_bytes(expression.encode())
        else:
            try:
                _WRITERS[to](_Export(stored, access, key, Path(path), asked.base or 0, asked.wide), draft)
            except pa.ArrowNotImplementedError as error:
                raise OptionError(
                    f"The data cannot be written in this format ({error}). Use {flag('to', 'table')}."
                ) from None
        # A long export leaves time for something to be put there.
        if Path(path).is_dir():
            check_is_replaceable(Path(path))
    return None
