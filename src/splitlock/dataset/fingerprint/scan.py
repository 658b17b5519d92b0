"""One pass over a dataset: its fingerprint, and the few columns that are needed afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from splitlock import progress
from splitlock.columns import split_field
from splitlock.dataset.canonical.kinds import SETTLING_ROWS
from splitlock.dataset.canonical.values import Values
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.blocks import content_digest
from splitlock.dataset.fingerprint.column_groups import WIDE
from splitlock.dataset.fingerprint.kept_hashes import CellHashes, GrowingHashes, KeptHashes
from splitlock.dataset.fingerprint.worker import PartialScan, ScanPlan, scan_pieces
from splitlock.dataset.readers.pieces import Piece
from splitlock.dataset.sources.byte_hash import submit_hashing
from splitlock.dataset.tasks import Future, Runner, running
from splitlock.errors import DataError
from splitlock.limits import MAX_ROWS
from splitlock.rows import NO_ROWS, Hashes, Indices, complement

# Pieces below these sizes share a task.
_SMALL_TASK = 4 << 20
_SMALL_ROWS = 1 << 14


class ColumnFingerprint(NamedTuple):
    kind: str
    missing: int
    digest: str
    order: str
    kept_order: str


@dataclass(frozen=True)
class Scan:
    dataset: Dataset
    rows: int
    columns: dict[str, ColumnFingerprint]
    """The locked columns. Their digests stop at the plan's limit."""
    last_label: str
    """The text that the last row starts with."""
    row_hashes: Hashes
    hashed_columns: frozenset[str]
    """The columns that `row_hashes` cover."""
    dropped: Indices
    blank_rows: int
    rows_by_location: list[int]
    values: dict[str, Values]
    hashes: KeptHashes
    observed: list[Any]

    @property
    def pool(self) -> Indices | None:
        """The rows in play, or None if that is all of them."""
        return complement(self.rows, [self.dropped]) if len(self.dropped) else None

    @property
    def digest(self) -> str:
        return content_digest(self.rows, {name: column.digest for name, column in self.columns.items()})


def _expected_rows(dataset: Dataset) -> int:
    """A guess from the first piece."""
    _, piece = dataset.opening[0]
    return (piece.rows or 0) * sum(file.size for file in dataset.source.files) // piece.size if piece.size else 0


def _partial_scans(dataset: Dataset, plan: ScanPlan, runner: Runner, counts: list[int]) -> Iterator[Future]:
    """Submit the tasks of one pass in row order, and add each location's rows to `counts`.

    A task must know its first row, so a piece of unknown length is parsed before the next one is submitted.
    """
    parsing = (
        (origin, piece, runner.submit(Piece.loaded, piece) if piece.rows is None else None)
        for origin, piece in dataset.pieces()
    )
    start, done, total = 0, 0, sum(file.size for file in dataset.source.files)
    waiting: list[Any] = []
    first = size = 0
    for origin, piece, parsed in runner.ahead(parsing):
        rows = piece.rows or 0 if parsed is None else runner.apply(attrgetter("rows"), parsed)
        if start + rows > MAX_ROWS:
            raise DataError(f"{dataset.source.shown} is over the limit of {MAX_ROWS:,} rows. Use the hash rule in SQL.")
        is_small = 0 < piece.size < _SMALL_TASK // 4 and rows < _SMALL_ROWS
        # The first rows are in memory already, and each task costs something for every column.
        is_head = start < SETTLING_ROWS and rows < SETTLING_ROWS and len(dataset.names) > WIDE
        if waiting and not is_head and not (is_small and size < _SMALL_TASK and start - first < 4 * _SMALL_ROWS):
            yield runner.submit(scan_pieces, first, plan, *waiting)
            waiting = []
        first, size = (first, size + piece.size) if waiting else (start, piece.size)
        waiting.append(piece if parsed is None else runner.argument(parsed))
        if not is_small and not is_head:
            yield runner.submit(scan_pieces, first, plan, waiting.pop())
        start, done = start + rows, done + piece.size
        counts[origin] += rows
        progress.report("Reading", done, total)
    if waiting:
        yield runner.submit(scan_pieces, first, plan, *waiting)


