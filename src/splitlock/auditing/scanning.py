"""The splits and the pass over their data, which every check of an audit looks at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitlock.auditing.options import AuditOptions
from splitlock.auditing.places import Places
from splitlock.auditing.planning import Planner
from splitlock.columns import id_columns
from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.errors import OptionError
from splitlock.locking.roles import Roles
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import flag, quoted
from splitlock.rows import Hashes, Indices, Mask, in_part_order
from splitlock.similarity.text_leaves import lies_in


@dataclass
class Scanned:
    """Splits, and the pass over their data."""

    splits: SplitSet
    scan: Scan
    planner: Planner
    ignored: frozenset[str]
    """The columns that the scan left out."""
    parts: Sequence[str]
    """The part that each file or table was named for. It is empty if they were not named."""

    @property
    def roles(self) -> Roles:
        return self.planner.roles

    @property
    def given(self) -> AuditOptions:
        return self.planner.given

    @cached_property
    def places(self) -> Places:
        return Places(self.scan, self.roles.identity, self.parts)

    @cached_property
    def sample(self) -> tuple[Indices, dict[str, Cells]]:
        return self.planner.observer.sample(self.scan.observed, self.scan.rows)

    @cached_property
    def _holders(self) -> dict[str, dict[str, set[str]]]:
        """For each column and form of value, the parts that have such values. Empty unless the parts were named."""
        if len(self.parts) != len(self.scan.rows_by_location):
            return {}
        ends = np.cumsum(self.scan.rows_by_location)
        holders: dict[str, dict[str, set[str]]] = {}
        for batch in self.scan.observed:
            spans = {span: np.searchsorted(ends, span, side="right") for span in set(batch.filled.values())}
            for (name, form), span in batch.filled.items():
                first, last = spans[span]
                holders.setdefault(name, {}).setdefault(form, set()).update(self.parts[first : last + 1])
        return holders

    @cached_property
    def lacking(self) -> dict[str, str]:
        """The columns that have values in some parts and none in another, each with the name of such a part."""
        lacks = {name: set(self.parts).difference(*forms.values()) for name, forms in self._holders.items()}
        return {name: min(parts) for name, parts in lacks.items() if parts}

    @cached_property
    def unlike(self) -> dict[str, dict[str, str]]:
        """The columns whose parts share no form of value, as with bytes and text, with a part for each form."""
        return {
            name: {form: in_part_order(parts)[0] for form, parts in forms.items()}
            for name, forms in self._holders.items()
            if set().union(*forms.values()) not in forms.values()
        }

    @cached_property
    def unshared(self) -> set[str]:
        """The columns in which not all parts can be compared."""
        return self.lacking.keys() | self.unlike.keys()

    @cached_property
    def part_marks(self) -> dict[str, Hashes]:
        """The columns that only say which file a row is in, such as one that holds "train", with their hashes."""
        starts, found = self.places.starts, {}
        for name in self.planner.observer.of_parts:
            if all(name in batch.steps for batch in self.scan.observed):
                rows, hashes = map(
                    np.concatenate, zip(*(batch.steps[name] for batch in self.scan.observed), strict=True)
                )
                changes = rows[1:][hashes[1:] != hashes[:-1]]
                if len(changes) and np.isin(changes, starts).all():
                    found[name] = np.repeat(hashes, np.diff(rows, append=self.scan.rows))
        return found

    def unmet_parts(self, compared: Sequence[Indices | Mask]) -> list[str]:
        """The parts that met no other in any comparison, given the rows of each. With several splits, all or none."""
        parts = in_part_order(part for part, size in self.splits.splits[0].sizes.items() if size)
        sides = self.splits.sides(0, parts)
        if len(self.splits.splits) > 1:
            return [] if any(len(sides[rows]) > 1 for rows in compared) else parts
        held = [np.bincount(sides[rows], minlength=len(parts))[: len(parts)] > 0 for rows in compared]
        return [part for side, part in enumerate(parts) if not any(has[side] and has.sum() > 1 for has in held)]

    def is_any_met(self, compared: Sequence[Indices | Mask]) -> bool:
        return len(self.unmet_parts(compared)) < sum(map(bool, self.splits.splits[0].sizes.values()))

    def grouping_options(self, fields: Sequence[str]) -> list[str]:
        """The options of a draw that keep near-copies in these fields together."""
        if len(self.given.on) > 1:
            return [flag("group_similar", name) for name in self.given.on]
        # A conversation that a CSV file spells has no fields that an option could name.
        spelled = [name for name, column in self.scan.columns.items() if column.kind == "text"]
        held = (next((name for name in spelled if lies_in(field, [name])), field) for field in fields)
        return [
            flag("group_similar", field if field in self.scan.columns else name)
            for field, name in zip(fields, held, strict=True)
        ]

    def check_named_columns(self) -> None:
        """A part that lacks a column would pass any check of it."""
        for option, _, columns in self.given.column_options():
            for name in (column for held in columns for column in id_columns(held, self.scan.columns)):
                if option in ("group", "time", "stratify") and name in self.unshared:
                    problem = (
                        f"has no values in {self.lacking[name]}. Give the column the same name"
                        if name in self.lacking
                        else f"holds {' in one part and '.join(self.unlike[name])} in another. Store it in one way"
                    )
                    raise OptionError(
                        f"{flag(option)} names {quoted(name)}, which {problem} in every part, or leave out the option."
                    )

    def in_shared_columns(self) -> Scan | None:
        """The scan without the columns that are ignored or that a part lacks. None if no column is left."""
        left_out = self.ignored | {*self.given.ignore, *(self.unshared & self.scan.columns.keys())}
        if left_out == self.ignored or self.roles.identity.files:
            return self.scan
        kinds = {name: column.kind for name, column in self.scan.columns.items()}
        if not kinds.keys() - left_out:
            return None
        dataset = self.scan.dataset
        dataset.hashing = False
        unlocked = set(dataset.names) - kinds.keys()
        plan = self.roles.plan(dataset, ScanPlan(kinds, dataset.spelling, left_out | unlocked))
        watched = [name for name in self.planner.observer.of_parts if name not in left_out]
        observer = replace(self.planner.observer, sampled=[], of_parts=watched)
        return scan(dataset, replace(plan, observer=observer, keep_hashes=plan.keep_hashes | set(self.planner.ids)))
