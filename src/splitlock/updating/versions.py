"""The two versions of a dataset in an update: the locked one, as far as it is known, and today's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fingerprint.row_hashing import column_factor
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.dataset.options import ReadOptions
from splitlock.dataset.sources.source import Source
from splitlock.identity.columns import Identity
from splitlock.identity.copies import tell_rows_apart
from splitlock.identity.hashes import hashes_of
from splitlock.identity.ledger import COPIES, KEY, VALUES, Former, Ledger, Marks
from splitlock.identity.ledger_files import ledger_of
from splitlock.identity.marking import ledger_from, marking_plan, opened, value_hashes
from splitlock.identity.numbering import numbering_columns
from splitlock.locking.rereading import plan_for, readings, reread, unchanged_columns
from splitlock.locking.roles import Roles, exact_names, roles_of
from splitlock.manifest.models import DatasetRecord
from splitlock.manifest.stored import StoredManifest
from splitlock.report import Check
from splitlock.rows import Hashes, repeated
from splitlock.updating.options import UpdateOptions
from splitlock.verifying.diagnosis import diagnose
from splitlock.verifying.old_data import read_old


@dataclass
class Versions:
    """Each pass over the data is made only once something needs it. Most updates need one."""

    stored: StoredManifest
    source: Source
    options: ReadOptions
    asked: UpdateOptions
    old_data: Any
    changed: Sequence[str]
    """The columns that the user has named as edited, renamed or removed."""

    @property
    def record(self) -> DatasetRecord:
        return self.stored.document.dataset

    @cached_property
    def dataset(self) -> Dataset:
        found = readings(self.record, self.source, self.options, hashing=True)
        return found[0] if len(found) == 1 else reread(self.record, self.source, self.options, hashing=True).dataset

    @cached_property
    def roles(self) -> Roles:
        key = exact_names(self.asked, self.dataset, self.record.ignore).key or self.record.key
        return replace(roles_of(self.stored.document), identity=Identity.of_dataset(self.dataset, key), similar=None)

    @cached_property
    def added_columns(self) -> set[str]:
        return set(self.dataset.names) - self.record.content.kinds.keys() - set(self.record.ignore)

    @cached_property
    def renamed_columns(self) -> dict[str, str]:
        """The name that each missing column may have now. A wrong guess does no harm, as it makes no rows equal."""
        gone = [name for name in self.record.content.kinds if name not in self.dataset.names]
        added = [name for name in self.dataset.names if name in self.added_columns]
        return dict(zip(gone, added, strict=True)) if len(gone) == len(added) else {}

    def _plan(self, dataset: Dataset, plan: ScanPlan) -> ScanPlan:
        """`plan`, keeping what is needed to compare rows with and without any column that does not count."""
        kinds, ledger = self.record.content.kinds, self.kept_ledger
        uncompared = kinds.keys() - set(ledger.copy_columns) if ledger and ledger.copy_columns else set()
        hashed = {*self.changed, *self.added_columns, *uncompared} & set(dataset.names)
        plan = replace(plan, keep_hashes=plan.keep_hashes | hashed)
        return marking_plan(self.roles.identity, self.roles.plan(dataset, plan))

    def _scan_all(self, kinds: Mapping[str, str]) -> Scan:
        record = self.record
        dropping = record.content.kinds if "*" in record.drop_missing and self.added_columns else record.drop_missing
        dropping = [name for name in dropping if name in self.dataset.names or name not in self.changed]
        plan = ScanPlan(kinds, self.dataset.spelling, frozenset(record.ignore), frozenset(dropping), orders=True)
        return scan(self.dataset, self._plan(self.dataset, plan))

    @cached_property
    def today(self) -> Scan:
        """All of today's rows, with each locked column read as the kind that it was locked as."""
        return self._scan_all(self.record.content.kinds)

    @cached_property
    def to_lock(self) -> Scan:
        """Today's rows as they will be locked. A column that was empty or was rewritten settles its kind again."""
        kinds, today = self.record.content.kinds, self.today
        unsettled = {
            name for name in today.columns if kinds.get(name) == "empty" and today.columns[name].missing < today.rows
        }
        unsettled |= {
            name for name in self.changed if name in today.columns and self.dataset.kind_of(name) != kinds[name]
        }
        return (
            self._scan_all({name: kind for name, kind in kinds.items() if name not in unsettled})
            if unsettled
            else today
        )

    @cached_property
    def prefix(self) -> Scan:
        """Today's data with digests that stop at the locked number of rows, so that they show an append."""
        if self.today.rows <= self.record.rows and not self.added_columns:
            return self.today
        return scan(self.dataset, plan_for(self.record, self.dataset))

    @cached_property
    def diagnosis(self) -> Check:
        return diagnose(self.stored, self.prefix)

    @cached_property
    def edited_columns(self) -> list[str]:
        """The locked columns that do not have their locked values at the locked positions."""
        unchanged = set(unchanged_columns(self.record, self.prefix))
        return [name for name in self.record.content.kinds if name not in unchanged]

    @cached_property
    def numbering(self) -> set[str]:
        """The columns that only number the rows."""
        return numbering_columns(self.dataset, self.record.content.kinds)

    def hashes_in(self, found: Scan, columns: Collection[str]) -> Hashes:
        """Each row's hash in some columns, which takes another pass unless the scan has kept enough."""
        if not found.hashed_columns - set(columns) <= found.hashes.keys():
            plan = replace(plan_for(self.record, found.dataset), identity=frozenset(columns))
            return scan(found.dataset, plan).row_hashes if columns else np.zeros(found.rows, np.uint64)
        return hashes_of(found, columns)

    @cached_property
    def old(self) -> Scan | None:
        """The locked version of the data, if it was given with --old."""

        def plan(dataset: Dataset, base: ScanPlan) -> ScanPlan:
            numbers = numbering_columns(dataset, self.record.content.kinds) if self.changed else set()
            return self._plan(dataset, replace(base, keep_hashes=base.keep_hashes | numbers))

        return None if self.old_data is None else read_old(self.stored, self.old_data, self.source.executor, plan)

    @cached_property
    def kept_ledger(self) -> Ledger | None:
        """The ledger as the side file or the cache has it."""
        return ledger_of(self.stored)

    @cached_property
    def ledger(self) -> Ledger | None:
        """The locked rows, from the side file, the cache or the old data. None if none of them can be had."""
        identity, kept = self.roles.identity, self.kept_ledger
        if kept and identity.files and kept.unmask:
            kept = opened(kept, self.today, identity)
            kept = opened(kept, self.old, identity) if kept.unmask and self.old else kept
        if kept and identity.key != self.record.key:
            # The hashes of values leave the key out, so with another key none of the locked ones compares.
            former = replace(kept.former, marks={n: h for n, h in kept.former.marks.items() if n != KEY})
            kept = replace(kept, former=former, has_all_marks=False)
        if self.old is None:
            return kept if kept and kept.has_all_marks else None
        columns = kept.copy_columns if kept and kept.has_all_marks else self.roles.telling_columns(self.old)
        ledger = ledger_from(self.old, identity, self.roles.groups, columns)
        if identity.key != self.record.key:
            keys = np.delete(ledger.marks[KEY], self.old.dropped)
            # A key that was absent, blank or shared in the locked data says nothing about the locked rows.
            if not keys.all() or len(repeated(keys)):
                del ledger.marks[KEY]
        return replace(ledger, former=kept.former if kept else Former())

    @property
    def has_lost_former_rows(self) -> bool:
        """Whether the manifest has remembered rows that cannot be read here."""
        has_left = any(update.removed and not update.forgotten for update in self.stored.document.origin.updates)
        kept = self.kept_ledger
        return has_left and (kept is None or (self.ledger is None and not kept.has_all_marks))

    @cached_property
    def telling(self) -> list[str]:
        """The columns in which copies agree today. Empty where rows would be equal by chance."""
        return self.roles.telling_columns(self.today)

    @cached_property
    def _locked_copy_columns(self) -> Sequence[str]:
        listed = self.ledger.copy_columns if self.ledger else ()
        return listed or self.roles.identity.copy_columns(self.record.content.kinds, ())

    @cached_property
    def has_copy_columns(self) -> bool:
        """Whether today's data still has the columns in which the ledger compares copies."""
        return set(self._locked_copy_columns) <= self.today.columns.keys()

    @cached_property
    def copy_columns(self) -> Sequence[str]:
        """The columns of the ledger's copy marks. They stay as they are, so that removed rows can be compared."""
        return self._locked_copy_columns if self.ledger and self.has_copy_columns else self.telling

    @cached_property
    def are_copy_marks_telling(self) -> bool:
        """Whether rows that share the ledger's copy mark are copies, and not equal by chance."""
        if self.ledger is None or not self.has_copy_columns:
            return False
        return set(self.copy_columns) == set(self.telling) or tell_rows_apart(
            self.today, [name for name in self.copy_columns if name not in self.roles.stratify]
        )

    @cached_property
    def marks(self) -> Marks:
        """Today's rows, marked as the locked ones are."""
        identity = self.roles.identity
        marks = ledger_from(self.today, identity, self.roles.groups, self.copy_columns).marks
        marks[VALUES] = value_hashes(self.today, identity, self.record.content.kinds)
        for old, new in self.renamed_columns.items():
            if old != self.record.key and new not in identity.key_columns:
                marks[VALUES] = marks[VALUES] + self.today.hashes[new] * column_factor(old)
        if self.ledger and COPIES not in self.ledger.marks:
            marks.pop(COPIES, None)
        elif self.ledger and COPIES not in marks:
            marks[COPIES] = hashes_of(self.today, self.copy_columns or self.today.columns)
        return marks
