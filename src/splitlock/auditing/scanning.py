"""What an audit keeps from its pass over the data, and the scanned splits that its checks look at."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitlock.auditing.observing import Observer
from splitlock.auditing.options import AuditOptions
from splitlock.auditing.places import Places
from splitlock.columns import column_holding, id_columns
from splitlock.dataset.canonical.cells import Cells
from splitlock.dataset.canonical.encoding import encode, spell
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fields import values_in
from splitlock.dataset.fingerprint.scan import Scan, scan
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.errors import OptionError
from splitlock.locking.roles import Roles, exact_names
from splitlock.manifest.indices import SplitSet
from splitlock.phrases import flag, names, quoted
from splitlock.rows import Hashes, Indices, Mask, in_part_order
from splitlock.similarity.text_fields import holds_sentences, lies_in

_ID_NAME = re.compile(r"(?:^|[\W_])(?i:id|idx|uid|uuid|guid|key)$|[a-z](?:Id|ID)$")
_GLANCED_ROWS = 100
_MOST_IDS = 4


def _looks_like_ids(dataset: Dataset, name: str, kind: str | None) -> bool:
    """Whether the first values are all different codes, such as UUIDs, which no rule can take for a count."""
    if kind != "text" and not (kind in ("number", "digits") and _ID_NAME.search(name)):
        return False
    first = next(table for table, _ in dataset.head if len(table)).slice(0, _GLANCED_ROWS)
    values = spell(encode(values_in(first, name), kind, dataset.spelling)).to_pylist()
    return len(set(values)) == len(values) >= 10 and all(value.isascii() and " " not in value for value in values)


class Planner:
    """Adds what the checks need to the plan of a scan. The attributes describe the dataset that it last planned."""

    def __init__(
        self, options: AuditOptions, recorded: Roles, rows: int | None, locked: Collection[str] | None, has_parts: bool
    ) -> None:
        """`has_parts` says that each part comes in files or tables of its own."""
        self._options, self._rows, self._locked, self._has_parts = options, rows, locked, has_parts
        self.recorded = self.roles = recorded
        self.given = options
        self.ids: list[str] = []

    def _roles(self, dataset: Dataset) -> Roles:
        recorded, key = self.recorded, self.given.key
        asked = Roles.of(self.given, recorded.identity, dataset.names)
        keys = dict.fromkeys([*recorded.identity.key_columns, *(id_columns(key, dataset.names) if key else ())])
        roles = replace(
            recorded,
            identity=replace(recorded.identity, key_columns=tuple(keys)),
            groups=tuple(dict.fromkeys(recorded.groups + asked.groups)),
        )
        if asked.stratify:
            roles = replace(roles, stratify=asked.stratify, multilabel=asked.multilabel, bins=None)
        return replace(roles, time=asked.time, until=None) if asked.time and asked.time != roles.time else roles

    def extend(self, dataset: Dataset, plan: ScanPlan) -> ScanPlan:
        ignore = tuple(dataset.column(name, "ignore") for name in self._options.ignore)
        given = exact_names(self._options, dataset, {*plan.ignore, *ignore})
        self.given = given.model_copy(update={"ignore": ignore})
        if self._locked and (
            unlocked := [on for on in given.on if column_holding(on, self._locked) not in self._locked]
        ):
            raise OptionError(f"{flag('on')} names {names(unlocked)}, which the manifest does not lock.")
        self.roles = roles = self._roles(dataset)
        if roles.identity.files and {roles.identity.files[0].path, roles.identity.files[0].content} & set(ignore):
            raise OptionError(f"A file is identified by its path and content. Take them out of {flag('ignore')}.")
        plan = roles.plan(dataset, self.recorded.plan(dataset, plan))

        apart = {*plan.ignore, *ignore, *roles.identity.key_columns, *roles.part_columns}
        kinds = {name: plan.kinds.get(name) or dataset.kind_of(name) for name in self._locked or dataset.names}
        kinds = {name: kind for name, kind in kinds.items() if name not in apart}
        # The other columns whose hashes are kept may turn out to count rows, and are then not compared.
        compared = [] if roles.identity.files else [name for name in kinds if name not in plan.keep_hashes]
        free = [] if given.on or roles.identity.files else [name for name in kinds if name not in roles.columns]
        self.ids = [name for name in free if _looks_like_ids(dataset, name, kinds[name])][:_MOST_IDS]
        compared += [name for name in roles.stratify if name in kinds and not roles.identity.files]
        folded = given.on or [name for name in compared if kinds[name] == "text" and name not in self.ids]
        if len(kinds) == 1 and folded and not given.on and holds_sentences(dataset, folded[0]):
            # Its text is folded when it is read for the search, and a whole row is nothing more.
            folded = []
        sampled = [name for name, kind in kinds.items() if kind not in ("binary", "nested", "empty")]
        self.observer = Observer(list(folded), sampled, self._rows, free if self._has_parts else ())
        return replace(plan, observer=self.observer, keep_hashes=plan.keep_hashes | {*given.on, *self.ids})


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
        starts, found = np.cumsum([0, *self.scan.rows_by_location[:-1]]), {}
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
