"""What became of each locked row, and what the ledger and the manifest keep of that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain

import numpy as np

from splitlock.dataset.fingerprint import row_hashing
from splitlock.identity.copies import copy_sets, sample_rows
from splitlock.identity.ledger import COPIES, EARLIER_STATE, SAMPLE, VALUES, Former, Ledger, mark, marks_of
from splitlock.identity.marking import copy_marks, group_mark, ledger_from
from splitlock.identity.matching import Matching, among
from splitlock.identity.numbering import head_cells
from splitlock.manifest.axes import axes, count_by_part, rows_by_part
from splitlock.manifest.lineage import issued, serials
from splitlock.manifest.packing import pack_list
from splitlock.manifest.text import Json
from splitlock.rows import NO_ROWS, Hashes, Indices, Mask, complement
from splitlock.updating.following import Followed
from splitlock.updating.ties import Tie, Ties
from splitlock.updating.versions import Versions

_MOST_LEVELS = 200


@dataclass
class Change:
    """The locked rows against today's: which survive, which are gone, and which are new."""

    versions: Versions
    followed: Followed

    @cached_property
    def targets(self) -> Indices:
        """For each locked row that was in play, its row of today, or -1."""
        targets = Matching(self.followed.sources, self.versions.record.rows).targets
        targets[self.versions.stored.splits.excluded] = -1
        return targets

    @cached_property
    def survivors(self) -> Indices:
        return np.flatnonzero(self.targets >= 0)

    @cached_property
    def removed(self) -> Indices:
        return complement(len(self.targets), [self.survivors, self.versions.stored.splits.excluded])

    @cached_property
    def new(self) -> Indices:
        """Today's rows that need a side. Those that have come back are among them."""
        return complement(self.versions.today.rows, [self.versions.to_lock.dropped, self.targets[self.survivors]])

    @cached_property
    def is_aligned(self) -> bool:
        """Whether every locked row is still at its locked position."""
        return np.array_equal(self.followed.sources[: len(self.targets)], np.arange(len(self.targets)))

    @cached_property
    def parts(self) -> dict[str, Mask]:
        return rows_by_part(self.versions.stored.splits)

    def is_held_out(self, rows: Indices) -> Mask:
        return reduce(
            np.logical_or,
            (held[rows] for part, held in self.parts.items() if part != "train"),
            np.zeros(len(rows), bool),
        )

    def _entries(self, rows: Indices, numbers: Indices) -> Former:
        if (ledger := self.versions.ledger) is None or not len(rows):
            return Former()
        return Former(
            marks_of(ledger.marks, rows), numbers, {axis: sides[rows] for axis, sides in axes(self.versions.stored)}
        )

    @cached_property
    def earlier(self) -> Former:
        """What the ledger remembered before this update."""
        return self.versions.ledger.former if self.versions.ledger else Former()

    @cached_property
    def left(self) -> Former:
        """The rows that this update removes, as the ledger will remember them."""
        return self._entries(self.removed, serials(self.versions.stored)[self.removed])

    @cached_property
    def overwritten(self) -> Former:
        """The held-out rows that are edited or renamed now, as they were. What matches that must not reach train."""
        versions, sources = self.versions, self.followed.sources
        rows = self.followed.edited
        if versions.ledger and SAMPLE in versions.ledger.marks:
            is_renamed = (sources >= 0) & (versions.ledger.marks[SAMPLE][sources] != versions.marks[SAMPLE])
            rows = np.union1d(rows, np.flatnonzero(is_renamed))
        rows = sources[rows][self.is_held_out(sources[rows])]
        return self._entries(rows, np.full(len(rows), EARLIER_STATE))

    def _tie(self, name: str, today: Hashes, former: Hashes) -> Tie | None:
        versions, followed = self.versions, self.followed
        changed = np.flatnonzero(followed.sources >= 0) if versions.roles.identity.files else followed.edited
        # Without its earlier mark, any edited row may have arrived.
        before = mark(versions.ledger.marks, name) if versions.ledger else np.zeros(len(self.targets), np.uint64)
        return Tie.of(name, today, former, before, followed.sources, changed)

    def _group_ties(self, former: Former) -> Iterator[Tie | None]:
        for name in map(group_mark, self.versions.roles.groups):
            today, earlier = self.versions.marks[name], mark(former.marks, name)
            if len(states := np.flatnonzero(former.serials == EARLIER_STATE)):
                # Groups may be given each other's ids. An id then stands for the locked rows that have it today.
                earlier = earlier.copy()
                earlier[states[among(earlier[states], today[self.followed.sources >= 0])]] = 0
            yield self._tie(name, today, earlier)

    def _copy_ties(self, former: Former) -> Iterator[Tie | None]:
        """Copies by the ledger's columns, which former rows have, and by today's columns if those differ."""
        versions, identity = self.versions, self.versions.roles.identity
        if not versions.telling or versions.roles.copies_apart:
            return
        if versions.are_copy_marks_telling:
            today = mark(versions.marks, COPIES) * sample_rows(versions.today, identity)
            yield self._tie(COPIES, today, mark(former.marks, COPIES))
        if not versions.are_copy_marks_telling or set(versions.telling) != set(versions.copy_columns):
            today = copy_marks(versions.today, identity, versions.telling)
            yield self._tie(COPIES, today, np.zeros(len(former), np.uint64))

    def _sample_ties(self, former: Former) -> Iterator[Tie | None]:
        """The files of one sample, and new files under a name that a former row had."""
        if (today := self.versions.marks.get(SAMPLE)) is None:
            return
        ledger, followed = self.versions.ledger, self.followed
        nothing = np.zeros(len(former), np.uint64)
        if ledger and SAMPLE in ledger.marks:
            yield self._tie(SAMPLE, today, nothing)
        else:
            yield Tie.of(SAMPLE, today, nothing, today, followed.sources, NO_ROWS)
        is_fresh = (followed.sources < 0) & (followed.returned < 0)
        if (codes := copy_sets(np.concatenate([today * is_fresh, mark(former.marks, SAMPLE)]))) is not None:
            yield Tie(False, codes, NO_ROWS, is_weak=True)

    def ties(self) -> Ties:
        former = self.earlier.plus(self.left).plus(self.overwritten)
        ties = chain(self._group_ties(former), self._copy_ties(former), self._sample_ties(former))
        return Ties(list(filter(None, ties)), former, self.followed.returned, self.new, self.followed.is_exact)

    def has_unknown_groups(self) -> bool:
        """Whether a held-out row is gone whose group no ledger holds. Side files of layout 1 hold none."""
        if not (groups := self.versions.roles.groups):
            return False
        gone = self.earlier.plus(self.left)
        was_held = np.logical_or.reduce([np.zeros(len(gone), bool), *(sides > 0 for sides in gone.sides.values())])
        is_held = was_held | bool(self.versions.stored.document.strategy.cover)
        return any((is_held & (mark(gone.marks, group_mark(columns)) == 0)).any() for columns in groups)

    @cached_property
    def staying(self) -> Former:
        """The earlier entries, but for the rows that have come back."""
        back = self.followed.returned[self.new]
        return self.earlier.select(complement(len(self.earlier), [back[back >= 0]]))

    @cached_property
    def unrecognisable(self) -> int:
        """How many removed rows, or copies of them, their marks can no longer find in today's data."""
        versions, identity = self.versions, self.versions.roles.identity
        # Without an id only their content recognises them, and an edit to a column would have changed that too.
        is_edited = bool(versions.changed or len(self.followed.edited)) and not identity.id and not identity.files
        has_other_columns = not versions.has_copy_columns and bool(versions.telling)
        is_stale = is_edited or has_other_columns or identity.key != versions.record.key
        return len(self.staying.removed) + len(self.removed) if is_stale else 0

    def forgotten(self) -> int:
        """How many removed rows would not be recognised after this update."""
        if self.versions.asked.forget_removed:
            return len(self.removed) or len(self.staying.removed) or int(self.versions.has_lost_former_rows)
        return self.unrecognisable

    def ledger(self, is_beside: bool) -> Ledger:
        """Only a ledger beside the manifest remembers former rows, so that every machine places new rows alike."""
        versions = self.versions
        former = self.staying.plus(self.overwritten)
        if versions.asked.forget_removed and len(self.removed):
            # An earlier state does not say whose it is, so it may be that of a row to forget.
            former = self.staying.select(self.staying.removed)
        elif versions.asked.forget_removed or not is_beside:
            former = Former()
        else:
            former = former.plus(self.left)
        identity, found = versions.roles.identity, versions.to_lock
        if not len(former):
            return ledger_from(found, identity, versions.roles.groups, versions.telling)
        ledger = ledger_from(found, identity, versions.roles.groups, versions.copy_columns)
        return replace(ledger, former=replace(former, marks={name: mark(former.marks, name) for name in ledger.marks}))

    def numbering(self) -> Json:
        """The keys of `origin` that give each row its lifelong number."""
        stored, (sources, returned) = self.versions.stored, (self.followed.sources, self.followed.returned)
        numbers = np.where(sources >= 0, serials(stored)[sources], np.append(self.earlier.serials, -1)[returned])
        fresh = np.flatnonzero(numbers < 0)
        total = issued(stored) + len(fresh)
        numbers[fresh] = np.arange(issued(stored), total)
        found: Json = {} if np.array_equal(numbers, np.arange(len(numbers))) else {"serials": pack_list(numbers, total)}
        return found | ({"issued": total} if total > len(numbers) else {})

    def _edited_columns(self) -> list[str]:
        """The columns that are known to hold edits: by their digests, their sums, or the change in a row's hash."""
        versions, edited, today = self.versions, self.followed.edited, self.versions.today
        columns = {column.name: column for column in versions.record.content.columns}
        if versions.ledger is None or (self.is_aligned and today.rows == versions.record.rows):
            return versions.edited_columns
        found = set(versions.changed)
        if not len(self.removed) and not len(self.new):
            found |= {
                name
                for name in columns.keys() & today.columns.keys()
                if today.columns[name].order[:8] != columns[name].order[:8]
            }
        steps = versions.marks[VALUES][edited] - versions.ledger.values[self.followed.sources[edited]]
        for name, cells in head_cells(versions.dataset, versions.record.content.kinds) if len(edited) else ():
            # An edit from one of a column's few values to another adds a known amount.
            if len(levels := np.unique(row_hashing.cell_hashes(cells))) <= _MOST_LEVELS:
                known = (levels[:, None] - levels).reshape(-1) * row_hashing.column_factor(name)
                found |= {name} if among(steps[:10_000], known).any() else set()
        return [name for name in columns if name in found]

    def step(self, added: Mapping[str, int]) -> Json:
        """This update as the manifest records it."""
        edited = count_by_part(self.parts, self.followed.sources[self.followed.edited])
        step = {
            "parent": self.versions.stored.document.digest,
            "added": added,
            "removed": count_by_part(self.parts, self.removed),
            "edited": edited,
            "at_most": not self.followed.is_exact,
            "columns": self._edited_columns() if edited else [],
            "forgotten": self.forgotten(),
        }
        return {name: value for name, value in step.items() if value}
