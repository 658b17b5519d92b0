"""The task that a thread or a cluster worker runs: it turns pieces of a dataset into their share of the fingerprint."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from splitlock.dataset.canonical import buffers
from splitlock.dataset.canonical.buffers import Table
from splitlock.dataset.canonical.cells import MISSING, NA_SPELLINGS, TEXT, Cells
from splitlock.dataset.canonical.encoding import Spelling
from splitlock.dataset.canonical.kinds import kind_of_first_value
from splitlock.dataset.canonical.values import Kept, Values, keep
from splitlock.dataset.fields import pick, without
from splitlock.dataset.fingerprint.blocks import Blocks
from splitlock.dataset.fingerprint.column_groups import column_groups
from splitlock.dataset.fingerprint.row_hashing import NO_ORDER, Order
from splitlock.dataset.readers.pieces import Piece, changed_or_damaged
from splitlock.errors import DataError
from splitlock.phrases import flag, names
from splitlock.rows import Hashes, Indices, Mask

Observer = Callable[[Mapping[str, Cells], Mapping[str, Hashes], int], Any]
"""Given a batch's cells, their hashes and its first row. It runs on workers, so it must pickle."""


@dataclass(frozen=True)
class ScanPlan:
    """How a pass reads the cells, and what it keeps besides the digests."""

    kinds: Mapping[str, str]
    spelling: Spelling
    ignore: frozenset[str] = frozenset()
    drop_missing: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    """Columns whose values are needed afterwards."""
    keep_hashes: frozenset[str] = frozenset()
    identity: frozenset[str] | None = None
    """The columns that make up a row's hash, if not all."""
    limit: int | None = None
    """Column digests stop at this row."""
    digests_only: bool = False
    """Skip the hashes that can only explain a mismatch."""
    orders: bool = False
    """Compute what the order check of a new manifest needs."""
    observer: Observer | None = None
    expected: frozenset[str] | None = None
    """The columns of the first file."""
    arrays: Mapping[str, Values] = field(default_factory=dict)
    """Values that are no column of the data, and that the scan hands on beside the kept ones."""
    fields: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For each name above that is a nested field: its column, and the way into it. `scan` fills this in."""
    descriptions: tuple[str, ...] = ()
    """The paths of the files that are dropped because they are no samples. `scan` fills this in too."""


@dataclass
class PartialColumn:
    blocks: Blocks
    present: int = 0
    order: Order = NO_ORDER
    kept_order: Order = NO_ORDER
    first_kind: str | None = None
    """For a column that the plan has no kind for: the kind of its first value."""
    used_kinds: frozenset[str] = frozenset()


class PartialScan:
    """The fingerprint of one run of rows. Those of consecutive runs add up to that of the dataset."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.rows = 0
        self.kept_rows = 0
        self.blank_rows = 0
        self.fewest_columns = sys.maxsize
        self.columns: dict[str, PartialColumn] = {}
        self.last_label = ""
        self.row_hashes: list[Hashes] = []
        self.dropped: list[Indices] = []
        self.values: dict[str, list[Kept]] = defaultdict(list)
        self.hashes: dict[str, list[Hashes]] = defaultdict(list)
        """One for each row, or for each distinct cell of a column that is in `values` too."""
        self.observed: list[Any] = []

    def extend(self, other: PartialScan) -> None:
        """Add the run that follows, which is used up by this."""
        if not self.rows:
            vars(self).update(vars(other))
            return
        for name, theirs in other.columns.items():
            if name not in self.columns:
                self.columns[name] = PartialColumn(Blocks(self.start))
            ours = self.columns[name]
            ours.blocks.extend(theirs.blocks)
            ours.present += theirs.present
            ours.order = ours.order.followed_by(theirs.order, self.rows)
            ours.kept_order = ours.kept_order.followed_by(theirs.kept_order, self.kept_rows)
            ours.first_kind = ours.first_kind or theirs.first_kind
            ours.used_kinds |= theirs.used_kinds
        for name, values in other.values.items():
            self.values[name] += values
        for name, hashes in other.hashes.items():
            self.hashes[name] += hashes
        self.last_label = other.last_label if other.rows else self.last_label
        self.rows += other.rows
        self.kept_rows += other.kept_rows
        self.blank_rows += other.blank_rows
        self.fewest_columns = min(self.fewest_columns, other.fewest_columns)
        self.row_hashes += other.row_hashes
        self.dropped += other.dropped
        self.observed += other.observed


def _is_missing(cells: Cells) -> Mask:
    missing: Mask = cells.tags == MISSING
    if len(cells.data):
        missing |= (cells.tags == TEXT) & buffers.is_in(cells.byte_array(), NA_SPELLINGS)
    return missing


def _columns_of(table: Table, plan: ScanPlan) -> tuple[dict[str, Any], set[str]]:
    """The chunked columns that the plan needs, and the names of those that are not in the table itself."""
    named = zip(table.column_names, table.columns, strict=True)
    columns = {name: column for name, column in named if name not in plan.ignore}
    for holder, way in (plan.fields[name] for name in plan.ignore & plan.fields.keys()):
        if holder in columns:
            columns[holder] = pa.chunked_array([without(buffers.whole(columns[holder]), way)])
    absent = {*plan.keep, *plan.keep_hashes, *plan.drop_missing} - columns.keys() - {"*"}
    for name in sorted(absent):
        holder, way = plan.fields.get(name, (name, ""))
        is_held = way and holder in table.column_names
        columns[name] = pa.chunked_array([pick(buffers.whole(table[holder]), way) if is_held else pa.nulls(len(table))])
    return columns, absent