def _pass(dataset: Dataset, plan: ScanPlan) -> tuple[PartialScan, list[int], Hashes, dict[str, Hashes]]:
    """The scan, the rows of each location, the hashes of the rows, and those that were kept of columns."""
    source, expected = dataset.source, _expected_rows(dataset)
    total, counts = PartialScan(0), [0] * source.origin_count
    row_hashes = GrowingHashes(0 if plan.digests_only else expected)
    kept = {name: GrowingHashes(0 if name in plan.keep else expected) for name in plan.keep_hashes}
    with running(source.executor) as runner:
        # A folder's files are hashed by now, since their hashes are its rows.
        unhashed = source.unhashed(True) if dataset.hashing else []
        unstreamed = [place for place in unhashed if not dataset.readers[place].is_streamed]
        hashing = list(submit_hashing([source.files[place] for place in unstreamed], True, runner))
        for task in runner.ahead(_partial_scans(dataset, plan, runner, counts)):
            total.extend(task.result())
            row_hashes.drain(total.row_hashes)
            for name, parts in total.hashes.items():
                kept[name].drain(parts)
        source.remember(unstreamed, (found for task in hashing for found in task.result()))
    return total, counts, row_hashes.array, {name: kept[name].array for name in total.hashes}


def scan(dataset: Dataset, plan: ScanPlan) -> Scan:
    """Read the whole dataset as `plan` says. A column that has no kind in the plan gets one from its first rows."""
    try:
        found = _scan(dataset, replace(plan, arrays={}))
        found.values.update(plan.arrays)
        return found
    finally:
        # A file that is being written also explains any error that reading it raised.
        dataset.source.check_unchanged()


def _scan(dataset: Dataset, plan: ScanPlan) -> Scan:
    names = [name for name in dataset.names if name not in plan.ignore]
    kinds = {name: kind for name in names if (kind := plan.kinds.get(name) or dataset.kind_of(name))}
    first, _ = dataset.head[0]
    known, asked = {*dataset.names, *plan.kinds}, plan.keep | plan.keep_hashes | plan.drop_missing | plan.ignore
    fields = {name: field for name in asked if (field := split_field(name, known))}
    kinds |= {name: dataset.kind_of(name) or "text" for name in fields}
    plan = replace(plan, kinds={**plan.kinds, **kinds}, fields=fields, descriptions=tuple(dataset.source.descriptions))
    if len(dataset.readers) > 1:
        expected = frozenset(name for name in first.column_names if not name.startswith("Unnamed: "))
        plan = replace(plan, expected=expected - plan.ignore)
    total, counts, row_hashes, hashes = _pass(dataset, plan)

    # Workers guess the kind of a column that starts late, and cannot know that earlier rows lack it.
    late = {name: column.first_kind or "empty" for name, column in total.columns.items() if name not in plan.kinds}
    misjudged = any(total.columns[name].used_kinds - {kind} for name, kind in late.items())
    uneven = total.fewest_columns < len(total.columns) and ("*" in plan.drop_missing or total.fewest_columns == 1)
    plan = replace(plan, kinds={**plan.kinds, **late})
    if misjudged or uneven:
        locked = frozenset(plan.identity or total.columns)
        drop_missing = locked | (plan.drop_missing - {"*"}) if "*" in plan.drop_missing else plan.drop_missing
        total, counts, row_hashes, hashes = _pass(dataset, replace(plan, identity=locked, drop_missing=drop_missing))
    if not total.columns:
        raise DataError(f"{dataset.source.shown} has no column to lock. Ignore fewer columns.")

    rows = total.rows if plan.limit is None else min(total.rows, plan.limit)
    columns = {
        name: ColumnFingerprint(
            plan.kinds[name],
            rows - column.present,
            column.blocks.digest(rows),
            column.order.hex(),
            column.kept_order.hex(),
        )
        for name, column in total.columns.items()
    }
    values = {name: Values(name, plan.kinds.get(name, "empty"), parts) for name, parts in total.values.items()}
    return Scan(
        dataset,
        total.rows,
        columns,
        total.last_label,
        row_hashes,
        frozenset(plan.identity or columns),
        np.concatenate([NO_ROWS, *total.dropped]),
        total.blank_rows,
        counts,
        values,
        KeptHashes({name: CellHashes(values[name], own) if name in values else own for name, own in hashes.items()}),
        total.observed,
    )
