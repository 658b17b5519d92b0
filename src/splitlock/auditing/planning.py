"""What an audit keeps from its pass over the data."""

import re
from collections.abc import Collection
from dataclasses import replace

from splitlock.auditing.observing import Observer
from splitlock.auditing.options import AuditOptions
from splitlock.columns import column_holding, id_columns
from splitlock.dataset.canonical.encoding import encode, spell
from splitlock.dataset.dataset import Dataset
from splitlock.dataset.fields import values_in
from splitlock.dataset.fingerprint.worker import ScanPlan
from splitlock.errors import OptionError
from splitlock.locking.roles import Roles, exact_names
from splitlock.phrases import flag, names
from splitlock.similarity.text_fields import holds_sentences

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
            identity=recorded.identity._replace(key_columns=tuple(keys)),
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