def _scan_batch(table: Table, piece: Piece, start: int, plan: ScanPlan) -> PartialScan:
    partial = PartialScan(start)
    rows = partial.rows = len(table)
    locked = rows if plan.limit is None else min(rows, max(0, plan.limit - start))
    columns, absent = _columns_of(table, plan)
    guessed = {
        name: kind_of_first_value(buffers.whole(column), plan.spelling, piece.is_typed(name))
        for name, column in columns.items()
        if name not in plan.kinds and name not in absent
    }
    kinds = {name: plan.kinds.get(name) or guessed.get(name) or "empty" for name in columns}

    def is_in_row_hash(name: str) -> bool:
        # A nested field counts through its column.
        return name not in plan.fields and (plan.identity is None or name in plan.identity)

    row_hashes = np.zeros(0 if plan.digests_only else rows, np.uint64)
    any_tag, incomplete = np.zeros(rows, np.uint8), np.zeros(rows, bool)
    may_be_blank = True
    coarse: dict[str, Hashes] = {}
    shown_cells: dict[str, Cells] = {}
    shown_hashes: dict[str, Hashes] = {}
    for group in column_groups(
        columns, kinds, plan.spelling, is_in_row_hash, exact=not plan.digests_only, coarse=plan.orders
    ):
        if is_counted := is_in_row_hash(group.names[0]):
            row_hashes += group.share_of_row_hashes()
            if may_be_blank:
                any_tag |= group.tags.max(axis=0)
                may_be_blank = not any_tag.all()
        orders = Order.of_each(group.coarse)
        for place, (name, cells) in enumerate(zip(group.names, group.columns(), strict=True)):
            hashed: Indices | slice = slice(None)
            if name in plan.keep:
                values, hashed = keep(cells, buffers.whole(columns[name]), group.exact[place])
                partial.values[name].append(values)
            if name in plan.keep_hashes and not plan.digests_only:
                partial.hashes[name].append(group.exact[place][hashed])
            if is_counted or name in plan.fields:
                if name in plan.drop_missing or (is_counted and "*" in plan.drop_missing):
                    incomplete |= _is_missing(cells)
                if plan.observer:
                    shown_cells[name], shown_hashes[name] = cells, group.exact[place]
            if name in absent:
                continue
            present = int(np.count_nonzero(cells.tags[:locked]))
            column = partial.columns[name] = PartialColumn(Blocks(start), present, orders[place], orders[place])
            column.blocks.add(cells if locked == rows else cells.slice(0, locked))
            if len(partial.columns) == 1 and cells.tags[-1] == TEXT:
                partial.last_label = cells.slice(rows - 1, rows).data[:80].tobytes().decode(errors="replace")
            if name in guessed and cells.tags.any():
                column.first_kind, column.used_kinds = guessed[name], frozenset([kinds[name]])
            if plan.orders and (plan.drop_missing or plan.descriptions or may_be_blank):
                coarse[name] = group.coarse[place]

    # With one column there are no separators to leave bare: an empty cell is just a missing value.
    blank = any_tag == MISSING if len(plan.identity or partial.columns) != 1 else np.zeros(rows, bool)
    dropped = blank | incomplete
    if plan.descriptions:
        dropped |= buffers.is_in(buffers.whole(table.column("path")), plan.descriptions)
    partial.fewest_columns = len(partial.columns)
    partial.blank_rows = int(np.count_nonzero(blank))
    partial.kept_rows = rows - int(np.count_nonzero(dropped))
    if partial.kept_rows < rows:
        partial.dropped.append(np.flatnonzero(dropped) + start)
        kept = np.flatnonzero(~dropped)
        for name in coarse:
            partial.columns[name].kept_order = Order.of(coarse[name][kept])
    partial.row_hashes.append(row_hashes)
    if plan.observer:
        partial.observed.append(plan.observer(shown_cells, shown_hashes, start))
    return partial


def _check_columns(piece: Piece, table: Table, plan: ScanPlan) -> None:
    if piece.file is None or plan.expected is None:
        return
    found = {name for name in table.column_names if not name.startswith("Unnamed: ")} - plan.ignore
    if found != plan.expected:
        extra, absent = sorted(found - plan.expected), sorted(plan.expected - found)
        problem = f"lacks the column {names(absent)}" if absent else f"has the extra column {names(extra)}"
        raise DataError(
            f"{piece.file.shown} {problem}, unlike the first file. Leave that column out with {flag('ignore')}, "
            f"select the files with {flag('glob')}, or pass {flag('format', 'files')} to make each file one row."
        )


def _batches(pieces: Sequence[Piece], plan: ScanPlan) -> Iterator[tuple[Table, Piece]]:
    """Small shards of one schema are joined, since each batch has a fixed cost."""
    held: list[Table] = []
    last = pieces[0]
    for piece in pieces:
        for table in piece.tables():
            _check_columns(piece, table, plan)
            is_alike = (piece.typed, piece.constants.keys()) == (last.typed, last.constants.keys())
            if held and not (is_alike and table.schema == held[0].schema):
                yield pa.concat_tables(held), last
                held = []
            held, last = [*held, table], piece
            if len(pieces) == 1 or not table.num_columns:
                yield held.pop(), piece
    if held:
        yield pa.concat_tables(held), last


def scan_pieces(start: int, plan: ScanPlan, *pieces: Piece) -> PartialScan:
    partial = PartialScan(start)
    for table, piece in _batches(pieces, plan):
        if len(table):
            partial.extend(_scan_batch(table, piece, start + partial.rows, plan))
    if sum(piece.rows or 0 for piece in pieces) != partial.rows:
        raise changed_or_damaged()
    return partial
