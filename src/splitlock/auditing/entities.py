"""The column that should have been a group: a repeated value that fixes other columns, and lies in two parts.

A patient's id fixes the age and the sex, so a model that has met the patient in training can recognise them in test.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from splitlock.dataset.canonical.cells import MISSING, NUMBER, TEXT, Cells
from splitlock.dataset.canonical.encoding import encode
from splitlock.dataset.dataset import OPENING_ROWS
from splitlock.dataset.fields import values_in
from splitlock.dataset.fingerprint.row_hashing import cell_hashes, column_factor, mix
from splitlock.dataset.fingerprint.scan import Scan
from splitlock.locking.roles import Roles
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import counted, flag, names, quoted
from splitlock.report import Check, not_run, passed
from splitlock.rows import Indices, in_part_order

_MOST_COLUMNS = 40
_FEWEST_VALUES = 15
"""With fewer values, a column that fixes another is a category, as a month is that fixes the season."""
_FEWEST_DIFFERENCES = 15
"""How often chance alone would have made a column differ, before its never differing means anything."""
_TOLERANCE = 0.03
_LARGEST_SHARE = 0.2
_CHECKED_SPLITS = 10
_ID_NAME = re.compile(r"(?i)id$|#|subject|patient|user|person|participant|speaker")
_LABEL_NAME = re.compile(r"(?i)label|class|target|category|intent")


@dataclass
class _Column:
    name: str
    cells: Cells

    @cached_property
    def numbers(self) -> Indices | None:
        """The values, if all are whole numbers."""
        values = self.cells.words.view(np.float64)
        if self.cells.tags.max(initial=MISSING) != NUMBER or not (np.abs(values) < 2**53).all():
            return None
        return values.astype(np.int64) if (values == np.rint(values)).all() else None

    @cached_property
    def codes(self) -> Indices:
        """A code for each value, ascending for whole numbers, and -1 where it is missing."""
        values = self.cells.words if self.numbers is None else self.numbers
        return np.where(self.cells.tags == MISSING, -1, np.unique(values, return_inverse=True)[1])

    @cached_property
    def sizes(self) -> Indices:
        sizes = np.bincount(self.codes[self.codes >= 0])
        return sizes[sizes > 0]

    @property
    def could_be_id(self) -> bool:
        return self.numbers is not None or bool((self.cells.tags == TEXT).any())


class Entity(NamedTuple):
    column: str
    fixes: list[str]
    split: str
    rows: int
    """How many of the held-out rows that were looked at have a value that train has too."""
    held_out: int

    @property
    def said(self) -> str:
        return f"{quoted(self.column)} looks like a group: its rows agree in {names(self.fixes, 3)}"


def _judged_columns(scan: Scan, roles: Roles) -> list[str]:
    files = [name for file in roles.identity.files for name in (file.path, file.content)]
    apart = {*roles.identity.key_columns, *roles.part_columns, *files}
    apart |= {"stem"} if roles.identity.row_file else set()
    found = [
        name
        for name, column in scan.columns.items()
        if column.kind not in ("binary", "nested", "empty") and name not in apart
    ]
    # Ids and labels stand at either end of a wide table.
    return found if len(found) <= _MOST_COLUMNS else found[: _MOST_COLUMNS - 10] + found[-10:]


def _first_rows(scan: Scan, columns: list[str]) -> dict[str, Cells]:
    """Rows of one entity often lie together, so the first rows show repeats that a thin sample would miss."""
    tables = [table for table, _ in scan.dataset.first_rows(OPENING_ROWS) if len(table)]
    found = {}
    for name in columns:
        kind, spelling = scan.columns[name].kind, scan.dataset.spelling
        cells = Cells.concat([encode(values_in(table, name), kind, spelling) for table in tables])
        found[name] = cells.as_words(cell_hashes(cells))
    return found


def _is_derived(column: _Column, other: _Column) -> bool:
    """Whether `other` is only another name for the same thing, or a band of a number, as an age group is."""
    if len(other.sizes) == len(column.sizes):
        return other.could_be_id and not _ID_NAME.search(column.name)
    if column.numbers is None or _ID_NAME.search(column.name):
        return False
    in_order = other.codes[np.argsort(column.codes, kind="stable")]
    return bool(np.count_nonzero(np.diff(in_order)) <= len(other.sizes))


def _fixed_columns(column: _Column, others: list[_Column]) -> list[str]:
    # A value that very many rows have is a default, such as a length of 0, and names no entity.
    sizes = np.bincount(column.codes + 1)[column.codes + 1]
    rows = np.flatnonzero((column.codes >= 0) & (sizes > 1) & (sizes <= _LARGEST_SHARE * len(sizes)))
    # Rows are paired at random, since neighbours in a sorted table agree in whatever changes slowly.
    rows = rows[np.lexsort((mix(rows.astype(np.uint64)), column.codes[rows]))]
    again = np.flatnonzero(np.diff(column.codes[rows]) == 0)
    if len(again) < _FEWEST_DIFFERENCES:
        return []
    fixed = []
    for other in others:
        one, two = other.codes[rows[again]], other.codes[rows[again + 1]]
        known = (one >= 0) & (two >= 0)
        shares = np.bincount(one[known]) / max(1, int(known.sum()))
        by_chance = np.count_nonzero(known) * (1 - np.square(shares).sum())
        is_fixed = np.count_nonzero((one != two) & known) <= _TOLERANCE * by_chance
        if is_fixed and by_chance >= _FEWEST_DIFFERENCES and not _is_derived(column, other):
            fixed.append(other.name)
    return fixed


def _crossing(column: _Column, fixes: list[str], rows: Indices, splits: SplitSet) -> Entity | None:
    for name, owner, position in islice(splits.walk(), _CHECKED_SPLITS):
        parts = in_part_order(owner.splits[position].sizes)
        sides = owner.sides(position, parts)[rows]
        held_out = column.codes[(sides > 0) & (sides < len(parts))]
        if shared := int(np.isin(held_out[held_out >= 0], column.codes[sides == 0]).sum()):
            return Entity(column.name, fixes, name, shared, len(held_out))
    return None


def _find(rows: Indices, cells: Mapping[str, Cells], roles: Roles, splits: SplitSet) -> list[Entity]:
    columns = [_Column(name, held) for name, held in cells.items()]
    # Copies agree in every column, which says nothing about entities. Ids that never repeat would hide them.
    varying = [column for column in columns if column.sizes.max(initial=0) > 1 or not column.could_be_id]
    hashes = np.zeros(len(rows), np.uint64)
    for column in varying:
        hashes += cell_hashes(column.cells) * column_factor(column.name)
    distinct = np.sort(np.unique(hashes, return_index=True)[1])
    judged = {column.name: _Column(column.name, column.cells.take(distinct)) for column in varying}
    spoken_for = {*roles.stratify, *roles.time, *(group[0] for group in roles.groups if len(group) == 1)}
    spoken_for |= {"folder"} if roles.identity.row_file else set()
    found = []
    for column in varying:
        is_label = column.name in spoken_for or _LABEL_NAME.search(column.name)
        if column.could_be_id and len(column.sizes) >= _FEWEST_VALUES and not is_label:
            others = [other for name, other in judged.items() if name != column.name and len(other.sizes)]
            fixes = _fixed_columns(judged[column.name], others)
            if fixes and (entity := _crossing(column, fixes, rows, splits)):
                found.append(entity)
    # Grouping by the column that fixes another is what a user means: a patient, and not the patient's town.
    return [
        entity
        for place, entity in enumerate(found)
        if not any(
            entity.column in other.fixes and (other.column not in entity.fixes or other_place < place)
            for other_place, other in enumerate(found)
        )
    ]


def entity_notes(scan: Scan, roles: Roles, splits: SplitSet) -> list[str]:
    """What `create` says of a split without groups. It looks only at the first rows, which are already read."""
    columns = _judged_columns(scan, roles)
    if len(columns) < 2:
        return []
    cells = _first_rows(scan, columns)
    return [
        f"{entity.said}, and some of them are on both sides. "
        f"If the model will meet new ones, pass {flag('group', entity.column)}."
        for entity in _find(np.arange(len(cells[columns[0]])), cells, roles, splits)[:1]
    ]


def check_entities(
    scan: Scan, roles: Roles, splits: SplitSet, sample: tuple[Indices, dict[str, Cells]], is_timed: bool
) -> Check:
    """In a split by time, the same entities are meant to be on both sides, so they are named without a warning."""
    columns = [name for name in _judged_columns(scan, roles) if name in sample[1]]
    if len(columns) < 2 or scan.rows < 2 * _FEWEST_VALUES:
        return not_run("entities", "nothing_to_compare", "There are too few columns or rows to recognise a group.")
    first = _first_rows(scan, columns)
    count = len(first[columns[0]])
    later = np.flatnonzero(sample[0] >= count)
    rows = np.r_[np.arange(count), sample[0][later]]
    cells = {name: Cells.concat([first[name], sample[1][name].take(later)]) for name in columns}
    found = _find(rows, cells, roles, splits)
    scope = "" if len(rows) == scan.rows else f", in a sample of {counted(len(rows), 'row')}"
    details = {"compared": columns, "sampled_rows": len(rows), "entities": [entity._asdict() for entity in found]}
    compared = f"Compared: {counted(len(columns), 'column')}{scope}."
    if not found:
        verdict = "No other group seems to be" if roles.groups else "No column looks like a group that is"
        return passed("entities", "no_entities", f"{verdict} in two parts. {compared}", (), **details)
    named = [entity.column for entity in found]
    if is_timed:
        message = f"Values of {names(named)} recur in later parts, as they may in a split by time. {compared}"
        return passed("entities", "entities_recur", message, (), **details)
    is_several = len(splits.splits) > 1
    # A sample lacks most rows of train, so it finds too few of the held-out values there.
    least, sampled = ("at least ", "sampled ") if scope else ("", "")
    warnings = [
        f"{entity.said}, and {least}{entity.rows:,} of {counted(entity.held_out, f'{sampled}held-out row')} share "
        f"their value with train{f' in {entity.split}' if is_several else ''}."
        for entity in found
    ]
    step = f"If the model will meet new ones, draw again with {flag('group', named[0])}."
    message = f"Values of {names(named)} are in two parts. {compared}"
    return Check("entities", "passed", "entities_cross", message, step, warnings, details)
